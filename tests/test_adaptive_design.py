"""Selection, interim estimates, stopping, content and exposure."""

import adaptive_oracle as plain
import numpy as np
import oracle
import polars as pl
import pytest
from support import DATA, bank_of, close, logistic, pool, reference, refused, shared

import scoreband
from scoreband import simulate

MIXED = ("rasch", "2pl", "3pl", "4pl", "grm", "gpcm", "pcm")
NORMAL = {"population": "normal:0:1"}


def test_catr_trace_is_matched_item_for_item():
    study = simulate(DATA / "f_bank.csv", scaling=1, length=20, responses=DATA / "f_responses.csv")
    expected = reference("f_catR_trace").rename({"step": "position"})
    assert study.records.columns == expected.columns
    assert study.records.drop("theta", "se").rows() == expected.drop("theta", "se").rows()
    close(study.records["theta", "se"], expected["theta", "se"], 1e-9)


def steps(study, items):
    """For each record: the items and responses before it, the estimate then, and the record."""
    by_name = {item["item"]: item for item in items}
    for records in study.records.partition_by("id"):
        given, responses, theta, se = [], [], 0.0, 1.0
        for record in records.iter_rows(named=True):
            yield given, responses, theta, se, by_name[record["item"]], record
            given, responses = [*given, by_name[record["item"]]], [*responses, record["response"]]
            theta, se = record["theta"], record["se"]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("select", "interim"),
    [
        ("information", "eap"),
        ("information", "ml"),
        ("information", "wle"),
        ("nearest-b", "map"),
        ("owen", "owen"),
        ("owen", "eap"),
        ("posterior-information", "eap"),
        ("kullback-leibler", "eap"),
        ("kullback-leibler", "map"),
    ],
)
def test_each_rule_takes_the_best_item(select, interim, seed):
    random = np.random.default_rng([seed, len(select), len(interim)])
    items = oracle.random_items(random, 20, MIXED[:3] if select == "owen" else MIXED, 3.0)
    design = {"length": 6, "select": select, "interim": interim}
    study = simulate(bank_of(items), **design, thetas=[-2, 0.5, 3], replications=1, seed=seed)
    for given, responses, theta, se, item, record in steps(study, items):
        merits = plain.merits(select, items, given, responses, theta, se)
        assert merits[items.index(item)] >= merits.max() - 1e-7 * abs(merits.max())
        if interim in ("eap", "owen"):
            after = plain.estimate(interim, [*given, item], [*responses, record["response"]])
            close([record["theta"], record["se"]], after, 1e-8)


@pytest.mark.parametrize("select", ["information", "owen", "nearest-b"])
def test_pruned_searches_miss_nothing_in_a_large_pool(select):
    items = pool(1500, seed=3)
    a, b, c = items["a", "b", "c"].to_numpy().T
    records = simulate(items, length=25, select=select, **NORMAL, simulees=40).records
    chosen = records["item"].str.slice(1).cast(int).to_numpy().reshape(40, 25)
    theta, se = (records[name].to_numpy().reshape(40, 25, 1) for name in ("theta", "se"))
    p = c + (1 - c) / (1 + np.exp(-a * (theta - b)))
    merits = {
        "information": a**2 * (1 - p) / p * ((p - c) / (1 - c)) ** 2,
        "owen": plain.owen_gain({"a": a, "b": b, "c": c, "scaling": 1}, theta, se**2),
        "nearest-b": -np.abs(theta - b),
    }[select]
    for position in range(24):
        np.put_along_axis(merits[:, position], chosen[:, : position + 1], -np.inf, axis=1)
    assert (merits.argmax(axis=2)[:, :-1] == chosen[:, 1:]).all()


def first_items(bank, count=1, **design):
    study = simulate(bank, length=count, thetas=0, replications=1, **design)
    return study.records["item"].to_list()


def test_information_is_not_nearest_difficulty():
    bank = logistic((1, 0, 0.35), (1, -0.5, 0))  # 0.12037 against 0.23500
    assert first_items(bank) == ["2"]
    assert first_items(bank, select="nearest-b") == ["1"]


