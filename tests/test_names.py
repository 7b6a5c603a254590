"""Ids and headers come through unchanged, and a name carries no meaning."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import scoreband
from scoreband.io.drafts import Outputs
from scoreband.io.examinees import Roles
from scoreband.io.layout import Expect
from scoreband.io.output import aligned, write_table
from scoreband.io.sheet import ROW_NAMES
from scoreband.io.sources import Opening, Source

pytestmark = pytest.mark.usefixtures("folder")
TEXTS = ["-Nx1a", "@bob", "=1+1", "'=x", "''+y", "'-12", "-12", "'tis", "O'Neil", "+a b"]
ANSWERS = {"q1": [1, 0, 1], "q2": [1, 0, 0]}


def sheet_of(given, expect):
    return Source(given, "the table", Opening()).whole(expect)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_text_survives_our_own_files(suffix, folder):
    frame = pl.DataFrame({"id": TEXTS, "@k": TEXTS, "'=k": TEXTS})
    with Outputs() as outputs:
        write_table([frame], folder / f"x.{suffix}", outputs)
    assert sheet_of(f"x.{suffix}", Expect(["id"])).data.equals(frame)


def test_escaped_ids_are_matched_across_formats():
    for name in ("a.csv", "b.xlsx"):
        scoreband.score({"id": TEXTS, "q1": [1, 0] * 5}, "bank.csv", out=name)
    found = scoreband.change("a.csv", "b.xlsx")
    assert (found["id"].to_list(), found["difference"].to_list()) == (TEXTS, [0] * 10)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(["a", "b", "c"], name="id"),
        pd.Index([7, 8, 9], name="ID"),
        pd.Index([7, 8, 9], name="student"),
        pd.Index(["a", "b", "c"]),
    ],
)
def test_a_pandas_index_is_the_id(index):
    frame = pd.DataFrame(ANSWERS, index)
    before, after = (scoreband.score(rows, "bank.csv") for rows in (frame, frame[::-1]))
    assert before["id"].tolist() == index.tolist() and before.index.identical(index)
    assert scoreband.change(before, after)["difference"].tolist() == [0, 0, 0]
    raw = scoreband.intervals(frame.sum(axis=1), length=2)
    assert (raw["id"].tolist(), raw["raw"].tolist()) == (index.tolist(), [2, 0, 1])


def test_row_numbers_are_no_id():
    assert scoreband.score(pd.DataFrame(ANSWERS, [5, 3, 9]), "bank.csv")["id"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("name", ["id", "student"])
def test_the_index_of_a_long_table(name):
    long = pd.DataFrame({name: [*"aab"], "item": ["q1", "q2", "q1"], "response": [1, 0, 0]})
    expected = scoreband.score(long, "bank.csv", id_column=name)
    both = long.set_index([name, "item"])
    for given in (long.set_index(name), both, both["response"]):
        pd.testing.assert_frame_equal(scoreband.score(given, "bank.csv"), expected)


def test_counts_indexed_by_raw_score_are_not_raw_scores():
    counts = pd.Series([2, 2, 2, 0], name="raw").value_counts()
    assert scoreband.intervals(counts, length=3, keep="count")["raw"].tolist() == [2, 0]


def test_the_levels_of_an_index_are_labels():
    index = pd.MultiIndex.from_arrays([[1, 1, 0], [*"aba"]], names=["school", "pupil"])
    frame = pd.DataFrame(ANSWERS, index)
    sheet = sheet_of(frame, Roles().expect())
    assert sheet.labels == (ROW_NAMES, "school", "pupil")
    assert sheet.series(ROW_NAMES).to_list() == ["1/a", "1/b", "0/a"]
    assert [*sheet.pandas.columns] == sheet.columns and sheet.pandas.index.identical(index)
    found = scoreband.score(frame, "bank.csv", id_column="pupil", keep="school")
    assert (found["id"].tolist(), found["school"].tolist()) == ([*"aba"], [1, 1, 0])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("name", ["*", "^.*$", "^a$", "^($"])
def test_a_header_is_never_a_pattern(name, suffix, folder):
    frame = pl.DataFrame({name: ["=x", "1", None], "a": [0.5, 1.5, 2.5]})
    with Outputs() as outputs:
        write_table([frame, frame], folder / f"x.{suffix}", outputs)
    sheet = sheet_of(f"x.{suffix}", Expect(["a"]))
    assert sheet.text(name).to_list() == ["=x", "1", None] * 2
    np.testing.assert_equal(sheet.numbers(name), [np.inf, 1, np.nan] * 2)
    assert sheet.with_columns([], [name]).columns == ["a"]
    assert aligned(frame).split()[:3] == [name, "a", "=x"]


@pytest.mark.parametrize("name", ["*", "^.*$", "^a$"])
def test_a_kept_keyed_item_may_have_any_name(name):
    data, bank = {name: [0, 1], "a": [1, 1]}, {"item": [name, "a"], "b": [0, 1]}
    found = scoreband.score(data, bank, key="01", choices="0,1", keep=[name], out="x.csv")
    assert (found["raw"].to_list(), found[name].to_list()) == ([2, 1], [0, 1])
