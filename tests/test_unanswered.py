"""Sums with unanswered items: a most-missing rule, prorating, and the advice without either."""

import polars as pl
import pytest
from support import refused

import scoreband
from scoreband.inputs.examinees import Reader
from scoreband.inputs.raw_scores import scored
from scoreband.options.signatures import resolve

FULL, ONE_GAP, THREE_GAPS = [1] * 10, [1] * 9 + [None], [1] * 7 + [None] * 3
RATED = {
    "item": [*"abc"],
    "model": ["pcm"] * 3,
    "b1": [0] * 3,
    "b2": [1] * 3,
    "lowest_category": [1] * 3,
}


def test_too_many_gaps_are_incomplete_and_never_an_error():
    found = scoreband.intervals([FULL, THREE_GAPS, [None] * 10], max_missing="20%")
    assert found["raw", "status"].rows() == [
        (10, "ok"),
        (None, "incomplete"),
        (None, "no_responses"),
    ]
    with refused("row 2.*fewer than 10 responses.*--prorate.*--omitted blank"):
        scoreband.intervals([FULL, ONE_GAP, THREE_GAPS], max_missing=2)


@pytest.mark.parametrize("is_long", [False, True])
def test_blanks_that_are_scored_as_wrong_are_still_unanswered(is_long):
    data = pl.DataFrame([FULL, ONE_GAP, THREE_GAPS], orient="row", schema=[*"abcdefghij"])
    data = data.with_row_index("id")
    if is_long:
        data = data.unpivot(index="id", variable_name="item", value_name="response")
    found = scoreband.intervals(data, max_missing=1, omitted="blank")
    assert found["raw", "status"].rows() == [(10, "ok"), (9, "ok"), (None, "incomplete")]


def test_prorating_starts_from_the_sum_of_the_answered_items():
    rows = [[1, 0] * 4 + [None] * 2, THREE_GAPS, FULL]
    options = resolve("intervals", {"data": rows, "prorate": True, "max_missing": 2})
    found = scored(Reader(rows, options, None, True).whole(), options, None)
    assert found.scores.tolist() == [4, -1, 10]
    assert found.answered.tolist() == [8, 7, 10]
    assert found.incomplete.tolist() == [False, True, False]


@pytest.mark.parametrize("option", [{"max_missing": 1}, {"prorate": True}, {"reverse": "a"}])
def test_a_raw_score_has_no_items(option):
    with refused("is for item responses"):
        scoreband.intervals({"raw": [4]}, items=RATED, **option)


def test_the_advice_fits_the_gaps():
    with refused("column 'b'(?!.*--omitted).*scoreband score.*--max-missing.*--prorate"):
        scoreband.intervals({"c": [1], "b": [None], "a": [2]}, items=RATED)
    with refused("ordered categories"):
        scoreband.intervals([[1, None, 2]], items=RATED, omitted="blank")
    bank = {"item": [*"abcd"], "b": [0] * 4, "form": [*"AABB"]}
    forms = {"form": [*"AB"], "a": [1, None], "b": [0, None], "c": [None, 1], "d": [None, 1]}
    with refused(r"this test\. The blanks fall in blocks.*--by(?!.*--omitted)"):
        scoreband.intervals(forms, items=bank)
    with refused("no item for the column 'form'. If a column gives each examinee's form.*--by"):
        scoreband.intervals(forms | {"form": [1, 2]}, items=bank)
