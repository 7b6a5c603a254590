"""The raw-score distribution of a fixed form under IRT (Lord and Wingersky, 1984)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import Chances
from scoreband.scoring.compiled import kernel

# The recursion starts from this total in place of 1, which lets doubles hold probabilities
# down to 1e-600: a zero score on 2,000 items with guessing is about that rare.
_MASS = 1e300
_LOG_ZERO = -1e5  # stands for log 0 where arithmetic must stay finite


@kernel
def _convolve(p: Floats, offsets: Ints, least: float, work: Floats, out: Floats) -> None:
    for row in range(len(p)):
        old, new = work[0], work[1]
        old[0], first, stop = _MASS, 0, 1
        for item in range(len(offsets) - 1):
            categories = p[row, offsets[item] : offsets[item + 1]]
            new[first : stop + len(categories) - 1] = 0.0
            source = old[first:stop]
            for category, chance in enumerate(categories):
                target = new[first + category :]
                for score in range(len(source)):
                    target[score] += chance * source[score]
            stop += len(categories) - 1
            while new[first] < least:
                first += 1
            while new[stop - 1] < least:
                stop -= 1
            old, new = new, old
        for score in range(first, stop):
            out[row, score] = old[score]


@dataclass(frozen=True)
class FixedForm:
    """A `RawScoreModel` whose ability is theta, infinite values included.

    It is also a `quadrature.Likelihood` whose terms are the raw scores.
    """

    bank: Bank

    @property
    def top(self) -> int:
        return int(self.bank.top.sum())

    def _masses(self, thetas: Floats, least: float) -> Floats:
        """Thetas by raw scores, times `_MASS`, with whatever falls below `least` left out."""
        bank, finite = self.bank, np.isfinite(thetas)
        p = bank.limits.T[(thetas > 0) * 1]
        p[finite] = np.exp(bank.curves(thetas[finite]).log_p).T
        out = np.zeros((len(thetas), self.top + 1))
        _convolve(np.ascontiguousarray(p), bank.offsets, least, np.empty((2, self.top + 1)), out)
        return out

    def distribution(self, ability: Floats) -> Iterator[Chances]:
        known = np.flatnonzero(~np.isnan(ability))
        for batch in self.bank.batches(len(known)):
            masses = self._masses(ability[known[batch]], 1e-30 * _MASS)
            yield Chances(known[batch], slice(None), masses / _MASS)

    def log_p(self, thetas: Floats) -> Floats:
        return _log(self._masses(thetas, 1 / _MASS)).T

    def beyond(self, low: float, high: float) -> Floats:
        # Scores rise stochastically with theta. So between two thetas, P(X = x) is at most
        # P(X <= x) at the lower one, and at most P(X >= x) at the higher one.
        masses = self._masses(np.array([-np.inf, high, low, np.inf]), 1 / _MASS)
        return _log(np.minimum(masses[:2].cumsum(1), masses[2:, ::-1].cumsum(1)[:, ::-1])).T


def _log(masses: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray((np.log(masses) - np.log(_MASS)).clip(_LOG_ZERO))
