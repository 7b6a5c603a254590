"""Workbooks, statistics packages and standard input; large files; damaged files."""

import io
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from conftest import FILES
from samples import BANKS
from support import close, pool, refused

import scoreband
from scoreband import InputError

pytestmark = pytest.mark.usefixtures("folder")
WIDE = [
    ["id", "q1", "q2", "q3"],
    ["0007", 1, 0, 2],
    ["NA", 0, None, "1"],
    ["Zoë", True, 1.0, 0],
    ["b4"],
]


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)  # with its first sheet empty
    return name


def test_a_sheet_is_read_as_its_csv_is():
    expected = scoreband.score("wide.csv", "bank.csv")
    untidy = [
        [],
        [None, "Spring\nresults"],
        [],
        *([None, *row] for row in WIDE[:3]),
        [],
        *([None, *row] for row in WIDE[3:]),
    ]
    for rows in (WIDE, untidy):
        assert scoreband.score(workbook("x.xlsx", Data=rows), "bank.csv").equals(expected)
    workbook("x.xlsx", Data=[[], *WIDE, ["bad", 1, 7, 0]])
    with refused(r"line 7.*id 'bad', column 'q2': 7"):
        scoreband.score("x.xlsx", "bank.csv")


@pytest.mark.parametrize("cell", ["#DIV/0!", "#REF!", "#VALUE!", "#N/A", "=1-0", "see note"])
def test_a_late_cell_that_is_no_number_is_not_a_blank(cell):
    workbook("x.xlsx", Data=[["id", "q1"], *([n, 1] for n in range(1500)), [1500, cell]])
    with refused("1502"):
        scoreband.score("x.xlsx", "bank.csv")


def test_sheets_are_chosen_and_never_guessed():
    bank = [["item", "b"], ["q1", 1 / 3], ["q2", 1e-11]]
    workbook("x.xlsx", Autumn=[["q1", "q2"], [1, 0]], Spring=[["q1", "q2"], [1, 1]], Items=bank)
    found = scoreband.score("x.xlsx", "x.xlsx", sheet="spring", items_sheet="Items")
    assert found.equals(scoreband.score([[1, 1]], {"b": [1 / 3, 1e-11]}))
    close(scoreband.items("x.xlsx", sheet="Items")["b"], [1 / 3, 1e-11], 1e-16)
    for sheet, message in (
        (None, "several sheets. Set --sheet to one of 'Autumn', 'Spring'"),
        ("June", "no sheet 'June'"),
    ):
        with refused(message):
            scoreband.score("x.xlsx", "bank.csv", sheet=sheet)


@pytest.mark.parametrize("kind", ["sav", "dta", "xpt"])
def test_statistics_packages(kind):
    frame = pd.DataFrame(
        {"id": [7.0, 12.0], "name": ["Zoe", ""], "q1": [1.0, 0.0], "q3": [0.0, np.nan]}
    )
    getattr(pyreadstat, f"write_{kind.replace('xpt', 'xport')}")(frame, f"x.{kind}")
    expected = scoreband.score({"id": [7, 12], "q1": [1, 0], "q3": [0, None]}, "bank.csv")
    assert scoreband.score(f"x.{kind}", "bank.csv", ignore="name").equals(expected)


def test_a_declared_missing_value_must_be_explained():
    frame = pd.DataFrame({"q1": [1.0, 8.0], "q3": [0.0, 2.0]})
    pyreadstat.write_sav(frame, "x.sav", missing_ranges={"q1": [8]})
    pyreadstat.write_dta(frame.replace(8, "a"), "x.dta", missing_user_values={"q1": ["a"]})
    for name, code in (("x.sav", 8), ("x.dta", "a")):
        with refused(r"row 2, column 'q1'.*--missing.*--omitted"):
            scoreband.score(name, "bank.csv")
        assert scoreband.score(name, "bank.csv", omitted=code)["n_items"].to_list() == [2, 2]
        assert scoreband.score(name, "bank.csv", missing=code)["n_items"].to_list() == [2, 1]
    pyreadstat.write_sav(pd.DataFrame({"raw": [9.0, 12.0]}), "x.sav", missing_ranges={"raw": [9]})
    with refused("declared missing"):
        scoreband.intervals("x.sav", length=40)


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES["wide.csv"].encode("utf-16")))
    )
    Path("bank16.csv").write_text(FILES["bank.csv"], "utf-16")
    assert (
        run("score - --items bank16.csv --encoding utf-16")[:2]
        == run("score wide.csv --items bank.csv")[:2]
    )
    assert "standard input is empty" in run("score - --items bank.csv")[2]


@pytest.fixture
def small_parts(monkeypatch):
    def shrink():
        monkeypatch.setattr("scoreband.io.sources.BLOCK_CHARACTERS", 3000)
        monkeypatch.setattr("scoreband.io.sources.BLOCK_CELLS", 4000)

    return shrink


