"""What the responses alone show cannot be calibrated."""

import math
from typing import NamedTuple

import numpy as np

from scoreband.calibration.model import Model
from scoreband.errors import InputError
from scoreband.models.arrays import Flags, Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import Responses
from scoreband.scoring.compiled import kernel, step
from scoreband.scoring.patterns import Terms
from scoreband.scoring.tables import Tables


class Fault(NamedTuple):
    status: str
    reason: str
    category: int = -1  # that which nobody gave, or everybody


@kernel
def _count(terms: Ints, counts: Ints) -> None:
    for term in terms:
        counts[np.uint32(term)] += 1


def count_responses(bank: Bank, responses: Responses) -> Ints:
    """How many examinees have each term."""
    blocks, counts = Tables(bank, responses.longest).single, np.zeros(bank.offsets[-1], np.int64)
    for rows in responses.chunks():
        _count(blocks.pack(responses.fetch(rows)).terms, counts)
    return counts


def faults_of(bank: Bank, counts: Ints, anchored: Flags) -> dict[int, Fault]:
    """An anchor needs no estimate, so it has no fault."""
    faults = {}
    for item, own in enumerate(np.split(counts, bank.offsets[1:-1])):
        if anchored[item] or own.all():
            continue
        if not own.any():
            faults[item] = Fault("unanswered", "nobody answered it")
        elif np.count_nonzero(own) == 1:
            faults[item] = Fault("constant", "every response is", int(own.argmax()))
        else:
            faults[item] = Fault("empty_category", "no response is", int(own.argmin()))
    return faults


def check_some_left(bank: Bank, kept: Ints, faults: dict[int, Fault]) -> None:
    if not len(kept):
        statuses = ", ".join(dict.fromkeys(fault.status for fault in faults.values()))
        raise InputError(
            f"None of the {len(bank):,} items can be calibrated ({statuses}). Check the key and "
            "the coding with 'scoreband itemstats'; or use more examinees, or a simpler --model."
        )


@step
def _root(parents: Ints, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _join(patterns: Terms, term_item: Ints, parents: Ints) -> None:
    for row in range(len(patterns.starts) - 1):
        own = patterns.terms[patterns.starts[row] : patterns.starts[row + 1]]
        for term in own[1:]:
            parents[_root(parents, term_item[term])] = _root(parents, term_item[own[0]])
    for item in range(len(parents)):
        parents[item] = _root(parents, item)


def check_identified(model: Model, responses: Responses, left_out: int) -> None:
    """Examinees must link every item to every other, or to an anchor; and give enough patterns."""
    bank, parents = model.bank, np.arange(len(model.bank))
    parents[model.anchored] = model.anchored.argmax()
    blocks = Tables(bank, responses.longest).single
    after = (
        f"Without what cannot be calibrated ({left_out:,} of the items), the" if left_out else "The"
    )
    for rows in [slice(0, 1), *responses.chunks()]:
        _join(blocks.pack(responses.fetch(rows)), bank.term_item, parents)
        if (parents == parents[0]).all():
            break
    else:
        firsts = np.sort(np.unique(parents, return_index=True)[1])
        one, other = (bank.label(item) for item in firsts[:2].tolist())
        raise InputError(
            f"{after} items fall into {len(firsts):,} sets that no common item connects, so they "
            f"are not on one scale: {one!r} is in one, and {other!r} in another. Calibrate each "
            "form or group on its own, or give --anchors in each."
        )
    # A prior settles a parameter that the data do not, so those are not counted.
    free = (model.limits[0] < model.limits[1]).sum()
    for part in model.items:
        has_priors = (
            part.has_slope and part.slope_prior,
            part.model == "3pl" and part.guessing_prior,
        )
        free -= len(part.items) * sum(map(bool, has_priors))
    patterns = (math.prod((bank.top[:40] + 1).tolist()) - 1) * len(model.groups.rows)
    if free > patterns:
        raise InputError(
            f"{after} model is not identified: it has {free} parameters, and the responses can "
            f"settle {patterns}. Use more items or examinees, a simpler --model, or a "
            "--slope-prior."
        )
