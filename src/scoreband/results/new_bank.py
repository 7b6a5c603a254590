"""Calibrated items as a bank's table, which states all that scoring needs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from scoreband.banks import Stated, bank_table, read_bank
from scoreband.banks.roles import is_parameter
from scoreband.calibration.items import Calibrated
from scoreband.inputs import outline
from scoreband.inputs.answers import Answers
from scoreband.inputs.calibration import Given
from scoreband.inputs.coding import coding_of
from scoreband.io.coding import Categories, booklet_names
from scoreband.io.sheet import fold
from scoreband.io.sources import Opening, Source
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.bank import ORDERED, Bank
from scoreband.notes import silenced
from scoreband.options.declarations import Options
from scoreband.results.frames import by_form, floats

_OURS = ("n", "status", "flag", "reason")


def _prior(given: Given, found: Calibrated) -> tuple[float, float]:
    """The reference group; or with anchors, all groups together."""
    means, sds = found.model.populations(found.top.point.x)
    if not found.model.anchored.any():
        return float(means[0]), float(sds[0])
    weights = given.sizes * np.isfinite(found.groups()["mean"])
    mean = float(np.average(means, weights=weights))
    return mean, float(np.sqrt(np.average(sds**2 + (means - mean) ** 2, weights=weights)))


def _spread(values: Floats, kept: Ints, like: Floats) -> Floats:
    """`like`, with these values for the items that were kept."""
    whole = like.copy()
    whole[kept] = values
    return whole


def _errors(given: Given, found: Calibrated) -> dict[str, Floats]:
    bank, nothing = given.job.bank, np.full(given.job.bank.b.shape, np.nan)
    a, b, c = (
        _spread(x, found.kept, nothing if x.ndim > 1 else nothing[:, 0]) for x in found.errors()
    )
    ordered = np.isin(bank.models, ORDERED)
    steps = {
        f"b{n + 1}_se": np.where(ordered, b[:, n], np.nan)
        for n in range(b.shape[1] * ordered.any())
    }
    return {"a_se": a, "b_se": np.where(ordered, np.nan, b[:, 0]), "c_se": c} | steps


class _Estimates(NamedTuple):
    """Of all the job's items, whatever their forms. Those that failed keep their stand-ins."""

    bank: Bank
    anchored: Flags
    errors: dict[str, Floats]
    counts: Ints
    prior: tuple[float, float]


def _estimates(given: Given, found: Calibrated) -> _Estimates:
    start, end = given.job.bank, found.bank
    a, b, c = (_spread(getattr(end, name), found.kept, getattr(start, name)) for name in "abc")
    bank, counts = replace(start, a=a, b=b, c=c), np.add.reduceat(found.counts, start.offsets[:-1])
    return _Estimates(bank, given.job.anchored, _errors(given, found), counts, _prior(given, found))


def _remarks(
    found: Calibrated, estimates: _Estimates, item: int, kind: Categories
) -> tuple[str, str | None, str | None]:
    """An item's status, flag and reason."""
    if fault := found.faults.get(item):
        which = f" {kind.written[fault.category]}" if 0 <= fault.category <= kind.top else ""
        return fault.status, None, fault.reason + which
    if estimates.anchored[item]:
        return "fixed", None, None
    bank, a_se = estimates.bank, estimates.errors["a_se"][item]
    if abs(bank.a[item]) < 2 * a_se:
        return "ok", "flat", "its slope is within two standard errors of 0"
    if bank.a[item] < 0:
        return "ok", "reversed", "higher responses go with lower theta"
    if bank.models[item] == "3pl" and bank.c[item] == 0:
        return "ok", "no_guessing", "c is 0, its least value, and so has no standard error"
    return "ok", None, None


