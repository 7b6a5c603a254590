"""Populations fitted to scores."""

import numpy as np
import oracle
import pytest
from scipy import integrate, stats
from support import DATA, bank_of, close, reference, refused

from scoreband import classify, coverage, score

FREQUENCIES = {"length": 40, "population": DATA / "e_ctt_frequencies.csv"}
ALPHA = reference("e_beta_fit")["reliability"][0]
SHAPE = ["alpha", "beta", "low", "high"]


def fitted(counts, **options):
    table = {"raw": np.arange(len(counts)), "count": counts}
    return coverage(length=len(counts) - 1, population=table, interval="wilson", **options)


def expected_counts(k, alpha, beta, low=0, high=1):
    density = stats.beta(alpha, beta, low, high - low).pdf
    shares = integrate.quad_vec(
        lambda p: stats.binom.pmf(np.arange(k + 1), k, p) * density(p), low, high, epsabs=1e-14
    )
    return 10_000 * shares[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("beta4_binomial", {}),
        ("beta2_binomial", {"population_model": "beta2"}),
        ("beta4_compound", {"reliability": ALPHA}),
        ("livingston_lewis", {"reliability": ALPHA, "method": "livingston-lewis"}),
    ],
)
def test_fits_match_betafunctions(name, options):
    expected = reference("e_beta_fit").filter(fit=name)["alpha", "beta", "lower", "upper"]
    close(classify(**FREQUENCIES, cuts=25, **options).population[SHAPE], expected, 1e-8)


def test_the_two_parameter_fit_is_equation_22_from_any_layout():
    scores = reference("e_ctt_responses").drop("id").to_numpy().sum(axis=1)
    mean = scores.mean()
    kr21 = 40 / 39 * (1 - mean * (40 - mean) / (40 * scores.var()))
    for source in (scores, DATA / "e_ctt_responses.csv", FREQUENCIES["population"]):
        found = coverage(length=40, population=source, interval="wilson").population
        close(found["alpha", "beta"], [np.array([mean, 40 - mean]) * (1 / kr21 - 1)], 1e-9)


def test_a_population_is_recovered_from_its_own_frequencies():
    counts = expected_counts(30, 2, 3.5, 0.15, 0.9)
    study = fitted(counts, population_model="beta4")
    close(study.population[SHAPE], [[2, 3.5, 0.15, 0.9]], 1e-6)
    close(study.fit["expected"], counts, 1e-5)
    close(study.population["p"], 1, 1e-9)


def test_the_fit_is_tested_by_chi_square():
    study = fitted([20, 15, 30, 22, 13])
    expected = stats.chisquare(*study.fit["observed", "expected"], ddof=2)
    close(study.population["chi_square", "df", "p"], [[expected[0], 2, expected[1]]], 1e-7)


def test_without_a_four_parameter_fit_three_moments_are_matched(caplog):
    caplog.set_level("INFO", "scoreband")
    counts = np.round(expected_counts(20, 4, 2) + 40 * (np.arange(21) == 2))
    fit = fitted(counts, population_model="beta4").fit
    assert "No four-parameter beta fits: true proportions would run from" in caplog.text
    for power in (1, 2, 3):
        close(
            fit["expected"].dot(fit["raw"] ** power) / counts.dot(np.arange(21) ** power), 1, 1e-7
        )


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([0, 0, 9, 0, 0], "same raw score"),
        ([1, 10, 40, 10, 1], "no more than measurement error.*KR-21"),
        ([5, 0, 0, 0, 9], "all lowest or highest"),
        ([0, 0, 0, 0, 0], "nobody with a score"),
        ([3, -1, 4, 4, 4], "not a count"),
    ],
)
def test_scores_that_admit_no_fit_are_told_why(counts, message):
    with refused(message):
        fitted(counts)


def test_with_items_a_normal_population_is_fitted_to_raw_scores():
    items = oracle.random_items(np.random.default_rng(1), 10, ("2pl", "3pl"), 2.0, ("1",))
    thetas = np.linspace(-7, 7, 141)
    counts = stats.norm.pdf(thetas, 0.4, 1.3) @ [
        oracle.score_distribution(items, t) for t in thetas
    ]
    found = classify(
        items=bank_of(items),
        population={"raw": range(11), "n": 100 * counts},
        cuts=5,
        cuts_on="raw",
    )
    close(found.population["mean", "sd"], [[0.4, 1.3]], 1e-4)


def test_scored_results_are_fitted_by_their_raw_scores_if_those_are_complete():
    bank, cut = {"items": DATA / "a_bank.csv", "scaling": 1}, {"cuts": 20, "cuts_on": "raw"}
    scores = score(DATA / "a_responses.csv", **bank)
    assert classify(**bank, population=scores, **cut).population["sd"][0] == pytest.approx(
        scores["theta"].std()
    )
    whole = score(reference("a_responses").fill_null(0), **bank)
    one, other = (classify(**bank, population=p, **cut) for p in (whole, whole["raw"]))
    assert one.population.equals(other.population)
