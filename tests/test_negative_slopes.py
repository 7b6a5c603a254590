"""Items whose score falls as theta rises, in every estimator, table and selection rule."""

import adaptive_oracle as plain
import numpy as np
import oracle
import pytest
from scipy import optimize, stats
from support import close, reference, refused

import scoreband
from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.models.status import Status
from scoreband.scoring.form import FixedForm
from scoreband.scoring.method import Method
from scoreband.scoring.summed import score_sums

MIXED = ("2pl", "3pl", "4pl", "grm", "gpcm")


def bank_of(items):
    return Bank(*oracle.bank_fields(items))


def from_intercepts(name, model, a, *intercepts):
    steps = {"b" if model == "2pl" else f"b{k}": -d / a for k, d in enumerate(intercepts, 1)}
    return {"item": name, "model": model, "scaling": "1", "a": a, "c": 0, "d": 1} | steps


def draw(seed, length, models=MIXED, steepest=3.0):
    random = np.random.default_rng(seed)
    items = oracle.some_mirrored(random, oracle.random_items(random, length, models, steepest))
    return items, oracle.random_responses(random, items, 6)


def score(responses, items, **options):
    return scoreband.score(responses, bank_of(items), lowest_category=0, **options)


def test_three_items_by_numerical_integration():
    pairs = [(1.5, 0.6), (-1.2, 0.3), (2, -1)]
    items = [from_intercepts(f"q{n}", "2pl", *pair) for n, pair in enumerate(pairs)]
    close(score([[1, 0, 1]], items)["theta", "se"], [[1.11578, 0.69748]], 5e-6)


