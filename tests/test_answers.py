"""Keys, strings of answers and withdrawn items."""

from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from support import refused

import scoreband

pytestmark = pytest.mark.usefixtures("folder")
NAMES = ["q1", "q2", "q3", "q4"]
BANK = {"item": NAMES, "b": [-1, 0, 0.5, 1]}
SCORED = {
    "id": ["007", "b", "c"],
    "q1": [1, 0, 0],
    "q2": [1, 1, 0],
    "q3": [0, 1, 0],
    "q4": [1, 0, 1],
}
OPTIONS = "id,q1,q2,q3,q4\n007,B,d,E,C\nb,A,D, a ,B\nc,C,A,B,C\n"


def score(text, bank=BANK, **options):
    Path("x.txt").write_text(text)
    return scoreband.score("x.txt", bank, **options)


@pytest.fixture
def expected():
    return scoreband.score(SCORED, BANK)


@pytest.mark.parametrize(
    "key", ["BDAC", "b,d,a,c", "B D A C", [*"BDAC"], dict(zip(NAMES[::-1], "CADB", strict=True))]
)
def test_a_typed_key(key, expected):
    assert score(OPTIONS, key=key).equals(expected)


@pytest.mark.parametrize(
    "text",
    [
        "BDAC\n",
        "B;D;A;C",
        "B\nD\nA\nC\n",
        "q1,q2,q3,q4\nB,D,A,C\n",
        "Item,Key\nq4,C\nq3,A\nq2,D\nq1,B\n",
        "key\nB\nD\nA\nC\n",
    ],
)
def test_a_key_in_a_file(text, expected):
    Path("key.txt").write_text(text)
    assert score(OPTIONS, key="key.txt").equals(expected)


def test_a_key_in_the_bank_is_used_unless_responses_are_scored(expected):
    letters, digits = BANK | {"key": [*"BDAC"]}, BANK | {"key": [2, 4, 1, 3]}
    numbers = OPTIONS.upper().translate(str.maketrans("ABCDE", "12345")).replace("I4", "id")
    assert score(OPTIONS, letters).equals(expected)
    assert score(numbers, digits).drop("id").equals(expected.drop("id"))
    for bank in (letters, digits):
        assert scoreband.score(SCORED, bank).equals(expected)
    with refused("could be scores or options"):
        scoreband.score([[1, 1, 1, 1]], digits)
    assert scoreband.score([[1, 1, 1, 1]], digits, key="bank")["raw"][0] == 1
    assert scoreband.score([[1, 1, 1, 1]], digits, key="none")["raw"][0] == 4


def test_keyed_and_rated_items_in_wide_and_long_tables():
    bank = {
        "item": ["q1", "q2"],
        "b": [0, None],
        "b1": [None, -1],
        "b2": [None, 1],
        "key": ["A|C", None],
    }
    wide = pl.DataFrame({"id": [*"abcd"], "q1": ["c", "B", "9", "8"], "q2": ["2", "0", "1", "9"]})
    options = {"model": "pcm", "missing": 9, "omitted": 8}
    expected = scoreband.score(
        wide.with_columns(q1=pl.Series([1, 0, 9, 8])), bank, **options, key="none"
    )
    long = wide.unpivot(index="id", variable_name="item", value_name="resp")
    for data in (wide, long):
        assert scoreband.score(data, bank, **options).equals(expected)
    flagged = scoreband.score(long, bank, model="pcm", missing=9, on_error="flag")
    assert flagged["status"].to_list() == ["ok", "ok", "ok", "invalid"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("id,answers\n007,BDEC\nb,ADAB\nc,CABC\n", "BDAC"),
        ("Name;ID;TX_RESP\nAnn Lee;007;BD.C\nBo;b;*DAB\nCyrus;c;CABC\n", "BDAC"),
        ("007 BDEC\nb   ADAB\nc   CABC\n", "BDAC"),
        ("007,1101\nb,0110\nc,0001\n", None),
        ("id,x\n007,1101\nb,0110\nc,0001\n", None),
    ],
)
def test_one_string_for_each_examinee(text, key, expected):
    assert score(text, key=key, ignore="name" if "Name" in text else None).equals(expected)
    assert scoreband.intervals(
        "x.txt", key=key, length=4, ignore="name" if "Name" in text else None
    )["raw"].to_list() == [3, 2, 1]


def test_bare_strings_and_absent_examinees(expected):
    assert score("BDEC\nADAB\nCABC\n", key="BDAC").drop("id").equals(expected.drop("id"))
    assert score("1101\n\n0 10\n")["n_items"].to_list() == [4, 0, 3]
    assert score("id,answers\na,B..C\nb,\n", key="BDAC", missing=".")["n_items"].to_list() == [2, 0]
    assert scoreband.score(["1101", "0110", "0001"], BANK)["theta"].equals(expected["theta"])


