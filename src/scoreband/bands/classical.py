"""Bands of classical test theory, from a test's published mean, SD and reliability."""

from typing import NamedTuple

import numpy as np

from scoreband.bands.raw import z_value
from scoreband.models.arrays import Floats, Ints
from scoreband.scales.reporting import Banded, Issued, Rules, Score

OBTAINED, KELLEY = Score("score", "obtained"), Score("kelley", "kelley")


class Manual(NamedTuple):
    mean: float | None
    sd: float
    reliability: float
    intervals: tuple[str, ...]  # classical, kelley or both
    level: float

    def _around(self, centre: Floats, error: float) -> Banded:
        return Banded.around(centre, np.where(np.isnan(centre), np.nan, error), z_value(self.level))

    def issue(self, scores: Floats, status: Ints, rules: Rules) -> Issued:
        """The obtained score with its SEM, and Kelley's estimate with its error of estimation.

        A level is always that of the obtained score.
        """
        mean, sd, reliability, intervals, _ = self
        bands = {OBTAINED: self._around(scores, sd * np.sqrt(1 - reliability))}
        if "kelley" in intervals and mean is not None:
            estimate = mean + reliability * (scores - mean)
            bands[KELLEY] = self._around(estimate, sd * np.sqrt(reliability * (1 - reliability)))
        if "classical" not in intervals:  # a cut is cleared only if the score clears it too
            bands[OBTAINED] = bands[KELLEY]._replace(value=scores).reaching(scores)
        return rules.issue(bands, status)
