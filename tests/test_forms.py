"""`--by`, and conversion tables as they are published."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from support import close, read, refused, shared

import scoreband
from scoreband import intervals, score, table

Z = stats.norm.ppf(0.975)
SHORT_FORM = "raw,T,SE\n3,38,6.0\n4,45,3.8\n5,49,3.1\n6,53,2.9\n7,57,3.0\n8,62,3.4\n9,70,5.0\n"
NORMS = pl.DataFrame(
    {
        "age": ["6-7"] * 4 + ["8-9"] * 4 + ["10+"] * 4,
        "raw": [0, 1, 2, 3] * 3,
        "ss": [80, 95, 110, 135, 70, 88, 104, 120, 60, 80, 97, 112],
        "pr": ["9", "37", "75", ">99", "2", "21", "61", "91", "<1", "9", "42", "79"],
    }
)
BANK = pl.DataFrame(
    {
        "item": ["a1", "a2", "c1", "c1", "b1", "b2", "b3"],
        "form": [*"AAABBBB"],
        "b": [-1.0, 0.5, 0, 0, -0.5, 1, 2],
        "key": [*"ABCCDAB"],
    }
)
WIDE = pl.DataFrame(
    {
        "id": ["p", "q", "r", "s"],
        "Form": ["B", "A", "b", "A"],
        "a1": [None, 1, None, 0],
        "a2": [None, 1, None, 0],
        "c1": [1, 0, 0, 1],
        "b1": [1, None, 0, None],
        "b2": [1, None, 1, None],
        "b3": [0, None, 0, None],
    }
)


def alone(form):
    items = BANK.filter(form=form).drop("form")
    return WIDE.filter(pl.col("Form").str.to_uppercase() == form)["id", *items["item"]], items


def test_a_published_table_may_start_above_0_and_has_its_own_sems(folder):
    Path("t.csv").write_text(SHORT_FORM)
    found = intervals([3, 9, None], scale="t.csv", report="r.html", individual="p.html")
    assert found.columns == ["id", "raw", "T", "T_low", "T_high", "T_sem", "status"]
    close(found[:2, 1:6], [[3, 38, 26.24, 49.76, 6], [9, 70, 60.20, 79.80, 5]], 0.005)
    assert scoreband.change(found, found)["before"][0] == 38
    with refused("2 is not a raw score"):
        intervals([2], scale="t.csv")
    with refused("wilson is not available where raw scores start at 3"):
        table(scale="t.csv", interval="wilson")
    with refused("needs a model"):
        scoreband.precision(scale="t.csv")
    with refused("lowest raw score is 3.*column of SEMs"):
        table(scale=pl.read_csv("t.csv").drop("SE"))


@pytest.mark.parametrize(
    "header", ["A,A SE,B,B SE", "A,CSEM,B,SEM", "A,B,SE (B),A_se", "A,SEM,B,std. error"]
)
def test_each_sem_finds_its_scale(header):
    values = {"A": [10, 20, 30], "B": [100, 300, 500]}
    names, sems = header.split(","), iter([[2.0] * 3, [40.0] * 3][:: -1 if "(B)" in header else 1])
    scale = {"raw": [0, 1, 2]} | {name: values.get(name) or next(sems) for name in names}
    found = table(scale=scale, interval="published")
    close(found["A_high", "B_high"][1], [[20 + 2 * Z, 300 + 40 * Z]], 1e-9)


def test_an_sem_that_could_be_either_scales_is_asked_about():
    scale = {"raw": [0, 1, 2], "A": [1, 2, 3], "B": [10, 30, 50], "SE": [4, 3, 4]}
    with refused("add the name of its own"):
        table(scale=scale, interval="published")
    ranked = {"raw": [0, 1, 2], "A": [1, 2, 3], "percentile": [10, 30, 50], "SE": [4, None, 4]}
    found = table(scale=ranked, interval="published")
    assert found["A_sem", "status"].rows()[:2] == [(4, "ok"), (None, "undefined")]
    assert "percentile_low" not in found.columns


def test_a_published_band_can_be_studied():
    scale = {"raw": range(11), "T": np.arange(11) * 4.0, "SE": [3.0] * 11}
    found = scoreband.coverage(scale=scale, thetas=3.3)
    x = np.arange(11)
    expected = stats.binom.pmf(x, 10, 0.33) @ (np.abs(4 * x - 13.2) <= 3 * Z)
    close(found.conditional.filter(interval="published")["coverage"], expected, 1e-12)


def test_real_state_tables():
    path = shared("real/state_tables/georgia_geometry_2012_13.txt")
    printed = pl.read_csv(path, separator="\t")
    found = table(scale=path, interval="published", level=68, scale_columns="Scale Score")
    close(found["Scale Score_sem"], printed["SS CSEM"], 0)
    close(table(scale=path, interval="published")["Theta Ability_sem"], printed["Theta CSEM"], 0)
    path = shared("real/state_tables/mcas_math_g4_2012_raw_to_scale.csv")
    found = table(scale=path, cuts="220,240,260")
    assert "perflevel_low" not in found.columns
    assert found["perflevel"].to_list() == read(path)["perflevel"].to_list()


def test_levels_and_words_in_a_table_are_carried_with_no_band():
    scale = {"raw": range(4), "ss": [1, 5, 7, 9], "Level": [1, 1, 2, 3], "word": [*"llmh"]}
    found = intervals([3, 0], scale=scale, cuts=6)
    assert found["Level", "word"].rows() == [(3, "h"), (1, "l")] and "Level_low" not in found
    assert "word" not in intervals([3], scale=scale, ignore="word")


def test_a_norm_table_is_looked_up_by_age(folder):
    people = {"id": [*"abcd"], "Age": [7, 8.5, 34, 6], "raw": [3, 1, 0, 0]}
    found = intervals(people, scale=NORMS, by="age", individual="p.html", report="r.html")
    assert found["id", "ss", "pr", "Age"].rows() == [
        ("a", 135, ">99", 7),
        ("b", 88, "21", 8.5),
        ("c", 60, "<1", 34),
        ("d", 80, "9", 6),
    ]
    own = table(scale=NORMS.filter(age="8-9").drop("age"))
    close(found["ss_low"][1], own["ss_low"][1], 0)
    assert "&gt;99" in Path("p.html").read_text()
    assert table(scale=NORMS, by="age", report="r.html")["age", "raw", "pr"].equals(
        NORMS.drop("ss")
    )
    levels = intervals(
        people, scale=NORMS, by="age", scale_columns="pr", cuts=[1, 99], ties="lower"
    )
    assert levels["performance_level"].to_list() == [3, 2, 1, 2]
    assert scoreband.change(found, found)["pr_status"][0] == "unbounded"
    with refused("name their column with --by"):
        table(scale=NORMS)


def test_nobody_is_put_in_a_group_by_guess():
    people = {"id": [*"abc"], "age": [7.5, None, 6], "raw": [3, 1, 0]}
    with refused("row 1, id 'a', column 'age': 7.5 is none of '6-7'"):
        intervals(people, scale=NORMS, by="age")
    flagged = intervals(people, scale=NORMS, by="age", on_error="flag")
    assert flagged["ss", "status"].rows() == [(None, "invalid"), (None, "invalid"), (80, "ok")]
    with refused("'6-7' and '7-9' overlap"):
        table(scale=NORMS.with_columns(pl.col("age").replace("8-9", "7-9")), by="age")


@pytest.mark.parametrize("function", [score, intervals])
@pytest.mark.parametrize("layout", ["wide", "long", "file", "pandas"])
def test_each_form_is_scored_as_if_alone(function, layout, folder):
    data = WIDE
    if layout == "long":
        data = WIDE.unpivot(index=["id", "Form"], variable_name="item", value_name="response")
        data = data.drop_nulls().sort("id", maintain_order=True)
    WIDE.write_csv("x.csv")
    data = {"file": "x.csv", "pandas": pd.DataFrame(WIDE.to_dict())}.get(layout, data)
    found = function(data, items=BANK, by="form")
    assert [*found["id"]] == [*"pqrs"] and [*found["Form"]] == [*"BAbA"]
    for form, rows in (("A", [1, 3]), ("B", [0, 2])):
        responses, items = alone(form)
        close(np.array(found["theta"])[rows], function(responses, items=items)["theta"], 1e-12)


def test_forms_have_their_own_keys_lengths_and_tables():
    scale = {"form": [*"AAAABBBBB"], "raw": [*range(4), *range(5)], "ss": range(1, 10)}
    strings = {"id": ["p", "q"], "form": ["B", "A"], "answers": ["CDAA", "AAC"]}
    found = intervals(strings, items=BANK, scale=scale, by="form")
    assert found["raw", "ss"].rows() == [(3, 8), (2, 3)]
    assert intervals(WIDE, scale=scale, by="form")["ss"].to_list() == [8, 3, 6, 2]
    with refused("row 2, id 'q', column 'raw': 4 is not a raw score"):
        intervals({"id": ["p", "q"], "form": ["B", "A"], "raw": [4, 4]}, scale=scale, by="form")
    with refused("no item for the column 'b1'"):
        score(WIDE.with_columns(b1=1), BANK, by="form")
    with refused("has no column 'booklet'"):
        table(items=BANK, by="booklet")


@pytest.mark.parametrize("study", [scoreband.precision, scoreband.classify, scoreband.coverage])
def test_a_study_has_each_forms_rows(study, folder):
    rules = {"linear": "10:50", "cuts": 50}
    found = study(items=BANK, by="form", **rules, tables="t", plot="p.png", report="r.html")
    for form in "AB":
        own = study(items=alone(form)[1], **rules)
        for name in own.tables:
            assert found.table(name).filter(form=form).drop("form").equals(own.table(name))
        assert f"form {form}: {own.finding.splitlines()[0]}" in found.finding
    assert len(found.plot().subfigs) == 2
    assert study(**found.settings).summary.equals(found.summary)


def test_each_form_has_its_own_examinees_and_norms():
    random = np.random.default_rng(0)
    people = pl.DataFrame(
        {"form": [*"AB"] * 200, "raw": random.binomial(9, random.beta(3, 2, 400))}
    )
    scale = {"form": [*"A" * 10, *"B" * 10], "raw": [*range(10)] * 2, "ss": range(20)}
    second = people.filter(form="B")["raw"]
    found = scoreband.precision(people, scale=scale, by="form").marginal.filter(form="B")
    close(found["reliability"][0], scoreband.precision(second, length=9).marginal["kr21"], 1e-12)
    ranks = table(scale=scale, by="form", norms="stanine", population=people).filter(form="B")
    assert ranks["stanine"].equals(table(length=9, norms="stanine", population=second)["stanine"])


def test_an_option_need_apply_to_only_one_form(folder):
    Path("b.csv").write_text(
        "form,item,b,exposure\nA,p,-1,0.1\nA,q,0,0.2\nB,p,-1,0.1\nB,r,1,0.3\nB,s,0.5,0.3\n"
    )
    Path("x.csv").write_text("id,form,p,q,r,s,age\n1,A,1,0,,,9\n2,B,1,,0,1,8\n")
    job = {"items": "b.csv", "by": "form", "ignore": "exposure,age"}
    assert scoreband.score("x.csv", **job, reverse="q,r")["raw"].to_list() == [2, 3]
    assert scoreband.intervals("x.csv", **job, reverse="r")["raw"].to_list() == [1, 3]
    with refused("--reverse names 'z'"):
        scoreband.score("x.csv", **job, reverse="z")
    with refused("no column 'sex'"):
        scoreband.score("x.csv", **job | {"ignore": "exposure,age,sex"})


@pytest.mark.parametrize("order", [*permutations(["raw", "T", "SE", "percentile"])])
def test_one_sem_finds_its_scale_in_any_order(order):
    table = {"raw": [3, 4, 5], "T": [38, 45, 52], "SE": [6, 3.8, 4], "percentile": [12, 31, 58]}
    found = scoreband.table(scale={name: table[name] for name in order})
    close(found["T_low", "T_high"][0], [[26.24, 49.76]], 1e-3)
    assert "percentile_low" not in found


def test_a_table_of_forms_with_no_rows(folder):
    Path("t.csv").write_text("age,raw,ss\n")
    with refused("has no rows"):
        scoreband.intervals({"age": [6], "raw": [1]}, scale="t.csv", by="age")
