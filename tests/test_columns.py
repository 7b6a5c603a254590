"""Accounting for every column of a table."""

import polars as pl
import pytest
from support import refused

from scoreband.io.columns import leftovers, named_by
from scoreband.io.sheet import Sheet

COLUMNS = ["id", "X1", "x2", "Q1?", "Q1a", "t[1]", "t1", "Visit Date"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("x*", {"X1", "x2"}),
        ("?1", {"X1", "t1"}),
        ("*", {*COLUMNS}),
        ("visit_date", {"Visit Date"}),
        ("q1?", {"Q1?"}),
        ("t[1]", {"t[1]"}),
        ("t[*", {"t[1]"}),
        ("absent", set()),
    ],
)
def test_names_and_wildcards(name, expected):
    assert named_by([name], COLUMNS) == expected


def test_a_column_is_used_ignored_harmless_or_refused():
    sheet = Sheet("the table", pl.DataFrame({column: [1] for column in COLUMNS}))

    def rest(*ignore):
        return leftovers(sheet, ["id", None], ignore, lambda column: "1" in column, "Name it.")

    assert rest("x1", "q*", "t*") == ["x2", "Visit Date"]
    assert rest("*") == []
    with refused(r"the table has columns .*: 'Q1\?', 'Q1a'\. Name it\."):
        rest("x1", "t*")
