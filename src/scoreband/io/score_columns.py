"""The columns of a table of scores: how they are named, and what a result declares of them."""

from dataclasses import dataclass
from typing import NamedTuple

from scoreband.io.sheet import Sheet, fold
from scoreband.scales.reporting import LINEAR, RAW, THETA, Rules, Score, reported


class Columns(NamedTuple):
    """One score's. One that is printed without a band has only a value."""

    value: str
    low: str | None = None
    high: str | None = None
    sem: str | None = None


def columns_of(score: Score) -> Columns:
    stem = "classical" if score.kind == "obtained" else score.name
    return Columns(
        score.name, f"{stem}_low", f"{stem}_high", "se" if score == THETA else f"{stem}_sem"
    )


@dataclass(frozen=True)
class Declaration:
    """What a result's columns are, and the method behind them. Reports ask this, never a name."""

    scores: dict[Score, Columns]
    rules: Rules
    interval: str
    level: float
    guaranteed: bool = False  # whether coverage is never below the level
    kept: tuple[str, ...] = ()
    part: str = ""  # the instrument whose columns these are, if the result has several

    def named(self, column: str) -> str:
        return f"{self.part}_{column}" if self.part else column

    def columns(self, score: Score) -> Columns:
        return Columns._make(name and self.named(name) for name in self.scores[score])

    @property
    def status(self) -> str:
        return self.named("status")

    @property
    def performance_level(self) -> str:
        return self.named("performance_level")

    @property
    def reported(self) -> list[Score]:
        return reported(self.scores)

    @property
    def cut_score(self) -> Score | None:
        return self.rules.cut_score(self.scores) if self.rules.cuts else None

    @property
    def clears(self) -> list[str]:
        return [self.named(f"clears_{cut:.10g}") for cut in self.rules.cuts]


class Stored(NamedTuple):
    """A score in a table that was saved, or made by hand."""

    kind: str
    part: str  # the prefix of a subscore's columns
    value: str
    sem: str
    own: bool = True  # False if it is among the columns that were kept from the examinees' file


def stored_scores(sheet: Sheet) -> dict[str, Stored]:
    """A file holds no declaration, so its scores are known by the layout that results have."""
    found, columns = {}, sheet.columns
    by_pattern = any(fold(column).endswith("nitems") for column in columns)
    # In the layout of `intervals`, every score comes before the status.
    by_raw_score = any(map(sheet.find, ("raw_sem", "classical_sem", "kelley_sem")))
    by_raw_score |= [*map(fold, columns[:2])] == ["id", "raw"] and not sheet.find("theta")
    status = sheet.find("status")
    for place, column in enumerate(columns):
        part, last = column[:-5], column[-5:].lower()
        error = sheet.find(f"{column}_sem") or sheet.find(f"{column}_se")
        kind = RAW.kind if fold(column) == "raw" else "table"
        if fold(column) == "kelley" and not sheet.find("raw_sem"):
            kind = "kelley"
        elif last == "theta" and not sheet.find(f"{column}_sem"):
            kind, error = THETA.kind, error or sheet.find(f"{part}se")
        elif last == "scale" and sheet.find(f"{part}theta") and not by_raw_score:
            kind = LINEAR.kind
        elif fold(column) == "score" and not error:
            kind, error = (
                "obtained",
                sheet.find("classical_sem")
                or (None if sheet.find("theta") else sheet.find("se", "sem")),
            )
        if error:
            of_part = kind in (THETA.kind, LINEAR.kind)
            kept = status in columns[:place] if by_raw_score else by_pattern and not of_part
            found[fold(column)] = Stored(kind, part if of_part else "", column, error, not kept)
    return found
