"""A seed gives one result, wherever the work is done; and long work can be stopped."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import pool, read, refused

from scoreband import simulate

SAMPLED = {"population": "normal:0:1", "simulees": 5000, "estimator": "eap,ml"}
STUDIES = [
    {"length": 10, **SAMPLED},
    {"max_length": 15, "stop_se": 0.4, "randomesque": 3, "max_exposure": 0.3, **SAMPLED},
    {"length": 18, "select": "nearest-b", "interim": "owen", "thetas": "-2:2:5", "exact": True},
]


def same(one, other):
    tables = (getattr(one, name) for name in one.tables), (getattr(other, n) for n in one.tables)
    return all(a is b or a.equals(b) for a, b in zip(*tables, strict=True))


@pytest.fixture(scope="module")
def alone():
    return [simulate(pool(100), **options, threads=1) for options in STUDIES]


def test_threads_and_executors_change_nothing(alone):
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2, spawn) as processes:
        for where in (
            {"threads": 2},
            {"threads": 7},
            {"executor": threads},
            {"executor": processes},
        ):
            for options, expected in zip(STUDIES, alone, strict=True):
                assert same(simulate(pool(100), **options, **where), expected)


def test_another_seed_is_another_sample(alone):
    assert not same(simulate(pool(100), **STUDIES[0], seed=2), alone[0])


@pytest.mark.filterwarnings("default")  # Dask's own
def test_a_dask_cluster_of_two_workers(alone, run):
    from distributed import Client, LocalCluster

    pool(100).write_csv("pool.csv")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address
        for options, expected in zip(STUDIES, alone, strict=True):
            assert same(simulate(pool(100), **options, scheduler=address), expected)
        assert same(simulate(pool(100), **STUDIES[0], executor=client.get_executor()), alone[0])
        line = "--length 10 --population normal:0:1 --simulees 5000 --estimator eap,ml --out s.csv"
        assert run(f"simulate --items pool.csv {line} --scheduler {address}")[0] == 0
        assert read("s.csv")["rmse"].equals(alone[0].summary["rmse"])
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2 and min(done.values()) > 0


def test_an_address_that_is_no_scheduler():
    with refused("Cannot reach a Dask scheduler"):
        simulate(pool(10), length=2, scheduler="nonsense://127.0.0.1:1")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_long_run_shows_progress_and_stops_on_ctrl_c(folder):
    pool(100).write_csv("pool.csv")
    (folder / "out.csv").write_text("earlier")
    line = "-m scoreband simulate --items pool.csv --length 28 --exact --out out.csv"
    with subprocess.Popen(
        [sys.executable, *line.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        seen = b""
        while b"% |" not in seen and process.poll() is None:
            seen += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        seen += process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert seen.endswith(b"Interrupted.\n") and b"Traceback" not in seen
    assert (folder / "out.csv").read_text() == "earlier"
