"""A plain, slow adaptive test, which shares no code with the package. Items are as in `oracle`."""

import numpy as np
import oracle
from scipy import stats

GRID = np.linspace(-10, 10, 1001)


def information(item, theta):
    log_p, first, _ = oracle.derivatives(lambda t: oracle.log_probabilities(item, t), theta)
    return (np.exp(log_p) * first**2).sum(axis=0)


def location(item):
    return np.mean([value for name, value in item.items() if name[0] == "b" and value is not None])


def _ogive(item, mean, variance):
    a = item["a"] * (1 if item["scaling"] == "normal" else float(item["scaling"]) / 1.702)
    s = np.sqrt(1 / a**2 + variance)
    return np.sign(a) * s, np.sign(a) * (item["b"] - mean) / s


def owen_update(item, response, mean, variance):
    """Owen's equations, for items whose upper asymptote is 1."""
    s, d = _ogive(item, mean, variance)
    right = item["c"] + (1 - item["c"]) * stats.norm.cdf(-d)
    k = stats.norm.pdf(d) / stats.norm.cdf(d) * (1 - response / right)
    return mean - variance / s * k, variance - variance**2 / s**2 * k * (k + d)


def owen_gain(item, mean, variance):
    s, d = _ogive(item, mean, variance)
    right = item["c"] + (1 - item["c"]) * stats.norm.cdf(-d)
    fall = (1 - item["c"]) * stats.norm.pdf(d) ** 2 / (right * stats.norm.cdf(d))
    return variance**2 / s**2 * fall


def posterior(given, responses):
    logs = oracle.Pattern(given, responses).log_likelihood(GRID) - GRID**2 / 2
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def estimate(interim, given, responses):
    """Theta and its SE, by EAP or by Owen's method."""
    if interim == "owen":
        mean, variance = 0.0, 1.0
        for item, response in zip(given, responses, strict=True):
            mean, variance = owen_update(item, response, mean, variance)
        return mean, np.sqrt(variance)
    weights = posterior(given, responses)
    mean = weights @ GRID
    return mean, np.sqrt(weights @ (GRID - mean) ** 2)


def merits(select, items, given, responses, theta, se):
    """Each item's claim to be given next."""
    weights = posterior(given, responses)

    def divergence(item):
        here = oracle.log_probabilities(item, theta)
        return (np.exp(here) * (here - oracle.log_probabilities(item, GRID))).sum(axis=0) @ weights

    merit = {
        "information": lambda item: information(item, theta)[0],
        "nearest-b": lambda item: -abs(location(item) - theta),
        "owen": lambda item: owen_gain(item, theta, se**2),
        "posterior-information": lambda item: information(item, GRID) @ weights,
        "kullback-leibler": divergence,
        "order": lambda item: 0.0,
    }[select]
    return np.array([-np.inf if item in given else merit(item) for item in items])


def paths(items, length, stop_se=0.0, given=(), responses=()):
    """Every path of a maximum-information EAP test, as its items and responses."""
    theta, se = estimate("eap", given, responses)
    if len(given) == length or (given and se <= stop_se):
        yield given, responses
        return
    item = items[merits("information", items, given, responses, theta, se).argmax()]
    for response in range(len(oracle.log_probabilities(item, 0.0))):
        yield from paths(items, length, stop_se, (*given, item), (*responses, response))
