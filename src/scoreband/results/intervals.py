"""The result of `intervals`: each examinee with the score table's row for their raw score."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl

from scoreband.bands.classical import OBTAINED
from scoreband.inputs import published
from scoreband.inputs.bank import optional_bank
from scoreband.inputs.examinees import Reader
from scoreband.inputs.population import reference_counts
from scoreband.inputs.raw_scores import Scored, scored
from scoreband.inputs.rule import rule_of, rules_of
from scoreband.io.raw_scores import ABSENT
from scoreband.io.score_columns import Columns, Declaration, columns_of
from scoreband.models.arrays import Floats
from scoreband.models.status import Status
from scoreband.options.declarations import Options
from scoreband.report import methods
from scoreband.results.frames import statuses
from scoreband.results.scores import Part, band_columns, declaration_of, level_columns, score_table


def looked_up(options: Options) -> Iterator[Part]:
    bank = optional_bank(options)
    reader = Reader(options.examinees, options, bank, True)

    def parts() -> Iterator[Scored]:
        test = None
        for people in reader.parts():
            found = scored(people, options, bank, test)
            test = found.test
            yield found

    def counts() -> Floats:
        """Of the whole file, which is read once more if it comes in parts."""
        every = parts() if found.people.sheet.more else [found]
        tallies = (np.bincount(p.scores + 1, p.weights(), p.test.top + 2)[1:] for p in every)
        return np.asarray(reduce(np.add, tallies), np.float64)

    table = None
    for found in parts():
        if table is None:
            rule = rule_of(options, found.test, reference_counts(options, found.test, counts))
            methods.note_rule(rule)
            # Three more rows, with nothing but a status, for those who have no score.
            table, declared = score_table(rule), declaration_of(rule)
            unscored = statuses(
                np.array([Status.NO_RESPONSES, Status.INVALID, Status.INCOMPLETE])
            ).to_frame()
            table = pl.concat([table.clear(), unscored, table], how="diagonal", rechunk=True)
        rows, absent = (found.scores + 3).astype(np.uint32), found.scores == ABSENT
        rows[absent] = found.people.invalid[absent]
        if found.incomplete is not None:
            rows[found.incomplete] = 2
        yield Part(found.people, table[rows].get_columns(), [declared])


def from_manual(options: Options) -> Iterator[Part]:
    """For a test of which only the mean, SD and reliability are published."""
    manual, rules = published.manual_of(options), rules_of(options)
    people, scores = published.read_scores(options.examinees, options, manual)
    methods.note_manual(manual)
    status = np.select([people.invalid, np.isnan(scores)], [Status.INVALID, Status.NO_RESPONSES])
    issued = manual.issue(scores, status, rules)
    shown = {score: columns_of(score) for score in issued.bands}
    if "classical" not in manual.intervals:
        shown[OBTAINED] = Columns(OBTAINED.name)
    declared = Declaration(shown, rules, manual.intervals[0], manual.level)
    columns = [*band_columns(issued, declared, *shown), statuses(issued.status)]
    yield Part(people, columns + level_columns(issued, declared), [declared])
