"""Winsteps's IFILE of right/wrong items, as fixed-width text or as a table. Measures are logits."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.formats.common import Translation, matrix, of_lines
from scoreband.io.sheet import Sheet

_HEADER = re.compile(r"^[; ]*ENTRY +MEASURE .*$", re.MULTILINE | re.IGNORECASE)


def recognises_text(text: str) -> bool:
    return bool(_HEADER.search(text[:5000]))


def recognises(sheet: Sheet) -> bool:
    return bool(sheet.find("entry", ";entry") and sheet.find("measure") and not sheet.find("b"))


def translate_text(text: str, source: str) -> Translation:
    if not (header := _HEADER.search(text)):
        raise InputError(
            f"{source} lacks Winsteps's header, ;ENTRY MEASURE. Write it with HLINES=Y."
        )
    if re.search(r"^[; ]*PERSON\b", text[: header.start()], re.MULTILINE):
        raise InputError(f"{source} is Winsteps's file of persons. Give the IFILE.")
    words = [*re.finditer(r"[^\s;]+", header[0].upper())]
    names = [word[0] for word in words]
    count = names.index("NAME") if "NAME" in names else len(names)
    rows = {}
    first = text.count("\n", 0, header.end()) + 2
    for line, row in enumerate(text[header.end() + 1 :].split("\n"), first):
        if not (
            cells := row.replace(";", " ", 1).split(None, count)
            if row[:1] == ";"
            else row.split(None, count)
        ):
            continue
        if len(cells) < min(count, 6) or not cells[0].isdecimal():
            raise InputError(
                f"{source}, line {line} is not an item's row of Winsteps's. Restore it."
            )
        rows[line] = dict(zip(names[: count + 1], cells, strict=False))
        if (
            count < len(names)
            and len(row) > (start := words[count].start())
            and row[start - 1] == " "
            and len(row[:start].split()) <= count + 1
        ):
            # A name may hold spaces, and the columns before it may be blank.
            rows[line]["NAME"] = row[
                start : words[count + 1].start() if names[count + 1 :] else None
            ]
    return translate(of_lines(source, rows))


def _check_logits(sheet: Sheet, error: np.ndarray, count: np.ndarray, score: np.ndarray) -> None:
    """In logits an item's SE is a little above 1 / sqrt(N p q). USCALE multiplies it."""
    usable = (score > 0) & (score < count) & (error > 0)
    unit = np.sqrt(score[usable] * (1 - score[usable] / count[usable]))
    least, most = (
        np.median((error[usable] + d) * unit) if usable.any() else 1 for d in (-0.005, 0.005)
    )
    if least > 3 or most < 0.9:
        raise InputError(
            f"{sheet.source}: its standard errors show that the measures are not in logits. Write "
            "the IFILE again with USCALE=1 and UMEAN=0."
        )


def translate(sheet: Sheet) -> Translation:
    headers = [("measure",), ("st", "stts", "status"), ("count",), ("score",), ("weight",)]
    columns = [sheet.find(*names) for names in headers]
    columns.append(sheet.find("modlse") or sheet.find("error") or sheet.find("realse"))
    if not columns[0]:
        raise InputError(f"{sheet.source} lacks Winsteps's column MEASURE. Check --items-format.")
    measure, status, count, score, weight, error = matrix(sheet, columns).T
    kept = ~(status < -1)  # the others were deleted, or could not be estimated
    for row in np.flatnonzero(kept & (score > count))[:1]:
        problem = (
            "is above the count, so this is a rating-scale or partial-credit item, whose steps are "
            "not in an IFILE. Give the ISFILE's measures as b1, b2, ... with --model=pcm."
        )
        raise sheet.fault(row, columns[3] or "", problem)
    for row in np.flatnonzero(kept & (np.abs(weight - 1) > 0))[:1]:
        raise sheet.fault(
            row,
            columns[4] or "",
            "is a weight, and items are not weighted here. Calibrate without IWEIGHT.",
        )
    _check_logits(sheet, error[kept], count[kept], score[kept])
    own = pl.DataFrame({"b": np.where(kept, measure, np.nan), "withdrawn": ~kept})
    own = own.with_columns(model=pl.lit("rasch"), scaling=1)
    if (
        (column := sheet.find("name"))
        and not (names := sheet.text(column)).has_nulls()
        and names.is_unique().all()
    ):
        own = own.with_columns(item=names)
    return Translation(replace(sheet, data=own))
