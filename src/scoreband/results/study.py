"""What every study returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.output import aligned
from scoreband.models.raw_scores import RawScoreModel
from scoreband.options.signatures import SIGNATURES
from scoreband.report import methods
from scoreband.results.frames import floats, frame_of
from scoreband.results.scores import score_table
from scoreband.scoring.rule import ScoringRule
from scoreband.studies.population import Population

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_SHOWN = 60


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A study's tables, its finding in words, and the keywords that would run it again."""

    summary: pl.DataFrame
    settings: Mapping[str, Any]

    COMMAND: ClassVar[str]
    TITLE: ClassVar[str]
    REPORTED: ClassVar[dict[str, str]]  # the tables in its report, with their headings

    @property
    def tables(self) -> list[str]:
        """The names of those that it has."""
        names = SIGNATURES[self.COMMAND].options["show"].choices
        return [name for name in names if vars(self).get(name, name) is not None]

    @property
    def finding(self) -> str:
        """The result in plain words. Lines of detail are indented."""
        raise NotImplementedError

    def plot(self) -> "Figure":
        """A Matplotlib figure of the results."""
        raise NotImplementedError

    def table(self, name: str = "summary", brief: bool = False) -> pl.DataFrame:
        """One of `tables`. If `brief`, it may leave out columns so as to fit a screen."""
        table: pl.DataFrame | None = getattr(self, name)
        if table is None:
            raise InputError(
                f"This study has no table {name!r}. Use one of {', '.join(self.tables)}."
            )
        return table

    def _repr_html_(self) -> str:
        from scoreband.report import pages

        table = pages.Table.of(self.table(brief=True), _ROWS_SHOWN)
        lines = [line for line in self.finding.split("\n") if line[0] != " "]
        return "".join(pages.render("notebook", finding=lines, table=table, names=self.tables))

    def __repr__(self) -> str:
        table = aligned(self.table(brief=True).head(_ROWS_SHOWN))
        if (rest := self.summary.height - _ROWS_SHOWN) > 0:
            table += f"\n... and {rest:,} more rows"
        return f"{table}\n\nTables: {', '.join(self.tables)}. Also settings and plot()."


@dataclass(frozen=True, eq=False, repr=False)
class FixedStudy(Study):
    """Of a fixed test's scoring rule."""

    _rule: ScoringRule
    _population: Population

    @cached_property
    def scores(self) -> pl.DataFrame:
        """What is studied: the rows of `table`, each with its share of the population."""
        table, population = score_table(self._rule), self._population
        if population.stated or self._rule.test.bank:
            shares = population.shares
        elif population.observed:
            shares = population.observed.frequencies.shares
        else:
            return table
        return frame_of([*table, floats("population_share", shares)])


def fit_tables(
    population: Population, errors: RawScoreModel | None
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The population's parameters; and the raw scores that it expects, beside the observed."""
    row: dict[str, float] = {
        name: float(np.ravel(v)[0]) for name, v in vars(population.distribution).items()
    }
    fit, table = population.fit(errors), None
    if fit and population.observed:
        row |= {"chi_square": fit.chi_square, "df": fit.df, "p": fit.p}
        raw, counts = population.test.raw.astype(np.int32), population.observed.frequencies.counts
        table = pl.DataFrame({"raw": raw, "observed": counts, "expected": fit.expected})
    methods.note_population(population, fit)
    return pl.DataFrame([row]).fill_nan(None), table
