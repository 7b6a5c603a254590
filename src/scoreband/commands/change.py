"""`change`."""

from scoreband.commands.running import running
from scoreband.options import types as t
from scoreband.options.signatures import command


@command("autumn.csv spring.csv --level 90")
def change(
    before: t.Table, after: t.Table = None, *, column: str | None = None, level: t.Number = None,
    id_column: str | None = None, occasion_column: str | None = None, occasions: t.Codes = None,
    keep: t.Names = None, encoding: str | None = None, sheet: str | None = None,
    out: t.FilePath = None, report: t.FilePath = None, settings: t.FilePath = None,
) -> t.Frame:  # fmt: skip
    """Each examinee's change between two occasions, and whether it is reliable.

    Every reported score that both tables have is compared. Tables that are visibly on different
    scales are refused.

    Parameters
    ----------
    before
        A result of `score` or `intervals`, or any table with id, score and se.
    after
        The same, for the later occasion; unless the first has both.
    occasion_column
        The column that tells the occasions apart, if one table has both.
    keep
        Columns to carry into the result, such as a treatment arm.
    id_column
        Column on which the tables are joined. Default: id.

    Returns
    -------
    DataFrame
        id; then for each score, before, after, difference, its se and limits, z, reliable and
        status. It is a pandas frame if `before` is one, and otherwise polars.

    References
    ----------
    z is the reliable change index of Jacobson and Truax (1991), with each occasion's own error.

    Examples
    --------
    >>> before = {"id": ["a"], "score": [90], "se": [3]}
    >>> after = {"id": ["a"], "score": [100], "se": [4]}
    >>> scoreband.change(before, after)["difference", "z", "reliable"].row(0)
    (10.0, 2.0, True)
    """
    with running("change", locals()) as options:
        from scoreband.results.change import deliver_change

        return deliver_change(options)
