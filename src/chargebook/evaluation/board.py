"""The history of evaluations, arranged for a board."""

from chargebook.evaluation import figures, history
from chargebook.evaluation.figures import Figures
from chargebook.evaluation.history import Run
from chargebook.evaluation.run import FLOORS

_MOST_RUNS = 30


def latest(runs: dict[int, Run]) -> list[Figures]:
    """For each book as it was last measured, each reader's last run on just that."""
    books = []
    for name, last in {each.book: each for each in runs.values()}.items():
        alike = {e.reader: (n, e) for n, e in runs.items() if e.measured == last.measured}
        rows = [_row(*each) for each in alike.values() if each[1].figures["all_six"] is not None]
        rows.sort(key=lambda row: (row["is_floor"], -row["all_six"]))
        books.append({"book": name, "cases": last.cases, "readers": rows})
    return books


def recent(runs: dict[int, Run]) -> list[Figures]:
    """Newest first, each with the figures that left the bands of the runs before it."""
    rows = []
    for number in list(runs)[: -_MOST_RUNS - 1 : -1]:
        earlier = [each for n, each in runs.items() if n < number]
        judged = history.judged(runs[number], earlier)
        rows.append(_row(number, runs[number]) | {e: judged[e] for e in ("outside", "bands")})
    return rows


def _row(number: int, run: Run) -> Figures:
    right = run.figures["all_six"]
    return (
        {"run": number, **run.model_dump(include={"at", "book", "reader", "cases", "failures"})}
        | {e: run.figures.get(e) for e in ("all_six", "held", "wrong_released", "missed_credits")}
        | {"is_floor": run.reader in (*FLOORS, "none")}
        | {"interval": None if right is None else figures.interval(right, run.cases)}
    )
