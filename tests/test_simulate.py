"""The study: its statistics, sampled and exact, its tables and its files."""

import pickle

import adaptive_oracle as plain
import numpy as np
import oracle
import polars as pl
import pytest
from scipy import integrate, stats
from support import DATA, bank_of, close, logistic, pool, read, refused

import scoreband
from scoreband import simulate

COLUMNS = ["mean", "bias", "sd", "rmse", "slope", "information", "coverage", "mean_length"]
NORMAL = {"population": "normal:0:1"}


@pytest.fixture(scope="module")
def tree():
    """A small mixed pool, and all the paths through it with their EAP scores."""
    items = oracle.random_items(np.random.default_rng(5), 7, ("3pl", "grm", "gpcm"), 2.0, ("1",))
    paths = [*plain.paths(items, 3, 0.55)]
    patterns = [oracle.Pattern(*path) for path in paths]
    return items, paths, patterns, np.array([pattern.posterior() for pattern in patterns])


def test_exact_curves_are_sums_over_the_paths(tree):
    items, paths, patterns, scores = tree
    thetas, lengths = np.array([-2.5, 0, 1.1]), np.array([len(given) for given, _ in paths])
    assert lengths.min() < lengths.max()

    def chances(thetas):
        return np.exp([pattern.log_likelihood(thetas) for pattern in patterns]).T

    design = {"max_length": 3, "stop_se": 0.55, "estimator": "eap,number-correct"}
    study = simulate(bank_of(items), **design, thetas=thetas, exact=True)
    p, truth = chances(thetas), thetas[:, None]
    for name, x in (("eap", scores[:, 0]), ("number-correct", [sum(u) for _, u in paths])):
        mean, slope, _ = oracle.derivatives(lambda t, x=x: chances(t) @ x, thetas)
        sd, rmse = (np.sqrt((p * (x - centre) ** 2).sum(1)) for centre in (mean[:, None], truth))
        coverage = (p * ((scores[:, 2] <= truth) & (truth <= scores[:, 3]))).sum(axis=1)
        on = 0 if name == "eap" else np.nan
        expected = [
            mean,
            mean - thetas + on,
            sd,
            rmse + on,
            slope,
            (slope / sd) ** 2,
            coverage + on,
        ]
        close(
            study.summary.filter(estimator=name)[COLUMNS],
            np.array([*expected, p @ lengths]).T,
            1e-7,
        )
    rates = [p.mean(axis=0) @ [item in given for given, _ in paths] for item in items]
    close(study.exposure["exposure"], rates, 1e-10)
    close(study.pool["overlap"], [np.dot(rates, rates) / np.sum(rates)], 1e-10)
    close(study.stops["share"].sum(), 1, 1e-10)


def test_an_exact_study_of_a_population(tree):
    items, _, patterns, scores = tree
    study = simulate(
        bank_of(items), max_length=3, stop_se=0.55, population="normal:0.5:1.2", exact=True
    )

    def integral(pattern, low, high, function=np.ones_like):
        theta = np.linspace(low, high, 801)
        density = np.exp(pattern.log_likelihood(theta)) * stats.norm.pdf(theta, 0.5, 1.2)
        return integrate.simpson(density * function(theta), x=theta)

    pairs = [*zip(patterns, scores, strict=True)]
    squares = sum(integral(p, -10, 10, lambda t, x=x: (x[0] - t) ** 2) for p, x in pairs)
    close(study.summary["rmse"], [np.sqrt(squares)], 1e-8)
    close(study.summary["coverage"], [sum(integral(p, *x[2:]) for p, x in pairs)], 1e-5)
    close(study.conditional["theta"], 0.5 + 1.2 * np.linspace(-3, 3, 25), 1e-12)


def test_under_its_own_prior_eap_is_unbiased_and_covers_as_stated():
    row = simulate(pool(60), length=10, **NORMAL, level=0.9, exact=True).summary
    close(row["bias"], [0], 1e-9)
    close(row["coverage"], [0.9], 1e-5)
    close(row["correlation"] ** 2 + row["rmse"] ** 2, [1], 1e-9)


def test_number_correct_on_equal_items_is_binomial():
    thetas = np.array([-1.0, 0.3])
    bank, p = logistic(*[(1, 0, 0)] * 18), 1 / (1 + np.exp(-thetas))
    found = simulate(bank, length=18, estimator="number-correct", thetas=thetas, exact=True).summary
    variance = 18 * p * (1 - p)
    close(found["mean", "sd", "information"], np.array([18 * p, variance**0.5, variance]).T, 1e-9)


