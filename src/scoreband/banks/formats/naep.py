"""NAEP's tables, as in NAEPirtparams: NAEPid, a, b, c, d1, ... A partial-credit step is b - d."""

import numpy as np

from scoreband.banks.formats.common import Item, Translation, matrix, numbered, replaced, steps
from scoreband.banks.stated import Stated
from scoreband.banks.subtests import THETA_SCALE
from scoreband.io.sheet import Sheet


def recognises(sheet: Sheet) -> bool:
    return all(map(sheet.find, ("naep id", "a", "b", "d1")))


def _scales(sheet: Sheet) -> list[str]:
    """Each item's calibration, by the columns in which they differ. Empty if there is only one."""
    columns = filter(None, map(sheet.find, ("subject", "level", "year", "subtest")))
    texts = (sheet.text(column).fill_null("") for column in columns)
    return [" ".join(row) for row in zip(*(t for t in texts if t.n_unique() > 1), strict=True)]


def translate(sheet: Sheet, stated: Stated) -> Translation:
    names, columns, offsets = sheet.find("naep id"), [*map(sheet.find, "abc")], numbered(sheet, "d")
    items: list[Item] = []
    scales = _scales(sheet)
    for row, (a, b, c, *d) in enumerate(matrix(sheet, [*columns, *offsets]).tolist()):
        item: Item = {"item": sheet.series(names)[row]} if names else {}
        if scales:
            item[THETA_SCALE] = scales[row]
        if not np.nan_to_num(d).any() and np.isfinite(d).sum() < 2:
            items.append(item | {"model": "3pl" if c > 0 else "2pl", "a": a, "b": b, "c": c})
            continue
        if abs(np.nansum(d)) > 0.03:  # tables are rounded to as few as two decimals
            problem = "starts step offsets that do not add up to 0, as NAEP's do. Correct them."
            raise sheet.fault(row, offsets[0], problem)
        items.append(item | {"model": "gpcm", "a": a, "c": c} | steps(b - np.array(d)))
    own = replaced(sheet, items, [names, *columns, *offsets])
    return Translation(own, parameters_only=None in columns)  # the models depend on c
