"""Theta and its interval for every raw score of a fixed form."""

import numpy as np
from scipy import special

from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.status import Status
from scoreband.scoring import posterior, quadrature
from scoreband.scoring.form import FixedForm
from scoreband.scoring.method import Estimates, Method
from scoreband.scoring.patterns import Terms
from scoreband.scoring.roots import solve_among

_TIE = 1e-9  # five items with c = 0.2 have a chance score of 1, whatever rounding says


def score_sums(form: FixedForm, method: Method) -> Estimates:
    """Summed-score EAP (Thissen and others, 1995) or the inverse test characteristic curve."""
    bank, top = form.bank, form.top
    each = Terms(np.arange(top + 2), np.arange(top + 1, dtype=np.int32))
    status: Ints = np.zeros(top + 1, np.uint8)
    if method.interval == "credible" or (method.estimator == "summed-eap" and not method.grid):
        theta, se, low, high = posterior.integrate_widening(
            lambda spread: quadrature.nodes(form, spread),
            quadrature.Spread.of(bank, method.prior, len(bank), method.z),
            each,
            method.prior,
            method.tail,
        )
    if method.estimator == "tcc":
        theta, se, status = _inverse_tcc(bank, method)
    elif method.grid:
        nodes = quadrature.nodes(form, method.grid)
        theta, se = posterior.integrate(nodes, each, method.prior, 0.0)[0][:2]
    if method.interval == "exact":
        low, high = _exact(form, method.tail)
    estimates = Estimates(theta, se, low, high, status)
    if method.bounds:
        estimates.hold(*method.bounds)
    return estimates


def _tcc(bank: Bank, thetas: Floats) -> Floats:
    """Rows of the expected raw score, and of its SD over its slope: the SE of the inverse."""
    out, points = np.full((2, len(thetas)), np.nan), bank.term_category[:, None] * 1.0
    finite = np.flatnonzero(np.isfinite(thetas))
    for batch in bank.batches(len(finite)):
        curves = bank.curves(thetas[finite[batch]])
        means = bank.expectation(curves, points)
        deviations = points - means[bank.term_item]
        variance = bank.expectation(curves, deviations**2).sum(axis=0)
        slope = bank.expectation(curves, deviations * curves.first).sum(axis=0)
        se = np.sqrt(variance) / np.where(slope > 0, slope, np.nan)
        out[:, finite[batch]] = means.sum(axis=0), se
    return out


def _marks(bank: Bank) -> Floats:
    """Thetas that are close together among the items and reach to where nothing changes."""
    low, high = bank.reach
    unit = 1 / np.median(bank.slope)
    first, last = np.arcsinh((np.array([low, high]) - np.nanmedian(bank.b)) / unit)
    return np.asarray(np.nanmedian(bank.b) + unit * np.sinh(np.linspace(first, last, 128)))


def _inverse_tcc(bank: Bank, method: Method) -> tuple[Floats, Floats, Ints]:
    """Only scores strictly between the curve's asymptotes have a theta.

    The others are `UNDEFINED`, and an infinite theta says on which side of all others they lie.
    """
    top, adjust = int(bank.top.sum()), method.adjust
    floor, ceiling = bank.c.sum(), top - (1 - bank.d).sum()
    scores = np.arange(top + 1.0)
    below, above = scores <= floor + _TIE, scores >= ceiling - _TIE
    status = np.where(below | above, Status.UNDEFINED, Status.OK).astype(np.uint8)
    status[[0, top]] = np.where([floor == 0, ceiling == top], Status.UNBOUNDED, Status.UNDEFINED)
    scores[below], scores[above] = (floor + adjust, ceiling - adjust) if adjust else (-1, top + 1)

    marks = _marks(bank)
    ladder = _tcc(bank, marks)[0] - scores[:, None]
    theta = solve_among(lambda thetas, rows: _tcc(bank, thetas)[0] - scores[rows], marks, ladder)
    if method.bounds:  # below chance is below any bound
        theta = theta.clip(*method.bounds)
    return theta, _tcc(bank, theta)[1], status


def _exact(form: FixedForm, tail: float) -> tuple[Floats, Floats]:
    """The thetas at which the observed score is in neither tail, as Clopper and Pearson do.

    A score too far below chance is in the lower tail at every theta. Both its limits are -inf.
    """
    marks, scores = _marks(form.bank), np.arange(form.top + 1)

    def limit(way: int) -> Floats:
        """Where P(X >= x), or for way -1 P(X <= x), equals the tail."""

        def tails(thetas: Floats) -> Floats:
            p = np.vstack([band.probability for band in form.distribution(thetas)])
            return p[:, ::-way].cumsum(axis=1)[:, ::-way]

        def excess(p: Floats) -> Floats:  # nearly linear in theta
            return np.asarray(way * (special.ndtri(p.clip(1e-25, 1 - 1e-15)) - special.ndtri(tail)))

        def function(thetas: Floats, rows: Ints) -> Floats:
            batches = form.bank.batches(len(rows))
            own = [tails(thetas[b])[scores[: b.stop - b.start], rows[b]] for b in batches]
            return excess(np.concatenate(own))

        return solve_among(function, marks, excess(tails(marks)).T)

    return limit(1), limit(-1)
