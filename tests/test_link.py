"""`link`. Expected values are plink's, STUIRT's, or a line that the test itself applied."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import DATA, close, read, reference, refused, shared

import scoreband

NEW, OLD = DATA / "l_new_items.csv", DATA / "l_old_items.csv"
NODES = {
    None: {},
    "uniform_41_4": {"grid": "-4:4:41"},
    "uniform_161_4": {"grid": "-4:4:161"},
    "normal_61_6": {"grid": "-6:6:61", "population": "normal:0:1"},
}
STEPS = pl.selectors.matches(r"^b\d?$")


def kolen_brennan(name):
    return shared(f"real/kolen_brennan/kb36_{name}.csv")


def line_of(study, method):
    return study.summary.filter(method=method.replace("_", "-"))["slope", "intercept"].row(0)


def moved(items, slope, intercept):
    """As a calibration would find them, if old theta = slope * new theta + intercept."""
    return items.with_columns(pl.col("a") * slope, (STEPS - intercept) / slope)


def mixed(seed, size=9):
    """Every family and metric, with slopes of both signs."""
    random, rows = np.random.default_rng(seed), []
    for item in range(size):
        model = ["2pl", "3pl", "4pl", "grm", "gpcm"][item % 5]
        a, b = random.uniform(0.6, 2) * random.choice([1, 1, -1]), random.normal()
        row = {"item": f"i{item}", "model": model, "a": a, "b": b, "c": 0.0, "d": 1.0}
        if model in ("grm", "gpcm"):
            row |= {"b": None, "b1": b - np.sign(a), "b2": b, "b3": b + 0.7 * np.sign(a)}
        else:
            row |= {"c": 0.2 * (model != "2pl"), "d": 0.95 if model == "4pl" else 1.0}
        rows.append(
            row | {"scaling": str(random.choice(["1", "1.7", "normal"][: 3 - item % 5 // 4]))}
        )
    return pl.DataFrame(rows, infer_schema_length=None)


def check_constants(new, old, rows):
    for row in rows.iter_rows(named=True):
        symmetric, drop = row["symmetric"] == "yes", row.get("dropped")
        study = scoreband.link(new, old, symmetric=symmetric, drop=drop, **NODES[row["weights"]])
        close(line_of(study, row["method"]), [row["A"], row["B"]], 2e-6)


def test_constants_are_plinks():
    check_constants(NEW, OLD, reference("l_constants"))


def test_kolen_and_brennans_constants_are_plinks():
    rows = read(kolen_brennan("constants"))
    check_constants(kolen_brennan("formX_items"), kolen_brennan("formY_items"), rows)


def test_kolen_and_brennans_constants_are_stuirts():
    nodes = read(kolen_brennan("quadrature"))
    study = scoreband.link(
        kolen_brennan("formX_items"),
        kolen_brennan("formY_items"),
        symmetric=True,
        population=nodes.select("theta", weight="weight_y"),
        new_population=nodes.select("theta", weight="weight_x"),
    )
    for method, *line in read(kolen_brennan("stuirt_constants")).rows():
        close(line_of(study, method), line, 3e-6)


def test_the_default_is_stocking_lord_in_the_old_banks_population():
    study = scoreband.link(NEW, OLD)
    assert study.summary.columns == ["method", "slope", "intercept"]
    expected = reference("l_constants").filter(weights="normal_61_6", symmetric="no")
    for method, *line in expected["method", "A", "B"].rows():
        close(line_of(study, method), line, 2e-6)
    close(study.bank.prior, line[::-1], 2e-6)


def test_the_saved_bank_is_plinks(run):
    assert run(f"link {NEW} {OLD} --grid -4:4:41 --show bank --out b.csv --tables t")[0] == 0
    saved, expected = scoreband.read_items("b.csv"), reference("l_new_rescaled_items")
    wanted = scoreband.read_items(expected)
    assert (saved.names, saved.models) == (wanted.names, wanted.models)
    for name in "abc":
        close(getattr(saved, name), getattr(wanted, name), 3e-6)
    assert Path("t/bank.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize("seed", range(8))
def test_every_method_recovers_an_exact_line(seed):
    random, old = np.random.default_rng(seed), mixed(seed)
    line = random.lognormal(0, 0.5), random.normal(0, 1.5)
    new = moved(old, *line).sample(fraction=1, shuffle=True, seed=seed)
    study = scoreband.link(new, old, symmetric=bool(seed % 2))
    close(study.summary["slope", "intercept"], [line] * 4, 1e-7)
    assert study.drift["flag"].null_count() == len(old) and study.drift["distance"].max() < 1e-7


def test_a_scale_far_from_the_usual_one():
    old = moved(read(OLD), 1 / 100, -5).with_columns(prior_mean=500, prior_sd=100)
    row = reference("l_constants").filter(weights="normal_61_6", symmetric="yes").row(1, named=True)
    found = line_of(scoreband.link(NEW, old, symmetric=True), row["method"])
    close(found, [100 * row["A"], 100 * row["B"] + 500], 2e-4)


def test_neither_the_metric_nor_an_items_direction_changes_the_link():
    def turned(items):
        is_turned = pl.col("item").is_in(["l19", "l20"])
        return items.with_columns(a=pl.when(is_turned).then(-pl.col("a")).otherwise("a"))

    new = turned(read(NEW)).with_columns(pl.col("a") / 1.7).drop("scaling")
    found = scoreband.link(new, turned(read(OLD)), scaling=[1.7, 1]).summary
    close(found[:, 1:], scoreband.link(NEW, OLD).summary[:, 1:], 1e-7)


def test_the_linked_bank_gives_everyone_the_same_score_on_the_old_scale():
    extra = {"weight": 2, "lowest_category": 1, "area": pl.lit("x"), "prior_mean": 0.2}
    new = moved(items := mixed(1), 1.3, -0.4).with_columns(**extra)
    study = scoreband.link(new, items, withdrawn="i1")
    answers = np.random.default_rng(0).integers(1, 3, (20, len(new)))
    before = scoreband.score(answers, new, withdrawn="i1")
    for bank in (study.bank, study.table("bank")):
        after = scoreband.score(answers, bank)
        close(after["theta"], 1.3 * before["theta"] - 0.4, 1e-6)
        assert after["raw"].equals(before["raw"])
    assert study.bank.attributes["area"] == ("x",) * 8


def test_rasch_anchors_are_only_shifted():
    new = {"item": [*"pqrs"], "b": [-1, 0.1, 1.2, 3], "b_se": [0.1] * 4}
    old = {"item": [*"pqr"], "b": [-0.2, 0.5, 1.5]}
    study = scoreband.link(new, old, method="mean-sigma")
    assert study.summary["slope"].to_list() == [1] * 4
    close(study.summary["intercept"][:2], [0.5, 0.5], 1e-12)
    close(scoreband.read_items(study.table("bank")).b[:, 0], [-0.5, 0.6, 1.7, 3.5], 1e-12)
    assert study.bank.models == ("rasch",) * 4 and "only a shift" in study.finding
    # Stocking and Lord's criterion, searched on a fine grid of shifts.
    thetas, shifts = np.linspace(-6, 6, 121), np.linspace(0.4, 0.6, 2001)

    def curve(b):
        return (1 / (1 + np.exp(np.array(b)[:, None] - thetas))).sum(axis=0)

    gaps = np.array([curve(shift + np.array(new["b"][:3])) - curve(old["b"]) for shift in shifts])
    best = shifts[(gaps**2 @ np.exp(-(thetas**2) / 2)).argmin()]
    close(line_of(study, "stocking-lord")[1], best, 1e-4)


def test_rasch_items_get_a_slope_on_a_scale_with_another_unit():
    new = pl.read_csv(io.StringIO("item,model,b,b1,b2\np,rasch,-1,,\nq,rasch,1,,\nr,pcm,,0,1\n"))
    old = {"item": ["p", "q"], "a": [2, 2], "b": [-0.5, 0.5], "scaling": [1, 1]}
    bank = scoreband.read_items(scoreband.link(new, old).table("bank"))
    assert bank.models == ("2pl", "2pl", "gpcm")
    close(bank.a, [2, 2, 2], 1e-8)
    close(bank.b[2], [0, 0.5], 1e-8)


def test_standard_errors_move_with_their_parameters_or_are_left_out():
    errors = {"a_se": 0.2, "b_se": 0.1, "b1_se": 0.3, "c_se": 0.05, "SE": 0.4, "d1_se": 0.1}
    new = moved(old := read(OLD), 2, 1).with_columns(**errors, n=500, withdrawn=pl.lit("no"))
    failed = pl.DataFrame({"item": ["gone"], "withdrawn": ["yes"]})
    table = scoreband.link(pl.concat([failed, new], how="diagonal"), old).table("bank")
    assert table["item", "withdrawn", "a_se"].row(0) == ("gone", True, None)
    kept = table["a_se", "b_se", "b1_se", "c_se", "n"].cast(pl.Float64)
    close(kept.row(1), [0.1, 0.2, 0.6, 0.05, 500], 1e-8)
    assert not {"SE", "d1_se"} & {*table.columns}


@pytest.mark.parametrize("options", [{}, {"grid": "-4:4:41"}, {"method": "mean-mean"}])
def test_kolen_and_brennans_item_27_alone_is_flagged(options):
    study = scoreband.link(kolen_brennan("formX_items"), kolen_brennan("formY_items"), **options)
    assert study.drift.drop_nulls("flag")["item", "flag"].rows() == [("c27", "steeper")]
    assert study.drift.height == 12 and "c27 (steeper)" in study.finding


def test_each_kind_of_drift_is_named_and_none_hides_another():
    new = read(NEW).to_dicts()
    new[0]["b"] += 0.9
    new[2]["b"] -= 0.9
    new[6]["a"] *= 3
    drift = scoreband.link(new, OLD).drift.drop_nulls("flag")
    assert drift["item", "flag"].rows() == [
        ("l13", "harder"),
        ("l15", "easier"),
        ("l19", "steeper"),
    ]
    assert scoreband.link(NEW, OLD).drift["flag"].null_count() == 12


def test_drift_is_the_change_in_an_items_curve():
    old = pl.DataFrame({"item": [*"pqrstu"], "b": np.linspace(-1, 1, 6)})
    row = scoreband.link(old.with_columns(b=old["b"].scatter(0, 0)), old).drift.row(0, named=True)
    thetas, weights = np.polynomial.hermite_e.hermegauss(60)
    gaps = 1 / (1 + np.exp(-thetas)) - 1 / (1 + np.exp(-1 - thetas))
    expected = np.average(gaps, weights=weights), np.average(gaps**2, weights=weights) ** 0.5
    close([row["change"], row["distance"], row["b_new"]], [*expected, 0], 1e-7)


def test_clean_anchors_are_rarely_flagged_and_a_drifted_one_usually():
    """With about the errors of 2PL estimates from 1,500 examinees."""
    random, flags = np.random.default_rng(0), []
    for shift in [0] * 40 + [0.6] * 20:
        a, b = random.lognormal(0.2, 0.25, 12), random.normal(0, 0.8, 12)
        new, old = (
            {"item": [*"abcdefghijkl"], "a": a * random.lognormal(0, 0.07, 12), "b": own}
            for own in b + random.normal(0, 0.065, (2, 12))
        )
        new["b"][0] += shift
        flags.append(scoreband.link(new, old, scaling=1).drift["flag"].is_not_null())
    flags = np.array(flags)
    assert flags[:40].any(axis=1).mean() <= 0.1 and flags[40:, 0].mean() >= 0.85


def test_a_method_that_finds_no_link_is_empty_or_refused():
    items = {"item": ["p", "q"], "a": [1, 2], "b": [0, 0], "scaling": [1, 1]}
    assert line_of(scoreband.link(items, items), "mean-sigma") == (None, None)
    with refused("difficulties are all alike"):
        scoreband.link(items, items, method="mean-sigma")
    with refused("on the items' scale"):
        scoreband.link(NEW, OLD, grid="400:600:21")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda new: new.drop("item"), {}, "new bank's items have no names"),
        (lambda new: new[11:], {}, "needs 2 anchors or more, and the banks share only 'l24'"),
        (lambda new: new[12:], {}, "share no item. Give common items the same names"),
        (lambda new: new[10:], {"drop": "l23"}, "besides those dropped"),
        (lambda new: new, {"drop": "l30"}, "'l30', which is not an anchor"),
        (lambda new: new.drop("b4"), {}, "'l24' has 4 categories in the new bank and 5"),
        (
            lambda new: new.with_columns(pl.col("model").replace("grm", "gpcm")),
            {},
            "'l21' is gpcm in the new bank and grm in the old",
        ),
        (lambda new: new[:8].with_columns(-pl.col("a")), {}, "'l13' has a positive slope in one"),
        (lambda new: new, {"new_population": "normal:0:1"}, "goes with --symmetric"),
        (lambda new: new, {"population": "beta:1:1"}, "normal:MEAN:SD"),
        (lambda new: new, {"scaling": "1,1.7,normal"}, "has 3 values"),
        (lambda new: new, {"ignore": "nothing"}, "No input has a column"),
        (
            lambda new: new.with_columns(prior_mean=pl.lit("unknown")),
            {"symmetric": True},
            "Add --new-population normal",
        ),
        (
            lambda new: new,
            {"population": {"theta": [0, 1], "weight": [1, 1]}, "grid": "0:1:2"},
            "both give the nodes",
        ),
    ],
)
def test_what_cannot_be_linked_is_refused(change, options, message):
    with refused(message):
        scoreband.link(change(read(NEW)), OLD, **options)


def test_names_match_whatever_their_case_but_an_exact_match_comes_first():
    new = {"item": ["P", "q", "Q", "r"], "b": [0, 1, 5, 2]}
    study = scoreband.link(new, {"item": [*"pqr"], "b": [1, 2, 3]})
    assert study.drift["item"].to_list() == ["P", "q", "r"]


def test_settings_repeat_the_link():
    study = scoreband.link(NEW, OLD, drop=["l13"], symmetric=True, method="Mean_Sigma")
    again = scoreband.link(NEW, OLD, **study.settings)
    assert again.table("bank").equals(study.table("bank")) and "mean/sigma" in again.finding
