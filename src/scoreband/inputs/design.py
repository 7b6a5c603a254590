"""The adaptive test that the options describe, and the ways in which it is scored."""

from dataclasses import replace

import numpy as np

from scoreband.adaptive.design import Area, Design
from scoreband.adaptive.engine import Engine
from scoreband.errors import InputError
from scoreband.inputs.bank import bank_of, groups_of
from scoreband.inputs.method import method_of, normal_prior
from scoreband.io.sheet import listing
from scoreband.models.arrays import Floats
from scoreband.models.bank import ORDERED, Bank
from scoreband.options.declarations import Options
from scoreband.scoring.method import Method

_ALIASES = {"kl": "kullback-leibler", "posterior-weighted": "posterior-information"}
_ML_REACH = 6  # prior SDs


def engine_of(options: Options) -> Engine:
    select, interim = _ALIASES.get(options.select, options.select), options.interim or "eap"
    (shortest, longest), strata = _lengths(options), 1
    if select == "a-stratified" and (
        not longest or (strata := options.strata or min(4, longest)) > longest
    ):
        raise InputError(
            "--select=a-stratified shares the test's length among its strata. Give a --length or "
            f"--max-length of at least {options.strata or 1}."
        )
    bank = bank_of(options)
    if "owen" in (select, interim, *options.estimators):
        _check_right_wrong(bank)
    steering = method_of(options, interim, normal_prior(options, bank))
    areas = _areas(options, bank)
    stops = shortest, longest, options.stop_se, options.stop_cut
    spread = options.randomesque, options.max_exposure, strata
    return Engine(bank, Design(select, steering, areas, *stops, *spread))


def with_finite_scores(method: Method, studied: Floats) -> Method:
    """ML can be infinite, and then has no mean. So in a study it has bounds, or the adjustment."""
    if method.estimator != "ml" or method.bounds or method.adjust:
        return method
    low, high = method.prior.nodes(_ML_REACH, 2).tolist()
    if studied.min() < low or studied.max() > high:
        raise InputError(
            f"ML scores are held within {low:g} and {high:g} unless you say otherwise, and the "
            "study has abilities beyond that. Give wider --bounds."
        )
    return replace(method, bounds=(low, high))


def _check_right_wrong(bank: Bank) -> None:
    if len(ordered := np.flatnonzero(np.isin(bank.models, ORDERED))):
        item = ordered[0]
        raise InputError(
            f"Owen's method is for right/wrong items, and item {bank.label(item)!r} is a "
            f"{bank.models[item]} item. Use eap as --interim and --estimator, and "
            "posterior-information as --select."
        )


def _lengths(options: Options) -> tuple[int, int | None]:
    if options.length:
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
        return (Area("", 1.0, np.arange(len(bank))),)
    column = options.content_column
    groups = groups_of(bank, column, "--content (name another with --content-column)")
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
        if share > 0:
            areas.append(Area(label, share / total, items))
    return tuple(areas)
