"""`change`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from support import ROOT, close, refused

import scoreband
from scoreband import change, intervals, score

BANK, RESPONSES = ROOT / "examples" / "bank.csv", ROOT / "examples" / "responses.csv"


def occasion(*rows):
    return pl.DataFrame(rows, ["id", "theta", "se"], orient="row")


def test_change_uses_each_occasions_own_error():
    before, after = (
        occasion(("a", 0.0, 0.3), ("b", 1.0, 0.6)),
        occasion(("b", 0.0, 0.8), ("a", 1.0, 0.4)),
    )
    found, z = change(before, after), stats.norm.ppf(0.975)
    assert found["id", "reliable", "status"].rows() == [("a", True, "ok"), ("b", False, "ok")]
    numbers = ["before", "after", "difference", "se", "difference_low", "difference_high", "z"]
    close(
        found[numbers],
        [[0, 1, 1, 0.5, 1 - z / 2, 1 + z / 2, 2], [1, 0, -1, 1, -1 - z, z - 1, -1]],
        1e-12,
    )
    assert change(before, after, level=68)["reliable"].all()


def test_no_row_of_either_occasion_is_dropped():
    rows = [("gone", 1.0, 0.3), ("twice", 1.0, 0.3), ("twice", 2.0, 0.3), ("top", np.inf, None)]
    before = occasion(*rows, ("sure", 1.0, 0.0), (None, 5.0, 0.3), ("away", None, None))
    after = occasion(*((name, 3.0, 0.3) for name in ("new", "twice", "top", "sure", "away")))
    assert change(before, after)["id", "before", "after", "reliable", "status"].rows() == [
        ("gone", 1.0, None, None, "only_before"),
        ("twice", 1.0, None, None, "repeated"),
        ("twice", 2.0, None, None, "repeated"),
        ("top", np.inf, 3.0, None, "unbounded"),
        ("sure", 1.0, 3.0, None, "zero_width"),
        (None, 5.0, None, None, "invalid"),
        ("away", None, 3.0, None, "undefined"),
        ("new", None, 3.0, None, "only_after"),
        ("twice", None, 3.0, None, "repeated"),
    ]


def test_change_reads_the_other_commands_results(run, folder):
    (folder / "later.csv").write_text(
        "id,q1,q2,q3\nb4,1,0,1\n0007,1,1,2\nZoë,1,0,2\nNA,0,1,1\n", "utf-8"
    )
    for name in ("wide", "later"):
        rules = "--items bank.csv --lowest-category 0 --estimator ml --linear 10:50"
        run(f"score {name}.csv {rules} --out {name}_ml.csv")
    status, out, err = run("change wide_ml.csv later_ml.csv")
    found = change("wide_ml.csv", "later_ml.csv")
    assert (status, out) == (0, found.write_csv()) and "Score: scale" in err
    assert found["id", "status"].rows() == [
        ("0007", "unbounded"),
        ("NA", "ok"),
        ("Zoë", "ok"),
        ("b4", "no_responses"),
    ]
    thetas = change("wide_ml.csv", "later_ml.csv", column="theta")
    close(found["difference", "se"], 10 * thetas["difference", "se"].to_numpy(), 1e-9)
    assert "is an input" in run("change wide_ml.csv later_ml.csv --out later_ml.csv")[2]

    several = scoreband.intervals("raw.csv", scale="scale.csv")
    assert change(several, several)["scale_before", "ge_before"].row(0) == (1100, 3.1)
    assert change(several, several, column="ge")["before"][0] == 3.1
    with refused("--column to one of 'raw', 'scale', 'ge'"):
        change(several, several, column="theta")
    with refused("no score in common"):
        change(several, "raw.csv")


def test_pandas_gives_pandas_and_ids_match_as_text():
    before = pd.DataFrame({"id": [7, 8], "score": [90, 100], "sem": [3, 3]})
    found = change(before, {"id": ["8", "7"], "score": [101, 110], "sem": [4, 4]})
    assert found["difference"].tolist() == [20, 1] and found["reliable"].tolist() == [True, False]


def test_change_in_published_scores_is_the_reliable_change_index():
    published = {"sd": 15, "reliability": 0.91, "interval": "classical"}
    found = change(*(scoreband.intervals([score], **published) for score in (80, 95)))
    close(found["z"], 15 / (4.5 * 2**0.5), 1e-12)


@pytest.mark.parametrize("other", ["15:100", "10:100", "-10:50", "10:53"])
@pytest.mark.parametrize("rules", [{}, {"round": 0}, {"round": 1, "limits": "30:120"}])
@pytest.mark.parametrize("data", [RESPONSES, [[1, 1, 0, 1, 1, 0, 2, 1]]])
def test_other_linear_scales_are_refused(other, rules, data):
    before, after = (score(data, BANK, linear=line, **rules) for line in ("10:50", other))
    with refused("'scale' is on other scales"):
        change(before, after)
    assert change(before, after, column="theta")["difference"][0] == 0


@pytest.mark.parametrize("seed", range(20))
def test_one_scale_is_never_refused(seed):
    random = np.random.default_rng(seed)
    slope, count = random.choice([-10, 1, 15, 100]), random.choice([1, 2, 50])
    rules = {"linear": (slope, 500), "round": random.choice([None, -1, 0, 2])}
    rules["limits"] = (500 - abs(slope), 500 + abs(slope) / 2) if seed % 2 else None
    forms = [
        score(random.integers(2, size=(count, k)), {"b": random.normal(size=k)}, **rules, **how)
        for k, how in ((9, {"estimator": "ml"}), (14, {"level": 68}))
    ]
    close(change(*forms)["before"], forms[0]["scale"], 0)


def test_other_conversions_of_one_test_are_refused():
    steps = np.arange(41) ** 1.2
    for one, other in (
        ({"linear": "10:50"}, {"linear": "15:100"}),
        ({"scale": 200 + steps}, {"scale": 1000 + 3 * steps}),
    ):
        before, after = (intervals([20], length=40, **rule) for rule in (one, other))
        with refused("another function of the raw score"):
            change(before, after)
        assert change(before, after, column="scale")["status"][0] == "ok"
    equated = (intervals([20, 31], scale=(200 + steps + shift).round()) for shift in (0, 2.5))
    assert not change(*equated)["reliable"].any()
    with refused("the tests differ in length"):
        change(intervals([20], length=40), intervals([20], length=30))


def test_every_score_is_compared(run):
    later = pl.read_csv(RESPONSES, schema_overrides={"id": pl.String}).with_columns(q1=0, q5=1)
    both = [score(data, BANK, linear="10:50", subscores="content") for data in (RESPONSES, later)]
    found = change(*both)
    for part in ("", "number_", "shape_"):
        before, after = (one[f"{part}scale", f"{part}scale_sem"].to_numpy().T for one in both)
        close(found[f"{part}difference"], after[0] - before[0], 1e-12)
        close(found[f"{part}z"], (after[0] - before[0]) / np.hypot(before[1], after[1]), 1e-12)


def test_a_kept_band_is_not_compared():
    data = {"id": ["a"], "raw": [3], "old": [50], "old_sem": [3]}
    scores = intervals(data, length=10, keep="old,old_sem")
    assert change(scores, scores)["before"][0] == 3


def test_the_index_is_the_id():
    frame = pd.read_csv(RESPONSES, dtype={"id": str})[:4]
    for named in (frame.set_index("id"), frame.set_index("id").rename_axis("pupil")):
        assert (change(score(named, BANK), score(named[::-1], BANK))["difference"] == 0).all()
    with refused("only row numbers"):
        change(*(score(rows.drop(columns="id"), BANK) for rows in (frame, frame[::-1])))
