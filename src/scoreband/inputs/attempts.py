"""The records from which a live test resumes."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.inputs.coding import coding_of
from scoreband.io.coding import booklet_names
from scoreband.io.examinees import Examinees, Roles, long_columns
from scoreband.io.responses import read_in_bank
from scoreband.io.sources import Opening, Source
from scoreband.models.bank import Bank
from scoreband.models.responses import Records
from scoreband.options.declarations import Options
from scoreband.options.parsers import text


def _pair(row: object) -> dict[str, object]:
    if not isinstance(row, list | tuple) or len(row) != 2:
        raise InputError(f"{row!r} is not a record. Give each as a pair of item and response.")
    return {"item": text(row[0]), "response": None if row[1] is None else text(row[1])}


def read_steps(records: object, bank: Bank, options: Options) -> list[tuple[int, int]]:
    """Each item, and the category of its response."""
    if isinstance(records, list | tuple):
        records = [row if isinstance(row, Mapping) else _pair(row) for row in records]
        if not records:
            return []
    sheet = Source(records, "the records", Opening()).whole(Roles().expect())
    if all(long_columns(sheet, ())) and not sheet.find("id"):
        sheet = sheet.with_columns([pl.Series("id", [1] * len(sheet))])
    people = Examinees.of(sheet, Roles(ignore=options.ignore), coding_of(options))
    if not people.long or people.count > 1:
        problem = f"{people.count:,} examinees" if people.long else "no item and response columns"
        raise InputError(f"{sheet.source} has {problem}. Give one examinee's items and responses.")
    if not people.count:
        return []
    places, responses = read_in_bank(people, bank)
    chunk = responses.fetch(slice(0, 1))
    assert isinstance(chunk, Records)
    items = places[chunk.items].tolist()
    if len(blank := np.flatnonzero(chunk.codes < 0)):
        name = booklet_names(bank)[items[blank[0]]]
        raise InputError(f"Item {name!r} has no response. Leave that record out.")
    return list(zip(items, chunk.codes.tolist(), strict=True))
