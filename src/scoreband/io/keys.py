"""Answer keys: typed, in a file, or a column of the bank."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

from scoreband.errors import InputError
from scoreband.io.finder import Finder
from scoreband.io.layout import Expect
from scoreband.io.sheet import BLANK_WORDS, DECLARED, ITEM_HEADERS, fold, listing, number_in
from scoreband.io.sources import Source

KEY_HEADERS = ("key", "answer key", "correct answer")
_NONE = ("", "-", ".", "*", "?")  # an item that the key does not score
_DECLARED = DECLARED.format("").upper()


def option_in(cell: object) -> str:
    """A cell as an option: 'b' is 'B', 2.0 is '2', and a blank is empty."""
    text = "" if cell is None else str(cell).strip().upper()
    if text.endswith(_DECLARED):  # no option, but a code that the user must explain
        return option_in(text.removesuffix(_DECLARED)) + _DECLARED
    number = number_in(text)
    return "" if text.lower() in BLANK_WORDS else text if number is None else f"{number:.15g}"


def key_cell(right: Iterable[str]) -> str | None:
    """An item's right answers, as a bank's column key has them."""
    return "|".join(sorted(right)) or None


def cells_for(codes: Iterable[str]) -> list[str]:
    """What `option_in` gives for the cells that these missing or omitted codes stand for."""
    plain = [*map(option_in, codes)]
    dotted = [f".{code}" for code in plain if not code[:1].isdecimal()]  # as Stata and SAS write
    return [*plain, *(code + _DECLARED for code in plain + dotted)]


@dataclass(frozen=True)
class Key:
    answers: tuple[object, ...]  # each item's; A|C accepts either
    names: tuple[str, ...] = ()  # of the items, unless the answers go by position
    stated: bool = True  # if not, the bank merely has one
    choices: tuple[str, ...] = ()

    @cached_property
    def right(self) -> list[frozenset[str]]:
        parts = (re.split(r"[|/;]", option_in(answer)) for answer in self.answers)
        return [frozenset(map(option_in, some)).difference(_NONE) for some in parts]

    def options(self, right: Mapping[str, frozenset[str]]) -> set[str]:
        """As stated; or else A to E, or 1 to 5, and on to the highest of these items' answers."""
        used, stated = set[str]().union(*right.values()), {*map(option_in, self.choices)}
        if stated and (missing := sorted(used - stated)):
            raise InputError(f"The key has {listing(missing)}, which --choices lacks. Add it.")
        letters = {ascii_uppercase.index(option) for option in used & {*ascii_uppercase[:10]}}
        if letters and not stated and (marked := [item for item in right if "X" in right[item]]):
            raise InputError(
                f"The key gives X for {listing(marked)}, which often marks a withdrawn item. If "
                "so, "
                "name it in --withdrawn. If X is an option, list them all with --choices."
            )
        digits = [int(option) for option in used if option.isdecimal() and len(option) < 3]
        usual = ascii_uppercase[: max(*letters, 4) + 1] if letters and used != {"T", "F"} else ""
        numbers = map(str, range(1, max(*digits, 5) + 1)) if digits else ()
        return stated or {*used, *usual, *numbers}

    def for_items(
        self, items: list[str], bank: Sequence[str], source: str
    ) -> dict[str, frozenset[str]]:
        """The right answers to these items, which are in the order of the file's columns."""
        if self.names:
            find = Finder(self.names)
            if lacking := [item for item in items if find(item) < 0]:
                raise InputError(f"The key has no row for {listing(lacking)}. Add it.")
            return {item: self.right[find(item)] for item in items}
        if len(self.right) not in (len(items), len(bank)):
            raise InputError(
                f"The key has {len(self.right):,} answers, and {source} has {len(items):,} items. "
                "Give one for each, withdrawn items too. If a column is no item, name it with "
                "--id-column, --keep or --ignore."
            )
        numbers = [int(found[0]) for item in items if (found := re.search(r"[0-9]+$", item))]
        one_stem = len({item.rstrip("0123456789") for item in items}) == 1
        if not bank and one_stem and numbers != sorted(numbers):
            raise InputError(
                f"{source} has its items out of numerical order, so the key could follow either "
                "order. Give it as a table of item and key."
            )
        if bank and items != [*filter({*items}.__contains__, bank)]:
            raise InputError(
                f"{source} and the bank list the items in different orders, so the key could "
                "follow either. Give it as a table of item and key, or as a column of the bank."
            )
        return dict(zip(items if len(self.right) == len(items) else bank, self.right, strict=True))


def typed(given: object) -> Key:
    """From 'ABDC', 'A,B,D,C', a sequence, or a mapping from items."""
    if isinstance(given, Mapping):
        return Key(tuple(given.values()), tuple(map(str, given)))
    if isinstance(given, Iterable) and not isinstance(given, str):
        return Key(tuple(given))
    text = str(given).strip()
    answers = re.split(r"\s*[,\t]\s*|\s+", text)
    if (len(answers) == 1 and not re.fullmatch(r"[A-Za-z\d.*?-]+", text)) or re.search(
        r"\.[a-z]{3,}$", text
    ):
        raise InputError(
            f"--key={text[:60]} is neither a file nor a list of answers. Check the path."
        )
    return Key(tuple(text if len(answers) == 1 else answers))


def read_key(source: Source) -> Key:
    """From a table with the columns item and key, a row under the items' names, or as typed."""
    text = source.text(1 << 20).strip() if source.is_text else ""
    lines = [line.strip() for line in text.split("\n")]
    has_header = any(fold(name) in fold(text) for name in KEY_HEADERS)
    if text and not has_header and (len(lines) == 1 or max(map(len, lines)) == 1):
        return typed(text.replace(";", ",").replace('"', ""))
    sheet = source.whole(Expect([*KEY_HEADERS, *ITEM_HEADERS]), 50_000)
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no answers. Add the key below it.")
    if column := sheet.find(*KEY_HEADERS):
        names = sheet.find(*ITEM_HEADERS)
        return Key(
            tuple(sheet.text(column)), tuple(sheet.text(names).fill_null("")) if names else ()
        )
    if len(sheet) == 1:
        return Key(
            tuple(sheet.text(c)[0] for c in sheet.columns), tuple(sheet.columns) * sheet.named
        )
    raise InputError(
        f"{sheet.source} is not a key. Give one line of answers, or the columns item and key."
    )
