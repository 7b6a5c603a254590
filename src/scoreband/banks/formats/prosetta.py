"""PROsetta's anchor files: item_id, item_model, a, cb1, ... These headers are read as our own.

The items are graded unless item_model says otherwise, and their responses count from 1.
"""

import polars as pl

from scoreband.banks.formats.common import Translation
from scoreband.banks.stated import Stated
from scoreband.io.sheet import Sheet


def recognises(sheet: Sheet) -> bool:
    return all(map(sheet.find, ("item id", "a", "cb1"))) and not sheet.find("model")


def translate(sheet: Sheet, stated: Stated) -> Translation:
    if not sheet.find("item model", "model") and "model" not in stated.columns:
        sheet = sheet.with_columns([pl.Series("item_model", ["grm"] * len(sheet))])
    return Translation(sheet, usual_scaling="1", lowest_category=1)
