"""The result of `precision`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl

from scoreband.bands.raw import lord_sem
from scoreband.inputs.population import evidence_of, on_nodes
from scoreband.inputs.precision import groups_by, strata_of
from scoreband.io.examinees import Examinees
from scoreband.models.arrays import Floats, Ints
from scoreband.options.declarations import Options
from scoreband.report import findings, methods
from scoreband.results.frames import floats, frame_of, kept_columns, table_of, without
from scoreband.results.study import FixedStudy
from scoreband.scales.reporting import THETA, Score, reported
from scoreband.scoring.rule import ScoringRule
from scoreband.studies import precision, reliability
from scoreband.studies.population import Observed, at_cuts
from scoreband.studies.sums import ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _names(score: Score) -> tuple[str, str]:
    """The columns of a true score and its conditional SEM."""
    return "theta" if score == THETA else f"true_{score.name}", f"{score.name}_sem"


@dataclass(frozen=True, eq=False, repr=False)
class Precision(FixedStudy):
    """The results of `scoreband.precision`. A table that the inputs do not allow is None."""

    marginal: pl.DataFrame | None  # each score's overall SEM and reliability
    cuts: pl.DataFrame | None  # the summary's columns, at each cut
    estimated: pl.DataFrame | None  # Lord's, Keats's and Feldt's SEMs, by observed raw score
    examinees: pl.DataFrame | None  # each examinee's own Feldt SEM

    COMMAND: ClassVar = "precision"
    TITLE: ClassVar = "Precision of the scores"
    REPORTED: ClassVar = {
        "marginal": "Overall error and reliability",
        "cuts": "At the cuts",
        "summary": "At each ability",
        "estimated": "Estimated at each observed score",
    }

    def _finding(self) -> str:
        return findings.of_precision(
            self, {score: _names(score) for score in reported(self._rule.scores)}
        )

    def _plot(self) -> "Figure":
        from scoreband.report.evidence import draw_precision

        return draw_precision(
            self.summary, self.cuts, {score: _names(score) for score in self._rule.scores}
        )


def _conditional(rule: ScoringRule, abilities: Floats, *first: pl.Series) -> pl.DataFrame:
    moments, information = precision.conditional(rule, abilities)
    columns, later = [("theta", abilities)] if rule.test.bank else [], []
    se = ratio(np.ones(len(abilities)), np.sqrt(information))
    for score, (mean, sd) in moments.items():
        (true, sem), line = _names(score), rule.line(score)
        if score == THETA:
            later += [("se", se), (sem, sd)]
        else:
            columns += [(true, line(abilities) if line else mean), (sem, sd)]
        if line:
            later.append((f"{score.name}_mean", mean))
            later.append((f"{score.name}_information_sem", abs(line.slope) * se))
    return frame_of(
        [*first, *(floats(*column) for column in [*columns, ("information", information), *later])]
    )


def _examinees(people: Examinees, observed: Observed, strata: list[Ints]) -> pl.DataFrame:
    assert observed.responses is not None
    raw, sems = np.zeros(people.count, np.int32), np.full((2, people.count), np.nan)
    raw[observed.rows] = observed.scores
    sems[0, observed.rows] = lord_sem(observed.top)[observed.scores]
    sems[1, observed.rows] = reliability.feldt_sem(observed.responses, strata)
    scores = without(pl.Series("raw", raw), np.isnan(sems[1]))
    columns = [scores, *map(floats, ("lord_sem", "feldt_sem"), sems)]
    return frame_of([people.ids(), *columns, *kept_columns(people)])


def precision_of(options: Options) -> Precision:
    evidence = evidence_of(options)
    rule, people = evidence.rule, evidence.people
    methods.note_rule(rule)
    population = on_nodes(evidence, options, bool(rule.line(reported(rule.scores)[0])))
    everyone, names = population.observed, [score.name for score in rule.scores]
    strata, marginal, estimated = strata_of(options.item_strata, everyone), [], []
    lord = None if rule.test.bank else precision.estimated(rule)
    for label, group in groups_by(options.group, evidence).items():
        labels = {} if label is None else {"group": label}
        if population.stated or group:
            table = table_of(labels, precision.marginal(rule, population, group))
            marginal.append(table.insert_column(len(labels), pl.Series("scale", names)))
        if lord is not None:
            sems = [*zip((f"{name}_sem" for name in ["lord", *names[1:]]), lord, strict=True)]
            if group:
                stated = options.reliability if group is everyone else None
                sems += precision.by_observed_score(lord[0], group, stated, strata).items()
            first = [pl.Series(name, [text] * len(lord[0])) for name, text in labels.items()]
            raw = pl.Series("raw", range(len(lord[0])))
            estimated.append(frame_of([*first, raw, *(floats(*sem) for sem in sems)]))
    if population.stated or rule.test.bank:
        methods.note_population(population)
    return Precision(
        _conditional(rule, population.levels(options.thetas)),
        options.to_repeat(),
        rule,
        population,
        pl.concat(marginal, how="diagonal") if marginal else None,
        _conditional(rule, at_cuts(rule), pl.Series("cut", options.cuts)) if options.cuts else None,
        pl.concat(estimated) if estimated else None,
        _examinees(people, everyone, strata) if strata and people and everyone else None,
    )
