"""The new form's conversion table: the old form's, read at each equated score."""

import numpy as np
import polars as pl

from scoreband.io.conversions import EQUATED, printed_like
from scoreband.io.sheet import fold
from scoreband.models.arrays import Floats
from scoreband.notes import note
from scoreband.results.frames import floats
from scoreband.scales.conversion import Conversion


def scale_names(table: Conversion) -> list[str]:
    """An old table that was itself equated may have no scale but an earlier form's raw score."""
    return [f"earlier_{name}" if fold(name) == EQUATED else name for name in table.names]


def scale_columns(table: Conversion, equated: Floats) -> list[pl.Series]:
    """`equated` counts from the table's first row. Beyond its ends, the end rows apply."""
    columns, rows = [], np.arange(table.top + 1)
    scales = zip(scale_names(table), table.names, table.interpolate(equated), strict=True)
    for place, (name, own, values) in enumerate(scales):
        if cells := table.printed.get(own):
            columns.append(pl.Series(name, printed_like(cells, values)))
        else:
            columns.append(floats(name, values))
        if table.sems is not None and not np.isnan(table.sems[place]).all():
            columns.append(floats(f"{name}_sem", np.interp(equated, rows, table.sems[place])))
            note(f"{name}_sem is the old form's SEM, which holds if the forms are equally precise.")
    reached = np.floor(equated).clip(0, table.top).astype(np.intp)
    for name, labels in table.labels.items():
        columns.append(pl.Series(name, [labels[row] for row in reached]))
        note(f"{name} is that of the highest old raw score that the equated score reaches.")
    return columns
