"""The fixed test that the options describe, and examinees' raw scores on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scoreband.api import inputs
from scoreband.api.options import Options
from scoreband.errors import InputError
from scoreband.io import raw_scores
from scoreband.io.conversions import MAX_RAW, read_conversion
from scoreband.io.examinees import Examinees
from scoreband.io.responses import read_responses, read_wide
from scoreband.io.sheet import listing
from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import BinomialTest, RawScoreModel, conditional_moments
from scoreband.models.responses import Responses
from scoreband.scales.conversion import Conversion
from scoreband.scales.norms import NORMS
from scoreband.scales.reporting import Linear


@dataclass(frozen=True)
class Form:
    """Ability is theta if there is a bank, and otherwise the true raw score."""

    bank: Bank | None
    conversion: Conversion
    lowest: int  # raw score
    linear: Linear | None  # of ability

    @property
    def top(self) -> int:
        return self.conversion.top

    @property
    def description(self) -> str:
        if self.bank:
            return f"{self.bank.description}; raw scores from {self.lowest}"
        return f"{self.top:,} right/wrong items, binomial error model"

    @cached_property
    def model(self) -> RawScoreModel:
        if self.bank is None:
            return BinomialTest(self.top)
        from scoreband.scoring.form import FixedForm  # loads Numba

        return FixedForm(self.bank)

    @cached_property
    def values(self) -> dict[str, Floats]:
        """The scores that the raw score alone decides, for each raw score."""
        raw = np.arange(self.top + 1.0) + self.lowest
        linear = {"scale": self.linear(raw)} if self.linear and not self.bank else {}
        names = self.conversion.names
        for name in {"raw", *["theta"] * bool(self.bank)}.intersection(names):
            raise InputError(f"A scale cannot be named {name!r} here. Rename that column.")
        return {"raw": raw, **dict(zip(names, self.conversion.values, strict=True)), **linear}

    @property
    def of_theta(self) -> dict[str, Linear]:
        """The scores that are theta itself, or a linear function of it."""
        linear = {"scale": self.linear} if self.linear else {}
        return {"theta": Linear(1, 0), **linear} if self.bank else {}

    def true_score(self, name: str) -> Callable[[Floats], Floats]:
        """From ability to the true score on a scale."""
        if name in self.of_theta:
            return self.of_theta[name]
        if name == "raw" and self.bank is None:
            return Linear(1, 0)
        values = self.values[name][None]
        return lambda ability: conditional_moments(self.model, ability, values)[0][0]

    def with_norms(self, norms: tuple[str, ...], counts: Callable[[], Floats]) -> "Form":
        """With more scales, which give each raw score's standing among these counts."""
        if not norms:
            return self
        names, shares = tuple(norm.replace("-", "_") for norm in norms), counts()
        for name in set(names) & set(self.conversion.names):
            raise InputError(f"--norms adds {name!r}, which the table has already. Leave it out.")
        values = np.vstack([self.conversion.values, *(NORMS[norm](shares) for norm in norms)])
        return replace(self, conversion=Conversion(self.conversion.names + names, values))


@dataclass(frozen=True)
class Scored:
    people: Examinees
    form: Form
    scores: Ints  # counting from 0, or ABSENT
    responses: Responses | None = None  # if the scores are their sums


def optional_bank(options: Options) -> Bank | None:
    if options.items is not None:
        return inputs.bank_of(options)
    irt = ("scaling", "model", "items_format", "estimator", "bounds", "adjust", "grid")
    options.refuse(irt, "is for item response theory. Add --items, or leave it out.")
    return None


