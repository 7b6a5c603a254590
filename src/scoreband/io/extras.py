"""The columns of an examinees' table that have no role: left out only if they cannot matter."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import polars as pl

from scoreband.errors import InputError
from scoreband.io.columns import leftovers
from scoreband.io.examinees import Examinees
from scoreband.io.sheet import BLANK_WORDS, ROW_NAMES, fold, listing

COUNT_HEADERS = ("count", "frequency", "freq", "n")
_OUR_OWN = ("position", "theta", "se", "n_items")  # columns of the records and scores that we write
_NUMBER = r"(?i)^\s*([-+\x{2212}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|true|false)\s*$"
_WEIGHT = re.compile(
    r"weight|freq|count(?!r|y)|(?<![a-z])(n|wg?t|students|pupils|examinees|candidates|people"
    r"|persons|patients|cases|percent|pct|proportion|share)$|%",
    re.IGNORECASE,
)


def has_responses(people: Examinees, column: str, words: Collection[str] = ()) -> bool:
    """Whether any cell is a number or one of `words`, which are in lower case without spaces."""
    cells = people.sheet.series(column)
    if cells.dtype.is_float():
        return bool(cells.is_not_nan().any())
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return bool(cells.count())
    text = cells.cast(pl.String)
    if text.str.contains(_NUMBER).any():
        return True
    return bool(words and text.str.replace_all(r"\s", "").str.to_lowercase().is_in([*words]).any())


def has_text(people: Examinees, column: str) -> bool:
    """Other than a code for no response."""
    text = people.sheet.text(column).str.to_lowercase()
    return bool((~text.is_in([*BLANK_WORDS, *people.coding.words])).any())


def without_text(people: Examinees, items: int, words: Collection[str]) -> Examinees:
    """Where too many columns go by position, those of text alone are no items.

    `items` is 0 if the number of items is yet to be confirmed. `words` are as for `has_responses`.
    """
    known, sheet = people.known, people.sheet
    if not isinstance(sheet.data, pl.DataFrame):
        return people
    if known.text is None:
        columns = people.free if len(people.free) > items else ()
        quiet = [
            column
            for column in columns
            if sheet.series(column).dtype != pl.Enum and not has_responses(people, column, words)
        ]
        is_counted = 0 < items == len(columns) - len(quiet)  # so the others are no items
        aside = [column for column in quiet if is_counted or has_text(people, column)]
        if quiet:
            people.wait(for_all=aside != quiet)
        known.text, known.blank = aside, aside
    # An empty column could be an item, and one of those that were counted something else.
    known.blank = [column for column in known.blank if not has_text(people, column)]
    unclear = [column for column in known.text if has_responses(people, column, words)]
    if unclear := unclear or ([] if sheet.more else known.blank):
        raise InputError(
            f"{sheet.source} has more columns than items, and {listing(unclear)} is not plainly "
            "text. Name each column that is no item with --id-column, --keep or --ignore."
        )
    return set_aside(people, known.text)


def set_aside(people: Examinees, columns: Collection[str]) -> Examinees:
    if not columns:
        return people
    people.known.note(f"Columns not used: {listing(columns)}.")
    return replace(people, free=tuple(column for column in people.free if column not in columns))


def _how_to_leave_out(people: Examinees) -> str:
    return "--keep or --ignore" if people.roles.offers("keep") else "--ignore"


def _refuse(
    people: Examinees, used: Iterable[str | None], matters: Callable[[str], bool], remedy: str
) -> None:
    unused = {*people.free, *people.sheet.labels} - {ROW_NAMES, people.id_column, *people.kept}
    taken = {*people.sheet.columns} - unused
    leftovers(people.sheet, [*used, *taken], people.roles.ignore, matters, remedy)


def check_records(people: Examinees) -> None:
    """A column that varies among an examinee's records may divide them into sittings."""
    remedy = "If it tells sittings apart, give one at a time."
    if people.roles.offers("occasion_column") and not people.occasion:
        remedy = "If it tells visits or sittings apart, name it with --occasion-column."
    _refuse(
        people,
        [people.item_column, people.response_column],
        lambda column: (
            fold(column) not in map(fold, _OUR_OWN) and people.varies(column) is not None
        ),
        f"It varies among one examinee's records. {remedy} Otherwise name it in --ignore.",
    )


def check_forms(people: Examinees, attributes: Collection[str], used: str) -> None:
    """Where the table does not name its items, a column that the bank shares may choose them."""
    remedy = "give each form's examinees and items on their own"
    if people.roles.offers("by"):
        remedy = "name it with --by"
    _refuse(
        people,
        [used, people.find(*COUNT_HEADERS)],
        lambda column: fold(column) in map(fold, attributes),
        f"The bank has it too. If it gives each examinee's form, {remedy}. Otherwise name it with "
        f"{_how_to_leave_out(people)}.",
    )


def could_weigh(people: Examinees, column: str) -> bool:
    """By its header; or in a table without ids, whose rows may not be examinees, by any number."""
    if _WEIGHT.search(column):
        return True
    anonymous = people.id_column in (None, ROW_NAMES)
    return anonymous and fold(column) not in map(fold, _OUR_OWN) and has_responses(people, column)


def count_column(people: Examinees, name: str | None, used: Iterable[str | None]) -> str | None:
    """The column that says how many examinees each row stands for, where they are a group."""
    if name:
        return people.sheet.need(name, "--count-column")
    if not people.long and (column := people.find(*COUNT_HEADERS)):
        return column
    how = "name it with --count-column" if people.roles.offers("count_column") else "head it count"
    weighs = "" if people.long else f"If it gives each row's number of examinees, {how}. "
    _refuse(
        people,
        used,
        lambda column: could_weigh(people, column),
        f"{weighs}To count every examinee once, name it with {_how_to_leave_out(people)}.",
    )
    return None


def check_published(people: Examinees, scores: str) -> None:
    """Every row is one examinee's, and gets the same SEM."""
    own = ("mean", "sd", "reliability", "sem")
    _refuse(
        people,
        [scores],
        lambda column: fold(column) in own or bool(_WEIGHT.search(column)),
        "Each row is taken for one examinee, on the test that the options describe. If that is "
        "right, name it with --keep or --ignore.",
    )
