import threading

import pytest

from chargebook.book.threads import in_order


def test_results_keep_their_order_and_items_are_drawn_as_needed():
    items = iter(range(1000))
    results = in_order(lambda each: each * 2, items)
    assert [next(results) for _ in range(20)] == list(range(0, 40, 2))
    results.close()
    assert next(items) < 30


def test_a_failure_leaves_no_thread_at_work_in_any_stage():
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        list(in_order(lambda each: 1 / (each - 3), in_order(abs, range(1000))))
    assert set(threading.enumerate()) <= before
