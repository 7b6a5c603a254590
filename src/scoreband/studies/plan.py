"""What a study of an adaptive test runs, whether by sampling or exactly."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from scoreband.adaptive.engine import Engine
from scoreband.adaptive.paths import Paths
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.status import Status
from scoreband.scales.reporting import LINEAR, THETA, Banded, Issued, Linear, Rules
from scoreband.scoring.corrections import Corrections
from scoreband.scoring.estimators import ESTIMATORS
from scoreband.scoring.method import Estimates, Method

NUMBER_CORRECT = "number-correct"
_TIE = 1e-9  # thetas this close are equal, but for binary arithmetic


class Printed(NamedTuple):
    """One score of some paths as it is issued, in theta's units if it is an estimate of theta."""

    value: Floats
    band: tuple[Floats, Floats] | None
    zone: tuple[Floats, Floats] | None  # the thetas whose true level is the one that it is given
    held: Flags  # whether it is what it is only by a rule for extreme scores


class Plan(NamedTuple):
    engine: Engine
    truth: Engine  # the same, or with the parameters by which simulees really respond
    methods: tuple[Method, ...] = ()  # each scores the same paths
    points: Ints | None = None  # what each term adds to number-correct, if not the bank's own
    rules: Rules = Rules()
    line: Linear | None = None

    @property
    def fits(self) -> tuple[Corrections, ...]:
        """The one that its methods share, if any needs it."""
        return next((method.fitted.each for method in self.methods if method.is_fitted), ())

    def score(self, paths: Paths) -> Iterator[Estimates]:
        for method in self.methods:
            if method.estimator != NUMBER_CORRECT:
                yield self.engine.score(paths, method)
                continue
            raw, nothing = self.raw(paths), np.full(len(paths), np.nan)
            yield Estimates(raw, nothing, nothing, nothing, np.zeros(len(paths), np.uint8))

    def raw(self, paths: Paths) -> Floats:
        points = self.engine.bank.points if self.points is None else self.points
        return np.asarray(points[paths.terms].sum(axis=1, dtype=float))

    def issue(self, scores: Estimates) -> Issued:
        band = Banded(scores.theta, scores.low, scores.high, scores.se)
        return self.rules.issue_with(self.line, THETA, band, scores.status)

    @property
    def studied(self) -> list[tuple[Method, Linear | None]]:
        """Each method's score, and after it any scale that is made from it."""
        lines = [None, self.line] if self.line else [None]
        return [(m, line) for m in self.methods for line in (lines if on_scale(m) else [None])]

    def printed(self, scores: Iterable[Estimates]) -> Iterator[Printed]:
        """From each method's scores, those that are `studied`."""
        for method, found in zip(self.methods, scores, strict=True):
            held = (found.status == Status.AT_BOUND) | (found.status == Status.UNBOUNDED)
            if not on_scale(method):
                yield Printed(found.theta, None, None, held)
                continue
            issued = self.issue(found)
            zone = None if issued.placed is None else self._zones(issued)
            for score, (value, low, high, _) in issued.bands.items():
                if score == LINEAR and self.line:
                    value, *ends = map(self.line.inverse, (value, low, high))
                    low, high = ends if self.line.slope > 0 else ends[::-1]
                if self.rules.digits is not None:  # a band may then end on a true score
                    low, high = low - _TIE, high + _TIE
                band = None if method.interval == "none" else (low, high)
                yield Printed(value, band, zone if score == THETA else None, held)

    def _zones(self, issued: Issued) -> tuple[Floats, Floats]:
        assert issued.placed is not None
        rules, is_scale = self.rules, self.rules.cut_score(issued.bands) == LINEAR
        line = self.line if self.line and is_scale else Linear(1, 0)
        tie = _TIE * abs(line.slope) * (-1 if rules.ties_up else 1)
        edges = line.inverse(np.array([-np.inf, *rules.cuts, np.inf]) + tie)
        levels = rules.levels(issued.placed.value)
        ends = edges[levels], edges[levels + 1]
        return ends if line.slope > 0 else ends[::-1]


def on_scale(method: Method) -> bool:
    """Whether the score estimates theta."""
    return ESTIMATORS[method.estimator].on_theta
