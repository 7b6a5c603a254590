"""`equate`. Expected values are other programs', worked by hand, or from simulation."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import DATA, close, logistic, pool, read, reference, refused, shared

import scoreband

NEW, OLD = DATA / "l_new_rescaled_items.csv", DATA / "l_old_items.csv"
GROUPS = [{"method": "linear"}, {"method": "equipercentile"}]
GROUPS.append({"method": "equipercentile", "smooth": 3})


def kolen_brennan(name):
    return shared(f"real/kolen_brennan/{name}.csv")


def counts(values, lowest=0):
    return {"raw": np.arange(len(values)) + lowest, "count": values}


def test_irt_equating_is_plinks():
    expected = reference("l_equating")
    true = scoreband.equate(NEW, OLD, method="true-score")
    assert true.summary.columns == ["raw", "equated"] and true["raw"].equals(expected["raw"])
    close(true["equated"], expected["true_score"], 1e-5)
    close(true.thetas["theta"], expected["theta"], 1e-4)
    observed = scoreband.equate(NEW, OLD, method="observed-score", grid="-6:6:121")
    assert observed.summary.columns == ["raw", "equated"]
    close(observed["equated"][1:], expected["observed_score"][1:], 1e-7)
    close(observed["equated"][0], -0.319166, 1e-6)
    close(observed.distributions.filter(form="new")["share"], expected["new_probability"], 1e-8)
    close(scoreband.equate(NEW, OLD, method="observed-score")["equated"], observed["equated"], 1e-5)


def test_kolen_and_brennans_forms_equate_as_in_plink():
    banks = kolen_brennan("kb36_formX_rescaled_items"), kolen_brennan("kb36_formY_items")
    expected = read(kolen_brennan("kb36_equating"))
    close(scoreband.equate(*banks, method="true-score")["equated"], expected["true_score"], 1e-5)
    found = scoreband.equate(*banks, method="observed-score", grid="-6:6:121")["equated"]
    close(found, [-0.335012, *expected["observed_score"][1:]], 3e-6)


def test_true_scores_are_polyequates():
    banks = map(kolen_brennan, ("kb36_formX_rescaled_par", "kb36_polyequate_formY_par"))
    found = scoreband.equate(*banks, method="true-score", scaling=1.7)
    close(found["equated"], read(kolen_brennan("kb36_polyequate_true_score"))["true_score"], 5e-6)


def test_observed_scores_are_those_of_equating_recipes():
    banks = map(kolen_brennan, ("kb36_recipes_formX_par", "kb36_formY_par"))
    nodes = kolen_brennan("kb36_recipes_quadrature")
    found = scoreband.equate(*banks, method="observed-score", scaling=1.7, population=nodes)
    expected = read(kolen_brennan("kb36_recipes_observed_score"))["observed_score"]
    close(found["equated"], expected, 1e-5)


def test_act_mathematics_equates_as_in_the_package_equate():
    file, expected = kolen_brennan("ACTmath_freq"), read(kolen_brennan("actmath_equating"))

    def equated(**options):
        columns = {"raw_column": "scale", "count_column": "xcount,ycount"}
        return scoreband.equate(file, file, **columns, **options)

    close(equated(method="linear")["equated"], expected["linear"], 1e-7)
    plain = equated(method="equipercentile")
    close(plain["equated"], expected["equipercentile"], 1e-7)
    # The package's own rounding shows at raw 1, where exact fractions give 0.83055086.
    close(plain["equated_se"], [None, 0.83055086, *expected["se_equipercentile"][2:]], 1e-7)
    close(equated(method="equipercentile", smooth=6)["equated"], expected["loglinear_6"], 1e-5)


def test_true_scores_beyond_the_asymptotes_follow_straight_lines():
    """With one curve for all items, P is (x / 10 - 0.25) / 0.6 of the way between asymptotes."""
    new = {"a": [1] * 10, "b": [0] * 10, "c": [0.25] * 10, "d": [0.85] * 10}
    old = {"a": [1] * 20, "b": [0] * 20, "c": [0.1] * 20, "d": [0.95] * 20}
    study = scoreband.equate(new, old, method="true-score", scaling=1)
    close(study["equated"], np.interp(range(11), [0, 2.5, 8.5, 10], [0, 2, 19, 20]), 1e-8)
    assert study.thetas.drop_nulls()["raw"].to_list() == [3, 4, 5, 6, 7, 8]
    at_chance = scoreband.equate(logistic(*[(1, 0, 0.2)] * 5), old, method="true-score", scaling=1)
    close(at_chance["equated"][:2], [0, 2], 1e-9)


@pytest.mark.parametrize("method", ["true-score", "observed-score"])
@pytest.mark.parametrize("seed", range(3))
def test_a_form_equates_to_itself_and_turning_theta_round_changes_nothing(method, seed):
    new, old = pool(15, seed), pool(60, seed + 10).drop("item")
    assert scoreband.equate(old, old, method=method)["equated"].to_list() == [*range(61)]
    found = scoreband.equate(new, old, method=method)["equated"]
    turned = (items.with_columns(-pl.col("a"), -pl.col("b")) for items in (new, old))
    close(scoreband.equate(*turned, method=method)["equated"], found, 1e-7)
    assert (np.diff(found) > 0).all()


def test_weights_and_lowest_categories_count_in_the_raw_score():
    old = pl.DataFrame({"b": np.linspace(-1, 1, 5)})
    new = old.with_columns(weight=2, lowest_category=1)
    study = scoreband.equate(new, old, method="true-score")
    assert study["raw"].to_list() == [*range(10, 21)]
    close(study["equated"], np.arange(11) / 2, 1e-8)
    close(scoreband.equate(new, old, method="observed-score")["equated"], np.arange(11) / 2, 1e-8)
    close(scoreband.equate(old, new, method="true-score")["equated"], range(10, 21, 2), 1e-8)


def test_observed_scores_are_those_of_a_simulated_population():
    random, banks, scores = np.random.default_rng(0), [pool(12, 1), pool(16, 2).drop("item")], []
    for a, b, c in (bank["a", "b", "c"].to_numpy().T for bank in banks):
        p = c + (1 - c) / (1 + np.exp(-a * (random.normal(0.5, 1.4, (200_000, 1)) - b)))
        scores.append((random.random(p.shape) < p).sum(axis=1))
    sampled = scoreband.equate(*scores, method="equipercentile", length=[12, 16])
    found = scoreband.equate(*banks, method="observed-score", population="normal:0.5:1.4")
    assert ((found["equated"] - sampled["equated"]).abs() < 4 * sampled["equated_se"]).all()


def test_banks_that_were_not_linked_are_warned_of():
    unlinked = DATA / "l_new_items.csv"
    assert scoreband.equate(unlinked, OLD, method="true-score").finding.startswith("Warning")
    for method in ("stocking-lord", "haebara", "mean-mean", "mean-sigma"):
        bank = scoreband.link(unlinked, OLD, method=method).bank
        assert "Warning" not in scoreband.equate(bank, OLD, method="true-score").finding


def test_equipercentile_by_hand_with_scores_that_nobody_got():
    """The new ranks rise by quarters. Half the old group is below both 1.5 and 3.5."""
    new, old = counts([0, 10, 0, 10, 0]), counts([0, 10, 0, 0, 10, 0])
    study = scoreband.equate(new, old, method="equipercentile")
    close(study["equated"], [-0.5, 1, 2.5, 4, 5.5], 1e-12)
    assert study["equated_se"].is_null().to_list() == [True, False, True, False, True]


@pytest.mark.parametrize("seed", range(10))
def test_equated_scores_have_the_same_percentile_rank_and_linear_ones_the_same_moments(seed):
    random = np.random.default_rng(seed)
    new, old = (random.integers(1, 50, random.integers(5, 40)) for _ in range(2))
    found = scoreband.equate(counts(new), counts(old), method="equipercentile")["equated"]
    ranks = np.interp(found, np.arange(len(old) + 1) - 0.5, np.append(0, old.cumsum()) / old.sum())
    close(ranks, (new.cumsum() - new / 2) / new.sum(), 1e-12)
    line = scoreband.equate(counts(new), counts(old), method="linear")["equated"]
    x, y = np.repeat(line, new), np.repeat(np.arange(len(old)), old)
    close([x.mean(), x.std(ddof=1)], [y.mean(), y.std(ddof=1)], 1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_smoothing_keeps_the_moments_even_of_a_narrow_group(seed):
    random, top, degree = np.random.default_rng(seed), [20, 60, 300][seed % 3], 1 + seed
    scores = random.binomial(top, random.beta(*random.uniform(2, 9, 2), (2, 2000)))
    study = scoreband.equate(*scores, method="equipercentile", smooth=degree, length=top)
    fitted = study.distributions.filter(form="new")
    z = (np.arange(top + 1) - scores[0].mean()) / scores[0].std()
    for power in range(degree + 1):
        expected = np.mean(z[scores[0]] ** power)
        assert fitted["smoothed"].to_numpy() @ z**power == pytest.approx(expected, 1e-6, 1e-8)
    assert study["equated"].is_finite().all() and (np.diff(study["equated"]) >= 0).all()


@pytest.mark.parametrize("options", GROUPS, ids=str)
def test_standard_errors_are_the_spread_over_samples(options):
    """Lord's formula ignores that ranks are mid-points, so it is a few percent too large."""
    random, raw = np.random.default_rng(1), np.arange(31)
    x, y = stats.betabinom.pmf(raw, 30, 4, 2.5), stats.betabinom.pmf(raw, 30, 3, 3)
    samples = zip(random.multinomial(3000, x, 300), random.multinomial(1500, y, 300), strict=True)
    found = [scoreband.equate(counts(new), counts(old), **options) for new, old in samples]
    spread = np.std([study["equated"][8:29] for study in found], axis=0, ddof=1)
    ratios = np.mean([study["equated_se"][8:29] for study in found], axis=0) / spread
    close(ratios, np.ones(21), 0.17)
    close(ratios.mean(), 1, 0.08)


