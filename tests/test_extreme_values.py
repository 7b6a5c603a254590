"""Every value that is accepted gives the right answer or a refusal, and never a crash."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special
from support import close, logistic, pool, refused

import scoreband
from scoreband.adaptive.design import Area, Design
from scoreband.adaptive.engine import ALL_OPEN, Engine
from scoreband.adaptive.selection import RULES
from scoreband.models.populations import Normal
from scoreband.scoring.method import Method
from scoreband.scoring.piecewise import places

BANK = scoreband.read_items(pool(20))
ONE = logistic((1, 0, 0))


@pytest.mark.parametrize(
    ("mean", "sd", "name"),
    [(1e300, 1, "mean"), (-10_001, 1, "mean"), (np.nan, 1, "mean")]
    + [(0, sd, "SD") for sd in (1e155, 10_001, 1e-7, 0, np.inf, np.nan)],
)
def test_a_prior_past_the_limits_is_refused_for_any_examinee(mean, sd, name):
    prior = Normal(np.array([0.0, mean]), np.array([1.0, sd]))
    with refused(f"prior {name} .* past the limits, .* to 10,000.*--prior"):
        Method(estimator="owen", interval="none", level=0.9, prior=prior)


def test_priors_that_overflowed_are_refused():
    with refused("prior"):
        scoreband.simulate(BANK, length=5, prior="normal:0:1e155", interim="owen")
    with refused("prior"):
        scoreband.score([[1]], ONE, prior="normal:1e300:1")
    with refused("prior"):
        scoreband.score(pl.DataFrame({"q": [1, 0], "m": [0.0, 1e300]}), ONE, prior="normal:m:1")


def test_any_theta_has_a_place_in_the_tables():
    thetas = np.array([np.nan, -np.inf, -1e308, 0.5, 1e308, np.inf])
    close(
        places(np.array([-2.0, 0.0, 2.0]), thetas),
        [[0, 0, 0, 1, 1, 1], [-1, -1, -1, -0.5, 1, 1]],
        0,
    )


@pytest.mark.parametrize("select", RULES)
@pytest.mark.parametrize("theta", [np.nan, np.inf, -np.inf, 1e308])
def test_a_rule_offers_only_items_of_the_bank_whatever_the_estimate(select, theta):
    interim = Method(estimator="eap", interval="none", level=0.9, prior=Normal.of(0, 1))
    area = Area("", 1.0, np.arange(20))
    design = Design(select, interim, (area,), min_length=5, max_length=5, randomesque=20)
    engine = Engine(BANK, design)
    for se in (1.0, np.nan, np.inf):
        paths = engine.start(np.zeros(1, np.uint64), np.zeros(1))
        paths.interim = paths.interim._replace(theta=np.array([theta]), se=np.array([se]))
        offers = engine.decide(paths, ALL_OPEN)[1][0]
        assert set(offers) <= set(range(-1, 20))
        if select == "nearest-b":
            assert sorted(offers) == list(range(20))


@pytest.mark.parametrize("a", [0.001, 1, 100])
def test_the_mode_under_the_widest_prior_is_finite(a):
    # With z = a theta, the mode of a right answer solves 1 - P(z) = z / (a SD)^2.
    z = optimize.brentq(lambda z: special.log_expit(-z) - np.log(z / (a * 1e4) ** 2), 1e-3, 50)
    options = {"estimator": "map", "interval": "wald", "prior": "normal:0:1e4"}
    close(scoreband.score([[1], [0]], logistic((a, 0, 0)), **options)["theta"] * a, [z, -z], 1e-6)


def test_a_narrow_posterior_far_from_the_priors_mean_keeps_its_sd():
    grid = np.linspace(-7000, -6999.999, 41)
    weights = special.softmax(-0.5 * (grid / 100) ** 2 + special.log_expit(grid))
    sd = np.sqrt(weights @ (grid - weights @ grid) ** 2)
    result = scoreband.score([[1]], ONE, grid=(*grid[[0, -1]], 41), prior="normal:0:100")
    close(result["se"], [sd], 1e-10)


def test_every_node_of_a_grid_counts_under_the_narrowest_prior():
    result = scoreband.score([[1]], ONE, grid=(9990, 9991, 41), prior="normal:9990:1e-6")
    close(result["theta", "se"], [[9990, 0]], 1e-12)


def test_owens_variance_survives_the_most_surprising_answer():
    # So far out, the likelihood is normal with the item's b and variance 1 / a^2.
    bank = logistic((100, 1e4, 0), scaling="normal")
    result = scoreband.score([[1]], bank, estimator="owen", prior="normal:-1e4:1")
    precision = 1 + 100**2
    close(result["theta"], [(1e4 * 100**2 - 1e4) / precision], 1e-4)
    close(result["se"] ** 2, [1 / precision + 1 / 2e4**2], 1e-11)


def test_a_raw_score_far_from_the_prior_is_right_or_refused():
    # Far above the item, a wrong answer's likelihood is exp(-theta), which shifts a normal by 1.
    close(scoreband.table(items=ONE, prior="normal:1000:1")["theta"], [999, 1000], 1e-6)
    with refused("too improbable.*prior"):
        scoreband.table(items=ONE, prior="normal:2000:1")


def test_an_adjusted_score_never_passes_a_higher_one():
    bank = logistic(*[(1, 0, 0.19)] * 10)  # the chance score is 1.9
    theta = scoreband.table(items=bank, estimator="tcc", adjust=0.3)["theta"]
    close(theta[:4], special.logit(np.array([0.1, 0.1, 0.1, 1.1]) / 8.1), 1e-9)


def test_an_adjustment_goes_at_most_halfway():
    bank = logistic((1, 0.5, 0.6))  # expected scores span only 0.4
    close(scoreband.score([[0], [1]], bank, estimator="ml", adjust=0.5)["theta"], [0.5, 0.5], 1e-8)
    close(scoreband.table(items=bank, estimator="tcc", adjust=0.5)["theta"], [0.5, 0.5], 1e-8)


@pytest.mark.parametrize("estimator", ["ml", "tcc"])
def test_a_small_adjustment_is_accurate(estimator):
    bank, options = logistic(*[(1, 0, 0)] * 50), {"estimator": estimator, "adjust": 0.001}
    if estimator == "ml":
        theta = scoreband.score([[0] * 50, [1] * 50], bank, **options)["theta"]
    else:
        theta = scoreband.table(items=bank, **options)["theta"][[0, 50]]
    close(theta, special.logit([0.001 / 50, 1 - 0.001 / 50]), 1e-6)
