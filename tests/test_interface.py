"""What programs are written against. Run this module to add what is new to the list."""

import asyncio
import inspect
import tempfile
from dataclasses import fields
from pathlib import Path

import polars as pl
import typer.main

import chargebook
from chargebook.book.results import RESULTS
from chargebook.cli import app
from chargebook.desk.access import Desk
from chargebook.guard.limits import Policy
from chargebook.mcp.asking import Asking
from chargebook.mcp.server import build
from chargebook.pipeline.settings import Settings
from chargebook.store.database import opened
from tests.web.serving import served

LISTED = Path(__file__).with_name("interface.txt")


def line(title, optional, required):
    """A new required name changes the title, so it counts as a loss."""
    return " ".join([title, *required]), set(optional)


def python():
    names = [each for each in vars(chargebook.Reconciliation) if not each.startswith("_")]
    yield line("python chargebook", chargebook.__all__, ())
    yield line("python Reconciliation", names, ())
    yield line("python Problem", (each.name for each in fields(chargebook.Problem)), ())
    yield line("python reconcile", inspect.signature(chargebook.reconcile).parameters, ())


def members(title, schema):
    yield line(title, schema, ())
    for name, dtype in schema.items():
        if isinstance(inner := getattr(dtype, "inner", None), pl.Struct):
            yield from members(f"{title}.{name}", inner.to_schema())


def commands(title, command):
    flags = [e for e in command.params if e.param_type_name == "option"]
    yield line(
        title,
        (name for each in flags for name in (*each.opts, *each.secondary_opts)),
        (f"<{each.name}>" for each in command.params if each.required),
    )
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(f"{title} {name}", each)


def properties(schema, document):
    """Dotted names, through references, lists and unions."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    for each in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from properties(each, document)
    for name, each in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{inner}" for inner in properties(each, document))


def routes(document):
    def of(part):
        schemas = (each.get("schema", {}) for each in part.get("content", {}).values())
        return [name for each in schemas for name in properties(each, document)]

    for path, methods in document["paths"].items():
        for method, route in methods.items():
            title, given = f"{method.upper()} {path}", route.get("parameters", ())
            yield line(
                f"{title} takes",
                [*(each["name"] for each in given), *of(route.get("requestBody", {}))],
                (f"<{e['name']}>" for e in given if e["required"] and e["in"] != "path"),
            )
            answers = (each for status, each in route["responses"].items() if status < "300")
            yield line(f"{title} gives", (name for each in answers for name in of(each)), ())


def tools(store):
    server = build(Asking(Desk(store), Path.cwd(), Settings(reader="none"), Policy(), ()))
    for tool in asyncio.run(server.list_tools()):
        required = (f"<{each}>" for each in tool.input_schema.get("required", ()))
        yield line(f"tool {tool.name}", tool.input_schema["properties"], required)


def offered(folder):
    with opened(str(folder / "store.db"), create=True) as store:
        found = [*python(), *members("result", RESULTS), *tools(store)]
    with served(str(folder / "store.db")) as web:
        found += routes(web.client.get("/openapi.json").json())
    return dict([*found, *commands("chargebook", typer.main.get_command(app))])


def listed():
    lines = (each.partition(":") for each in LISTED.read_text().splitlines())
    return {title: set(names.split()) for title, _, names in lines}


def lacking(wanted, had):
    return {
        title: names - had.get(title, set())
        for title, names in wanted.items()
        if title not in had or names - had[title]
    }


def test_nothing_listed_is_lost_and_nothing_offered_is_unlisted(tmp_path):
    now = offered(tmp_path)
    assert lacking(listed(), now) == {}, "programs rely on these"
    assert lacking(now, listed()) == {}, "python -m tests.test_interface adds these"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        before, now = listed(), offered(Path(scratch))
    both = {title: before.get(title, set()) | now.get(title, set()) for title in before | now}
    LISTED.write_text(
        "".join(" ".join([f"{title}:", *sorted(both[title])]) + "\n" for title in sorted(both))
    )
