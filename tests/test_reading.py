"""Files as people save them, and every kind of table in memory, give the clean result."""

import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import close, refused

import scoreband

JOBS = {
    "bank.csv": lambda: scoreband.score("wide.csv", "bank.csv"),
    "wide.csv": lambda: scoreband.score("wide.csv", "bank.csv"),
    "long.csv": lambda: scoreband.score("long.csv", "bank.csv", lowest_category=0),
    "scale.csv": lambda: scoreband.table(scale="scale.csv").rename(str.lower),
    "raw.csv": lambda: scoreband.intervals("raw.csv", length=3),
}


def header(change):
    return lambda text: change(text.partition("\n")[0]) + text[text.index("\n") :]


def cells(change):
    return lambda text: re.sub(r"[^,\n]+", lambda match: change(match[0]), text)


SAVED_AS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": lambda text: text.rstrip("\n"),
    "titles": lambda text: "Spring results, grade 4\nRaw export\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n", 2) + ",,\n\n",
    "empty columns": lambda text: "," + text.rstrip("\n").replace("\n", ",,\n,") + ",,\n",
    "upper-case header": header(str.upper),
    "spaces": cells(lambda cell: f" {cell} "),
    "quotes": cells(lambda cell: f'"{cell}"'),
    "space, then quotes": cells(lambda cell: f' "{cell}"'),
    "5.0 for 5": cells(lambda cell: cell + ".0" * (cell in "0123")),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", JOBS)
def test_a_file_as_people_save_it(folder, name, form):
    clean, path = JOBS[name](), Path(name)
    path.write_bytes(SAVED_AS[form](path.read_text("utf-8")).encode())
    assert JOBS[name]().equals(clean)


@pytest.mark.parametrize("name", JOBS)
def test_a_damaged_file_gives_a_result_or_our_own_error(folder, name):
    chance, original = random.Random(name), Path(name).read_bytes()
    refusals = 0
    for _ in range(120):
        at = chance.randrange(len(original))
        insert = chance.choice(
            [b"", b'"', b",", b";", b"\n", b" ", b"\xff", b"-", b"e9", b"x", b"\0"]
        )
        rest = chance.choice([b"", original[at:], original[at + 1 :], original[at + 5 :]])
        Path(name).write_bytes(original[:at] + insert + rest)
        try:
            assert JOBS[name]()["status"].null_count() == 0
        except scoreband.InputError:
            refusals += 1
    assert 20 < refusals < 120


def test_ids_stay_text_and_kept_columns_follow(folder):
    assert JOBS["wide.csv"]()["id"].to_list() == ["0007", "NA", "Zoë", "b4"]
    Path("x.csv").write_text("Pupil,room,raw\n01,007,2\n2e1,08,1\n")
    result = scoreband.intervals("x.csv", length=3, id_column="pupil", keep="ROOM")
    assert result["id", "room", "raw"].rows() == [("01", "007", 2), ("2e1", "08", 1)]


def test_without_ids_a_blank_row_is_an_absent_examinee(folder):
    for text, raw in {
        "raw\n3\n\n1\n\n": [3, None, 1],
        "3\nNA\n1": [3, None, 1],
        "a,b,c\n1,1,1\n,,\n\n0,0,1\n,,\n": [3, None, 1, None],
        ",,\n1,1,0\n": [None, 2],
        "1 1 1\n 0  0 1\n": [3, 1],
        "1,2,3\n1,1,1\n0,0,1\n": [3, 1],
    }.items():
        Path("x.csv").write_text(text)
        result = scoreband.intervals("x.csv", length=3)
        assert result["id", "raw"].rows() == list(enumerate(raw, 1))


def test_row_names_and_text_columns_are_not_items(folder):
    Path("x.csv").write_text('"",Remarks,q2,q1\n"p1",late,0,1\n"p2",,1,1\n')
    expected = scoreband.score({"id": ["p1", "p2"], "q2": [0, 1], "q1": [1, 1]}, "bank.csv")
    assert scoreband.score("x.csv", "bank.csv", withdrawn="q3").equals(expected)


def test_a_kept_item_is_still_scored(folder):
    result = scoreband.score("wide.csv", "bank.csv", keep="q2")
    assert result.drop("q2").equals(JOBS["wide.csv"]())
    assert result["q2"].to_list() == ["0", None, "1", None]


def test_an_ignored_raw_column_is_not_used():
    data = {"raw": [0], "x": [1], "y": [1]}
    assert scoreband.intervals(data, ignore="raw")["raw"].to_list() == [2]


def test_row_names_that_are_item_numbers_are_matched_by_name(folder):
    Path("numbered.csv").write_text(",b\n101,-2\n205,2\n")
    Path("counted.csv").write_text(",b\n1,-2\n2,2\n")
    expected = scoreband.score([[1, None]], {"b": [-2, 2]})
    assert scoreband.score({"205": [None], "101": [1]}, "numbered.csv").equals(expected)
    assert scoreband.score({"first": [1], "second": [None]}, "counted.csv").equals(expected)


@pytest.mark.parametrize("command", ["intervals x.csv", "score x.csv --items bank.csv"])
def test_blank_rows_kept_as_examinees_are_noted(run, command):
    Path("x.csv").write_text("q1,q2\n1,0\n,\n")
    assert "each blank row counts as an absent examinee" in run(command)[2]


