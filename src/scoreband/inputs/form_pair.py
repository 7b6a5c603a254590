"""The new and the old form of `link` and `equate`: each one's options, bank and population."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scoreband.banks import check_one_scale, read_bank
from scoreband.calibration.linking import Quadrature
from scoreband.errors import InputError
from scoreband.inputs.bank import stated_of
from scoreband.inputs.examinees import check_ignored, plain
from scoreband.inputs.files import source_of
from scoreband.inputs.population import of_thetas
from scoreband.io.raw_scores import weights_of
from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.notes import note
from scoreband.options.declarations import Options, flag_of
from scoreband.options.parsers import Distribution

_MOST_NODES = 10_000


class Side(NamedTuple):
    """One of the two forms."""

    name: str  # new or old
    given: object
    options: Options  # with this form's value of each option that takes one for each


def _keyed(options: Options, key: object) -> Options:
    """With one form's key. --choices is for whichever forms have one."""
    if key is not None:
        return replace(options, key=key, given={**options.given, "key": key})
    if options.key is None and options.old_key is None:
        return options
    given = {name: value for name, value in options.given.items() if name not in ("key", "choices")}
    return replace(options, key=None, choices=(), given=given)


def sides_of(options: Options) -> tuple[Side, Side]:
    """--withdrawn and --key are the new form's."""
    new, old = options.files
    for name, values in options.lists.items():
        if len(values) > 2:
            raise InputError(
                f"{flag_of(name)} has {len(values)} values. Give one for both forms, or the new "
                "form's and then the old form's."
            )
    if isinstance(new, str) and isinstance(old, str) and new == old == "-":
        raise InputError("Only one form can come from standard input. Give the other as a file.")
    check_ignored(replace(options, items=new, population=old))  # a name need be in only one
    shared = replace(options, files=(), scale=None)
    of_old = {name: values[-1] for name, values in options.lists.items()}
    return (
        Side("new", new, _keyed(replace(shared, form="new"), options.key)),
        Side(
            "old", old, _keyed(replace(shared, **of_old, form="old", withdrawn=()), options.old_key)
        ),
    )


def bank_of(side: Side) -> Bank:
    stated = stated_of(replace(side.options, items=side.given))
    bank = read_bank(source_of(side.given, f"the {side.name} bank", side.options), stated)
    try:
        check_one_scale(bank, stated)
    except InputError:
        raise InputError(
            f"The {side.name} bank has subtests on separate scales, by its column theta_scale. "
            "Give the items of one of them at a time."
        ) from None
    note(f"The {side.name} form: {bank.description}.")
    return bank


def population_of(options: Options, option: str, bank: Bank) -> Normal | Quadrature:
    """That which an option states, or else the bank's. Thetas with weights are used as they are."""
    given, flag = getattr(options, option), flag_of(option)
    if given is None:
        if np.isnan(bank.prior).any():
            raise InputError(
                "The bank's file does not give the population that it was calibrated on, and the "
                f"result depends on it. Add {flag}=normal:MEAN:SD."
            )
        return Normal.of(*bank.prior)
    if isinstance(given, Distribution):
        if given.family != "normal" or str in map(type, given[1:]):
            raise InputError(f"Give {flag} as normal:MEAN:SD with two numbers, or as a file.")
        return Normal.of(float(given.first), float(given.second))
    people = plain(given, f"the {option.replace('_', ' ')}", options, "theta")
    sheet, column, weighed = people.sheet, people.find("theta"), people.find("weight", "weights")
    if not (column and weighed):
        fitted = of_thetas(replace(options, population=sheet))
        assert fitted
        return fitted
    if options.grid:
        raise InputError(f"--grid and the thetas of {flag} both give the nodes. Choose one.")
    thetas = sheet.numbers(column)
    weights = weights_of(people, weighed, np.isnan(thetas))
    thetas[weights == 0] = 0
    if len(bad := np.flatnonzero(~(np.abs(thetas) <= 1e4))):
        raise sheet.fault(bad[0], column, "is not a theta within 10,000 of 0. Correct it.")
    thetas, weights = thetas[weights > 0], weights[weights > 0]
    if not 2 <= len(np.unique(thetas)) <= len(thetas) <= _MOST_NODES:
        raise InputError(
            f"{sheet.source} needs from 2 to {_MOST_NODES:,} different thetas with a weight above "
            f"0. Correct it, or give {flag}=normal:MEAN:SD."
        )
    return Quadrature(thetas, weights / weights.sum())


def described(population: Normal | Quadrature, options: Options) -> str:
    if isinstance(population, Quadrature):
        thetas = population.thetas
        how = "weighted" if np.ptp(population.weights) else "equally weighted"
        return f"{len(thetas):,} {how} thetas from {thetas.min():.4g} to {thetas.max():.4g}"
    grid = options.grid
    return f"{population}" + (
        f", at {grid[2]:,} thetas from {grid[0]:g} to {grid[1]:g}" if grid else ""
    )
