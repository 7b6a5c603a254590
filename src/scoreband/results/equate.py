"""The result of `equate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
import polars as pl

from scoreband.calibration import equating, irt_equating, smoothing
from scoreband.calibration.equating import Distribution, Equated
from scoreband.errors import InputError
from scoreband.inputs import equated_banks
from scoreband.inputs.fixed_test import conversion_of
from scoreband.inputs.form_scores import check_table, counts_of
from scoreband.io.conversions import EQUATED, EQUATED_SE
from scoreband.models.arrays import Floats
from scoreband.notes import note
from scoreband.options.declarations import Options
from scoreband.report import equating as words
from scoreband.results.equated_table import scale_columns, scale_names
from scoreband.results.frames import by_form, floats, frame_of
from scoreband.results.study import Study
from scoreband.scales.conversion import Conversion
from scoreband.scales.reporting import Linear

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WHOLE = 1e-8  # an equated score this near a raw score is that score, and passes its cuts


@dataclass(frozen=True, eq=False, repr=False)
class Equating(Study):
    """The results of `scoreband.equate`. It can be given as `scale=`, as its summary can."""

    moments: pl.DataFrame | None  # of each form's raw scores, and of the equated ones
    distributions: pl.DataFrame | None  # each form's share at each raw score
    thetas: pl.DataFrame | None  # at which each raw score is the new form's true score
    _account: words.Account

    COMMAND: ClassVar = "equate"
    TITLE: ClassVar = "Equating two forms"
    REPORTED: ClassVar = {"summary": "The new form's conversion table", "moments": "Raw scores"}

    def __getitem__(self, column: str) -> pl.Series:
        return self.summary[column]

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.summary.__arrow_c_stream__(requested_schema)

    @property
    def finding(self) -> str:
        return words.finding(self._account, self.summary)

    def plot(self) -> "Figure":
        from scoreband.report.equating_figures import draw_equating

        return draw_equating(self.summary, self.distributions, self._account)


class _Found(NamedTuple):
    """Raw scores count from 0, and pairs are the new form's and the old's."""

    equated: Equated
    lowest: tuple[int, int]
    old_top: int
    remarks: list[str]
    observed: tuple[Distribution, Distribution] | None = None
    smoothed: tuple[Distribution, Distribution] | None = None
    thetas: Floats | None = None
    unlinked: Linear | None = None


def _by_model(options: Options, table: Conversion | None) -> _Found:
    forms = equated_banks.forms_of(options)
    (new, old), lowest = forms.banks, forms.lowest
    if table:
        check_table(table, lowest[1], old.top_score)
    unlinked = equated_banks.remaining_link(new, old)
    if options.method == "true-score":
        thetas, scores = irt_equating.by_true_score(new, old)
        remarks = words.of_asymptotes(irt_equating.asymptotes(new), new.top_score, lowest[0])
        return _Found(
            Equated(scores), lowest, old.top_score, remarks, thetas=thetas, unlinked=unlinked
        )
    nodes, population = equated_banks.nodes_of(options, new, old)
    x, y = map(irt_equating.expected_distribution, forms.banks, nodes)
    remarks = [f"The population, on the banks' scale, is {population}."]
    equated = Equated(equating.equipercentile(x, y).scores)
    return _Found(equated, lowest, old.top_score, remarks, (x, y), unlinked=unlinked)


def _smoothed(observed: Distribution, degree: int, name: str) -> Distribution:
    if fitted := smoothing.loglinear(observed, degree):
        return fitted
    raise InputError(
        f"--smooth={degree} cannot be fitted to the {name} form, whose examinees have "
        f"{np.count_nonzero(observed.shares)} different raw scores. Choose a lower degree."
    )


def _by_groups(options: Options, table: Conversion | None) -> _Found:
    new, old = counts_of(options, table)
    observed, smoothed = (Distribution.of(new.counts), Distribution.of(old.counts)), None
    if degree := options.smooth:
        smoothed = _smoothed(observed[0], degree, "new"), _smoothed(observed[1], degree, "old")
    method = equating.linear if options.method == "linear" else equating.equipercentile
    equated, remarks = method(*smoothed or observed), words.of_groups(*observed, degree)
    if np.isnan(observed[0].size + observed[1].size):
        note("Some counts are not whole, so the sample's size is unknown and there is no SE.")
        equated = Equated(equated.scores)
    lowest = new.lowest, old.lowest
    return _Found(equated, lowest, len(old.counts) - 1, remarks, observed, smoothed)


def _distributions(found: _Found) -> pl.DataFrame | None:
    if not found.observed:
        return None
    frames = {}
    for place, (name, form) in enumerate(zip(("new", "old"), found.observed, strict=True)):
        raw = pl.Series("raw", form.scores + found.lowest[place]).cast(pl.Int32)
        fitted = [floats("smoothed", found.smoothed[place].shares)] if found.smoothed else []
        frames[name] = pl.DataFrame([raw, floats("share", form.shares), *fitted])
    return by_form("form", frames)


def _moments(found: _Found, degree: int | None) -> pl.DataFrame | None:
    if not found.observed:
        return None
    (new, old), (low, old_low) = found.observed, found.lowest
    each = {
        "new": (new, new.scores + low),
        "old": (old, old.scores + old_low),
        "equated": (new, found.equated.scores + old_low),
    }
    rows = [
        {"form": name, "n": form.size} | form.moments(values)._asdict()
        for name, (form, values) in each.items()
    ]
    if found.smoothed and degree:
        for row, form, fitted in zip(rows, found.observed, found.smoothed, strict=False):
            row.update(
                chi_square=smoothing.deviance(form, fitted), df=len(form.shares) - degree - 1
            )
    return pl.DataFrame(rows).fill_nan(None).with_columns(pl.col("n").cast(pl.Int64))


def equating_of(options: Options) -> Equating:
    if options.method is None:
        raise InputError(
            "Say how to equate. For two banks on one scale, add --method=true-score or "
            "--method=observed-score; for two groups' scores, --method=equipercentile or "
            "--method=linear."
        )
    table = None if options.scale is None else conversion_of(options)[0]
    by_model = options.method in ("true-score", "observed-score")
    found = (_by_model if by_model else _by_groups)(options, table)
    (scores, se), (lowest, old_lowest) = found.equated, found.lowest
    scores = np.where(np.abs(scores - scores.round()) < _WHOLE, scores.round(), scores)
    raw = pl.Series("raw", np.arange(len(scores)) + lowest, pl.Int32)
    columns = [raw, floats(EQUATED, scores + old_lowest)]
    columns += [] if se is None else [floats(EQUATED_SE, se)]
    columns += scale_columns(table, scores) if table else []
    account = words.Account(
        options.method,
        (old_lowest, old_lowest + found.old_top),
        (found.smoothed or found.observed or [None])[0],
        scale_names(table) if table else [],
        found.remarks,
        found.unlinked,
    )
    return Equating(
        frame_of(columns),
        options.to_repeat(),
        _moments(found, options.smooth),
        _distributions(found),
        None if found.thetas is None else pl.DataFrame([raw, floats("theta", found.thetas)]),
        account,
    )
