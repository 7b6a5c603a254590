"""`classify`."""

import numpy as np
import pytest
from scipy import integrate, stats
from support import DATA, close, logistic, reference, refused

import scoreband
from scoreband import classify

BANK = {"items": scoreband.read_items(DATA / "a_bank.csv", scaling=1)}
FREQUENCIES = {"length": 40, "population": DATA / "e_ctt_frequencies.csv"}
BETA = {"length": 12, "population": "beta:3:2"}
RATES = ["accuracy", "consistency", "kappa", "false_positive", "false_negative"]


@pytest.mark.parametrize(
    ("method", "cuts"), [("lee", "18,25,32"), ("rudner", "-0.825,0.125,1.075")]
)
def test_lee_and_rudner_match_cacirt(method, cuts):
    options = BANK | {"method": method, "cuts": cuts, "cuts_on": "raw" if method == "lee" else None}
    study = classify(**options, grid="-6:6:241", thetas="-6:6:241")
    assert study.summary.columns[:6] == ["cut", *RATES]
    assert study.summary["cut"].to_list() == [*cuts.split(","), "all"]
    expected = reference("e_irt_classification").filter(method=method)["accuracy", "consistency"]
    close(study.summary["accuracy", "consistency"], expected, 1e-9)
    curves = reference("e_irt_classification_conditional")[
        f"{method}_accuracy", f"{method}_consistency"
    ]
    close(study.conditional.filter(cut="all")["accuracy", "consistency"], curves, 1e-9)
    fine = classify(**options, grid="-8:8:100000").summary
    close(classify(**options).summary[RATES], fine[RATES], 5e-5)


@pytest.mark.parametrize("row", reference("e_beta_classification").rows(named=True))
def test_beta_binomial_methods_match_betafunctions(row):
    alpha = reference("e_beta_fit")["reliability"][0]
    options = {
        "beta4_binomial": {},
        "beta4_compound": {"reliability": alpha},
        "livingston_lewis": {"reliability": alpha, "method": "livingston-lewis"},
    }[row["fit"]]
    found = classify(**FREQUENCIES, cuts=row["cuts"].split(";"), **options).summary[-1]
    names = ["accuracy", "consistency", "chance", "kappa"]
    close(found[names], [[row[name] for name in names]], 1e-4)
    if row["accuracy_tight"]:
        close(found[names[:2]], [[row["accuracy_tight"], row["consistency_tight"]]], 1e-8)
    if options:  # item responses give their own reliability
        own = classify(
            responses=DATA / "e_ctt_responses.csv",
            cuts=row["cuts"].split(";"),
            method=options.get("method"),
        )
        close(own.summary[-1][RATES], found[RATES], 1e-9)


@pytest.mark.parametrize(("ties", "passing"), [("upper", 7), ("lower", 8)])
def test_error_rates_match_integrals(ties, passing):
    def integral(function, low, high):
        chance = lambda p: function(stats.binom.sf(passing - 1, 12, p)) * stats.beta.pdf(p, 3, 2)  # noqa: E731
        return integrate.quad(chance, low, high, epsabs=1e-13)[0]

    positive, negative = integral(lambda p: p, 0, 7 / 12), integral(lambda p: 1 - p, 7 / 12, 1)
    same, rate = integral(lambda p: p * p + (1 - p) ** 2, 0, 1), integral(lambda p: p, 0, 1)
    chance = rate**2 + (1 - rate) ** 2
    expected = [1 - positive - negative, same, (same - chance) / (1 - chance), positive, negative]
    study = classify(**BETA, cuts=7, ties=ties)
    close(study.summary[RATES], [expected] * 2, 1e-9)
    close(study.levels["share"][1:3], [positive, negative], 1e-9)


def test_cuts_on_a_scale_become_raw_cuts():
    values = np.array([1, 1, 2, 3, 3, 3, 4, 6, 6, 7, 8, 9, 9])

    def rates(**options):
        return classify(**BETA, **options).summary[RATES]

    close(rates(scale=values, cuts=[3, 5]), rates(cuts=[3, 7]), 1e-12)
    close(rates(scale=values, cuts=3, ties="lower"), rates(cuts=5, ties="lower"), 1e-12)
    close(rates(linear="0.1:0", round=0, cuts=1), rates(cuts=5), 1e-12)
    mirrored = classify(length=12, population="beta:2:3", scale=values[::-1], cuts=[3, 5])
    close(mirrored.summary[RATES], rates(cuts=[3, 7]), 1e-9)


def test_cuts_on_theta_or_its_linear_scale():
    def rates(**options):
        return classify(**BANK, **options).summary[RATES].to_numpy()

    plain = rates(method="rudner", cuts=0.5)
    close(rates(method="rudner", linear="10:50", cuts=55), plain, 1e-9)
    close(rates(method="rudner", linear="-10:50", cuts=45), plain[:, [0, 1, 2, 4, 3]], 1e-9)
    close(rates(method="rudner", linear="10:50.5", round=0, cuts=56), plain, 1e-9)
    close(rates(cuts=0.5, cuts_on="theta"), rates(linear="10:50", cuts=55), 1e-9)


def test_raw_scores_that_count_from_one():
    bank = {"items": DATA / "b_bank.csv", "scaling": 1, "cuts_on": "raw"}
    zero, one = classify(**bank, cuts=22), classify(**bank, cuts=42, lowest_category=1)
    close(one.summary[RATES], zero.summary[RATES], 1e-9)


def test_below_chance_everyone_truly_passes():
    found = classify(items=logistic(*[(1, 0, 0.25)] * 20), cuts=4, cuts_on="raw").summary
    assert found["false_positive"][0] == 0 < found["false_negative"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (BETA, "Give the cuts"),
        ({"length": 12, "cuts": 7}, "needs examinees' scores"),
        ({**BETA, "cuts": 13}, "does not divide the raw scores"),
        ({**BETA, "cuts": 7, "method": "rudner"}, "not available without --items"),
        ({**BETA, "cuts": 7, "method": "livingston-lewis"}, "needs examinees' scores"),
        ({**FREQUENCIES, "cuts": 7, "method": "livingston-lewis"}, "Add --reliability"),
        ({**FREQUENCIES, "cuts": 7, "reliability": 0.99}, "too far from KR-21"),
        ({**BANK, "cuts": 0.5}, "--cuts-on theta"),
        ({**BANK, "cuts": 25, "method": "rudner"}, "beyond this test's true theta"),
        ({**BANK, "cuts": 120, "method": "rudner", "scale": DATA / "e_conversion.csv"}, "by theta"),
    ],
)
def test_bad_options(options, message):
    with refused(message):
        classify(**options)


def test_the_classify_command(run):
    status, out, err = run("classify --items bank.csv --cuts 2,3 --cuts-on raw")
    study = classify(items="bank.csv", cuts=[2, 3], cuts_on="raw")
    assert (status, out) == (0, study.summary.write_csv())
    assert "lee; cuts on raw" in err and len(study.plot().axes) == 1
