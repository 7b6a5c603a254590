"""The result of `intervals`: each examinee with the score table's row for their raw score."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl

from scoreband.bands.classical import OBTAINED
from scoreband.errors import InputError
from scoreband.inputs import published
from scoreband.inputs.bank import optional_bank
from scoreband.inputs.examinees import Reader
from scoreband.inputs.population import reference_counts
from scoreband.inputs.raw_scores import Scored, scored
from scoreband.inputs.rule import rule_of, rules_of
from scoreband.io.raw_scores import ABSENT
from scoreband.io.score_columns import Columns, Declaration, columns_of
from scoreband.models.arrays import Flags, Floats, Ints
from scoreband.models.responses import sets_of
from scoreband.models.status import Status
from scoreband.options.declarations import Options
from scoreband.report import methods
from scoreband.results.frames import statuses, without
from scoreband.results.scores import Part, band_columns, declaration_of, level_columns, score_table
from scoreband.scales.reporting import RAW
from scoreband.scoring.prorating import part_of, prorated
from scoreband.scoring.rule import ScoringRule

_UNSCORED = [Status.NO_RESPONSES, Status.INVALID, Status.INCOMPLETE]
_MOST_SETS = 5_000  # of answered items, as each needs a score table


class _Lookup:
    """Rows with only a status, the score table, and a table for each set of answered items."""

    def __init__(self, rule: ScoringRule, prorate: bool) -> None:
        table = score_table(rule)
        table = table.cast({RAW.name: pl.Float64}) if prorate else table
        unscored = statuses(np.array(_UNSCORED)).to_frame()
        self.table = pl.concat([table.clear(), unscored, table], how="diagonal", rechunk=True)
        self.rule, self.prorate, self.starts = rule, prorate, dict[bytes, int]()

    def _starts(self, answered: Flags) -> Ints:
        """Of the table for each row's set of items."""
        test = self.rule.test
        if test.bank is None:  # the items are alike
            answered = np.sort(answered)
        sets, places = sets_of(answered)
        new = {key: row for key, row in sets.items() if key not in self.starts}
        if len(self.starts) + len(new) > _MOST_SETS:
            raise InputError(
                f"--prorate takes at most {_MOST_SETS:,} different sets of answered items, and "
                "these examinees have more. Score their patterns with 'scoreband score'."
            )
        tables, height = [self.table], self.table.height
        for key, row in new.items():
            tables.append(score_table(self.rule, prorated(self.rule, part_of(test, answered[row]))))
            self.starts[key], height = height, height + tables[-1].height
        self.table = pl.concat(tables, rechunk=True)
        return np.take([self.starts[key] for key in sets], places)

    def columns(self, found: Scored) -> list[pl.Series]:
        rows, absent = (found.scores + len(_UNSCORED)).astype(np.uint32), found.scores == ABSENT
        rows[absent] = found.people.invalid[absent]
        if found.incomplete is not None:
            rows[found.incomplete] = _UNSCORED.index(Status.INCOMPLETE)
        if not self.prorate:
            return self.table[rows].get_columns()
        assert found.responses and found.answered is not None
        if len(partial := np.flatnonzero(found.complete != found.scores)):
            length = found.test.length
            answered = found.responses.matrix(np.arange(length), length)[partial] >= 0
            rows[partial] = self._starts(answered) + found.scores[partial]
        counts = without(pl.Series("n_items", found.answered), found.people.invalid)
        return [counts, *self.table[rows].get_columns()]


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
        tallies = (np.bincount(p.complete + 1, p.weights(), p.test.top + 2)[1:] for p in every)
        return np.asarray(reduce(np.add, tallies), np.float64)

    lookup = None
    for found in parts():
        if lookup is None:
            rule = rule_of(options, found.test, reference_counts(options, found.test, counts))
            methods.note_rule(rule)
            lookup, declared = _Lookup(rule, options.prorate), declaration_of(rule)
        yield Part(found.people, lookup.columns(found), [declared])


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
