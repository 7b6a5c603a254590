"""The parameters to be estimated, as one vector, and the tables that follow from them.

An item's logits are slope times theta plus an intercept for each step. In that form a slope can
pass through 0, and Newton's steps are good ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import special

from scoreband.calibration.priors import Prior
from scoreband.models.arrays import Flags, Floats, Ints, members
from scoreband.models.bank import Bank
from scoreband.models.families import Family, Graded, PartialCredit, RightWrong

STEEPEST, FURTHEST = 20.0, 200.0  # a slope or an intercept that gets there has run away
NARROWEST, WIDEST = 0.1, 10.0  # a group's SD; and the second, its mean's distance from the items


class Nodes(NamedTuple):
    thetas: Floats  # padded to a multiple of 16 by repeating the last
    size: int

    @classmethod
    def of(cls, low: float, high: float, count: int) -> "Nodes":
        return cls(np.pad(np.linspace(low, high, count), (0, -count % 16), "edge"), count)


class Part(Protocol):
    """Some items, or groups, with as many parameters each. `x` has a row of them for each."""

    @property
    def rows(self) -> Ints:
        """Each one's, in the table."""

    def tables(self, x: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        """Log-probabilities, by rows by nodes; and their derivatives, by parameters too."""

    def expected(self, counts: Floats, log_p: Floats) -> Floats:
        """The counts as the model would have them."""

    def penalties(self, x: Floats) -> Floats:
        """For each parameter, the three values of `Prior.at`."""

    def is_possible(self, x: Floats) -> bool: ...


@dataclass(frozen=True, eq=False)
class Items:
    """Their parameters are any slope, the intercepts, and any guessing."""

    model: str
    items: Ints
    rows: Ints
    scaling: float
    slope_prior: Prior | None
    guessing_prior: Prior | None

    @property
    def has_slope(self) -> bool:
        return self.model not in ("rasch", "pcm")

    @property
    def intercepts(self) -> slice:
        return slice(int(self.has_slope), self.has_slope + self.rows.shape[1] - 1)

    def slopes(self, x: Floats) -> Floats:
        """With D."""
        return x[:, 0] if self.has_slope else np.full(len(x), self.scaling)

    def tables(self, x: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        logits = self.slopes(x)[:, None, None] * nodes.thetas
        one, steps = np.ones((len(x), 1, 1)), -x[:, self.intercepts, None]
        guessing = x[:, -1:, None] if self.model == "3pl" else 0 * one
        right_wrong = RightWrong(one, steps, guessing, one, False)
        family: Family = right_wrong
        if steps.shape[1] > 1:
            family = Graded(one, steps, False) if self.model == "grm" else PartialCredit(one, steps)
        curves = family.curves(logits)
        found = [family.in_logits(logits, curves)]
        if self.has_slope:
            found.insert(0, (curves.first * nodes.thetas)[:, :, None])
        if self.model == "3pl":
            found.append(right_wrong.in_lower(curves)[:, :, None])
        return curves.log_p, np.concatenate(found, axis=2)

    def expected(self, counts: Floats, log_p: Floats) -> Floats:
        return np.asarray(counts.sum(axis=1, keepdims=True) * np.exp(log_p))

    def penalties(self, x: Floats) -> Floats:
        found = np.zeros((3, *x.shape))
        if self.slope_prior and self.has_slope:
            found[:, :, 0] = self.slope_prior.at(x[:, 0] / self.scaling)
            found[:, :, 0] /= self.scaling ** np.arange(3)[:, None]
        if self.guessing_prior and self.model == "3pl":
            found[:, :, -1] = self.guessing_prior.at(x[:, -1])
        return found

    def is_possible(self, x: Floats) -> bool:
        return self.model != "grm" or bool((np.diff(x[:, self.intercepts]) < -1e-9).all())

    def start(self, counts: Floats, centre: float, unit: float) -> Floats:
        """From how many gave each response, for a group about `centre` with an SD of `unit`."""
        shares = counts[self.rows] / counts[self.rows].sum(axis=1, keepdims=True)
        guessing = np.minimum(0.2, shares[:, 1] / 2) * (self.model == "3pl")
        if self.model in ("gpcm", "pcm") and shares.shape[1] > 2:
            intercepts = np.diff(np.log(shares))
        else:
            above = 1 - shares.cumsum(axis=1)[:, :-1]
            intercepts = 1.25 * special.logit((above - guessing[:, None]) / (1 - guessing[:, None]))
        slope = 1.2 / unit if self.has_slope else self.scaling
        columns = [np.full(len(shares), slope)] * self.has_slope + [intercepts - slope * centre]
        return np.column_stack([*columns, guessing] if self.model == "3pl" else columns)

    def limits(self, centre: float, unit: float) -> Floats:
        """The least and the greatest value of each parameter."""
        most = [STEEPEST / unit] * self.has_slope
        most += [FURTHEST + STEEPEST * abs(centre) / unit] * (self.rows.shape[1] - 1)
        least = [-value for value in most]
        if self.model != "3pl":
            return np.array([least, most])
        prior = self.guessing_prior
        is_open = prior and (prior.family != "beta" or prior.first > 1)
        return np.array([[*least, 1e-9 if is_open else 0.0], [*most, 0.999]])


@dataclass(frozen=True, eq=False)
class Groups:
    """Their parameters are the mean, and the log of the SD."""

    rows: Ints

    def tables(self, x: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        sd = np.exp(x[:, 1:])
        z = (nodes.thetas - x[:, :1]) / sd
        heights = np.where(np.arange(z.shape[1]) < nodes.size, z**2 / -2, -1e100)
        heights -= heights.max(axis=1, keepdims=True)
        log_p = (heights - np.log(np.exp(heights).sum(axis=1, keepdims=True)))[:, None]
        found = np.stack([z / sd, z**2], axis=1)
        return log_p, (found - (np.exp(log_p) * found).sum(axis=2, keepdims=True))[:, None]

    def expected(self, counts: Floats, log_p: Floats) -> Floats:
        return np.asarray(counts.sum(axis=2, keepdims=True) * np.exp(log_p))

    def penalties(self, x: Floats) -> Floats:
        return np.zeros((3, *x.shape))

    def is_possible(self, x: Floats) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Model:
    bank: Bank  # the anchors' parameters, and the other items' models and categories
    anchored: Flags
    items: tuple[Items, ...]
    groups: Groups
    limits: Floats  # two rows. A parameter that is fixed has the same value in both
    shapes: tuple[tuple[int, int], ...]  # of each part's `x`

    def split(self, x: NDArray[Any]) -> Iterator[tuple[Part, NDArray[Any]]]:
        """Each part, with its view of any vector that has an entry for each parameter."""
        start, parts = 0, list[Part]([*self.items, self.groups])
        for part, (count, width) in zip(parts, self.shapes, strict=True):
            yield part, x[start : start + count * width].reshape(count, width)
            start += count * width

    def populations(self, x: Floats) -> tuple[Floats, Floats]:
        """The groups' means and SDs."""
        own = x[-2 * len(self.groups.rows) :]
        return own[::2], np.exp(own[1::2])

    def fixed_table(self, nodes: Nodes) -> Floats:
        """A table in which only the anchors' rows are filled in."""
        table = np.empty((self.groups.rows[-1, 0] + 1, len(nodes.thetas)))
        if len(anchors := np.flatnonzero(self.anchored)):
            curves = self.bank.take(anchors).curves(nodes.thetas)
            table[members(self.bank.offsets, anchors)] = curves.log_p
        return table

    def bank_at(self, x: Floats) -> Bank:
        """With b = -intercept / slope."""
        bank = self.bank
        a, b, c = bank.a.copy(), bank.b.copy(), bank.c.copy()
        for part, (_, own) in zip(self.items, self.split(x), strict=False):
            slopes, steps = part.slopes(own), part.rows.shape[1] - 1
            slopes = np.where(slopes == 0, 1e-9, slopes)
            a[part.items] = slopes / part.scaling
            b[part.items, :steps] = -own[:, part.intercepts] / slopes[:, None]
            c[part.items] = own[:, -1] if part.model == "3pl" else 0
        return Bank(bank.names, bank.models, a, b, c, bank.d, bank.scaling, bank.normal)
