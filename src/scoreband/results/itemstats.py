"""The result of `itemstats`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl

from scoreband.calibration.item_analysis import Analysis, analyse
from scoreband.errors import InputError
from scoreband.inputs import outline
from scoreband.inputs.answers import Answers, read_answers
from scoreband.inputs.coding import coding_of
from scoreband.inputs.forms import announced
from scoreband.io.coding import booklet_names
from scoreband.models.responses import Records, Responses, answered_sums
from scoreband.options.declarations import Options, flag_of
from scoreband.report import item_findings
from scoreband.results.frames import by_form, floats
from scoreband.results.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SURE = 2.5  # standard errors of a correlation, beyond which it is worth a flag


@dataclass(frozen=True, eq=False, repr=False)
class ItemAnalysis(Study):
    """The results of `scoreband.itemstats`."""

    options: pl.DataFrame  # each option's share, and its correlation with the rest of the test
    test: pl.DataFrame

    COMMAND: ClassVar = "itemstats"
    TITLE: ClassVar = "Item analysis"
    REPORTED: ClassVar = {"test": "The test", "summary": "Items", "options": "Options"}

    @property
    def finding(self) -> str:
        return item_findings.of_analysis(self.summary, self.test, self.settings.get("by"))

    def plot(self) -> "Figure":
        from scoreband.report.items import draw_analysis

        return draw_analysis(self.summary)


def _chosen(answers: Answers) -> Responses:
    """An item that has no key has its categories as options."""
    held, chosen = answers.held, answers.chosen
    keyed = np.isin(np.arange(len(answers.bank)), [*answers.right])
    if isinstance(held, Records) and isinstance(chosen, Records):
        return Responses.of(
            held._replace(codes=np.where(keyed[held.items], chosen.codes, held.codes))
        )
    return Responses.of(
        held if chosen is None else np.where(keyed, np.asarray(chosen), np.asarray(held))
    )


def _options(answers: Answers, found: Analysis, options: Options) -> pl.DataFrame:
    book, rows = coding_of(options).of_bank(answers.bank), []
    for item, name in enumerate(booklet_names(answers.bank)):
        counts, correlations = found.options.counts[item], found.options.correlation[item]
        if (right := answers.right.get(item)) is None:
            each = [(cell, n, n) for n, cell in enumerate(book[item].written)]
        else:
            seen = {option: n for n, option in enumerate(answers.options) if counts[n]}
            names = sorted({*seen, *right}, key=lambda option: (not option, len(option), option))
            each = [(o or "(blank)", int(o in right), seen.get(o, -1)) for o in names]
        rows += [
            (
                name,
                option,
                points,
                int(counts[n]),
                counts[n] / (found.n[item] or np.nan),
                correlations[n],
            )
            for option, points, n in each
        ]
    names = ["item", "option", "points", "n", "share", "correlation"]
    return pl.DataFrame(rows, names, orient="row").fill_nan(None)


def _doubts(
    answers: Answers, found: Analysis, options: Options
) -> list[tuple[str | None, str | None]]:
    """Each item's flag, and any key that would do better."""
    codes, doubts = (
        {"", ".", "*", *map(str.upper, options.omitted)},
        list[tuple[str | None, str | None]](),
    )
    for item, n in enumerate(found.n):
        chance, correlations = _SURE / np.sqrt(max(n, 1)), found.options.correlation[item]
        rivals = {
            option: correlations[place]
            for place, option in enumerate(answers.options if item in answers.right else ())
            if option not in codes | answers.right[item]
            and correlations[place] > max(chance, np.nan_to_num(found.item_rest[item]))
        }
        if rivals:
            doubts.append(("check_key", max(rivals, key=rivals.__getitem__)))
        elif not found.sd[item] > 0:
            doubts.append(("constant" if n else "unanswered", None))
        elif found.upright[item] < -chance:
            doubts.append(("check_key" if item in answers.right else "reversed", None))
        else:
            doubts.append((None, None))
    return doubts


def _tables(options: Options, is_outline: bool) -> dict[str, pl.DataFrame]:
    answers = read_answers(options, is_outline, with_options=True)
    bank, responses = answers.bank, answers.responses
    if not (count := np.count_nonzero(answered_sums(responses))):
        raise InputError("The input has no responses. Check that it is the right file.")
    # The last place is for a key that nobody chose.
    found = analyse(
        bank, responses, _chosen(answers), max(len(answers.options), bank.top.max() + 1) + 1
    )
    book, (flags, better) = (
        coding_of(options).of_bank(bank),
        zip(*_doubts(answers, found, options), strict=True),
    )
    lowest = [0 if item in answers.right else book[item].codes[0] for item in range(len(bank))]
    summary = pl.DataFrame([
        pl.Series("item", booklet_names(bank)),
        pl.Series("n", found.n, pl.Int64),
        floats("mean", found.mean + lowest),
        floats("item_rest", found.item_rest),
        floats("alpha_without", found.alpha_without),
        pl.Series("flag", flags, pl.String),
        floats("sd", found.sd),
    ])  # fmt: skip
    if answers.right:
        summary = summary.with_columns(
            key=pl.Series(answers.keys), better_key=pl.Series(better, dtype=pl.String)
        )
    test = {
        "examinees": count,
        "items": len(bank),
        "answered": found.n.sum() / count,
        "alpha": found.alpha,
    }
    return {
        "summary": summary,
        "options": _options(answers, found, options),
        "test": pl.DataFrame([test]).fill_nan(None),
    }


def analysis_of(options: Options) -> ItemAnalysis:
    sheet = None if options.items is None else outline.stand_ins(options)
    is_outline, reading = options.items is None or sheet is not None, options
    if sheet is not None:
        if idle := [name for name in ("model", "scaling", "items_format") if name in options.given]:
            raise InputError(f"{flag_of(idle[0])} is for a bank with parameters. Leave it out.")
        reading = replace(options, items=sheet)
    if not options.by:
        return ItemAnalysis(settings=options.to_repeat(), **_tables(reading, is_outline))
    each = announced(outline.forms(reading, is_outline), options.by)
    forms = {form.label: _tables(form.options, is_outline) for form in each}
    tables = {
        name: by_form(options.by, {label: form[name] for label, form in forms.items()})
        for name in ItemAnalysis.REPORTED
    }
    return ItemAnalysis(settings=options.to_repeat(), **tables)
