"""The one engine. Live attempts, simulees and enumerated paths all take their steps here."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from scoreband.adaptive.design import Design, Reason, area_order
from scoreband.adaptive.evidence import Evidence
from scoreband.adaptive.paths import Paths
from scoreband.adaptive.selection import RULES, Rule
from scoreband.adaptive.shortlist import Search
from scoreband.models.arrays import Floats, Ints
from scoreband.models.bank import Bank
from scoreband.models.populations import Normal
from scoreband.models.status import Status
from scoreband.scoring import peaks
from scoreband.scoring.estimators import ESTIMATORS
from scoreband.scoring.method import Estimates, Method
from scoreband.scoring.patterns import Terms
from scoreband.scoring.piecewise import Piecewise, Reach, part_of
from scoreband.scoring.scorer import Scorer
from scoreband.scoring.tables import Tables

_SHORT = 64  # items


class Rotation(NamedTuple):
    """Item i is open to the examinees whose turn, on a circle, is within `arcs[i]` of its phase."""

    phases: Floats
    arcs: Floats


ALL_OPEN = Rotation(np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False)
class Engine:
    """It keeps nothing of any examinee, so threads can share it."""

    bank: Bank
    design: Design

    def __reduce__(self) -> tuple[type["Engine"], tuple[Bank, Design]]:
        return Engine, (self.bank, self.design)  # without its tables

    def start(self, keys: Ints, turns: Floats) -> Paths:
        """The empty path: one for each examinee if the design is personal, else one for all."""
        count = len(keys) if self.design.personal else 1
        prior, z = self.design.interim.prior, self.design.interim.z
        mean, sd = prior.mean.repeat(count), prior.sd.repeat(count)
        interim = Estimates(mean, sd, mean - z * sd, mean + z * sd, np.zeros(count, np.uint8))
        return Paths(np.empty((count, 0), np.int32), keys[:count], turns[:count], prior, interim)

    def paths_of(self, terms: Ints) -> Paths:
        """Records that are only to be scored."""
        return Paths(terms, np.zeros(1, np.uint64), np.zeros(1), self.design.interim.prior)

    def decide(self, paths: Paths, rotation: Rotation) -> tuple[Ints, Ints]:
        """Why each path ends here, if it does; and the items on offer to those that go on."""
        reasons = self._stops(paths)
        going = np.flatnonzero(reasons == Reason.NONE.value)  # NumPy is slow to take an enum
        offers = np.full((len(paths), self.design.randomesque), -1, np.int32)
        if len(going):
            offers[going] = found = self._offers(paths.take(going), rotation)
            reasons[going[found[:, 0] < 0]] = Reason.POOL_EXHAUSTED.value
        return reasons, offers

    def extend(self, paths: Paths, parents: Ints, terms: Ints) -> Paths:
        before = paths.before
        if self._sequential:
            before = Normal(*(column[parents] for column in self.interim(paths)[:2]))
        return paths.extend(parents, terms, before)

    def interim(self, paths: Paths) -> Estimates:
        """EAP stands in for an ML that is infinite or on a bound, and where there is no SE."""
        if paths.interim is None and self._sequential:
            last = Terms.of(paths.terms[:, -1:].copy())
            paths.interim = self._scorer(self._interim, paths).score(last, paths.before)
        elif paths.interim is None:
            paths.interim = self.score(paths, self._interim)
            doubtful = np.isnan(paths.interim.se)
            if self._interim.estimator == "ml":
                doubtful |= paths.interim.status != Status.OK.value
            if len(lost := np.flatnonzero(doubtful)):
                stand_in = self.score(paths.take(lost), self._eap)
                for column, values in zip(paths.interim, stand_in, strict=True):
                    column[lost] = values
        return paths.interim

    def score(self, paths: Paths, method: Method) -> Estimates:
        """As `scoreband.score` would score the same records."""
        return self._scorer(method, paths).score(paths.patterns, method.prior)

    def prepare(self, final: Method) -> None:
        """Build now the tables that any test of up to 256 items needs, so that nobody waits."""
        thetas = [float(self.design.interim.prior.mean[0])]
        if not ESTIMATORS[self.design.interim.estimator].uses_prior:  # it can be far out
            thetas.append(self._reaches[0].low)
        for length in {min(length, self.design.longest) for length in (_SHORT, 4 * _SHORT)}:
            terms = self.bank.offsets[None, :length] + np.arange(length) % 2
            paths = self.start(np.zeros(1, np.uint64), np.zeros(1))
            paths = replace(paths, terms=terms.astype(np.int32))
            self._stops(paths)
            for method in (self._interim, self._eap, final):
                self.score(paths, method)
            for theta, rule in product(thetas, chain(*self.rules)):
                self.interim(paths).theta[:] = theta
                self._shortlists(rule, paths, ALL_OPEN)

    def posterior_scorer(self, paths: Paths) -> Scorer:
        return self._scorer(self._eap, paths)

    def curves(self, thetas: Floats) -> Piecewise:
        """The bank's curves at these thetas. Most tests never need those of the far tails."""
        whole, near = self._reaches
        reach = near if near.low <= thetas.min() and thetas.max() < near.high else whole
        return Tables(self.bank, self.design.longest).piecewise(reach)[1]

    @cached_property
    def _reaches(self) -> tuple[Reach, Reach]:
        prior = self.design.interim.prior
        whole = peaks.reach_of(self.bank, None, prior)
        return whole, part_of(self.bank, whole, *(prior.mean + prior.sd * [-5, 5]))

    @cached_property
    def _sequential(self) -> bool:
        """Whether one update of the last estimate gives the next. Bounds would clip the last."""
        return self.design.interim.estimator == "owen" and not self.design.interim.bounds

    @cached_property
    def _interim(self) -> Method:
        method = replace(self.design.interim, adjust=None)
        return method if self.design.stops_by_interval else replace(method, interval="none")

    @cached_property
    def _eap(self) -> Method:
        interval = "credible" if self.design.stops_by_interval else "none"
        return replace(self._interim, estimator="eap", interval=interval)

    @cached_property
    def _scorers(self) -> dict[tuple[int, int], Scorer]:
        return {}

    def _scorer(self, method: Method, paths: Paths) -> Scorer:
        # Longer records need finer tables, so a test that may be very long has a few sizes.
        longest = _SHORT
        while longest < paths.length:
            longest *= 4
        longest = min(longest, self.design.longest)
        key = id(method), longest  # the scorer holds the method, so its id stays its own
        if key not in self._scorers:
            self._scorers[key] = Scorer.of(self.bank, method, longest)
        return self._scorers[key]

    def _stops(self, paths: Paths) -> Ints:
        design, reasons = self.design, np.zeros(len(paths), np.uint8)
        fixed = design.min_length == design.max_length
        if paths.length == design.max_length:
            reasons[:] = Reason.LENGTH if fixed else Reason.MAX_LENGTH
        elif paths.length == design.pool:
            reasons[:] = Reason.POOL_EXHAUSTED
        if paths.length < design.min_length or fixed:
            return reasons
        if design.stops_by_interval:
            ends = self.interim(paths)[2:4]
            low, high = (np.searchsorted(design.stop_cuts, end, side="right") for end in ends)
            reasons[low == high] = Reason.CUT
        elif design.stop_cuts:
            reasons[self._evidence.clear(paths, self.interim(paths).theta)] = Reason.CUT
        if design.stop_se:
            reasons[self.interim(paths).se <= design.stop_se] = Reason.SE
        return reasons

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self.bank, self.design)

    @cached_property
    def area_order(self) -> Ints:
        return area_order(self.design.areas, self.design.longest)

    @cached_property
    def rules(self) -> list[list[Rule]]:
        """For each area: the rule over each stratum, flattest items first, then over the area."""
        bank, design, rules = self.bank, self.design, []
        for area in design.areas:
            slopes = np.abs(bank.logistic_slope[area.items])
            by_slope = area.items[np.argsort(slopes, kind="stable")]
            strata = np.array_split(by_slope, design.strata) if design.strata > 1 else []
            rules.append([RULES[design.select](bank, items) for items in (*strata, area.items)])
        return rules

    def _offers(self, paths: Paths, rotation: Rotation) -> Ints:
        rules = self.rules[self.area_order[paths.length]]
        stratum = paths.length * self.design.strata // self.design.longest
        offers = self._shortlists(rules[stratum], paths, rotation)
        if len(rules) > 1 and len(empty := np.flatnonzero(offers[:, 0] < 0)):
            offers[empty] = self._shortlists(rules[-1], paths.take(empty), rotation)
        return offers

    def _shortlists(self, rule: Rule, paths: Paths, rotation: Rotation) -> Ints:
        offers = np.empty((len(paths), self.design.randomesque), np.int32)
        work = np.full(len(self.bank), -1, np.int32), np.empty(self.design.randomesque)
        search = Search(paths.terms, self.bank.term_item, paths.turns, *rotation, *work, offers)
        rule(search, paths, self)
        return offers
