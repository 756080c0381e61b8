"""Opens a store, on SQLite or on PostgreSQL, and gives out its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from chargebook.book.errors import StoreError
from chargebook.store import bulk, schema
from chargebook.store.work import Work

_WAIT_SECONDS = 600
_MOST_CONNECTIONS = 60
"""More than a server has threads, so that writers who wait never starve its readers."""
_WRITE_LOCK = 0x6368_6172_6765


def url_of(location: str | Path) -> URL:
    """A plain path means SQLite."""
    text = str(location)
    if "://" not in text:
        return URL.create("sqlite", database=str(Path(text).expanduser().resolve()))
    try:
        url = make_url(text)
    except (ArgumentError, ValueError) as error:
        raise StoreError("The store's address cannot be read as a URL.") from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url_of(str(url.database))
    raise StoreError("A store is a file's path, or a postgresql:// URL.")


class Database:
    """Any database, whether or not it holds a store yet."""

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.drivername == "sqlite"
        shown = url.set(drivername="postgresql").difference_update_query(["password"])
        self.name = str(url.database) if self.is_sqlite else shown.render_as_string()
        self.engine = _engine(url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """Each statement stands alone."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise StoreError(f"{self.name}: {cause}. Nothing was changed.") from error

    @contextmanager
    def reading(self) -> Iterator[Work]:
        """Sees the store as it was at one moment."""
        with self.connected() as connection:
            level = "" if self.is_sqlite else " ISOLATION LEVEL REPEATABLE READ READ ONLY"
            connection.exec_driver_sql(f"BEGIN{level}")
            yield Work(connection)

    @contextmanager
    def locked(self) -> Iterator[Work]:
        """One writer at a time, so the chain cannot fork. All of it is committed, or none."""
        with self.connected() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'")
                connection.exec_driver_sql("SET LOCAL synchronous_commit = on")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield Work(connection)
            connection.commit()


class Store(Database):
    @contextmanager
    def writing(self) -> Iterator[Work]:
        with self.locked() as work:
            work.require_in_step()
            yield work

    def scrub(self) -> bool:
        """Rewrites the files, so that no old copy of a row is left. False if that was not done."""
        with self.connected() as connection:
            run = connection.exec_driver_sql
            if self.is_sqlite:
                run("VACUUM")
                return not run("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            owner = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class"
            if is_owner := bool(run(f"{owner} WHERE oid = 'vault'::regclass").scalar()):
                run("VACUUM FULL vault")
            return is_owner


@contextmanager
def opened(location: str | Path, *, create: bool = False) -> Iterator[Store]:
    """An older store is upgraded first."""
    url = url_of(location)
    with Store(url) as store:
        absent = StoreError(f"There is no store at {store.name}; `chargebook import` makes one.")
        if store.is_sqlite and not (create or Path(store.name).exists()):
            raise absent
        with store.reading() as work:
            found = format_of(work.connection, store.name)
        if not (found or create):
            raise absent
        if found < schema.FORMAT:
            from chargebook.store.upgrading import upgrade

            with store.locked() as work:
                upgrade(work, format_of(work.connection, store.name))
        if create and store.is_sqlite:
            # This lets people read during an import. If another process is at it, so be it.
            with suppress(StoreError), store.connected() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        yield store


def format_of(connection: Connection, name: str) -> int:
    """Zero for a database that a store can be made in."""
    tables = set(inspect(connection).get_table_names())
    if schema.FORMAT_TABLE not in tables:
        ours = {*schema.RECORD.tables, *schema.PROJECTIONS.tables}
        if tables if bulk.is_sqlite(connection) else tables & ours:
            raise StoreError(f"{name} holds other tables, and is no chargebook store.")
        return 0
    found = str(connection.exec_driver_sql(f"SELECT * FROM {schema.FORMAT_TABLE}").scalar())
    if found not in map(str, range(1, schema.FORMAT + 1)):
        raise StoreError(
            f"{name} has format {found}, and this release reads up to {schema.FORMAT}. "
            "Upgrade chargebook."
        )
    return int(found)


def _engine(url: URL) -> Engine:
    """Transactions are begun by hand, since each database needs its own words for a lock."""
    is_sqlite = url.drivername == "sqlite"
    waits = {"timeout": _WAIT_SECONDS} if is_sqlite else {"connect_timeout": 20}
    try:
        engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            connect_args=waits,
            pool_size=10,
            max_overflow=_MOST_CONNECTIONS - 10,
            pool_pre_ping=not is_sqlite,
        )
    except ModuleNotFoundError as error:
        raise StoreError(
            "PostgreSQL needs the postgres extra: pip install '.[postgres]' in a clone."
        ) from error
    if is_sqlite:
        event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: Any, _: object) -> None:
    try:
        for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
    except UnicodeDecodeError as error:
        # SQLite's complaint quotes the damaged bytes.
        raise connection.DatabaseError("malformed database schema") from error
    connection.execute("PRAGMA cache_size = -131072")
