"""From options to an adaptive design, and the words that describe it."""

from dataclasses import replace

import numpy as np

from scoreband.adaptive.design import Area, Design
from scoreband.adaptive.engine import Engine
from scoreband.adaptive.selection import RULES
from scoreband.api import inputs
from scoreband.api.options import Options
from scoreband.api.results import percent
from scoreband.errors import InputError
from scoreband.io.sheet import listing
from scoreband.models.bank import ORDERED, Bank
from scoreband.notes import note
from scoreband.scoring.method import Method

ESTIMATORS = ("eap", "map", "ml", "wle", "owen")
_ALIASES = {"kl": "kullback-leibler", "posterior-weighted": "posterior-information"}


def method_for(options: Options, bank: Bank, estimator: str) -> Method:
    prior = inputs.normal_prior(options, bank)
    if estimator not in ESTIMATORS:
        return Method(estimator, "none", options.level, prior)
    options = options if estimator == "ml" else replace(options, adjust=None)
    return inputs.method_of(options, estimator, inputs.interval_for(options, estimator), prior)


def engine_of(options: Options, estimators: list[str]) -> Engine:
    """`estimators` are those of the final scores."""
    if options.items is None:
        raise InputError("An adaptive test needs a pool of items. Add --items=FILE.")
    options = replace(options, select=_ALIASES.get(options.select or "", options.select))
    select, interim = options.choice("select", tuple(RULES)), options.choice("interim", ESTIMATORS)
    if "ml" not in (interim, *estimators):
        options.refuse(("adjust",), "is for ML, which can be infinite. Leave it out.")
    if select == "random":
        options.refuse(("randomesque",), "picks among the best items, and random has no best.")
    if options.stop_cut and options.interval == "none":
        raise InputError("--stop-cut needs an interval. Choose another --interval than none.")
    shortest, longest = _lengths(options)
    strata = 1
    if select != "a-stratified":
        options.refuse(("strata",), "is for --select=a-stratified. Add that, or leave it out.")
    elif longest is None or (strata := options.strata or min(4, longest)) > longest:
        raise InputError(
            "--select=a-stratified shares the test's length among its strata. Give a --length or "
            f"--max-length of at least {options.strata or 1}."
        )
    bank = inputs.bank_of(options)
    if "owen" in (select, interim, *estimators):
        _check_right_wrong(bank)
    design = Design(
        select,
        method_for(options, bank, interim),
        _areas(options, bank),
        shortest,
        longest,
        options.stop_se,
        options.stop_cut,
        options.randomesque,
        options.max_exposure,
        strata,
    )
    return Engine(bank, design)


def _check_right_wrong(bank: Bank) -> None:
    for item in np.flatnonzero(np.isin(bank.models, ORDERED))[:1]:
        raise InputError(
            f"Owen's method is for right/wrong items, and item {bank.label(item)!r} is a "
            f"{bank.models[item]} item. Use eap as --interim and --estimator, and "
            "posterior-information as --select."
        )


def _lengths(options: Options) -> tuple[int, int | None]:
    if options.length:
        options.refuse(
            ("min_length", "max_length", "stop_se", "stop_cut"),
            "is for a test whose length varies, and --length fixes it. Use --min-length and "
            "--max-length in its place.",
        )
        return options.length, options.length
    if not (options.max_length or options.stop_se or options.stop_cut):
        raise InputError(
            "Say when the test ends: --length, or any of --max-length, --stop-se and --stop-cut."
        )
    shortest, longest = options.min_length or 1, options.max_length
    if longest and shortest > longest:
        raise InputError(f"--min-length={shortest} is above --max-length={longest}. Correct one.")
    return shortest, longest


def _areas(options: Options, bank: Bank) -> tuple[Area, ...]:
    if not options.content:
        options.refuse(("content_column",), "goes with --content. Add each area's share.")
        return (Area("", 1.0, np.arange(len(bank))),)
    column = options.content_column or "content"
    groups = inputs.groups_of(bank, column, "--content (name another with --content-column)")
    by_name = {name.casefold(): (name, items) for name, items in groups.items()}
    total = sum(share for _, share in options.content)
    counts = total == (options.length or options.max_length)
    if not counts and min(abs(total - 1), abs(total / 100 - 1)) > 0.0101:
        raise InputError(
            f"The shares of --content add up to {total:g}. Make them add up to 1, to 100 or to "
            "the test's length."
        )
    areas = []
    for name, share in options.content:
        if name.casefold() not in by_name:
            raise InputError(
                f"--content names {name!r}, which is not in the bank's column {column!r}. Use "
                f"{listing(groups)}."
            )
        label, items = by_name[name.casefold()]
        areas += [Area(label, share / total, items)] * (share > 0)
    return tuple(areas)


def describe(engine: Engine) -> None:
    bank, design = engine.bank, engine.design
    unused = f"; {len(bank) - design.pool:,} have no share of the content, and are never given"
    note(f"Items: {bank.description}{unused * (design.pool < len(bank))}.")
    ends = dict.fromkeys((design.min_length, design.longest))
    parts = [
        f"{' to '.join(f'{end:,}' for end in ends)} items",
        f"selection {design.select}" + f" in {design.strata} strata" * (design.strata > 1),
        f"interim {design.interim.estimator}",
    ]
    if design.stop_se:
        parts.append(f"stop at SE {design.stop_se:g}")
    if design.stop_cuts:
        cuts = ", ".join(f"{cut:g}" for cut in design.stop_cuts)
        parts.append(f"stop when the {percent(design.interim.level)} interval clears {cuts}")
    if design.randomesque > 1:
        parts.append(f"one of the best {design.randomesque}")
    if design.max_exposure < 1:
        parts.append(f"exposure at most {design.max_exposure:g}")
    if design.areas[0].name:
        parts.append(", ".join(f"{area.name!r} {area.share:.0%}" for area in design.areas))
    note(f"Design: {'; '.join(parts)}.")
