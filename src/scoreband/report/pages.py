"""Self-contained HTML. Jinja escapes everything but the SVG that Matplotlib has drawn."""

import io
import warnings
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import polars as pl
from markupsafe import Markup

from scoreband.io.output import readable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 250


class Table(NamedTuple):
    columns: list[tuple[str, bool]]  # each one's name, and whether it holds numbers
    rows: list[tuple[str, ...]]
    left_out: int

    @classmethod
    def of(cls, frame: pl.DataFrame, most: int = MOST_ROWS) -> "Table":
        shown = [
            column for column in frame if column.null_count() < frame.height or not frame.height
        ]
        columns = [(column.name.replace("_", " "), column.dtype.is_numeric()) for column in shown]
        rows = [*zip(*(readable(column.slice(0, most)) for column in shown), strict=True)]
        return cls(columns, rows, frame.height - len(rows))


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("scoreband.report")
    strict = {"undefined": jinja2.StrictUndefined, "trim_blocks": True}
    return jinja2.Environment(loader=loader, autoescape=True, **strict)  # type: ignore[arg-type]


def render(template: str, **content: Any) -> Iterator[str]:
    return _templates().get_template(f"{template}.html").generate(**content)


def encoded(template: str, **content: Any) -> Iterator[bytes]:
    return (text.encode(errors="replace") for text in render(template, **content))


def inline(figure: "Figure") -> Markup:
    """With its words as text, in the reader's fonts, and the same bytes every time."""
    from matplotlib import rc_context

    drawn, anonymous = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with (
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "scoreband"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(drawn, format="svg", metadata=anonymous)
    return Markup("<svg" + drawn.getvalue().partition("<svg")[2])
