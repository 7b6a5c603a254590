"""What has been fitted to a design: the debiased score's conversion, and critical values."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Memo


@dataclass(frozen=True, eq=False)
class Debiasing:
    """A rising, piecewise-linear conversion of EAP, and how it does at each of some thetas."""

    eap: Floats  # the knots
    score: Floats
    widening: Floats  # at each knot, the score's SE over the posterior SD
    thetas: Floats
    bias: Floats
    rmse: Floats
    tolerance: float  # the bias that counts as none

    def convert(self, eap: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """Beyond the knots, a score keeps the shift that it has at the last."""
        # One search for the knots serves both parts of a complex number.
        both = np.interp(eap, self.eap, self.score - self.eap + 1j * self.widening)
        return eap + both.real, sd * both.imag

    @property
    def unbiased(self) -> tuple[float, float] | None:
        """The widest range of thetas in which the bias is within the tolerance."""
        steps = np.diff(np.abs(self.bias) <= self.tolerance, prepend=False, append=False)
        starts, stops = np.flatnonzero(steps).reshape(-1, 2).T
        ranges = zip(self.thetas[starts].tolist(), self.thetas[stops - 1].tolist(), strict=True)
        return max(ranges, key=lambda ends: ends[1] - ends[0], default=None)


@dataclass(frozen=True, eq=False)
class Critical:
    """How far below its maximum the log-likelihood may be at each theta, for that to be in a band.

    It is linear between the thetas, and level beyond them.
    """

    thetas: Floats
    drops: Floats
    memo: Memo = field(default_factory=Memo)


@dataclass(frozen=True, eq=False)
class Corrections:
    debiasing: Debiasing | None
    critical: Critical | None
    count: int  # of the paths or simulees behind them
    exact: bool

    @property
    def columns(self) -> dict[str, Floats]:
        """By theta. The conversion's knots are among them, so it can be read off exactly."""
        debiasing, critical = self.debiasing, self.critical
        thetas = critical.thetas if critical else np.empty(0)
        columns = {}
        if debiasing:
            thetas = np.unique([*thetas, *debiasing.thetas, *debiasing.score])
            for name, known, values in (
                ("eap", debiasing.score, debiasing.eap),
                ("bias", debiasing.thetas, debiasing.bias),
                ("rmse", debiasing.thetas, debiasing.rmse),
            ):
                columns[name] = np.interp(thetas, known, values, np.nan, np.nan)
        if critical:
            columns["critical_value"] = 2 * np.interp(thetas, critical.thetas, critical.drops)
        return {"theta": thetas} | columns


class Fitted(NamedTuple):
    """The corrections that apply to some examinees."""

    each: tuple[Corrections, ...] = ()
    places: Ints | None = None  # each examinee's, or -1 if they get no score; None if all share one

    def take(self, rows: slice) -> "Fitted":
        return self if self.places is None else Fitted(self.each, self.places[rows])

    def groups(self, count: int) -> Iterator[tuple[Corrections, Ints]]:
        for place, corrections in enumerate(self.each):
            rows = np.arange(count) if self.places is None else np.flatnonzero(self.places == place)
            if len(rows):
                yield corrections, rows
