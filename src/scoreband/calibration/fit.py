"""How well calibrated items fit their responses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from scoreband.calibration.items import Calibrated
from scoreband.calibration.pairs import Pairs, pairs_of
from scoreband.models.arrays import Floats, Ints, members
from scoreband.models.bank import Bank
from scoreband.models.families import Curves
from scoreband.models.populations import Normal
from scoreband.models.responses import Responses, as_matrix, sets_of
from scoreband.scoring import lanes
from scoreband.scoring.compiled import kernel
from scoreband.scoring.form import FixedForm
from scoreband.scoring.lanes import WIDTH
from scoreband.scoring.method import Method
from scoreband.scoring.patterns import Terms
from scoreband.scoring.piecewise import Reach
from scoreband.scoring.scorer import score_patterns
from scoreband.scoring.steps import locate
from scoreband.scoring.tables import Tables
from scoreband.scoring.workers import Workers
from scoreband.studies.sums import ratio

# S-X2 needs many examinees who answered the same items.
FEWEST_EXAMINEES, MOST_FORMS, LONGEST_FORM = 100, 30, 300


def _means(bank: Bank, curves: Curves) -> Floats:
    return bank.expectation(curves, bank.term_category[:, None] * 1.0)


def _variances(bank: Bank, curves: Curves) -> Floats:
    return bank.expectation(
        curves, (bank.term_category[:, None] - _means(bank, curves)[bank.term_item]) ** 2
    )


class Curve(NamedTuple):
    """Items by nodes: the model's mean score, that of the responses, and how many there were."""

    thetas: Floats
    model: Floats
    observed: Floats
    counts: Floats


def _at_nodes(found: Calibrated) -> tuple[Bank, Floats, Floats]:
    point, bank = found.top.point, found.bank
    nodes = slice(point.nodes.size)
    return bank, point.nodes.thetas[nodes], point.counts[: bank.offsets[-1], nodes]


def curves(found: Calibrated) -> Curve:
    """Each examinee is spread over their posterior, so a true model's data lie on its curve."""
    bank, thetas, counts = _at_nodes(found)
    totals, points = (
        np.add.reduceat(x, bank.offsets[:-1])
        for x in (counts, counts * bank.term_category[:, None])
    )
    return Curve(thetas, _means(bank, bank.curves(thetas)), ratio(points, totals), totals)


def posterior_mean_squares(found: Calibrated) -> tuple[Floats, Floats]:
    """Infit and outfit, averaged over each posterior. Under a true model their mean is 1."""
    bank, thetas, counts = _at_nodes(found)
    model = bank.curves(thetas)
    squares = (bank.term_category[:, None] - _means(bank, model)[bank.term_item]) ** 2
    variances = _variances(bank, model).clip(1e-12)
    totals, misses = (np.add.reduceat(x, bank.offsets[:-1]) for x in (counts, counts * squares))
    infit = ratio(misses.sum(axis=1), (totals * variances).sum(axis=1))
    return infit, ratio((misses / variances).sum(axis=1), totals.sum(axis=1))


@kernel
def _residuals(
    patterns: Terms,
    thetas: Floats,
    terms: tuple[Ints, Ints],
    tables: tuple[Floats, Floats, Floats],
    residuals: Floats,
    sums: Floats,
) -> None:
    (item_of, category_of), (edges, means, variances) = terms, tables
    for row, theta in enumerate(thetas):
        cell, t = locate(edges, theta)
        for record in range(patterns.starts[row], patterns.starts[row + 1]):
            item = item_of[patterns.terms[record]]
            at = (cell * means.shape[1] + item) * WIDTH
            miss = category_of[patterns.terms[record]] - lanes.value_at(lanes.load(means, at), t)
            variance = max(lanes.value_at(lanes.load(variances, at), t), 1e-12)
            residuals[record] = miss
            sums[item, 0] += miss * miss
            sums[item, 1] += variance
            sums[item, 2] += miss * miss / variance


def at_eap(found: Calibrated, groups: Ints, workers: Workers) -> tuple[Floats, Floats, Pairs]:
    """Infit and outfit (Wright and Masters, 1982), and the residuals' correlations (Yen's Q3)."""
    bank, responses, (means, sds) = (
        found.bank,
        found.responses,
        found.model.populations(found.top.point.x),
    )
    prior = Normal(means, sds) if len(means) == 1 else Normal(means[groups], sds[groups])
    thetas = score_patterns(
        bank, responses, Method("eap", "none", 0.95, prior), workers
    ).estimates.theta
    tables, reach = (
        Tables(bank, responses.longest),
        Reach(float(np.nanmin(thetas)) - 1, float(np.nanmax(thetas)) + 1),
    )
    functions = (
        tables.piecewise(reach)[1].edges,
        tables.function(reach, _means),
        tables.function(reach, _variances),
    )
    sums = np.zeros((len(bank), 3))

    def parts() -> Iterator[tuple[Ints, Ints, Floats]]:
        for rows in responses.chunks():
            patterns = tables.single.pack(responses.fetch(rows))
            values = np.empty(len(patterns.terms))
            _residuals(
                patterns,
                thetas[rows],
                (bank.term_item, bank.term_category),
                functions,
                values,
                sums,
            )
            yield patterns.starts, bank.term_item[patterns.terms], values

    pairs = pairs_of(parts(), len(bank))
    return ratio(sums[:, 0], sums[:, 1]), ratio(sums[:, 2], pairs.counts.diagonal()), pairs


