"""A folder of packs, with its register, as a book."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from chargebook.book.errors import InputError, Problem, unreadable
from chargebook.book.money import amount_text, digits_of
from chargebook.book.refusals import Check
from chargebook.book.tables import ATTRIBUTE, PROBLEMS
from chargebook.rulebook.model import Rulebook
from chargebook.sources import register as registers
from chargebook.sources.amounts import parse_amounts
from chargebook.sources.assemble import Loaded, assemble
from chargebook.sources.cells import Spelling, shown
from chargebook.sources.columns import REGISTER_AMOUNTS
from chargebook.sources.layout import REQUIRED, TABLES, RawTable, squeezed
from chargebook.sources.pack import TOTALS, Cells, Pack
from chargebook.sources.text import legible

_Remark = tuple[str, int | None, str, str]
"""Source, row, severity and message."""


def assemble_packs(
    packs: Sequence[Pack],
    register: registers.Register | None,
    rulebook: Rulebook,
    spelling: Spelling,
    notes: Sequence[RawTable] = (),
) -> Loaded:
    """`notes` are tables of further notes on the packs' cases."""
    remarks: list[_Remark] = [
        (pack.source, row, "error", fault) for pack in packs for row, fault in pack.faults
    ]
    rows: dict[str, list[Cells]] = {name: [] for name in REQUIRED}
    for pack in packs:
        case = _case(pack, register, remarks)
        rows["cases"].append(case)
        shared = {name: case[name] for name in ("case", "source", "link")}
        for name, block in pack.rows.items():
            rows[name] += (cells | shared for cells in block)
    links = {str(case["case"]).upper(): case["link"] for case in rows["cases"]}
    link = (
        pl.col("case")
        .str.to_uppercase()
        .replace_strict(links, default=None, return_dtype=pl.String)
    )
    raws = [_raw(name, found) for name, found in rows.items()]
    raws += [replace(each, cells=each.cells.with_columns(link=link)) for each in notes]
    loaded = assemble(raws, rulebook, spelling)

    schema = {"source": pl.String, "row": pl.UInt32, "severity": pl.String, "message": pl.String}
    found = pl.concat(
        [pl.DataFrame(remarks, schema, orient="row"), _disagreements(packs, loaded, spelling)],
        how="diagonal",
    )
    found = found.join(
        loaded.book.cases.select("source", "case_no", "case"), on="source", maintain_order="left"
    )
    problems = pl.concat([_on_their_lines(loaded.problems, packs), found], how="diagonal")
    problems = problems.sort("case_no", "row", maintain_order=True)
    return replace(
        loaded.holding(replace(loaded.book, problems=problems.drop_nulls("case_no"))),
        problems=problems.drop("check"),
    )


def _case(pack: Pack, register: registers.Register | None, remarks: list[_Remark]) -> Cells:
    stem = Path(pack.source).stem
    case: Cells = {
        "file": stem,
        "case": stem,
        **pack.keyed,
        "source": pack.source,
        "link": pack.source,
    }
    if "merchant" in pack.keyed:
        case["merchant"], *rest = pack.keyed["merchant"].split(maxsplit=1)
        case[ATTRIBUTE + "merchant description"] = "".join(rest)
    if "case" not in pack.keyed:
        remarks.append((pack.source, None, "error", "the pack has no CASE line"))
    if register is None:
        return case
    entry = (
        register.get(str(case["file"]).upper()) or register.get(stem.upper()) or register.get("")
    )
    if entry is None:
        message = f"{registers.NAME} has no entry for this pack, so its printed amounts are used"
        remarks.append((pack.source, None, "warning", message))
        return case
    if "fault" in entry:
        remarks.append((pack.source, None, "error", entry["fault"]))
        return case
    for name in REGISTER_AMOUNTS:
        if squeezed(name) in entry:
            case[name] = entry[squeezed(name)] or None
            pack.line_of[f"registered {name}"] = 0
        else:
            message = f"{registers.NAME} gives no {name} for this pack, so the printed one is used"
            remarks.append((pack.source, None, "warning", message))
    return case


def _raw(name: str, rows: list[Cells]) -> RawTable:
    columns = dict.fromkeys(
        [*REQUIRED[name], "fault", "source", "link", *(key for row in rows for key in row)]
    )
    schema = dict.fromkeys(columns, pl.String()) | {"row": pl.UInt32()}
    return RawTable(TABLES[name], pl.DataFrame(rows, schema), leans_to_point=True)


