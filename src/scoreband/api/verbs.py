"""The public functions. They import the heavy libraries only when called."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict, TypeVar, Unpack, cast

from scoreband.api.options import DEFAULTS, SPECS, Options, Spec
from scoreband.api.settings import canonical, read_settings, suggestion

if TYPE_CHECKING:
    import polars as pl

    from scoreband.models.bank import Bank

FilePath: TypeAlias = str | PathLike[str]
Table: TypeAlias = Any  # a path, an array, or a pandas or polars frame
Frame: TypeAlias = Any  # pandas for pandas input, otherwise polars
Numbers: TypeAlias = str | Sequence[float] | None
Names: TypeAlias = str | Iterable[str] | None
Codes: TypeAlias = str | float | Iterable[str | float] | None
F = TypeVar("F", bound=Callable[..., Any])


class BankOptions(TypedDict, total=False):
    scaling: str | float | None
    model: str | None
    encoding: str | None


class _Common(BankOptions, total=False):
    lowest_category: int | None
    estimator: str | None
    interval: str | None
    level: str | float | None
    prior: str | Sequence[str | float] | None
    bounds: Numbers
    adjust: float | None
    grid: Numbers
    linear: Numbers
    round: int | None
    limits: Numbers
    cuts: Numbers | float
    ties: str | None
    out: FilePath | None
    settings: FilePath | None


class _Reading(TypedDict, total=False):
    id_column: str | None
    keep: Names
    ignore: Names
    missing: Codes
    omitted: Codes
    on_error: str | None


class TableOptions(_Common, total=False):
    length: int | None
    items: Table
    scale: Table
    scale_columns: Names
    scale_interval: str | None
    population: Table
    extend_ends: bool | None


class IntervalsOptions(TableOptions, _Reading, total=False):
    raw_column: str | None


class ScoreOptions(_Common, _Reading, total=False):
    se: str | None
    fit: bool | None
    subscores: str | None
    threads: int | None


_RAW_HELP = {
    "estimator": "With --items, how a raw score becomes theta: summed-eap (default), or tcc (the "
    "inverse test characteristic curve).",
    "interval": "wilson (default), conditional, overall, bayes, exact (Clopper-Pearson) or "
    "credible. With --items: credible (default) or exact.",
    "prior": "Prior of the credible interval. Default: beta:1:1, or normal:0:1 with --items.",
}
_PATTERN_HELP = {
    "estimator": "eap (default), map, ml, wle (Warm's), owen (sequential Bayes), or weighted (the "
    "slope-weighted sum).",
    "interval": "credible (default for eap, map and owen), likelihood (default for ml and wle), "
    "wald or none.",
    "prior": "normal:MEAN:SD. Default: normal:0:1. MEAN and SD may be columns of the file.",
}


class Command(NamedTuple):
    about: str
    options: dict[str, Spec]


COMMANDS: dict[str, Command] = {}


def _documented(
    keywords: Iterable[str], help: Mapping[str, str], command: bool = True
) -> Callable[[F], F]:
    """Spell out `**options` in a function's signature and docstring."""
    names = set(keywords)
    specs = {n: s._replace(help=help.get(n, s.help)) for n, s in SPECS.items() if n in names}

    def decorate(function: F) -> F:
        about, signature = inspect.cleandoc(function.__doc__ or ""), inspect.signature(function)
        named = list(signature.parameters.values())[:-1]
        extra = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(DEFAULTS, name))
            for name in specs
            if name not in signature.parameters
        ]
        function.__signature__ = signature.replace(parameters=named + extra)  # type: ignore[attr-defined]
        entries = (
            f"{name}\n{textwrap.indent(textwrap.fill(spec.help), '    ')}"
            for name, spec in specs.items()
        )
        function.__doc__ = f"{about}\n\nOther Parameters\n----------------\n" + "\n".join(entries)
        if command:
            COMMANDS[function.__name__] = Command(about, specs)
        return function

    return decorate


def _stated(
    function: str, known: Iterable[str], keywords: Mapping[str, object]
) -> dict[str, object]:
    given = dict(canonical(name, value) for name, value in keywords.items())
    for name in given.keys() - known:
        hint = suggestion(name, list(known))
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{hint}")
    return {name: value for name, value in given.items() if value is not None}


def resolve(command: str, keywords: Mapping[str, object]) -> Options:
    """A command's options: those given, then those of the settings file, then the defaults."""
    given = _stated(command, COMMANDS[command].options, keywords)
    options = Options.parse(given)
    if options.settings is None:
        return options
    known = {name: other.options for name, other in COMMANDS.items()}
    return Options.parse(read_settings(options.settings, command, known) | given)


def execute(command: str, options: Options, data: Table = None) -> Frame:
    """Run a command whose options are resolved. The functions and the command line meet here."""
    if command == "score":
        from scoreband.api.patterns import run_score

        return run_score(data, options)
    from scoreband.api.raw_scores import run_intervals, run_table

    return run_table(options) if command == "table" else run_intervals(data, options)


@_documented(TableOptions.__annotations__, _RAW_HELP)
def table(**options: Unpack[TableOptions]) -> "pl.DataFrame":
    """A row for every possible raw score, with its interval on each scale.

    The methods are those of Lee, Brennan and Kolen (2002). Describe the test by its length or
    its conversion table (the binomial error model), or by its items (IRT).
    """
    return cast("pl.DataFrame", execute("table", resolve("table", options)))


@_documented(IntervalsOptions.__annotations__, _RAW_HELP)
def intervals(data: Table, **options: Unpack[IntervalsOptions]) -> Frame:
    """Each examinee's raw and scale scores, with intervals.

    The data hold a column of raw scores, or the item responses to sum. Each examinee gets the
    row of `table` for their raw score.
    """
    return execute("intervals", resolve("intervals", options), data)


@_documented([*ScoreOptions.__annotations__, "items"], _PATTERN_HELP)
def score(data: Table, items: Table = None, **options: Unpack[ScoreOptions]) -> Frame:
    """Each examinee's theta, SE and interval, from their pattern of responses.

    The data are wide (a column for each item) or long (id, item, response, in order of
    administration). A blank is an item that was not presented.
    """
    return execute("score", resolve("score", {**options, "items": items}), data)


@_documented(BankOptions.__annotations__, {}, command=False)
def read_items(source: Table, **options: Unpack[BankOptions]) -> "Bank":
    """Read and check an item bank once, to pass as `items=` to any number of calls.

    The bank keeps the tables that scoring builds from it, so later calls are faster.
    """
    from scoreband.io.items import read_bank

    parsed = Options.parse(_stated("read_items", BankOptions.__annotations__, options))
    return read_bank(source, parsed.scaling, parsed.model, parsed.encoding)


def demo(out: FilePath | None = None) -> "pl.DataFrame":
    """Give simulated examinees their intervals on the paper's 34-item vocabulary test.

    Inputs and results are written to the folder `out`, by default a new temporary one.
    """
    from scoreband.api.demo import run_demo

    return run_demo(out)
