"""The manual's examples run, and print what it says."""

import re
import shutil
import sys

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in pattern.findall(page.read_text("utf-8"))
    ]


@pytest.fixture(autouse=True)
def examples(folder):
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)


@pytest.mark.parametrize("block", blocks("console"))
def test_commands(block, run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for command, shown in re.findall(r"^\$ scoreband (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
        status, out, _ = run(command)
        assert status == 0
        assert out == shown or not shown


@pytest.mark.parametrize("block", blocks("python"))
def test_python(block, capsys):
    exec(block, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("block", blocks("toml"))
def test_settings(block, folder):
    assert block == (folder / "rules.toml").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
