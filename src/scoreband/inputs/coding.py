"""The coding that the options and the bank state, and the raw scores that follow from it."""

from scoreband.io.coding import Coding
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import Responses, answered_sums
from scoreband.options.declarations import Options
from scoreband.scoring.method import Scores


def coding_of(options: Options) -> Coding:
    return Coding(
        options.missing, options.omitted, options.lowest_category, options.labels, options.reverse
    )


def lowest_raw_score(bank: Bank, options: Options) -> int:
    """The sum of each item's lowest code times its weight. Any part of a bank will do."""
    return int(coding_of(options).lowest_points(bank).sum())


def points_of(bank: Bank, options: Options) -> Ints:
    """What each term adds to the raw score."""
    return bank.points + coding_of(options).lowest_points(bank)[bank.term_item]


def from_lowest(scores: Scores, bank: Bank, responses: Responses, options: Options) -> Scores:
    """With raw scores that count from the lowest codes of the items that each examinee answered."""
    lowest = coding_of(options).lowest_points(bank)
    if not lowest.any():
        return scores
    if (lowest == lowest[0]).all():
        return scores._replace(raw=scores.raw + scores.n_items * int(lowest[0]))
    return scores._replace(raw=scores.raw + answered_sums(responses, lowest))
