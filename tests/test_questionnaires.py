"""Each item's coding: stated by the bank, an option or a categorical, or else proved."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import close, read, refused, shared

import scoreband

pytestmark = pytest.mark.usefixtures("folder")
NAMES = ["q1", "q2", "q3", "q4"]
WORDS = ["Never", "Rarely", "Some times", "Often", "Always"]
STEPS = {f"b{n + 1}": [n - 2.0] * 4 for n in range(4)}
GRADED = {"item": NAMES, "model": ["grm"] * 4, "a": [1.5] * 4, "scaling": [1] * 4} | STEPS
TURNED = {"reverse": ["no", "yes", "no", "yes"]}
FROM_ONE = {"lowest_category": [1] * 4}
LABELLED = {"labels": ["|".join(WORDS)] * 4}
MIXED = {
    "item": ["x", "y"],
    "model": ["pcm"] * 2,
    "b1": [-1, -0.5],
    "b2": [None, 0.2],
    "b3": [None, 1],
}


def wide(*rows, names=NAMES):
    return pl.DataFrame(
        [(str(n), *row) for n, row in enumerate(rows)], ["id", *names], orient="row"
    )


def long(frame):
    return frame.unpivot(index="id", variable_name="item", value_name="response")


LAYOUTS = pytest.mark.parametrize("layout", [lambda frame: frame, long], ids=["wide", "long"])


@LAYOUTS
@pytest.mark.parametrize(
    ("row", "columns", "options", "raw"),
    [
        ((4, 2, 5, 1), TURNED | FROM_ONE, {}, 18),
        ((4, 2, 5, 1), {}, {"reverse": "Q2,q4", "lowest_category": 1}, 18),
        ((4, 2, 5, 1), TURNED | FROM_ONE, {"reverse": "q2", "lowest_category": 1}, 18),
        ((1, -1, 2, -2), TURNED, {"lowest_category": -2}, 6),
        ((103, 101, 104, 100), TURNED, {"lowest_category": 100}, 414),
        ((3, 2, 5, 0), TURNED | {"lowest_category": [0, 1, 1, 0]}, {}, 16),
        ((4, 2, 5, 1), TURNED | FROM_ONE | {"weight": [1, 2, 1, 3]}, {}, 32),
        ((75, 25, 100, 0), TURNED, {"labels": "0,25,50,75,100"}, 14),
        ((2, 4, 1, 5), TURNED, {"labels": "5,4,3,2,1"}, 14),
        (("OFTEN", " rarely", "Always", "never "), TURNED, {"labels": WORDS}, 14),
        (("Often", "Rarely", "Always", "Never"), TURNED | FROM_ONE | LABELLED, {}, 18),
        ((4, 2, 5, 1), TURNED | FROM_ONE | LABELLED, {}, 18),
    ],
)
def test_one_pattern_however_it_is_written(layout, row, columns, options, raw):
    data, bank = layout(wide(row)), GRADED | columns
    found = scoreband.score(data, bank, **options)
    close(found["raw", "theta", "se"].row(0), [raw, 0.89838, 0.52097], 5e-6)
    summed = scoreband.intervals(data, items=bank, **options)
    table = scoreband.table(items=bank, lowest_category=options.get("lowest_category"))
    assert summed.drop("id").equals(table.filter(raw=raw))


@LAYOUTS
def test_half_points(layout):
    data = layout(wide((1.0, 1.5), names="xy"))
    for bank, options in (
        (MIXED, {"labels": "0,0.5,1,1.5"}),
        (MIXED | {"labels": [None, "0|0.5|1|1.5"]}, {}),
    ):
        close(
            scoreband.score(data, bank, **options)["theta", "se"].row(0), [1.05220, 0.75995], 5e-6
        )
    with refused("1.5 is not a response.*--labels"):
        scoreband.score(data, MIXED, lowest_category=0)


def test_half_points_in_an_array_beside_a_code_that_is_no_label():
    found = scoreband.score(np.array([[1, 1.5], [1, 2]]), MIXED, labels="0,.5,1,1.5", missing=2)
    assert found["n_items", "raw"].rows() == [(2, 4), (1, 1)]


@LAYOUTS
def test_each_item_has_its_own_labels_and_codes_for_none(layout):
    bank = GRADED | {"labels": ["|".join(WORDS), "|".join(WORDS[::-1]), "a|b|c|d|e", None]}
    data = wide(
        ("sometimes", "Never", "B", "0"), ("Refused", "skip", None, "3"), ("2", "Never", "a", "0")
    )
    found = scoreband.score(layout(data), bank, missing="refused", omitted="Skip", on_error="flag")
    assert found["n_items", "raw", "status"].rows() == [
        (4, 7, "ok"),
        (2, 3, "ok"),
        (None, None, "invalid"),
    ]


@LAYOUTS
def test_an_omitted_reversed_item_scores_lowest(layout):
    found = scoreband.score(layout(wide((8, 8, 1, 5))), GRADED | TURNED | FROM_ONE, omitted=8)
    assert found["raw"][0] == 4


@LAYOUTS
def test_raw_scores_count_from_the_lowest_codes_of_the_answered_items(layout):
    bank = GRADED | {"lowest_category": [0, 1, 1, 5], "part": [*"aabb"], "weight": [1, 1, 2, 1]}
    found = scoreband.score(
        layout(wide((3, None, 2, 6), (None, 4, None, 9))), bank, subscores="part"
    )
    assert found["raw", "a_raw", "b_raw"].rows() == [(13, 3, 10), (13, 4, 9)]


def test_ordered_categoricals():
    expected, order = [14, 0.89838, 0.52097], pl.Enum([*WORDS, "Refused"])
    text = wide(("Often", "Rarely", "Always", "Never"))
    frame = text.to_pandas().astype(dict.fromkeys(NAMES, pd.CategoricalDtype(WORDS, ordered=True)))
    close(scoreband.score(frame, GRADED | TURNED)[["raw", "theta", "se"]].iloc[0], expected, 5e-6)
    for data in (text.cast(dict.fromkeys(NAMES, order)), long(text).cast({"response": order})):
        found = scoreband.score(data, GRADED | TURNED, missing="refused")
        close(found["raw", "theta", "se"].row(0), expected, 5e-6)
        with refused("ordered categories.*item 'q1' has 5"):
            scoreband.score(data, GRADED)
    alphabetical = text.cast(dict.fromkeys(NAMES, pl.Enum(sorted(WORDS))))
    assert scoreband.score(alphabetical, GRADED | TURNED, labels=WORDS)["raw"][0] == 14
    numbers = wide([*"4251"]).cast(dict.fromkeys(NAMES, pl.Enum([*"5421"])))
    assert scoreband.score(numbers, GRADED | TURNED | FROM_ONE)["raw"][0] == 18
    with refused("'Often' is not a response.*--labels"):
        scoreband.score(text.cast(dict.fromkeys(NAMES, pl.Categorical)), GRADED)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (FROM_ONE, {"lowest_category": 0}, "contradicts the bank.*'q1' counts from 1"),
        (TURNED, {"reverse": "q1"}, "'q1' is not reversed"),
        (LABELLED, {"labels": "a,b,c,d,e"}, "--labels contradicts"),
        (FROM_ONE, {"labels": "0,1,2,3,4"}, "--labels contradicts"),
        ({"labels": ["0|1|2|3|4"] * 4}, {"lowest_category": 1}, "--lowest-category 1 contradicts"),
        ({}, {"labels": "0,1,2,3,4", "lowest_category": 1}, "starts at 0"),
        ({}, {"labels": "a,b,c"}, "gives 3, and the items have 5"),
        ({}, {"labels": "a,A,c,d,e"}, "one label twice"),
        ({}, {"labels": "a,NA,c,d,e"}, "no response"),
        ({}, {"labels": WORDS, "missing": "never"}, "also a response"),
        ({}, {"labels": WORDS, "lowest_category": 1}, "1 is not a response"),
        ({}, {"reverse": "q9"}, "names 'q9'"),
    ],
)
def test_a_coding_that_cannot_hold_is_refused(columns, options, message):
    with refused(message):
        scoreband.score(wide((1, 1, 1, 1)), GRADED | columns, **options)


@LAYOUTS
def test_one_stray_zero_recodes_nobody(layout):
    data = layout(wide((1, 1, 1, 1), (2, 2, 2, 2), (3, 3, 3, 0)))
    with refused("no response of 0 to 'q1', 'q2', 'q3', whose"):
        scoreband.score(data, GRADED, on_error="flag")
    with refused(r"0 is not a response to .*item.*, which is scored 1 to 5(?!.*(--key|--lowest))"):
        scoreband.score(data, GRADED | FROM_ONE)


def test_a_stray_zero_among_promis_responses():
    names = ["EDDEP04", "EDDEP06", "EDDEP29", "EDDEP41"]
    bank = read(shared("real/promis/anchor_DeCESD.csv")).filter(pl.col("item_id").is_in(names))
    data = wide((1, 1, 1, 1), (2, 2, 2, 2), (3, 3, 3, 0), names=names)
    found = scoreband.score(data, bank, scaling=1, linear="10:50", on_error="flag")
    assert found["status"].to_list() == ["ok", "ok", "invalid"]
    close(found["scale"][0], 41.0, 0.05)


@LAYOUTS
def test_only_an_items_own_zero_is_proof(layout):
    with refused("no response of 0 to 'y'.*a column lowest_category"):
        scoreband.score(layout(wide((0, 1), (1, 3), names="xy")), MIXED)
    assert scoreband.score(layout(wide((1, 0), (1, 3), names="xy")), MIXED)["raw"].to_list() == [
        1,
        4,
    ]
    unanswered = layout(wide((1, None), (0, 9), names="xy"))
    assert scoreband.score(unanswered, MIXED, missing=9)["raw"].to_list() == [1, 0]


def test_raw_scores_on_ordered_items_need_proof_too():
    for raw in ([4, 16], [3, 16]):
        with refused("no raw score of 0.*--lowest-category 0 or --lowest-category 1"):
            scoreband.intervals({"raw": raw}, items=GRADED)
        with refused("no raw score of 0"):
            scoreband.table(items=GRADED, norms="stanine", population={"raw": raw})
    assert scoreband.intervals({"raw": [0, 16]}, items=GRADED)["raw"].to_list() == [0, 16]
    assert scoreband.intervals({"raw": [4, 20]}, items=GRADED | FROM_ONE)["raw"].to_list() == [
        4,
        20,
    ]


def test_right_wrong_items_without_a_bank():
    data = wide(("Yes", "no", "YES"), names="abc")
    for table in (data, long(data)):
        assert scoreband.intervals(table, labels="no,yes", reverse="b")["raw"][0] == 3
        with refused("gives 3, and the items have 2"):
            scoreband.intervals(table, labels="no,maybe,yes")
    strings = {"answers": ["YNY"]}
    assert scoreband.intervals(strings, labels="N,Y", reverse=3)["raw"][0] == 1
    with refused("--lowest-category needs --items"):
        scoreband.intervals([[1, 2, 2]], lowest_category=1)
    with refused("key scores 'a', which is also reversed"):
        scoreband.intervals({"a": ["A"], "b": ["B"]}, key="AB", reverse="a")
    Path("x.csv").write_text("no,yes\nyes,yes\n")
    with refused("starts with responses"):
        scoreband.intervals("x.csv", labels="no,yes")


@LAYOUTS
def test_keyed_items_beside_labelled_ones(layout):
    bank = MIXED | {"key": ["B", None], "labels": [None, "a|b|c|d"], "lowest_category": [1, 1]}
    found = scoreband.score(layout(wide(("B", "b"), ("A", "d"), names="xy")), bank)
    assert found["raw"].to_list() == [4, 5]


def test_items_without_names_are_reversed_by_their_place():
    bank = {key: values for key, values in GRADED.items() if key != "item"}
    options = {"lowest_category": 1, "reverse": 4, "withdrawn": 2}
    assert scoreband.score([[4, 2, 5, 1]], bank, **options)["raw"][0] == 14
    records = {"id": [1, 1], "item": [3, 4], "response": [5, 1]}
    assert scoreband.intervals(records, items=bank, **options)["raw"][0] == 10


@pytest.mark.parametrize(
    ("columns", "answers", "raw"),
    [
        (FROM_ONE | {"weight": [1, 2, 1, 3]}, [4, 2, 5, 1], 32),
        (FROM_ONE | LABELLED, ["often", "RARELY", "Always", "Never"], 18),
        ({"labels": ["0|0.5|1|1.5|2"] * 4}, [1.5, 0.5, 2, 0], 14),
    ],
)
def test_live_and_simulated_tests_use_the_same_coding(columns, answers, raw):
    bank, expected = GRADED | TURNED | columns, [raw, 0.89838, 0.52097]
    test = scoreband.AdaptiveTest(bank, length=4)
    attempt = test.start()
    with refused("7 is not a response"):
        attempt.answer(7)
    while not attempt.finished:
        attempt.answer(answers[NAMES.index(attempt.next_item)])
    close([attempt.result.raw, attempt.result.theta, attempt.result.se], expected, 5e-6)
    assert test.resume(attempt.records).result == attempt.result
    assert test.resume(attempt.records["item", "response"].rows()).result == attempt.result
    study = scoreband.simulate(
        bank, length=4, responses=wide(answers), estimator="eap,number-correct", records="r.csv"
    )
    close(study.examinees["number_correct", "eap", "eap_se"].row(0), expected, 5e-6)
    assert study.records["item", "response"].equals(attempt.records["item", "response"])
    close(scoreband.score("r.csv", bank)["raw", "theta", "se"].row(0), expected, 5e-6)


def test_ordered_categoricals_that_go_by_position():
    data = pl.DataFrame({"name": ["Ann"], "x": ["yes"], "y": ["no"]})
    data = data.cast(dict.fromkeys("xy", pl.Enum(["no", "yes"])))
    assert scoreband.score(data, {"b": [0, 1]})["raw"][0] == 1


def test_alpha_is_of_the_weighted_items():
    responses = np.random.default_rng(1).integers(0, 2, (50, 3))
    points, bank = responses * [1, 2, 3], {"b": [0, 0, 0], "weight": [1, 2, 3]}
    alpha = 1.5 * (1 - points.var(axis=0).sum() / points.sum(axis=1).var())
    study = scoreband.precision(items=bank, responses=responses, population="normal:0:1")
    close(study.marginal["alpha"][0], alpha, 1e-12)


def test_a_live_test_has_no_proof():
    with refused("Responses to 'y' could count from 0 or from 1"):
        scoreband.AdaptiveTest(MIXED, length=2)


def test_the_notes_say_the_coding(caplog):
    caplog.set_level(logging.INFO, "scoreband")
    for job, words in [
        (
            lambda: scoreband.score([[4, 2, 5, 1]], GRADED | TURNED | FROM_ONE),
            "1 to 5 for 4 items; reversed: 'q2', 'q4'",
        ),
        (
            lambda: scoreband.score([[0, 0]], MIXED),
            "0 or 1 for 1 item; 0 to 3 (as each has a 0) for 1 item",
        ),
        (lambda: scoreband.score(long(wide(WORDS[:4])), GRADED | LABELLED), "'Never', 'Rarely'"),
        (lambda: scoreband.intervals({"answers": ["AB"]}, key="AB"), "scored by the key for 2"),
        (
            lambda: scoreband.intervals({"raw": [4]}, items=GRADED | FROM_ONE),
            "raw scores from 4 to 20",
        ),
        (
            lambda: scoreband.intervals(90, mean=100, sd=15, reliability=0.9),
            "the scores as they are",
        ),
        (
            lambda: scoreband.simulate(GRADED | FROM_ONE, length=2, thetas=0, records="r.csv"),
            "1 to 5 for 4",
        ),
    ]:
        caplog.clear()
        job()
        assert f"Coding: {words}" in caplog.text
