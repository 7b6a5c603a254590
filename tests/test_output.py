"""Files are whole or absent, at full precision, and users' text stays text."""

import os
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from support import close, refused

import scoreband
from scoreband.io.output import aligned

HOSTILE = {
    "id": ["=1+1", "@x", "-12", "0007", "\x1b[2J"],
    "raw": [0, 1, 2, 3, None],
    "=k": ["+a"] * 5,
}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_full_precision(folder, suffix):
    result = scoreband.score("wide.csv", "bank.csv", estimator="ml", out=f"out.{suffix}")
    if suffix == "parquet":
        saved = pl.read_parquet("out.parquet")
    else:
        separator = "\t" if suffix == "tsv" else ","
        saved = pl.read_csv(f"out.{suffix}", separator=separator, schema=result.schema)
    assert saved.equals(result)


def test_formulas_are_escaped_in_csv_and_counted(folder, caplog):
    caplog.set_level("INFO", "scoreband")
    result = scoreband.intervals(HOSTILE, length=3, keep="=k", out="out.csv")
    saved = pl.read_csv("out.csv", infer_schema=False)
    assert saved["id"].to_list()[:4] == ["'=1+1", "'@x", "-12", "0007"]
    assert saved["'=k"][0] == "'+a"
    assert result["id"].to_list() == HOSTILE["id"]
    assert "runs them: 8." in caplog.text
    assert "\x1b" not in aligned(result)


def test_excel_cells_are_strings_and_numbers(folder):
    result = scoreband.intervals(HOSTILE, items={"b": [0, 1, 2]}, estimator="tcc", out="out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.value for cell in header] == result.columns
    assert [(row[0].value, row[0].data_type) for row in rows[:4]] == [
        (text, "s") for text in HOSTILE["id"][:4]
    ]
    close([row[5].value for row in rows], result["theta"], 1e-14)


def test_too_many_rows_for_excel_is_an_error_not_a_cut(folder):
    with refused("does not fit in Excel"):
        scoreband.intervals(pl.zeros(1_048_576, eager=True), length=3, out="out.xlsx")
    assert not [*folder.glob("*out.xlsx*")]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_file(run, folder, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    Path("out.csv").write_text("earlier")
    before = set(folder.iterdir())
    monkeypatch.setattr(os, "fsync", fail)
    assert run("table --length 5 --out out.csv")[0] in (2, 130)
    assert (Path("out.csv").read_text(), set(folder.iterdir())) == ("earlier", before)


@pytest.mark.parametrize("out", ["wide.csv", "./bank.csv", "link.csv", "none/x.csv", "x.docx"])
def test_an_input_is_never_overwritten(run, out):
    os.link("wide.csv", "link.csv")
    before = Path("wide.csv").read_bytes(), Path("bank.csv").read_bytes()
    status, _, err = run(f"score wide.csv --items bank.csv --out {out}")
    assert (status, Path(out).name in err) == (2, True)
    assert (Path("wide.csv").read_bytes(), Path("bank.csv").read_bytes()) == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private(folder):
    Path("out.csv").touch(0o600)
    scoreband.table(length=5, out="out.csv")
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600