def test_a_late_odd_cell_is_still_read(folder):
    Path("x.csv").write_text("id,q1,q2\n" + "p,1,0\n" * 500 + "p,1.0,FALSE\n")
    assert scoreband.score("x.csv", "bank.csv")["theta"].n_unique() == 1


def test_other_encodings_are_named_not_guessed(folder):
    clean = JOBS["wide.csv"]()
    Path("x.csv").write_text(Path("wide.csv").read_text("utf-8"), "cp1252")
    with refused("--encoding"):
        scoreband.score("x.csv", "bank.csv")
    assert scoreband.score("x.csv", "bank.csv", encoding="cp1252").equals(clean)


def test_a_conversion_table_as_a_manual_prints_it(folder):
    Path("x.csv").write_text(
        "Raw score\nRaw Score,Level,SS\n5,high,30\n3-4,mid,20\n0 to 2,low,10\n"
    )
    assert scoreband.table(scale="x.csv")["SS"].to_list() == [10, 10, 10, 20, 20, 30]


def test_every_kind_of_table_in_memory(folder):
    matrix = np.array([[1, 0, 2], [0, np.nan, 1], [1, 1, 0]])
    frame = pl.DataFrame(matrix, ["q1", "q2", "q3"], orient="row", nan_to_null=True)
    frame.write_parquet("x.parquet")
    expected, coded = scoreband.score(matrix, "bank.csv"), np.nan_to_num(matrix, nan=-1)
    for data in (
        "x.parquet",
        frame.lazy(),
        frame.to_dicts(),
        frame.cast(pl.UInt8).cast(pl.String),
        np.asfortranarray(matrix, np.float32),
        np.ma.masked_less(coded.astype(int), 0),
        coded.astype(">i2"),
        coded.astype(np.int8),
        [[1, 0, 2], [0, None, 1], [True, True, False]],
    ):
        assert scoreband.score(data, Path("bank.csv"), missing=-1).equals(expected)
    assert scoreband.score(matrix[0], "bank.csv", lowest_category=0).equals(expected[0])
    assert scoreband.score(matrix[:0], "bank.csv").schema == expected.schema


def test_the_users_array_is_not_changed(folder):
    responses = np.array([[1, 2, 9], [2, 1, 3]], np.int8)
    scoreband.score(responses, "bank.csv", lowest_category=1, omitted=9)
    assert responses.tolist() == [[1, 2, 9], [2, 1, 3]]


def test_pandas_in_gives_pandas_out_with_its_index(folder):
    expected = JOBS["wide.csv"]()
    data = pd.read_csv("wide.csv", dtype={"id": str}, keep_default_na=False, na_values=[""])
    data = data.astype({"q2": "Int64", "q3": "category"}).set_axis([9, 7, 7, 1])
    data["tested"] = pd.to_datetime("2020-03-01")
    result = scoreband.score(data, pd.read_csv("bank.csv"), keep=["tested"])
    assert result.index.tolist() == [9, 7, 7, 1]
    assert result["id"].tolist() == expected["id"].to_list()
    assert result["status"].tolist() == expected["status"].to_list()
    assert result["tested"].equals(data["tested"])
    close(result["theta"], expected["theta"], 0)

    records = scoreband.score(
        pd.read_csv("long.csv", dtype={"id": str}), "bank.csv", lowest_category=0
    )
    assert records["id"].tolist() == ["0007", "b4"]
    series = scoreband.intervals(pd.Series([3, None], index=["x", "y"]), length=3)
    assert series.loc["y", "status"] == "no_responses"


def test_a_pandas_index_holds_item_names_or_raw_scores(folder):
    bank = pd.read_csv("bank.csv", index_col="item")[::-1]
    for items in (bank, bank.rename_axis(None)):
        assert scoreband.score("wide.csv", items).equals(JOBS["wide.csv"]())
    descending = pd.Series([30, 20, 10], index=[2, 1, 0])
    assert scoreband.table(scale=descending)["scale"].to_list() == [10, 20, 30]
    shuffled = pd.read_csv("scale.csv").iloc[[2, 0, 3, 1]]
    for scale in (shuffled, shuffled.set_index("raw")):
        assert scoreband.table(scale=scale).equals(JOBS["scale.csv"]())


def test_the_parameters_present_decide_the_model():
    bank = {"a": [1, 1, 1], "b": [0, 0, 0], "c": [None, 0.2, 0.2], "d": [1, None, 0.9]}
    assert scoreband.read_items(bank, scaling=1).models == ("2pl", "3pl", "4pl")
    assert scoreband.read_items({"b": [0.5]}).models == ("rasch",)
    mirt = scoreband.read_items({"a": [1], "b": [0], "g": [0.25], "u": [0.9]}, scaling=1)
    assert (mirt.c[0], mirt.d[0]) == (0.25, 0.9)


def test_d_is_applied_once(folder):
    bank = scoreband.read_items({"a": [1.0, 0.5], "b": [0, 1]}, scaling=1.7)
    expected = scoreband.score([1, 0], {"a": [1.7, 0.85], "b": [0, 1]}, scaling=1)
    assert scoreband.score([1, 0], bank, scaling=1.7).equals(expected)
    with refused("contradicts"):
        scoreband.score([1, 0], bank, scaling=1)
