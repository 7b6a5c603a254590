"""How theta is to be estimated."""

import numpy as np

from scoreband.errors import InputError
from scoreband.io.examinees import Examinees
from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.options import needs
from scoreband.options.declarations import Options
from scoreband.scoring.estimators import ESTIMATORS
from scoreband.scoring.method import Grid, Method


def normal_prior(options: Options, bank: Bank, people: Examinees | None = None) -> Normal:
    """The default is the bank's. With `people`, the mean and SD may be columns of their table."""
    if options.prior is None and np.isnan(bank.prior).any():
        if needs.A_PRIOR.met(options):
            raise InputError(
                "The bank's file does not give the population that it was calibrated on, and this "
                "score depends on it. Add --prior=normal:MEAN:SD, or save mirt's mod2values."
            )
        return Normal.of(0, 1)  # which nothing uses
    family, *parameters = (options.prior or ("normal", *bank.prior))[:3]
    if family != "normal":
        raise InputError("With --items, the prior is on theta. Give it as --prior=normal:MEAN:SD.")
    arrays = []
    for what, value in zip(("mean", "SD"), parameters, strict=True):
        if not isinstance(value, str):
            arrays.append(np.array([value]))
        elif people is None:
            raise InputError(
                f"--prior needs a number in place of {value!r}: here there is one prior for "
                "everyone. For a prior of each examinee's own, use 'scoreband score'."
            )
        else:
            column = people.sheet.need(value, "--prior")
            arrays.append(people.numbers(column, what == "SD", f"a prior's {what}"))
    return Normal(*arrays)


def method_of(options: Options, estimator: str, prior: Normal) -> Method:
    """Where a job has several estimators, each gets the options that apply to it."""
    traits = ESTIMATORS[estimator]
    return Method(
        estimator=estimator,
        interval=options.interval_for(estimator),
        level=options.level,
        prior=prior,
        bounds=options.bounds if traits.on_theta else None,
        observed_se=options.se == "observed",
        grid=Grid(*options.grid) if options.grid and traits.uses_grid else None,
        adjust=options.adjust if traits.can_be_infinite else None,
        fit=options.fit,
        extend_ends=options.extend_ends,
    )
