"""The row for each raw score, under the binomial error model or under IRT."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from scoreband.api import inputs, populations, results
from scoreband.api.forms import Form
from scoreband.api.options import Options
from scoreband.api.values import Distribution
from scoreband.bands import binomial, raw, scale
from scoreband.errors import InputError
from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import conditional_moments
from scoreband.notes import note
from scoreband.scales.conversion import Conversion
from scoreband.scales.reporting import Banded

if TYPE_CHECKING:
    from scoreband.scoring.method import Method

IRT_INTERVALS = ("credible", "exact")
_CONVERSIONS = {
    "true-score": "limits carried through the true-score conversion",
    "observed": "limits read from the interpolated table",
    "normal": "normal approximation",
}


class Bands(NamedTuple):
    raw: Banded
    theta: Banded | None
    scales: dict[str, Banded]
    status: Ints

    @property
    def by_name(self) -> dict[str, Banded]:
        return {"raw": self.raw, **({"theta": self.theta} if self.theta else {}), **self.scales}


def bands(options: Options, form: Form, counts: Callable[[], Floats]) -> Bands:
    """Before rounding and limits. `counts` gives the raw scores behind the overall SEM."""
    found = _irt(options, form, form.bank) if form.bank else _binomial(options, form, counts)
    if form.linear:
        found.scales["scale"] = form.linear.convert(found.theta or found.raw)
    return found


def _choice(options: Options, k: int) -> binomial.Choice:
    interval = options.choice("interval", binomial.INTERVALS, " without --items")
    if k == 1 and interval in binomial.FROM_SEMS:
        raise InputError(f"--interval={interval} needs two items or more. Use wilson or exact.")
    if options.scale_interval == "normal" and interval not in binomial.FROM_SEMS:
        raise InputError(
            "--scale-interval=normal is the scale score plus or minus z SEMs. Say which SEM with "
            "--interval=conditional or --interval=overall."
        )
    stated = options.prior if interval == "credible" else None
    prior = populations.beta_of(stated or Distribution("beta", 1, 1), "--prior")
    return binomial.Choice(
        interval, options.level, options.scale_interval, prior, options.extend_ends
    )


def _binomial(options: Options, form: Form, counts: Callable[[], Floats]) -> Bands:
    choice = _choice(options, form.top)
    groups = np.atleast_2d(counts() if choice.interval == "overall" else np.ones(form.top + 1))
    raw_band, scales = binomial.bands_of(form.conversion, choice, groups)
    return Bands(raw_band, None, scales, np.zeros(len(raw_band.value), np.uint8))


def _method(options: Options, bank: Bank) -> "Method":
    estimator = options.choice("estimator", ("summed-eap", "tcc"), " for raw scores")
    interval = options.choice("interval", IRT_INTERVALS, " with --items")
    if options.scale_interval == "normal":
        raise InputError("--scale-interval=normal is not available with --items. Use true-score.")
    return inputs.method_of(options, estimator, interval, inputs.normal_prior(options, bank))


def _irt(options: Options, form: Form, bank: Bank) -> Bands:
    from scoreband.scoring.form import FixedForm  # loads Numba
    from scoreband.scoring.summed import score_sums

    conversion, lowest = form.conversion, form.lowest
    theta, se, low, high, status = score_sums(FixedForm(bank), _method(options, bank))
    theta[np.isinf(theta) & (status == 5)] = np.nan
    empty = (low == np.inf) | (high == -np.inf)
    low[empty] = high[empty] = np.nan
    status[empty & (status == 0)] = 5
    # The raw score is one more scale, whose true-score conversion is the test characteristic curve.
    scores = np.arange(form.top + 1.0)
    both = Conversion(("raw", *conversion.names), np.vstack([scores, conversion.values]))
    lows, highs = scale.by_true_score(form.model, both, (low, high))
    _, sems = conditional_moments(form.model, theta, both.values)
    limits = (lows[1:], highs[1:])
    if options.scale_interval == "observed":
        limits = scale.by_observed_table(conversion, (lows[0], highs[0]))
    raw_band = Banded(scores + lowest, lows[0] + lowest, highs[0] + lowest, sems[0])
    scales = scale.bands(conversion.names, conversion.values, limits, sems[1:])
    return Bands(raw_band, Banded(theta, low, high, se), scales, status)


def reported(options: Options, found: Bands) -> tuple[Bands, list[pl.Series]]:
    """After the reporting rules; and the columns that the cuts add."""
    ruled, levels = results.apply_rules(options, found.scales or {"": found.theta or found.raw})
    results.mark_zero_width(found.status, [found.raw, *found.scales.values(), *ruled.values()])
    if found.scales:
        return found._replace(scales=ruled), levels
    if found.theta:
        return found._replace(theta=ruled[""]), levels
    options.refuse(("limits",), "would change the raw score itself. Add --scale or --linear.")
    if (options.round or 0) < 0:
        raise InputError("--round below 0 would change the raw score itself. Add --linear=1:0.")
    return found._replace(raw=ruled[""]), levels


def _describe(options: Options, form: Form, found: Bands, counts: Callable[[], Floats]) -> None:
    note(f"Test: {form.description}.")
    if form.bank:
        note(inputs.describe(_method(options, form.bank)))
    else:
        choice = _choice(options, form.top)
        detail = f"; prior {choice.prior}" * (choice.interval == "credible")
        if choice.interval == "overall":
            sems = {
                name: raw.overall_sem(band.sem, counts()) for name, band in found.by_name.items()
            }
            detail = (
                f"; overall SEM {', '.join(f'{sem:.4g} ({name})' for name, sem in sems.items())}"
            )
        note(f"Interval: {results.percent(choice.level)} {choice.interval}{detail}.")
    if names := form.conversion.names:
        note(f"Scales: {', '.join(names)}; {_CONVERSIONS[options.scale_interval]}.")


def table(options: Options, form: Form, counts: Callable[[], Floats]) -> pl.DataFrame:
    found = bands(options, form, counts)
    _describe(options, form, found, counts)
    (raw_band, theta, scales, status), levels = reported(options, found)
    columns = [pl.Series("raw", found.raw.value.astype(np.int32))]
    columns += results.band_columns("raw", raw_band)[1:]
    if theta:
        columns += results.theta_columns(theta)
    for name, band in scales.items():
        columns += results.band_columns(name, band)
    return results.frame_of([*columns, results.statuses(status), *levels])
