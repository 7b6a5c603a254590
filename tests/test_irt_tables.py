"""Raw-score tables under IRT."""

import numpy as np
import oracle
import polars as pl
import pytest
from scipy import special, stats
from support import DATA, VOCABULARY, bank_of, close, logistic, reference, refused

import scoreband
from scoreband.models.raw_scores import conditional_moments
from scoreband.scoring.form import FixedForm


@pytest.mark.parametrize("name", "ab")
def test_summed_score_eap_is_that_of_mirt(name):
    table = scoreband.table(items=DATA / f"{name}_bank.csv", scaling=1)
    close(table["raw", "theta", "se"], reference(f"{name}_mirt_eapsum")[:, :3], 1e-8)


def test_true_scores_and_sems_are_those_of_irtq():
    expected = reference("e_csem_irt")
    form = FixedForm(scoreband.read_items(DATA / "a_bank.csv", scaling=1))
    scales = reference("e_conversion").to_numpy().T.astype(float)
    mean, sd = conditional_moments(form, expected["theta"].to_numpy(), scales)
    close(mean.T, expected["true_raw", "true_scale"], 1e-7)
    close(sd.T, expected["raw_csem", "scale_csem"], 1e-7)


@pytest.mark.parametrize("scale_interval", ["true-score", "observed"])
def test_equal_items_give_the_binomial_results(scale_interval):
    options = {"scale": VOCABULARY, "interval": "exact", "scale_interval": scale_interval}
    binomial = scoreband.table(**options)
    irt = scoreband.table(items=logistic(*[(1.3, 0.4, 0)] * 34), estimator="tcc", **options)
    limits = ("raw_low", "raw_high", "dss", "dss_low", "dss_high")
    close(irt[limits], binomial[limits], 1e-8)
    close(irt["theta"], 0.4 + special.logit(np.arange(35) / 34) / 1.3, 1e-9)
    # At a known theta there is no need for Lord's correction.
    close(irt["raw_sem", "dss_sem"], binomial["raw_sem", "dss_sem"] * np.sqrt(33 / 34), 1e-8)
    assert irt["status"][[0, 1, 34]].to_list() == ["unbounded", "ok", "unbounded"]


@pytest.mark.parametrize("seed", range(4))
def test_random_forms_against_the_oracle(seed):
    random = np.random.default_rng(seed)
    items = oracle.random_items(random, [1, 3, 6, 9][seed], ["3pl", "4pl", "grm", "gpcm"], 3)
    bank, thetas = bank_of(items), np.linspace(-8, 8, 3201)
    p = np.ones((1, len(thetas)))
    for item in items:
        categories = np.exp(oracle.log_probabilities(item, thetas))
        room = len(categories) - 1
        p = sum(np.pad(p * row, ((k, room - k), (0, 0))) for k, row in enumerate(categories))
    scale = np.arange(len(p)) ** 1.5
    table = scoreband.table(
        items=bank, scale=scale, level=0.9, interval="credible", extend_ends=False
    )
    expected = np.array([oracle.summarise(thetas, row * stats.norm.pdf(thetas), 0.9) for row in p])
    close(table["theta", "se"], expected[:, :2], 1e-6)
    close(table["theta_low", "theta_high"], expected[:, 2:], 1e-4)
    true_scale = [oracle.score_distribution(items, theta) @ scale for theta in table["theta_low"]]
    close(table["scale_low"], true_scale, 1e-9)

    exact = scoreband.table(items=bank, estimator="tcc", interval="exact", level=0.9)
    for x, (theta, low, high) in enumerate(exact["theta", "theta_low", "theta_high"].to_numpy()):
        if np.isfinite(theta):
            close(oracle.score_distribution(items, theta) @ np.arange(len(p)), x, 1e-8)
        if np.isfinite(low):
            close(oracle.score_distribution(items, low)[x:].sum(), 0.05, 1e-9)
        if np.isfinite(high):
            close(oracle.score_distribution(items, high)[: x + 1].sum(), 0.05, 1e-9)


def test_scores_at_or_below_chance_get_a_status():
    bank = logistic(*[(1, 0, 0.2)] * 30)
    table = scoreband.table(items=bank, estimator="tcc", interval="exact")
    assert table["status"].to_list() == ["undefined"] * 7 + ["ok"] * 23 + ["unbounded"]
    assert table["theta"][:7].null_count() == 7
    # Pure guessing gives 0 or 1 right 1% of the time, and 2 or fewer 4%.
    assert table["theta_low"][:3].to_list() == [None, None, -np.inf]
    close(scoreband.table(items=bank, estimator="tcc", extend_ends=False)["raw_low"][2], 6, 1e-12)
    bounded = scoreband.table(items=bank, estimator="tcc", bounds="-4:4")
    assert bounded[[0, 6, 30]]["theta", "status"].rows() == [(t, "at_bound") for t in (-4, -4, 4)]
    adjusted = scoreband.table(items=bank, estimator="tcc", adjust=0.5)
    close(adjusted["theta"][[0, 6, 30]], special.logit(np.array([0.5, 0.5, 23.5]) / 24), 1e-9)


def test_a_score_rarer_than_any_double_is_still_scored():
    items = [{"model": "3pl", "scaling": "1", "a": 1, "b": 0, "c": 0.6, "d": 1}] * 900
    expected = oracle.Pattern(items[:1], [0])
    expected.log_likelihood = lambda t, one=expected.log_likelihood: 900 * one(t)
    close(scoreband.table(items=bank_of(items))[0]["theta", "se"], [expected.posterior()[:2]], 1e-6)


GRADED = {"item": list("wxyz"), "a": [2] * 4, "b1": [-1, 0, 1, 0], "b2": [1, 1.5, 2, 0.5]}
OPTIONS = {"items": GRADED, "model": "grm", "scaling": 1}


def test_examinees_get_the_row_of_their_sum():
    table = scoreband.table(lowest_category=1, **OPTIONS)
    assert table["raw"].to_list() == list(range(4, 13))
    close(table["theta"], scoreband.table(**OPTIONS)["theta"], 0)
    responses = pl.DataFrame([[1, 1, 1, 1], [3, 2, 1, 3]], list("wxyz"), orient="row")
    for data in (responses, {"raw": [4, 9]}):
        result = scoreband.intervals(data, lowest_category=1, **OPTIONS)
        assert result.drop("id").equals(table[[0, 5]])
        with refused("--lowest-category 1"):
            scoreband.intervals(data, **OPTIONS)


def test_sums_that_could_count_from_0_or_1_are_refused():
    with refused("no raw score of 0"):
        scoreband.intervals([4, 8], **OPTIONS)
    assert scoreband.intervals([0, 8], **OPTIONS)["raw"].to_list() == [0, 8]


def test_an_incomplete_ordered_record_is_never_summed():
    wide = {"id": ["p"], "w": [1], "x": [1], "y": [1], "z": [None]}
    long = {"id": list("qqqqppp"), "item": list("wxyzwxy"), "response": [1] * 7}
    for data in (wide, long):
        with refused(r"id 'p'.*'scoreband score'"):
            scoreband.intervals(data, lowest_category=1, **OPTIONS)
    with refused("some have ordered categories"):
        scoreband.intervals(wide, lowest_category=1, omitted="blank", **OPTIONS)
