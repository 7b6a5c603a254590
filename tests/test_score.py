"""`score` against reference files, closed forms and cases that other programs get wrong."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import polars as pl
import pytest
from scipy import optimize, special, stats
from support import DATA, bank_of, close, logistic, reference, refused

import scoreband
from scoreband import score


def scored(name, **options):
    return score(DATA / f"{name}_responses.csv", DATA / f"{name}_bank.csv", scaling=1, **options)


@pytest.mark.parametrize("name", "abg")
def test_dense_grid_references(name):
    grid = reference(f"{name}_grid")
    close(scored(name)["theta", "se"], grid["eap", "eap_se"], 1e-6)
    for estimator, se in [
        ("ml", "expected"),
        ("ml", "observed"),
        ("map", "expected"),
        ("map", "observed"),
        ("wle", "expected"),
    ]:
        result = scored(name, estimator=estimator, se=se, bounds="-6:6")
        close(result["theta"], grid[estimator], 1e-6)
        close(result["se"], grid[f"{estimator}_se_{se}"], 1e-6)
        if estimator == "ml":
            assert (result["status"] == "at_bound").to_list() == (
                grid["ml_at_bound"] == 1
            ).to_list()


@pytest.mark.parametrize(("name", "peer"), [("a", "catR"), ("a", "mirt"), ("b", "mirt")])
def test_r_packages(name, peer):
    expected = reference(f"{name}_{peer}")
    close(scored(name)["theta", "se"], expected["eap", "eap_se"], 1e-9)
    close(scored(name, estimator="map")["theta"], expected["map"], 1e-4)


@pytest.mark.parametrize("name", "ab")
def test_lz_is_that_of_mirt(name):
    close(scored(name, fit=True)["lz"], reference(f"{name}_mirt_lz")["lz"], 1e-8)


def test_a_very_long_test_does_not_underflow():
    bank, responses = logistic(*[(1, 0, 0)] * 1400), [1] * 900 + [0] * 500
    close(score(responses, bank)["theta", "se"], [[0.58640, 0.05570]], 5e-6)
    close(score(responses, bank, estimator="ml")["theta"], [np.log(1.8)], 1e-9)


@pytest.mark.parametrize(
    ("item", "response", "expected"),
    [((1, -4, 0), 0, (-0.93572, 0.97338)), ((4, 0, 0), 1, (0.72948, 0.68400))],
)
def test_eap_after_one_item(item, response, expected):
    close(score([response], logistic(item))["theta", "se"], [expected], 5e-6)


def test_a_posterior_far_outside_the_prior_is_found():
    # With guessing, the likelihood is level where the prior is, and much higher far away.
    items = [{"model": "3pl", "scaling": "1", "a": 3, "b": 14, "c": 0.2, "d": 1}] * 100
    result = score([1] * 100, bank_of(items))
    expected = oracle.Pattern(items, [1] * 100).posterior(reach=25)
    assert expected[0] > 14
    close(result["theta", "se"], [expected[:2]], 1e-6)
    close(result["theta_low", "theta_high"], [expected[2:]], 1e-4)


@pytest.mark.parametrize("estimator", ["eap", "map", "ml", "wle", "owen"])
def test_an_examinee_with_no_responses_keeps_a_row(estimator):
    result = score([1, None, 0], logistic((1, 0, 0)), estimator=estimator, fit=True)
    assert result.row(1) == (2, 0, *[None] * 5, "no_responses", None)
    close(result["theta"][0], -result["theta"][2], 1e-8)
    if estimator == "eap":
        close(result["theta"], [0.41324, None, -0.41324], 5e-6)


def test_fewer_answers_give_a_wider_interval():
    pattern = [1, 0, 1, 1, 0]
    for estimator in ("eap", "ml", "owen"):
        result = score(
            [pattern + [None] * 15, pattern * 4], logistic(*[(1, 0, 0)] * 20), estimator=estimator
        )
        few, many = result["theta_high"] - result["theta_low"]
        assert few > 1.5 * many


def test_extreme_and_below_chance_patterns():
    bank, patterns = logistic((1, -1, 0.2), (1, 1, 0.2)), [[0, 0], [0, 1], [1, 1], [1, 0]]
    result = score(patterns, bank, estimator="ml")
    assert result["status"].to_list() == ["unbounded"] * 3 + ["ok"]
    assert result["theta"].to_list()[:3] == [-np.inf, -np.inf, np.inf]
    assert result["se"].null_count() == 3
    assert (result["theta_low"][0], result["theta_high"][2]) == (-np.inf, np.inf)
    # All right: the likelihood tends to 1, and the limit is where it is exp(-z^2 / 2).
    low = result["theta_low"][2]
    close(np.prod(0.2 + 0.8 * special.expit([low + 1, low - 1])), np.exp(-(1.959964**2) / 2), 1e-6)
    bounded = score(patterns, bank, estimator="ml", bounds=(-6, 6))
    assert bounded["status"].to_list() == ["at_bound"] * 3 + ["ok"]
    close(bounded["theta"], [-6, -6, 6, result["theta"][3]], 1e-9)


@pytest.mark.parametrize("scaling", [1.7, "normal"])
def test_ml_on_a_likelihood_that_is_level_to_many_digits(scaling):
    bank = logistic((6, -3.3, 0), (6, 4.1, 0), scaling=scaling)
    close(score([1, 0], bank, estimator="ml")["theta"], [0.4], 1e-8)  # by symmetry


def test_closed_forms_for_equal_rasch_items():
    k, x = 12, np.arange(13)
    responses, bank = (np.arange(k) < x[:, None]) * 1, scoreband.read_items({"b": [0.5] * k})
    ml = score(responses, bank, estimator="ml", interval="wald", level=90)[1:-1]
    close(ml["theta"], 0.5 + special.logit(x[1:-1] / k), 1e-9)
    close(ml["se"], (x[1:-1] * (k - x[1:-1]) / k) ** -0.5, 1e-9)
    close(ml["theta_high"] - ml["theta"], stats.norm.ppf(0.95) * ml["se"], 1e-12)
    wle = score(responses, bank, estimator="wle")
    close(wle["theta"], 0.5 + special.logit((x + 0.5) / (k + 1)), 1e-7)
    adjusted = score(responses, bank, estimator="ml", adjust=0.3)
    close(adjusted["theta"], 0.5 + special.logit(x.clip(0.3, k - 0.3) / k), 1e-9)
    close(adjusted["se"][0], (0.3 * (k - 0.3) / k) ** -0.5, 1e-9)
    assert adjusted["status"][0] == "unbounded"


def test_the_adjustment_with_guessing_starts_from_chance():
    bank = logistic(*[(1, 0, 0.25)] * 8)
    result = score([0] * 6 + [None] * 2, bank, estimator="ml", adjust=0.5)
    close(result["theta"], [special.logit(0.5 / (6 * 0.75))], 1e-9)


@pytest.mark.parametrize("interval", ["credible", "likelihood"])
def test_an_interval_depends_on_the_estimator_only_to_hold_its_score(interval):
    own = scored("g", estimator="eap" if interval == "credible" else "ml", interval=interval)
    for estimator in ("eap", "map", "ml", "wle"):
        result = scored("g", estimator=estimator, interval=interval)
        close(result["theta_low"], np.minimum(own["theta_low"], result["theta"]), 1e-9)
        close(result["theta_high"], np.maximum(own["theta_high"], result["theta"]), 1e-9)


@pytest.mark.parametrize(
    ("items", "responses", "mean", "variance"),
    [
        ([(1.25, 0.5, 0.2)], [1], 0.482622, 0.914217),
        ([(1.25, 0.5, 0.2)], [0], -0.442803, 0.668925),
        ([(1, 2, 0.2)], [1], 0.315768, 1.216058),
    ],
)
def test_owen_after_one_item(items, responses, mean, variance):
    # These values come from numerical integration.
    row = score([responses], logistic(*items, scaling="normal"), estimator="owen").row(
        0, named=True
    )
    close([row["theta"], row["se"] ** 2], [mean, variance], 1e-6)
    close(row["theta_high"], mean + 1.959964 * variance**0.5, 1e-5)


def test_owen_follows_the_order_of_administration():
    bank = {"item": ["easy", "hard"], "a": [1.25] * 2, "b": [-1, 1], "c": [0.2] * 2}
    records = pl.DataFrame(
        {"id": list("xyxy"), "item": ["easy", "hard", "hard", "easy"], "response": [0, 1, 1, 0]}
    )
    options = {"items": bank, "estimator": "owen", "scaling": "normal"}
    close(score(records, **options)["theta"], [-0.941511, -0.842008], 1e-6)
    by_position = records.with_columns(position=pl.Series([2, 2, 1, 1]))
    close(score(by_position, **options)["theta"], [-0.842008, -0.941511], 1e-6)
    close(score({"hard": [1], "easy": [0]}, **options)["theta"], [-0.842008], 1e-6)
    options["scaling"] = 1.702  # the same curves, as near as a logistic comes
    close(score(records, **options)["theta"], [-0.941511, -0.842008], 1e-6)


@pytest.mark.parametrize(("b", "c", "d"), [(0.3, 0.15, 0.9), (60, 0, 1), (-60, 0, 1)])
def test_owen_matches_the_moments_of_one_4pl_item_however_surprising(b, c, d):
    items = [{"model": "4pl", "scaling": "normal", "a": 2, "b": b, "c": c, "d": d}]
    result = score([[0], [1]], bank_of(items), estimator="owen", prior="normal:0.5:1.2")
    expected = [oracle.Pattern(items, [u]).posterior(0.95, 0.5, 1.2, reach=60)[:2] for u in (0, 1)]
    close(result["theta", "se"], expected, 1e-7)


def test_warms_estimate_is_never_outside_its_interval():
    result = score([1] * 20, {"b": [0] * 20}, estimator="wle", level=50)
    close(result["theta", "theta_low", "theta_high"], [[np.log(41), np.log(41), np.inf]], 1e-7)


def test_owen_refuses_ordered_categories_by_name():
    with refused("item 'm09' is a grm item"):
        scored("b", estimator="owen")


def test_weighted_sum():
    result = scored("a", estimator="weighted")
    responses = reference("a_responses").drop("id").fill_null(0).to_numpy()
    close(result["weighted"], responses @ reference("a_bank")["a"].to_numpy(), 1e-12)
    assert result.columns == ["id", "n_items", "raw", "weighted", "status"]
    assert result["raw"].to_list() == responses.sum(axis=1).tolist()


def test_a_stated_grid_is_used_as_it_is():
    items = oracle.random_items(np.random.default_rng(5), 40, ["3pl", "grm"], 4, ["1.7"])
    responses = oracle.random_responses(np.random.default_rng(6), items, 8)
    for points in (2, 16, 40, 241):
        nodes = np.linspace(-4, 4, points)
        result = score(
            responses,
            bank_of(items),
            grid=(-4, 4, points),
            prior="normal:0.2:1.1",
            lowest_category=0,
        )
        for row, theta, se in zip(responses, result["theta"], result["se"], strict=True):
            height = oracle.Pattern(items, row).log_likelihood(nodes)
            weights = special.softmax(height + stats.norm.logpdf(nodes, 0.2, 1.1))
            close([theta, se**2], [weights @ nodes, weights @ (nodes - theta) ** 2], 1e-10)


@pytest.mark.parametrize("estimator", ["eap", "map", "owen"])
def test_each_examinee_can_have_their_own_prior(estimator):
    priors = {"mu": [-1.0, 0.5, 70.0], "sigma": [0.3, 2.0, 1.0]}
    data, bank = reference("a_responses")[8:11], DATA / "a_bank.csv"
    options = {"items": bank, "scaling": 1, "estimator": estimator}
    together = score(data.hstack(pl.DataFrame(priors)), prior="normal:mu:sigma", **options)
    for row, prior in enumerate(zip(*priors.values(), strict=True)):
        alone = score(data[row], prior=("normal", *prior), **options)
        close(together[row]["theta", "se"], alone["theta", "se"], 1e-8)
        close(together[row]["theta_low", "theta_high"], alone["theta_low", "theta_high"], 1e-4)


def test_not_presented_omitted_and_invalid_differ():
    bank = logistic((1, 0, 0), (1.5, 1, 0.1), (0.7, -1, 0))
    coded = [[1, 9, 0], [1, 8, 0], [1, "x", 0], [1, 7, 0]]
    result = score(coded, bank, missing="9,X", omitted=8, on_error="flag")
    assert result[:3].equals(score([[1, None, 0], [1, 0, 0], [1, None, 0]], bank))
    assert result.row(3) == (4, *[None] * 6, "invalid")


def test_omitting_blanks_leaves_missing_codes_not_presented():
    result = score([[1, None, "X", 9]], {"b": [0, 1, 2, 3]}, omitted="blank", missing="x,9")
    assert result["n_items", "raw"].rows() == [(2, 1)]


def test_categories_from_one():
    zero, bank = reference("b_responses"), DATA / "b_bank.csv"
    one = score(zero.with_columns(pl.exclude("id") + 1), bank, scaling=1, lowest_category=1)
    assert one.with_columns(pl.col("raw") - pl.col("n_items")).equals(scored("b"))


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_subscore_is_the_score_on_its_items(layout):
    bank = reference("b_bank").with_columns(area=pl.Series(["Words", "Sums", "sums", None] * 5))
    data = wide = reference("b_responses")
    if layout == "long":
        data = wide.unpivot(index="id", variable_name="item", value_name="response")
    options = {"scaling": 1, "estimator": "wle", "linear": "10:50"}
    result = score(data, bank, subscores="Area", **options)
    assert result[:, :12].equals(score(data, bank, **options))
    for area in ("Words", "Sums"):
        names = bank.filter(pl.col("area").str.to_titlecase() == area)["item"]
        alone = score(wide.select(names.to_list()), bank, **options)
        for column in alone.drop("id", "status"):
            close(result[f"{area}_{column.name}"], column, 1e-7)


def test_one_bank_serves_many_threads_and_survives_pickling():
    bank = scoreband.read_items(DATA / "a_bank.csv", scaling=1)
    estimators = ["eap", "ml", "wle", "map"] * 3

    def run(estimator):
        return score(DATA / "a_responses.csv", bank, estimator=estimator)

    with ThreadPoolExecutor(4) as pool:
        for estimator, result in zip(estimators, pool.map(run, estimators), strict=True):
            assert result.equals(scored("a", estimator=estimator))
    assert score(DATA / "a_responses.csv", pickle.loads(pickle.dumps(bank))).equals(run("eap"))


def test_a_bank_on_another_scale():
    items = oracle.random_items(np.random.default_rng(8), 10, ["2pl"], 3, ["1"])
    moved = [item | {"a": item["a"] / 100, "b": 500 + 100 * item["b"]} for item in items]
    responses = oracle.random_responses(np.random.default_rng(9), items, 12)
    for estimator in ("eap", "map", "ml", "wle"):
        usual = score(responses, bank_of(items), estimator=estimator)
        prior = "normal:500:100" if estimator in ("eap", "map") else None
        result = score(responses, bank_of(moved), estimator=estimator, prior=prior)
        close((result["theta"] - 500) / 100, usual["theta"], 1e-7)


def test_warms_estimate_is_not_the_jeffreys_mode():
    items = [{"model": "3pl", "scaling": "1", "a": 1.5, "b": b, "c": 0.25, "d": 1} for b in (-1, 1)]
    pattern = oracle.Pattern(items, [0, 0])
    jeffreys = optimize.minimize_scalar(
        lambda t: -(pattern.log_likelihood(t) + np.log(pattern.information_and_j(t)[0]) / 2)[0],
        bounds=(-5, 0),
    ).x
    theta = score([0, 0], bank_of(items), estimator="wle")["theta"][0]
    close(theta, pattern.mode(-5, 5, warm=True)[0], 1e-6)
    assert theta < jeffreys - 0.2
