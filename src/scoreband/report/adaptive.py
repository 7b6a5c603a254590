"""The figure of an adaptive test's study."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from scoreband.report import style

_PANELS = {
    "mean": "Mean score",
    "bias": "Bias",
    "rmse": "RMSE",
    "information": "Information",
    "coverage": "Interval coverage",
    "mean_length": "Mean test length",
    "accuracy": "Placed in the true level",
    "decided": "Stopped as clear",
}


def draw_simulation(conditional: pl.DataFrame, exposure: pl.DataFrame) -> Figure:
    """Each statistic against ability, within two Monte Carlo SEs; and the items' exposure."""
    shown = [name for name in _PANELS if name in conditional and conditional[name].count()]
    if "decided" in shown and not conditional["decided"].sum():
        shown.remove("decided")
    lengths = conditional["mean_length"].to_numpy()
    if np.ptp(lengths) < 1e-6:
        shown.remove("mean_length")
    elif "bias" in shown:
        shown.remove("mean")  # to make room: bias says the same
    labels = [("Theta", _PANELS[name]) for name in shown]
    figure, axes = style.panels([*labels, ("Items, most used first", "Exposure rate")], 3)
    any_on_scale = conditional["bias"].is_not_null().any()
    for index, rows in enumerate(conditional.partition_by("estimator")):
        rows, label = rows.sort("theta").gather_every(1 + rows.height // 300), rows["estimator"][0]
        theta, look = rows["theta"].to_numpy(), style.line(index, rows.height < 16)
        for name, axis in zip(shown, axes, strict=False):
            other_scale = name == "mean" and any_on_scale and rows["bias"].is_null().all()
            if other_scale or (name in ("mean_length", "decided") and index):
                continue
            values = rows[name].to_numpy()
            axis.plot(theta, values, label=label, **look)
            if f"{name}_se" in rows.columns:
                margin = 2 * rows[f"{name}_se"].to_numpy()
                axis.fill_between(
                    theta, values - margin, values + margin, color=look["color"], alpha=0.15, lw=0
                )
    if "bias" in shown:
        axes[shown.index("bias")].axhline(0, **style.GUIDE)
    rates = exposure["exposure"].sort(descending=True).to_numpy()
    axes[-1].stairs(rates, fill=True, color="0.45")
    axes[-1].set_xlim(0, len(rates))
    style.legend(figure)
    return figure