def _merged(observed: Ints, expected: Floats, least: float) -> Iterator[tuple[Floats, Floats]]:
    """Rows of raw scores, joined until two cells expect enough; then likewise their categories."""
    ends: list[int] = []
    for row in range(len(expected)):
        if np.sort(expected[ends[-1] if ends else 0 : row + 1].sum(axis=0))[-2] > least:
            ends.append(row + 1)
    for start, stop in zip([0, *ends], [*ends[:-1], len(expected)], strict=False) if ends else ():
        seen, due = observed[start:stop].sum(axis=0), expected[start:stop].sum(axis=0)
        enough = np.flatnonzero(due > least)
        cells = np.abs(np.arange(len(due))[:, None] - enough).argmin(axis=1)
        yield np.bincount(cells, seen) * 1.0, np.bincount(cells, due) * 1.0


def _forms(responses: Responses, groups: Ints, width: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """The commonest sets of answered items: their items, responses and groups."""
    everything, keys, numbers = (
        np.arange(width),
        dict[bytes, int](),
        np.empty(responses.count, np.int64),
    )
    for rows in responses.chunks():
        sets, places = sets_of(as_matrix(responses.fetch(rows), everything, width) >= 0)
        numbers[rows] = np.array([keys.setdefault(key, len(keys)) for key in sets])[places]
    sizes, names = np.bincount(numbers), [*keys]
    for number in np.argsort(-sizes, kind="stable")[:MOST_FORMS]:
        items = np.flatnonzero(np.unpackbits(np.frombuffer(names[number], np.uint8)))
        if sizes[number] >= FEWEST_EXAMINEES and 2 < len(items) <= LONGEST_FORM:
            chunks = (
                as_matrix(responses.fetch(rows), everything, width)[numbers[rows] == number][
                    :, items
                ]
                for rows in responses.chunks()
            )
            yield items, np.concatenate([*chunks]), groups[numbers == number]


def s_x2(found: Calibrated, groups: Ints, least: float = 1.0) -> tuple[Floats, Floats, Floats]:
    """Orlando and Thissen (2000), and Kang and Chen (2008) for ordered items; with its df and p.

    It is summed over the forms that many examinees completed. Cells are merged until they expect
    more than `least`.
    """
    bank, thetas, _ = _at_nodes(found)
    densities = np.exp(found.top.point.table[bank.offsets[-1] :, : len(thetas)])
    statistic, freedom = np.zeros((2, len(bank)))
    for items, codes, own_groups in _forms(found.responses, groups, len(bank)):
        if (codes.min(axis=0) == codes.max(axis=0)).any():
            continue  # as when earlier responses chose the items, and then the test does not hold
        form, raw = bank.subset(items), codes.sum(axis=1, dtype=np.int64)
        chances, scores = np.exp(form.curves(thetas).log_p), form.top_score + 1
        sizes = np.bincount(own_groups * scores + raw, minlength=len(densities) * scores)
        for place, item in enumerate(items):
            others = FixedForm(form.subset(np.delete(np.arange(len(items)), place)))
            rest = np.vstack([part[2] for part in others.distribution(thetas)])
            own, categories = chances[members(form.offsets, np.array([place]))], form.top[place] + 1
            joint = np.zeros((len(densities), scores, categories))
            for category in range(categories):
                joint[:, category : category + rest.shape[1], category] = (
                    densities * own[category] @ rest
                )
            joint /= joint.sum(axis=2, keepdims=True).clip(1e-300)
            expected = (joint * sizes.reshape(-1, scores, 1)).sum(axis=0)
            observed = np.bincount(raw * categories + codes[:, place], minlength=expected.size)
            for seen, due in _merged(observed.reshape(expected.shape)[1:-1], expected[1:-1], least):
                statistic[item] += ((seen - due) ** 2 / due).sum()
                freedom[item] += len(due) - 1
    for part, shape in zip(found.model.items, found.model.shapes, strict=False):
        freedom[part.items] -= shape[1]
    statistic[freedom < 1] = freedom[freedom < 1] = np.nan
    return statistic, freedom, special.chdtrc(freedom, statistic)