@pytest.mark.parametrize("design", [{"length": 12}, {"max_length": 14, "stop_se": 0.45}])
def test_sampled_curves_agree_with_exact_ones_within_their_errors(design):
    common = design | {"estimator": "eap,wle,number-correct", "thetas": "-2:2:41"}
    bank = scoreband.read_items(pool(100))
    exact = simulate(bank, **common, exact=True).summary
    sampled = simulate(bank, **common, replications=3000).summary
    for name in COLUMNS[: 7 if "length" in design else 8]:
        z = ((sampled[name] - exact[name]) / sampled[f"{name}_se"]).drop_nulls().to_numpy()
        assert np.abs(z).max() < 4.5, name
        assert 0.7 < np.sqrt(np.mean(z**2)) < 1.3, name  # the errors are neither small nor large


def test_the_summary_is_that_of_scoring_the_records():
    bank, names = scoreband.read_items(pool(80)), ["eap", "map", "ml", "wle", "owen"]
    study = simulate(bank, length=6, estimator=names, thetas=[1, -3], replications=200, level=68)
    truth = np.array([[1], [-3]])
    for name in names:
        bounds = (-6, 6) if name == "ml" else None
        scores = scoreband.score(study.records, bank, estimator=name, bounds=bounds, level=68)
        x, low, high = scores["theta", "theta_low", "theta_high"].to_numpy().T.reshape(3, 2, -1)
        expected = {
            "theta": truth.ravel(),
            "mean": x.mean(axis=1),
            "mean_se": x.std(axis=1, ddof=1) / np.sqrt(200),
            "sd": x.std(axis=1, ddof=1),
            "rmse": np.sqrt(((x - truth) ** 2).mean(axis=1)),
            "coverage": ((low <= truth) & (truth <= high)).mean(axis=1),
            "unbounded": (np.abs(x) == 6).mean(axis=1),
        }
        close(study.summary.filter(estimator=name)[[*expected]], pl.DataFrame(expected), 1e-8)
    assert study.summary.filter(estimator="ml")["unbounded"][1] > 0.1


def test_unbounded_scores_are_counted_and_their_rule_is_stated(run):
    pool(20).write_csv("pool.csv")
    line = "simulate --items pool.csv --length 1 --estimator ml --thetas 0 --replications 40"
    assert "40 of the ml scores. They count as the bound" in run(line)[2]
    assert "bounds -6 to 6" in run(line)[2]
    assert "They were moved in" in run(f"{line} --adjust 0.3")[2]
    assert "Give wider --bounds" in run(line.replace("thetas 0", "thetas 7"))[2]


def test_exposure_and_overlap_are_those_of_the_records():
    study = simulate(pool(50), max_length=9, stop_se=0.5, randomesque=2, **NORMAL, simulees=40)
    seen = np.zeros((40, 50))
    seen[study.records["id"] - 1, study.records["item"].str.slice(1).cast(int)] = 1
    close(study.exposure["exposure"], seen.mean(axis=0), 1e-12)
    shared = (seen @ seen.T)[np.triu_indices(40, 1)].mean() / seen.sum(axis=1).mean()
    close(study.pool["overlap", "pool_use"], [[shared, seen.any(axis=0).mean()]], 1e-12)


def test_a_population_gives_overall_rows_and_tenths():
    study = simulate(pool(100), length=8, population="normal:1:0.5", simulees=5000)
    theta, eap = study.examinees["theta", "eap"].to_numpy().T
    assert stats.kstest(theta, stats.norm(1, 0.5).cdf).pvalue > 0.01
    expected = [np.nan, (eap - theta).mean(), np.corrcoef(theta, eap)[0, 1]]
    close(study.summary["theta", "bias", "correlation"], [expected], 1e-10)
    close(study.conditional["theta"], np.sort(theta).reshape(10, -1).mean(axis=1), 1e-10)
    fitted = simulate(pool(100), length=8, population={"theta": [0.5, 1, None, 1.5]}, simulees=5000)
    assert fitted.summary.equals(study.summary)


def test_responses_follow_the_model_in_every_family():
    items = oracle.random_items(np.random.default_rng(2), 10, ("4pl", "grm", "gpcm"), 2.0)
    study = simulate(bank_of(items), length=10, select="order", thetas=0.4, replications=20_000)
    responses = study.records["response"].to_numpy().reshape(-1, 10)
    for item, column in zip(items, responses.T, strict=True):
        p = np.exp(oracle.log_probabilities(item, 0.4))[:, 0]
        close(np.bincount(column, minlength=len(p)) / 20_000, p, 0.015)
    assert np.abs(np.corrcoef(responses.T) - np.eye(10)).max() < 0.03


def test_a_simulee_answers_an_item_alike_under_any_design():
    one, other = (
        simulate(pool(20), length=12, select=select, **NORMAL, simulees=50).records
        for select in ("information", "order")
    )
    both = one.join(other, on=["id", "item"])
    assert len(both) > 200
    assert (both["response"] == both["response_right"]).all()


