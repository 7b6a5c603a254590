"""The estimates of `calibrate`, their standard errors, and fit."""

import numpy as np
import oracle
import polars as pl
import pytest
from scipy import special, stats
from support import DATA, bank_of, close, moderate_items, pool, reference, respond, shared

import scoreband
from scoreband import calibrate
from scoreband.calibration import fit

GRID = np.linspace(-9, 9, 241)
NEW = reference("k_responses").filter(group="new").drop("group", "^k0[1-8]$")
SETS = {
    "h": ("h", {"model": "2pl"}),
    "i_beta": ("i", {}),
    "i_logitnormal": ("i", {"guessing_prior": "logit-normal:-1.4:0.5"}),
    "j": ("j", {"model": "rasch,pcm"}),
    "k_concurrent": ("k", {"model": "2pl,grm", "group": "group", "reference": "ref"}),
    "k_fixed": (NEW, {"model": "2pl,grm", "anchors": DATA / "k_fixed_anchors.csv"}),
}


def value(study, name):
    return study.model.filter(quantity=name)["value"][0]


def parameters(table):
    return [name for name in table.columns if name in ("a", "b", "c", "b1", "b2", "b3", "b4", "b5")]


@pytest.mark.parametrize("name", SETS)
def test_reference_sets(name):
    (data, job), expected = SETS[name], reference(f"{name}_estimates")
    data = DATA / f"{data}_responses.csv" if isinstance(data, str) else data
    study = calibrate(data, **job, items=None if "model" in job else expected["item", "model"])
    found, totals = study.summary, dict(reference(f"{name}_summary").rows())
    assert found["item", "model"].equals(expected["item", "model"])
    for column in parameters(expected):
        close(found[column].fill_null(0), expected[column].fill_null(0), 2e-4)
        theirs = expected[f"se_{column}"].cast(float).to_numpy()
        np.testing.assert_allclose(found[f"{column}_se"].to_numpy(), theirs, rtol=1e-3)
    close(
        value(study, "loglik") + value(study, "log_prior"),
        totals["loglik"] + totals["log_prior"],
        1e-4,
    )
    close(value(study, "loglik"), totals["loglik"], 1e-3)
    assert value(study, "parameters") == totals["free_parameters"]
    group = study.groups.row(-1, named=True)
    close([group["mean"], group["sd"]], [totals.get("mean", 0), totals.get("sd", 1)], 2e-4)
    for part in ("mean", "sd"):
        assert (group[f"{part}_se"] or 0) == pytest.approx(totals.get(f"se_{part}", 0), rel=1e-3)


def test_fit_matches_mirt():
    study, expected = calibrate(DATA / "h_responses.csv", model="2pl"), reference("h_item_fit")
    close(study.fit["infit", "outfit"], expected["infit", "outfit"], 1e-5)
    statistic, freedom, _ = fit.s_x2(study._found, np.zeros(1500, int), least=0)
    close([statistic, freedom], expected["s_x2_uncollapsed", "df_uncollapsed"].to_numpy().T, 2e-3)
    close(study.fit["df"], expected["df"], 1)
    q3 = {row["item"]: row for row in reference("h_q3").iter_rows(named=True)}
    pairs = study.residuals
    close(pairs["q3"], [q3[one][other] for one, other in pairs["first", "second"].rows()], 1e-5)
    assert len(pairs) == 190 and not pairs["flag"].count() and not study.fit["flag"].count()
    close(study.fit["posterior_infit"], 1, 0.02)


def test_flexmirts_printed_estimates():
    path = shared("real/flexmirt/g341-19.dat")
    study = calibrate(path, model="3pl", guessing_prior="beta:2:5", grid="-6:6:49")
    theirs = scoreband.items(shared("real/flexmirt/3PLM_example-prm.txt"))
    close(study.summary["a", "b", "c"], theirs["a", "b", "c"], 0.005)
    close(-2 * value(study, "loglik"), 33335.75, 0.01)