@pytest.mark.parametrize(
    "select", ["information", "owen", "nearest-b", "posterior-information", "kullback-leibler"]
)
def test_ties_go_to_the_earlier_item(select):
    for b in (0.7, -0.7):
        assert first_items(logistic((1, 3, 0), (1, b, 0), (1, -b, 0)), select=select) == ["2"]
    assert first_items(logistic(*[(1.3, 0.2, 0.1)] * 40), 5, select=select) == [*"12345"]


def test_the_test_starts_at_the_priors_mean():
    bank = logistic(*[(1, b, 0) for b in range(-20, 21)])
    assert first_items(bank, prior="normal:2:1") == ["23"]
    assert first_items(bank, prior="normal:-15:2", select="kl") == ["6"]


def test_order_is_a_fixed_form_and_random_is_even():
    items = pool(20)
    assert first_items(items, 3, select="order") == ["i0", "i1", "i2"]
    study = simulate(items, length=5, select="random", **NORMAL, simulees=8000)
    close(study.exposure["exposure"], [0.25] * 20, 4 * np.sqrt(0.25 * 0.75 / 8000))
    first = study.records.filter(position=1)["item"].value_counts()["count"]
    close(first, [400] * 20, 80)


def test_a_stratified_saves_the_steep_items_for_last():
    items = pool(60)
    study = simulate(items, length=9, select="a-stratified", strata=3, **NORMAL, simulees=30)
    strata = items.with_columns(stratum=(pl.col("a").rank("ordinal") - 1) // 20).to_dicts()
    for given, _, theta, _, item, record in steps(study, strata):
        rivals = [i for i in strata if i["stratum"] == (record["position"] - 1) // 3]
        assert item == min((i for i in rivals if i not in given), key=lambda i: abs(i["b"] - theta))


@pytest.mark.parametrize("interim", ["map", "wle", "ml", "owen"])
@pytest.mark.parametrize("bounds", [None, (-3, 3)])
def test_interim_estimates_are_those_of_score(interim, bounds):
    bank = scoreband.read_items(pool(80))
    records = simulate(
        bank, length=8, interim=interim, bounds=bounds, **NORMAL, simulees=60
    ).records
    stood_in = 0
    for position in (1, 3, 8):
        so_far = records.filter(pl.col("position") <= position).drop("theta", "se")
        own, eap = (
            scoreband.score(so_far, bank, estimator=name, bounds=bounds)
            for name in (interim, "eap")
        )
        extreme = (own["status"] != "ok").to_numpy()[:, None] & (interim == "ml")
        expected = np.where(extreme, eap["theta", "se"], own["theta", "se"])
        close(records.filter(position=position)["theta", "se"], expected, 1e-7)
        stood_in += extreme.sum()
    assert (stood_in >= 60) == (interim == "ml")


def test_a_target_se_ends_the_test_between_its_two_lengths():
    study = simulate(pool(300), min_length=8, max_length=16, stop_se=0.4, **NORMAL, simulees=500)
    se = study.records.group_by("id", maintain_order=True).agg("se", pl.col("item").n_unique())
    for (_, errors, distinct), reason in zip(se.rows(), study.examinees["reason"], strict=True):
        assert 8 <= len(errors) == distinct <= 16
        assert all(error > 0.4 for error in errors[7:-1])
        assert reason == ("se" if errors[-1] <= 0.4 else "max_length")
        assert reason == "se" or len(errors) == 16
    assert study.stops["reason"].to_list() == ["se", "max_length"]
    assert study.examinees["n_items"].min() == 8


def test_one_steep_item_does_not_end_the_test():
    bank = logistic((4, 0, 0), (1, 0, 0))
    records = simulate(bank, stop_se=0.3, responses=[[1, 1]]).records
    close(records.row(0)[-2:], [0.72948, 0.68400], 1e-5)
    assert len(records) == 2


@pytest.mark.parametrize("interim", ["eap", "owen", "wle"])
def test_a_test_ends_as_soon_as_its_interval_clears_the_cuts(interim):
    bank, rules = scoreband.read_items(pool(200)), {"level": 0.8}
    study = simulate(
        bank,
        stop_cut=[-1, 1],
        max_length=12,
        interim=interim,
        **rules,
        **NORMAL,
        simulees=200,
        stop_rule="interval",
    )
    lengths, by_cut = study.examinees["n_items"].to_numpy(), study.examinees["reason"] == "cut"
    for position in range(1, 13):
        so_far = study.records.filter(pl.col("position") <= position).drop("theta", "se")
        scores = scoreband.score(so_far, bank, estimator=interim, cuts=[-1, 1], **rules)
        clear = ((scores["clears_-1"] != "no") & (scores["clears_1"] != "no")).to_numpy()
        assert (clear == ((lengths <= position) & by_cut.to_numpy())).all()
    assert 0 < by_cut.sum() < 200


@pytest.mark.parametrize("longest", [None, 50])
def test_the_pool_can_run_out(longest):
    study = simulate(pool(9), stop_se=0.01, max_length=longest, thetas=0, replications=5)
    assert study.stops.rows() == [("pool_exhausted", 1.0)]
    assert study.exposure["exposure"].to_list() == [1.0] * 9


def test_a_very_long_test_stays_exact():
    bank = scoreband.read_items(pool(400))
    study = simulate(bank, length=300, thetas=[-1, 2], replications=2)
    scores = scoreband.score(study.records, bank)
    close(study.examinees["eap", "eap_se"], scores["theta", "se"], 1e-9)
    assert study.records.n_unique(["id", "item"]) == 1200


def test_randomesque_picks_evenly_among_the_best():
    items = pool(40).to_dicts()
    study = simulate(bank_of(items), length=4, randomesque=3, **NORMAL, simulees=8)
    for given, responses, theta, se, item, _ in steps(study, items):
        merits = plain.merits("information", items, given, responses, theta, se)
        assert items.index(item) in np.argsort(-merits)[:3]
    rates = simulate(pool(40), length=1, randomesque=4, thetas=0, replications=8000).exposure
    close(rates["exposure"].top_k(5), [0.25] * 4 + [0], 0.02)
    assert len(first_items(pool(3), 3, randomesque=10)) == 3


@pytest.mark.parametrize("select", ["information", "a-stratified", "random", "kl"])
def test_content_is_within_one_item_of_its_share_at_every_length(select):
    shares = {"x": 0.55, "Y": 0.3, "z": 0.15}
    study = simulate(pool(90), length=20, select=select, content=shares, **NORMAL, simulees=20)
    records = study.records.join(pool(90), on="item", maintain_order="left")
    for area, share in shares.items():
        counts = (records["content"] == area.lower()).to_numpy().reshape(20, 20).cumsum(axis=1)
        assert (np.abs(counts - share * np.arange(1, 21)) < 1).all()


def test_content_can_be_typed_in_several_ways():
    ways = ["x:0.75,y:0.25", "x:75,y:25", "X:75%, y:25%", "x:6,y:2,z:0", [("x", 0.75), ("y", 0.25)]]
    first, *others = (first_items(pool(60), 8, content=way) for way in ways)
    assert all(other == first for other in others)
    assert sorted(int(name[1:]) % 3 for name in first) == [0] * 6 + [1] * 2


@pytest.mark.parametrize(
    ("size", "rate", "more"),
    [
        (200, 0.25, {**NORMAL, "simulees": 1000}),
        (200, 0.1, {**NORMAL, "simulees": 20_000, "randomesque": 3}),
        (50, 0.2, {"thetas": 1, "replications": 100}),  # with not one use to spare
        (90, 0.2, {"thetas": "-2:2:5", "replications": 37, "content": "x:.5,y:.3,z:.2"}),
        (100, 0.15, {**NORMAL, "simulees": 300, "select": "a-stratified"}),
        (100, 0.5, {**NORMAL, "simulees": 2, "select": "order"}),
    ],
)
def test_the_maximum_exposure_holds_in_the_results(size, rate, more):
    study = simulate(pool(size), length=10, max_exposure=rate, **more)
    count = len(study.examinees)
    assert study.records["item"].value_counts()["count"].max() <= rate * count + 1e-9
    assert study.records.n_unique(["id", "item"]) == 10 * count


def test_exposure_control_restricts_only_the_popular_items():
    study = simulate(pool(400), length=10, max_exposure=0.2, **NORMAL, simulees=4000)
    restricted = study.exposure.filter(pl.col("eligibility") < 0.9)
    assert restricted["exposure"].mean() > 0.18
    assert len(restricted) < 50


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({}, "Say when the test ends"),
        ({"length": 31}, "needs 31 items from the bank, which has 30"),
        ({"length": 5, "stop_se": 0.3}, "--length fixes it"),
        ({"min_length": 9, "max_length": 5, "stop_se": 0.3}, "above --max-length"),
        ({"min_length": 40, "stop_se": 0.3}, "needs 40 items"),
        ({"stop_se": 0}, "above 0"),
        ({"length": 10, "max_exposure": 0.3}, "mean exposure is 0.3333"),
        ({"length": 5, "max_exposure": 0.2, "thetas": 0, "replications": 4}, "too few"),
        ({"length": 5, "max_exposure": 0.3, "content": "x:0.8,y:0.2"}, "content area 'x'"),
        ({"length": 20, "content": "x:0.9,y:0.1"}, "18 items from the content area 'x'"),
        ({"length": 5, "content": "x:0.3,y:0.3"}, "add up to 0.6"),
        ({"length": 5, "content": "x:0.5,w:0.5"}, "names 'w'"),
        ({"length": 5, "content": "x:0.5,X:0.5"}, "each area once"),
        ({"length": 5, "content": "x:1", "content_column": "strand"}, "no column 'strand'"),
        ({"length": 5, "select": "best"}, "Use one of information, owen"),
        ({"length": 5, "strata": 2}, "is for --select a-stratified"),
        ({"stop_se": 0.3, "select": "a-stratified"}, "Give a --length"),
        ({"length": 5, "select": "random", "randomesque": 2}, "random has no best"),
        ({"stop_cut": 0, "interval": "none", "stop_rule": "interval"}, "needs an interval"),
        ({"stop_cut": 0, "stop_rule": "sprt"}, "Add --indifference"),
        ({"stop_cut": 0, "indifference": 0.3}, "is for --stop-rule sprt"),
        ({"stop_cut": 0, "stop_rule": "sprt", "indifference": 1, "level": 0.5}, "above 50%"),
        ({"length": 3, "stop_rule": "interval"}, "goes with --stop-cut"),
        ({"length": 5, "adjust": 0.3}, "is for ML"),
    ],
)
def test_an_impossible_design_is_refused(design, message):
    with refused(message):
        simulate(pool(30), **design)


