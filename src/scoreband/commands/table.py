"""`table`."""

from typing import TYPE_CHECKING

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
    RawEstimator,
    RawInterval,
    ScaleInterval,
    Table,
    Ties,
)

if TYPE_CHECKING:
    import polars as pl


@command("--scale conversion.csv --level 68")
def table(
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
    encoding: str | None = None,
    sheet: str | None = None,
    items_sheet: str | None = None,
    scale_sheet: str | None = None,
    out: FilePath = None,
    report: FilePath = None,
    settings: FilePath = None,
) -> "pl.DataFrame":
    """A row for every possible raw score, with its interval on each scale.

    Describe the test by its length or its conversion table (the binomial error model), or by its
    items (IRT). `intervals`, `precision`, `classify` and `coverage` take the same options.

    Parameters
    ----------
    population
        The group behind norms and the overall SEM: beta:3.4:1.9 (with items, normal:0:1), or a
        file of raw scores or of raw,count.

    Returns
    -------
    polars.DataFrame
        raw, theta if there are items, and each scale, with their limits and SEMs; status; and
        with cuts, performance_level and whether the band clears each cut.

    References
    ----------
    Lee, W., Brennan, R. L., and Kolen, M. J. (2002). Interval Estimation for True Scores Under
    Various Scale Transformations. ACT Research Report Series.

    Examples
    --------
    >>> scoreband.table(length=34).row(25, named=True)["raw_low"]
    19.340...
    >>> scoreband.table(length=4, linear="25:0", cuts=75)["performance_level"].to_list()
    [1, 1, 1, 2, 2]
    """
    with running("table", locals()) as options:
        from scoreband.inputs import bank, fixed_test, rule
        from scoreband.inputs import population as group
        from scoreband.report.methods import note_rule
        from scoreband.results import scores, writing

        test = fixed_test.test_of(options, bank.optional_bank(options))
        note_rule(found := rule.rule_of(options, test, group.reference_counts(options, test)))
        frame, declared = scores.score_table(found), scores.declaration_of(found)
        return writing.deliver_table(
            frame, options, lambda tell: tell.of_table(frame, declared), "Raw scores"
        )
