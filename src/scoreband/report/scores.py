"""The figures of score tables, of examinees' scores and of item banks."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from scoreband.io.score_columns import Declaration
from scoreband.models.arrays import Floats
from scoreband.report import style
from scoreband.report.tally import numbers_of
from scoreband.scales.reporting import RAW


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def draw_table(table: pl.DataFrame, declared: Declaration) -> Figure:
    """Each score and its band against the raw score."""
    some, raw = slice(None, None, 1 + table.height // 500), table[RAW.name].to_numpy()
    figure, axes = style.panels([("Raw score", score.name) for score in declared.scores], 3)
    for score, axis in zip(declared.scores, axes, strict=True):
        value, low, high = (_finite(x)[some] for x in numbers_of(table, declared.columns(score)))
        axis.fill_between(raw[some], low, high, label="Band", **style.BAND)
        axis.plot(raw[some], value, label="Score", **style.line(0))
        for cut in declared.rules.cuts if score == declared.cut_score else ():
            axis.axhline(cut, label="Cut", **style.CUT)
    style.legend(figure)
    return figure


def draw_scores(bins: pl.DataFrame, name: str, cuts: Sequence[float]) -> Figure:
    """From the columns value, count, and the mean low and high ends of the bands there."""
    banded = bins["low"].is_not_null().any()
    labels = [(name, "Examinees"), (name, "Band, less the score")]
    figure, axes = style.panels(labels if banded else labels[:1], 2)
    value, count = bins["value", "count"].to_numpy().T
    if 1 < len(value) <= 61 and np.ptp(value) < 150 * np.diff(value).min():
        axes[0].bar(
            value, count, min(0.85 * np.diff(value).min(), np.ptp(value) / 12), color="0.55"
        )
    else:
        axes[0].hist(value, int(np.clip(count.sum() ** 0.5, 5, 40)), weights=count, color="0.55")
    if banded:
        low, high = (_finite(bins[end].to_numpy()) - value for end in ("low", "high"))
        if len(value) > 61:
            axes[1].fill_between(value, low, high, **style.BAND)
        else:
            axes[1].vlines(value, low, high, **style.line(0))
        axes[1].axhline(0, **style.GUIDE)
    for axis in axes:
        for cut in cuts:
            axis.axvline(cut, label="Cut", **style.CUT)
    if cuts:
        style.legend(figure)
    return figure


def draw_bank(locations: Floats, slopes: Floats, thetas: Floats, information: Floats) -> Figure:
    labels = [
        ("Difficulty, or mean step", "Slope (logistic, D = 1)"),
        ("Theta", "Information of all items"),
    ]
    figure, axes = style.panels(labels, 2)
    some = slice(None, None, 1 + len(slopes) // 2000)
    axes[0].plot(locations[some], slopes[some], ".", color="0.25", markersize=4)
    axes[1].plot(thetas, information, **style.line(0))
    return figure
