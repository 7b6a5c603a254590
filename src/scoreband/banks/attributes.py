"""A bank's columns that have no role. They are attributes, unless they could change a score.

Numbers could be a parameter under any header. A stated model rules that out, except for a column
that suggests something which the bank otherwise lacks, such as `disc` in a Rasch bank.
"""

import re
from collections import Counter
from functools import partial

import numpy as np

from scoreband.banks.parameters import Parameters
from scoreband.banks.roles import role_of
from scoreband.banks.rows import Rows
from scoreband.banks.stated import Stated
from scoreband.banks.subtests import THETA_SCALE
from scoreband.io.columns import leftovers
from scoreband.io.sheet import BLANK_WORDS, ROW_NAMES, fold, listing
from scoreband.models.arrays import Floats
from scoreband.models.bank import ORDERED
from scoreband.notes import note

_NUMBER = re.compile(
    r"[-+\u2212]?(\d*[.,])?\d+([eE][-+]?\d+)?\s*(%|\*+|\(.*\))?"
)  # or 20%, 1.2 (0.1)
# These are matched to a header's letters and digits, in lower case.
_FOREIGN = re.compile(
    r"(a|d|ak|par|step|threshold)\d+|intercept|alpha|gamma|asymptote|[abcg]par(am)?"
)
_ERROR = r"(se|(std|standard)err(or)?)"
_OF = r"([abcdgu]|(c?b|d|a|tau)\d+|slope|discrimination|difficulty|guessing)"
_INERT = re.compile(
    rf"{_ERROR}{_OF}?|{_OF}{_ERROR}|n|nobs|samplesize|(in|out)fit(mnsq|msq|zstd|z|t)?|id|name"
)
_ORDER = re.compile(r"position|^(item|test|form)?(order|seq)|^entry$")
_LETTER = r"^(irt|par|param|parameter|est)?[%s](j|i|par|param|parameter|val|value|est|hat|irt)?$"
_SUGGESTIONS = {  # a role, the headers that suggest it, and the value that it has when left out
    "a": (r"di?sc|slope|alpha|loading|" + _LETTER % "a", 1),
    "b": (r"di?ff|^loc|location|measure|^(beta|delta)$|" + _LETTER % "b", 0),
    "c": (r"gue?ss|chance|floor|asym|^lower(bound|limit)?$|" + _LETTER % "cg", 0),
    "d": (r"ceil|slip|careless|inatt|asym|^upper(bound|limit)?$|" + _LETTER % "du", 1),
    "step": (r"thr[es\d]|step|^tau|^(beta|delta|kappa|cat|category|f|t)j?\d+$", 0),
    "scaling": (r"scaling|metric|^d?const|^scale(factor|const)|^dfactor", 1),
    "prior_mean": (r"^(pop|population|group|latent|theta)(mean|mu)$|prior(?!ity)", 0),
    "prior_sd": (r"^(pop|population|group|latent|theta)(sd|sigma|var|variance)$", 1),
    "weight": (r"weight|^wg?t$|multiplier", 1),
    "lowest_category": (r"lowest|^min(imum)?(score|code|cat|category|response|value)?$", np.nan),
    "reverse": (r"revers|^rev$|keying|direction|polarity", 0),
}
_REMEDY = (
    "If it has a role, say which, as in --item-columns=a=NAME,c=NAME. If not, name it in --ignore"
)


