"""Two tables of scores: which scores they share, and whose rows belong together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from scoreband.errors import InputError
from scoreband.inputs.files import source_of
from scoreband.io.conversions import open_end
from scoreband.io.layout import Expect
from scoreband.io.score_columns import Stored, stored_scores
from scoreband.io.sheet import ROW_NAMES, UNREADABLE, Sheet, fold, listing, number_in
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
    from_pandas: bool

    def numbers(self, column: str) -> Floats:
        sheet, cells = self.sheet, self.sheet.series(column)
        sheet.check_marks(column)
        found = sheet.block([column], _INFINITE)(slice(None))[:, 0].astype(np.float64)
        for row in np.flatnonzero(found == UNREADABLE) if cells.dtype == pl.String else ():
            if (cell := cells[int(row)].strip().lower())[:1] in "<>" and open_end(cell) is not None:
                found[row] = (
                    -np.inf if cell[0] == "<" else np.inf
                )  # it could be any distance beyond
            elif cell not in _INFINITE:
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


def _two_of(sheet: Sheet, name: str, wanted: tuple[str, ...]) -> list[Sheet]:
    """The rows of the earlier and of the later occasion."""
    column = sheet.need(name, "--occasion-column")
    cells = sheet.text(column).alias("occasion")
    if cells.has_nulls():
        raise sheet.fault(cells.is_null().arg_true()[0], column, "is no occasion. Fill it in.")
    every = cells.unique(maintain_order=True).to_list()
    if len({*map(str.casefold, wanted)}) != 2 or len(wanted) != 2:
        raise InputError(f"Name the earlier and the later of {listing(every)}, as --occasions=A,B.")
    sheets = []
    for occasion in wanted:
        number = number_in(occasion)
        same = [
            c
            for c in every
            if c.casefold() == occasion.casefold()
            or (number is not None and number_in(c) == number)
        ]
        if not same:
            raise InputError(
                f"{sheet.source} has no {column} {occasion!r}. Set --occasions to two of "
                f"{listing(every)}."
            )
        rows = cells.is_in(same).arg_true().to_numpy()
        sheets.append(replace(sheet.take(rows), source=f"{sheet.source}, {column} {occasion!r}"))
    if others := len(sheet) - sum(map(len, sheets)):
        note(f"Rows of other occasions, which are not compared: {others:,}.")
    return sheets


def read_occasions(options: Options) -> list[Occasion]:
    name = options.id_column or "id"
    (before, after) = options.files
    column = options.occasion_column
    if (after is None) != bool(column):
        raise InputError("Give two tables; or one, with --occasion-column and --occasions.")
    expect = Expect([name, "theta", "se", "raw", "score", "status", *options.keep], None, [name])
    first = source_of(before, "the scores" if column else "the scores before", options).whole(
        expect
    )
    if column:
        sheets = _two_of(first, column, options.occasions)
    else:
        sheets = [first, source_of(after, "the scores after", options).whole(expect)]
    return [Occasion(sheet, stored_scores(sheet), first.pandas is not None) for sheet in sheets]


def kept_column(occasions: list[Occasion], name: str, pairs: pl.DataFrame) -> pl.Series:
    """One value for each row of `matched`, from whichever occasion has it."""
    sides = zip(
        (occasion.sheet for occasion in occasions), (pairs["before"], pairs["after"]), strict=True
    )
    found = [
        (sheet, c, rows)
        for sheet, rows in sides
        if (c := name if name in sheet.columns else sheet.find(name))
    ]
    column = found[0][1] if found else occasions[0].sheet.need(name, "--keep")
    texts = [sheet.text(c).gather(rows) for sheet, c, rows in found]
    if len(differ := (texts[0] != texts[-1]).arg_true()):
        sheet, _, rows = found[-1]
        problem = "differs from the earlier occasion's. Correct it, or leave it out of --keep."
        raise sheet.fault(rows[differ[0]], found[-1][1], problem)
    cells = [sheet.written(c).gather(rows) for sheet, c, rows in found]
    first, last = (
        (cells[0], cells[-1]) if cells[0].dtype == cells[-1].dtype else (texts[0], texts[-1])
    )
    return first.zip_with(texts[0].is_not_null(), last).alias(column)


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
    names = [id_name or sheet.find("id") or sheet.find(ROW_NAMES) or "id" for sheet in sheets]
    ids = [
        s.text(s.need(name, "--id-column")).alias("id")
        for s, name in zip(sheets, names, strict=True)
    ]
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
