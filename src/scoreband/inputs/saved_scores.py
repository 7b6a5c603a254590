"""Two tables of scores: which scores they share, and whose rows belong together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.inputs.files import source_of
from scoreband.io.layout import Expect
from scoreband.io.score_columns import Stored, stored_scores
from scoreband.io.sheet import UNREADABLE, Sheet, fold, listing
from scoreband.models.arrays import Floats
from scoreband.notes import note
from scoreband.options.declarations import Options
from scoreband.scales.reporting import Banded
from scoreband.studies import change

_INFINITE = {"inf": 1e300, "-inf": -1e300}  # as ML scores are written; stand-ins while reading
_SAMPLE = 500  # rows that are enough to tell a scale by


class Occasion(NamedTuple):
    sheet: Sheet
    scores: dict[str, Stored]

    def numbers(self, column: str) -> Floats:
        sheet, cells = self.sheet, self.sheet.series(column)
        sheet.check_marks(column)
        found = sheet.block([column], _INFINITE)(slice(None))[:, 0].astype(np.float64)
        for row in np.flatnonzero(found == UNREADABLE) if cells.dtype == pl.String else ():
            if cells[int(row)].strip().lower() not in _INFINITE:
                raise sheet.fault(int(row), column, "is not a score. Correct it.")
        return np.where(np.abs(found) >= 1e300, np.copysign(np.inf, found), found)

    def band(self, key: str, with_ends: bool = False) -> Banded:
        sheet, stored = self.sheet, self.scores[key]
        errors = sheet.numbers(stored.sem)
        if len(bad := np.flatnonzero((errors < 0) | (errors == UNREADABLE))):
            raise sheet.fault(bad[0], stored.sem, "is not a standard error. Correct it.")
        ends = (
            sheet.find(f"{stored.value}_{end}") if with_ends else None for end in ("low", "high")
        )
        low, high = (self.numbers(end) if end else np.full(len(sheet), np.nan) for end in ends)
        return Banded(self.numbers(stored.value), low, high, errors)


def read_occasions(options: Options) -> list[Occasion]:
    name = options.id_column or "id"
    expect = Expect([name, "theta", "se", "raw", "score", "status"], None, [name])
    sources = zip(options.files, ("the scores before", "the scores after"), strict=True)
    sheets = [source_of(*source, options).whole(expect) for source in sources]
    return [Occasion(sheet, stored_scores(sheet)) for sheet in sheets]


def _is_reported(score: Stored, among: list[Stored]) -> bool:
    """Raw scores and thetas are steps towards a scale, and Kelley's is an estimate of the score."""
    later = {
        "raw": ("theta", "linear", "table"),
        "theta": ("linear", "table"),
        "kelley": ("obtained",),
    }
    return not any(
        other.kind in later.get(score.kind, ()) and other.part == score.part for other in among
    )


def shared_scores(occasions: list[Occasion], chosen: str | None) -> list[str]:
    """Every reported score that both have; or the one that is chosen."""
    before, after = (occasion.scores for occasion in occasions)
    sources = " and ".join(occasion.sheet.source for occasion in occasions)
    shared = {key: score for key, score in before.items() if key in after}
    own = {key: score for key, score in shared.items() if score.own and after[key].own}
    if not (shared if chosen else own):
        raise InputError(
            f"{sources} have no score in common with its standard error, such as theta and se, or "
            "scale and scale_sem. Give results of 'scoreband score' or 'scoreband intervals'."
        )
    if chosen and fold(chosen) not in shared:
        raise InputError(f"Set --column to one of {listing(s.value for s in shared.values())}.")
    keys = [key for key in own if _is_reported(own[key], [*own.values()])]
    keys = [fold(chosen)] if chosen else keys
    if not chosen and (
        lone := [s.value for key, s in (before | after).items() if s.own and key not in shared]
    ):
        note(f"On one occasion only, and so not compared: {listing(lone)}.")
    samples = [
        one._replace(sheet=replace(one.sheet, data=one.sheet.data[:_SAMPLE])) for one in occasions
    ]
    for key in keys:
        if cause := _other_scales(samples, key, bool(chosen)):
            raise InputError(f"{before[key].value!r} is on other scales in {sources}: {cause}.")
    return keys


def _other_scales(occasions: list[Occasion], key: str, chosen: bool) -> str | None:
    """What shows it, if anything. Signs that equated forms could also give yield to a choice."""

    def bands(name: str) -> list[Banded]:
        return [one.band(name, True) for one in occasions if name in one.scores]

    score, scales = occasions[0].scores[key], bands(key)
    thetas, raws = bands(fold(f"{score.part}theta")), bands("raw")
    if score.kind != "theta" and len(thetas) == 2 and change.on_other_lines(thetas, scales):
        return "it is another function of theta in each. Score both alike, or add --column=theta"
    if chosen or len(raws) < 2:
        return None
    lengths = {*map(change.binomial_length, raws)}
    if score.kind == "raw" and len(lengths - {None}) > 1:
        return "the tests differ in length. Give both a common --scale"
    relined = len(lengths) == 1 and not thetas and change.on_other_lines(raws, scales)
    if score.kind == "table" and (relined or change.converted_apart(raws, scales)):
        return (
            "it is another function of the raw score in each. Score both alike, or if these are "
            "two forms on one scale, name it with --column"
        )
    return None


def _by_row_alone(sheets: list[Sheet], ids: list[pl.Series]) -> bool:
    """Whether pandas frames whose indexes tell them apart have only row numbers as ids."""
    first, second = (sheet.pandas for sheet in sheets)
    shorter = min(map(len, sheets))
    if first is None or second is None or first.index[:shorter].equals(second.index[:shorter]):
        return False
    return all(
        some.equals(pl.int_range(1, len(some) + 1, eager=True).cast(pl.String)) for some in ids
    )


def matched(occasions: list[Occasion], id_name: str | None) -> pl.DataFrame:
    """id, each occasion's row, and whether the id is repeated. Such a one is matched to nothing."""
    sheets = [occasion.sheet for occasion in occasions]
    ids = [sheet.text(sheet.need(id_name or "id", "--id-column")).alias("id") for sheet in sheets]
    if not id_name and _by_row_alone(sheets, ids):
        raise InputError(
            "The ids are only row numbers, and the two frames' indexes differ. Name the index "
            "before scoring, so that it is the id; or add --id-column=id to match by row."
        )
    again = pl.concat([some.filter(some.is_duplicated()) for some in ids])
    repeated = pl.col("id").is_in(again.implode()) if len(again) else pl.lit(False)
    left, right = (
        some.to_frame().with_row_index(name).with_columns(key=pl.when(~repeated).then("id"))
        for name, some in zip(("before", "after"), ids, strict=True)
    )
    both = left.join(right, on="key", how="full", maintain_order="left_right")
    return both.select("before", "after", id=pl.coalesce("id", "id_right")).with_columns(
        repeated=repeated
    )
