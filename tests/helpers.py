import csv

import chargebook

SIX_FIELDS = ("events", "decisions", "reversed", "gap_amount", "exceptions", "candidate")


def by_columns(*paths, **options):
    return chargebook.reconcile(*paths, reader="none", **options)


def by_case(reconciliation):
    return {each["case"]: each for each in reconciliation.cases.to_dicts()}


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def append(path, *lines):
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)


def with_note(book, text, desk="Settlement desk", case="CB-1003", **options):
    write_rows(book / "notes.csv", [["case", "desk", "text"], [case, desk, text]])
    return by_case(chargebook.reconcile(book, **options))[case]
