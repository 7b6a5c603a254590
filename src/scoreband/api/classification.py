"""`classify`: the accuracy and consistency of performance levels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl

from scoreband.api import results, study
from scoreband.api.evidence import Evidence
from scoreband.api.options import Options
from scoreband.api.study import Study, table_of
from scoreband.errors import InputError
from scoreband.io.conversions import MAX_RAW
from scoreband.models.arrays import Floats, Ints
from scoreband.models.populations import Beta, Normal
from scoreband.models.raw_scores import BinomialTest, CompoundBinomial, RawScoreModel
from scoreband.notes import note
from scoreband.scales.reporting import Banded, Rules
from scoreband.studies import classification
from scoreband.studies.abilities import ability_at
from scoreband.studies.classification import Decisions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CURVE_POINTS = 161


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Study):
    """The results of `scoreband.classify`."""

    conditional: pl.DataFrame  # the same rates, at each ability
    levels: pl.DataFrame  # the share of the population in each true and observed level
    population: pl.DataFrame
    fit: pl.DataFrame | None

    TABLES: ClassVar[tuple[str, ...]] = ("summary", "conditional", "levels", "population", "fit")

    TITLE: ClassVar[str] = "Accuracy of the performance levels"
    REPORTED: ClassVar[dict[str, str]] = {
        "summary": "At each cut",
        "levels": "True and observed levels",
        "population": "Population",
    }

    @property
    def finding(self) -> str:
        *cuts, whole = self.summary.iter_rows(named=True)
        lines = [
            f"{whole['accuracy']:.1%} of examinees are placed in their true level; "
            f"{whole['false_positive']:.1%} are placed too high, and {whole['false_negative']:.1%} "
            f"too low. A second form would give {whole['consistency']:.1%} the same level."
        ]
        each = (
            f"  At the cut of {row['cut']}, {row['accuracy']:.1%} are on the right side."
            for row in cuts
        )
        return "\n".join([*lines, *(each if len(cuts) > 1 else ())])

    def plot(self) -> "Figure":
        from scoreband.report.evidence import draw_classification

        return draw_classification(self.conditional, self.fit)


def _theta_cuts(evidence: Evidence, name: str) -> tuple[Floats, bool]:
    """The thetas at which the reported level changes, and whether it rises with theta."""
    options, line = evidence.options, evidence.form.of_theta[name]
    cuts = np.array(options.cuts)
    if options.round is not None:  # a score reaches a cut once it rounds to it
        unit, up = 10.0**-options.round, options.ties == "upper"
        steps = np.round(cuts / unit, 9)
        cuts = (np.ceil(steps) - 0.5 if up else np.floor(steps) + 0.5) * unit
    if options.limits and not options.limits[0] < cuts.min() <= cuts.max() < options.limits[1]:
        raise InputError("A cut is on or beyond --limits, so one level is empty. Correct the cut.")
    return (cuts - line.intercept) / line.slope, line.slope > 0


def _raw_cuts(evidence: Evidence, name: str) -> tuple[Ints, Floats, bool]:
    """Each raw score's level; the true raw score at each cut; and whether levels rise with it."""
    options, form = evidence.options, evidence.form
    raw, cuts, up = form.values["raw"], np.array(options.cuts), options.ties == "upper"
    if name in form.of_theta:
        thetas, rising = _theta_cuts(evidence, name)
        cuts = form.true_score("raw")(thetas)
        return Decisions(np.asarray, cuts, rising, up).true_levels(raw), cuts, rising
    values = form.values[name]
    rules = Rules(
        *((None, None) if name == "raw" else (options.round, options.limits)), options.cuts, up
    )
    levels, rising = (
        rules.levels(rules.report(Banded(*[values] * 4)).value),
        values[-1] >= values[0],
    )
    passes = levels > np.arange(len(cuts))[:, None]
    # With items, a small fraction is far likelier to be a theta than a raw score.
    like_theta = bool(form.bank) & (name == "raw") & (cuts % 1 > 0) & (cuts < form.top / 10)
    for cut in cuts[passes.all(axis=1) | ~passes.any(axis=1) | like_theta][:1]:
        hint = " For cuts on theta, add --cuts-on=theta or use --method=rudner." * bool(form.bank)
        raise InputError(
            f"The cut {cut:g} does not divide the {name} scores, which run from {values.min():g} "
            f"to {values.max():g}. Correct it.{hint}"
        )
    if (
        name != "raw"
    ):  # the raw score that is the first to reach the cut, or the last not to pass it
        cuts = np.array([raw[side == up][0 if up == rising else -1] for side in passes])
    return levels, cuts, bool(rising)


def _reliability(evidence: Evidence) -> float | None:
    alpha = evidence.observed.alpha if evidence.observed else np.nan
    return evidence.options.reliability or (alpha if 0 < alpha < 1 else None)


