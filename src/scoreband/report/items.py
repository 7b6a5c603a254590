"""Figures of item analysis and calibration."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from scoreband.models.arrays import Ints
from scoreband.report import style

if TYPE_CHECKING:
    from scoreband.calibration.fit import Curve

_MOST_CURVES, _COLUMNS = 120, 5
_MOST_LABELS = 12


def draw_analysis(items: pl.DataFrame) -> Figure:
    """Each item's correlation with the rest against its mean. Flagged ones are named."""
    figure, (axis,) = style.panels([("Mean score", "Correlation with the rest")], 1)
    figure.set_size_inches(7, 4.2)
    shown = items.drop_nulls("item_rest")
    for index, (label, is_flagged) in enumerate((("No flag", False), ("Flagged", True))):
        rows = shown.filter(pl.col("flag").is_not_null() == is_flagged)
        axis.plot(rows["mean"], rows["item_rest"], label=label, **style.dots(index, 5))
    for name, mean, correlation in rows["item", "mean", "item_rest"].head(_MOST_LABELS).rows():
        axis.annotate(
            style.plain(name), (mean, correlation), (5, 0), textcoords="offset points", va="center"
        )
    axis.axhline(0, **style.GUIDE)
    axis.margins(x=0.1)
    style.legend(figure)
    return figure


def draw_curves(curve: "Curve", fit: pl.DataFrame, tops: Ints) -> Figure:
    """Each item's mean score against theta: the model's, and the responses' at the nodes."""
    shown = np.arange(len(fit))
    if len(fit) > _MOST_CURVES:
        worst = fit["flag"].is_not_null().to_numpy() + np.abs(fit["posterior_infit"].to_numpy() - 1)
        shown = np.sort(np.argsort(-worst)[:_MOST_CURVES])
    figure, axes = style.panels([("", "")] * len(shown), _COLUMNS)
    rows = -(-len(shown) // _COLUMNS)
    figure.set_size_inches(2.1 * min(len(shown), _COLUMNS) + 0.8, 1.6 * rows + 1)
    spread = curve.counts.sum(axis=0)
    seen = np.flatnonzero(spread > 1e-3 * spread.max())
    nodes, every = slice(seen[0], seen[-1] + 1), 1 + len(seen) // 16
    for item, axis in zip(shown.tolist(), axes, strict=True):
        name, flag = fit["item", "flag"].row(item)
        axis.plot(curve.thetas[nodes], curve.model[item, nodes], label="Model", **style.line(0))
        points = seen[::every][curve.counts[item, seen[::every]] >= 3]
        axis.plot(
            curve.thetas[points], curve.observed[item, points], label="Responses", **style.dots(1)
        )
        axis.set_title(style.plain(f"{name[:18]} ({flag})" if flag else name[:26]), fontsize=9, y=1)
        axis.set(ylim=(-0.05 * tops[item], 1.05 * tops[item]), yticks=[0, tops[item]])
        axis.locator_params("x", nbins=4)
    figure.supxlabel(
        "Theta" if len(shown) == len(fit) else f"Theta; the {len(shown)} items that fit worst"
    )
    figure.supylabel("Mean score")
    style.legend(figure)
    return figure
