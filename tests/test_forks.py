"""A forked worker works, or fails with the remedy. It never hangs."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, numpy, polars
def attempt(job):
    import scoreband
    ones, bank = numpy.ones((2, 2)), dict(b=[0, 1])
    try:
        return len(eval(job))
    except scoreband.InputError as error:
        return "spawn" if "get_context('spawn')" in str(error) else error
JOBS = [
    "scoreband.score('wide.csv', 'bank.csv')[:2]",
    "scoreband.score(dict(x=[1, None], y=[0, 1]), bank)",
    "scoreband.score([[1, None], [0, 1]], bank)",
    "scoreband.score(ones, bank | dict(item=['x', 'y']))",
    "scoreband.score(ones, bank | dict(item=[7, 9]))",
    "scoreband.score(ones, bank, out='x.csv')",
    "scoreband.intervals([1, 2], length=3)",
    "scoreband.score(ones, bank)",
]
{}
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map_async(attempt, JOBS).get(60))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("parent", "expected"),
    [
        ("", ["2"] * 8),
        ("attempt(JOBS[0])", ["spawn"] * 7 + ["2"]),
        ("attempt(JOBS[-1])", ["spawn"] * 7 + ["2"]),
        ("polars.read_csv('wide.csv')", ["spawn"] * 7 + ["2"]),
    ],
)
def test_a_forked_worker(parent, expected, folder):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(parent)], capture_output=True, text=True
    )
    assert done.stdout.split() == expected, done.stderr
