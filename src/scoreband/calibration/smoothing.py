"""Polynomial log-linear smoothing of a distribution of raw scores (Holland and Thayer, 2000)."""

import numpy as np
from scipy import special

from scoreband.calibration.equating import Distribution
from scoreband.models.arrays import Floats

_MOST_STEPS = 500


def _polynomials(weights: Floats, degree: int) -> Floats:
    """Scores by degrees from 1, orthonormal under the weights: by Stieltjes's procedure."""
    scores, basis = np.linspace(-1, 1, len(weights)), np.ones((len(weights), degree + 1))
    for power in range(1, degree + 1):
        column, lower = scores * basis[:, power - 1], basis[:, :power]
        for _ in range(2):  # the second pass removes the first one's rounding error
            column -= lower @ ((weights * column) @ lower)
        basis[:, power] = column / np.sqrt(weights @ column**2)
    return basis[:, 1:]


def loglinear(observed: Distribution, degree: int) -> Distribution | None:
    """The maximum likelihood fit, which keeps the first `degree` moments; None if there is none.

    Newton's method, in polynomials that make the information matrix the identity at each step.
    """
    if np.count_nonzero(observed.shares) <= degree:
        return None
    logs = np.full(len(observed.shares), -np.log(len(observed.shares)))
    for _ in range(_MOST_STEPS):
        basis = _polynomials(shares := np.exp(logs), degree)
        gradient = observed.shares @ basis
        if (gain := gradient @ gradient) < 1e-20:
            # The sample's own covariance of the polynomials, as the model need not be true.
            spread = np.asarray(np.linalg.qr(np.sqrt(observed.shares)[:, None] * basis, mode="r"))
            errors = shares[:, None] * basis @ spread.T / np.sqrt(observed.size)
            return Distribution(shares, observed.size, errors)
        for length in 0.5 ** np.arange(200):
            tried = special.log_softmax(logs + length * (basis @ gradient))
            if observed.shares @ (tried - logs) > length * gain / 4 - 1e-13:
                break
        logs = tried
    return None


def deviance(observed: Distribution, fitted: Distribution) -> float:
    """The likelihood-ratio chi-square."""
    return float(2 * observed.size * special.rel_entr(observed.shares, fitted.shares).sum())