def _on_their_lines(problems: pl.DataFrame, packs: Sequence[Pack]) -> pl.DataFrame:
    """A case's cells come from many lines of its pack, or from the register."""
    lines = {pack.source: pack.line_of for pack in packs}
    located = problems.to_dicts()
    for each in located:
        column, line_of = each["message"].split()[0], lines.get(each["source"], {})
        if f"registered {column}" in line_of:
            each["message"] = f"in {registers.NAME}, {each['message']}"
        elif each["row"] is None:
            each["row"] = line_of.get(column)
    return pl.DataFrame(located, PROBLEMS)


def _disagreements(packs: Sequence[Pack], loaded: Loaded, spelling: Spelling) -> pl.DataFrame:
    """Printed amounts that differ from the register, and printed totals from the rows."""
    labels = {name: name for name in REGISTER_AMOUNTS} | {
        name: title for title, name in TOTALS.items()
    }
    printed = pl.DataFrame(
        [
            (pack.source, pack.line_of[name], name, labels[name], pack.keyed[name])
            for pack in packs
            for name in labels
            if name in pack.keyed
        ],
        {
            "source": pl.String,
            "row": pl.UInt32,
            "name": pl.String,
            "label": pl.String,
            "text": pl.String,
        },
        orient="row",
    )
    amount, side = pl.col("amount_minor"), pl.col("side")
    sums = loaded.book.postings.group_by("case_no").agg(
        debits=amount.filter(side == "DR").sum(), credits=amount.filter(side == "CR").sum()
    )
    # Where a row was rejected, the totals are bound to differ and would only distract.
    is_whole = ~pl.col("case_no").is_in(
        loaded.problems.filter(severity="error")["case_no"].implode()
    )
    debits, credits = (
        pl.when(is_whole).then(pl.col(name).fill_null(0)) for name in ("debits", "credits")
    )
    actual = (
        loaded.book.cases.join(sums, on="case_no", how="left")
        .select(
            "source",
            "currency",
            *(pl.col(f"{name}_minor").alias(name) for name in REGISTER_AMOUNTS),
            debits=debits,
            credits=credits,
            net=credits - debits,
        )
        .unpivot(index=["source", "currency"], variable_name="name", value_name="actual")
    )
    both = printed.join(actual.drop_nulls("actual"), on=["source", "name"], maintain_order="left")
    parsed = parse_amounts(
        both["text"], both["currency"], leans_to_point=True, mark=spelling.decimal_mark
    )
    value = pl.when(pl.col("name") == "debits").then(pl.col("value").abs()).otherwise("value")
    is_total = pl.col("name").is_in(list(TOTALS.values()))
    return (
        both.hstack(parsed)
        .filter(value.ne_missing(pl.col("actual")))
        .select(
            "source",
            "row",
            severity=pl.when(is_total).then(pl.lit("error")).otherwise(pl.lit("warning")),
            check=pl.lit(Check.MAGNITUDE.value),
            message=pl.format(
                "{} is printed as {}, but {} {}",
                "label",
                shown("text"),
                pl.when(is_total)
                .then(pl.lit("the rows come to"))
                .otherwise(pl.lit(f"{registers.NAME} wins with")),
                amount_text(pl.col("actual"), digits_of(pl.col("currency"))),
            ),
        )
    )


def register_beside(
    folder: Path, packs: list[Pack], problems: list[Problem]
) -> registers.Register | None:
    path = next((each for each in folder.iterdir() if each.name.lower() == registers.NAME), None)
    if path is None:
        return None
    try:
        register, faults = registers.read_register(path)
    except OSError as error:
        faults = [unreadable(legible(path), error)]
        register = {}
    except InputError as error:
        register, faults = {}, list(error.problems)
    names = {legible(each.stem).upper() for each in folder.iterdir()}
    names |= {pack.keyed.get("file", "").upper() for pack in packs}
    problems += faults + [
        Problem(legible(path), None, f"there is no pack for the entry {name!r}", "warning")
        for name in register
        if name not in names
    ]
    # The entry under no name stands for every pack whose own entry may be among the unreadable.
    stand_ins = {"": {"fault": f"its entry in {registers.NAME} may be the one that cannot be read"}}
    return register | stand_ins if faults else register