def test_withdrawn_items_keep_their_place():
    without = scoreband.score(pl.DataFrame(SCORED).drop("q2"), BANK)
    blank = BANK | {"b": [-1, None, 0.5, 1]}
    strings = "id,answers\n007,BXEC\nb,AXAB\nc,C?BC\n"
    assert score(strings, blank | {"key": [*"BXAC"]}).equals(without)
    assert score(strings, blank, key="B-AC").equals(without)
    assert score(OPTIONS, key="BDAC", withdrawn="q2").equals(without)
    long = pl.DataFrame(SCORED).unpivot(index="id", variable_name="item", value_name="response")
    for data in (SCORED, long):
        assert scoreband.score(data, BANK, withdrawn="Q2").equals(without)
    assert (
        scoreband.score([1, 1, 0, 1], {"b": BANK["b"]}, withdrawn=2)["theta"][0]
        == without["theta"][0]
    )
    summed = scoreband.intervals("x.txt", key="BDAC", withdrawn="q2")
    assert summed.equals(scoreband.intervals({"id": SCORED["id"], "raw": [2, 1, 1]}, length=3))
    with refused("--withdrawn"):
        scoreband.score(SCORED, blank)


def test_kept_columns_are_as_they_were_given():
    frame = pd.DataFrame({"q1": ["B"], "q2": ["A"], "q3": ["A"], "q4": ["C"]}, index=["x"])
    found = scoreband.score(frame, BANK, key="BDAC", keep="q2")
    assert found.loc["x", ["raw", "q2"]].tolist() == [3, "A"]
    assert score(OPTIONS, key="BDAC", keep="q2")["q2"].to_list() == ["d", "D", "A"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (OPTIONS, {"key": "BDA"}, "3 answers.*4 items"),
        (OPTIONS, {"key": "keys/form1.txt"}, "neither a file nor"),
        (OPTIONS, {"key": {"q1": "B"}}, "no row for 'q2'"),
        (OPTIONS, {"key": "bank"}, "column named key"),
        (OPTIONS, {}, "'B' is not a response.*--key"),
        (
            OPTIONS.replace("E", "X"),
            {"key": "BDAC"},
            "row 1.*'X' is not one of the options.*--choices",
        ),
        (OPTIONS, {"key": "BDAC", "choices": "A,B,C,D"}, "'E' is not one of the options"),
        (OPTIONS.replace("q1,q2", "q2,q1"), {"key": "BDAC"}, "different orders"),
        (OPTIONS, {"key": "BDAC", "withdrawn": "q9"}, "names 'q9'"),
        ("id,answers\na,BDAC\nb,BDA\n", {"key": "BDAC"}, "row 2.*one character for each of 4"),
        ("id,x,y\na,BDAC,BDAC\n", {"key": "BDAC"}, "--string-column"),
        ("id,answers\na,11.1\n", {}, "'.' is not a response"),
    ],
)
def test_what_is_unclear_is_refused(text, options, message):
    with refused(message):
        score(text, **options)


def test_a_typed_key_needs_the_columns_in_order():
    with refused("out of numerical order"):
        scoreband.intervals({"q2": ["A"], "q1": ["B"]}, key="AB")


def test_a_banks_key_never_rescores_what_is_already_scored():
    digits = BANK | {"key": [2, 4, 1, 3]}
    rows = [[1, 1, 1, 1], [0, 1, 0, 1], [9, 0, 1, 1]]
    assert scoreband.score(rows, digits, on_error="flag")["raw"].to_list() == [4, 2, None]
    with refused("could be scores or options"):
        scoreband.score([[1, 2, 2, 1]], digits, lowest_category=1)
    rated = {"b1": [-1, -1], "b2": [0, 0], "b3": [1, 1], "key": [1, 2]}
    options = {"model": "pcm", "lowest_category": 1}
    assert scoreband.score([[3, 4]], rated, **options)["raw"][0] == 7
    with refused("not a right/wrong item"):
        scoreband.score([[3, 4]], rated, **options, key="12")


def test_the_mark_of_a_withdrawn_item_is_no_option():
    with refused("X for 'q2', which often marks a withdrawn item"):
        score(OPTIONS, key="BXAC")
    with refused("8 is not one of the options"):
        scoreband.intervals([[1, 2, 8]], key="193", withdrawn=2)
    with refused("--withdrawn needs item responses"):
        scoreband.intervals({"raw": [2]}, length=3, withdrawn=2)


def test_short_ids_keep_their_zeros_without_a_header():
    assert score("07 BDEC\n12 ADAB\n", key="BDAC")["id"].to_list() == ["07", "12"]