def _binomial_model(evidence: Evidence, method: str) -> tuple[RawScoreModel, Beta | Normal]:
    """The model of errors, whose length may not be the test's, and the population."""
    observed, known, top = evidence.observed, evidence.known, evidence.form.top
    reliability = _reliability(evidence)
    if observed is None:
        evidence.options.refuse(
            ("reliability",), "needs the scores that it is of. Add --responses."
        )
        if known is None or method == "livingston-lewis":
            stated = ", or state it, as in beta:3.4:1.9" * (known is None)
            raise InputError(
                f"{method} needs examinees' scores. Give a file as --population{stated}."
            )
        return BinomialTest(top), known
    scores = observed.frequencies
    scores.check_spread()
    model: RawScoreModel = BinomialTest(top)
    moments = None
    if method == "livingston-lewis":
        if reliability is None:
            raise InputError("livingston-lewis needs the scores' reliability. Add --reliability.")
        length = scores.effective_length(reliability)
        if not 2 <= length <= MAX_RAW:
            raise InputError(
                f"A reliability of {reliability:.4g} makes these scores those of a test of "
                f"{length:.3g} items, which cannot be modelled. Check it, and the test's length."
            )
        note(f"Reliability {reliability:.4g}; effective length {length:.4g}.")
        model, moments = BinomialTest(round(length)), scores.true_moments(length)
    elif reliability and method == "hanson-brennan" and top > 2:
        lords_k = scores.lords_k(reliability)
        if abs(lords_k) > top / 8:
            raise InputError(
                f"A reliability of {reliability:.4g} is too far from KR-21, {scores.kr21:.4g}, for "
                f"Lord's approximation (k = {lords_k:.3g}). Use --method=livingston-lewis."
            )
        note(f"Reliability {reliability:.4g}; Lord's k {lords_k:.4g}.")
        model, moments = CompoundBinomial(top, lords_k), scores.true_moments(top, lords_k)
    return model, known or evidence.fitted(scores, "beta4", moments)


def _without_items(
    evidence: Evidence, method: str, name: str
) -> tuple[Decisions, Beta | Normal, RawScoreModel | None]:
    (levels, cuts, rising), top = _raw_cuts(evidence, name), evidence.form.top
    model, population = _binomial_model(evidence, method)
    up, stretch = evidence.options.ties == "upper", model.top / top
    if method == "livingston-lewis":  # each cut moves to the nearest score of the effective test
        effective = Decisions(np.asarray, np.round(cuts * stretch), rising, up)
        levels = effective.true_levels(np.arange(model.top + 1.0))
    chances = classification.by_raw_score(model, levels, len(cuts) + 1)
    decisions = Decisions(
        lambda true: chances((true * stretch).clip(0, model.top)), cuts, rising, up
    )
    return decisions, population, model if model.top == top else None


def _with_items(
    evidence: Evidence, method: str, name: str
) -> tuple[Decisions, Beta | Normal, RawScoreModel | None]:
    form, up = evidence.form, evidence.options.ties == "upper"
    assert form.bank
    evidence.options.refuse(("reliability",), "is for methods that have no items. Leave it out.")
    if method == "rudner" and name not in form.of_theta:
        raise InputError(
            f"rudner classifies by theta, and the cuts are on {name}. Use --method=lee, or give "
            "cuts on theta with --cuts-on=theta."
        )
    population = evidence.population
    marks = evidence.abilities(population).marks
    if name in form.of_theta:
        cuts, rising = _theta_cuts(evidence, name)
        for cut in np.array(evidence.options.cuts)[(cuts < marks[0]) | (cuts > marks[-1])][:1]:
            raise InputError(
                f"The cut {cut:g} is beyond everyone's {name}. Correct it, or for raw cuts use "
                "--method=lee."
            )
    if method == "rudner":
        chances = classification.by_normal_error(form.bank.test_information, cuts, rising)
    else:
        levels, raw_cuts, rising = _raw_cuts(evidence, name)
        chances = classification.by_raw_score(form.model, levels, len(raw_cuts) + 1)
        if name not in form.of_theta:
            whole = np.unique([*marks, *form.bank.reach])
            cuts = ability_at(form.true_score("raw"), raw_cuts, whole)
    return Decisions(chances, cuts, rising, up), population, form.model


def run_classify(options: Options) -> Classification:
    study.check_outputs(Classification, options)
    if not options.cuts:
        raise InputError("Give the cuts between performance levels, as in --cuts=18,25.")
    if options.items is None:
        method = options.choice(
            "method", ("hanson-brennan", "livingston-lewis", "lee"), " without --items"
        )
    else:
        method = options.choice("method", ("lee", "rudner"), " with --items")
    evidence = Evidence.of(options)
    name = evidence.cut_scale("theta" if method == "rudner" else "raw")
    note(f"Method: {method}; cuts on {name}, with ties in the {options.ties} level.")
    decide = _with_items if evidence.form.bank else _without_items
    decisions, population, model = decide(evidence, method, name)
    fit = evidence.fit(population, model)

    points, weights = evidence.abilities(population).rule([decisions.boundaries])
    chances, true = decisions.chances(points), decisions.true_levels(points)
    names = [*(f"{cut:.10g}" for cut in options.cuts), "all"]
    rates = (
        classification.overall(*cut, weights) for cut in classification.each_cut(chances, true)
    )
    summary = pl.DataFrame([{"cut": n} | found for n, found in zip(names, rates, strict=True)])

    count = len(names)
    joint = [weights[true == level] @ chances[true == level] for level in range(count)]
    places = dict(
        zip(
            ("true_level", "observed_level"),
            np.indices((count, count)).reshape(2, -1) + 1,
            strict=True,
        )
    )
    levels = pl.DataFrame(places).with_columns(results.floats("share", np.ravel(joint).clip(0)))

    at = evidence.levels(_CURVE_POINTS)
    columns = evidence.ability_columns(at)
    each = classification.each_cut(decisions.chances(at), decisions.true_levels(at))
    conditional = pl.concat(
        table_of({"cut": n}, columns | classification.agreement(*cut)._asdict())
        for n, cut in zip(names, each, strict=True)
    )
    settings = study.settings_of(options, method=method)
    result = Classification(summary.fill_nan(None), settings, conditional, levels, *fit)
    return study.deliver(result, options)
