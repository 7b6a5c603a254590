"""The project's own bank file: item, model, a, b, c, d, b1..bn, scaling, and any attributes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.io.bank_table import bank_table
from scoreband.io.finder import Finder
from scoreband.io.formats import read_parameters
from scoreband.io.keys import KEY_HEADERS
from scoreband.io.sheet import (
    ITEM_HEADERS,
    ROW_NAMES,
    UNREADABLE,
    Sheet,
    fold,
    listing,
    number_in,
    unescaped,
)
from scoreband.io.sources import Source, record_checksum
from scoreband.models.arrays import Flags, Floats
from scoreband.models.bank import ORDERED, RIGHT_WRONG, Bank
from scoreband.notes import note, record

MAX_ITEMS, MAX_CATEGORIES = 50_000, 100
_SLOPES, _FURTHEST = (1e-3, 100.0), 1e4

_HEADERS = {
    "item": ITEM_HEADERS,
    "model": ("model", "item model"),
    "a": ("a", "slope", "discrimination"),
    "b": ("b", "difficulty"),
    "c": ("c", "g", "guess", "guessing", "lower", "lower asymptote"),
    "d": ("d", "u", "upper", "upper asymptote"),
    "scaling": ("scaling",),
    "prior_mean": ("prior mean",),
    "prior_sd": ("prior sd",),
}
_STEP = re.compile(r"c?b(\d+)")
# Read as attributes, these would silently leave a parameter out of the model.
_FOREIGN = re.compile(
    r"(a|d|ak|par|tau|step|threshold)\d+|intercept|alpha|gamma|asymptote|[abcg]par(am)?"
)
_MODELS = {name: name for name in RIGHT_WRONG + ORDERED} | {
    "1pl": "rasch",
    "gr": "grm",
    "graded": "grm",
    "gpc": "gpcm",
    "pc": "pcm",
}
_MODEL_CHOICES = ", ".join(RIGHT_WRONG + ORDERED)
_METRICS = "1, 1.7, 1.702 or normal"


class Stated(NamedTuple):
    """What the user says of a bank. It supplies what the table leaves unsaid."""

    scaling: str | None = None
    model: str | None = None
    format: str | None = None
    withdrawn: Sequence[str] = ()
    keyed: bool = False  # whether there is a key, in which an item with no parameters has a place


def read_bank(given: Source, said: Stated) -> Bank:
    source, scaling = given.given, said.scaling
    if isinstance(source, Bank):
        stated = _metric(scaling) if scaling else None
        if stated is not None and (np.where(source.normal, 0, source.scaling) != stated).any():
            raise InputError(
                f"--scaling={scaling} contradicts the bank, which has {source.description}. "
                "Leave the option out, or read the items again with that scaling."
            )
        if not said.withdrawn:
            if record():
                record_checksum(given.name, bank_table(source))
            return source
        given = Source(bank_table(source), "the item bank", given.opening)
    headers = [name for names in _HEADERS.values() for name in names]
    sheet, usual = read_parameters(given, said.format, [*headers, "b1", "b2", "id"], MAX_ITEMS)
    table = _BankSheet(sheet)
    table.withdraw(said)
    return table.bank(scaling or (None if table.columns["scaling"] else usual), said.model)


def _metric(text: str) -> float | None:
    """D, or 0 for the normal ogive."""
    if fold(text) in ("normal", "normalogive", "probit"):
        return 0.0
    number = number_in(text)
    return number if number in (1, 1.7, 1.701, 1.702) else None


class _BankSheet:
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        if not 0 < len(sheet) <= MAX_ITEMS:
            raise InputError(
                f"{sheet.source} has {len(sheet):,} items. Give a bank of 1 to {MAX_ITEMS:,}."
            )
        self.columns = {role: sheet.find(*names) for role, names in _HEADERS.items()}
        if not self.columns["item"]:
            self.columns["item"] = sheet.find("id") or sheet.find("name") or sheet.find(ROW_NAMES)
        self.steps = self._step_columns()
        self.names = self._names()
        self.booklet: tuple[str, ...] = ()
        self.withdrawn: tuple[str, ...] = ()

    def withdraw(self, said: Stated) -> None:
        """Take out the items that keep their place in the responses, but are not scored."""
        sheet = self.sheet
        labels = self.names or tuple(str(row + 1) for row in range(len(sheet)))
        gone, flags = np.zeros(len(sheet), np.bool_), sheet.find("withdrawn")
        find = Finder(labels)
        for name in said.withdrawn:
            if (row := find(name)) < 0:
                raise InputError(
                    f"--withdrawn names {name!r}, which is not in {sheet.source}. Use "
                    f"{listing(labels, 3)}."
                )
            gone[row] = True
        if flags or said.keyed or sheet.find(*KEY_HEADERS):
            columns = filter(None, [*map(self.columns.get, "abc"), *self.steps])
            blank = np.isnan([*map(sheet.numbers, columns)]).all(axis=0)
            if flags:
                words = sheet.text(flags).str.to_lowercase().fill_null("")
                blank &= words.is_in(["true", "yes", "1", "x"]).to_numpy()
            gone |= blank
        if gone.all():
            raise InputError(f"{sheet.source} has no item with parameters left. Check the file.")
        if flags and (gone.any() or sheet.series(flags).dtype == pl.Boolean):
            sheet = self.sheet = sheet.with_columns([], [flags])
        if gone.any():
            kept, self.booklet = np.flatnonzero(~gone), labels
            positions = kept if sheet.positions is None else sheet.positions[kept]
            self.sheet = replace(sheet, data=sheet.data[kept], positions=positions)
            self.names = tuple(labels[row] for row in kept) if self.names else None
            self.withdrawn = tuple(np.array(labels)[gone].tolist())
            note(f"Withdrawn, and not scored: {listing(self.withdrawn)}.")

    def _step_columns(self) -> list[str]:
        sheet = self.sheet
        foreign = [c for c in sheet.columns if sheet.named and _FOREIGN.fullmatch(fold(c))]
        numbered = sorted(
            (int(match[1]), column)
            for column in sheet.columns
            if (match := _STEP.fullmatch(fold(column)))
        )
        if foreign or not (numbered or self.columns["b"]):
            found = (
                f"the columns {listing(foreign or sheet.columns)}" if sheet.named else "no header"
            )
            raise InputError(
                f"{sheet.source} has {found}, which is not a layout that is read. Name the columns "
                "item, model, a (slope), b (difficulty), c and d (lower and upper asymptote), and "
                "b1, b2, ... (thresholds or steps). An intercept is not a difficulty: "
                "b = -intercept / slope."
            )
        steps = [column for _, column in numbered]
        unbroken = [n for n, _ in numbered] == list(range(1, len(steps) + 1))
        if not unbroken or len(steps) >= MAX_CATEGORIES:
            raise InputError(
                f"{sheet.source} has the step columns {listing(steps)}. Number them b1, b2, ... "
                f"with none missing, for at most {MAX_CATEGORIES} categories."
            )
        return steps

    def _texts(self, column: str) -> list[Any]:
        return [cell and unescaped(cell) for cell in self.sheet.text(column).to_list()]

    def _names(self) -> tuple[str, ...] | None:
        column = self.columns["item"]
        if column is None:
            return None
        names = self._texts(column)
        seen: set[str] = set()
        for row, name in enumerate(names):
            if name is None or name in seen:
                problem = "names an earlier item too" if name else "stands where a name is needed"
                raise self.sheet.fault(row, column, f"{problem}. Give each item its own name.")
            seen.add(name)
        counting = [str(number) for number in range(len(names) + 1)]
        if column == ROW_NAMES and names in (counting[:-1], counting[1:]):
            return None  # row numbers
        return tuple(names)

    def refuse(self, wrong: Flags, role: str, problem: str) -> None:
        """Raise for the first item that is wrong, pointing at one of its cells."""
        for row in np.flatnonzero(wrong)[:1]:
            who = f"item {self.names[row]!r}" if self.names else ""
            column = self.columns.get(role, role)
            if column is None:
                place = ", ".join(filter(None, [self.sheet.source, self.sheet.row_name(row), who]))
                raise InputError(f"{place}: there is no column {role!r}, and a blank {problem}")
            raise self.sheet.fault(row, column, problem, who)

    def numbers(self, role: str) -> Floats:
        column = self.columns.get(role, role)
        values = self.sheet.numbers(column) if column else np.full(len(self.sheet), np.nan)
        self.refuse(values == UNREADABLE, role, "is not a number. Correct it.")
        return values

    def words(self, role: str) -> list[str | None]:
        column = self.columns[role]
        return self.sheet.text(column).to_list() if column else [None] * len(self.sheet)

    def bank(self, scaling: str | None, model: str | None) -> Bank:
        a, c, d = map(self.numbers, "acd")
        b = self._locations()
        models = self._models(model, a, b, c, d)

        self._check_lookalikes(a, b[:, 0], c, d)

        def of(*names: str) -> Flags:
            return np.isin(models, names)

        self.refuse(
            np.isnan(a) & (of("grm", "gpcm") | ~of("rasch", "pcm") & self._has("a", "model")),
            "a",
            "leaves the item without a slope. Give one, or make the model rasch or pcm.",
        )
        self.refuse(
            a <= 0,
            "a",
            "is impossible: a slope is above 0. Correct it, or rescore a reversed item.",
        )
        self.refuse(
            (a < _SLOPES[0]) | (a > _SLOPES[1]),
            "a",
            f"is outside the slopes that can be scored, {_SLOPES[0]:g} to {_SLOPES[1]:g}. Correct "
            "it.",
        )
        self.refuse(
            of("rasch", "pcm") & (np.nan_to_num(a, nan=1) != 1),
            "a",
            "is a slope other than 1, which this model does not have. Make it 2pl or gpcm.",
        )
        self.refuse(
            (c < 0) | (c >= 1),
            "c",
            "is impossible: guessing is a probability from 0 to below 1, such as 0.2. Correct it.",
        )
        self.refuse(
            (d <= np.nan_to_num(c)) | (d > 1),
            "d",
            "is impossible: d is the upper asymptote, above c and at most 1. Correct it; the "
            "constant D goes in a column named scaling.",
        )
        self.refuse(
            np.isnan(c) & of("3pl", "4pl") & self._has("model"),
            "c",
            "leaves out c, which this model needs. Give it, if only as 0.",
        )
        self.refuse(
            np.isnan(d) & of("4pl"),
            "d",
            "leaves out d, which this model needs. Give it, if only as 1.",
        )
        self.refuse(
            (c > 0) & ~of("3pl", "4pl"),
            "c",
            "is guessing, which this model does not have. Make it 3pl, or set c to 0.",
        )
        self.refuse(
            (d < 1) & ~of("4pl"),
            "d",
            "is an upper asymptote, which this model does not have. Make it 4pl, or set d to 1.",
        )
        for step, column in enumerate(self.steps[1:], 1):
            self.refuse(
                of(*RIGHT_WRONG) & ~np.isnan(b[:, step]),
                column,
                "is a second step of a right/wrong item. Make the model grm, gpcm or pcm.",
            )
            self.refuse(
                of("grm") & (b[:, step] - b[:, step - 1] < 1e-5),
                column,
                "is not above the threshold before it, as a graded item's must be. Correct it, or "
                "make the model gpcm if these are steps.",
            )

        metric = self._metrics(scaling, needed=~of("rasch", "pcm") & ~np.isnan(a))
        self.refuse(
            (metric == 0) & of("gpcm", "pcm"),
            "model",
            "is a logistic model, and has no normal-ogive form. Give this item the scaling 1, 1.7 "
            "or 1.702.",
        )
        used = {*self.columns.values(), *self.steps}
        return Bank(
            self.names,
            tuple(models),
            np.nan_to_num(a, nan=1),
            b,
            np.nan_to_num(c, nan=0),
            np.nan_to_num(d, nan=1),
            np.where(metric == 0, 1, metric),
            metric == 0,
            {name: tuple(self._texts(name)) for name in self.sheet.columns if name not in used},
            self._prior(),
            self.booklet,
            self.withdrawn,
        )

    def _check_lookalikes(self, a: Floats, b: Floats, c: Floats, d: Floats) -> None:
        """Numbers that would pass for parameters, and are something else."""
        if len(b) < 3:
            return
        if self.names and fold(self.names[-1]) in ("total", "sum", "mean", "average"):
            sums = np.nansum([a[:-1], b[:-1]], axis=1)[:, None] / [1, len(b) - 1]
            summary = (np.abs(sums - [[a[-1]], [b[-1]]]) < 0.006).any()
            last = np.arange(len(b)) == len(b) - 1
            self.refuse(last & summary, "item", "sums up the items above it. Delete the row.")
        for role, values in (("c", c), ("d", d)):
            if (np.abs(values + a * b) < 0.02).all() and np.ptp(values) > 0.1:
                problem = "is -a times b, as an intercept is. Delete the column."
                self.refuse(~np.isnan(values), role, problem)

    def _prior(self) -> tuple[float, float]:
        found = []
        for role, usual in (("prior_mean", 0.0), ("prior_sd", 1.0)):
            values = self.numbers(role)
            found.append(float(next(iter(values[~np.isnan(values)]), usual)))
            wrong = (np.abs(values - found[-1]) > 0) | ((values < 1e-6) & bool(usual))
            self.refuse(wrong, role, "is not the one prior of the whole bank. Correct it.")
        return found[0], found[1]

    def _has(self, *roles: str) -> bool:
        return any(self.columns[role] for role in roles)

    def _locations(self) -> Floats:
        """Each item's difficulty, or its thresholds or steps."""
        single, *steps = columns = [*map(self.numbers, ("b", *self.steps))]
        too_far = f"is beyond the limit of {_FURTHEST:,.0f} from 0. Correct it."
        for column, values in zip(("b", *self.steps), columns, strict=True):
            self.refuse(np.abs(values) > _FURTHEST, column, too_far)
        b = np.column_stack(steps or [single])
        if self.steps:
            both = ~np.isnan(single) & ~np.isnan(b).all(axis=1)
            self.refuse(
                both,
                "b",
                "stands beside b1, b2, ... Give either a difficulty or the thresholds themselves, "
                "with any location already added.",
            )
            b[:, 0] = np.where(np.isnan(single), b[:, 0], single)
        first = "b" if self.columns["b"] else self.steps[0]
        self.refuse(
            np.isfinite(b).sum(axis=1) == 0,
            first,
            "leaves the item without a difficulty. Give one, or name the item in --withdrawn.",
        )
        for step, column in enumerate(self.steps):
            gap = np.isnan(b[:, step]) & ~np.isnan(b[:, step:]).all(axis=1)
            self.refuse(gap, column, "comes before a later step. Fill the steps from b1 on.")
        return b

    def _models(self, option: str | None, a: Floats, b: Floats, c: Floats, d: Floats) -> list[str]:
        fallback = _MODELS.get(fold(option)) if option else None
        if option and not fallback:
            raise InputError(f"--model={option} is not known. Use one of {_MODEL_CHOICES}.")
        words = self.words("model")
        stated = [_MODELS.get(fold(word), "?") if word else "" for word in words]
        self.refuse(
            np.isin(stated, "?"), "model", f"is not a known model. Use one of {_MODEL_CHOICES}."
        )
        if fallback and all(stated) and fallback not in stated:
            raise InputError(
                f"--model={option} contradicts the model column of {self.sheet.source}. Leave the "
                "option out."
            )
        ordered = np.isfinite(b).sum(axis=1) > 1
        sloped = not np.isnan(a).all()
        implied = np.select([d < 1, c > 0, sloped], ["4pl", "3pl", "2pl"], "rasch")
        # An ordered-category model is for the items that have steps; the rest speak for themselves.
        given = np.where(ordered | (fallback in RIGHT_WRONG), fallback or "", implied)
        models: list[str] = np.where(np.isin(stated, ""), given, stated).tolist()
        self.refuse(
            np.isin(models, ""),
            "model",
            "does not tell graded thresholds from partial-credit steps. State --model=grm, gpcm "
            "or pcm.",
        )
        return models

    def _metrics(self, option: str | None, needed: Flags) -> Floats:
        """Each item's D, or 0 for the normal ogive."""
        fallback = _metric(option) if option else None
        if option and fallback is None:
            raise InputError(f"--scaling={option} is not known. Use {_METRICS}.")
        words = self.words("scaling")
        stated = np.array([_metric(word) if word else None for word in words], np.float64)
        self.refuse(
            np.isnan(stated) & np.array([bool(word) for word in words]),
            "scaling",
            f"is not a known metric. Use {_METRICS}.",
        )
        if fallback is not None:
            self.refuse(
                np.abs(stated - fallback) > 0,
                "scaling",
                f"contradicts --scaling={option}. Leave the option out, or correct the bank.",
            )
            return np.full(len(stated), fallback)
        # In a bank with slopes, a Rasch item's metric is no more certain than its neighbours'.
        if np.isnan(stated).any() and (needed.any() or not np.isnan(stated).all()):
            if self._has("scaling"):
                self.refuse(
                    np.isnan(stated), "scaling", f"leaves the metric unstated. Give {_METRICS}."
                )
            raise InputError(
                f"{self.sheet.source} does not say which metric its slopes are on, and scores "
                "depend on it. Add --scaling=1 (logistic, as from mirt, flexMIRT or PROMIS), "
                "--scaling=1.7 or 1.702 (logistic with that D) or --scaling=normal (normal ogive), "
                "or a column named scaling."
            )
        return np.nan_to_num(stated, nan=1)
