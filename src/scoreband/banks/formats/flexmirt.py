"""flexMIRT's -prm.txt files. It is logistic, with D = 1.

An item's row is 1, label, group, factors, model, categories, then its parameters with the slope
after the intercepts. The group's row starts with 0, and gives the default prior if it is
normal.
"""

import re

import numpy as np
from scipy import special

from scoreband.banks.formats.common import Item, Translation, numbers_on, of_lines, steps
from scoreband.errors import InputError
from scoreband.notes import note

_ROW = re.compile(r'^ *1([\t ,;])+"?[^\t\n,;]*?"?(\1+\d+){4}\1+-?\d*[.,]\d', re.MULTILINE)


def recognises_text(text: str) -> bool:
    """Its first row may follow a title, but no header."""
    match = _ROW.search(text[:2000])
    above = text[: match.start()].split("\n") if match else []
    cells = (len([*filter(str.strip, re.split(r"[\t,;]", line))]) for line in above)
    return bool(match) and max(cells) < 5


def _partial_credit(values: list[float], top: int, place: str) -> Item:
    """The nominal model, if its scoring function is a straight line."""
    flag, contrasts, slope, intercept_flag = (
        values[0],
        values[1 : top + 1],
        *values[top + 1 : top + 3],
    )
    if flag or contrasts != [1, *[0] * (top - 1)]:
        raise InputError(f"{place} is a nominal item, which is not scored. Fit it as GPC.")
    if intercept_flag:
        raise InputError(
            f"{place} does not use trend contrasts, which alone are read. Fit it with those."
        )
    k, gammas = np.arange(top + 1), values[top + 3 :]
    basis = [k, *(np.sin(np.pi * order * k / top) for order in range(1, top))]
    return {"model": "gpcm", "a": slope} | steps(
        -np.diff(gammas @ np.array(basis)) / (slope or np.nan)
    )


def _item(numbers: list[float], place: str) -> Item:
    model, categories, *values = numbers
    top = int(categories) - 1
    if model not in (1, 2, 3):
        raise InputError(
            f"{place} has model {model:g}. Only 1 (3PL), 2 (graded) and 3 (GPC) are read."
        )
    expected = {1: 3, 2: top + 1, 3: 2 * top + 3}[int(model)]
    if len(values) != expected or top < 1 or categories % 1 or (model == 1 and top > 1):
        raise InputError(
            f"{place} has {len(values)} parameters for {categories:g} categories. Restore the line."
        )
    if model == 3:
        return _partial_credit(values, top, place)
    slope = values[-1]
    b = [-intercept / (slope or np.nan) for intercept in values[int(model == 1) : -1]]
    if model == 1:
        return {"model": "3pl", "a": slope, "b": b[0], "c": float(special.expit(values[0]))}
    return (
        {"model": "grm", "a": slope} | steps(b)
        if top > 1
        else {"model": "2pl", "a": slope, "b": b[0]}
    )


def _prior(numbers: list[float], place: str) -> tuple[float, float]:
    empirical, *values = numbers
    if len(values) < 2 + 2 * bool(empirical) or values[1 + 2 * bool(empirical)] <= 0:
        raise InputError(f"{place} lacks a mean and a positive variance. Restore the line.")
    mean, variance = values[2:4] if empirical else values[:2]
    if not empirical:
        return mean, variance**0.5
    note(
        "The file's population is an empirical histogram, which is not used as a prior. The normal "
        f"with its mean and variance is --prior normal:{mean:g}:{variance**0.5:g}."
    )
    return np.nan, np.nan


def translate_text(text: str, source: str) -> Translation:
    match = _ROW.search(text)
    start, separator = (match.start(), match[1]) if match else (0, "\t")
    items, groups, prior = {}, set(), (np.nan, np.nan)
    for line, row in enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1):
        cells = [cell.strip(' "') for cell in row.split(None if separator == " " else separator)]
        if not (cells := [cell for cell in cells if cell]):
            continue
        if len(cells) < 6 or cells[0] not in ("0", "1"):
            raise InputError(
                f"{source}, line {line} is neither an item nor a group of flexMIRT's. Restore it."
            )
        group, factors, *numbers = numbers_on(cells[2:], source, line)
        place = f"{source}, line {line}, {cells[1]!r}"
        groups.add(group)
        if factors != 1:
            raise InputError(
                f"{place} has {factors:g} factors. Multidimensional models are not scored."
            )
        if len(groups) > 1:
            raise InputError(
                f"{place} is of a second group. Keep the rows of the one to be scored."
            )
        if cells[0] == "1":
            items[line] = {"item": cells[1], "scaling": 1} | _item(numbers, place)
        else:
            prior = _prior(numbers, place)
    return Translation(of_lines(source, items), prior=prior)
