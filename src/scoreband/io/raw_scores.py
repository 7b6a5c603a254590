"""A column of raw scores, and one of their frequencies."""

import numpy as np

from scoreband.errors import InputError
from scoreband.io import decoding
from scoreband.io.coding import Codebook
from scoreband.io.examinees import Examinees
from scoreband.io.sheet import RAW_HEADERS, UNREADABLE
from scoreband.models.arrays import Flags, Floats, Ints

ABSENT = -1


def raw_column(people: Examinees, name: str | None) -> str | None:
    """None if the table holds item responses."""
    if name:
        return people.sheet.need(name, "--raw-column")
    if people.long:
        return None
    if len(people.free) == 1 and not people.sheet.named:
        return people.free[0]
    column = people.find(*RAW_HEADERS)
    return column if column in (*people.free, *people.kept, *people.sheet.labels) else None


def from_column(
    people: Examinees, column: str, lowest: int, top: int, book: Codebook | None
) -> Ints:
    """Scores less `lowest`, so from 0 to `top`; `ABSENT` for an examinee who has none."""
    coding, sheet, known = people.coding, people.sheet, people.known
    for code in coding.numbers[0]:
        if code in range(lowest, lowest + top + 1):
            raise InputError(
                f"{code:g} is given to --missing, but it is also a possible raw score. Recode the "
                "absent examinees as blanks."
            )
    if lowest + top >= 1000:
        sheet.check_marks(column)
    values = sheet.block([column], coding.words)(slice(None))[:, 0]
    with np.errstate(invalid="ignore"):
        scores = values.astype(np.int32)
    valid = (scores == values) & (scores >= lowest) & (scores <= lowest + top)
    scores -= lowest
    is_unstated = book and any(kind.top > 1 and kind.lowest is None for kind in book.kinds)
    if book and is_unstated and (valid.any() or known.has_zero):
        # Only the lowest possible sum shows a 0 on every item.
        known.has_zero[column] = known.has_zero.get(column) or bool((scores[valid] == 0).any())
        question = (
            f"{sheet.source} has no raw score of {lowest}, so the items' categories could count "
            f"from 0 or from 1, and scores depend on which. {decoding.how_to_state(book)}"
        )
        people.ask_at_end(None if known.has_zero[column] else question)
    if not valid.all():
        bad = np.flatnonzero(~(valid | np.isnan(values) | np.isin(values, coding.numbers[0])))
        problem = f"is not a raw score on this test: a whole number from {lowest} to {lowest + top}"
        if is_unstated:
            problem += ". If items count from 1, add --lowest-category=1"
        if people.roles.offers("missing"):
            problem += ". If it marks an absent examinee, name it with --missing"
        people.reject(bad, bad, column, f"{problem}. Otherwise correct it")
        scores[~valid] = ABSENT
    known.note(f"Coding: raw scores from {lowest} to {lowest + top}, in column {column!r}.")
    return scores


def weights_of(people: Examinees, column: str | None, unscored: Flags) -> Floats:
    """How many examinees each row stands for: one, unless there is a column of counts."""
    if column is None:
        return np.ones(people.count)
    weights = people.sheet.numbers(column)
    weights[np.isnan(weights) & unscored] = 0  # an empty row
    if len(bad := np.flatnonzero(~(weights >= 0) | (weights == UNREADABLE))):
        raise people.sheet.fault(bad[0], column, "is not a count. Give a number from 0 up.")
    return weights
