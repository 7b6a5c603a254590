"""The result of `classify`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.inputs.population import Evidence, evidence_of, on_nodes
from scoreband.notes import note
from scoreband.options.declarations import Options
from scoreband.report import findings, methods
from scoreband.results.frames import floats, table_of
from scoreband.results.study import FixedStudy, fit_tables
from scoreband.scales.reporting import THETA
from scoreband.studies.classification import agreement, each_cut, overall
from scoreband.studies.decisions import classifier
from scoreband.studies.population import ability_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVE_POINTS = 161


@dataclass(frozen=True, eq=False, repr=False)
class Classification(FixedStudy):
    """The results of `scoreband.classify`."""

    conditional: pl.DataFrame  # the same rates, at each ability
    levels: pl.DataFrame  # the share of the population in each true and observed level
    population: pl.DataFrame
    fit: pl.DataFrame | None

    COMMAND: ClassVar = "classify"
    TITLE: ClassVar = "Accuracy of the performance levels"
    REPORTED: ClassVar = {
        "summary": "At each cut",
        "levels": "True and observed levels",
        "population": "Population",
    }

    def _finding(self) -> str:
        return findings.of_classification(self.summary)

    def _plot(self) -> "Figure":
        from scoreband.report.evidence import draw_classification

        return draw_classification(self.conditional, self.fit)


def _method(evidence: Evidence, options: Options) -> str:
    rule, population = evidence.rule, evidence.population
    if not options.cuts:
        raise InputError("Give the cuts between performance levels, as in --cuts=18,25.")
    if not rule.test.bank:
        if not (population.stated or population.observed):
            raise InputError(
                "classify needs examinees' scores. Give a file as --population, or state it, as in "
                "beta:3.4:1.9."
            )
        return options.among(
            "method", ("hanson-brennan", "livingston-lewis", "lee"), "without --items"
        )
    method = options.among("method", ("lee", "rudner"), "with --items")
    if method == "lee" and rule.cut_score == THETA and not options.cuts_on:
        raise InputError(
            "With no scale, the cuts could be thetas or raw scores. Add --cuts-on=theta or "
            "--cuts-on=raw."
        )
    return method


def classification_of(options: Options) -> Classification:
    evidence = evidence_of(options, "beta4")
    rule, method = evidence.rule, _method(evidence, options)
    methods.note_rule(rule)
    note(f"Method: {method}; cuts on {rule.cut_score.name}, with ties in the {options.ties} level.")
    population = on_nodes(evidence, options, method == "lee" and bool(rule.line(rule.cut_score)))
    decisions, raw_cuts, population, errors = classifier(
        rule, population, method, options.reliability
    )
    fit, names = fit_tables(population, errors), [*(f"{cut:.10g}" for cut in options.cuts), "all"]

    points, weights = population.abilities.rule([decisions.boundaries])
    chances, true = decisions.chances(points), decisions.true_levels(points)
    rates = [overall(*cut, weights) for cut in each_cut(chances, true)]
    joint = np.array(
        [weights[true == level] @ chances[true == level] for level in range(len(names))]
    ).clip(0)
    summary = pl.DataFrame(
        [{"cut": name} | row for name, row in zip(names, rates, strict=True)]
    ).with_columns(
        floats("raw_cut", np.append(raw_cuts, np.nan)).cast(pl.Int32),
        floats("rate", np.append(joint.sum(axis=0)[:0:-1].cumsum()[::-1], np.nan)),
    )
    true_level, observed_level = np.indices(joint.shape).reshape(2, -1) + 1
    levels = pl.DataFrame(
        {"true_level": true_level, "observed_level": observed_level, "share": joint.ravel()}
    )

    at = population.levels(options.thetas, _CURVE_POINTS)
    columns = ability_columns(rule, at)
    each = each_cut(decisions.chances(at), decisions.true_levels(at))
    rates_at = (columns | agreement(*cut)._asdict() for cut in each)
    curves = map(table_of, [{"cut": name} for name in names], rates_at)
    settings = options.to_repeat(method=method)
    return Classification(
        summary.fill_nan(None), settings, rule, population, pl.concat(curves), levels, *fit
    )
