"""The items' models, parameters and metrics, and the bank's prior, each checked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoreband.banks.rows import Rows
from scoreband.banks.stated import METRIC_CHOICES, MODEL_CHOICES, MODELS, Stated, metric_in
from scoreband.errors import InputError
from scoreband.io.sheet import fold
from scoreband.models.arrays import Flags, Floats
from scoreband.models.bank import RIGHT_WRONG

UNKNOWN = "unknown"  # in prior_mean and prior_sd, of a prior that the calibration's file left out
_SLOPES, _FURTHEST = (1e-3, 100.0), 1e4


class Parameters(NamedTuple):
    """NaN where a cell is blank."""

    models: NDArray[np.str_]
    a: Floats
    b: Floats  # items by steps
    c: Floats
    d: Floats
    rated: Flags  # whether the item's steps are b + tau
    stated: bool  # whether every item's model is stated, rather than implied by its parameters

    def of(self, *models: str) -> Flags:
        return np.asarray(np.any([self.models == model for model in models], axis=0))


def _steps(rows: Rows, roles: list[str], width: int) -> Floats:
    steps = np.full((len(rows), width), np.nan)
    for step, role in enumerate(roles):
        steps[:, step] = rows.numbers(role)
    for step, role in enumerate(roles):
        too_far = f"is beyond the limit of {_FURTHEST:,.0f} from 0. Correct it."
        rows.refuse(np.abs(steps[:, step]) > _FURTHEST, role, too_far)
        gap = np.isnan(steps[:, step]) & ~np.isnan(steps[:, step:]).all(axis=1)
        rows.refuse(gap, role, f"comes before a later step. Fill the steps from {roles[0]} on.")
    return steps


def _locations(rows: Rows) -> tuple[Floats, Flags]:
    """Each item's difficulty, or its thresholds or steps; and whether they come from taus."""
    width = max(len(rows.steps), len(rows.taus), 1)
    single, steps, taus = (_steps(rows, roles, width) for roles in (["b"], rows.steps, rows.taus))
    located, stepped, rated = (~np.isnan(values[:, 0]) for values in (single, steps, taus))
    rows.refuse(
        located & stepped,
        "b",
        "stands beside b1, b2, ... Give the thresholds themselves, with any location already "
        "added; or for a rating scale, b with tau1, tau2, ...",
    )
    rows.refuse(rated & stepped, "tau1", "stands beside b1, b2, ... Give it with b alone.")
    rows.refuse(
        ~located & ~stepped,
        "b" if "b" in rows.columns else "b1",
        "leaves the item without a difficulty. Give one, or name the item in --withdrawn.",
    )
    b = np.select([rated[:, None], stepped[:, None]], [single[:, :1] + taus, steps], single)
    return b, rated


def read_parameters(rows: Rows, stated: Stated) -> Parameters:
    a, c, d = map(rows.numbers, "acd")
    b, rated = _locations(rows)
    own = np.array([MODELS.get(fold(word), "?") if word else "" for word in rows.words("model")])
    rows.refuse(own == "?", "model", f"is not a known model. Use one of {MODEL_CHOICES}.")
    option = stated.known_model or ""
    if option and "" not in own and option not in own:
        raise InputError(
            f"--model={stated.model} contradicts the models of {rows.sheet.source}. Leave the "
            "option out."
        )
    # An ordered-category model is for the items that have steps; the rest speak for themselves.
    ordered = rated | (np.isfinite(b).sum(axis=1) > 1)
    given = np.where((own == "") & (ordered | (option in RIGHT_WRONG)), option, own)
    sloped = not np.isnan(a).all()
    implied = np.select(
        [rated & (np.abs(a - 1) > 0).any(), rated, ordered, d < 1, c > 0, sloped],
        ["gpcm", "pcm", "", "4pl", "3pl", "2pl"],
        "rasch",
    )
    models = np.where(given == "", implied, given)
    rows.refuse(
        models == "",
        "model",
        "does not tell graded thresholds from partial-credit steps. State --model=grm, gpcm or "
        "pcm.",
    )
    return Parameters(models, a, b, c, d, rated, "" not in given)


def _check_lookalikes(rows: Rows, a: Floats, b: Floats, c: Floats, d: Floats) -> None:
    """Numbers that would pass for parameters, and are something else."""
    if len(b) < 3:
        return
    if (names := rows.names) and fold(names[-1]) in ("total", "sum", "mean", "average"):
        sums = np.nansum([a[:-1], b[:-1]], axis=1)[:, None] / [1, len(b) - 1]
        if (np.abs(sums - [[a[-1]], [b[-1]]]) < 0.006).any():
            raise rows.fault(-1, "item", "sums up the items above it. Delete the row.")
    for role, values in (("c", c), ("d", d)):
        if (np.abs(values + a * b) < 0.02).all() and np.ptp(values) > 0.1:
            raise rows.fault(0, role, "is -a times b, as an intercept is. Delete the column.")


