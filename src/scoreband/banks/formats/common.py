"""What the translations of other programs' item parameters share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.sheet import UNREADABLE, Sheet, fold, listing, number_in
from scoreband.models.arrays import Flags, Floats

Item: TypeAlias = dict[str, Any]  # a row in the project's own layout


class Translation(NamedTuple):
    sheet: Sheet
    usual_scaling: str | None = None  # the metric, unless the user states another
    prior: tuple[float, float] = (0.0, 1.0)  # unless columns give it; NaN if the file leaves it out
    lowest_category: int | None = None
    parameters_only: bool = False  # whether any other numbers must be of a model that is not read


def numbered(sheet: Sheet, stem: str, first: int = 1) -> list[str]:
    """The columns such as d1, d2, ..., which may have no gap."""
    found = {int(m[1]): c for c in sheet.columns if (m := re.fullmatch(rf"{stem}(\d+)", fold(c)))}
    columns = [found[number] for number in sorted(found) if number >= first]
    if sheet.named and sorted(n for n in found if n >= first) != [
        *range(first, first + len(columns))
    ]:
        raise InputError(
            f"{sheet.source} lacks one of the columns {stem}{first}, {stem}{first + 1}, ... "
            "Restore it."
        )
    return columns


def refuse(sheet: Sheet, wrong: Flags, column: str | None, problem: str) -> None:
    """Raise for the first row that is wrong, if the table has the column."""
    if column and wrong.any():
        raise sheet.fault(int(wrong.argmax()), column, problem)


def matrix(sheet: Sheet, columns: Sequence[str | None]) -> Floats:
    """NaN for a blank, and for a column that is not there."""
    numbers = np.full((len(sheet), len(columns)), np.nan)
    for place, column in enumerate(columns):
        if column:
            numbers[:, place] = sheet.numbers(column)
            refuse(sheet, numbers[:, place] == UNREADABLE, column, "is not a number. Correct it.")
    return numbers


def steps(values: Iterable[float]) -> Item:
    return {f"b{number}": float(value) for number, value in enumerate(values, 1)}


def _frame(items: Sequence[Item]) -> pl.DataFrame:
    rows = [{name: value for name, value in item.items() if value == value} for item in items]
    return pl.DataFrame(rows, infer_schema_length=None)


def replaced(sheet: Sheet, items: Sequence[Item], used: Iterable[str | None]) -> Sheet:
    """The table with these parameters in place of the columns that they came from."""
    own, gone = _frame(items), {*used}
    others = {column: sheet.series(column) for column in sheet.columns if column not in gone}
    if foreign := [column for column in others if column in own.columns]:
        raise InputError(
            f"{sheet.source} has {listing(foreign)}, which is not part of its format. Remove it."
        )
    return replace(sheet, data=pl.DataFrame(others | own.to_dict()))


def of_lines(source: str, items: Mapping[int, Item]) -> Sheet:
    """Items by the number of their line."""
    if not items:
        raise InputError(f"{source} has no items. Check that it is the right file.")
    return Sheet(source, _frame([*items.values()]), first_line=1, positions=np.array([*items]) - 1)


def numbers_on(cells: Iterable[str], source: str, line: int) -> list[float]:
    numbers = []
    for cell in cells:
        number = number_in(cell)
        if number is None or not np.isfinite(number):
            raise InputError(f"{source}, line {line}: {cell[:40]!r} is not a number. Correct it.")
        numbers.append(number)
    return numbers


def by_position(
    sheet: Sheet, models: Mapping[str, tuple[str, str]]
) -> tuple[list[Item], list[str]]:
    """For columns par1, par2, ... whose meaning depends on the row's model.

    `models` gives each one's own name and its leading parameters; any that follow are steps.
    """
    model, columns = sheet.find("model"), numbered(sheet, "par")
    if not model or not columns:
        raise InputError(f"{sheet.source} lacks the columns model and par1. Check --items-format.")
    items = []
    for row, (word, values) in enumerate(
        zip(sheet.text(model), matrix(sheet, columns), strict=True)
    ):
        if (word or "").upper() not in models:
            raise sheet.fault(row, model, f"is not one of {', '.join(models)}. Correct it.")
        name, leading = models[word.upper()]
        item = {"model": name} | dict(zip(leading, values.tolist(), strict=False))
        rest = values[len(leading) :]
        if "b" in leading and (extra := np.flatnonzero(np.nan_to_num(rest))).size:
            raise sheet.fault(
                row,
                columns[len(leading) + extra[0]],
                f"is one parameter more than a {word} item has. Correct it.",
            )
        items.append(item if "b" in leading else item | steps(rest))
    return items, [model, *columns]