def test_mirts_scores_are_matched():
    items = []
    for name, a, d, _, _, *steps, ak0 in reference("n_negative_coef")[:, :9].rows():
        if d is not None:
            items.append(from_intercepts(name, "2pl", a, d))
        elif ak0 is None:
            items.append(from_intercepts(name, "grm", a, *steps))
        else:
            items.append(from_intercepts(name, "gpcm", a, *np.diff([0, *steps])))
    result = score(reference("n_negative_responses"), items)
    close(result["theta", "se"], reference("n_negative_eap")["eap", "eap_se"], 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_patterns_against_the_oracle(seed):
    items, responses = draw(seed, [2, 4, 7, 12][seed])
    eap, mode = score(responses, items, fit=True), score(responses, items, estimator="map")
    ml = score(responses, items, estimator="ml", bounds=(-3, 3))
    line = np.linspace(-3, 3, 61)
    for row, given in enumerate(responses):
        pattern = oracle.Pattern(items, given)
        expected = pattern.posterior()
        close(eap["theta", "se"].row(row), expected[:2], 1e-6)
        close(eap["theta_low", "theta_high"].row(row), expected[2:], 1e-4)
        logs = [oracle.log_probabilities(item, expected[0]) for item, _ in pattern.pairs]
        means = [(np.exp(x) * x).sum() for x in logs]
        variance = sum((np.exp(x) * (x - m) ** 2).sum() for x, m in zip(logs, means, strict=True))
        lz = (pattern.log_likelihood(expected[0])[0] - sum(means)) / variance**0.5
        close(eap["lz"][row], lz, 1e-5)

        theta = pattern.mode(-9, 9, 0, 1)[0]
        se = (pattern.information_and_j(theta)[0][0] + 1) ** -0.5
        close(mode["theta", "se"].row(row), [theta, se], 1e-6)
        best = pattern.log_likelihood(pattern.mode(-3, 3)[0])
        assert pattern.log_likelihood(ml["theta"][row]) >= best - 2e-9
        close(ml["theta_low", "theta_high"].row(row), pattern.likelihood_interval(-3, 3), 1e-4)

        # The oracle's J / 2I has digits only where there is information.
        low, high = line[pattern.information_and_j(line)[0] > 1e-4][[0, -1]]
        wle = score(given[None], items, estimator="wle", bounds=(low, high))
        close(wle["theta"], [pattern.mode(low, high, warm=True)[0]], 1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [{"estimator": name} for name in ("eap", "map", "ml", "wle", "owen")]
    + [{"estimator": "ml", "adjust": 0.3}],
)
def test_reversing_an_item_and_its_responses_changes_no_score(options, seed):
    models = MIXED[:3] if options["estimator"] == "owen" else MIXED
    items, responses = draw(seed + 10, 3 + 3 * seed, models, 6.0)
    falling = np.array([item["a"] < 0 for item in items])
    top = bank_of(items).top
    responses[:2] = np.where(falling, top, 0), np.where(falling, 0, top)  # the extremes
    rising = [oracle.reverse(item) if item["a"] < 0 else item for item in items]
    result = score(responses, items, **options, fit=True)
    same = score(np.where(falling, top - responses, responses), rising, **options, fit=True)
    assert result["status"].equals(same["status"])
    for name in ("theta", "se", "theta_low", "theta_high", "lz"):
        np.testing.assert_allclose(result[name], same[name], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("estimator", ["eap", "map", "ml", "wle", "owen"])
def test_mirrored_items_give_the_mirrored_score(estimator):
    items, responses = draw(20, 9, MIXED[:3] if estimator == "owen" else MIXED)
    result = score(responses, items, estimator=estimator)
    mirror = score(responses, [*map(oracle.mirrored, items)], estimator=estimator)
    ends = mirror["theta", "se", "theta_high", "theta_low"].to_numpy() * [-1, 1, -1, -1]
    close(result["theta", "se", "theta_low", "theta_high"], ends, 1e-6)


def test_the_weighted_sum_takes_a_negative_slope_off():
    items = [from_intercepts("p", "2pl", 1.5, 0), from_intercepts("q", "gpcm", -0.5, 0, 1)]
    close(score([[1, 2], [0, 1]], items, estimator="weighted")["weighted"], [0.5, -0.5], 0)


def sums(items, estimator, interval, mean=0.0, **more):
    prior = Normal.of(mean, 1)
    method = Method(estimator=estimator, interval=interval, level=0.9, prior=prior, **more)
    return score_sums(FixedForm(bank_of(items)), method)


def summed_posteriors(items, thetas, mean=0.0):
    p = oracle.score_distributions(items, thetas) * stats.norm.pdf(thetas, mean)
    return np.transpose([oracle.summarise(thetas, row, 0.9) for row in p])


@pytest.mark.parametrize("seed", range(3))
def test_summed_eap_against_the_oracle(seed):
    items, _ = draw(seed, 2 + 3 * seed)
    expected = summed_posteriors(items, np.linspace(-10, 10, 8001))
    found = sums(items, "summed-eap", "credible")
    close(found[:2], expected[:2], 1e-6)
    close(found[2:4], expected[2:], 1e-4)


def test_a_summed_posterior_is_followed_beyond_the_first_range():
    """The highest raw scores lie 15 SDs from the prior's mean, on the low side."""
    items = [from_intercepts(f"q{n}", "2pl", -6, -6 * 15) for n in range(5)]
    items += [from_intercepts("r", "2pl", 1, 0)]
    for given in (items, [*map(oracle.mirrored, items)]):
        expected = summed_posteriors(given, np.linspace(-25, 25, 20001))
        assert np.abs(expected[0]).max() > 14
        close(sums(given, "summed-eap", "credible")[:2], expected[:2], 1e-6)


@pytest.mark.parametrize(("estimator", "interval"), [("tcc", "credible"), ("summed-eap", "exact")])
def test_a_raw_score_that_goes_both_ways_has_no_inverse(estimator, interval):
    items = [from_intercepts("p", "2pl", 1, 0), from_intercepts("q", "2pl", -1, 1)]
    with refused("one way with theta, and item 'q' has a negative slope.*summed-eap.*--reverse"):
        sums(items, estimator, interval)


@pytest.mark.parametrize("more", [{}, {"adjust": 0.3}, {"bounds": (-2, 2)}])
def test_a_raw_score_that_only_falls_has_the_mirrored_table(more):
    items = oracle.random_items(np.random.default_rng(5), 14, ["3pl"] * 4 + ["4pl", "grm"], 3)
    falling = [*map(oracle.mirrored, items)]
    theta, se, low, high, status = sums(items, "tcc", "exact", **more)
    found = sums(falling, "tcc", "exact", **more)
    close(found, [-theta, se, -high, -low, status], 1e-7)
    raw = int(np.flatnonzero(status == Status.OK)[2])
    scores = np.arange(len(status))
    root = optimize.brentq(lambda t: oracle.score_distribution(falling, t) @ scores - raw, -9, 9)
    close(found.theta[raw], root, 1e-8)


@pytest.mark.parametrize(
    ("select", "interim"),
    [
        ("information", "ml"),
        ("information", "wle"),
        ("nearest-b", "map"),
        ("owen", "owen"),
        ("posterior-information", "eap"),
        ("kullback-leibler", "eap"),
    ],
)
def test_each_rule_takes_the_best_item(select, interim):
    items, _ = draw(len(select), *((150, ["3pl"]) if select == "owen" else (16, MIXED)))
    design = {"length": 5, "select": select, "interim": interim}
    study = scoreband.simulate(bank_of(items), **design, thetas=[-2, 0.5, 2], replications=1)
    for records in study.records.partition_by("id"):
        given, responses, theta, se = [], [], 0.0, 1.0
        for name, response, *estimate in records["item", "response", "theta", "se"].rows():
            merits = plain.merits(select, items, given, responses, theta, se)
            assert merits[int(name[1:])] >= merits.max() - 1e-7 * abs(merits.max())
            given, responses = [*given, items[int(name[1:])]], [*responses, response]
            theta, se = estimate
            if interim in ("eap", "owen"):
                close(estimate, plain.estimate(interim, given, responses), 1e-8)


def test_strata_go_by_the_size_of_the_slope():
    items = [from_intercepts(str(a), "2pl", a, 0) for a in (-3, 2, -1, 0.5)]
    study = scoreband.simulate(bank_of(items), length=4, select="a-stratified", thetas=0)
    assert study.records["item"][:4].to_list() == ["0.5", "-1", "2", "-3"]


def test_simulated_and_exact_raw_scores_follow_the_model():
    items, _ = draw(3, 5)
    p = oracle.score_distribution(items, 1.0)
    design = {"length": 5, "select": "order", "estimator": "number-correct", "thetas": 1.0}
    exact = scoreband.simulate(bank_of(items), **design, exact=True).summary
    close(exact["mean"], [p @ np.arange(len(p))], 1e-9)
    sampled = scoreband.simulate(bank_of(items), **design, replications=20_000).summary
    close(sampled["mean"], exact["mean"], 4 * sampled["mean_se"][0])
