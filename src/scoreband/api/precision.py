"""`precision`: conditional and overall SEMs, and reliability."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from scoreband.api import results, study
from scoreband.api.evidence import Evidence, Observed
from scoreband.api.forms import Form
from scoreband.api.options import Options
from scoreband.api.study import Study, table_of
from scoreband.bands import raw, scale
from scoreband.errors import InputError
from scoreband.io.sheet import number_in
from scoreband.models.arrays import Floats, Ints
from scoreband.models.populations import Beta, Normal
from scoreband.models.raw_scores import conditional_moments
from scoreband.notes import note
from scoreband.scales.conversion import Conversion
from scoreband.studies import reliability
from scoreband.studies.abilities import ability_at, raw_score_shares
from scoreband.studies.sums import ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_GROUPS = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Precision(Study):
    """The results of `scoreband.precision`. A table that the inputs do not allow is None."""

    marginal: pl.DataFrame | None  # each score's overall SEM and reliability
    cuts: pl.DataFrame | None  # the summary's columns, at each cut
    estimated: pl.DataFrame | None  # Lord's, Keats's and Feldt's SEMs, by observed raw score
    examinees: pl.DataFrame | None  # each examinee's own Feldt SEM

    TABLES: ClassVar[tuple[str, ...]] = ("summary", "marginal", "cuts", "estimated", "examinees")

    TITLE: ClassVar[str] = "Precision of the scores"
    REPORTED: ClassVar[dict[str, str]] = {
        "marginal": "Overall error and reliability",
        "cuts": "At the cuts",
        "summary": "At each ability",
        "estimated": "Estimated at each observed score",
    }

    @property
    def finding(self) -> str:
        name = [column[5:] for column in self.summary.columns if column.startswith("true_")][-1]
        lines = []
        if self.marginal is not None:
            row = self.marginal.filter(scale=name).fill_null(np.nan).row(0, named=True)
            lines.append(
                f"The {name} score has a reliability of {row['reliability']:.3f}, and an overall "
                f"SEM of {row['sem']:.3g}."
            )
        rows = (
            self.summary.select(f"{name}_sem", f"true_{name}").drop_nulls().sort(pl.first()).rows()
        )
        if rows:
            lines.append(
                f"Over the abilities shown, the SEM of the {name} score runs from {rows[0][0]:.3g} "
                f"to {rows[-1][0]:.3g}. It is greatest at a true score of {rows[-1][1]:z.4g}."
            )
        for row in (
            self.cuts.fill_null(np.nan).iter_rows(named=True) if self.cuts is not None else ()
        ):
            lines.append(f"At the cut of {row['cut']:.10g} it is {row[f'{name}_sem']:.3g}.")
        return "\n".join(lines) or "The test has no information at these abilities."

    def plot(self) -> "Figure":
        from scoreband.report.evidence import draw_precision

        return draw_precision(self.summary, self.cuts)


def _values(form: Form) -> Floats:
    return np.array([*form.values.values()])


def _conditional(form: Form, abilities: Floats) -> pl.DataFrame:
    true, sem = conditional_moments(form.model, abilities, _values(form))
    scores = dict(zip(form.values, zip(true, sem, strict=True), strict=True))
    information = (
        form.bank.test_information(abilities) if form.bank else ratio(sem[0] * 0 + 1, sem[0] ** 2)
    )
    se = ratio(np.ones(len(abilities)), np.sqrt(information))
    if form.bank and form.linear:
        scores["scale"] = form.linear(abilities), abs(form.linear.slope) * se
    columns = [("theta", abilities)] * bool(form.bank)
    for name, (centre, spread) in scores.items():
        columns += [(f"true_{name}", centre), (f"{name}_sem", spread)]
    columns += [("information", information), *[("se", se)] * bool(form.bank)]
    return results.frame_of([results.floats(*column) for column in columns])


def _at_cuts(evidence: Evidence) -> pl.DataFrame:
    """Where the true score equals each cut."""
    form, cuts = evidence.form, np.array(evidence.options.cuts)
    name = evidence.cut_scale("theta" if form.bank else "raw")
    low, high = form.bank.reach if form.bank else (0, form.top)
    marks = np.linspace(low, high, 200)
    abilities = ability_at(form.true_score(name), cuts, marks)
    ends = form.true_score(name)(marks[[0, -1]])
    if name == "theta" and form.bank:
        ends = np.array([np.nanmin(form.bank.b), np.nanmax(form.bank.b)]) + np.array(
            [-6, 6]
        ) / np.median(form.bank.slope)
    for cut in cuts[(cuts < ends.min()) | (cuts > ends.max())][:1]:
        raise InputError(
            f"The cut {cut:g} is beyond this test's true {name} scores, {ends.min():.4g} to "
            f"{ends.max():.4g}. Correct it{', or add --cuts-on=raw' * (name != 'raw')}."
        )
    note(f"Cuts are on {name}.")
    return _conditional(form, abilities.clip(*marks[[0, -1]])).insert_column(
        0, pl.Series("cut", cuts)
    )


def _by_model(evidence: Evidence, population: Beta | Normal) -> dict[str, Any]:
    """The mean of the conditional error variances (Kolen, Hanson and Brennan, 1992)."""
    form, abilities = evidence.form, evidence.abilities(population)
    (points, weights), values = abilities.rule(), _values(form)
    errors = conditional_moments(form.model, points, values)[1] ** 2 @ weights
    found = reliability.marginal(raw_score_shares(form.model, abilities), values, errors)
    if form.bank and isinstance(population, Normal):
        # Information falls without end in the tails, where no test has anything to say.
        weights = weights * (np.abs(points - population.mean) <= 5 * population.sd + 1e-9)
        error = weights @ (1 / form.bank.test_information(points).clip(1e-150)) / weights.sum()
        total = population.sd[0] ** 2 + error
        for line in form.of_theta.values():
            spreads = abs(line.slope) * np.sqrt([total, error])
            row = line(population.mean)[0], *spreads, 1 - error / total
            found = {name: np.append(found[name], x) for name, x in zip(found, row, strict=True)}
    return found


def _strata(evidence: Evidence) -> list[Ints]:
    given, observed = evidence.options.item_strata, evidence.observed
    if observed is None or observed.responses is None:
        raise InputError("--item-strata needs item responses. Add --responses=FILE.")
    count, sizes = observed.top, [number_in(cell) for cell in given]
    labels = np.array([label.casefold() for label in given])
    if len(given) != count:
        if (
            not all(size and size > 0 and size.is_integer() for size in sizes)
            or sum(filter(None, sizes)) != count
        ):
            raise InputError(
                f"--item-strata must give sizes that add up to the {count} items, or a label for "
                "each item."
            )
        labels = np.arange(len(sizes)).repeat(np.array(sizes, int))
    strata: list[Ints] = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if min(map(len, strata)) < 2:
        raise InputError(
            "--item-strata has a stratum of one item, whose error is unknown. Merge it."
        )
    return strata


def _groups(evidence: Evidence) -> Iterator[tuple[dict[str, str], Observed | None]]:
    observed, scored, column = evidence.observed, evidence.scored, evidence.options.group
    if not column:
        yield {}, observed
        return
    if not observed or not scored or evidence.known:
        raise InputError(
            "--group needs examinees, and no stated --population. Give a file that has that column."
        )
    people = scored.people
    people.column(found := people.sheet.need(column, "--group"))
    rows = observed.rows if people.first_rows is None else people.first_rows[observed.rows]
    labels = people.sheet.text(found).gather(rows).fill_null("(blank)").alias("label")
    groups = labels.to_frame().with_row_index().group_by("label").agg("index").sort("label")
    if groups.height > _MOST_GROUPS:
        raise InputError(
            f"Column {found!r} has {groups.height:,} groups, and the limit is {_MOST_GROUPS:,}. "
            "Choose another --group."
        )
    yield {"group": "(all)" if "all" in labels else "all"}, observed
    for label, some in zip(groups["label"], groups["index"], strict=True):
        yield {"group": label}, observed.take(some.to_numpy())


def _marginal(evidence: Evidence, observed: Observed | None, lord: Floats | None) -> pl.DataFrame:
    form, names = evidence.form, [*evidence.form.values, *evidence.form.of_theta]
    if evidence.known or (form.bank and observed is evidence.observed):
        found = _by_model(evidence, evidence.population)
    elif lord is not None and observed:
        shares = observed.frequencies.shares
        found = reliability.marginal(shares, _values(form), lord**2 @ shares)
    else:
        assert observed
        try:
            found = _by_model(evidence, evidence.fitted(observed.frequencies))
        except InputError:
            blank = np.full(len(names), np.nan)  # one small group does not stop the others
            found = dict.fromkeys(("mean", "sd", "sem", "reliability"), blank)
    if observed:
        only_raw = np.append(0.0, np.full(len(names) - 1, np.nan))
        right_wrong = not form.bank or form.top == len(form.bank)
        found["alpha"] = only_raw + observed.alpha
        found["kr21"] = only_raw + (observed.frequencies.kr21 if right_wrong else np.nan)
        found["n"] = np.full(len(names), observed.weights.sum())
    return table_of({}, found).insert_column(0, pl.Series("scale", names))


def _estimated(
    evidence: Evidence, observed: Observed | None, lord: Floats, strata: list[Ints]
) -> pl.DataFrame:
    form, stated = evidence.form, evidence.options.reliability
    names = ["lord", *[*form.values][1:]]
    columns = [pl.Series("raw", np.arange(form.top + 1))]
    columns += map(results.floats, (f"{name}_sem" for name in names), lord)
    if observed:
        scores = observed.frequencies
        best = stated if stated and observed is evidence.observed else observed.alpha
        keats = lord[0] * reliability.keats_factor(best, scores.kr21)
        columns += [results.floats("keats_sem", keats)] * bool(
            stated or observed.responses is not None
        )
        if strata and observed.responses is not None:
            squares = reliability.feldt_sem(observed.responses, strata) ** 2
            mean = ratio(np.bincount(observed.scores, squares, form.top + 1) * 1.0, scores.counts)
            columns.append(results.floats("feldt_sem", np.sqrt(mean)))
        columns.append(pl.Series("count", scores.counts))
    return results.frame_of(columns)


def _examinees(evidence: Evidence, strata: list[Ints]) -> pl.DataFrame:
    observed, scored = evidence.observed, evidence.scored
    assert observed and scored and observed.responses is not None
    sems = np.full((2, scored.people.count), np.nan)
    sems[0, observed.rows] = raw.lord_sem(observed.top)[observed.scores]
    sems[1, observed.rows] = reliability.feldt_sem(observed.responses, strata)
    scores = results.without(pl.Series("raw", scored.scores), np.isnan(sems[1]))
    columns = [scored.people.ids(), scores, *map(results.floats, ("lord_sem", "feldt_sem"), sems)]
    return results.frame_of([*columns, *results.kept_columns(scored.people)])


def run_precision(options: Options) -> Precision:
    study.check_outputs(Precision, options)
    evidence = Evidence.of(options)
    form, lord = evidence.form, None
    if form.bank:
        options.refuse(
            ("reliability", "item_strata"), "is for the binomial model. Leave out --items."
        )
    else:
        lord = scale.binomial_sem(Conversion(tuple(form.values), _values(form)))
    if not evidence.observed:
        options.refuse(("reliability",), "is for Keats's SEM, which needs scores. Add --responses.")
    if not options.cuts:
        options.refuse(("cuts_on",), "goes with --cuts. Add them, or leave it out.")
    strata = _strata(evidence) if options.item_strata else []
    marginal, estimated = [], []
    for labels, observed in _groups(evidence):
        first = [pl.lit(label).alias(name) for name, label in labels.items()]
        if evidence.known or observed:
            marginal.append(_marginal(evidence, observed, lord).select(*first, pl.all()))
        if lord is not None:
            estimated.append(_estimated(evidence, observed, lord, strata).select(*first, pl.all()))
    if evidence.known or form.bank:
        note(f"Population: {evidence.population}{', fitted' * (not evidence.known)}.")
    for row in marginal[0].fill_null(np.nan).iter_rows(named=True) if marginal else ():
        alpha = f"; alpha {row['alpha']:.3f}" if row.get("alpha", np.nan) > -np.inf else ""
        note(f"{row['scale']}: SEM {row['sem']:.4g}; reliability {row['reliability']:.3f}{alpha}.")
    if not marginal:
        note("For the overall SEM and reliability, add a --population or --responses.")
    result = Precision(
        _conditional(form, evidence.levels()),
        study.settings_of(options),
        pl.concat(marginal) if marginal else None,
        _at_cuts(evidence) if options.cuts else None,
        pl.concat(estimated) if estimated else None,
        _examinees(evidence, strata) if strata else None,
    )
    return study.deliver(result, options)
