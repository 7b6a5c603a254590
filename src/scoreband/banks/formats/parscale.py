"""PARSCALE's .PAR files. Their metric depends on the run, so it is asked.

After two titles come the counts and model code, the items in each block, and the group's name.
Each block has a row for each item, its category parameters, and their standard errors.
"""

import re
from collections.abc import Iterator

from scoreband.banks.formats.common import Item, Translation, numbers_on, of_lines, steps
from scoreband.errors import InputError

_COUNTS = re.compile(
    r"^.{0,8}? +(\d+) +(\d+) +([1-8])(?: +\d+){1,2} *\n(?=[ \d\n]+\nGROUP)", re.MULTILINE
)
_DECIMAL = r"-?\d*\.\d{5}"
_ITEM = re.compile(rf"(.{{8}})([ \d]{{5}})(.{{4}})((?: *{_DECIMAL}){{6}}) *")


def recognises_text(text: str) -> bool:
    return bool(_COUNTS.search(text))


def translate_text(text: str, source: str) -> Translation:
    counts = _COUNTS.search(text)
    if not counts:
        raise InputError(
            f"{source} lacks PARSCALE's line of counts and its GROUP line. Check --items-format."
        )
    blocks, total, model = map(int, counts.groups())
    group = text.index("\nGROUP", counts.end() - 1) + 1
    sizes = [*map(int, text[counts.end() : group].split())]
    if len(sizes) != blocks or sum(sizes) != total or 0 in sizes:
        raise InputError(
            f"{source}: its blocks do not add up to its {total} items. Restore the file."
        )
    numbered = enumerate(text[group:].split("\n")[1:], text.count("\n", 0, group) + 2)
    lines: Iterator[tuple[int, str]] = ((n, row) for n, row in numbered if row.strip())

    def take() -> tuple[int, str]:
        if (found := next(lines, None)) is None:
            raise InputError(f"{source} ends before its {total} items do. Restore the file.")
        return found

    def row_of(count: int) -> list[float]:
        """It may run over several lines."""
        values: list[float] = []
        while len(values) < count:
            line, row = take()
            values += numbers_on(re.findall(_DECIMAL, row), source, line)
            if len(values) > count or not re.fullmatch(rf"( *{_DECIMAL})+ *", row):
                raise InputError(
                    f"{source}, line {line} is not {count} category values. Restore it."
                )
        return values

    items: dict[int, Item] = {}
    for size in sizes:
        rows = {}
        for line, row in (take() for _ in range(size)):
            if (
                not (match := _ITEM.fullmatch(row))
                or not match[2].strip().isdecimal()
                or int(match[2]) < 2
            ):
                raise InputError(
                    f"{source}, line {line} is not an item's row of PARSCALE's. Restore it."
                )
            rows[line], categories = match, int(match[2])
        values, _ = row_of(categories), row_of(categories)
        offsets = values[:-1] if model < 5 else values[1:]  # without the padding zero
        for line, match in rows.items():
            a, _, b, _, c, _ = numbers_on(re.findall(_DECIMAL, match[4]), source, line)
            item: Item = {"item": match[3].strip(), "a": a, "c": c}
            if categories == 2:
                items[line] = item | {"model": "3pl" if c else "2pl", "b": b - offsets[0]}
            else:
                items[line] = (
                    item | {"model": "grm" if model < 5 else "gpcm"} | steps(b - d for d in offsets)
                )
    for line, _ in lines:
        raise InputError(
            f"{source}, line {line} starts a second subtest or group. Keep the one to be scored."
        )
    return Translation(of_lines(source, items))
