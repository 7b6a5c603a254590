"""`precision`."""

from typing import TYPE_CHECKING, Literal

from scoreband.commands.running import running
from scoreband.options import needs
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
    from scoreband.results.precision import Precision


@command(
    "--responses responses.csv --group school --show marginal", inherits="table", grid=needs.ITEMS
)
def precision(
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
    interval: RawInterval | None = None,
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
    thetas: Numbers = None,
    reliability: float | None = None,
    item_strata: Codes = None,
    group: str | None = None,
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
    show: Literal["summary", "marginal", "cuts", "estimated", "examinees", "scores"] | None = None,
    tables: FilePath = None,
    plot: FilePath = None,
    out: FilePath = None,
    report: FilePath = None,
    settings: FilePath = None,
) -> "Precision":
    """The SEM of each score at each ability, overall and at cuts; and reliability.

    The scores are those that `table` prints with the same options.

    Parameters
    ----------
    reliability
        For Keats's SEM. Default: KR-20, if there are item responses.
    grid
        Another program's equally spaced thetas: EAP's quadrature if the score is an EAP, and
        otherwise the nodes on which to take the population. Default: exact.

    Returns
    -------
    Precision
        Its summary is by ability, and its marginal table has the overall SEM and reliability.

    References
    ----------
    Lee, W., Brennan, R. L., and Kolen, M. J. (2002). Interval Estimation for True Scores Under
    Various Scale Transformations. ACT Research Report Series. Equations 4, 16, 19 and 23.

    Examples
    --------
    >>> study = scoreband.precision(items={"b": [0] * 20}, linear="50:500", round=0)
    >>> study.marginal.filter(scale="scale")["sd", "sem"].row(0)
    (44.59..., 19.74...)
    """
    with running("precision", locals()) as options:
        from scoreband.inputs.population import evidence_of
        from scoreband.results.precision import precision_of
        from scoreband.results.writing import deliver_study

        return deliver_study(precision_of(evidence_of(options), options), options)