@pytest.mark.parametrize("options", GROUPS, ids=str)
def test_every_way_of_giving_the_scores_agrees(options, folder):
    random = np.random.default_rng(2)
    x, y = ((random.random((200, k)) < random.random((200, 1))).astype(int) for k in (6, 5))
    totals = x.sum(axis=1), y.sum(axis=1)
    expected = scoreband.equate(*(counts(np.bincount(each)) for each in totals), **options).summary
    letters = pl.DataFrame(np.where(x, "A", "C"), [*"uvwxyz"], orient="row")
    strings = {"id": range(200), "answers": ["".join(row) for row in np.where(y, "B", "D")]}
    long = {"id": np.repeat(range(200), 6), "item": [*"uvwxyz"] * 200, "response": x.ravel()}
    Path("x.csv").write_text("id,Sum\nabsent,-9\n" + "".join(f"s,{n}\n" for n in totals[0]))
    for new, old, more in [
        (*totals, {"length": "6,5"}),
        (x, y, {}),
        (long, y, {}),
        (np.where(x, 1, 8), counts(np.bincount(totals[1])), {"omitted": 8}),
        (x, totals[1], {"length": [6, 5]}),
        (letters, y, {"key": "AAAAAA", "choices": "A,C"}),
        (x, strings, {"old_key": "BBBBB", "choices": "B,D"}),
        (letters, strings, {"key": "AAAAAA", "old_key": "BBBBB"}),
        (letters.with_columns(extra=pl.lit("A")), y, {"key": "AAAAAAB", "withdrawn": "extra"}),
        (np.where(x, "yes", "no"), np.where(y, "yes", "no"), {"labels": "no,yes"}),
        ("x.csv", {"Y": totals[1]}, {"raw_column": "Sum,Y", "length": "6,5", "missing": -9}),
    ]:
        assert scoreband.equate(new, old, **options, **more).summary.equals(expected)
    shifted = scoreband.equate(totals[0] + 3, totals[1] - 2, raw_range="3:9,-2:3", **options)
    assert shifted["raw"].to_list() == [*range(3, 10)]
    close(shifted["equated"], expected["equated"] - 2, 1e-12)


