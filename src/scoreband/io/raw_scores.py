"""Each examinee's raw score, from a column of them or by summing item responses."""

import numpy as np

from scoreband.errors import InputError
from scoreband.io.examinees import Examinees
from scoreband.io.sheet import RAW_HEADERS, ROW_NAMES, UNREADABLE
from scoreband.models.arrays import Floats, Ints
from scoreband.models.responses import Records, Responses, totals

ABSENT = -1
COUNT_HEADERS = ("count", "frequency", "freq", "n")


def raw_column(people: Examinees, name: str | None) -> str | None:
    """None if the table holds item responses."""
    if name:
        return people.sheet.need(name, "--raw-column")
    if people.long:
        return None
    if len(people.free) == 1 and not people.sheet.named:
        return people.free[0]
    column = people.sheet.find(*RAW_HEADERS)
    return column if column in (*people.free, *people.kept) else None


def from_column(
    people: Examinees, column: str, lowest: int, top: int, ordered: bool = False
) -> Ints:
    """Scores less `lowest`, so from 0 to `top`; `ABSENT` for an examinee who has none."""
    coding = people.coding
    for code in coding.numbers[0]:
        if code in range(lowest, lowest + top + 1):
            raise InputError(
                f"{code:g} is given to --missing, but it is also a possible raw score. Recode the "
                "absent examinees as blanks."
            )
    if lowest + top >= 1000:
        people.sheet.check_marks(column)
    values = people.sheet.block([column], coding.words)(slice(None))[:, 0]
    with np.errstate(invalid="ignore"):
        scores = values.astype(np.int32)
    valid = (scores == values) & (scores >= lowest) & (scores <= lowest + top)
    scores -= lowest
    if not valid.all():
        bad = np.flatnonzero(~(valid | np.isnan(values) | np.isin(values, coding.numbers[0])))
        from_one = "If items count from 1, add --lowest-category=1. " * (ordered and not lowest)
        problem = (
            f"is not a raw score on this test: a whole number from {lowest} to {lowest + top}. "
            f"{from_one}If it marks an absent examinee, name it with --missing. Otherwise correct "
            "it"
        )
        people.reject(bad, bad, column, problem)
        scores[~valid] = ABSENT
    return scores


def from_responses(people: Examinees, responses: Responses, top: Ints) -> Ints:
    """A sum of some of the items is no raw score, so an incomplete record is refused."""
    right_wrong = "If blanks are wrong answers, add --omitted=blank. "
    remedy = right_wrong if (top == 1).all() else "Complete the record. "
    too_few = f"fewer than {len(top)} responses, whose sum would not be a raw score on this test."
    otherwise = "Otherwise score the patterns with 'scoreband score'"
    scores = np.empty(responses.count, np.int32)
    for rows in responses.chunks():
        chunk = responses.fetch(rows)
        given, points = totals(chunk)
        scores[rows] = np.where(given > 0, points, ABSENT)
        partial = np.flatnonzero((given > 0) & (given < len(top)) & ~people.invalid[rows])
        if not len(partial):
            continue
        who = partial + rows.start
        if isinstance(chunk, Records):
            assert people.first_rows is not None and people.id_column
            problem = f"has {too_few} Add the missing records. {otherwise}"
            people.reject(who, people.first_rows[who], people.id_column, problem)
        else:
            problem = f"leaves this examinee with {too_few} {remedy}{otherwise}"
            people.reject(who, who, people.free[chunk[partial[0]].argmin()], problem)
    return scores


def weights_of(people: Examinees, scores: Ints, top: int, column: str | None) -> Floats:
    """How many examinees each row stands for: one, unless the table has a column of counts."""
    sheet = people.sheet
    column = sheet.need(column, "--count-column") if column else sheet.find(*COUNT_HEADERS)
    if column and not people.long:
        weights = sheet.numbers(column)
        weights[np.isnan(weights) & (scores == ABSENT)] = 0  # an empty row
        for row in np.flatnonzero(~(weights >= 0) | (weights == UNREADABLE))[:1]:
            raise sheet.fault(row, column, "is not a count. Give a number from 0 up.")
        return weights
    anonymous = people.id_column in (None, ROW_NAMES)
    if anonymous and len(people.free) > 1 and len(np.unique(scores)) == len(scores) > top / 2:
        raise InputError(
            f"{sheet.source} has each raw score once, like a frequency table, but no column "
            "'count'. Give the frequencies that header, or delete the other columns."
        )
    return np.ones(len(scores))
