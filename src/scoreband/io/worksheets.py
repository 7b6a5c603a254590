"""What must be known of a worksheet's XML before fastexcel reads it.

fastexcel passes off errors and formulas with no value as empty cells, and it takes memory for every
cell of the rectangle that holds all the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_letters
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

import polars as pl

from scoreband.errors import InputError

_SIGNS = (b"<f", b":f", b'"e"', b"'e'", b"\0")  # XML with none of these has no formula or error
_NAMESPACES = (
    "http://schemas.openxmlformats.org/spreadsheetml/2006/main}",
    "http://purl.oclc.org/ooxml/spreadsheetml/main}",
    "",
)
_TAGS = {space + tag: tag for space in _NAMESPACES for tag in ("row", "c", "f", "v", "is")}
_SPARE = 1_000_000  # empty cells that cost too little to matter
_COLUMN = 1000  # a column costs as much as so many cells


@dataclass
class Computed:
    """A cell that holds a formula or an error."""

    address: str
    kind: str  # e for an error, str for text
    value: str | None = None


def place_of(address: str) -> tuple[int, int]:
    """The row and column of such as C2, from 0."""
    letters, column = address.rstrip("0123456789"), 0
    for letter in letters.upper():
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(address[len(letters) :]) - 1, column - 1


def _after(address: str, row: int) -> str:
    """A cell may leave out its address if it follows the one before, or starts its row."""
    from xlsxwriter.utility import xl_col_to_name

    return f"{xl_col_to_name(place_of(address)[1] + 1 if address else 0)}{row}"


def has_content(xml: IO[bytes]) -> bool:
    elements = (element for _, element in ElementTree.iterparse(xml))
    return any(_TAGS.get(element.tag.lstrip("{")) in ("v", "is", "f") for element in elements)


def computed_cells(xml: bytes) -> list[Computed]:
    found: list[Computed] = []
    if not any(sign in xml for sign in _SIGNS):
        return found
    parser = expat.ParserCreate(namespace_separator="}")
    row, address, kind = 0, "", ""
    cell: Computed | None = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, address, kind, cell
        tag = _TAGS.get(tag, "")
        if tag == "c":
            address, kind = attributes.get("r") or _after(address, row), attributes.get("t", "")
            cell = Computed(address, kind) if kind == "e" else None
            if cell:
                found.append(cell)
        elif cell and tag in ("v", "is"):
            cell.value = ""
            parser.CharacterDataHandler, parser.EndElementHandler = add_text, end
        elif tag == "f" and not cell:
            found.append(cell := Computed(address, kind))
        elif tag == "row":
            row, address = int(attributes.get("r", row + 1)), ""

    def add_text(text: str) -> None:
        assert cell and cell.value is not None
        cell.value += text

    def end(_: str) -> None:
        parser.CharacterDataHandler = parser.EndElementHandler = None

    parser.StartElementHandler = start
    parser.Parse(xml, True)
    return found


def is_compact(xml: bytes) -> bool:
    """Whether the rectangle is surely in proportion to the cells. This is only a short cut."""
    found = pl.Series([xml]).cast(pl.String).str.extract_all(r"""(?-u)\sr\s*=\s*["']\w+""")[0]
    addresses = found.str.strip_chars_start(" \t\r\nr=").str.slice(1)
    rows = addresses.str.strip_chars_start(ascii_letters).cast(pl.Int64, strict=False)
    columns = addresses.str.strip_chars_end("0123456789").unique()
    width = max((place_of(f"{letters}1")[1] + 1 for letters in columns), default=0)
    height = rows.fill_null(_SPARE).to_numpy().max(initial=0)
    enough = 16 * len(found) + _COLUMN * len(columns) + _SPARE // 10
    return bool(max(width, 16) * (int(height) + _COLUMN) <= enough)


def _filled(sheet: ElementTree.Element, strings: list[str]) -> Iterator[str]:
    """The addresses of the cells with more than spaces in them. The others are emptied."""
    number = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number, address = int(row.get("r", number + 1)), ""
        for cell in row:
            address, text = cell.get("r") or _after(address, number), "".join(cell.itertext())
            if cell.get("t") == "s" and text:
                text = strings[int(text)]
            if text.strip() and cell.findtext("{*}v") != "":
                yield address
            else:
                cell.clear()
                cell.set("r", address)


def compacted(xml: bytes, shared_strings: bytes, source: str) -> bytes:
    """Without its blank cells. A filled one far from all the others is refused."""
    sheet = ElementTree.fromstring(xml)
    strings = ["".join(item.itertext()) for item in ElementTree.fromstring(shared_strings)]
    if addresses := [*_filled(sheet, strings)]:
        rows, columns = zip(*map(place_of, addresses), strict=True)
        height, width = max(rows) + 1, max(columns) - min(columns) + 1
        used_rows, used_columns = len({*rows}), len({*columns})
        needed = min(used_rows * used_columns, 100 * len(addresses)) + _COLUMN * used_columns
        if (height + _COLUMN) * width > _SPARE + 4 * needed:
            far = rows if height / used_rows > width / used_columns else columns
            raise InputError(
                f"{source}, cell {addresses[far.index(max(far))]}: it is far from the rest of the "
                "sheet. Clear it, or delete the empty rows and columns before it."
            )
    return ElementTree.tostring(sheet)
