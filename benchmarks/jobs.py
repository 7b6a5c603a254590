"""Whole jobs, small and large, from Python and from a shell: `python benchmarks/jobs.py`."""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import workloads
from workloads import seconds

import scoreband

SIZES = [(100_000, 50), (1_000_000, 50), (100_000, 200), (100_000, 500), (100_000, 2000)]


def scaling():
    print("| Examinees | Items | EAP | ML | WLE | Working memory |\n" + "|--:" * 6 + "|")
    for rows, length in SIZES:
        workload = workloads.fixed_form(10_000, length)
        responses = np.tile(workload.matrix.astype(np.int8), (rows // 10_000, 1))
        bank = scoreband.read_items(workload.items)
        scoreband.score(responses[:1], workload.items, estimator="wle")  # loads the kernels
        tracemalloc.start()
        result = scoreband.score(responses, bank, estimator="wle")
        memory = tracemalloc.get_traced_memory()[1] - result.drop("id", "status").estimated_size()
        tracemalloc.stop()
        times = [
            seconds(partial(scoreband.score, responses, bank, estimator=name), 2)
            for name in ("eap", "ml", "wle")
        ]
        cells = " | ".join(f"{1000 * time:,.0f} ms" for time in times)
        print(f"| {rows:,} | {length:,} | {cells} | {memory / 1e6:.0f} MB |")


def whole_jobs(folder):
    def shell(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    imports = seconds(partial(shell, "-c", "import numpy, scipy.special, polars"))
    print(f"\nImporting NumPy, SciPy and polars alone takes {imports:.2f} s.\n")
    print("| Job, from CSV to CSV | Examinees | Function | Command |\n|---" + "|--:" * 3 + "|")
    data, items, scale, out = (folder / f"{name}.csv" for name in ("data", "items", "scale", "out"))
    pl.DataFrame({"raw": range(41), "scale": 100 + np.arange(41) ** 1.3}).write_csv(scale)
    for rows in (30, 10_000, 1_000_000):
        workload = workloads.fixed_form(rows, 40, seed=9)
        workload.items.write_csv(items)
        responses = pl.DataFrame(workload.matrix, list(workload.items["item"]), orient="row")
        responses.with_row_index("id").write_csv(data)
        for command, option, path in [("intervals", "scale", scale), ("score", "items", items)]:
            call = partial(getattr(scoreband, command), data, out=out, **{option: path})
            line = partial(
                shell, "-m", "scoreband", command, data, f"--{option}", path, "--out", out
            )
            times = f"{seconds(call, 2):.3f} s | {seconds(line, 2):.2f} s"
            print(f"| `{command}`, 40 items | {rows:,} | {times} |")

    bank = scoreband.read_items(items)
    one = seconds(partial(scoreband.score, workload.matrix[0], bank), 200)
    print(f"\nOne examinee, with the bank already read: {1000 * one:.2f} ms.")


if __name__ == "__main__":
    scaling()
    with tempfile.TemporaryDirectory() as name:
        whole_jobs(Path(name))