def test_ordered_responses_are_summed():
    x, y = np.random.default_rng(3).integers(1, 4, (2, 100, 4))
    options = {"method": "linear", "raw_range": "4:12"}
    expected = scoreband.equate(x.sum(axis=1), y.sum(axis=1), **options).summary
    assert scoreband.equate(x, y, lowest_category=1, **options).summary.equals(expected)
    words = np.array(["", "no", "some", "all"])
    found = scoreband.equate(
        words[x], words[y], method="linear", labels="no,some,all", lowest_category=1
    )
    assert found.summary.equals(expected)


@pytest.mark.parametrize("options", GROUPS, ids=str)
def test_shares_give_no_standard_error(options):
    new, old = counts([0.1, 0.2, 0.3, 0.25, 0.15]), counts([10, 30, 30, 20, 10])
    study = scoreband.equate(new, old, **options)
    assert study.summary.columns == ["raw", "equated"] and "nan" not in study.finding


FEW = counts([3, 5, 4])


@pytest.mark.parametrize(
    ("new", "old", "options", "message"),
    [
        (NEW, OLD, {"method": None}, "Say how to equate"),
        (NEW, OLD, {"method": "true-score", "smooth": 3}, "is for --method equipercentile"),
        (NEW, OLD, {"method": "true-score", "population": "normal:0:1"}, "is for --method obs"),
        (NEW, OLD, {"method": "true-score", "length": 9}, "is for --method equipercentile or"),
        (NEW, OLD, {"method": "true-score", "scale": [1, 2, 3]}, "the old form has 0 to 38"),
        (NEW, OLD, {}, "looks like an item bank"),
        (FEW, FEW, {"method": "true-score"}, "not a layout that is read"),
        (FEW, FEW, {"scaling": 1}, "is for --method true-score or"),
        ([0, 1, 2], [0, 1, 2], {}, "does not show which raw scores the new form can give"),
        (FEW, counts([3, 5, 4], 1), {}, "which raw scores the old form can give"),
        (FEW, {"raw": [0, 1, 3], "count": [1, 2, 3]}, {}, "the old form can give"),
        (FEW, FEW | {"raw": ["0", "one", "2"]}, {}, "row 2, column 'raw': 'one' is not a raw"),
        (FEW, FEW, {"length": 1}, "2 is not a raw score on this test"),
        (FEW, FEW, {"length": 2, "raw_range": "0:2"}, "Choose one"),
        (FEW, FEW, {"raw_range": "0:2.5"}, "whole numbers"),
        (FEW, FEW, {"lowest_category": 1}, "is for item responses, and both"),
        (FEW, FEW, {"length": 2, "scale": [1, 2, 3, 4]}, "has the raw scores 0 to 3"),
        (FEW, counts([0, 9, 0]), {}, "old form's examinees have no spread"),
        (FEW, FEW, {"method": "equipercentile", "smooth": 3}, "have 3 different raw scores"),
        (np.eye(3), np.eye(3), {"length": 4}, "--length contradicts"),
        (np.tri(3), np.tri(3) * 2, {}, "2 is not a response"),
        ([["A", "B"], ["B", "B"]], [["A", "B"], ["B", "B"]], {"key": "AB"}, "--old-key"),
        (
            logistic((1, 0, 0), (-1, 0, 0), (1, 1, 0)),
            OLD,
            {"method": "true-score"},
            "item '2' has a negative slope among positive ones",
        ),
        (logistic((-1, 0, 0)), OLD, {"method": "observed-score"}, "do not both rise"),
    ],
)
def test_what_cannot_be_equated_is_refused(new, old, options, message):
    with refused(message):
        scoreband.equate(new, old, **{"method": "linear"} | options)


