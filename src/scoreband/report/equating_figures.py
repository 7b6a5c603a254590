"""The figure of an equating."""

import polars as pl
from matplotlib.figure import Figure

from scoreband.io.conversions import EQUATED, EQUATED_SE
from scoreband.report import style
from scoreband.report.equating import Account

_NEW = "Raw score on the new form"


def draw_equating(
    summary: pl.DataFrame, distributions: pl.DataFrame | None, account: Account
) -> Figure:
    """The conversion; how far it is from a straight line between the ends; and what it matches."""
    raw, equated = summary["raw"].to_numpy(), summary[EQUATED].to_numpy()
    low, high = account.old_range
    even = low + (raw - raw[0]) * (high - low) / (raw[-1] - raw[0])
    minus = "raw score" if (low, high) == (raw[0], raw[-1]) else "proportional score"
    labels = [(_NEW, "Equated score on the old form"), (_NEW, f"Equated minus {minus}")]
    labels += [] if distributions is None else [("Raw score", "Share of examinees")]
    figure, axes = style.panels(labels, 3)
    for axis, base in zip(axes, (0 * even, even), strict=False):
        axis.plot(raw, even - base, **style.GUIDE)
        axis.plot(raw, equated - base, label="Equated", **style.line(0))
    if EQUATED_SE in summary:
        gaps, reach = equated - even, 2 * summary[EQUATED_SE].to_numpy()
        axes[1].fill_between(raw, gaps - reach, gaps + reach, label="±2 SE", **style.BAND)
    forms = [] if distributions is None else distributions.partition_by("form")
    for index, form in enumerate(forms, 1):
        name, look = f"{form['form'][0].capitalize()} form", style.line(index)
        if "smoothed" in form:
            axes[2].plot(form["raw"], form["share"], ".", color=look["color"], markersize=3)
        shares = form["smoothed" if "smoothed" in form else "share"]
        axes[2].plot(form["raw"], shares, label=name, **look)
    style.legend(figure)
    return figure
