"""A test that everyone takes alike, and the distribution of its raw score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoreband.models.arrays import Floats
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import BinomialTest, RawScoreModel
from scoreband.scales.conversion import Conversion


@dataclass(frozen=True)
class FixedTest:
    """Ability is theta if there is a bank, and otherwise the true raw score."""

    bank: Bank | None
    conversion: Conversion
    lowest: int  # raw score

    @property
    def top(self) -> int:
        """The highest raw score, counting from 0."""
        return self.conversion.top

    @property
    def raw(self) -> Floats:
        """Every raw score."""
        return np.arange(self.top + 1.0) + self.lowest

    @cached_property
    def model(self) -> RawScoreModel:
        if self.bank is None:
            return BinomialTest(self.top)
        from scoreband.scoring.form import FixedForm  # loads Numba

        return FixedForm(self.bank)
