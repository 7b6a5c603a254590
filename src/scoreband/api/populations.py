"""The group that a table or a study is about: stated, or fitted to a file."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scoreband.api import reading
from scoreband.api.forms import Form
from scoreband.api.options import Options
from scoreband.api.values import Distribution
from scoreband.errors import InputError
from scoreband.io import raw_scores
from scoreband.io.examinees import Roles
from scoreband.io.sheet import UNREADABLE, Sheet
from scoreband.models.arrays import Floats, Ints
from scoreband.models.populations import Beta, Normal
from scoreband.notes import note
from scoreband.studies.abilities import Abilities, Thetas, TrueScores, raw_score_shares


def beta_of(given: Distribution, option: str) -> Beta:
    if given.family != "beta":
        raise InputError(
            f"Without --items, {option} describes true proportion-correct scores. Give it as "
            "beta:ALPHA:BETA."
        )
    return Beta(float(given.first), float(given.second), *given.limits)


def _normal_of(given: Distribution) -> Normal:
    if given.family != "normal" or str in map(type, given[1:]):
        raise InputError(
            "With --items, the population is of thetas. Give it as --population=normal:MEAN:SD, "
            "with two numbers."
        )
    return Normal.of(float(given.first), float(given.second))


def of_thetas(options: Options) -> Normal | None:
    given = options.population
    if given is None or isinstance(given, Distribution):
        return _normal_of(given) if given else None
    return fitted_to_thetas(
        reading.plain(given, "the population", options, Roles(raw="theta")).sheet
    )


def fitted_to_thetas(sheet: Sheet) -> Normal:
    column = sheet.find("theta") or (None if sheet.named or sheet.columns[1:] else "1")
    if column is None:
        raise InputError(
            f"{sheet.source} has no column 'theta'. Give a population as thetas, or as "
            "normal:MEAN:SD."
        )
    thetas = sheet.numbers(column)
    for row in np.flatnonzero(thetas == UNREADABLE)[:1]:
        raise sheet.fault(row, column, "is not a finite theta. Correct it, or score by EAP.")
    thetas = thetas[~np.isnan(thetas)]
    if len(thetas) < 2 or np.ptp(thetas) < 1e-6:
        raise InputError(f"{sheet.source} has no spread of thetas to fit. Give more examinees.")
    population = Normal.of(float(thetas.mean()), float(thetas.std(ddof=1)))
    note(f"Population: {population}, fitted to {len(thetas):,} thetas.")
    return population


def abilities_of(form: Form, population: Beta | Normal, options: Options) -> Abilities:
    if isinstance(population, Beta):
        return TrueScores(population, form.top)
    assert form.bank
    return Thetas(float(population.mean[0]), float(population.sd[0]), form.bank, options.grid)


def stated(form: Form, given: Distribution) -> Beta | Normal:
    return _normal_of(given) if form.bank else beta_of(given, "--population")


def reference_counts(
    options: Options, form: Form, examinees: Callable[[], Ints | Floats] | None
) -> Floats:
    """The raw scores behind a table's overall SEM and norms. A file's are used as they are."""
    counts: Floats = np.zeros(form.top + 1)
    if isinstance(options.population, Distribution):
        abilities = abilities_of(
            form, stated(form, options.population), replace(options, grid=None)
        )
        counts = raw_score_shares(form.model, abilities)
    elif options.population is not None:
        people = reading.plain(options.population, "the population", options)
        if (column := raw_scores.raw_column(people, None)) is None:
            raise InputError(
                f"{people.sheet.source} has no column 'raw'. Give a population as raw scores, or "
                "as the columns raw and count."
            )
        scores = raw_scores.from_column(people, column, form.lowest, form.top)
        weights = raw_scores.weights_of(people, scores, form.top, None)
        counts = raw_scores.frequencies(scores, weights, form.top)
    elif examinees:
        counts = examinees() * 1.0
    if not counts.any():
        need = (
            "--norms ranks each score in"
            if options.norms
            else "--interval=overall averages the SEM over"
        )
        raise InputError(
            f"{need} a group, and there is nobody with a score. Give examinees, or a --population "
            f"such as {'normal:0:1' if form.bank else 'beta:3.4:1.9'} or a file of raw scores."
        )
    return counts
