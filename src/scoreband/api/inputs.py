"""From options to the objects that the core takes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from scoreband.api import progress, results
from scoreband.api.options import Options
from scoreband.api.results import percent
from scoreband.errors import InputError
from scoreband.io.bank_table import bank_table
from scoreband.io.examinees import Examinees
from scoreband.io.items import Stated, read_bank
from scoreband.io.sheet import fold, listing
from scoreband.io.sources import Opening, Source
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.notes import note
from scoreband.scoring.workers import Workers

if TYPE_CHECKING:
    from scoreband.scoring.method import Method

_INTERVALS = ("credible", "likelihood", "wald", "none")


def source_of(given: object, what: str, options: Options, role: str = "") -> Source:
    """`role` is items or scale, whose workbooks may have a sheet option of their own."""
    own = getattr(options, f"{role}_sheet", None)
    option = f"--{role}-sheet" if role else "--sheet"
    return Source(
        given, what, Opening(options.encoding, own or options.sheet, option, bool(own) or not role)
    )


def bank_of(options: Options) -> Bank:
    said = Stated(
        options.scaling,
        options.model,
        options.items_format,
        options.withdrawn,
        options.key is not None,
    )
    return read_bank(source_of(options.items, "the item bank", options, "items"), said)


def run_items(options: Options) -> pl.DataFrame:
    results.check_out(options)
    if options.items is None:
        raise InputError("Name the bank to read with --items=FILE.")
    bank = bank_of(options)
    note(f"Items: {bank.description}.")
    table = bank_table(bank)
    if options.out:
        results.write([table], options.out)
    return table


def groups_of(bank: Bank, attribute: str, option: str) -> dict[str, Ints]:
    """The items of each value of one of the bank's columns, in order of first appearance."""
    columns = {"model": bank.models, **bank.attributes}
    values = next((v for name, v in columns.items() if fold(name) == fold(attribute)), None)
    if values is None:
        raise InputError(
            f"The bank has no column {attribute!r} for {option}. Its attributes are: "
            f"{listing(bank.attributes) or 'none'}."
        )
    groups: dict[str, tuple[str, list[int]]] = {}
    for item, value in enumerate(values):
        if value is not None:  # 'Algebra' and 'algebra' are one group
            groups.setdefault(value.casefold(), (value, []))[1].append(item)
    return {name: np.array(items) for name, items in groups.values()}


def normal_prior(options: Options, bank: Bank, people: Examinees | None = None) -> Normal:
    """The default is the bank's. With `people`, the mean and SD may be columns of their table."""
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


def interval_for(options: Options, estimator: str) -> str:
    """The interval of an estimate from a response pattern."""
    if options.interval is None and estimator in ("ml", "wle"):
        return "likelihood"
    return options.choice("interval", _INTERVALS, " for response patterns")


def workers_of(options: Options, executor: Any = None) -> Workers:
    return Workers(options.threads, executor, progress.of_jobs)


def method_of(options: Options, estimator: str, interval: str, prior: Normal) -> "Method":
    from scoreband.scoring.method import Method  # loads Numba
    from scoreband.scoring.quadrature import Grid

    if estimator not in ("ml", "tcc"):
        options.refuse(
            ("adjust",), f"is for estimates that can be infinite, and {estimator} cannot."
        )
    if options.bounds:
        options.refuse(("adjust",), "and --bounds are two rules for extreme scores. Choose one.")
    if estimator not in ("eap", "summed-eap"):
        options.refuse(("grid",), f"is EAP's quadrature, and {estimator} uses none. Leave it out.")
    return Method(
        estimator,
        interval,
        options.level,
        prior,
        options.bounds,
        options.se == "observed",
        Grid(*options.grid) if options.grid else None,
        options.adjust,
        options.fit,
    )


def describe(method: "Method") -> str:
    """One line on what the estimates assume."""
    parts = [f"Estimator: {method.estimator}"]
    if method.interval != "none":
        parts.append(f"{percent(method.level)} {method.interval} interval")
    if method.estimator in ("eap", "summed-eap", "map", "owen") or method.interval == "credible":
        parts.append(f"prior {method.prior}")
    if method.estimator in ("ml", "map", "wle"):
        parts.append(f"SE from {'observed' if method.observed_se else 'expected'} information")
    if grid := method.grid:
        parts.append(f"{grid.points} points from {grid.low:g} to {grid.high:g}")
    if method.bounds:
        parts.append("bounds {:g} to {:g}".format(*method.bounds))
    if method.adjust:
        parts.append(f"extreme scores moved in by {method.adjust:g}")
    return "; ".join(parts) + "."
