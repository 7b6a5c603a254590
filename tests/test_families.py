"""Each family's probabilities against the oracle's, and its derivatives against differences."""

import numpy as np
import oracle
import pytest
from support import bank_of, close, logistic


@pytest.mark.parametrize("scaling", ["1", "1.702", "normal"])
@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl", "4pl", "grm", "gpcm", "pcm"])
def test_curves(model, scaling):
    items = oracle.random_items(np.random.default_rng(3), 6, [model], 3, [scaling])
    theta = np.linspace(-5, 5, 41)
    curves = bank_of(items).curves(theta)
    log_p, first, second = oracle.derivatives(
        lambda t: np.vstack([oracle.log_probabilities(item, t) for item in items]), theta
    )
    close(curves.log_p, log_p, 1e-10)
    close(curves.first, first, 1e-7)
    close(curves.curvature, -second, 1e-5)


@pytest.mark.parametrize("scaling", ["1", "normal"])
def test_far_tails_stay_finite_and_sum_to_one(scaling):
    models = ["2pl", "3pl", "4pl", "grm", "gpcm"]
    bank = bank_of(oracle.random_items(np.random.default_rng(4), 30, models, 6, [scaling]))
    curves = bank.curves(np.array([-1e3, -40, 40, 1e3]))
    assert np.isfinite(curves).all()
    close(bank.expectation(curves, np.ones(1)), np.ones((30, 4)), 1e-12)


def information(bank, *thetas):
    return bank.information(bank.curves(np.array(thetas, float)))


def test_information_with_guessing_peaks_and_falls():
    # Birnbaum's closed form, with its peak at log((1 + sqrt(1 + 8c)) / 2).
    close(information(logistic((1, 0, 0.2)), 0, 0.26714, 6), [[0.16667, 0.17039, 0.00197]], 5e-6)
    close(information(logistic((1, 0, 0.35), (1, -0.5, 0)), 0), [[0.12037], [0.23500]], 5e-6)


def test_generalised_partial_credit_by_hand():
    bank = bank_of([{"model": "gpcm", "scaling": 1, "a": 2, "b1": -1, "b2": 0.5}])
    close(np.exp(bank.curves(np.zeros(1)).log_p), [[0.09003], [0.66524], [0.24473]], 5e-6)
    close(information(bank, 0), [[1.24331]], 5e-6)
