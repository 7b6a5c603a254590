"""A worksheet as delimited text, so that it is read as the same table in CSV would be."""

import io
import re
import zipfile
from functools import reduce
from xml.etree import ElementTree

import polars as pl

from scoreband.errors import InputError
from scoreband.io.sheet import ESCAPED, listing

SUFFIXES = (".xlsx", ".xlsm")
# fastexcel passes these off as empty: a cell that shows an error, and a formula with no value.
_ERROR = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>.*?<v>([^<]*)<')
_UNWORKED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def _chosen(names: list[str], source: str, wanted: str | None, option: str, insist: bool) -> str:
    if len(names) == 1 and not (wanted and insist):
        return names[0]
    if not names:
        raise InputError(f"{source} is empty. Check that it is the right file.")
    for name in names:
        if name.strip().casefold() == (wanted or "").casefold():
            return name
    problem = f"has no sheet {wanted!r} with anything in it" if wanted else "has several sheets"
    raise InputError(f"{source} {problem}. Set {option} to one of {listing(names)}.")


def _xml_of(content: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = next(s.attrib for s in book.iterfind(".//{*}sheet") if s.get("name") == name)
        ids = [value for attribute, value in sheet.items() if attribute.endswith("}id")]
        target = next(link.attrib["Target"] for link in links if link.attrib["Id"] in ids)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def as_text(content: bytes, source: str, wanted: str | None, option: str, insist: bool) -> str:
    """Each line is one of the sheet's rows, empty ones too."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if wanted not in names and len(names) > 1:
            names = [name for name in names if book.load_sheet(name, header_row=None).height]
        name = _chosen(names, source, wanted, option, insist)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
            for kind in ("string", "float")
        ]
        texts, numbers = map(pl.DataFrame, sheets)
        xml = _xml_of(content, name)
    except (
        fastexcel.FastExcelError,
        pl.exceptions.PolarsError,
        zipfile.BadZipFile,
        KeyError,
        SyntaxError,
    ):
        raise InputError(
            f"{source} cannot be opened as a workbook. Save it again, without a password."
        ) from None
    if b"</f>" in xml and (cell := _UNWORKED.search(xml)):
        raise InputError(
            f"{source}, cell {cell[1].decode()}: the formula has no value. Open the workbook in a "
            "spreadsheet program, and save it."
        )
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        text = text.str.replace(ESCAPED, "'$0")  # a workbook's apostrophe is the user's own
        # As text, a number keeps only nine decimals.
        short = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(short, text))
    for letters, row, error in _ERROR.findall(xml) if b't="e"' in xml else ():
        column = reduce(lambda total, letter: 26 * total + letter - 64, letters, 0) - 1
        columns[column - sheets[0].selected_columns[0].absolute_index][int(row) - 1] = (
            error.decode()
        )
    return pl.DataFrame(columns).write_csv(separator="\t", include_header=False) if columns else ""
