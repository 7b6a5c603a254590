"""The studies of fixed tests, warm: `python benchmarks/evidence.py`."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from workloads import seconds

import scoreband

PAPER = runpy.run_path(Path(__file__).parents[1] / "examples" / "lee_brennan_kolen.py")["study"]
LEVELS = iter(np.linspace(0.9, 0.95, 50))  # a new one each time, because tables are remembered


def main():
    items, sample = workloads.three_pl(np.random.default_rng(1), 60), {"simulees": 1000}
    form = workloads.fixed_form(1_000_000)
    jobs = {
        "The paper's whole study, exact": lambda: [PAPER(length) for length in (34, 17)],
        "The same, by Monte Carlo": lambda: [PAPER(length, **sample) for length in (34, 17)],
        "The calibrated interval, 200 items": lambda: scoreband.table(
            length=200, interval="calibrated", level=next(LEVELS)
        ),
        "`coverage` of every interval, 1,000 items": partial(scoreband.coverage, length=1000),
        "`coverage`, 60 IRT items": partial(scoreband.coverage, items=items),
        "`classify`, 60 IRT items": partial(
            scoreband.classify, items=items, cuts=[25, 35, 45], cuts_on="raw"
        ),
        "`precision`, a million examinees by 50 items": partial(
            scoreband.precision, responses=form.matrix
        ),
    }
    print("| Job | Time |\n|---|--:|")
    for name, job in jobs.items():
        print(f"| {name} | {seconds(job, 3):.3f} s |")


if __name__ == "__main__":
    main()
