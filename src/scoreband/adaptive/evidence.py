"""Whether the responses so far put an examinee clear of every cut, by a likelihood ratio.

For each side of a cut, the mean likelihood of some thetas on that side is set against the
likelihood of one theta that is not. Choosing items adaptively does not change that ratio.
"""

from typing import NamedTuple

import numpy as np

from scoreband.adaptive.design import Design
from scoreband.adaptive.paths import Paths
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.bank import Bank
from scoreband.scoring import lanes
from scoreband.scoring.compiled import kernel
from scoreband.scoring.lanes import WIDTH
from scoreband.scoring.quadrature import ItemLikelihood, table_at
from scoreband.scoring.steps import gather

_DISTANCES = np.geomspace(0.5, 3.0, WIDTH - 1)  # from the cut, in logits of a typical item


class Evidence(NamedTuple):
    cuts: Floats
    log_p: Floats  # a cell for each side of each cut. Lane 0 has the theta to be ruled out
    ratio: float  # that is enough

    @classmethod
    def of(cls, bank: Bank, design: Design) -> "Evidence":
        error = 1 - design.interim.level
        if design.stop_rule == "sprt":
            # Wald (1947), with both of his error rates the same.
            offsets = design.indifference * np.append(-1, np.ones(WIDTH - 1))
            ratio = (1 - error) / error
        else:
            # At the cut the ratio is a martingale with mean 1. By Ville's inequality, it ever
            # reaches 2 / error with probability at most error / 2, on each side.
            offsets = np.append(0, _DISTANCES / np.median(np.abs(bank.logistic_slope)))
            ratio = 2 / error
        cuts = np.array(design.stop_cuts)
        thetas = cuts[:, None, None] + np.array([-offsets, offsets])
        return cls(cuts, table_at(ItemLikelihood(bank), thetas.reshape(-1, WIDTH)), ratio)

    def clear(self, paths: Paths, estimates: Floats) -> Flags:
        """Only the side of each cut on which the estimate lies is tried."""
        out = np.empty(len(paths), np.bool_)
        _clear(self, paths.terms, estimates, out)
        return out


@kernel
def _clear(evidence: Evidence, terms: Ints, estimates: Floats, out: Flags) -> None:
    for path, estimate in enumerate(estimates):
        out[path] = True
        for number, cut in enumerate(evidence.cuts):
            heights = gather(evidence.log_p, 2 * number + (estimate >= cut), terms[path])
            likelihoods = lanes.exp(heights - lanes.highest(heights))
            others = lanes.total(lanes.choose(1, 0.0, likelihoods)) / (WIDTH - 1)
            if others < evidence.ratio * lanes.lane(likelihoods, 0):
                out[path] = False
                break