def test_real_responses_in_any_layout_give_the_same_study():
    wide = read(DATA / "f_responses.csv")
    long = wide.unpivot(index="id", variable_name="item", value_name="response")
    design = {"scaling": 1, "length": 200, "estimator": "wle,eap"}
    first, *others = (
        simulate(DATA / "f_bank.csv", **design, responses=data)
        for data in (wide, wide.select(wide.columns[::-1]), long)
    )
    assert all(other.records.equals(first.records) for other in others)
    close(first.summary["rmse"][0], 0, 1e-9)  # the whole bank is the criterion
    assert first.summary["slope"].null_count() == 2


def test_real_responses_must_be_complete():
    data = {"id": ["a", "b", "c"], "i0": [1, 0, 1], "i1": [0, None, 1], "i2": [1, 1, 1]}
    with refused(r"id 'b'.*no response to item 'i1'.*--on-error flag"):
        simulate(pool(3), length=2, responses=data)
    with refused("no responses to 'i3'"):
        simulate(pool(4), length=2, responses=data)
    study = simulate(pool(3), length=2, responses=data, on_error="flag")
    assert study.examinees["id", "n_items", "status"].rows() == [
        ("a", 2, "ok"),
        ("b", None, "invalid"),
        ("c", 2, "ok"),
    ]
    assert study.records["id"].to_list() == [*"aacc"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exact": True, "randomesque": 2}, "no randomness.*--randomesque"),
        ({"exact": True, "select": "random"}, "no randomness.*--select random"),
        ({"exact": True, "max_exposure": 0.9}, "no randomness.*--max-exposure"),
        ({"exact": True, "length": 29}, "up to 5.37e.08 response paths.*268,435,456"),
        ({"exact": True, "length": None, "stop_se": 0.3}, "limit is 268,435,456"),
        ({"exact": True, "records": "r.csv"}, "--exact has none"),
        ({"exact": True, "responses": [[1] * 40]}, "real examinees"),
        ({"thetas": 0, **NORMAL}, "Choose one"),
        ({"thetas": "1:-1:5"}, "lower number to a higher"),
        ({"thetas": [0.0, np.nan]}, "levels within"),
        ({"thetas": []}, "levels within"),
        ({"simulees": 10}, "draws from a --population"),
        ({"population": "beta:2:2"}, "population is of thetas"),
        ({"population": {"raw": [1, 2]}}, "no column 'theta'"),
        ({"replications": 10**6}, "13,000,000 simulees.*limit"),
        ({"estimator": "eap,best"}, "best is not available"),
        ({"seed": -1}, "whole number"),
        ({"executor": "dask"}, "not a concurrent.futures.Executor"),
        ({"out": "a.csv", "records": "a.csv"}, "Two results"),
        ({"plot": "a.jpg"}, ".png, .svg, .pdf"),
        ({"tables": "bank.csv"}, "Cannot make the folder"),
    ],
)
def test_an_impossible_study_is_refused(options, message, folder):
    with refused(message):
        simulate(pool(40), **{"length": 5} | options)


def test_the_command_writes_what_the_function_gives(run, folder):
    pool(40).write_csv("pool.csv")
    (folder / "design.toml").write_text(
        'items = "pool.csv"\n[simulate]\nlength = 6\nestimator = ["eap", "number-correct"]\n'
        "content = {x = 0.5, y = 0.5}\n"
    )
    line = "--thetas -1:1:3 --replications 30 --seed 7 --records r.csv --tables t --plot p.svg"
    status, out, err = run(f"simulate --settings design.toml {line}")
    study = simulate(settings="design.toml", thetas=[-1, 0, 1], replications=30, seed=7)
    assert (status, out) == (0, study.summary.write_csv())
    assert study.summary.columns[:10] == ["theta", "estimator", *COLUMNS]
    assert (folder / "r.csv").read_text() == study.records.write_csv()
    for name in study.tables:
        assert (folder / "t" / f"{name}.csv").read_text() == getattr(study, name).write_csv()
    assert "<svg" in (folder / "p.svg").read_text()
    assert "13 have no share" in err and "seed 7" in err and "overlap" in err
    assert run("score r.csv --items pool.csv --out s.csv")[0] == 0
    close(read("s.csv")["theta"], study.examinees["eap"], 1e-9)
    assert "is an input" in run("simulate --settings design.toml --records pool.csv")[2]


def test_a_study_is_frozen_and_can_be_kept():
    study = simulate(pool(30), length=4, replications=5, estimator="eap,number-correct")
    with pytest.raises(AttributeError):
        study.summary = None
    assert study.settings["length"] == 4 and study.settings["select"] == "information"
    assert pickle.loads(pickle.dumps(study)).records.equals(study.records)
    assert "number-correct" in repr(study)
    labels = [axis.get_ylabel() for axis in study.plot().axes]
    assert labels == [
        "Mean score",
        "Bias",
        "RMSE",
        "Information",
        "Interval coverage",
        "Exposure rate",
    ]


def test_one_simulee_has_no_spread():
    summary = simulate(pool(30), length=4, thetas=0, replications=1).summary
    assert summary["sd", "slope", "information", "mean_se"].row(0) == (None,) * 4
