"""The raw-score distribution of a fixed form under IRT (Lord and Wingersky, 1984)."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import Chances
from scoreband.scoring.compiled import kernel

# The recursion starts from this total in place of 1, which lets doubles hold probabilities
# down to 1e-600: a zero score on 2,000 items with guessing is about that rare.
_MASS = 1e300
LEAST_LOG_P = -1340.0  # above this, what the recursion leaves out is negligible
_LOG_ZERO = -1e5  # stands for log 0 where arithmetic must stay finite


@kernel
def _convolve(
    roots: Floats, offsets: Ints, points: Ints, least: float, work: Floats, out: Floats
) -> None:
    for row in range(len(roots)):
        old, new = work[0], work[1]
        old[0], first, stop = _MASS, 0, 1
        for item in range(len(offsets) - 1):
            most, source = points[offsets[item + 1] - 1], old[first:stop]
            new[first : stop + most] = 0.0
            for term in range(offsets[item], offsets[item + 1]):
                root, target = roots[row, term], new[first + points[term] :]
                for score in range(len(source)):
                    target[score] += root * (root * source[score])
            stop += most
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
        return self.bank.top_score

    @property
    def terms(self) -> int:
        return self.top + 1

    @cached_property
    def possible(self) -> Flags:
        """Whether any pattern gives each raw score. Weights can leave gaps."""
        bank, reached = self.bank, 1  # a bit for each score
        for points in np.split(bank.points, bank.offsets[1:-1]):
            reached = reduce(operator.or_, (reached << gain for gain in points.tolist()))
        return np.array([digit == "1" for digit in reversed(f"{reached:b}")])

    def batches(self, count: int) -> Iterator[slice]:
        """As `Bank.batches`, where there may be many more raw scores than categories."""
        return self.bank.batches(count, -(-self.terms // len(self.bank.points)))

    @property
    def direction(self) -> int:
        """1 if the raw score rises with theta, -1 if it falls, and 0 if slopes have both signs."""
        return int(self.bank.signs.min() + self.bank.signs.max()) // 2

    def _roots(self, thetas: Floats) -> Floats:
        """Thetas by the bank's terms: each probability's square root, which underflows later."""
        roots, finite = np.sqrt(self.bank.limits.T)[np.where(thetas > 0, 1, 0)], np.isfinite(thetas)
        roots[finite] = np.exp(self.bank.curves(thetas[finite]).log_p / 2).T
        return roots

    def _masses(self, roots: Floats, least: float) -> Floats:
        """Rows by raw scores, times `_MASS`, with whatever falls below `least` left out."""
        out, work = np.zeros((len(roots), self.top + 1)), np.empty((2, self.top + 1))
        _convolve(
            np.ascontiguousarray(roots), self.bank.offsets, self.bank.points, least, work, out
        )
        return out

    def distribution(self, ability: Floats) -> Iterator[Chances]:
        known = np.flatnonzero(~np.isnan(ability))
        for batch in self.batches(len(known)):
            masses = self._masses(self._roots(ability[known[batch]]), 1e-30 * _MASS)
            yield Chances(known[batch], slice(None), masses / _MASS)

    def log_p(self, thetas: Floats) -> Floats:
        return _log(self._masses(self._roots(thetas), 1 / _MASS)).T

    def beyond(self, low: float, high: float) -> Floats:
        # Each item's score moves one way with theta, stochastically. So between two thetas,
        # P(X = x) is at most P(X <= x) with every item at its worse end, and at most P(X >= x)
        # with every item at its better one.
        ends = self._roots(np.array([-np.inf, high, low, np.inf]))
        rising = self.bank.signs[self.bank.term_item] > 0
        masses = self._masses(np.where(rising, ends, ends[[2, 3, 0, 1]]), 1 / _MASS)
        return _log(np.minimum(masses[:2].cumsum(1), masses[2:, ::-1].cumsum(1)[:, ::-1])).T


def _log(masses: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray((np.log(masses) - np.log(_MASS)).clip(_LOG_ZERO))
