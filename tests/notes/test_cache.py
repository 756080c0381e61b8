import polars as pl

from chargebook.notes.cache import Cache

SCHEMA = pl.Schema({"key": pl.Binary(), "number": pl.Int64()})


def entries(numbers):
    return pl.DataFrame([(b"%d" % each, each) for each in numbers], SCHEMA, orient="row")


def test_each_entry_is_found_once_however_it_was_added(tmp_path):
    cache = Cache(tmp_path, SCHEMA)
    for numbers in (range(40), range(40, 50), [50], [51], [], [7], [52]):
        cache.add(entries(numbers))
    asked = entries([60, *range(53), 7, 55]).select("key")
    for each in (cache, Cache(tmp_path, SCHEMA)):
        assert each.get(asked).sort("number").equals(entries(range(53)))
        assert each.lacking(asked)["key"].to_list() == [b"60", b"55"]


def test_an_empty_cache_lacks_everything():
    cache = Cache(None, SCHEMA)
    assert cache.get(entries([1])).equals(entries([]))
    assert cache.lacking(entries([1])).equals(entries([1]))