def large(rows=1000):
    random, names = np.random.default_rng(1), [f"i{n}" for n in range(6)]
    cells = pl.DataFrame(random.integers(2, size=(rows, 6)), names)
    notes = ['two\n"lines"' if n % 7 == 0 else None if n > 600 else "text" for n in range(rows)]
    return cells.with_columns(id=pl.Series([f"{n:05}" for n in range(rows)]), note=pl.Series(notes))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    "line",
    [
        "score {} --items pool.csv --keep note --subscores content --cuts 0",
        "score {} --items pool.csv --ignore id --id-column note --estimator ml",
        "intervals {} --length 6 --interval overall --norms stanine",
        "intervals {} --items pool.csv --key 110100 --choices 0,1 --withdrawn i3",
    ],
)
def test_a_file_read_in_parts_gives_what_it_gives_whole(line, suffix, run, small_parts):
    pool(6).write_csv("pool.csv")
    getattr(large(), f"write_{suffix}")(f"x.{suffix}")
    line = line.format(f"x.{suffix}")
    whole = run(line)
    assert whole[0] == run(f"{line} --out whole.parquet")[0] == 0
    small_parts()
    status, out, err = run(line)
    assert (status, sorted(err.splitlines())) == (0, sorted(whole[2].splitlines()))
    for kind in ("csv", "parquet", "xlsx"):
        assert run(f"{line} --out parts.{kind}")[0] == 0
    assert Path("parts.csv").read_text() == out
    one, other = pl.read_parquet("parts.parquet"), pl.read_parquet("whole.parquet")
    assert one.drop(pl.selectors.float()).equals(other.drop(pl.selectors.float()))
    close(one.select(pl.selectors.float()), other.select(pl.selectors.float()), 1e-12)
    assert openpyxl.load_workbook("parts.xlsx").active.max_row == 1001


def test_what_only_the_whole_file_can_tell(small_parts):
    small_parts()
    Path("x.csv").write_text("q3\n" + "1\n2\n" * 3000 + "\n0\n" + "\n" * 9000)
    found = scoreband.score("x.csv", "bank.csv")
    assert found["id"].to_list() == [*range(1, 6003)] and found["status"][-2] == "no_responses"
    Path("x.csv").write_text("q3\n" + "1\n2\n" * 3000)
    with refused("--lowest-category"):
        scoreband.score("x.csv", "bank.csv")
    large().drop("note").unpivot(index="id", variable_name="item", value_name="resp").write_csv(
        "x.csv"
    )
    close(
        scoreband.score("x.csv", pool(6))["theta"],
        scoreband.score(large(), pool(6))["theta"],
        1e-12,
    )


@pytest.mark.parametrize("out", ["", "--out out.csv", "--out out.parquet", "--out out.xlsx"])
def test_a_bad_last_row_leaves_nothing(out, run, small_parts, folder):
    small_parts()
    Path("x.csv").write_text("id,q1\n" + "a,1\n\n" * 2000 + "z,5\n")
    earlier = Path(out[6:] or "other")
    earlier.write_text("earlier")
    before = {*folder.iterdir()}
    status, printed, err = run(f"score x.csv --items bank.csv {out}")
    assert (status, printed) == (2, "") and "row 2001 (line 4002), id 'z'" in err
    assert earlier.read_text() == "earlier" and {*folder.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_full_disk_leaves_the_earlier_output(suffix):
    large(20_000).write_csv("x.csv")
    Path(f"out.{suffix}").write_text("earlier")
    program = (
        "import resource, sys, scoreband.cli, scoreband.io.sources as s; s.BLOCK_CHARACTERS = "
        "50000;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000));"
        f"sys.exit(scoreband.cli.main('intervals x.csv --length 6 --out out.{suffix}'.split()))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (
        done.returncode == 2
        and "Nothing was changed" in done.stderr
        and "Traceback" not in done.stderr
    )
    assert Path(f"out.{suffix}").read_text() == "earlier"


def damaged(content, chance):
    at, to = sorted(chance.randrange(len(content) + 1) for _ in range(2))
    junk = chance.choice(
        [b"", b"\n", b",", b'"', b"-", b"9", b".", b" ", b"\t", b";", b"\xff", b"e", b"0", b"x"]
    )
    return chance.choice(
        [
            content[:at],
            content[:at] + junk + content[at + 1 :],
            content[:at] + junk + content[at:],
            content[:at] + content[to:],
        ]
    )


@pytest.mark.parametrize("name", BANKS)
def test_damaged_parameters_give_a_sound_bank_or_our_own_error(name):
    text, options, *_ = BANKS[name]
    chance, refused = random.Random(name), 0
    for _ in range(int(os.environ.get("SCOREBAND_MUTATIONS", 60))):
        Path("x.txt").write_bytes(damaged(text.encode(), chance))
        try:
            table = scoreband.items("x.txt", **options)
        except InputError:
            refused += 1
        else:
            assert scoreband.items(table).equals(table)
    assert refused > 10


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta"])
def test_a_file_cut_short_is_refused_or_whole(suffix):
    frame = pd.DataFrame({"id": range(50), "q1": [1.0, 0.0] * 25})
    writers = {
        "xlsx": lambda name: frame.to_excel(name, index=False),
        "parquet": pl.DataFrame(frame.to_dict("list")).write_parquet,
        "sav": lambda name: pyreadstat.write_sav(frame, name),
        "dta": lambda name: pyreadstat.write_dta(frame, name),
    }
    writers[suffix](path := Path(f"x.{suffix}"))
    content, expected = path.read_bytes(), scoreband.score(path, "bank.csv")
    for length in range(0, len(content), len(content) // 40):
        path.write_bytes(content[:length])
        try:
            assert scoreband.score(path, "bank.csv").equals(expected)
        except InputError as error:
            assert path.name in str(error)


def test_a_file_that_is_piped_in_is_not_overwritten(run, monkeypatch):
    with Path("wide.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "is an input" in run("score - --items bank.csv --out wide.csv")[2]
