"""`--individual`: a page for each examinee, made from their own row alone."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from scoreband.bands.classical import KELLEY, OBTAINED
from scoreband.io.score_columns import Declaration
from scoreband.report import pages
from scoreband.report.methods import percent
from scoreband.report.tally import number_of
from scoreband.scales.reporting import Score

_MEANINGS = {
    "confidence": "The band runs {span}. If the test could be taken many times over, {about} "
    "{level} of the bands made in this way would hold the examinee's true score.",
    "credible": "The band runs {span}. Given these results, and the spread of ability that was "
    "assumed beforehand, the probability that the examinee's true score is in it is {about} "
    "{level}.",
    "kelley": "Kelley's band runs {span}. Of the people in the norm group who get this score, "
    "{about} {level} have a true score in it.",
}
_STATUSES = {
    "no_responses": "There is no score, because no responses were recorded.",
    "incomplete": "There is no score, because too many items were not answered.",
    "invalid": "There is no score, because the record has an entry that is not valid.",
    "unbounded": "These responses are at the limit of what the test can measure.",
    "at_bound": "This score is at the limit of those that are reported.",
    "undefined": "The method gives no score, or no band, for these responses.",
}
_NAMES = {
    "raw": "Raw score",
    "theta": "Ability (theta)",
    "linear": "Scale score",
    "obtained": "Score",
    "kelley": "Kelley's estimate of the true score, which allows for the norm group's mean",
    "sum": "Weighted sum",
}


class _Wording(NamedTuple):
    declared: Declaration
    score: Score

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.declared.rules.cuts if self.score == self.declared.cut_score else ()

    @property
    def banded(self) -> Score:
        """Whose band is shown. An obtained score that has none of its own has Kelley's."""
        return (
            KELLEY if self.score == OBTAINED and self.declared.interval == "kelley" else self.score
        )

    def number(self, value: float, width: float) -> str:
        """As the programme rounds; or else to what a band of this width can bear."""
        digits = self.declared.rules.digits if self.score in self.declared.reported else None
        if digits is None:
            coarse = width > 5 and (width < math.inf or abs(value) >= 10)
            digits = 0 if value.is_integer() else 1 if coarse else 2
            # 54.96 must not be shown as 55.0 beside a cut of 55.
            sides = [(value > cut) - (value < cut) for cut in self.cuts]
            while digits < 6 and any(
                side != (round(value, digits) > cut) - (round(value, digits) < cut)
                for side, cut in zip(sides, self.cuts, strict=True)
            ):
                digits += 1
        return f"{value:z.{max(digits, 0)}f}"

    def meaning(self, low: float, high: float) -> str:
        ends = [self.number(end, high - low) for end in (low, high) if math.isfinite(end)]
        if low == high or not ends:
            return (
                "The method gives no useful band here. That does not make the score free of error."
            )
        way = "upwards" if math.isfinite(low) else "downwards"
        span = f"from {ends[0]} to {ends[1]}" if len(ends) > 1 else f"from {ends[0]} {way}"
        kind = "credible" if self.declared.interval == "credible" else "confidence"
        about = "at least" if self.declared.guaranteed else "about"
        level = percent(self.declared.level)
        return _MEANINGS.get(self.banded.kind, _MEANINGS[kind]).format(
            span=span, about=about, level=level
        )

    def levels(self, row: dict[str, Any]) -> Iterator[str]:
        if self.score != self.declared.cut_score or row[self.declared.performance_level] is None:
            return
        sides = [row[name] for name in self.declared.clears]
        level = row[self.declared.performance_level]
        first, last = 1 + sides.count("above"), 1 + len(sides) - sides.count("below")
        band = "The band reaches" if self.banded == self.score else "The score and its band reach"
        reach = f" {band} from level {first} to level {last}, so the level is not certain."
        if None in sides or row[self.declared.status] == "zero_width":
            reach = ""
        elif first == last:
            reach = f" The whole band is in level {first}."
        yield f"The score is in performance level {level} of {len(sides) + 1}.{reach}"

    def drawing(self, value: float, low: float, high: float) -> dict[str, Any] | None:
        """Its axis depends on the cuts and this band, and so on nobody else."""
        cuts = self.cuts
        known = [x for x in (value, low, high, *cuts) if math.isfinite(x)]
        if not known or (not cuts and not low < high):
            return None
        margin = 0.2 * (max(known) - min(known)) or 1.0
        start, stop = min(known) - margin, max(known) + margin

        def at(x: float) -> float:
            return round(640 * (min(max(x, start), stop) - start) / (stop - start), 1)

        ends = ((low, -6, "end"), (high, 6, "start"))
        return {
            "levels": [
                (a, b, f"Level {n}" if cuts else "")
                for n, (a, b) in enumerate(pairwise(map(at, (start, *cuts, stop))), 1)
            ],
            "cuts": [(at(cut), f"{cut:.10g}") for cut in cuts],
            "band": (at(low), at(high)) if low < high else None,
            "ends": [
                (at(x) + gap, side, self.number(x, high - low))
                for x, gap, side in ends
                if low < high and math.isfinite(x)
            ],
            "score": at(value) if math.isfinite(value) else None,
        }

    def part(self, row: dict[str, Any]) -> dict[str, Any]:
        cells = [row[name] if name else None for name in self.declared.columns(self.banded)[:3]]
        centre, low, high = map(number_of, cells)
        value = number_of(row[self.declared.columns(self.score).value])
        name, shown = _NAMES.get(self.score.kind, self.score.name), cells[0]
        if not isinstance(shown, str):
            shown = self.number(value, high - low) if math.isfinite(value) else ""
        status = _STATUSES.get(row[self.declared.status])
        sentences = [status, self.meaning(low, high) if low <= high else None, *self.levels(row)]
        if self.banded != self.score and math.isfinite(centre):
            estimate = self.number(centre, high - low)
            sentences.append(
                f"The band is around {estimate}, an estimate of the true score that allows for "
                "the norm group's mean."
            )
        return {
            "name": f"{self.declared.part}: {name}" if self.declared.part else name,
            "score": shown,
            "drawing": None if math.isnan(value) else self.drawing(value, low, high),
            "sentences": filter(None, sentences),
        }


def _pages(frame: pl.DataFrame, declared: list[Declaration]) -> Iterator[dict[str, Any]]:
    scores = [
        _Wording(one, score)
        for one in declared
        for score in dict.fromkeys(filter(None, [*one.reported, one.cut_score]))
        if score != KELLEY or one.interval != "kelley"
    ]
    for row in frame.iter_rows(named=True):
        who = [("ID", row["id"]), *((name, row[name]) for name in declared[0].kept)]
        parts = [score.part(row) for score in scores if row[score.declared.status]]
        yield {"who": [(name, "" if cell is None else cell) for name, cell in who], "parts": parts}


def together(frame: pl.DataFrame, declared: list[Declaration]) -> Iterator[bytes]:
    """One file, which prints a page for each."""
    return pages.encoded("individual", title="Score report", pages=_pages(frame, declared))


def apart(frame: pl.DataFrame, declared: list[Declaration]) -> Iterator[tuple[str, bytes]]:
    """A file for each, named by row and id."""
    for number, page in enumerate(_pages(frame, declared), 1):
        name = re.sub(r"[^\w-]+", "_", str(page["who"][0][1]))[:40]
        content = pages.encoded("individual", title="Score report", pages=[page])
        yield f"{number:0{len(str(frame.height))}}-{name}.html", b"".join(content)
