"""The result of `change`: each examinee's difference between two occasions, on every score."""

from typing import Any

import numpy as np
import polars as pl

from scoreband.inputs.saved_scores import (
    Occasion,
    kept_column,
    matched,
    read_occasions,
    shared_scores,
)
from scoreband.io.score_columns import Columns, Declaration
from scoreband.models.arrays import Flags, Ints
from scoreband.notes import log, notes_wanted
from scoreband.options.declarations import Options
from scoreband.report import findings
from scoreband.results.frames import STATUSES, floats, frame_of, to_pandas, without
from scoreband.results.writing import count_statuses, deliver_table, note_statuses
from scoreband.scales.reporting import Banded, Rules, Score
from scoreband.studies.change import difference

_NAMES = [*STATUSES, "only_before", "only_after", "repeated"]
_STATUSES = pl.Series("status", _NAMES, pl.Enum(_NAMES))


def _side(occasion: Occasion, key: str, rows: Ints) -> tuple[Banded, Ints]:
    """Scores and status codes, with a last row of nothing for those who were not there."""
    sheet, codes = occasion.sheet, np.zeros(len(occasion.sheet), np.int64)
    if column := sheet.find(f"{occasion.scores[key].part}status"):
        cells = sheet.series(column)
        words = cells if cells.dtype == pl.Enum else sheet.text(column).str.to_lowercase()
        codes = words.cast(_STATUSES.dtype, strict=False).to_physical().fill_null(0).to_numpy()
    value, _, _, sem = occasion.band(key)
    value, sem, codes = (
        np.append(x, none)[rows] for x, none in ((value, np.nan), (sem, np.nan), (codes, 0))
    )
    return Banded(value, value, value, sem), codes


def _columns(
    occasions: list[Occasion], key: str, pairs: pl.DataFrame, level: float
) -> list[pl.Series]:
    rows = [pairs[side].cast(pl.Int64).fill_null(-1).to_numpy() for side in ("before", "after")]
    (before, first), (after, second) = (
        _side(one, key, some) for one, some in zip(occasions, rows, strict=True)
    )
    found = difference(before, after, level)

    def said(word: str) -> Flags:
        return np.asarray((first == _NAMES.index(word)) | (second == _NAMES.index(word)))

    reasons = [
        ("invalid", pairs["id"].is_null().to_numpy()),
        ("repeated", pairs["repeated"].fill_null(False).to_numpy()),
        ("only_before", rows[1] < 0),
        ("only_after", rows[0] < 0),
        ("invalid", said("invalid")),
        ("unbounded", said("unbounded") | np.isinf(before.value) | np.isinf(after.value)),
        ("no_responses", said("no_responses")),
        ("incomplete", said("incomplete")),
        ("undefined", np.isnan(found["se"])),
        ("zero_width", np.isnan(found["z"])),
        ("at_bound", said("at_bound")),
    ]
    codes = np.select([test for _, test in reasons], [_NAMES.index(word) for word, _ in reasons])
    reliable = pl.Series("reliable", (found["difference_low"] > 0) | (found["difference_high"] < 0))
    numbers = [floats(*column) for column in found.items()]
    return [*numbers, without(reliable, np.isnan(found["z"])), _STATUSES.gather(codes)]


def deliver_change(options: Options) -> Any:
    """Where there are several scores, the columns of each but the whole test's take its name."""
    occasions = read_occasions(options)
    keys, pairs = shared_scores(occasions, options.column), matched(occasions, options.id_column)
    columns, found = [pairs["id"]], []
    shown = {
        Score("difference", "linear"): Columns(
            "difference", "difference_low", "difference_high", "se"
        )
    }
    for key in keys:
        score, own = occasions[0].scores[key], _columns(occasions, key, pairs, options.level)
        part = score.part.rstrip("_") if score.kind in ("theta", "linear") else score.value
        declared = Declaration(
            shown, Rules(), "wald", options.level, part=part if len(keys) > 1 else ""
        )
        columns += [column.alias(declared.named(column.name)) for column in own]
        if notes_wanted():
            sure, judged = own[2].filter(own[-2]), own[-2].count()
            found.append(
                (
                    declared,
                    findings.of_change(
                        score.value,
                        int((sure > 0).sum()),
                        int((sure < 0).sum()),
                        judged,
                        options.level,
                    ),
                )
            )
            log.info(found[-1][1])
            note_statuses("Rows", count_statuses(own[-1]))
    frame = frame_of(
        [*columns, *(kept_column(occasions, name, pairs) for name in dict.fromkeys(options.keep))]
    )
    deliver_table(frame, options, lambda tell: tell.of_change(frame, found))
    return to_pandas(frame, {}) if occasions[0].from_pandas else frame
