import random

import polars as pl
import pytest

from chargebook.book.lookup import distinct, places_in


def keys(count, seed):
    chance = random.Random(seed)
    ids = [None, "", *(f"EV-{n}" * chance.randint(1, 3) for n in range(count))]
    rows = [(chance.randrange(3), chance.choice(ids)) for _ in range(count)]
    return pl.DataFrame(rows, {"case_no": pl.UInt32, "id": pl.String}, orient="row")


# The largest has enough keys that many lose their slot, and some lose again.
@pytest.mark.parametrize("count", [0, 1, 7, 60_000])
def test_a_row_is_found_exactly_where_it_is_there(count):
    table, rows = keys(count, 1), keys(count + 5, 2)
    held, known = table.rows(), set(table.rows())
    found = [None if place is None else held[place] for place in places_in(table, rows)]
    assert found == [row if row in known else None for row in rows.rows()]


@pytest.mark.parametrize("count", [0, 1, 7, 60_000])
def test_distinct_keys_give_back_every_row(count):
    table = keys(count, 3)
    columns, places = distinct(*table.iter_columns())
    assert len(columns[0]) == len(set(table.rows()))
    assert pl.DataFrame(columns)[places].equals(table)