def test_doubling_the_nodes_moves_nothing_on_promis():
    data = pl.read_csv(shared("real/promis/dat_DeCESD_v2.csv"), null_values="NA")
    job = {"data": data.select("^EDDEP.*$"), "model": "grm", "lowest_category": 1}
    study = calibrate(**job)
    low, high, nodes = (value(study, name) for name in ("lowest_node", "highest_node", "nodes"))
    finer = calibrate(**job, grid=(low - 1, high + 1, int(2.3 * nodes)))
    names = ["a", "b1", "b2", "b3", "b4"]
    close(study.summary[names], finer.summary[names], 1e-4)
    assert study.summary["a"].mean() > 3


def plain_loglik(items, data, mean=0.0, sd=1.0):
    total = stats.norm.logpdf(GRID, mean, sd) + np.log(GRID[1] - GRID[0])
    for item in items:
        codes = data[item["item"]].fill_null(-1).to_numpy()
        total = total + oracle.log_probabilities(item, GRID)[codes] * (codes >= 0)[:, None]
    return special.logsumexp(total, axis=1).sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_top_and_its_curvature_against_a_plain_likelihood(seed):
    random = np.random.default_rng(seed)
    items = moderate_items(
        random, 5, [("2pl", "grm"), ("2pl", "gpcm"), ("rasch", "pcm", "gpcm"), ("3pl", "grm")][seed]
    )
    items[1] = oracle.mirrored(items[1]) if items[1]["a"] != 1 else items[1]
    data = respond(random, items, random.normal(size=400))
    data = data.select(
        pl.when(pl.Series(random.random(400) > 0.2)).then(name).alias(name) for name in data.columns
    )
    outline = pl.DataFrame(items, infer_schema_length=None)["item", "model"]
    study = calibrate(
        data, items=outline, scaling=1.7, slope_prior="lognormal:0:0.5" if seed == 3 else None
    )
    rows, group = study.summary.to_dicts(), study.groups.row(0, named=True)
    free = [(row, name) for row in rows for name in parameters(study.summary) if row[f"{name}_se"]]
    free += [(group, "sd")] * (group["sd_se"] is not None)
    top = np.array([row[name] for row, name in free])

    def height(x):
        for (row, name), number in zip(free, x, strict=True):
            row[name] = number
        own = [
            {
                key: row[key]
                for key in ("item", "model", "scaling", "d", *parameters(study.summary))
                if row[key] is not None
            }
            for row in rows
        ]
        prior = sum(stats.beta.logpdf(row["c"], 5, 17) for row in rows if row["model"] == "3pl")
        prior += sum(stats.lognorm.logpdf(abs(row["a"]), 0.5) for row in rows) * (seed == 3)
        return plain_loglik(own, data, sd=group["sd"]) + prior

    close(height(top), value(study, "loglik") + value(study, "log_prior"), 1e-4)
    errors = np.array([row[f"{name}_se"] for row, name in free])
    steps = np.diag(errors) * 0.01
    up, down = ([height(top + way * step) for step in steps] for way in (1, -1))
    close(np.subtract(up, down) / 0.02, 0, 2e-3)
    pairs = np.zeros(steps.shape)
    for i, j in zip(*np.tril_indices(len(top)), strict=True):
        both = height(top + steps[i] + steps[j]) + height(top - steps[i] - steps[j])
        pairs[i, j] = pairs[j, i] = both
    singles = np.add(up, down)
    curvature = -(pairs - singles - singles[:, None] + 2 * height(top)) / 2e-4
    close(np.sqrt(np.linalg.inv(curvature).diagonal()), 1, 2e-3)


