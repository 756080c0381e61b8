"""What the processes of the fault tests do."""

import os
import signal
from itertools import count
from pathlib import Path

from chargebook.book.errors import StoreError
from chargebook.desk import breaks, importing
from chargebook.desk.access import Desk
from chargebook.desk.intake.parcel import Parcel
from chargebook.notes.reader import no_progress
from chargebook.pipeline.settings import Settings
from chargebook.store import database
from chargebook.store.work import Work
from tests.office import POSTINGS
from tests.postgres import limit_files

CASES = ("CB-1001", "CB-1002", "CB-1009")


def load(desk, path):
    importing.import_files(desk, Parcel([path], Settings(reader="none"), no_progress))


def write(desk, folder, name):
    """One fee, or one comment, on each of three cases."""
    if name.startswith("P"):
        path = Path(folder, f"{name}.csv")
        path.write_text(
            "\n".join([POSTINGS, *(f"{e},{name},2026-05-30,CB-FEE,DR,1.00," for e in CASES)])
        )
        load(desk, path)
    else:
        breaks.comment(desk, breaks.Filter(CASES), name)


def in_a_crowd(location, folder, number, barrier):
    barrier.wait()
    with database.opened(location, create=True) as store:
        load(Desk(store), Path(folder, "book"))
        for name in (f"P{number}", *(f"C{number}x{n}" for n in range(10))):
            write(Desk(store), folder, name)


def until_killed(location, folder, prefix, pipe):
    """Says when each write starts to change the database, and when it is acknowledged."""
    append, name = Work.append, None

    def announced(*given):
        pipe.send(("began", name))
        return append(*given)

    Work.append = announced
    with database.opened(location) as store:
        for number in count():
            name = f"{prefix}x{number}"
            write(Desk(store), folder, name)
            pipe.send(("acknowledged", name))


def until_full(location, folder, most_bytes, pipe):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limit_files(most_bytes)
    with database.opened(location) as store:
        for number in count():
            name = f"C{number}x" + "".join(chr(0x4E00 + e * 64 + e % 61) for e in os.urandom(4000))
            try:
                write(Desk(store), folder, name)
            except StoreError as error:
                pipe.send(("refused", str(error)))
                return
            pipe.send(("acknowledged", name))
