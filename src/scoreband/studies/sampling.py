"""Statistics of groups of simulees, with their Monte Carlo standard errors."""

import numpy as np

from scoreband.adaptive.design import Reason
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.scoring.method import Method
from scoreband.studies.plan import Printed, on_scale
from scoreband.studies.simulation import Sample
from scoreband.studies.sums import Moments, holds, ratio, statistics, variance


class Groups:
    """Consecutive runs of simulees, after putting them in some order."""

    def __init__(self, starts: Ints, order: Ints | None = None) -> None:
        self.order = slice(None) if order is None else order
        self.starts, self.sizes = starts[:-1], np.diff(starts)

    def mean(self, values: Floats | Ints | Flags) -> Floats:
        return np.asarray(np.add.reduceat(values, self.starts, dtype=np.float64) / self.sizes)

    def each(self, values: Floats) -> Floats:
        return values if len(values) == 1 else values.repeat(self.sizes)

    def error(self, values: Floats | Ints | Flags) -> Floats:
        """The standard error of each group's mean."""
        spread = variance(self.mean(values), self.mean(values * values))
        return np.sqrt(ratio(spread, self.sizes - 1.0))

    def share(self, flags: Flags | None) -> tuple[Floats, Floats]:
        """With its standard error. NaN if there is nothing to count."""
        shares = np.full(len(self.sizes), np.nan) if flags is None else self.mean(flags)
        return shares, np.sqrt(ratio(shares * (1 - shares), self.sizes - 1.0))


def summarise(
    sample: Sample, thetas: Floats, score: Printed, method: Method, groups: Groups, drawn: bool
) -> dict[str, Floats]:
    """Slopes need responses that were `drawn` from the model at these thetas.

    The slope of a score is its covariance with S, the derivative of the log-likelihood. The
    variance of S is the mean information of the items given, which is known far more closely. So
    the estimate is the regression of the score on S, times that mean. Standard errors are those
    of each statistic's linear approximation (the delta method).
    """
    mean, each, error, order = groups.mean, groups.each, groups.error, groups.order
    theta, value, lengths = thetas[order], score.value[order], sample.lengths[order]
    y = value - theta if on_scale(method) else value
    y_squared, decided = y * y, sample.reasons[order] == Reason.CUT.value
    s, information = sample.derivative[order], sample.information[order]

    y_mean, s_mean, expected = mean(y), mean(s), mean(information)
    deviation, s_variance = y - each(y_mean), variance(s_mean, mean(s * s)) * drawn
    s = s - each(s_mean)
    regression = ratio(mean(deviation * s), s_variance)
    (coverage, coverage_se), (accuracy, accuracy_se) = (
        groups.share(None if ends is None else holds(thetas, *ends)[order])
        for ends in (score.band, score.zone)
    )
    decided_share, decided_se = groups.share(decided)
    means = mean(theta), mean(theta * theta), y_mean, mean(y_squared), mean(theta * y)
    others = coverage, mean(score.held[order]), mean(lengths), accuracy, decided_share
    moments = Moments(*means, regression * expected, *others)
    found = statistics(moments, on_scale(method), ratio(groups.sizes * 1.0, groups.sizes - 1.0))

    slope, sd, squares = found["slope"], found["sd"], deviation * deviation
    on_slope = (deviation - each(regression) * s) * s * each(ratio(expected, s_variance))
    on_slope += each(regression) * information
    on_information = each(2 * slope) * on_slope - each(found["information"]) * squares
    errors = {
        "mean": error(value),
        "bias": error(y),
        "sd": np.where(sd == 0, 0.0, ratio(error(squares), 2 * sd)),
        "rmse": np.where(found["rmse"] == 0, 0.0, ratio(error(y_squared), 2 * found["rmse"])),
        "slope": error(on_slope),
        "information": ratio(error(on_information), sd * sd),
        "coverage": coverage_se,
        "mean_length": error(lengths * 1.0),
        "accuracy": accuracy_se,
        "decided": decided_se,
    }
    return found | {f"{name}_se": se + 0 * found[name] for name, se in errors.items()}
