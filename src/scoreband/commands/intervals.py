"""`intervals`."""

from typing import Literal

from scoreband.commands.running import running
from scoreband.options.signatures import command
from scoreband.options.types import (
    Codes,
    CutsOn,
    FilePath,
    Format,
    Frame,
    Model,
    Names,
    Norms,
    Number,
    Numbers,
    OnError,
    RawEstimator,
    RawInterval,
    ScaleInterval,
    Table,
    Ties,
)


@command("examinees.csv --scale conversion.csv --out scores.xlsx")
def intervals(
    data: Table,
    *,
    length: int | None = None,
    items: Table = None,
    items_format: Format | None = None,
    withdrawn: Codes = None,
    scaling: Number = None,
    model: Model | None = None,
    lowest_category: int | None = None,
    scale: Table = None,
    scale_columns: Names = None,
    norms: Norms = None,
    population: Table = None,
    estimator: RawEstimator | None = None,
    interval: Literal[RawInterval, "classical", "kelley"] | None = None,
    scale_interval: ScaleInterval | None = None,
    level: Number = None,
    prior: Codes = None,
    extend_ends: bool | None = None,
    bounds: Numbers = None,
    adjust: float | None = None,
    grid: Numbers = None,
    linear: Numbers = None,
    round: int | None = None,
    limits: Numbers = None,
    cuts: Numbers = None,
    cuts_on: CutsOn = None,
    ties: Ties = None,
    mean: float | None = None,
    sd: float | None = None,
    reliability: float | None = None,
    raw_column: str | None = None,
    id_column: str | None = None,
    string_column: str | None = None,
    key: Table = None,
    choices: Codes = None,
    keep: Names = None,
    ignore: Names = None,
    missing: Codes = None,
    omitted: Codes = None,
    on_error: OnError = None,
    encoding: str | None = None,
    sheet: str | None = None,
    items_sheet: str | None = None,
    scale_sheet: str | None = None,
    individual: FilePath = None,
    out: FilePath = None,
    report: FilePath = None,
    settings: FilePath = None,
) -> Frame:
    """Each examinee's raw and scale scores, with intervals.

    Each examinee gets the row of `table` for their raw score. With only a test's published mean,
    SD and reliability, the data are its reported scores, and get the classical and Kelley's bands.

    Parameters
    ----------
    data
        A column of raw scores, or the item responses to sum.
    interval
        wilson (default), conditional, overall, bayes, exact (Clopper-Pearson), credible or
        calibrated. With items: credible (default for a posterior mean) or exact. With a published
        reliability: classical or kelley (default: both).
    population
        The group behind norms and the overall SEM: beta:3.4:1.9 (with items, normal:0:1), or a
        file of raw scores or of raw,count. Default: the examinees.

    Returns
    -------
    DataFrame
        A row for each examinee, in input order: id, the columns of `table`, and any kept ones.
        It is a pandas frame for pandas input, and otherwise polars.

    References
    ----------
    Lee, W., Brennan, R. L., and Kolen, M. J. (2002). Interval Estimation for True Scores Under
    Various Scale Transformations. ACT Research Report Series.

    Examples
    --------
    >>> found = scoreband.intervals({"id": ["a", "b"], "raw": [13, 27]}, length=40, cuts=20)
    >>> found["id", "performance_level", "clears_20"].rows()
    [('a', 1, 'below'), ('b', 2, 'above')]
    """
    with running("intervals", locals()) as options:
        from scoreband.results.intervals import from_manual, looked_up
        from scoreband.results.writing import deliver_examinees

        return deliver_examinees(
            (from_manual if options.is_published else looked_up)(data, options), options
        )
