"""The result of `simulate`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import polars as pl

from scoreband.adaptive.design import Reason
from scoreband.inputs.coding import coding_of
from scoreband.inputs.cohort import cohort_of
from scoreband.inputs.corrections import fitted_to_design
from scoreband.inputs.design import plan_of, with_finite_scores
from scoreband.inputs.population import of_thetas
from scoreband.inputs.workers import cluster_of, workers_of
from scoreband.notes import note
from scoreband.options.declarations import Options
from scoreband.report import methods
from scoreband.report.simulation import finding
from scoreband.results.frames import table_of
from scoreband.results.runs import Enumerated, Run, Sampled
from scoreband.results.study import Study
from scoreband.studies import enumeration, simulation
from scoreband.studies.enumeration import Levels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Study):
    """The results of `scoreband.simulate`. Each table is computed when it is first asked for."""

    _run: Run

    COMMAND: ClassVar = "simulate"
    TITLE: ClassVar = "Study of an adaptive test"
    REPORTED: ClassVar = {
        "overall": "All examinees",
        "conditional": "By ability",
        "pool": "Use of the pool",
        "stops": "Why tests ended",
    }

    @property
    def tables(self) -> list[str]:
        lacks = {"corrections": not self._run.plan.fits, "examinees": self._run.count is None}
        return [name for name in super().tables if not lacks.get(name)]

    @property
    def finding(self) -> str:
        return finding(self, self._run.plan, self._run.count, self._run.at_levels)

    def table(self, name: str = "summary", brief: bool = False) -> pl.DataFrame:
        table = super().table(name)
        has_errors = name in ("summary", "conditional", "overall")
        return table.drop(pl.selectors.ends_with("_se")) if brief and has_errors else table

    @cached_property
    def conditional(self) -> pl.DataFrame:
        """A row for each score and each ability level, or each tenth of a sampled population."""
        return self.summary if self._run.at_levels else self._run.conditional()

    @cached_property
    def overall(self) -> pl.DataFrame:
        """A row for each score, over all examinees."""
        return self._run.overall() if self._run.at_levels else self.summary

    @cached_property
    def exposure(self) -> pl.DataFrame:
        """The share of examinees who see each item, and the share for whom it is eligible."""
        rates = {"exposure": self._run.exposure, "eligibility": self._run.eligibility}
        return pl.DataFrame({"item": self._run.plan.engine.bank.labels, **rates})

    @cached_property
    def pool(self) -> pl.DataFrame:
        """One row on the use of the pool. Overlap is the share of items that two tests share."""
        return pl.DataFrame([simulation.pool_use(self._run.exposure, self._run.count)]).fill_nan(
            None
        )

    @cached_property
    def stops(self) -> pl.DataFrame:
        """The share of tests that end for each reason."""
        reasons = [reason.name.lower() for reason in Reason]
        return pl.DataFrame({"reason": reasons, "share": self._run.reasons}).filter(
            pl.col("share") > 0
        )

    @cached_property
    def corrections(self) -> pl.DataFrame | None:
        """What the debiased score and the calibrated interval were fitted as, if either is used."""
        fits = self._run.plan.fits
        return table_of({}, fits[0].columns) if fits else None

    @cached_property
    def examinees(self) -> pl.DataFrame | None:
        """Each examinee's test length, reason for stopping and scores. None for an exact study."""
        return self._run.examinees() if isinstance(self._run, Sampled) else None

    @cached_property
    def records(self) -> pl.DataFrame | None:
        """Every response, with the interim estimate after it. None for an exact study."""
        return self._run.records() if isinstance(self._run, Sampled) else None

    def plot(self) -> "Figure":
        from scoreband.report.adaptive import draw_simulation

        return draw_simulation(self.conditional, self.exposure)


def simulation_of(options: Options) -> Simulation:
    plan, population = plan_of(options), of_thetas(options)
    engine, prior = plan.engine, plan.engine.design.interim.prior
    levels = np.array(options.thetas) if options.thetas else (population or prior).nodes(3, 13)
    plan = plan._replace(methods=tuple(with_finite_scores(m, levels) for m in plan.methods))
    run: Run
    if options.exact:
        enumeration.check(engine, len(levels))
    methods.note_plan(plan)
    cohort = None if options.exact else cohort_of(options, plan, levels, population)
    with cluster_of(options) as workers:
        plan = plan._replace(methods=fitted_to_design(plan.methods, engine, options, workers))
        if plan.fits:
            note(methods.of_corrections(plan.fits))
        if cohort:
            outcome = simulation.simulate(plan, cohort.simulees, workers)
            codes = coding_of(options).of_bank(engine.bank)
            run = Sampled(plan, cohort, *outcome, workers_of(options), codes)
        else:
            equal = Levels(levels, np.full(len(levels), 1 / len(levels)))
            grid = Levels.over(population) if population else equal
            run = Enumerated(plan, grid, enumeration.enumerate_paths(plan, grid, workers))
            note(f"Exact: summed over all {run.totals.paths[0]:,.0f} response paths.")
    design = engine.design
    used = {"select": design.select, "interim": design.interim.estimator, "level": options.level}
    if design.stop_cuts:
        used["stop_rule"] = design.stop_rule
    if cohort and not cohort.people and not (options.simulees or options.replications):
        count = len(cohort.simulees)
        used |= {"simulees": count} if population else {"replications": count // len(levels)}
    settings = options.to_repeat(**used, estimator=options.estimators, seed=options.seed)
    return Simulation(run.conditional() if run.at_levels else run.overall(), settings, run)