def test_intervals_cover_and_true_models_are_not_flagged():
    random, held, p, flagged = np.random.default_rng(5), [], [], 0
    items = moderate_items(random, 12, ("2pl", "grm"))
    truth = pl.DataFrame(items, infer_schema_length=None)
    for _ in range(60):
        study = calibrate(respond(random, items, random.normal(size=1000)), model="2pl,grm")
        for name in {*parameters(truth)} - {"c"}:
            z = (study.summary[name] - truth[name]) / study.summary[f"{name}_se"]
            held += (z.drop_nulls().abs() < 1.96).to_list()
        p += study.fit["p"].to_list()
        flagged += bool(study.fit["flag"].count() + study.residuals["flag"].count())
    assert 0.935 < np.mean(held) < 0.965
    assert 0.02 < np.mean(np.array(p) < 0.05) < 0.08 and flagged <= 3


def test_misfit_and_a_second_dimension_are_seen():
    random = np.random.default_rng(6)
    items, thetas = moderate_items(random, 16, ("2pl",)), random.normal(size=3000)
    data = respond(random, items, thetas)
    peaked = data.with_columns(i3=(random.random(3000) < np.exp(-((thetas - 0.5) ** 2))) * 1)
    assert calibrate(peaked, model="2pl").fit.drop_nulls("flag")["item"].to_list() == ["i3"]
    other = respond(random, items[10:], 0.4 * thetas + 0.92 * random.normal(size=3000))
    study = calibrate(data.with_columns(other), model="2pl")
    assert "One dimension may not do" in study.finding
    assert {*study.residuals.row(0)[:2]} <= {*other.columns}


def test_adaptive_records():
    bank = pool(40).with_columns(model=pl.lit("2pl"), c=0.0, b=pl.col("b") / 1.5)
    design = {"length": 12, "select": "nearest-b", "randomesque": 8, "population": "normal:0:1"}
    study = calibrate(scoreband.simulate(bank, **design, simulees=6000).records, model="2pl")
    both = study.summary.join(bank, on="item")
    z = [(both[name] - both[f"{name}_right"]) / both[f"{name}_se"] for name in "ab"]
    assert len(both) == 40 and 0.7 < np.std(z) < 1.3 and not study.fit["flag"].count()


def test_group_means_with_every_item_fixed():
    random = np.random.default_rng(7)
    items = moderate_items(random, 10, ("3pl", "gpcm"))
    items[0] |= (
        {"model": "4pl", "b": 0.0, "c": 0.1, "d": 0.9, "b1": None} if "b" in items[0] else {}
    )
    school = np.arange(3000) % 3
    data = respond(random, items, random.normal(school - 1, 0.6 + 0.3 * school))
    job = {"anchors": bank_of(items), "group": "school", "lowest_category": 0}
    study = calibrate(data.with_columns(school=school), **job)
    assert {*study.summary["status"]} == {"fixed"} and study.groups["n"].to_list() == [1000] * 3
    for number, row in enumerate(study.groups.iter_rows(named=True)):
        assert abs(row["mean"] - number + 1) < 3.5 * row["mean_se"]
        assert abs(row["sd"] - 0.6 - 0.3 * number) < 3.5 * row["sd_se"]
        own = data.filter(school == number)
        heights = [
            plain_loglik(items, own, row["mean"] + step, row["sd"]) for step in (-1e-3, 1e-3)
        ]
        close(heights[0], heights[1], 1e-5)


def test_threads_and_layouts_make_no_difference():
    random = np.random.default_rng(8)
    data = respond(random, moderate_items(random, 30, ("2pl", "grm")), random.normal(size=15_000))
    expected = calibrate(data, model="2pl,grm", threads=1).summary
    assert calibrate(data, model="2pl,grm", threads=3).summary.equals(expected)
    long = data.with_row_index("id").unpivot(index="id", variable_name="item", value_name="resp")
    counted = data.group_by(pl.all(), maintain_order=True).len("count")
    for other in (long, counted, data.to_numpy()):
        found = calibrate(other, model="2pl,grm").summary
        close(found["a", "b", "b1", "a_se", "n"], expected["a", "b", "b1", "a_se", "n"], 1e-5)
