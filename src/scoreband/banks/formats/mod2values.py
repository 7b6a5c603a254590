"""mirt's `mod2values`, which has a row for each parameter, rearranged with a row for each item."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from scoreband.banks.formats.common import Item, matrix, refuse
from scoreband.banks.stated import Stated
from scoreband.errors import InputError
from scoreband.io.columns import leftovers
from scoreband.io.sheet import ROW_NAMES, Sheet, fold

_NEEDED = ("item", "class", "name", "value")
_ESTIMATION = (
    *(ROW_NAMES, "", "Unnamed: 0", "parnum", "lbound", "ubound", "est", "const", "nconst"),
    *("prior type", "prior 1", "prior 2"),
)


def recognises(sheet: Sheet) -> bool:
    return all(map(sheet.find, _NEEDED))


def _parameters(kind: str, given: int) -> list[str]:
    """The names of a class's parameters, if an item has so many. Empty if it is not scored."""
    half = range(max(given // 2, 2))
    return {
        "dich": ["a1", "d", "g", "u"],
        "graded": ["a1", *(f"d{k}" for k in range(1, max(given, 2)))],
        "gpcm": ["a1", *(f"ak{k}" for k in half), *(f"d{k}" for k in half)],
        "gpcmIRT": ["a1", *(f"b{k}" for k in range(1, max(given - 1, 2))), "c"],
        "GroupPars": ["MEAN_1", "COV_11"],
    }.get(kind, [])


def _rows_by_item(sheet: Sheet, item: str, kind: str, name: str) -> list[list[int]]:
    """In the order of the fit. The population counts as an item."""
    items, kinds, names = (sheet.text(c).fill_null("").to_list() for c in (item, kind, name))
    factors = np.array([bool(re.fullmatch(r"(a|MEAN_)([2-9]|\d\d+)", word)) for word in names])
    refuse(sheet, factors, name, "is of a second factor. Multidimensional models are not scored.")
    groups: dict[tuple[str, str], list[int]] = {}
    for row in np.argsort(matrix(sheet, [sheet.find("parnum")])[:, 0], kind="stable").tolist():
        groups.setdefault((items[row], kinds[row]), []).append(row)
    for (label, word), rows in groups.items():
        if not (expected := _parameters(word, len(rows))):
            raise sheet.fault(
                rows[0],
                kind,
                "is a class that is not scored. Fit the items as Rasch to 4PL, graded, gpcm or "
                "rsm, with no covariates.",
            )
        if sorted(names[row] for row in rows) != sorted(expected):
            raise InputError(
                f"{sheet.source}: {label!r} has the parameters "
                f"{', '.join(names[row] for row in rows)}, where {', '.join(expected)} are read. "
                "Restore its rows, or fit a model that has just those."
            )
    return [*groups.values()]


def by_item(sheet: Sheet, stated: Stated) -> tuple[Sheet, tuple[float, float]]:
    """The items with `coef`'s columns, and the population's mean and SD."""
    item, kind, name, value = (sheet.need(header, "the header") for header in _NEEDED)
    if group := sheet.find("group"):
        groups = sheet.text(group).fill_null("")
        problem = "is a second group. Keep the rows of the one to be scored, or add --by=group."
        refuse(sheet, (groups != groups[0]).to_numpy(), group, problem)
    values, names = matrix(sheet, [value])[:, 0], sheet.text(name).to_list()
    refuse(sheet, np.isnan(values), value, "leaves the parameter without a value. Restore it.")
    prior, items, firsts = (np.nan, np.nan), [], []
    for rows in _rows_by_item(sheet, item, kind, name):
        found: Item = {names[row]: float(values[row]) for row in rows}
        if "COV_11" not in found:
            items.append(found)
            firsts.append(rows[0])
        elif found["COV_11"] > 0:
            prior = found["MEAN_1"], found["COV_11"] ** 0.5
        else:
            raise InputError(f"{sheet.source}: the variance COV_11 is not above 0. Restore it.")
    if not items:
        raise InputError(f"{sheet.source} has no items. Check that it is the right file.")

    def varies(column: str) -> bool:
        pairs = pl.DataFrame({"item": sheet.text(item), "cell": sheet.text(column)})
        return pairs.n_unique() > pairs["item"].n_unique()

    own = [item, kind, name, value, group, *map(sheet.find, _ESTIMATION)]
    remedy = "Give it one value for each item, or name it in --ignore."
    leftovers(sheet, own, stated.ignore, varies, remedy)
    added = [c for c in sheet.columns if c not in own and not varies(c)]
    wide = pl.DataFrame(items, infer_schema_length=None)
    if clash := [column for column in added if fold(column) in wide.columns]:
        raise InputError(
            f"{sheet.source} has {clash[0]!r}, which is not part of its format. Remove it."
        )
    lines = np.arange(len(sheet)) if sheet.positions is None else sheet.positions
    carried = {column: sheet.series(column).gather(firsts) for column in [item, *added]}
    data = pl.DataFrame(wide.to_dict() | carried)
    return replace(sheet, data=data, positions=lines[firsts]), prior
