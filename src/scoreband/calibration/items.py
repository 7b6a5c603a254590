"""Calibrate the items that can be, and say why the others cannot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scoreband.calibration import screening
from scoreband.calibration.estimation import Climb, Top
from scoreband.calibration.model import NARROWEST, WIDEST, Groups, Items, Model, Nodes
from scoreband.calibration.priors import Prior
from scoreband.calibration.screening import Fault
from scoreband.calibration.sums import Sample
from scoreband.errors import InputError
from scoreband.models.arrays import Flags, Floats, Ints, members
from scoreband.models.bank import Bank
from scoreband.models.responses import Responses
from scoreband.scoring.workers import Workers

MOST_PARAMETERS = 6_000
_FLATTEST, _FURTHEST = 1e-3, 1e3  # a bank's slopes and difficulties, past which they have run away


@dataclass(frozen=True, eq=False)
class Job:
    bank: Bank  # the anchors' parameters, and the other items' models, categories and metric
    anchored: Flags
    responses: Responses
    groups: Ints  # each examinee's. The first is the reference, unless there are anchors
    slope_prior: Prior | None = None
    guessing_prior: Prior | None = None
    grid: Nodes | None = None


class Calibrated(NamedTuple):
    """All but `counts` and `faults` are of the items that were kept."""

    counts: Ints  # how many gave each response to each of the job's items
    faults: dict[int, Fault]
    kept: Ints
    responses: Responses
    model: Model
    top: Top

    @property
    def bank(self) -> Bank:
        return self.model.bank_at(self.top.point.x)

    def errors(self) -> tuple[Floats, Floats, Floats]:
        """Of a, of each b, and of c, by the delta method. NaN for what was not estimated."""
        model, x, covariance = self.model, self.top.point.x, self.top.covariance
        assert covariance is not None
        a, b, c = (
            np.full(like.shape, np.nan) for like in (model.bank.a, model.bank.b, model.bank.c)
        )
        for part, (_, at) in zip(model.items, model.split(np.arange(len(x))), strict=False):
            slopes, steps = part.slopes(x[at])[:, None], at[:, part.intercepts]
            variance = covariance[steps, steps]
            if part.has_slope:
                places, own = -x[steps] / slopes, at[:, :1]
                variance += 2 * places * covariance[own, steps] + places**2 * covariance[own, own]
                a[part.items] = np.sqrt(covariance[own, own][:, 0]) / part.scaling
            b[part.items, : steps.shape[1]] = np.sqrt(variance) / np.abs(slopes)
            if part.model == "3pl":
                c[part.items] = np.sqrt(covariance[at[:, -1], at[:, -1]])
        return a, b, np.where(c > 0, c, np.nan)

    def groups(self) -> dict[str, Floats]:
        """A mean or SD that ran to its limit has no value."""
        top, size = self.top, 2 * len(self.model.groups.rows)
        assert top.covariance is not None
        (mean, sd), (least, most) = (
            self.model.populations(top.point.x),
            self.model.limits[:, -size:],
        )
        errors = np.where(top.moving, np.sqrt(top.covariance.diagonal()), np.nan)[-size:]
        lost = ~top.moving[-size:] & (least < most)
        no_mean, no_sd = lost[::2], lost[::2] | lost[1::2]
        return {
            "mean": np.where(no_mean, np.nan, mean),
            "sd": np.where(no_sd, np.nan, sd),
            "mean_se": errors[::2],
            "sd_se": np.where(no_sd, np.nan, errors[1::2] * sd),
        }


def _model(job: Job, kept: Ints, counts: Ints) -> tuple[Model, Floats]:
    """With the values to start from."""
    bank, anchored, centre, unit = job.bank.take(kept), job.anchored[kept], 0.0, 1.0
    if anchored.any():
        centre = float(np.median(bank.location[anchored]))
        unit = 1.2 / float(np.median(np.abs(bank.logistic_slope[anchored])))
    kinds: dict[tuple[str, int], list[int]] = {}
    for item in np.flatnonzero(~anchored).tolist():
        kinds.setdefault((bank.models[item], int(bank.top[item])), []).append(item)
    parts, starts, limits = [], [], []
    for (name, top), some in kinds.items():
        items = np.array(some)
        rows, scaling = bank.offsets[items, None] + np.arange(top + 1), float(bank.scaling[some[0]])
        parts.append(Items(name, items, rows, scaling, job.slope_prior, job.guessing_prior))
        starts.append(parts[-1].start(counts[members(job.bank.offsets, kept)] * 1.0, centre, unit))
        limits.append(np.tile(parts[-1].limits(centre, unit), len(items)))

    groups = Groups(bank.offsets[-1] + np.arange(job.groups.max() + 1)[:, None])
    starts.append(np.tile([centre, np.log(unit)], (len(groups.rows), 1)))
    ends = [
        [centre + way * WIDEST * unit, np.log(sd * unit)]
        for way, sd in ((-1, NARROWEST), (1, WIDEST))
    ]
    limits.append(np.tile(ends, len(groups.rows)))
    if not anchored.any():  # the reference group sets the origin; and the unit, unless slopes do
        limits[-1][:, : 1 + all(part.has_slope for part in parts)] = 0
    shapes = tuple((len(start), start.shape[1]) for start in starts)
    model = Model(bank, anchored, tuple(parts), groups, np.hstack(limits), shapes)
    return model, np.concatenate([start.ravel() for start in starts])


def _owners(model: Model) -> Ints:
    """Each parameter's item, or -1."""
    each = [
        part.items.repeat(shape[1]) for part, shape in zip(model.items, model.shapes, strict=False)
    ]
    return np.concatenate([*each, np.full(2 * len(model.groups.rows), -1)])