def _letters(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _cells(rows: Rows, column: str) -> Counter[str]:
    """How often each occurs, blanks aside."""
    counts = Counter(filter(None, rows.texts(column)))
    return Counter({cell: n for cell, n in counts.items() if cell.lower() not in BLANK_WORDS})


def _values(rows: Rows, column: str) -> Floats:
    return rows.sheet.block([column])(rows.rows)[:, 0].astype(np.float64)


def _is_next_step(values: Floats, items: Parameters) -> bool:
    """Whether numbers look like one more threshold or step of the items that have the most."""
    given = np.isfinite(values)
    beyond = ((values - items.b[:, -1]) * np.sign(np.nan_to_num(items.a, nan=1)))[given]
    fits = (items.rated[given] | (np.abs(beyond) < 5)) & items.of(*ORDERED)[given]
    if not fits.all() or not (values[given] % 1).any():
        return False
    if items.of("grm")[given].all():
        return bool((beyond > 0).all())
    return bool((values < 0).any() or not given.all())


def _is_suspect(rows: Rows, items: Parameters, column: str) -> bool:
    """Whether its header or its numbers suggest a role that the bank otherwise lacks."""
    header = _letters(column)
    if role_of(column):
        return True  # --item-columns gave its role to another column
    if _INERT.fullmatch(header):
        return False
    if (
        not any(re.match(r"\W*\d", cell) for cell in _cells(rows, column))
        and "revers" not in header
    ):
        return False
    if _FOREIGN.fullmatch(header):
        return True
    if rows.columns.keys() >= {"model", *"abcd", "scaling"}:
        return False  # every parameter is spelled out, as in a bank that was saved
    values = _values(rows, column)
    if "position" not in rows.columns and (values[1:] < values[:-1]).any():
        shuffled = len(rows) > 4 and (np.sort(values) == np.arange(len(rows)) + 1).all()
        if shuffled or _ORDER.search(header):
            return True
    filled = {"a": items.a, "c": items.c, "d": items.d}
    for role, (pattern, neutral) in _SUGGESTIONS.items():
        lacking = np.isnan(filled[role]).all() if role in filled else role not in rows.columns
        if lacking and re.search(pattern, header):
            return bool((values[~np.isnan(values)] != neutral).any())
    return _is_next_step(values, items)


def _holds_numbers(rows: Rows, column: str) -> bool:
    """Other than standard errors and the like, or a count of the rows."""
    if column == ROW_NAMES or _INERT.fullmatch(_letters(column)):
        return False
    cells = _cells(rows, column)
    numeric = sum(count for cell, count in cells.items() if _NUMBER.fullmatch(cell))
    if not numeric or 2 * numeric < cells.total():
        return False
    start = _values(rows, column) - rows.rows
    return not ((start == 0).all() or (start == 1).all())


def _is_complete(rows: Rows, items: Parameters) -> bool:
    """Whether every item's model is stated, and each of its parameters has a column."""
    needs = {"a": ~items.of("rasch", "pcm"), "c": items.of("3pl", "4pl"), "d": items.of("4pl")}
    lacking = any(needed.any() and role not in rows.columns for role, needed in needs.items())
    stepless = items.of(*ORDERED).any() and not (rows.steps or rows.taus)
    return items.stated and not lacking and not stepless


def read_attributes(
    rows: Rows, items: Parameters, stated: Stated, parameters_only: bool
) -> dict[str, tuple[str | None, ...]]:
    """With `parameters_only`, the format has no numbers of any other kind, whatever the model."""
    sheet, roles = rows.sheet, {*rows.columns.values()}
    wanted = {*map(fold, filter(None, [*stated.attributes, stated.scales, THETA_SCALE]))}
    kept = [c for c in sheet.columns if fold(c) in wanted and c not in roles and not role_of(c)]
    used = [*roles, *kept]
    # A bare * may be meant for the examinees' file, so it does not cover a likely parameter.
    by_name = [name for name in stated.ignore if name != "*"]
    leftovers(sheet, used, by_name, partial(_is_suspect, rows, items), f"{_REMEDY}.")
    settled = _is_complete(rows, items) and not parameters_only
    remedy = f"{_REMEDY}." if items.stated or parameters_only else f"{_REMEDY}, or state --model."
    kept += leftovers(
        sheet, used, stated.ignore, lambda c: not settled and _holds_numbers(rows, c), remedy
    )
    if ignored := [column for column in sheet.columns if column not in {*roles, *kept}]:
        note(f"Ignored in the bank: {listing(ignored)}.")
    attributes = {column: tuple(rows.texts(column)) for column in sheet.columns if column in kept}
    if "key" in rows.columns:
        attributes["key"] = tuple(rows.texts(rows.columns["key"]))
    return attributes