def scored(
    people: Examinees, options: Options, bank: Bank | None, form: Form | None = None
) -> Scored:
    """From a column of raw scores, or else from item responses. `form` is an earlier part's."""
    if (
        people.as_given is None
        and not people.known.string
        and (column := raw_scores.raw_column(people, options.raw_column))
    ):
        options.refuse(
            ("omitted",), f"is for item responses, and column {column!r} has raw scores."
        )
        form = form or form_of(options, bank)
        ordered = bool(bank and form.top > len(bank))
        scores = raw_scores.from_column(people, column, form.lowest, form.top, ordered)
        if bank and ordered and options.lowest_category is None:
            present, items = scores[scores != raw_scores.ABSENT], len(bank)
            lack = f"raw score below {items}, the number of items"
            people.check_origin(bool(len(present)), bool((present < items).any()), lack)
        found = Scored(people, form, scores)
    else:
        found = _summed(people, options, bank, form)
    found.scores[people.invalid] = raw_scores.ABSENT
    return found


def form_of(options: Options, bank: Bank | None, columns: int | None = None) -> Form:
    """The test, once everything that tells the test's length agrees."""
    if bank is None and options.lowest_category:
        raise InputError("--lowest-category=1 needs --items. Without them, score items 0 and 1.")
    if bank is None and columns is None:
        options.refuse(
            ("withdrawn",), "needs item responses or --items. Add them, or leave it out."
        )
    tops: dict[str, int] = {}
    lowest = len(bank) * (options.lowest_category or 0) if bank else 0
    if bank and options.length not in (None, len(bank)):
        raise InputError(
            f"--length is {options.length}, but there are {len(bank)} items. Leave it out."
        )
    if bank:
        tops["the items give"] = int(bank.top.sum())
    elif options.length:
        tops["--length gives"] = options.length
    conversion = None
    if options.scale is None:
        options.refuse(("scale_columns",), "chooses among the columns of a table. Add --scale.")
    else:
        options.refuse(("linear",), "and --scale both define the reported scale. Choose one.")
        conversion, name = read_conversion(
            inputs.source_of(options.scale, "the conversion table", options, "scale"),
            options.scale_columns,
            lowest,
        )
        tops[f"{name} gives"] = conversion.top
    if columns is not None:
        tops["the data's items give"] = columns
    if not tops:
        raise InputError("Describe the test with --length, --scale or --items.")
    top = max(tops.values())
    if top > min(tops.values()):
        claims = ", but ".join(f"{who} {n + lowest}" for who, n in tops.items())
        hint = (
            " If the data hold raw scores, name their column with --raw-column. Name any other "
            "column that is no item with --id-column, --keep or --ignore."
        )
        raise InputError(
            f"The highest raw score is unclear: {claims}. Make them agree.{hint * bool(columns)}"
        )
    if top > MAX_RAW:
        raise InputError(f"The test has {top:,} raw-score points, and the limit is {MAX_RAW:,}.")
    linear = Linear(*options.linear) if options.linear else None
    return Form(bank, conversion or Conversion.empty(top), lowest, linear)


def _summed(people: Examinees, options: Options, bank: Bank | None, form: Form | None) -> Scored:
    """Raw scores from item responses. With a bank, the test is the items that the data have."""
    if bank:
        bank, responses = read_responses(people, bank, trim=True)
        form, top = form or form_of(options, bank), bank.top
        if people.coding.blanks_omitted and top.max() > 1:
            raise InputError(
                "--omitted=blank would sum incomplete ordered-category records. Leave it out, and "
                "score their patterns with 'scoreband score'."
            )
    elif people.long:
        assert people.item_column
        names = people.sheet.text(people.item_column).drop_nulls().unique(maintain_order=True)
        form = form_of(options, None, len(names))
        alike = inputs.bank_of(Options(items={"item": names, "b": [0] * len(names)}))
        top, responses = alike.top, read_responses(people, alike)[1]
    else:
        if options.length or options.scale is not None:  # which confirms the count that is left
            people.set_aside_words(people.free)
        if len(people.free) < 2 and options.length != 1:
            raise InputError(
                f"{people.sheet.source} has no column 'raw' and no item responses. Name the column "
                f"of raw scores with --raw-column: one of {listing(people.sheet.columns)}."
            )
        form = form or form_of(options, None, len(people.free))
        top = np.ones(form.top, np.int64)
        responses = read_wide(people, top)
    return Scored(people, form, raw_scores.from_responses(people, responses, top), responses)
