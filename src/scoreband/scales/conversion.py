"""Raw-to-scale conversion tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scoreband.models.arrays import Floats


@dataclass(frozen=True)
class Conversion:
    """One or more monotone scales, each with a value for every raw score.

    `values` is scales by raw scores, from the lowest raw score up.
    """

    names: tuple[str, ...]
    values: Floats
    sems: Floats | None = None  # as published, like `values`; NaN where there is none
    printed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # scales with such as <1
    labels: Mapping[str, tuple[str | int | None, ...]] = field(default_factory=dict)  # as levels
    first: int | None = None  # its lowest raw score, if it says

    @classmethod
    def empty(cls, top: int) -> "Conversion":
        return cls((), np.empty((0, top + 1)))

    @property
    def top(self) -> int:
        """The highest raw score, counting from 0."""
        return int(self.values.shape[1]) - 1

    def adding(self, names: Sequence[str], values: Floats) -> "Conversion":
        sems = None if self.sems is None else np.vstack([self.sems, np.full_like(values, np.nan)])
        return replace(
            self, names=(*self.names, *names), values=np.vstack([self.values, values]), sems=sems
        )

    def interpolate(self, raw: Floats) -> Floats:
        """The table read between its rows: u(x) of Lee, Brennan and Kolen, eq. 20."""
        scores = np.arange(self.top + 1)
        rows = [np.interp(raw, scores, values) for values in self.values]
        return np.reshape(rows, (len(self.names), len(raw)))

    def clip(self, scores: Floats) -> Floats:
        """Hold scale scores (scales by anything) within each scale's range."""
        low, high = (end(self.values, axis=1, keepdims=True) for end in (np.min, np.max))
        return np.asarray(scores.clip(low, high))
