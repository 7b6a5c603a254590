"""Linear scales, rounding, limits, performance levels, and the settings file."""

from pathlib import Path

import numpy as np
import pytest
from support import close, refused

import scoreband
from scoreband.scales.reporting import Banded, Rules


@pytest.mark.parametrize(
    ("digits", "value", "expected"),
    [
        (0, 2.5, (3, 2, 3)),
        (0, -2.5, (-3, -3, -2)),
        (0, 0.1 * 3 * 10, (3, 3, 3)),
        (2, 2.675, (2.68, 2.67, 2.68)),
        (1, 0.3, (0.3, 0.3, 0.3)),
        (-1, 245, (250, 240, 250)),
        (0, -np.inf, (-np.inf,) * 3),
    ],
)
def test_halves_round_away_from_zero_and_bands_outward(digits, value, expected):
    band = Rules(digits).report(Banded(*np.full((4, 1), float(value))))
    assert tuple(column[0] for column in band[:3]) == expected


def test_a_linear_scale_may_fall(folder):
    result = scoreband.score("wide.csv", "bank.csv", linear=(-10, 50))
    close(result["scale", "scale_low"], 50 - 10 * result["theta", "theta_high"].to_numpy(), 1e-12)
    close(result["scale_sem"], 10 * result["se"], 1e-12)
    percent = scoreband.table(length=20, linear="5:0")
    close(
        percent["scale", "scale_high", "scale_sem"],
        5 * percent["raw", "raw_high", "raw_sem"],
        1e-12,
    )


def test_limits_give_an_unbounded_score_a_reported_one():
    options = {"estimator": "ml", "linear": "100:500", "limits": "200:800", "round": 0, "cuts": 800}
    result = scoreband.score([[0, 0], [1, 1]], {"b": [0, 1]}, **options)
    assert result["theta", "scale", "performance_level", "status"].rows() == [
        (-np.inf, 200, 1, "unbounded"),
        (np.inf, 800, 2, "unbounded"),
    ]


def test_a_band_that_the_limits_close_has_its_status():
    result = scoreband.score([[1] * 30, [1, 0] * 15], {"b": [0] * 30}, limits="-1:1")
    assert result["status"].to_list() == ["zero_width", "ok"]


def test_levels_go_by_the_reported_score():
    options = {"scale": [10, 19.4, 19.5, 20, 30], "cuts": "20,30"}
    assert scoreband.table(**options)["performance_level"].to_list() == [1, 1, 1, 2, 3]
    assert scoreband.table(round=0, **options)["performance_level"].to_list() == [1, 1, 2, 2, 3]
    lower = scoreband.table(ties="lower", **options)
    assert lower["performance_level"].to_list() == [1, 1, 1, 1, 2]


def test_whether_the_band_clears_a_cut():
    # Wilson's 95% limits for 13, 14, 26 and 27 of 40 end at 19.2, 20.2, 19.8 and 20.8.
    result = scoreband.intervals([13, 14, 26, 27, None], length=40, cuts=20)
    assert result["clears_20"].to_list() == ["below", "no", "no", "above", None]
    assert result["performance_level"].to_list() == [1, 1, 2, 2, None]


def test_a_settings_file_holds_the_rules(folder, run):
    Path("rules").mkdir()
    Path("bank.csv").rename("rules/bank.csv")
    Path("rules/t.toml").write_text(
        'items = "bank.csv"\nlinear = [10, 50]\nround = 0\ncuts = [45, 55]\nlevel = "68%"\n'
        'on-error = "flag"\n[score]\nestimator = "wle"\n[table]\nestimator = "tcc"\n'
    )
    rules = {"items": "rules/bank.csv", "linear": "10:50", "round": 0, "cuts": "45,55", "level": 68}
    saved = scoreband.score("wide.csv", settings="rules/t.toml")
    assert saved.equals(scoreband.score("wide.csv", estimator="wle", **rules))
    overridden = scoreband.table(estimator="tcc", **rules | {"level": 0.95})
    assert run("table --settings rules/t.toml --level 95")[1] == overridden.write_csv()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("levle = 0.9", "'levle' is not a setting. Did you mean 'level'"),
        ("[score]\nlength = 4", r"not a setting of \[score\]"),
        ("[scores]\nfit = true", "Did you mean 'score'"),
        ("fit = true", r"Put it under \[score\]"),
        ("level = 100", "level = 100 must be"),
        ("linear = 10:50", "not TOML"),
    ],
)
def test_bad_settings(folder, text, message):
    Path("t.toml").write_text(text)
    with refused(message):
        scoreband.table(length=5, settings="t.toml")
