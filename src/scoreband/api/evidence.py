"""What `coverage`, `precision` and `classify` start from: a test, and those who take it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from scoreband.api import forms, inputs, populations, results
from scoreband.api.forms import Form, Scored
from scoreband.api.options import Options
from scoreband.api.reading import Reader
from scoreband.api.values import Distribution
from scoreband.errors import InputError
from scoreband.io import raw_scores
from scoreband.io.examinees import Examinees
from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.populations import Beta, Normal
from scoreband.models.raw_scores import RawScoreModel
from scoreband.notes import note
from scoreband.studies import fitting, reliability
from scoreband.studies.abilities import Abilities, raw_score_shares
from scoreband.studies.fitting import Frequencies


@dataclass(frozen=True)
class Observed:
    """Real examinees who have a score."""

    rows: Ints  # their places among all the file's examinees
    scores: Ints
    weights: Floats
    responses: Ints | None
    top: int

    @cached_property
    def frequencies(self) -> Frequencies:
        return Frequencies(raw_scores.frequencies(self.scores, self.weights, self.top))

    @cached_property
    def alpha(self) -> float:
        return np.nan if self.responses is None else reliability.alpha(self.responses)

    def take(self, some: Ints) -> "Observed":
        responses = None if self.responses is None else self.responses[some]
        return Observed(self.rows[some], self.scores[some], self.weights[some], responses, self.top)


def _of_thetas(people: Examinees, bank: Bank) -> bool:
    """Estimates spread more or less than true thetas do, so raw scores on all items are better."""
    sheet = people.sheet
    lengths = sheet.numbers(column) if (column := sheet.find("n_items")) else np.empty(0)
    whole = (
        raw_scores.raw_column(people, None) and not ((lengths > 0) & (lengths != len(bank))).any()
    )
    return bool(sheet.find("theta") and not whole)


def _observed(found: Scored, options: Options) -> Observed:
    people, top = found.people, found.form.top
    weights: Floats = np.ones(len(found.scores))
    if found.responses is None:
        weights = raw_scores.weights_of(people, found.scores, top, options.count_column)
    else:
        options.refuse(("count_column",), "goes with a column of raw scores. Add --raw-column.")
    rows = np.flatnonzero((found.scores != raw_scores.ABSENT) & (weights > 0))
    if not len(rows):
        raise InputError(f"{people.sheet.source} has nobody with a score. Check the file.")
    matrix = None
    if found.responses:
        items = len(found.form.bank) if found.form.bank else top
        matrix = found.responses.matrix(np.arange(items), items)[rows]
    unscored = weights[found.scores == raw_scores.ABSENT].sum()
    left_out = f"; {unscored:,.10g} more have no score, and are left out" * bool(unscored)
    note(f"Examinees: {weights[rows].sum():,.10g}{left_out}.")
    return Observed(rows, found.scores[rows], weights[rows], matrix, top)


@dataclass(frozen=True)
class Evidence:
    options: Options
    form: Form
    known: Beta | Normal | None  # the population, if it need not be fitted to raw scores
    scored: Scored | None
    observed: Observed | None

    @classmethod
    def of(cls, options: Options) -> "Evidence":
        bank, given = forms.optional_bank(options), options.population
        source = options.responses
        known: Beta | Normal | None = None
        if given is not None and not isinstance(given, Distribution):
            options.refuse(("responses",), "and --population both name a file. Choose one.")
            source = given
        scored = observed = None
        if source is not None:
            people = Reader(source, options, bank, True).whole()
            if bank and source is given and not options.raw_column and _of_thetas(people, bank):
                known = populations.fitted_to_thetas(people.sheet)
            else:
                scored = forms.scored(people, options, bank)
        form = scored.form if scored else forms.form_of(options, bank)
        note(f"Test: {form.description}.")
        if scored:
            observed = _observed(scored, options)
        if isinstance(given, Distribution):
            known = populations.stated(form, given)
        elif bank and source is None:
            known = inputs.normal_prior(options, bank)
        if bank or known or not observed:
            options.refuse(
                ("population_model",), "is for fitting a beta to raw scores. Leave it out."
            )
        found = cls(options, form, known, scored, observed)
        return replace(found, form=form.with_norms(options.norms, found.counts))

    def counts(self) -> Floats:
        """The raw scores behind the overall SEM and norms, as `table` would take them."""
        if self.known:
            return raw_score_shares(self.form.model, self.abilities(self.known))
        observed, options = self.observed, replace(self.options, population=None)
        examinees = (lambda: observed.frequencies.counts) if observed else None
        return populations.reference_counts(options, self.form, examinees)

    @cached_property
    def population(self) -> Beta | Normal:
        """As it is known, or else fitted to everyone's raw scores."""
        if self.known:
            return self.known
        assert self.observed
        return self.fitted(self.observed.frequencies)

    def abilities(self, population: Beta | Normal) -> Abilities:
        return populations.abilities_of(self.form, population, self.options)

    def fitted(
        self, scores: Frequencies, default: str = "beta2", moments: Floats | None = None
    ) -> Beta | Normal:
        """`moments` are those of true proportions, if the model is not the plain binomial."""
        scores.check_spread()
        if bank := self.form.bank:
            centre, unit = np.median(bank.location), max(float(np.std(bank.location)), 1.0)
            around = centre + unit * np.linspace(-12, 12, 601)
            return Normal.of(*fitting.normal_thetas(self.form.model, scores, around))
        moments = scores.true_moments(scores.top) if moments is None else moments
        if (self.options.population_model or default) == "beta2":
            return fitting.two_parameter(moments)
        if isinstance(found := fitting.four_parameter(moments), Beta):
            return found
        note(f"No four-parameter beta fits: {found}. The nearest with fewer is used.")
        return fitting.nearest(moments)

    def fit(
        self, population: Beta | Normal, model: RawScoreModel | None
    ) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The population's parameters; and the raw scores that it expects, beside the observed."""
        row: dict[str, float | int] = {
            name: float(np.ravel(v)[0]) for name, v in vars(population).items()
        }
        table, test = None, ""
        if self.observed and model:
            counts = self.observed.frequencies.counts
            expected = counts.sum() * raw_score_shares(model, self.abilities(population))
            fitted = 2 + (row.get("low", 0) > 0) + (row.get("high", 1) < 1)
            statistic, df, p = fitting.misfit(counts, expected, 0 if self.known else fitted)
            row |= {"chi_square": statistic, "df": df, "p": p}
            raw = self.form.values["raw"].astype(np.int32)
            table = pl.DataFrame({"raw": raw, "observed": counts, "expected": expected})
            test = f"; chi-square {statistic:.1f} on {df} df, p = {p:.2g}" * (df > 0)
        note(f"Population: {population}{', fitted' * (not self.known)}{test}.")
        return pl.DataFrame([row]).fill_nan(None), table

    def levels(self, count: int | None = None) -> Floats:
        """The abilities at which to report. Without a `count`, whole raw scores or round thetas."""
        form, given = self.form, np.array(self.options.thetas)
        if form.bank:
            assert isinstance(self.population, Normal)
            usual = self.population.mean + self.population.sd * np.linspace(-4, 4, count or 33)
        else:
            usual = np.linspace(0, form.top, count or form.top + 1)
            if ((given < 0) | (given > form.top)).any():
                raise InputError(
                    "Without --items, --thetas are true raw scores. Give them from 0 to "
                    f"{form.top}."
                )
        return given if len(given) else usual.round(12)

    def ability_columns(self, abilities: Floats) -> dict[str, Floats]:
        theta = {"theta": abilities} if self.form.bank else {}
        return theta | {"true_raw": self.form.true_score("raw")(abilities)}

    def cut_scale(self, default: str) -> str:
        """The name of the score that the cuts are on."""
        form, chosen = self.form, self.options.cuts_on
        scales = [name for name in (form.values | form.of_theta) if name not in ("raw", "theta")]
        if chosen == "theta" and not form.bank:
            raise InputError("--cuts-on=theta needs a theta. Add --items, or leave it out.")
        if not chosen:
            results.need_one_scale(self.options, scales)
        return chosen or (scales[0] if scales else default)
