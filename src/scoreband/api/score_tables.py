"""The row for each raw score, under the binomial error model or under IRT."""

import numpy as np
import polars as pl

from scoreband.api import inputs, results
from scoreband.api.options import Options
from scoreband.api.results import log
from scoreband.api.values import Distribution
from scoreband.bands import raw, scale
from scoreband.errors import InputError
from scoreband.io.examinees import Examinees, Roles
from scoreband.io.raw_scores import frequencies
from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.populations import Beta
from scoreband.models.raw_scores import BinomialTest, conditional_moments
from scoreband.scales.conversion import Conversion
from scoreband.scales.reporting import Banded, Linear

_PLAIN = {
    "wilson": raw.wilson,
    "conditional": raw.conditional,
    "bayes": raw.bayes,
    "exact": raw.exact,
}
_CONVERSIONS = {
    "true-score": "limits carried through the true-score conversion",
    "observed": "limits read from the interpolated table",
    "normal": "normal approximation",
}


def binomial(options: Options, conversion: Conversion, examinees: Ints | None) -> pl.DataFrame:
    """`examinees` is how many have each raw score."""
    k, level = conversion.top, options.level
    interval = options.choice("interval", (*_PLAIN, "overall", "credible"), " without --items")
    if k == 1 and interval in ("conditional", "overall"):
        raise InputError(f"--interval {interval} needs two items or more. Use wilson or exact.")
    if options.scale_interval == "normal" and interval not in ("conditional", "overall"):
        raise InputError(
            "--scale-interval normal is the scale score plus or minus z SEMs. Say which SEM with "
            "--interval conditional or --interval overall."
        )
    sem = width = scale.binomial_sem(conversion)
    detail = ""
    if interval == "overall":
        counts = _group(options, k, examinees)
        limits, width = raw.overall(k, level, counts), raw.overall_sem(sem, counts)[:, None]
        sems = zip(
            ("raw", *conversion.names),
            (raw.overall_sem(raw.lord_sem(k), counts), *width[:, 0]),
            strict=True,
        )
        detail = f"; overall SEM {', '.join(f'{value:.4g} ({name})' for name, value in sems)}"
    elif interval == "credible":
        prior = _beta(options.prior or Distribution("beta", 1, 1), "--prior")
        limits, detail = raw.credible(k, level, prior, options.extend_ends), f"; prior {prior}"
    else:
        limits = _PLAIN[interval](k, level)
    log.info(f"Test: {k:,} right/wrong items, binomial error model.")
    log.info(f"Interval: {results.percent(level)} {interval}{detail}.")

    if options.scale_interval == "normal":
        scale_limits = scale.normal(conversion, level, width)
    elif options.scale_interval == "observed":
        scale_limits = scale.by_observed_table(conversion, limits)
    else:
        scale_limits = scale.by_true_score(BinomialTest(k), conversion, limits)
    raw_band = Banded(np.arange(k + 1.0), *limits, raw.lord_sem(k))
    scales = scale.bands(conversion, scale_limits, sem)
    return _frame(options, raw_band, None, scales, np.zeros(k + 1, np.uint8))


def _beta(given: Distribution, option: str) -> Beta:
    if given.family != "beta":
        raise InputError(
            f"Without --items, {option} describes true proportion-correct scores. Give it as "
            "beta:ALPHA:BETA."
        )
    return Beta(float(given.first), float(given.second))


def _group(options: Options, k: int, examinees: Ints | None) -> Floats:
    """The raw-score distribution over which the overall SEM is taken."""
    counts: Floats = np.zeros(k + 1) if examinees is None else examinees.astype(np.float64)
    if isinstance(options.population, Distribution):
        counts = _beta(options.population, "--population").raw_score_shares(k)
    elif options.population is not None:
        counts = frequencies(Examinees(options.population, Roles(), (), options.encoding, False), k)
    if not counts.any():
        raise InputError(
            "--interval overall averages the SEM over a group, and there is nobody with a score. "
            "Give examinees, or a --population such as beta:3.4:1.9 or a file of raw scores."
        )
    return counts


def irt(options: Options, bank: Bank, conversion: Conversion, lowest: int) -> pl.DataFrame:
    from scoreband.scoring.form import FixedForm  # loads Numba
    from scoreband.scoring.summed import score_sums

    estimator = options.choice("estimator", ("summed-eap", "tcc"), " for raw scores")
    interval = options.choice("interval", ("credible", "exact"), " with --items")
    if options.scale_interval == "normal":
        raise InputError("--scale-interval normal is not available with --items. Use true-score.")
    method = inputs.method_of(options, estimator, interval, inputs.normal_prior(options, None))
    form = FixedForm(bank)
    theta, se, low, high, status = score_sums(form, method)
    log.info(f"Test: {bank.description}; raw scores from {lowest}.")
    log.info(inputs.describe(method))

    # The raw score is one more scale, whose true-score conversion is the test characteristic curve.
    scores = np.arange(form.top + 1.0)
    both = Conversion(("raw", *conversion.names), np.vstack([scores, conversion.values]))
    lows, highs = scale.by_true_score(form, both, (low, high))
    _, sems = conditional_moments(form, theta, both.values)
    limits = (lows[1:], highs[1:])
    if options.scale_interval == "observed":
        limits = scale.by_observed_table(conversion, (lows[0], highs[0]))
    raw_band = Banded(scores + lowest, lows[0] + lowest, highs[0] + lowest, sems[0])
    scales = scale.bands(conversion, limits, sems[1:])
    return _frame(options, raw_band, Banded(theta, low, high, se), scales, status)


def _frame(
    options: Options,
    raw_band: Banded,
    theta: Banded | None,
    scales: dict[str, Banded],
    status: Ints,
) -> pl.DataFrame:
    if scales:
        log.info(f"Scales: {', '.join(scales)}; {_CONVERSIONS[options.scale_interval]}.")
    if options.linear:
        scales = {"scale": Linear(*options.linear).convert(theta or raw_band)}
    raw_scores = pl.Series("raw", raw_band.value.astype(np.int32))
    reported, levels = results.apply_rules(options, scales or {"": theta or raw_band})
    results.mark_zero_width(status, [raw_band, *scales.values(), *reported.values()])
    if scales:
        scales = reported
    elif theta:
        theta = reported[""]
    else:
        options.refuse(("limits",), "would change the raw score itself. Add --scale or --linear.")
        if (options.round or 0) < 0:
            raise InputError("--round below 0 would change the raw score itself. Add --linear 1:0.")
        raw_band = reported[""]
    columns = [raw_scores, *results.band_columns("raw", raw_band)[1:]]
    if theta:
        columns += results.theta_columns(theta)
    for name, band in scales.items():
        columns += results.band_columns(name, band)
    return results.frame_of([*columns, results.statuses(status), *levels])