def _runaways(found: Calibrated) -> dict[int, str]:
    """The items whose estimates have no finite value, or none that the data settle; and why."""
    model, top, bank, owners = found.model, found.top, found.bank, _owners(found.model)
    sd = model.populations(top.point.x)[1].mean()
    is_steep = np.abs(bank.logistic_slope) * sd > 5
    is_zero = (top.point.x <= model.limits[0]) & (model.limits[0] >= 0)  # as guessing may be
    lost = np.isin(np.arange(len(bank)), owners[~top.moving & ~is_zero])
    is_far = (np.abs(bank.a) < _FLATTEST) | (np.nanmax(np.abs(bank.b), axis=1) > _FURTHEST)
    lost |= is_far & ~model.anchored
    if not lost.any() and top.flat is not None:  # it may be one item's fault
        lost = (np.bincount(owners + 1, top.flat, len(bank) + 1)[1:] > 0.9) & (len(bank) > 3)
    elif not lost.any():  # a climb can level off on its way to infinity
        a_se, b_se, _ = found.errors()
        logit_se = np.fmax.reduce(b_se, axis=1) * np.abs(bank.slope)
        lost = (is_steep & (a_se > np.abs(bank.a))) | (a_se * sd > 50) | (logit_se > 1e4)
    reasons = "the data do not settle its difficulty", "its slope grows without limit"
    return {item: reasons[int(is_steep[item])] for item in np.flatnonzero(lost).tolist()}


def _upright(found: Calibrated) -> Calibrated:
    """Turning theta round fits as well, so take the way in which most items rise."""
    model, top, bank = found.model, found.top, found.bank
    is_tied = model.anchored.any() or not all(part.has_slope for part in model.items)
    if is_tied or np.sign(bank.a).sum() + 1e-9 * bank.a.sum() >= 0 or top.covariance is None:
        return found
    signs = np.ones(len(top.point.x))
    for _, own in model.split(signs):
        own[:, 0] = -1
    nodes = top.point.nodes._replace(thetas=-top.point.nodes.thetas)
    point = top.point._replace(x=top.point.x * signs + 0.0, nodes=nodes)
    return found._replace(
        top=top._replace(point=point, covariance=top.covariance * signs * signs[:, None])
    )


def _estimate(model: Model, x: Floats, climb: Climb) -> Top:
    if any(part.slope_prior and part.slope_prior.family == "lognormal" for part in model.items):
        # No slope can change its sign under that prior, so let them find their signs first.
        plain = tuple(replace(part, slope_prior=None) for part in model.items)
        x = replace(climb, model=replace(model, items=plain)).run(x, most_steps=4).point.x
    return climb.run(x)


def calibrate(job: Job, workers: Workers, show: Callable[[float], object]) -> Calibrated:
    """An item that runs away is left out, and the rest are calibrated again."""
    counts = screening.count_responses(job.bank, job.responses)
    faults = screening.faults_of(job.bank, counts, job.anchored)
    while True:
        kept = np.setdiff1d(np.arange(len(job.bank)), [*faults]).astype(np.int64)
        screening.check_some_left(job.bank, kept, faults)
        responses = job.responses if not faults else job.responses.only(kept, len(job.bank))
        model, x = _model(job, kept, counts)
        if (size := int((model.limits[0] < model.limits[1]).sum())) > MOST_PARAMETERS:
            raise InputError(
                f"The model has {size:,} parameters, and the limit is {MOST_PARAMETERS:,}. "
                "Calibrate some of the items, and then the rest with those as --anchors."
            )
        screening.check_identified(model, responses, len(faults))
        sample = Sample(model.bank, responses, job.groups, workers)
        top = _estimate(model, x, Climb(model, sample, job.grid, show))
        found = Calibrated(counts, faults, kept, responses, model, top)
        if not (lost := _runaways(found)):
            _check(found)
            return _upright(found)
        faults |= {int(kept[item]): Fault("runaway", why) for item, why in lost.items()}


def _check(found: Calibrated) -> None:
    top, model = found.top, found.model
    if not top.converged:
        raise InputError(
            f"The calibration did not converge in {top.steps + 1:,} steps. Use a simpler --model, "
            "or a --slope-prior or --guessing-prior."
        )
    if top.flat is not None:
        raise InputError(
            "The model is not identified: other parameters would fit these responses just as "
            "well. Use more items or examinees, a simpler --model, or a --slope-prior."
        )
    if len(model.groups.rows) == 1 or not model.anchored.any():
        first = {name: values[0] for name, values in found.groups().items()}
        if np.isnan([first["mean"], first["sd"]]).any():
            raise InputError(
                "The examinees' mean or SD has no finite estimate on these items, which may have "
                "nothing in common. Check the key and the coding with 'scoreband itemstats'."
            )
