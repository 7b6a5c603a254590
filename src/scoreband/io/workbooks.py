"""A worksheet as delimited text, so that it is read as the same table in CSV would be."""

import io
import zipfile
import zlib
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import polars as pl

from scoreband.errors import InputError
from scoreband.io import worksheets
from scoreband.io.sheet import ESCAPED, listing

SUFFIXES = (".xlsx", ".xlsm")
_STRINGS = "xl/sharedStrings.xml"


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


def _parts(archive: zipfile.ZipFile, book: ElementTree.Element) -> dict[str, str]:
    """Where each sheet is in the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    parts = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), "")
        if target := targets.get(link):  # an old macro module has none
            parts[sheet.attrib["name"]] = target[1:] if target.startswith("/") else f"xl/{target}"
    return parts


def _with_part(archive: zipfile.ZipFile, part: str, xml: bytes) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, xml if name == part else archive.read(name))
    return content.getvalue()


def _check_formulas(
    cells: list[worksheets.Computed], book: ElementTree.Element, source: str
) -> None:
    """A program that cannot work out formulas stores 0, and leaves a request in calcPr."""
    pending = any(x.get("fullCalcOnLoad") in ("1", "true") for x in book.iterfind("{*}calcPr"))
    for cell in cells:
        is_absent = cell.value is None or (not cell.value and cell.kind != "str")
        if is_absent or (pending and cell.value in ("", "0")):
            raise InputError(
                f"{source}, cell {cell.address}: the formula has no value that was worked out. "
                "Open the workbook in a spreadsheet program, recalculate it, and save it."
            )


def _columns(content: bytes, name: str) -> tuple[list[pl.Series], int]:
    """As text; and the place of the first."""
    import fastexcel

    book = fastexcel.read_excel(content)
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)
        for kind in ("string", "float")
    )
    columns = []
    for text, number in zip(pl.DataFrame(texts), pl.DataFrame(numbers), strict=True):
        text = text.str.replace(ESCAPED, "'$0")  # a workbook's apostrophe is the user's own
        # As text, a number keeps only nine decimals.
        short = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(short, text))
    return columns, texts.selected_columns[0].absolute_index if columns else 0


def _as_text(content: bytes, source: str, *choice: Any) -> tuple[str, int]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        parts = _parts(archive, book)
        names = [name for name, part in parts.items() if worksheets.has_content(archive.open(part))]
        name = _chosen(names, source, *choice)
        xml = archive.read(parts[name])
        computed = worksheets.computed_cells(xml)
        _check_formulas(computed, book, source)
        if not worksheets.is_compact(xml):
            strings = archive.read(_STRINGS) if _STRINGS in archive.namelist() else b"<sst/>"
            content = _with_part(archive, parts[name], worksheets.compacted(xml, strings, source))
    del xml
    columns, first = _columns(content, name)
    errors = defaultdict[int, dict[int, str]](dict)
    for cell in computed:
        if cell.kind == "e":
            row, column = worksheets.place_of(cell.address)
            errors[column - first][row] = str(cell.value)
    for column, shown in errors.items():
        columns[column].scatter([*shown], [*shown.values()])
    text = pl.DataFrame(columns).write_csv(separator="\t", include_header=False) if columns else ""
    return text, first


def as_text(
    content: bytes, source: str, wanted: str | None, option: str, insist: bool
) -> tuple[str, int]:
    """A line for each of the sheet's rows, empty ones too; and the place of its first column."""
    import fastexcel

    try:
        return _as_text(content, source, wanted, option, insist)
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        pl.exceptions.PolarsError,
        zipfile.BadZipFile,
        zlib.error,
        ExpatError,
        LookupError,
        SyntaxError,
        ValueError,
    ):
        raise InputError(
            f"{source} cannot be opened as a workbook. Save it again, without a password."
        ) from None
