"""What each released version wrote still opens, and means the same."""

import shutil

import polars as pl
import pytest
from support import DATA, ROOT, close

import scoreband

RESPONSES = ROOT / "examples" / "responses.csv"


@pytest.mark.parametrize(("version", "more"), [("0_1", {}), ("0_2", {"subscores": "content"})])
def test_settings_and_banks_give_the_stored_scores(version, more, folder):
    shutil.copytree(DATA / f"stored_{version}", folder, dirs_exist_ok=True)
    found = scoreband.score(RESPONSES, settings="rules.toml", lowest_category=0, **more)
    expected = pl.read_csv("scores.csv", schema=found.schema)
    assert found.drop(pl.selectors.float()).equals(expected.drop(pl.selectors.float()))
    close(found.select(pl.selectors.float()), expected.select(pl.selectors.float()), 1e-9)
    assert scoreband.change("scores.csv", found)["difference"][0] == 0


def test_the_other_files_of_0_2(folder):
    shutil.copytree(DATA / "stored_0_2", folder, dirs_exist_ok=True)
    last = pl.read_csv("records.csv").filter(position=4)
    found = scoreband.score("records.csv", "bank.csv", lowest_category=0)
    close(found["theta", "se"], last["theta", "se"], 1e-9)
    assert scoreband.items("saved_bank.csv").write_csv() == (folder / "saved_bank.csv").read_text()
    assert scoreband.change("intervals.xlsx", "intervals.xlsx")["before"][0] == 207
    table = scoreband.table(settings="rules.toml", interval="credible", extend_ends=False)
    columns = ["theta", "theta_low", "scale_high", "raw_low"]
    close(table[columns], pl.read_csv("table.csv")[columns], 1e-9)
