"""A result of `equate` as the new form's conversion table. Expected values are worked by hand."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import DATA, close, read, refused

import scoreband

TABLE = """raw,Scale score,CSEM,level,label
0,100,9,1,low
1,110,7,1,low
2,125,5,2,mid
3,140,6,2,mid
4,160,,3,top
"""


@pytest.fixture(autouse=True)
def files(folder):
    Path("old.csv").write_text(TABLE)


def equated(scale="old.csv", lowest=0, **options):
    """Both groups have one size and SD, and the old mean is 0.5 higher: x is worth x + 0.5."""
    new = {"raw": np.arange(5) + lowest, "count": [0, 8, 8, 0, 0]}
    old = {"raw": np.arange(5) + lowest, "count": [0, 2, 12, 2, 0]}
    return scoreband.equate(new, old, method="linear", scale=scale, **options)


def test_scales_and_sems_are_interpolated_and_levels_must_be_reached():
    table = equated().summary
    close(table["equated"], [0.5, 1.5, 2.5, 3.5, 4.5], 1e-12)
    close(table["Scale score"], [105, 117.5, 132.5, 150, 160], 1e-9)
    close(table["Scale score_sem"], [8, 6, 5.5, None, None], 1e-9)
    assert table["level"].to_list() == [1, 1, 2, 2, 3]
    assert table["label"].to_list() == ["low", "low", "mid", "mid", "top"]


@pytest.mark.parametrize("name", ["new.csv", "new.tsv", "new.xlsx", "new.parquet", None])
def test_the_result_is_read_as_it_is(name):
    study, rules = equated(out=name), {"round": 0, "cuts": 118, "limits": "100:155"}
    by_hand = {"raw": range(5), "Scale score": [105, 117.5, 132.5, 150, 160]}
    for command, data in ((scoreband.table, ()), (scoreband.intervals, ([0, 1, 4],))):
        found = command(*data, scale=name or study, **rules)
        assert found.drop("level", "label").equals(command(*data, scale=by_hand, **rules))
    assert "equated" not in scoreband.table(scale=study.summary[:, ::-1].drop("Scale score_sem"))
    published = scoreband.table(scale=name or study, interval="published")
    close(published["Scale score_sem"], [8, 6, 5.5, None, None], 1e-9)


def test_the_error_of_equating_is_never_a_scores_sem():
    for scale in (None, {"raw": range(5), "dss": [1, 2, 3, 5, 8]}):
        with refused("needs a --scale table with its scale's SEMs"):
            scoreband.table(scale=equated(scale), interval="published")


def test_the_equated_score_is_a_scale_if_it_is_the_only_one_or_is_named():
    levels = {"raw": range(5), "dss": range(5), "level": [1, 1, 2, 2, 3]}
    for scale, options in [
        (equated(None), {}),
        (equated(levels).summary.drop("dss"), {}),
        (equated(), {"scale_columns": "equated"}),
    ]:
        found = scoreband.table(scale=scale, cuts=2, round=1, **options)
        assert found["equated"].to_list() == [0.5, 1.5, 2.5, 3.5, 4.5]
        assert found["performance_level"].to_list() == [1, 1, 2, 2, 2]


def test_equatings_can_be_chained():
    close(equated(equated())["Scale score"], [111.25, 125, 141.25, 155, 160], 1e-9)
    close(equated(equated(None))["earlier_equated"], [1, 2, 3, 4, 4.5], 1e-9)


def test_open_ended_cells_stay_open_and_the_others_keep_their_digits():
    old = {
        "raw": range(5),
        "pr": ["<1", "<1", "16", "55", ">99"],
        "ge": ["<1.0", "1.2", "2", "3.5", "4"],
    }
    study = equated(old, out="new.csv")
    assert study["pr"].to_list() == ["<1", "8", "36", "78", ">99"]
    assert study["ge"].to_list() == ["1.1", "1.6", "2.8", "3.8", "4.0"]
    found = scoreband.table(scale="new.csv", scale_columns="pr", cuts=36)
    assert found["pr"].equals(study["pr"]) and found["performance_level"].to_list() == [
        1,
        1,
        2,
        2,
        2,
    ]


def test_a_falling_table_that_starts_above_0():
    old = {"raw": range(10, 15), "T": [70, 60, 55, 50, 40], "SE": [4, 3, 2, 3, 4]}
    equated(old, lowest=10, out="new.csv")
    found = scoreband.intervals([10, 13], scale="new.csv", level=0.6826894921)
    close(found["T", "T_low", "T_high"], [[65, 61.5, 68.5], [45, 41.5, 48.5]], 1e-6)


def test_the_table_gives_the_old_forms_range():
    study = scoreband.equate(np.eye(3)[[0, 1]].cumsum(1), [1, 2], method="linear", scale="old.csv")
    close(study["equated"], [-1, 0, 1, 2], 1e-12)


def test_a_form_equated_to_itself_keeps_every_level(run):
    bank, cuts = DATA / "l_old_items.csv", ",".join(str(100 + 3 * n) for n in range(39))
    pl.DataFrame({"raw": range(39), "s": range(100, 217, 3)}).write_csv("old.csv")
    for method in ("true-score", "observed-score"):
        assert run(f"equate {bank} {bank} --method {method} --scale old.csv --out new.csv")[0] == 0
        assert read("new.csv")["s"].to_list() == [*range(100, 217, 3)]
        assert run(f"table --items {bank} --scale new.csv --cuts {cuts} --out t.csv")[0] == 0
        assert read("t.csv")["performance_level"].to_list() == [*range(2, 41)]
