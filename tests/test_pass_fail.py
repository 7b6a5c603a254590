"""Tests that stop at a cut; the reporting rules in a study; and items that are not as believed."""

import adaptive_oracle as plain
import numpy as np
import oracle
import polars as pl
import pytest
from scipy import stats
from support import DATA, ROOT, bank_of, close, pool, refused, shared

import scoreband
from scoreband import simulate

POOLS = {
    "example": lambda: ROOT / "examples" / "pool.csv",
    "f": lambda: scoreband.read_items(DATA / "f_bank.csv", scaling=1),
    "science": lambda: shared("real/testdesign/itempool_science_1000.csv"),
    "graded": lambda: ROOT / "examples" / "mood_items.csv",
}


@pytest.mark.parametrize("level", [0.95, 0.7])
@pytest.mark.parametrize("name", POOLS)
def test_someone_at_a_cut_is_seldom_stopped_as_clear(name, level):
    cuts = [-1, 1, 2.5]
    study = simulate(
        POOLS[name](), stop_cut=cuts, level=level, max_length=60, thetas=cuts, replications=2000
    )
    assert 0 < study.summary["decided"].max() <= 1 - level


def test_no_prior_ends_a_test():
    design = {"stop_cut": 2, "max_length": 12, "prior": "normal:-2:0.3", "thetas": 2, "exact": True}
    assert simulate(pool(100), **design).summary["decided"][0] <= 0.05
    assert simulate(pool(100), **design, stop_rule="interval").summary["decided"][0] > 0.99


@pytest.mark.parametrize("rule", ["sequential", "sprt"])
def test_each_rule_against_a_plain_likelihood_ratio(rule):
    random = np.random.default_rng(8)
    items = oracle.random_items(random, 60, ("2pl", "3pl", "grm"), 3, ["1"])
    more = {"indifference": 0.4} if rule == "sprt" else {}
    study = simulate(
        bank_of(items), stop_cut=[-0.5, 1], stop_rule=rule, **more, level=0.9, max_length=15,
        thetas="-2:2:5", replications=8,
    )  # fmt: skip
    away = np.geomspace(0.5, 3, 15) / np.median([item["a"] for item in items])

    def is_clear(pattern, estimate, cut):
        side, likelihood = np.sign(estimate - cut), lambda t: np.exp(pattern.log_likelihood(t))
        if rule == "sprt":
            return likelihood(cut + side * 0.4)[0] >= 9 * likelihood(cut - side * 0.4)[0]
        return likelihood(cut + side * away).mean() >= 20 * likelihood(cut)[0]

    tests = zip(study.records.partition_by("id"), study.examinees["reason"], strict=True)
    for records, reason in tests:
        given = [items[int(name[1:])] for name in records["item"]]
        for step, estimate in enumerate(records["theta"], 1):
            pattern = oracle.Pattern(given[:step], records["response"][:step])
            stops = all(is_clear(pattern, estimate, cut) for cut in (-0.5, 1))
            assert stops == (step == len(records) and reason == "cut")
    assert 0 < study.overall["decided"][0] < 1


def test_walds_error_rates():
    design = {"stop_cut": 0, "stop_rule": "sprt", "indifference": 0.5, "max_length": 80}
    rows = simulate(pool(300), **design, thetas=[-0.5, 0.5]).summary
    assert (rows["decided"] > 0.99).all() and rows["accuracy"].is_between(0.95, 0.985).all()


def path_chances(items, true, length, thetas):
    """Each path's EAP, and its probability at each theta if the items are really `true`."""
    for given, responses in plain.paths(items, length):
        really = [true[items.index(item)] for item in given]
        chances = np.exp(oracle.Pattern(really, responses).log_likelihood(thetas))
        yield plain.estimate("eap", given, responses)[0], chances


@pytest.mark.parametrize("slope", [10, -10])
@pytest.mark.parametrize("ties", ["upper", "lower"])
def test_the_score_is_studied_as_it_is_issued(slope, ties):
    items = oracle.random_items(np.random.default_rng(1), 12, ("2pl", "3pl"), 2.5, ["1"])
    rules = {"linear": (slope, 50), "round": 0, "limits": "42:58", "cuts": [47, 55], "ties": ties}
    fine, thetas = np.linspace(-6.9995, 6.9995, 14_000), np.array([-1, -0.5, 0.3, 0.5, 2])

    def level(scores):
        return np.searchsorted(
            [47, 55], np.round(scores, 9), "right" if ties == "upper" else "left"
        )

    def expected(thetas):
        truth, mean, right = slope * thetas + 50, 0, 0
        for eap, chances in path_chances(items, items, 4, thetas):
            issued = np.clip(np.floor(slope * eap + 50.5), 42, 58)
            mean, right = mean + chances * issued, right + chances * (level(issued) == level(truth))
        return np.column_stack([truth, mean, mean - truth, right])

    job, names = {"length": 4, **rules}, ["true_scale", "scale_mean", "scale_bias", "accuracy"]
    exact = simulate(bank_of(items), **job, thetas=thetas, exact=True).summary
    close(exact[names], expected(thetas), 1e-7)
    sampled = simulate(bank_of(items), **job, thetas=thetas).summary
    for name in ("scale_mean", "scale_rmse", "scale_coverage", "accuracy"):
        assert (abs(sampled[name] - exact[name]) <= 4 * sampled[f"{name}_se"] + 1e-3).all()
    whole = simulate(bank_of(items), **job, population="normal:0:1", exact=True).summary
    close(whole["accuracy"], stats.norm.pdf(fine) @ expected(fine)[:, 3] / 1000, 2e-5)
    assert whole["decided"][0] == 0 and whole["true_scale"][0] is None