def _attributes(answers: Answers, kinds: list[Categories]) -> dict[str, list[str | None]]:
    keys = answers.keys
    labels = [
        None if key else "|".join(kind.labels) or None
        for key, kind in zip(keys, kinds, strict=True)
    ]
    cells: dict[str, list[str | None]] = {
        "lowest_category": [
            None if label and kind.lowest is None else str(kind.codes[0])
            for label, kind in zip(labels, kinds, strict=True)
        ],
        "labels": labels,
        "reverse": ["true" if kind.reverse else None for kind in kinds],
    }
    stale = (
        name
        for name in answers.bank.attributes
        if name in (*_OURS, outline.STATED) or name.endswith("_se")
    )
    cells |= {name: [] for name in stale}
    return cells | ({"key": keys} if answers.right else {})


def _of_form(
    found: Calibrated, estimates: _Estimates, answers: Answers, places: Ints, options: Options
) -> pl.DataFrame:
    book, keyed = coding_of(options).of_bank(answers.bank), Categories(1, 0, ("wrong", "right"))
    kinds = [keyed if item in answers.right else book[item] for item in range(len(book))]
    own = outline.with_cells(answers.bank, _attributes(answers, kinds))
    bank = replace(
        estimates.bank.subset(places), names=tuple(booklet_names(own)), attributes=own.attributes,
        weights=own.weights, booklet=own.booklet, withdrawn=own.withdrawn,
    )  # fmt: skip
    remarks = [
        _remarks(found, estimates, item, kind)
        for item, kind in zip(places.tolist(), kinds, strict=True)
    ]
    more = pl.DataFrame([
        pl.Series("item", bank.names),
        *(floats(name, values[places]) for name, values in estimates.errors.items()),
        pl.Series("n", estimates.counts[places]),
        *pl.DataFrame(remarks, dict.fromkeys(_OURS[1:], pl.String), orient="row"),
    ])  # fmt: skip
    table = bank_table(bank).join(more, on="item", how="left", maintain_order="left")
    table = table.with_columns(pl.col("status").fill_null("withdrawn"))
    failed = ~pl.col("status").is_in(["ok", "fixed"])
    blanked = (
        pl.when(~failed).then(name).alias(name) for name in table.columns if is_parameter(name)
    )
    mean, sd = estimates.prior
    table = table.with_columns(*blanked, prior_mean=mean, prior_sd=sd, withdrawn=failed)
    first = ["item", "model", *filter(is_parameter, table.columns), *more.columns[1:]]
    return pl.DataFrame(
        [table[name] for name in dict.fromkeys([*(n for n in first if n in table), *table.columns])]
    )


def table(given: Given, found: Calibrated, options: Options) -> pl.DataFrame:
    """An item that has no estimate is withdrawn: it keeps its place, and is never scored."""
    estimates = _estimates(given, found)
    forms = {
        label: _of_form(found, estimates, *form, options) for label, form in given.forms.items()
    }
    if options.by:
        without = {
            label: pl.DataFrame(
                [column for column in form if fold(column.name) != fold(options.by)]
            )
            for label, form in forms.items()
        }
        forms = {"": by_form(options.by, without)}
    return forms[""] if forms[""]["withdrawn"].any() else forms[""].drop("withdrawn")


def brief(summary: pl.DataFrame, by: str | None) -> pl.DataFrame:
    """The estimates alone."""
    wanted = (
        column
        for column in summary
        if column.name in (by, "item", "model", "n", "status", "flag")
        or is_parameter(column.name.removesuffix("_se"))
    )
    idle = {"c": 0, "d": 1}
    return pl.DataFrame(
        [c for c in wanted if c.count() and not (c.name in idle and (c == idle[c.name]).all())]
    )


def read_back(summary: pl.DataFrame, by: str | None) -> Bank:
    if by:  # an item that forms key differently has no one key
        rows = summary[:, 1:].filter(~pl.col("item").str.starts_with("(position "))
        if "key" in rows and rows.n_unique(["item", "key"]) > rows["item"].n_unique():
            rows = rows.drop("key")
        summary = rows.unique("item", keep="first", maintain_order=True)
    with silenced():
        return read_bank(
            Source(summary, "the calibrated items", Opening()), Stated(format="scoreband")
        )
