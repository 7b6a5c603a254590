"""Winsteps's IFILE of right/wrong items, as fixed-width text or as a table. Measures are logits."""

import re

import numpy as np
import polars as pl

from scoreband.banks.formats.common import Item, Translation, matrix, of_lines, refuse, replaced
from scoreband.banks.stated import Stated
from scoreband.errors import InputError
from scoreband.io.sheet import Sheet, fold
from scoreband.models.arrays import Floats

_HEADER = re.compile(r"^[; ]*ENTRY +MEASURE .*$", re.MULTILINE | re.IGNORECASE)
_PERSONS = re.compile(r'^[;" ]*PERSON\b.*\n(.*\n){0,3}[;" ]*ENTRY\b', re.MULTILINE)
_OWN = re.compile(  # its columns, whose names vary with the version
    r";?entry|measure|st|stts|status|count|score|error|modlse|realse|weight|name|[gmr]|grouping"
    r"|model|recode|lower|upper|rmsr|(in|out)(ms|zs|df|chi).*|(displ|pt|pma|pbs|obsm|expm|discr).*"
    r"|pvalue?|[wq]c?mle|cml.*"
)


def recognises_text(text: str) -> bool:
    return bool(_HEADER.search(text[:5000]) or _PERSONS.search(text[:5000]))


def recognises(sheet: Sheet) -> bool:
    return bool(sheet.find("entry", ";entry") and sheet.find("measure") and not sheet.find("b"))


def translate_text(text: str, source: str) -> Translation:
    if _PERSONS.search(text[:5000]):
        raise InputError(f"{source} is Winsteps's file of persons. Give the IFILE.")
    if not (header := _HEADER.search(text)):
        raise InputError(
            f"{source} lacks Winsteps's header, ;ENTRY MEASURE. Write it with HLINES=Y."
        )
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
    sheet = of_lines(source, rows)
    return _items(sheet, sheet.columns)


def _check_measures(
    source: str, measure: Floats, error: Floats, count: Floats, score: Floats
) -> None:
    """Refuse the measures of persons, and measures that USCALE or UMEAN has moved."""
    usable = (score > 0) & (score < count) & np.isfinite(measure)
    expansion = 1.0
    logit = np.log(count[usable] / score[usable] - 1)  # of a wrong answer
    if usable.any() and np.ptp(logit) > 0.01 and np.ptp(measure[usable]) > 0:
        if np.corrcoef(logit, measure[usable])[0, 1] < -0.8:
            raise InputError(
                f"{source} has measures that rise with the scores, so it is Winsteps's file of "
                "persons. Give the IFILE."
            )
        expansion = float(measure[usable].std() / logit.std())
    # In logits an SE is a little above 1 / sqrt(N p q). The more the persons differ, the further
    # above it is, and the measures expand by about the square of that. USCALE multiplies both.
    least = most = 1.0
    if (usable := usable & (error > 0)).any():
        unit = np.sqrt(score[usable] * (1 - score[usable] / count[usable]))
        least, most = (float(np.median((error[usable] + d) * unit)) for d in (-0.005, 0.005))
    stretched = least > 2 or (least > 1.4 and least**2 > 1.4 * expansion)
    if stretched or most < 0.9 or abs(np.nansum(measure)) > 10 * len(measure):
        raise InputError(
            f"{source}: its measures are not in logits about 0, as their size or their standard "
            "errors show. Write the IFILE again with USCALE=1 and UMEAN=0."
        )


def _items(sheet: Sheet, used: list[str]) -> Translation:
    headers = [("measure",), ("st", "stts", "status"), ("count",), ("score",), ("weight",)]
    columns = [sheet.find(*names) for names in headers]
    columns.append(sheet.find("modlse") or sheet.find("error") or sheet.find("realse"))
    if not (columns[0] and (entry := sheet.find("entry", ";entry"))):
        raise InputError(
            f"{sheet.source} lacks Winsteps's columns ENTRY and MEASURE. Check --items-format."
        )
    measure, status, count, score, weight, error = matrix(sheet, columns).T
    kept = ~(status < -1)  # the others were deleted, or could not be estimated
    refuse(
        sheet,
        kept & (score > count),
        columns[3],
        "is above the count, so this is a rating-scale or partial-credit item, whose steps are "
        "not in an IFILE. Give the ISFILE's measures as b1, b2, ... with --model=pcm.",
    )
    refuse(
        sheet,
        kept & (np.abs(weight - 1) > 0),
        columns[4],
        "is a weight in the likelihood, which is not scored. Calibrate without IWEIGHT.",
    )
    _check_measures(sheet.source, measure[kept], error[kept], count[kept], score[kept])
    places = sheet.text(entry).str.strip_chars("; ").cast(pl.Int64, strict=False)
    refuse(
        sheet,
        (~places.is_first_distinct() | (places.fill_null(0) < 1)).to_numpy(),
        entry,
        "is not an entry number of the item's own. Correct it.",
    )
    items: list[Item] = [
        {"position": place, "model": "rasch", "b": b, "scaling": 1, "withdrawn": not scored}
        for place, b, scored in zip(places, measure.tolist(), kept, strict=True)
    ]
    if (
        (column := sheet.find("name"))
        and not (names := sheet.text(column)).has_nulls()
        and names.is_unique().all()
    ):
        items = [item | {"item": name} for item, name in zip(items, names, strict=True)]
    return Translation(replaced(sheet, items, used))


def translate(sheet: Sheet, stated: Stated) -> Translation:
    return _items(sheet, [column for column in sheet.columns if _OWN.fullmatch(fold(column))])
