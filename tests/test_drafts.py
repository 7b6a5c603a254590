"""A run's outputs are all put in place or none is, and nothing temporary outlives it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import refused

import scoreband
from scoreband.io.drafts import Destination, Outputs, check

pytestmark = pytest.mark.usefixtures("folder")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
CSV = (".csv",)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def fill(outputs):
    outputs.remove(Path("raw.csv"))
    outputs.make_folder(Path("tables"))
    for name in ("wide.csv", "tables/new.csv", "pages/scores.csv", "long.csv"):
        with outputs.file(Path(name)) as file:
            file.write(b"new")
    with outputs.folder(Path("pages")) as draft:
        (draft / "1.html").write_text("new")


def start(program, **options):
    Path("tmp").mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(Path("tmp").resolve())}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes | options)


def test_all_is_put_in_place_at_the_end():
    expected = everything() | dict.fromkeys(map(Path, ["tables", "pages"]), False)
    for name in ("wide.csv", "long.csv", "tables/new.csv", "pages/scores.csv", "pages/1.html"):
        expected[Path(name)] = b"new"
    del expected[Path("raw.csv")]
    with Outputs() as outputs:
        fill(outputs)
        assert Path("raw.csv").exists() and Path("wide.csv").read_bytes() != b"new"
    assert everything() == expected
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("step", range(6))
def test_a_failed_rename_undoes_the_earlier_ones(step, links, monkeypatch):
    before, replace, calls = everything(), Path.replace, iter(range(99))

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(
        Path, "replace", lambda *a: (refuse if next(calls) == step else replace)(*a)
    )
    if not links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    with refused("Permission denied. Nothing was changed"), Outputs() as outputs:
        fill(outputs)
    assert everything() == before


def test_what_cannot_be_undone_is_said_and_kept(monkeypatch):
    earlier, replace, calls = Path("raw.csv").read_bytes(), Path.replace, iter(range(99))

    def once(*paths):
        if next(calls):
            raise PermissionError(13, "Permission denied")
        return replace(*paths)

    monkeypatch.setattr(Path, "replace", once)
    with refused("cannot be undone: [^;]*raw.csv was changed"), Outputs() as outputs:
        fill(outputs)
    assert earlier in everything().values()


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ([("--out", "a.csv", CSV), ("--records", "./a.csv", CSV)], "by --out and --records"),
        ([("--tables", "a.csv"), ("--out", "a.csv", CSV)], "Two results"),
        ([("--out", "p/a.csv", CSV)], "its folder does not exist"),
        ([("--tables", "raw.csv")], "not a folder"),
        ([("--individual", ".", (), True)], "new or empty folder"),
        ([("--tables", "."), ("--tables", "wide.csv", CSV)], "is an input"),
        ([("--out", "x" * 300 + ".csv", CSV)], "Choose another --out"),
    ],
)
def test_destinations_are_checked_together(wanted, message):
    if os.name != "posix" and len(wanted[0][1]) > 255:
        pytest.skip("the limit differs")
    with refused(message):
        check(
            [Destination(option, Path(path), *rest) for option, path, *rest in wanted], ["wide.csv"]
        )


def test_pages_share_their_folder_with_the_scores(monkeypatch):
    scoreband.intervals("raw.csv", length=3, individual="p", out="p/scores.csv")
    Path("here").mkdir()
    monkeypatch.chdir("here")
    scoreband.intervals("../raw.csv", length=3, individual=".", out="scores.csv")
    assert len(everything()) == 4
    assert {*everything()} == {Path(path.name) for path in Path("../p").iterdir()}


@posix
@pytest.mark.parametrize("out", ["tables='t', out='wide.csv'", "out='x.xlsx'", "tables='.'"])
def test_a_full_disk_changes_nothing(out):
    Path("tmp").mkdir()
    Path("summary.csv").write_text("earlier")
    before = everything()
    program = f"""
import resource, scoreband, scoreband.io.output, xlsxwriter
scoreband.coverage(length=5)
resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))
scoreband.coverage(length=200, {out})
"""
    with start(program) as process:
        assert b"Nothing was changed" in process.communicate()[1]
    assert everything() == before


ENDLESS = """
import itertools, signal, sys, pathlib, polars as pl
from scoreband.io.drafts import Outputs
from scoreband.io.output import write_table
{}
def parts():
    for n in itertools.count():
        if n == 3:
            print(flush=True)
        yield pl.DataFrame({{"id": range(100_000)}})
        if n == 3 and {!r}.endswith("xlsx"):
            return
with Outputs() as outputs:
    outputs.make_folder(pathlib.Path("new"))
    write_table(parts(), pathlib.Path({!r}), outputs)
"""


@posix
@pytest.mark.parametrize(
    ("name", "handler", "status"),
    [
        ("wide.csv", "", -signal.SIGTERM),
        ("x.parquet", "", -signal.SIGTERM),
        ("x.xlsx", "", -signal.SIGTERM),
        ("x.parquet", "signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))", 7),
    ],
)
def test_sigterm_leaves_nothing(name, handler, status):
    Path("tmp").mkdir()
    before = everything()
    with start(ENDLESS.format(handler, name, name)) as process:
        try:
            process.stdout.readline()
            while name == "x.xlsx" and process.poll() is None and not [*Path("tmp").glob("*/*")]:
                time.sleep(0.01)
            assert [*Path().glob(".scoreband-*")]
            process.terminate()
            assert process.wait(30) == status
        finally:
            process.kill()
    assert everything() == before


@posix
def test_standard_input_is_held_in_a_file_with_no_name():
    program = "import scoreband.cli as c; c.main('intervals - --length 3 --out x.csv'.split())"
    with start(program) as process:
        process.stdin.write(b"1\n" * 1_000_000)  # more than a pipe holds, so it is being copied
        process.stdin.flush()
        assert not [*Path("tmp").iterdir()]
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM


@posix
def test_the_end_of_a_forked_worker_leaves_the_drafts_alone():
    program = """
import os, pathlib, signal
from scoreband.io.drafts import Outputs
with Outputs() as outputs, outputs.file(pathlib.Path("x.csv")) as file:
    if not (child := os.fork()):
        signal.raise_signal(signal.SIGTERM)
    os.waitpid(child, 0)
    file.write(b"new")
"""
    with start(program) as process:
        process.communicate()
    assert Path("x.csv").read_text() == "new"
