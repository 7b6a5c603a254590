"""The adaptive test that the options describe, and the ways in which it is scored."""

from dataclasses import replace

import numpy as np

from scoreband.adaptive.design import Area, Design
from scoreband.adaptive.engine import Engine
from scoreband.banks import read_bank
from scoreband.errors import InputError
from scoreband.inputs.bank import bank_of, groups_of, stated_of
from scoreband.inputs.coding import points_of
from scoreband.inputs.files import source_of
from scoreband.inputs.method import method_of, normal_prior
from scoreband.inputs.rule import rules_of
from scoreband.io.finder import finder_of
from scoreband.io.sheet import listing
from scoreband.models.arrays import Floats
from scoreband.models.bank import ORDERED, Bank
from scoreband.notes import note
from scoreband.options.declarations import Options
from scoreband.scales.reporting import LINEAR, THETA, Linear
from scoreband.scoring.method import FURTHEST_MEAN, Method
from scoreband.studies.plan import Plan

_ALIASES = {"kl": "kullback-leibler", "posterior-weighted": "posterior-information"}
_ML_REACH = 6  # prior SDs


def engine_of(options: Options, bank: Bank | None = None) -> Engine:
    select, interim = _ALIASES.get(options.select, options.select), options.interim or "eap"
    (shortest, longest), strata = _lengths(options), 1
    if select == "a-stratified" and (
        not longest or (strata := options.strata or min(4, longest)) > longest
    ):
        raise InputError(
            "--select=a-stratified shares the test's length among its strata. Give a --length or "
            f"--max-length of at least {options.strata or 1}."
        )
    _check_stop_rule(options)
    bank = bank or bank_of(options)
    if "owen" in (select, interim, *options.estimators):
        _check_right_wrong(bank)
    steering = method_of(options, interim, normal_prior(options, bank))
    steering = replace(steering, interval=options.interim_interval)
    areas = _areas(options, bank)
    stops = shortest, longest, options.stop_se, options.stop_cut
    spread = options.randomesque, options.max_exposure, strata
    rule = options.stop_rule, options.indifference or 0.0
    return Engine(bank, Design(select, steering, areas, *stops, *spread, *rule))


def plan_of(options: Options) -> Plan:
    """Its methods are yet to be fitted."""
    engine, rules = engine_of(options), rules_of(options)
    line = Linear(*options.linear) if options.linear else None
    rules.check([THETA, LINEAR] if line else [THETA])
    methods = (method_of(options, name, engine.design.interim.prior) for name in options.estimators)
    points = points_of(engine.bank, options)
    return Plan(engine, _truth(options, engine), tuple(methods), points, rules, line)


def _truth(options: Options, engine: Engine) -> Engine:
    if options.true_items is None:
        return engine
    source = source_of(options.true_items, "the true items", options, "items")
    bank, true = engine.bank, read_bank(source, stated_of(options))
    places = np.arange(len(true))
    if bank.names and true.names:
        places = np.array([*map(finder_of(true), bank.names)])
        if lacking := [name for name, place in zip(bank.names, places, strict=True) if place < 0]:
            raise InputError(
                f"--true-items lacks {listing(lacking)}. Give every item of the bank, with its own "
                "parameters if it has not changed."
            )
    elif len(true) != len(bank):
        raise InputError(
            f"--true-items has {len(true):,} items, and the bank has {len(bank):,}. Without names "
            "on both sides they are matched by position, so the counts must agree."
        )
    true = true.take(places)
    if len(unlike := np.flatnonzero(true.top != bank.top)):
        raise InputError(
            f"Item {bank.label(unlike[0])!r} has {bank.top[unlike[0]] + 1} categories, and "
            f"{true.top[unlike[0]] + 1} in --true-items. Correct one of them."
        )
    note(f"Responses are drawn from other parameters: {true.description}.")
    return Engine(true, engine.design)


def _check_stop_rule(options: Options) -> None:
    if not options.stop_cut:
        return
    if options.stop_rule == "interval" and options.interim_interval == "none":
        raise InputError("--stop-rule=interval needs an interval. Leave out --interval=none.")
    if options.stop_rule == "sprt" and not options.indifference:
        raise InputError(
            "--stop-rule=sprt needs to know how near a cut either decision will do. Add "
            "--indifference, in units of theta: 0.3, say."
        )
    if options.stop_rule == "sprt" and options.level <= 0.5:
        raise InputError("--stop-rule=sprt errs 1 - level of the time. Give a --level above 50%.")
    if max(map(abs, options.stop_cut)) > FURTHEST_MEAN:
        raise InputError("--stop-cut is on theta, within 10,000 of 0. Correct it.")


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
