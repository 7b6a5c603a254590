"""A link's finding, in words."""

import numpy as np
import polars as pl

from scoreband.calibration.drift import FEWEST_TO_JUDGE, LARGE
from scoreband.calibration.linking import Anchors
from scoreband.models.bank import Bank
from scoreband.scales.reporting import Linear

_NAMES = {
    "mean-mean": "mean/mean",
    "mean-sigma": "mean/sigma",
    "haebara": "Haebara",
    "stocking-lord": "Stocking-Lord",
}
_MOST_NAMED = 8
HOW_DRIFT_IS_MEASURED = (
    "Drift is measured under Haebara's link of the steady anchors: the change in an item's mean "
    "score as a share of its points, and the root mean square distance between its two curves."
)


def equation(line: Linear) -> str:
    sign = "-" if round(line.intercept, 4) < 0 else "+"
    return f"{line.slope:.4f} \N{MULTIPLICATION SIGN} new theta {sign} {abs(line.intercept):.4f}"


def why_none(method: str) -> str:
    if method == "mean-sigma":
        return "the anchors' difficulties are all alike. Add anchors that differ"
    return (
        "the anchors' curves have no best match at these thetas. Check that the grid or population "
        "is on the items' scale"
    )


def _of_drift(drift: pl.DataFrame, steady: Linear | None) -> list[str]:
    flagged = drift.drop_nulls("flag").sort("distance", descending=True)
    if drift.height < FEWEST_TO_JUDGE:
        return ["With so few anchors, drift cannot be told from a difference in scale."]
    if not flagged.height:
        return ["No anchor stands out from the others."]
    named = ", ".join(
        f"{item} ({flag})" for item, flag in flagged["item", "flag"].rows()[:_MOST_NAMED]
    )
    rest = f" and {flagged.height - _MOST_NAMED:,} more" if flagged.height > _MOST_NAMED else ""
    count, them = (
        ("1 anchor", "it") if flagged.height == 1 else (f"{flagged.height:,} anchors", "them")
    )
    lines = [f"{count} may have drifted: {named}{rest}. The link still includes {them}."]
    if steady and steady.slope > 0:
        lines[0] += f" With {them} dropped, old theta = {equation(steady)}."
    return lines


def finding(
    method: str,
    line: Linear,
    steady: Linear | None,
    anchors: Anchors,
    bank: Bank,
    drift: pl.DataFrame,
) -> str:
    lines = [
        f"By the {_NAMES[method]} method on {len(anchors):,} anchors, old theta = {equation(line)}."
    ]
    if anchors.held_slope:
        lines[0] += (
            " The anchors' model fixes the unit of both scales, so only a shift is estimated."
        )
    if not np.isnan(bank.prior).any():
        lines.append(
            f"On the old scale, the new form's population has a mean of {bank.prior[0]:z.3f} and "
            f"an SD of {bank.prior[1]:.3f}."
        )
    lines += _of_drift(drift, steady)
    if (typical := np.median(drift["distance"].to_numpy())) > LARGE:
        lines.append(
            f"The anchors agree poorly: a typical one's two curves are {typical:.2f} apart. Check "
            "that the same names are the same items."
        )
    if len(anchors) < min(len(bank) / 5, 30):
        lines.append(
            f"Only {len(anchors) / len(bank):.0%} of the new items are anchors. The usual advice "
            "is a fifth, or 30 items."
        )
    return "\n".join(lines)