def check(rows: Rows, items: Parameters) -> None:
    """Refuse the first parameter that is impossible, or that its item's model does not have."""
    a, b, c, d, of = items.a, items.b, items.c, items.d, items.of
    _check_lookalikes(rows, a, b[:, 0], c, d)
    has_models = "model" in rows.columns
    sloped = of("grm", "gpcm") | (~of("rasch", "pcm") & (has_models or "a" in rows.columns))
    rows.refuse(
        np.isnan(a) & sloped,
        "a",
        "leaves the item without a slope. Give one, or make the model rasch or pcm.",
    )
    rows.refuse(
        (np.abs(a) < _SLOPES[0]) | (np.abs(a) > _SLOPES[1]),
        "a",
        f"is outside the slopes that can be scored, {_SLOPES[0]:g} to {_SLOPES[1]:g} on either "
        "side of 0. Correct it, or name the item in --withdrawn.",
    )
    rows.refuse(
        of("rasch", "pcm") & (np.abs(a - 1) > 0),
        "a",
        "is a slope other than 1, which this model does not have. Make it 2pl or gpcm.",
    )
    rows.refuse(
        (c < 0) | (c >= 1),
        "c",
        "is impossible: guessing is a probability from 0 to below 1, such as 0.2. Correct it.",
    )
    rows.refuse(
        (d <= np.nan_to_num(c)) | (d > 1),
        "d",
        "is impossible: d is the upper asymptote, above c and at most 1. Correct it; the "
        "constant D goes in a column named scaling.",
    )
    rows.refuse(
        np.isnan(c) & of("3pl", "4pl") & has_models,
        "c",
        "leaves out c, which this model needs. Give it, if only as 0.",
    )
    rows.refuse(
        np.isnan(d) & of("4pl"),
        "d",
        "leaves out d, which this model needs. Give it, if only as 1.",
    )
    rows.refuse(
        (c > 0) & ~of("3pl", "4pl"),
        "c",
        "is guessing, which this model does not have. Make it 3pl, or set c to 0.",
    )
    rows.refuse(
        (d < 1) & ~of("4pl"),
        "d",
        "is an upper asymptote, which this model does not have. Make it 4pl, or set d to 1.",
    )
    rows.refuse(
        items.rated & ~of("pcm", "gpcm"),
        "tau1",
        "is a rating scale's threshold, which this model does not have. Make it pcm or gpcm.",
    )
    for step, role in enumerate(rows.steps[1:], 1):
        rows.refuse(
            of(*RIGHT_WRONG) & ~np.isnan(b[:, step]),
            role,
            "is a second step of a right/wrong item. Make the model grm, gpcm or pcm.",
        )
        rise = b[:, step] - b[:, step - 1]
        rows.refuse(
            of("grm") & (a > 0) & (rise < 1e-5),
            role,
            "is not above the threshold before it, as a graded item's must be. Correct it, or "
            "make the model gpcm if these are steps.",
        )
        rows.refuse(
            of("grm") & (a < 0) & (rise > -1e-5),
            role,
            "is not below the threshold before it, as it must be with a negative slope. Correct "
            "it; or if the item was calibrated after reversing it, give a positive slope and a "
            "column named reverse.",
        )


def _metrics(rows: Rows, option: str | None, needed: bool) -> Floats:
    words = rows.words("scaling")
    own = np.array([metric_in(word) if word else None for word in words], np.float64)
    rows.refuse(
        np.isnan(own) & np.array([bool(word) for word in words]),
        "scaling",
        f"is not a known metric. Use {METRIC_CHOICES}.",
    )
    if option and (metric := metric_in(option)) is not None:
        rows.refuse(
            np.abs(own - metric) > 0,
            "scaling",
            f"contradicts --scaling={option}. Leave the option out, or correct the bank.",
        )
        return np.full(len(own), metric)
    # In a bank with slopes, a Rasch item's metric is no more certain than its neighbours'.
    if np.isnan(own).any() and (needed or not np.isnan(own).all()):
        if "scaling" in rows.columns:
            problem = f"leaves the metric unstated. Give {METRIC_CHOICES}."
            rows.refuse(np.isnan(own), "scaling", problem)
        raise InputError(
            f"{rows.sheet.source} does not say which metric its slopes are on, and scores "
            "depend on it. Add --scaling=1 (logistic, as from mirt, flexMIRT or PROMIS), "
            "--scaling=1.7 or 1.702 (logistic with that D) or --scaling=normal (normal ogive), "
            "or a column named scaling."
        )
    return np.nan_to_num(own, nan=1)


def read_metrics(rows: Rows, items: Parameters, option: str | None) -> Floats:
    """Each item's D, or 0 for the normal ogive."""
    sloped = ~items.of("rasch", "pcm") & ~np.isnan(items.a)
    metrics = _metrics(rows, option, needed=bool(sloped.any()))
    rows.refuse(
        (metrics == 0) & items.of("gpcm", "pcm"),
        "model",
        "is a logistic model, and has no normal-ogive form. Give this item the scaling 1, 1.7 or "
        "1.702.",
    )
    return metrics


def read_prior(rows: Rows, usual: tuple[float, float]) -> tuple[float, float]:
    """The mean and SD, both NaN if either is unknown. `usual` is for what no column gives."""
    found = []
    for role, default, least in (("prior_mean", usual[0], -np.inf), ("prior_sd", usual[1], 1e-6)):
        if {word.lower() for word in rows.words(role) if word} == {UNKNOWN}:
            return np.nan, np.nan
        values = rows.numbers(role)
        found.append(float(next(iter(values[~np.isnan(values)]), default)))
        wrong = (np.abs(values - found[-1]) > 0) | (values < least)
        rows.refuse(wrong, role, "is not the one prior of the whole bank. Correct it.")
    return (np.nan, np.nan) if np.isnan(found).any() else (found[0], found[1])
