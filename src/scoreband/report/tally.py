"""What a report needs of any number of examinees, gathered a part at a time. It names nobody."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from scoreband.io.conversions import open_end
from scoreband.io.score_columns import Columns, Declaration
from scoreband.io.sheet import number_in
from scoreband.models.arrays import Floats


def number_of(cell: float | str | None) -> float:
    """A scale with cells such as <1 is text."""
    if isinstance(cell, str):
        cell = number_in(cell) if (end := open_end(cell)) is None else end
    return np.nan if cell is None else float(cell)


def numbers_of(frame: pl.DataFrame, columns: Columns) -> list[Floats]:
    """A score and its band's ends; NaN where there are none."""
    found = [
        frame[name].to_numpy() if name else np.full(frame.height, np.nan) for name in columns[:3]
    ]
    return [
        np.array([*map(number_of, x)]) if x.dtype == object else x.astype(np.float64) for x in found
    ]


class Tally:
    def __init__(self, declared: Declaration) -> None:
        self.declared, self.digits = declared, None
        self.score = declared.reported[0]
        levels = [declared.performance_level, *declared.clears] if declared.rules.cuts else []
        self.counts = {name: Counter[Any]() for name in (declared.status, *levels)}
        self.sums = pl.DataFrame()

    def add(self, frame: pl.DataFrame) -> None:
        for name, counts in self.counts.items():
            counts.update(dict(frame[name].alias("value").value_counts().rows()))
        numbers = zip(
            ("value", "low", "high"),
            numbers_of(frame, self.declared.columns(self.score)),
            strict=True,
        )
        frame = pl.DataFrame(dict(numbers)).fill_nan(None).filter(pl.col("value").is_finite())
        if self.digits is None and frame.height:  # a few hundred bins across most of the scores
            spread = np.ptp(np.quantile(frame["value"], [0.01, 0.99])) or 1.0
            self.digits = int(np.clip(np.ceil(1.6 - np.log10(spread)), -9, 9))  # type: ignore[assignment]
        whole = pl.col("low").is_finite() & pl.col("high").is_finite()
        value = pl.col("value")
        sums = frame.group_by(bin=(value * 10.0 ** (self.digits or 0)).round()).agg(
            count=pl.len().cast(pl.Int64),
            total=value.sum(),
            squares=(value**2).sum(),
            bands=whole.sum().cast(pl.Int64),
            below=(pl.col("low") - value).filter(whole).sum(),
            above=(pl.col("high") - value).filter(whole).sum(),
        )
        self.sums = pl.concat([self.sums, sums]).group_by("bin").sum() if self.sums.width else sums

    @property
    def bins(self) -> pl.DataFrame:
        value, bands = pl.col("total") / pl.col("count"), pl.col("bands")
        ends = {
            end: pl.when(bands > 0).then(value + pl.col(side) / bands)
            for end, side in (("low", "below"), ("high", "above"))
        }
        return self.sums.sort("bin").select("count", value=value, **ends)

    def shares(self, name: str) -> pl.DataFrame:
        """Of those who have a value in that column."""
        rows = sorted((key, count) for key, count in self.counts[name].items() if key is not None)
        table = pl.DataFrame(
            rows, [name.removeprefix(self.declared.named("")), "examinees"], orient="row"
        )
        return table.with_columns(
            percent=(100 * pl.col("examinees") / pl.col("examinees").sum()).round(1)
        )
