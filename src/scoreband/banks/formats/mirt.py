"""`mod2values(model)` and `coef(model, simplify = TRUE)$items` of R's mirt: logistic, with D = 1.

Both have a slope a1 and intercepts. With `IRTpars = TRUE`, `coef` is the project's own layout.
Only `mod2values` states the models and the population. A fit whose slopes are all 1 has a free
variance, so with `coef` its prior is unknown.
"""

import re

import numpy as np

from scoreband.banks.formats import mod2values
from scoreband.banks.formats.common import (
    Item,
    Translation,
    matrix,
    numbered,
    refuse,
    replaced,
    steps,
)
from scoreband.banks.stated import Stated
from scoreband.errors import InputError
from scoreband.io.sheet import ROW_NAMES, Sheet, fold, listing
from scoreband.models.bank import RIGHT_WRONG

_OTHER_MODELS = re.compile(r"b|t\d+|tau\d*|logit\(?[gu]\)?|logs|s")
_SAVE = "write.csv(mod2values(model)), which states the model"


def _has(sheet: Sheet, *headers: str) -> bool:
    return all(map(sheet.find, headers))


def _is_rasch(sheet: Sheet) -> bool:
    slopes = matrix(sheet, [sheet.find("a1") or sheet.find("a")])
    return bool((slopes == 1).any() and not (np.abs(slopes - 1) > 0).any())


def recognises(sheet: Sheet) -> bool:
    if mod2values.recognises(sheet) or _has(sheet, ROW_NAMES, "a", "b", "g", "u"):
        return True
    if sheet.find("a1"):
        return _has(sheet, "d") or _has(sheet, "d1") or _has(sheet, "b1", "c")
    row_names = sheet.find(ROW_NAMES, "", "Unnamed: 0")  # as polars and pandas read them, too
    irtpars = _has(sheet, "a", "b", "g", "u") or (row_names is not None and _has(sheet, "a", "b1"))
    return irtpars and not sheet.find("model") and _is_rasch(sheet)


def _check_coef(sheet: Sheet, stated: Stated) -> None:
    """Refuse the models whose headers are those of a model that is scored."""
    d, g, u, a = matrix(sheet, [*map(sheet.find, ("d", "g", "u", "a1"))]).T
    refuse(
        sheet,
        ~np.isnan(d) & np.isnan(g) & np.isnan(u) & (stated.known_model not in RIGHT_WRONG),
        sheet.find("d"),
        "stands without g and u, as in mirt's ideal-point model, which is not scored. If it is a "
        f"2PL item's intercept, state --model=2pl, or give {_SAVE}.",
    )
    if thresholds := numbered(sheet, "b"):
        b = matrix(sheet, thresholds)
        falling = (np.diff(b) < 0).any(axis=1) & ~(np.diff(b) > 0).any(axis=1)
        refuse(
            sheet,
            ~np.isnan(b[:, 0]) & ((a != 1) | falling),
            thresholds[0],
            "may be of mirt's graded rating scale model, grsm, which is not scored and has the "
            f"same headers as rsm. Give {_SAVE}.",
        )


def _translated(sheet: Sheet, stated: Stated) -> Sheet:
    others = [column for column in sheet.columns if _OTHER_MODELS.fullmatch(fold(column))]
    if bool(sheet.find("c")) != bool(sheet.find("b1")):
        others.append(sheet.find("c") or sheet.need("b1", "the header"))
    if others:
        raise InputError(
            f"{sheet.source} has {listing(others)} beside a1, so it is not mirt's Rasch to 4PL, "
            "graded, gpcm or rsm model. Give one of those, with g and u as probabilities."
        )
    plain = [*map(sheet.find, ("d", "g", "u", "d0", "c"))]
    groups = [*(numbered(sheet, stem) for stem in "adb"), numbered(sheet, "ak", 0)]
    a, d, b, ak = (matrix(sheet, columns) for columns in groups)
    for place, column in enumerate(groups[0][1:], 1):
        problem = "is a slope on another dimension. Multidimensional models are not scored."
        refuse(sheet, np.abs(a[:, place]) > 0, column, problem)
    present = ~np.isnan(np.hstack([matrix(sheet, plain[:1]), d, b])).all(axis=1)
    problem = "leaves the item without a slope, so it cannot be scored. Correct it."
    refuse(sheet, ~(np.abs(a[:, 0]) > 0) & present, groups[0][0], problem)
    unit = _is_rasch(sheet) and stated.known_model not in ("2pl", "gpcm")
    simple, partial = ("rasch", "pcm") if unit else ("2pl", "gpcm")
    items: list[Item] = []
    for row, (single, g, u, d0, shift) in enumerate(matrix(sheet, plain).tolist()):
        slope, weights = float(a[row, 0]) or np.nan, ak[row][~np.isnan(ak[row])]
        item: Item = {"a": slope, "scaling": 1, "c": g, "d": u}
        if (weights != np.arange(len(weights))).any():
            problem = "starts the weights of a nominal item, which is not scored. Fit it as gpcm."
            raise sheet.fault(row, groups[3][0], problem)
        if len(weights) or not np.isnan(d0):  # each intercept is the sum of the steps so far
            item |= {"model": partial} | steps(-np.diff(d[row], prepend=np.nan_to_num(d0)) / slope)
        elif not np.isnan(b[row]).all():  # a step's logit is a (theta - b) + c
            item |= {"model": partial} | steps(b[row] - shift / slope)
        elif np.isnan(d[row]).all():
            model = "4pl" if u < 1 else "3pl" if g > 0 else simple
            item |= {"model": model, "c": g if g == g or u != u else 0.0}
        else:
            item |= {"model": "grm"} | steps(-d[row] / slope)
        items.append(item | {"b": -single / slope})
    return replaced(sheet, items, [*plain, *(column for group in groups for column in group)])


def translate(sheet: Sheet, stated: Stated) -> Translation:
    if mod2values.recognises(sheet):
        wide, prior = mod2values.by_item(sheet, stated)
        return Translation(_translated(wide, stated), prior=prior)
    prior = (0.0, np.nan if _is_rasch(sheet) else 1.0)
    if sheet.find("a1"):
        own = _translated(sheet, stated)
        _check_coef(sheet, stated)
        return Translation(own, prior=prior, parameters_only=True)
    if stated.format or _has(sheet, ROW_NAMES, "g", "u"):
        return Translation(sheet, "1", prior, parameters_only=True)
    return Translation(sheet, prior=prior)
