"""Calibration beside PyPI's mirt, in one run: `python benchmarks/calibration.py`."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import mirt
import numpy as np
import polars as pl
from large import measured
from scipy import special
from workloads import seconds

import scoreband

QUICK = {"n_quadpts": 41, "accelerate": "squarem", "tol": 1e-2}
# Examinees, items, our model, items answered, and the peer's fastest call that converges.
WORKLOADS = {
    "2PL, 20,000 by 40": (20_000, 40, "2pl", 40, {"model": "2PL", **QUICK}),
    "3PL, 20,000 by 40, no prior": (
        20_000, 40, "3pl", 40, {"model": "3PL", "n_quadpts": 31, "accelerate": "none", "tol": 1e-4},
    ),
    "Graded, 5,000 by 20, 5 categories": (
        5_000, 20, "grm", 20, {"model": "GRM", "n_quadpts": 61, "accelerate": "squarem",
        "tol": 1e-4},
    ),
    "2PL, 20,000 answering 30 of 300": (20_000, 300, "2pl", 30, {"model": "2PL", **QUICK}),
}  # fmt: skip


def responses(random, count, items, model, answered):
    """-1 for an item that was not presented."""
    a, b = random.lognormal(0.2, 0.3, items), random.normal(size=items)
    steps = [-1.2, -0.4, 0.4, 1.2] if model == "grm" else [0]
    c = random.uniform(0.1, 0.25, items) * (model == "3pl")
    thetas, draws = random.normal(size=(count, 1)), random.random((count, items))
    codes = sum(draws < c + (1 - c) * special.expit(a * (thetas - b - step)) for step in steps)
    if answered < items:
        codes[random.random((count, items)).argsort(axis=1) >= answered] = -1
    return codes


def beside_mirt():
    print(
        "| Workload | mirt | Scoreband | Ratio | Log-likelihood, less mirt's |\n|---|" + "--:|" * 4
    )
    for name, (*shape, arguments) in WORKLOADS.items():
        data, model = responses(np.random.default_rng(7), *shape), shape[2]
        prior = {"guessing_prior": "none"} if model == "3pl" else {}
        ours = partial(scoreband.calibrate, data, model=model, missing=-1, **prior)
        theirs = partial(mirt.fit_mirt, data, compute_standard_errors=True, **arguments)
        gain = ours().model["value"][0] - theirs().log_likelihood
        own, other = seconds(ours, 5), seconds(theirs, 2)
        print(f"| {name} | {other:.2f} s | {own:.3f} s | {other / own:.1f}x | {gain:+.3f} |")


def million():
    """Whole commands, from CSV, with fit. This comes first, while this process is still small."""
    print("| A million by 50 | Time | Peak memory |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder) / "responses.csv", Path(folder) / "out.csv"
        measured(__file__, "--write", data)
        for job in ("calibrate --model 2pl", "calibrate --model 3pl", "itemstats"):
            took, memory = measured("-m", "scoreband", *job.split(), data, "--out", out)
            print(f"| `{job}` | {took:.1f} s | {memory:.0f} MiB |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        codes = responses(np.random.default_rng(8), 1_000_000, 50, "3pl", 50)
        pl.DataFrame(codes, [f"q{n}" for n in range(50)]).write_csv(sys.argv[2])
    else:
        million()
        print()
        beside_mirt()
