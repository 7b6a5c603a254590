"""The strata of items and the groups of examinees that `precision` reports on."""

import numpy as np

from scoreband.errors import InputError
from scoreband.inputs.population import Evidence
from scoreband.io.sheet import number_in
from scoreband.models.arrays import Ints
from scoreband.studies.population import Observed

_MOST_GROUPS = 1_000


def strata_of(given: tuple[str, ...], observed: Observed | None) -> list[Ints]:
    if not given:
        return []
    if observed is None or observed.responses is None:
        raise InputError("--item-strata needs item responses. Add --responses=FILE.")
    count, labels = observed.top, np.array([label.casefold() for label in given])
    if len(given) != count:
        sizes = np.array([number_in(cell) or 0 for cell in given])
        if (sizes <= 0).any() or (sizes % 1).any() or sizes.sum() != count:
            raise InputError(
                f"--item-strata must give sizes that add up to the {count} items, or a label for "
                "each item."
            )
        labels = np.arange(len(sizes)).repeat(sizes.astype(int))
    strata: list[Ints] = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    if min(map(len, strata)) < 2:
        raise InputError(
            "--item-strata has a stratum of one item, whose error is unknown. Merge it."
        )
    return strata


def groups_by(column: str | None, evidence: Evidence) -> dict[str | None, Observed | None]:
    """Everyone first, by the label None if there are no groups."""
    observed, people = evidence.population.observed, evidence.people
    if not column:
        return {None: observed}
    if not observed or not people or evidence.population.stated:
        raise InputError(
            "--group needs examinees, and no stated --population. Give a file that has that column."
        )
    people.column(found := people.sheet.need(column, "--group"))
    rows = people.rows_of(observed.rows)
    labels = people.sheet.text(found).gather(rows).fill_null("(blank)").alias("label")
    groups = labels.to_frame().with_row_index().group_by("label").agg("index").sort("label")
    if groups.height > _MOST_GROUPS:
        raise InputError(
            f"Column {found!r} has {groups.height:,} groups, and the limit is {_MOST_GROUPS:,}. "
            "Choose another --group."
        )
    each = {label: observed.take(np.array(some)) for label, some in zip(*groups, strict=True)}
    return {"(all)" if "all" in each else "all": observed, **each}
