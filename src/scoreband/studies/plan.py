"""What a study of an adaptive test runs, whether by sampling or exactly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scoreband.adaptive.engine import Engine
from scoreband.adaptive.paths import Paths
from scoreband.models.arrays import Flags, Ints
from scoreband.models.status import Status
from scoreband.scoring.estimators import ESTIMATORS
from scoreband.scoring.method import Estimates, Method

NUMBER_CORRECT = "number-correct"


class Plan(NamedTuple):
    engine: Engine
    methods: tuple[Method, ...]  # each scores the same paths
    points: Ints | None = None  # what each term adds to number-correct, if not the bank's own

    def score(self, paths: Paths) -> Iterator[Estimates]:
        for method in self.methods:
            if method.estimator != NUMBER_CORRECT:
                yield self.engine.score(paths, method)
                continue
            points = self.engine.bank.points if self.points is None else self.points
            raw = points[paths.terms].sum(axis=1, dtype=float)
            nothing = np.full(len(paths), np.nan)
            yield Estimates(raw, nothing, nothing, nothing, np.zeros(len(paths), np.uint8))


def on_scale(method: Method) -> bool:
    """Whether the score estimates theta."""
    return ESTIMATORS[method.estimator].on_theta


def held(estimates: Estimates) -> Flags:
    """The scores that are what they are only by a rule for extreme ones."""
    return np.asarray(
        (estimates.status == Status.AT_BOUND) | (estimates.status == Status.UNBOUNDED)
    )
