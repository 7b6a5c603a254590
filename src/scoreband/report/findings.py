"""Results in plain words. Each is both a job's last note and the lead of its report.

Lines of detail are indented.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from scoreband.report.methods import percent

if TYPE_CHECKING:
    from scoreband.results.precision import Precision
    from scoreband.scales.reporting import Score


def labelled(findings: Mapping[str, Sequence[str]], by: str | None) -> list[str]:
    """The lines of several forms or instruments, each after its name."""
    lines = []
    for label, finding in findings.items():
        name = f"{by} {label}" if by else label
        lines += [
            f"  {name}:{line[1:]}" if line[0] == " " else f"{name}: {line}" for line in finding
        ]
    return lines


def of_precision(study: "Precision", columns: Mapping["Score", tuple[str, str]]) -> str:
    """`columns` are those of each reported score's true value and SEM."""
    lines = []
    for (name, kind), (true, sem) in columns.items():
        errors = study.summary[sem].to_numpy()
        if np.isnan(errors).all():
            lines.append(f"The {name} score is not always finite, and has no SEM. Give it limits.")
            continue
        if study.marginal is not None:
            row = study.marginal.filter(scale=name).fill_null(np.nan).row(0, named=True)
            alpha = f" Alpha is {row['alpha']:.3f}." if row.get("alpha", np.nan) > -np.inf else ""
            lines.append(
                f"The {name} score has a reliability of {row['reliability']:.3f}, and an overall "
                f"SEM of {row['sem']:.3g}.{alpha}"
            )
        worst = study.summary[true][int(errors.argmax())]
        lines.append(
            f"Over the abilities shown, the SEM of the {name} score runs from {errors.min():.3g} "
            f"to {errors.max():.3g}. It is greatest at a true score of {worst:z.4g}."
        )
        if kind in ("theta", "linear") and f"{name}_mean" in study.summary:
            bias = (study.summary[f"{name}_mean"] - study.summary[true]).to_numpy()
            at = int(np.abs(bias).argmax())
            where = f"at a true score of {study.summary[true][at]:z.4g}"
            lines.append(f"Its bias is greatest, {bias[at]:+.3g}, {where}.")
        for row in () if study.cuts is None else study.cuts.iter_rows(named=True):
            lines.append(f"At the cut of {row['cut']:.10g} its SEM is {row[sem]:.3g}.")
    if study.marginal is None:
        lines.append("  The overall SEM and reliability need a population, or examinees.")
    return "\n".join(lines)


def of_classification(summary: pl.DataFrame) -> str:
    *cuts, whole = summary.iter_rows(named=True)
    lines = [
        f"{whole['accuracy']:.1%} of examinees are placed in their true level; "
        f"{whole['false_positive']:.1%} are placed too high, and {whole['false_negative']:.1%} "
        f"too low. A second form would give {whole['consistency']:.1%} the same level."
    ]
    for row in cuts:
        raw = "" if row["raw_cut"] is None else f" (raw score {row['raw_cut']})"
        reach = f"{row['rate']:.1%} reach the cut of {row['cut']}{raw}"
        lines.append(f"  {reach}, and {row['accuracy']:.1%} are on the right side of it.")
    return "\n".join(lines)


def of_coverage(summary: pl.DataFrame, name: str) -> str:
    """Of the reported score of that name."""
    lines, kind = [], pl.col("scale_interval").replace("true-score", None)
    labelled = summary.with_columns(
        interval=pl.concat_str("interval", kind, separator=", ", ignore_nulls=True)
    )
    for rows in labelled.filter(scale=name).partition_by("level"):
        best, *others = rows.sort("rms_error").iter_rows(named=True)
        rest = f", then {others[0]['interval']} ({others[0]['rms_error']:.3f})" if others else ""
        lines.append(
            f"At {percent(best['level'])}, {best['interval']} keeps its coverage nearest the level "
            f"(RMS error {best['rms_error']:.3f}){rest}."
        )
        for row in (best, *others):
            ways = {"too seldom": row["too_low"], "too often": row["too_high"]}
            faults = [
                f"{way} at true {name} scores {where}" for way, where in ways.items() if where
            ]
            faults.append(f"least at {row['min_at']:z.4g} ({row['min']:.3f})")
            lines.append(
                f"  {row['interval']} at {percent(row['level'])} covers {', '.join(faults)}."
            )
    return "\n".join(lines)


def of_change(name: str, rose: int, fell: int, judged: int, level: float) -> str:
    return (
        f"Score: {name}. {rose + fell:,} of {judged:,} examinees changed by more than measurement "
        f"error explains, at the {percent(level)} level: {rose:,} up, {fell:,} down."
    )
