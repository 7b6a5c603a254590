"""Every column of a table is used, kept, ignored by name, or unable to change a score."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from scoreband.errors import InputError
from scoreband.io.sheet import Sheet, fold, listing


def is_wildcard(name: str, columns: Sequence[str]) -> bool:
    return ("*" in name or "?" in name) and name not in columns


def named_by(names: Iterable[str], columns: Sequence[str]) -> set[str]:
    """The columns that these names mean, whatever their case.

    In a name that is no column's own, * stands for any text and ? for one character.
    """
    exact, found = {*columns}, set()
    for name in names:
        if name in exact:
            found.add(name)
            continue
        pattern = name.casefold().replace("[", "[[]")
        alike = [column for column in columns if fold(column) == fold(name)]
        found.update(alike or (c for c in columns if fnmatchcase(c.casefold(), pattern)))
    return found


def leftovers(
    sheet: Sheet,
    used: Iterable[str | None],
    ignore: Iterable[str],
    matters: Callable[[str], bool],
    remedy: str,
) -> list[str]:
    """The columns that are neither used nor ignored, in order.

    Any that `matters`, as it could change a score, is refused. `remedy` ends that message.
    """
    accounted = {*used, *named_by(ignore, sheet.columns)}
    rest = [column for column in sheet.columns if column not in accounted]
    if refused := [*filter(matters, rest)]:
        which = "a column that is" if len(refused) == 1 else "columns that are"
        raise InputError(
            f"{sheet.source} has {which} not used, and could change the scores: "
            f"{listing(refused)}. {remedy}"
        )
    return rest
