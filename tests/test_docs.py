"""The manual's examples run, and print what it says."""

import re
import shutil
import sys

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language):
    return re.findall(
        f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def blocks(language):
    return [
        pytest.param(block, id=page.name) for page in PAGES for block in blocks_of(page, language)
    ]


@pytest.fixture(autouse=True)
def examples(folder):
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page, "console")], ids=lambda page: page.name
)
def test_commands(page, run, monkeypatch):
    """A page's commands run in turn, so one may read what another wrote."""
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    text = "".join(blocks_of(page, "console"))
    for command, shown in re.findall(r"^\$ scoreband (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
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