def test_a_report_shows_neither_key_and_settings_find_files_beside_them(folder):
    answers = [["A", "B", "D"], ["B", "B", "C"], ["A", "C", "C"], ["B", "C", "C"]]
    found = scoreband.equate(
        answers, answers, method="linear", key="ABD", old_key="BBC", report="r.html"
    )
    page = Path("r.html").read_text("utf-8")
    assert page.count("(not shown)") == 2 and "BBC" not in page.partition("</svg>")[2]
    Path("s.toml").write_text('[equate]\nmethod = "linear"\nkey = "ABD"\nold-key = "BBC"')
    assert scoreband.equate(answers, answers, settings="s.toml").summary.equals(found.summary)


def test_only_observed_score_equating_loads_numba():
    job = f"""
import sys, scoreband
scoreband.equate([0, 1, 2], [0, 1, 1], method="equipercentile", smooth=1, length=2)
scoreband.equate({{"b": [0, 1]}}, {{"b": [0, 2]}}, method="true-score")
assert not {{"numba", "matplotlib", "scipy.stats", "scipy.optimize"}} & {{*sys.modules}}
scoreband.link({str(NEW)!r}, {str(OLD)!r})
assert not {{"numba", "matplotlib", "scipy.stats"}} & {{*sys.modules}}
"""
    subprocess.run([sys.executable, "-c", job], check=True)
