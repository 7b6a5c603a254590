"""`coverage`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from scoreband.commands.running import running
from scoreband.options.signatures import command
from scoreband.options.types import (
    Codes,
    CutsOn,
    FilePath,
    Format,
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

if TYPE_CHECKING:
    from scoreband.results.coverage import Coverage


@command(
    "--scale conversion.csv --population scores.csv --level 95,68",
    lists=("interval", "level", "scale_interval"),
    inherits="table",
)
def coverage(
    responses: Table = None,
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
    interval: RawInterval | Sequence[RawInterval] | None = None,
    scale_interval: ScaleInterval | Sequence[ScaleInterval] | None = None,
    level: Codes = None,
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
    thetas: Numbers = None,
    population_model: Literal["beta2", "beta4"] | None = None,
    simulees: int | None = None,
    replications: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    raw_column: str | None = None,
    count_column: str | None = None,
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
    show: Literal["summary", "conditional", "cuts", "diagnostics", "population", "fit", "scores"]
    | None = None,
    tables: FilePath = None,
    plot: FilePath = None,
    out: FilePath = None,
    report: FilePath = None,
    settings: FilePath = None,
) -> "Coverage":
    """How often each kind of interval holds the true score on this test.

    The bands are those that `table` prints with the same options. The study is exact, or follows
    the paper's Monte Carlo design. It names the best method, and where each one fails.

    Parameters
    ----------
    interval
        Methods to compare: any of wilson, conditional, overall, bayes, exact, credible and
        calibrated; with items, credible and exact. Default: all, starting with that of `table`.
    scale_interval
        Any of true-score (default), observed and normal.
    level
        One level or several, such as 95,68. Default: 0.95.
    simulees
        Sample this many true scores, as the paper does. Default: no sample.
    replications
        Tests that each simulee takes. Default: 1000.

    Returns
    -------
    Coverage
        Its summary has a row for each method, level and score.

    References
    ----------
    Lee, W., Brennan, R. L., and Kolen, M. J. (2002). Interval Estimation for True Scores Under
    Various Scale Transformations. ACT Research Report Series.

    Examples
    --------
    >>> study = scoreband.coverage(length=34, population="beta:3.4:1.9", interval="wilson")
    >>> study.summary["mean"][0]
    0.95...
    """
    with running("coverage", locals()) as options:
        from scoreband.inputs.population import evidence_of
        from scoreband.results.coverage import UNIFORM, coverage_of
        from scoreband.results.writing import deliver_study

        return deliver_study(coverage_of(evidence_of(options, default=UNIFORM), options), options)