@pytest.mark.parametrize("option", ["select", "interim", "estimator"])
def test_owen_needs_right_wrong_items(option):
    with refused("right/wrong items"):
        simulate(DATA / "b_bank.csv", scaling=1, length=3, **{option: "owen"})


def test_the_science_pool_with_content_balancing():
    path = shared("real/testdesign/itempool_science_1000.csv")
    design = {"min_length": 10, "max_length": 40, "stop_se": 0.25, "content_column": "model"}
    study = simulate(path, **design, content="3pl:0.8,gpcm:0.2", **NORMAL, simulees=500)
    kinds = pl.read_csv(path).select(item="ID", ordered=pl.col("MODEL") == "GPC")
    tests = study.records.join(kinds, on="item").group_by("id").agg(pl.sum("ordered"), pl.len())
    assert (tests["ordered"] - 0.2 * tests["len"]).abs().max() < 1
    assert 10 <= tests["len"].min() < tests["len"].max() <= 40
    assert abs(study.summary["rmse"][0] - 0.25) < 0.03


def test_promis_depression_in_4_to_12_items():
    bank = scoreband.read_items(shared("real/promis/anchor_DeCESD.csv"), scaling=1)
    data = pl.read_csv(shared("real/promis/dat_DeCESD_v2.csv"), null_values="NA")
    data = data.select(pl.col("prosettaid").alias("id"), *bank.names)
    design = {"min_length": 4, "max_length": 12, "stop_se": 0.3, "lowest_category": 1}
    study = simulate(bank, **design, responses=data, on_error="flag")
    tested = study.examinees.filter(status="ok")
    whole = scoreband.score(data.drop_nulls(), bank, lowest_category=1)
    assert study.examinees["id"].to_list() == data["id"].to_list()
    close(tested["theta"], whole["theta"], 1e-9)
    close(tested["eap"], scoreband.score(study.records, bank, lowest_category=1)["theta"], 1e-9)
    assert (tested["n_items"].min(), tested["n_items"].max()) == (4, 12)
    assert study.summary["correlation"][0] > 0.95
