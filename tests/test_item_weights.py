"""Weights multiply an item's points in the raw score, and never change a pattern's theta."""

from itertools import product

import numpy as np
import oracle
import pytest
from scipy import stats
from support import close, refused

from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.models.responses import Records, Responses, totals
from scoreband.models.status import Status
from scoreband.scoring.form import FixedForm
from scoreband.scoring.method import Grid, Method
from scoreband.scoring.scorer import score_patterns
from scoreband.scoring.summed import score_sums
from scoreband.scoring.workers import Workers

WEIGHTS = [(2, 2, 2, 2), (1, 3, 2, 1), (7, 1, 40, 2), (3, 5, 3, 100)]


def draw(weights, models=("2pl", "3pl", "4pl", "grm", "gpcm")):
    items = oracle.random_items(np.random.default_rng(weights), len(weights), models, 2.5)
    return items, Bank(*oracle.bank_fields(items), weights=np.array(weights, np.int8))


def method_of(estimator, interval, **more):
    return Method(estimator=estimator, interval=interval, level=0.9, prior=Normal.of(0, 1), **more)


def by_brute_force(items, weights, thetas):
    """Raw scores by thetas, from every pattern in turn."""
    logs = [oracle.log_probabilities(item, thetas) for item in items]
    p = np.zeros((np.dot(weights, [len(x) - 1 for x in logs]) + 1, logs[0].shape[1]))
    for pattern in product(*(range(len(x)) for x in logs)):
        p[np.dot(weights, pattern)] += np.exp(sum(x[u] for x, u in zip(logs, pattern, strict=True)))
    return p


@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_distribution_of_the_raw_score(weights):
    items, bank = draw(weights)
    thetas, form = np.array([-2.5, 0.1, 1.7]), FixedForm(bank)
    expected = by_brute_force(items, weights, thetas)
    assert form.top == bank.top_score == len(expected) - 1
    close(np.vstack([part.probability for part in form.distribution(thetas)]), expected.T, 1e-14)
    assert (form.possible == (expected[:, 1] > 0)).all()


@pytest.mark.parametrize("signs", ["positive", "mixed"])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_summed_eap(weights, signs):
    items, bank = draw(weights)
    if signs == "mixed":
        items[1] = oracle.mirrored(items[1])
        bank = Bank(*oracle.bank_fields(items), weights=bank.weights)
    thetas = np.linspace(-9, 9, 6001)
    joint = by_brute_force(items, weights, thetas) * stats.norm.pdf(thetas)
    possible = joint.any(axis=1)
    expected = np.transpose([oracle.summarise(thetas, row, 0.9) for row in joint[possible]])
    found = np.array(score_sums(FixedForm(bank), method_of("summed-eap", "credible")))
    close(found[:2, possible], expected[:2], 1e-6)
    close(found[2:4, possible], expected[2:], 1e-4)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_the_inverse_curve_and_the_exact_interval(weights):
    items, bank = draw(weights)
    found = score_sums(FixedForm(bank), method_of("tcc", "exact"))
    scores = np.arange(bank.top_score + 1)
    floor, ceiling = scores @ by_brute_force(items, weights, [-300, 300])
    inside = (scores > floor + 1e-6) & (scores < ceiling - 1e-6)
    inside &= by_brute_force(items, weights, 0)[:, 0] > 0
    assert (np.isfinite(found.theta) == inside).all()
    assert ((found.status == Status.OK) == inside).all()
    p, slope, _ = oracle.derivatives(
        lambda t: by_brute_force(items, weights, t), found.theta[inside]
    )
    close(scores @ p, scores[inside], 1e-8)
    sd = np.sqrt(((scores[:, None] - scores[inside]) ** 2 * p).sum(axis=0))
    np.testing.assert_allclose(found.se[inside], sd / (scores @ slope), rtol=1e-6)
    for ends, in_tail in ((found.low, np.greater_equal), (found.high, np.less_equal)):
        rows = np.flatnonzero(np.isfinite(ends))
        tails = (by_brute_force(items, weights, ends[rows]) * in_tail.outer(scores, rows)).sum(0)
        assert len(rows) > 2
        close(tails, np.full(len(rows), 0.05), 1e-9)


@pytest.mark.parametrize(
    "method",
    [
        method_of("summed-eap", "credible"),
        method_of("summed-eap", "exact", grid=Grid(-4, 4, 41)),
        method_of("tcc", "exact", bounds=(-1, 1)),
        method_of("tcc", "credible", adjust=0.3),
    ],
)
def test_a_raw_score_that_nobody_can_get_is_undefined(method):
    found = score_sums(FixedForm(draw((2, 5), ["3pl"])[1]), method)
    assert np.isnan(np.array(found[:4])[:, [1, 3, 4, 6]]).all()
    assert (found.status[[1, 3, 4, 6]] == Status.UNDEFINED).all()
    assert np.isfinite(found.theta[[0, 2, 5, 7]]).all()


@pytest.mark.parametrize("layout", ["few", "merged", "records"])
def test_weights_change_a_patterns_raw_score_and_nothing_else(layout):
    items, bank = draw(WEIGHTS[3])
    given = oracle.random_responses(
        np.random.default_rng(1), items, 40 if layout == "few" else 9000
    )
    matrix = np.nan_to_num(given, nan=-1).astype(np.int8)

    def fetch(rows):
        if layout != "records":
            return matrix[rows]
        count = len(matrix[rows])
        backwards = np.tile(np.arange(3, -1, -1, dtype=np.int32), count)
        return Records(np.arange(count + 1) * 4, backwards, matrix[rows, ::-1].ravel())

    expected = np.nansum(given * WEIGHTS[3], axis=1)
    close(totals(fetch(slice(None)), bank.weights), [(matrix >= 0).sum(axis=1), expected], 0)
    responses = Responses(len(matrix), 4, layout != "records", fetch)
    for method in (method_of("eap", "credible"), method_of("ml", "wald", adjust=0.3)):
        weighted = score_patterns(bank, responses, method, Workers(1))
        plain = score_patterns(Bank(*oracle.bank_fields(items)), responses, method, Workers(1))
        close(weighted.raw, expected, 0)
        close(weighted.estimates, plain.estimates, 0)


def test_some_of_the_items_keep_their_weights():
    bank = draw((1, 2, 3), ["2pl"])[1].take(np.array([2, 0]))
    assert (bank.points.tolist(), bank.top_score) == ([0, 3, 0, 1], 4)


def test_a_weight_below_one_is_refused():
    with refused("weight is a whole number of 1 or more"):
        draw((1, 0))