def test_simulees_and_live_results_are_issued_as_score_issues_them():
    bank, rules = pool(50), {"linear": "50:500", "round": 0, "limits": "450:560", "cuts": 520}
    study = simulate(bank, length=6, **rules, replications=3, estimator="eap,number-correct")
    scores = scoreband.score(study.records, bank, **rules)
    names = ["scale", "scale_low", "scale_high", "scale_sem", "performance_level"]
    close(study.examinees[[f"eap_{name}" for name in names]], scores[names], 50e-9)
    result = (
        scoreband.AdaptiveTest(bank, length=6, **rules).resume(study.records.filter(id=39)).result
    )
    close([result[name] for name in names], scores[names].row(38), 50e-9)
    assert study.summary.filter(estimator="number-correct")["accuracy"].is_null().all()
    assert "accuracy" not in simulate(bank, length=2, exact=True).summary


def test_a_live_pass_fail_test_has_a_level():
    test = scoreband.AdaptiveTest(pool(100), stop_cut=0.5, max_length=30)
    for response, level in ((0, 1), (1, 2)):
        attempt = test.start()
        while not attempt.finished:
            attempt.answer(response)
        assert (attempt.result.reason, attempt.result.performance_level) == ("cut", level)
        assert attempt.result.n_items > 1 and attempt.result.scale is None


def test_responses_come_from_the_true_items():
    random, thetas = np.random.default_rng(2), np.array([-1.0, 0.0, 1.5])
    items = oracle.random_items(random, 10, ("2pl", "3pl", "grm"), 2.5, ["1"])
    true = [item | {"a": item["a"] * random.uniform(0.4, 1.4)} for item in items]

    def mean(thetas):
        return sum(eap * chances for eap, chances in path_chances(items, true, 3, thetas))

    job = {"length": 3, "true_items": bank_of(true[::-1]), "thetas": thetas}
    exact = simulate(bank_of(items), **job, exact=True).summary
    close(exact["mean"], mean(thetas), 1e-7)
    close(exact["slope"], (mean(thetas + 1e-4) - mean(thetas - 1e-4)) / 2e-4, 1e-6)
    study = simulate(bank_of(items), **job)
    for name in ("mean", "slope", "coverage"):
        assert (abs(study.summary[name] - exact[name]) < 4 * study.summary[f"{name}_se"]).all()
    close(study.records.filter(position=3)["theta"], study.examinees["eap"], 1e-9)


def test_drift_is_not_hidden_by_the_fit():
    bank = pool(80)
    easier = bank.with_columns(pl.col("b") - 0.3)
    job = {"length": 10, "estimator": "debiased", "thetas": [-1, 0, 1], "exact": True}
    close(simulate(bank, **job, true_items=easier).summary["bias"], 0.3, 0.02)
    assert simulate(bank, **job, true_items=bank).summary.equals(simulate(bank, **job).summary)


def test_true_items_must_be_the_banks():
    bank = pool(6)
    with refused("lacks 'i5'"):
        simulate(bank, length=2, true_items=bank.head(5))
    with refused("counts must agree"):
        simulate(bank, length=2, true_items=bank.head(5).drop("item"))
    with refused("has 2 categories, and 3 in --true-items"):
        simulate({"b": [0]}, length=1, true_items={"model": ["pcm"], "b1": [0], "b2": [1]})
    with refused("--true-items is for simulees"):
        simulate(bank, length=2, true_items=bank, responses=[[0] * 6])


def test_the_default_curves_are_smooth_and_the_finding_advises():
    job = {"length": 12, "estimator": "eap,debiased,number-correct"}
    study, exact = simulate(pool(200), **job), simulate(pool(200), **job, exact=True)
    found, true = (s.summary.filter(estimator="eap")["information"] for s in (study, exact))
    assert (found - true).abs().max() < 0.04 * true.max()
    assert study.settings["replications"] == 10_000
    assert "For the least error in a group like the prior, use eap" in study.finding
    assert "with themselves over time, use debiased" in study.finding
    assert "To rank people, use eap or debiased: number-correct has" in study.finding
