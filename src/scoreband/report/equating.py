"""An equating's finding, in words."""

from typing import NamedTuple

import numpy as np
import polars as pl

from scoreband.calibration.equating import Distribution
from scoreband.io.conversions import EQUATED, EQUATED_SE
from scoreband.models.arrays import Floats, Ints
from scoreband.report.linking import equation
from scoreband.scales.reporting import Linear

_NAMES = {"true-score": "IRT true-score", "observed-score": "IRT observed-score"}
_SLIGHT = 0.1  # raw-score points


class Account(NamedTuple):
    """What the finding and the figure need, besides the tables."""

    method: str
    old_range: tuple[int, int]
    new: Distribution | None  # of the new form's raw scores
    scales: list[str]
    remarks: list[str]
    unlinked: Linear | None  # the link that two banks seem to lack


def _of_scales(line: Linear) -> str:
    return (
        "Warning: the banks do not seem to be on one scale, and if so this table is wrong. By "
        f"their common items, old theta = {equation(line)}. Link them, and equate the linked bank."
    )


def of_asymptotes(asymptotes: Floats, top: int, lowest: int) -> list[str]:
    (floor, ceiling), lines = asymptotes, []
    if floor > 1 - 1e-9:
        lines.append(
            f"No theta has a true score below chance, {floor + lowest:.2f}. Lower raw scores "
            "follow Kolen's straight line."
        )
    if ceiling < top - 1 + 1e-9:
        lines.append(
            f"No theta has a true score above {ceiling + lowest:.2f}. Higher raw scores follow a "
            "straight line to both top scores."
        )
    return lines


def of_groups(new: Distribution, old: Distribution, degree: int | None) -> list[str]:
    sizes = (
        ""
        if np.isnan(new.size + old.size)
        else f", of {new.size:,.0f} and {old.size:,.0f} examinees,"
    )
    line = f"The two groups{sizes} are taken to be equally able, as random groups are."
    if degree:
        line += f" Both distributions are smoothed by a log-linear model of degree {degree}."
    return [line]


def _of_difficulty(account: Account, raw: Floats, equated: Floats) -> str:
    if (raw[0], raw[-1]) != account.old_range:
        middle = len(raw) // 2
        return (
            f"The forms differ in their range of scores. A raw score of {raw[middle]:.0f} on the "
            f"new form is worth {equated[middle]:z.2f} on the old."
        )
    gaps = equated - raw
    shares = account.new.shares if account.new else np.full(len(raw), 1 / len(raw))
    mean, over = float(shares @ gaps), "examinees" if account.new else "raw scores"
    usual = _usual(account, len(raw))
    most = usual[np.abs(gaps[usual]).argmax()]
    if np.abs(gaps).max() < 0.005:
        return "The forms are equally hard: every raw score keeps its value."
    verdict = (
        "about as hard as" if abs(mean) < _SLIGHT else "harder than" if mean > 0 else "easier than"
    )
    among = " among the middle 98% of examinees" if account.new else ""
    return (
        f"The new form is {verdict} the old: averaged over {over}, equating changes a score by "
        f"{mean:+z.2f} points. The largest change{among} is at a raw score of {raw[most]:.0f}, "
        f"which is worth {equated[most]:z.2f}."
    )


def _usual(account: Account, count: int) -> Ints:
    """The raw scores of all but the lowest and highest 1% of examinees."""
    if account.new is None:
        return np.arange(count)
    return np.flatnonzero((account.new.below[1:] > 0.01) & (account.new.below[:-1] < 0.99))


def finding(account: Account, summary: pl.DataFrame) -> str:
    raw, equated = summary["raw"].to_numpy(), summary[EQUATED].to_numpy()
    (low, high), name = account.old_range, _NAMES.get(account.method, account.method)
    lines = [_of_scales(account.unlinked)] if account.unlinked else []
    lines.append(
        f"By {name} equating, the new form's raw scores of {raw[0]} to {raw[-1]} are put on the "
        f"old form's of {low} to {high}. {_of_difficulty(account, raw, equated)}"
    )
    if EQUATED_SE in summary:
        errors = summary[EQUATED_SE].gather(_usual(account, len(raw))).drop_nulls().to_numpy()
        if len(errors):
            lines.append(
                f"For the middle 98% of examinees, the standard error of equating is from "
                f"{errors.min():.2f} to {errors.max():.2f} points. It is no part of a score's band."
            )
    lines += account.remarks
    is_rough = account.method == "equipercentile" and account.new and account.new.errors is None
    if account.new and is_rough and (empty := np.count_nonzero(account.new.shares == 0)):
        lines.append(
            f"Nobody got {empty:,} of the new form's raw scores. Smoothing would fill such gaps."
        )
    if account.scales:
        lines.append(
            f"The old form's table ({', '.join(account.scales)}) is read at each equated score, so "
            "this is the new form's conversion table."
        )
    return "\n".join(lines)
