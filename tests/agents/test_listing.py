"""Paging gives every row once, whatever the format and wherever the cut falls."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbench_lab.agents.listing import Listing
from gbench_lab.agents.steps import GiveUpError, Request


def as_csv(names, _total):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([["n"], *([name] for name in names)])
    return text.getvalue().rstrip("\n")


def as_arrays(names, _total):
    return json.dumps({"row_count": len(names), "columns": ["n"], "rows": [[n] for n in names]})


def as_records(names, total):
    return json.dumps({"total": total, "result": [{"n": name} for name in names]})


def read_all(names, write, chars, own_cap=None, **paging):
    """The names that a listing returns, and its turns. With `own_cap`, the tool takes no limit."""
    script = Listing(lambda *span: Request("", {"span": span}), **paging).finish()
    results, turns = None, 0
    while True:
        try:
            asked = script.send(results)
        except StopIteration as finished:
            return [row["n"] for row in finished.value], turns
        results, turns = [], turns + 1
        for offset, limit in (request.arguments["span"] for request in asked):
            text = write(names[offset:][: own_cap or limit], len(names))
            cut = f"\n[result cut: showing {chars} of {len(text)} characters]"
            results.append(text[:chars] + cut if len(text) > chars else text)


@given(
    lengths=st.lists(st.integers(0, 12), max_size=30),
    repeats=st.integers(1, 20),
    write=st.sampled_from([as_csv, as_arrays, as_records]),
    chars=st.integers(130, 3_000),
    most=st.none() | st.integers(1, 60),
    page=st.none() | st.integers(1, 120),
)
def test_every_row_comes_once_and_in_order(lengths, repeats, write, chars, most, page):
    names = [f"{n}" + '",]\n'[n % 4] * size + "x" for n, size in enumerate(lengths * repeats)]
    assert read_all(names, write, chars, most=most, page=page)[0] == names[:most]


@pytest.mark.parametrize("write", [as_csv, as_arrays, as_records])
def test_the_rest_of_a_cut_result_is_asked_for_at_once(write):
    names = [f"{n:06d}" for n in range(990)]
    assert read_all(names, write, 500) == (names, 2)


@pytest.mark.parametrize("chars", [2_000, 100_000])
def test_a_tools_own_cap_is_not_taken_for_the_end(chars):
    names = [f"{n:06d}" for n in range(1_234)]
    assert read_all(names, as_csv, chars, own_cap=500)[0] == names


def test_a_limit_that_no_row_fits_is_given_up_on():
    with pytest.raises(GiveUpError, match="not one row fits"):
        read_all(["x" * 50], as_csv, 20)
