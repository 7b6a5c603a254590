"""Raw scores from only some of the items, and sums read against a published table."""

import numpy as np
import polars as pl
import pytest
from support import close, logistic, refused

from scoreband import intervals, table

PUBLISHED = pl.DataFrame({"raw": range(4, 21), "T": np.arange(17) * 2.0 + 40, "SE": [3.0] * 17})
ANSWERS = pl.DataFrame(
    [["a", 1, 2, 3, 5], ["b", 2, None, 3, 3], ["c", None, None, 1, 1], ["d", *[None] * 4]],
    ["id", *"wxyz"],
    orient="row",
)


def test_four_right_of_eight_answered_of_ten():
    rows = [[1] * 4 + [0] * 4 + [None] * 2, [None, 0] * 2 + [1, 0, 1, 1, 0, 1], [1] * 5 + [0] * 5]
    data = pl.DataFrame(rows, [*"abcdefghij"], orient="row")
    found = intervals(data, length=10, prorate=True, interval="wilson")
    close(found["raw", "raw_low", "raw_high"][:2], [[5, 2.152, 7.848]] * 2, 5e-4)
    assert found["n_items"].to_list() == [8, 8, 10]
    whole = table(length=10, interval="wilson")
    assert found.drop("id", "n_items").row(2) == whole.row(5)
    with refused("--prorate"):
        intervals(data, length=10)


def test_with_a_bank_the_band_is_that_of_the_answered_items():
    items = [(1.2, -0.5, 0), (0.8, 0.3, 0), (1.5, 1.0, 0), (1.0, 0.0, 0), (2.0, -1.0, 0)]
    a, b, _ = np.array(items).T
    rows = [[1, None, 0, 1, 0], [None, 1, 1, 0, 0], [0, None, 1, 0, 1]]
    found = intervals(rows, items=logistic(*items), prorate=True, extend_ends=False)
    for row, result in zip(rows, found.iter_rows(named=True), strict=True):
        given = [item for item, cell in zip(items, row, strict=True) if cell is not None]
        own = table(items=logistic(*given), extend_ends=False).row(2, named=True)
        assert result["raw"] == 2.5
        for end in ("low", "high"):
            close(result[f"theta_{end}"], own[f"theta_{end}"], 1e-12)
            true = (1 / (1 + np.exp(a * (b - own[f"theta_{end}"])))).sum()
            close(result[f"raw_{end}"], true, 1e-9)


@pytest.mark.parametrize("is_long", [False, True])
def test_sums_are_read_from_a_published_table(is_long):
    long = ANSWERS.unpivot(index="id", variable_name="item", value_name="response").sort("id")
    options = {"scale": PUBLISHED, "lowest_category": 1, "max_missing": 1}
    found = intervals(long if is_long else ANSWERS, **options, prorate=True)
    assert found["status"].to_list() == ["ok", "ok", "incomplete", "no_responses"]
    wider = 3 * np.sqrt(4 / 3) * 1.959964
    expected = [[11, 54, 54 - 5.879892], [32 / 3, 54, 54 - wider]]
    close(found["raw", "T", "T_low"][:2], expected, 1e-6)
    turned = intervals(ANSWERS[:1], **options, reverse="z")
    assert turned["raw", "T"].row(0) == (7, 46)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "not the sums of the data's 4 items from 0"),
        ({"lowest_category": 1}, "fewer than 4 responses"),
        ({"lowest_category": 1, "omitted": "blank"}, "ordered categories"),
    ],
)
def test_sums_that_may_not_be_the_tables_are_refused(options, message):
    with refused(message):
        intervals(ANSWERS, scale=PUBLISHED, **options)


def test_norms_count_complete_records_alone():
    rows = [[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]]
    options = {"length": 4, "norms": "percentile-rank", "prorate": True}
    found = intervals([*rows, [1, None, None, None]], **options)
    assert found[:3].equals(intervals(rows, **options))


def test_too_many_sets_of_answered_items_are_refused_at_once():
    rng = np.random.default_rng(0)
    data = np.where(rng.random((6000, 40)) < 0.3, np.nan, 1.0)
    with refused("at most 5,000 different sets"):
        intervals(data, items={"b": np.zeros(40)}, prorate=True)
