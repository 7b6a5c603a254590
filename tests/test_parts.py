"""A file is read alike whatever its size, and wherever its first odd cell is."""

import io
import random
from pathlib import Path

import numpy as np
import pytest
from support import close, refused

import scoreband
from scoreband import InputError
from scoreband.io.delimited import read_delimited
from scoreband.io.examinees import Roles
from scoreband.io.sheet import ROW_NAMES

pytestmark = pytest.mark.usefixtures("folder")
ODD = ["007", "+5", "-0", "101", "-12", " 1", "1.0", '"1"', ' "a,b"', '"a\nb"', '5"', '""', " x"]


def read(text, size, **roles):
    """Each column's cells, or the error."""
    columns = {}
    try:
        for sheet in read_delimited(io.StringIO(text), "x", Roles(**roles).expect(), size):
            for name in sheet.columns:
                cells = sheet.written(name) if name == "kept" else sheet.text(name)
                columns.setdefault(name, []).extend(cells)
    except InputError as error:
        return str(error)
    return columns


def test_any_part_size_gives_the_same_cells():
    chance, refusals = random.Random(1), 0
    for _ in range(60):
        rows = [["", str(n), *chance.choices(["0", "1", ""], k=3)] for n in range(80)]
        for _ in range(chance.randrange(5)):
            chance.choice(rows)[chance.randrange(5)] = chance.choice(ODD)
        lines = [",".join(row) for row in rows]
        lines.insert(chance.randrange(81), chance.choice(["", ",,,,", ",a,1,1,1", ",a,1"]))
        header = chance.choice(["Title\n\n,id,q1,q2,kept", ",pupil,q1,q2,kept"])
        text = "\n".join([header, *lines]) + chance.choice(["", "\n", "\n\n\n"])
        whole = read(text, -1, keep=["kept"])
        refusals += isinstance(whole, str)
        for size in (chance.randrange(20, 100), 400):
            assert read(text, size, keep=["kept"]) == whole
    assert 0 < refusals < 30


@pytest.mark.parametrize("header", ["q1,q2\n", ""])
@pytest.mark.parametrize("cell", ["007", "+5", "-0", "-07", "101", "-12"])
def test_a_cell_is_as_it_was_written_wherever_it_is(cell, header):
    for row in (1, 70, 199):
        text = header + "1,0\n" * row + f"1,{cell}\n" + "1,0\n" * (199 - row)
        for size in (-1, 200):
            assert [*read(text, size).values()][1][row] == cell


def test_spaces_in_a_string_of_answers_survive_an_empty_line():
    for gap in ("", "\n"):
        assert read(f"id,kept\na, BC\n{gap}b,ABC\n", -1)["kept"] == [" BC", "ABC"]


def test_row_names_that_start_late():
    found = read(",q1\n" + ",1\n" * 100 + "last,0\n", 50)
    assert found[ROW_NAMES] == [None] * 100 + ["last"]


def test_a_table_that_starts_after_many_empty_lines():
    assert read("\n" * 100 + "id,q1\na,1\n", 20) == {"id": ["a"], "q1": ["1"]}


def test_the_decimal_mark_is_that_of_the_whole_file(monkeypatch):
    monkeypatch.setattr("scoreband.io.sources.BLOCK_CHARACTERS", 200)
    start = "q1\tmean\n" + "1\t1,250\n" * 100
    Path("x.csv").write_text(start + "1\t0,5\n")
    found = scoreband.score("x.csv", "bank.csv", prior="normal:mean:1")
    given = scoreband.score({"q1": [1]}, "bank.csv", prior="normal:1.25:1")
    close(found["theta"][0], given["theta"][0], 1e-6)
    Path("x.csv").write_text("q1\tmean\n1\t0,5\n" + start[8:] + "1\t0,5\n" * 100 + "1\t0.5\n")
    with refused("thousands separator"):
        scoreband.score("x.csv", "bank.csv", prior="normal:mean:1")


def test_a_very_wide_file():
    names = [f"question_{n}" for n in range(13_200)]
    cells = np.random.default_rng(0).integers(2, size=(2, len(names)))
    lines = [names, *cells.astype(str)]
    Path("x.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    (sheet,) = read_delimited(io.StringIO(Path("x.csv").read_text()), "x", Roles().expect(names))
    assert sheet.columns == names and (sheet.block(names)(slice(None)) == cells).all()


@pytest.mark.parametrize("first", ["q1", "A1"])
def test_a_key_of_b_is_no_header(first):
    Path("x.csv").write_text(f"Question,Disc,Diff,Ans\n{first},1.2,0.5,B\nq2,0.8,-1,E\n")
    with refused("'Disc'"):
        scoreband.items("x.csv")


def test_an_item_in_a_long_table_is_no_header():
    text = "person,question,mark\n1,q1,1\n1,q2,0\n"
    (sheet,) = read_delimited(io.StringIO(text), "x", Roles().expect(["q1", "q2"]))
    assert (sheet.columns, len(sheet)) == (["person", "question", "mark"], 2)


@pytest.mark.parametrize("header", ["item,key", "key", "Item,Correct answer\n"])
def test_a_key_with_only_a_header(header):
    Path("key.csv").write_text(header)
    with refused("key.csv has a header but no answers"):
        scoreband.score({"q1": ["A"], "q2": ["B"]}, "bank.csv", key="key.csv")
