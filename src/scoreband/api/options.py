"""Every option, once: its parser, default and help. The command line is built from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from scoreband.api import values
from scoreband.api.values import Distribution
from scoreband.errors import InputError

TEST, DESIGN, STUDY, METHOD, FILE, REPORT, RUN = GROUPS = (
    "the test",
    "the adaptive design",
    "the study",
    "the score and its interval",
    "reading the examinees",
    "reporting",
    "running",
)
PYTHON = "for Python only"
MAX_SIMULEES = 10_000_000


class Spec(NamedTuple):
    group: str
    metavar: str  # empty for a switch
    help: str
    parse: values.Parser
    many: bool = False  # whether the command takes a list of such values

    def values(self, given: object) -> tuple[object, ...]:
        if not self.many:
            return (self.parse(given),)
        if not (found := tuple(dict.fromkeys(map(self.parse, values.parts(given))))):
            raise ValueError("is an empty list")
        return found


def _option(group: str, metavar: str, parse: values.Parser, help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"spec": Spec(group, metavar, help, parse)})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """Parsed values. The help of an option that differs by command is in `verbs`."""

    length: int | None = _option(
        TEST,
        "K",
        values.whole(1, 20_000),
        "Number of right/wrong items, under the binomial error model. A --scale table implies it.",
    )
    items: object = _option(
        TEST,
        "FILE",
        values.as_is,
        "Item bank: the columns item, model, a, b, c, d, b1, b2, ..., or the file of mirt, "
        "flexMIRT, PARSCALE, Winsteps, catR, irtQ, TestDesign, PROsetta or NAEP.",
    )
    items_format: str | None = _option(
        TEST, "NAME", values.word, "Which of those it is, if its content does not tell."
    )
    withdrawn: tuple[str, ...] = _option(
        TEST,
        "A,B",
        values.parts,
        "Items that keep their place in the responses, but are not scored.",
        (),
    )
    scaling: str | None = _option(
        TEST,
        "D",
        values.text,
        "Metric of the bank's slopes: 1, 1.7 or 1.702 (logistic with that D), or normal (normal "
        "ogive). Never guessed.",
    )
    model: str | None = _option(
        TEST,
        "NAME",
        values.text,
        "Item model, where the bank does not say: rasch, 2pl, 3pl, 4pl, grm, gpcm or pcm.",
    )
    lowest_category: int | None = _option(
        TEST,
        "0|1",
        values.whole(0, 1),
        "Code of the lowest response. Raw scores count from it too.",
    )
    scale: object = _option(
        TEST,
        "FILE",
        values.as_is,
        "Raw-to-scale conversion table: a column raw, and a column for each scale.",
    )
    scale_columns: tuple[str, ...] = _option(
        TEST,
        "A,B",
        values.parts,
        "Which columns of --scale to report. Default: all that hold numbers.",
        (),
    )
    population: object = _option(
        TEST,
        "SPEC",
        values.population,
        "The group behind --interval=overall and --norms: beta:3.4:1.9 (normal:0:1 with --items), "
        "or a file of raw scores or of raw,count. Default: the examinees.",
    )
    population_model: str | None = _option(
        TEST,
        "NAME",
        values.one_of("beta2", "beta4"),
        "Fit a beta with two parameters (beta2) or four (beta4) to the scores. Default: beta2; "
        "for classify, beta4.",
    )
    norms: tuple[str, ...] = _option(
        TEST,
        "A,B",
        values.some_of("percentile-rank", "stanine"),
        "Add scales built from the population: percentile-rank, stanine or both.",
        (),
    )
    mean: float | None = _option(
        TEST,
        "M",
        values.number,
        "Published mean of the scores, for the classical and Kelley bands.",
    )
    sd: float | None = _option(TEST, "SD", values.positive, "Their published standard deviation.")
    reliability: float | None = _option(
        TEST, "R", values.reliability, "Their published reliability."
    )
    item_strata: tuple[str, ...] = _option(
        TEST,
        "A,B",
        values.parts,
        "For Feldt's SEM: the sizes of consecutive strata of items, or a label for each item.",
        (),
    )

    min_length: int | None = _option(
        DESIGN, "N", values.whole(1, 20_000), "Give at least this many items. Default: 1."
    )
    max_length: int | None = _option(
        DESIGN, "N", values.whole(1, 20_000), "Give at most this many. Default: the whole pool."
    )
    stop_se: float | None = _option(
        DESIGN, "SE", values.positive, "Stop once the SE of theta is this or less."
    )
    stop_cut: tuple[float, ...] = _option(
        DESIGN, "A,B", values.cuts, "Stop once theta's interval is clear of these cuts.", ()
    )
    select: str | None = _option(
        DESIGN,
        "RULE",
        values.word,
        "How the next item is chosen: information (default), owen, nearest-b, "
        "posterior-information, kullback-leibler, a-stratified, random or order.",
    )
    interim: str | None = _option(
        DESIGN,
        "NAME",
        values.word,
        "The estimate that steers the test: eap (default), owen, map, wle or ml. EAP stands in "
        "while ML is infinite.",
    )
    strata: int | None = _option(
        DESIGN, "N", values.whole(1, 100), "Strata of slopes, for a-stratified. Default: 4."
    )
    randomesque: int = _option(
        DESIGN, "N", values.whole(1, 1000), "Give one of the N best items, at random.", 1
    )
    max_exposure: float = _option(
        DESIGN, "R", values.rate, "Show no item to more than this share of examinees.", 1.0
    )
    content: tuple[tuple[str, float], ...] = _option(
        DESIGN,
        "NAME:SHARE,...",
        values.shares,
        "Each content area's share of the test, such as algebra:0.6,geometry:0.4.",
        (),
    )
    content_column: str | None = _option(
        DESIGN, "NAME", values.text, "The bank's column of content areas. Default: content."
    )

    thetas: tuple[float, ...] = _option(
        STUDY,
        "FROM:TO:POINTS",
        values.levels,
        "Ability levels: a range such as -3:3:13, or a list such as -1,0,1. Default: 13 levels "
        "within 3 SDs of the prior's mean.",
        (),
    )
    replications: int | None = _option(
        STUDY, "R", values.whole(1, MAX_SIMULEES), "Simulees at each level. Default: 100."
    )
    simulees: int | None = _option(
        STUDY, "N", values.whole(1, MAX_SIMULEES), "Simulees from the --population. Default: 1000."
    )
    responses: object = _option(
        STUDY,
        "FILE",
        values.as_is,
        "Real responses to every item, in place of simulees. The score on the whole bank is the "
        "criterion.",
    )
    seed: int = _option(STUDY, "S", values.seed, "Seed of the random numbers. Default: 1.", 1)
    exact: bool = _option(
        STUDY, "", values.flag, "Sum over every response path, in place of sampling.", False
    )

    method: str | None = _option(
        STUDY,
        "NAME",
        values.word,
        "With --items: lee (default; raw or scale scores) or rudner (theta). Without: "
        "hanson-brennan (default) or livingston-lewis.",
    )
    cuts_on: str | None = _option(
        STUDY,
        "raw|theta",
        values.one_of("raw", "theta"),
        "What the cuts are on, if not the default.",
    )
    group: str | None = _option(
        STUDY,
        "NAME",
        values.text,
        "Also report each group that this column of the examinees names.",
    )
    column: str | None = _option(
        STUDY,
        "NAME",
        values.text,
        "The score to compare. Default: the reported scale, or else theta, or else raw.",
    )

    estimator: str | None = _option(METHOD, "NAME", values.word, "")
    interval: str | None = _option(METHOD, "NAME", values.word, "")
    scale_interval: str = _option(
        METHOD,
        "NAME",
        values.one_of("true-score", "observed", "normal"),
        "How the band reaches the scale: true-score (default), observed (the interpolated table), "
        "or normal (plus or minus z SEMs; for conditional and overall).",
        "true-score",
    )
    level: float = _option(
        METHOD, "P", values.level, "Level of the interval: 0.95 (default), 68 or 68%.", 0.95
    )
    prior: Distribution | None = _option(METHOD, "SPEC", values.distribution, "")
    extend_ends: bool = _option(
        METHOD,
        "",
        values.flag,
        "Let a credible interval reach 0 at a zero score and K at a perfect one (default).",
        True,
    )
    se: str = _option(
        METHOD,
        "KIND",
        values.one_of("expected", "observed"),
        "Information behind the SE of ml, map and wle: expected (default) or observed.",
        "expected",
    )
    bounds: tuple[float, float] | None = _option(
        METHOD, "LOW:HIGH", values.span, "Hold theta and its interval within these, such as -6:6."
    )
    adjust: float | None = _option(
        METHOD,
        "POINTS",
        values.fraction,
        "Where ml or tcc has no finite value, report the theta whose expected score is this far "
        "from the extreme, such as 0.3.",
    )
    grid: tuple[float, float, int] | None = _option(
        METHOD,
        "FROM:TO:POINTS",
        values.grid,
        "Take EAP and its SE on these equally spaced points, to match an official score. Default: "
        "exact.",
    )
    fit: bool = _option(METHOD, "", values.flag, "Add the person-fit statistic lz.", False)
    subscores: str | None = _option(
        METHOD,
        "ATTRIBUTE",
        values.text,
        "Also score the items of each value of this column of the bank, such as content.",
    )

    id_column: str | None = _option(
        FILE,
        "NAME",
        values.text,
        "Column that identifies examinees. Default: id, or else the row number.",
    )
    raw_column: str | None = _option(
        FILE,
        "NAME",
        values.text,
        "Column of raw scores. Default: raw, or else the sum of the item responses.",
    )
    count_column: str | None = _option(
        FILE, "NAME", values.text, "Column of frequencies. Default: count, if there is one."
    )
    string_column: str | None = _option(
        FILE,
        "NAME",
        values.text,
        "Column that holds all an examinee's answers as one string, such as ABDC.",
    )
    key: object = _option(
        FILE,
        "KEY",
        values.as_is,
        "Score options by this key: ABDC, A,B,D,C or a file. Default: the bank's column key. The "
        "words bank and none say whether to use that.",
    )
    choices: tuple[str, ...] = _option(
        FILE,
        "A,B",
        values.parts,
        "The options that items offer. Default: A to E, or 1 to 5, and any in the key.",
        (),
    )
    keep: tuple[str, ...] = _option(
        FILE, "A,B", values.parts, "Columns to carry into the result.", ()
    )
    ignore: tuple[str, ...] = _option(
        FILE, "A,B", values.parts, "Columns that are not items, and not wanted.", ()
    )
    missing: tuple[str, ...] = _option(
        FILE,
        "CODES",
        values.parts,
        "Codes for 'not presented' or 'absent', besides blank and NA, such as 9,-1.",
        (),
    )
    omitted: tuple[str, ...] = _option(
        FILE,
        "CODES",
        values.parts,
        "Codes that score as wrong, such as 8. The word blank stands for blanks.",
        (),
    )
    on_error: str = _option(
        FILE,
        "stop|flag",
        values.one_of("stop", "flag"),
        "At a bad cell: stop (default), or flag the examinee as invalid and go on.",
        "stop",
    )

    linear: tuple[float, float] | None = _option(
        REPORT,
        "SLOPE:INTERCEPT",
        values.line,
        "Report a linear function of theta (of the raw score, without --items): 10:50 gives "
        "T-scores.",
    )
    round: int | None = _option(
        REPORT,
        "DIGITS",
        values.whole(-6, 6),
        "Round the reported score, halves away from zero, and its band outward.",
    )
    limits: tuple[float, float] | None = _option(
        REPORT, "LOW:HIGH", values.span, "Lowest and highest reported score."
    )
    cuts: tuple[float, ...] = _option(
        REPORT,
        "A,B",
        values.cuts,
        "Cuts on the reported score. Adds performance_level, from 1, and whether the band clears "
        "each cut.",
        (),
    )
    ties: str = _option(
        REPORT,
        "upper|lower",
        values.one_of("upper", "lower"),
        "The level of a score that equals a cut. Default: upper.",
        "upper",
    )

    out: Path | None = _option(
        RUN, "FILE", values.path, "Write the table to a .csv, .tsv, .xlsx or .parquet file."
    )
    report: Path | None = _option(
        RUN,
        "FILE.html",
        values.path,
        "Also write a report to hand on: the finding, figures, tables and settings.",
    )
    individual: Path | None = _option(
        RUN,
        "DIR",
        values.path,
        "Also write a score report for each examinee, to a new folder; or a page each in one .html "
        "file.",
    )
    show: str | None = _option(
        RUN, "TABLE", values.word, "Which of the study's tables to print, or to write to --out."
    )
    records: Path | None = _option(
        RUN, "FILE", values.path, "Write every response, with the interim estimate after it."
    )
    tables: Path | None = _option(
        RUN, "DIR", values.path, "Write each of the study's tables to this folder, as CSV."
    )
    plot: Path | None = _option(
        RUN, "FILE", values.path, "Draw the study in a .png, .svg or .pdf file."
    )
    settings: Path | None = _option(
        RUN, "FILE", values.path, "TOML file that supplies any option not given here."
    )
    encoding: str = _option(
        RUN, "NAME", values.encoding, "Encoding of text files. Default: utf-8.", "utf-8"
    )
    sheet: str | None = _option(
        RUN, "NAME", values.text, "The sheet to read, in a workbook of several."
    )
    items_sheet: str | None = _option(
        RUN, "NAME", values.text, "The sheet of --items, if it is another."
    )
    scale_sheet: str | None = _option(
        RUN, "NAME", values.text, "The sheet of --scale, if it is another."
    )
    threads: int | None = _option(
        RUN, "N", values.whole(1, 1024), "Threads to score on. Default: one for each core."
    )
    scheduler: str | None = _option(
        RUN, "ADDRESS", values.text, "Run on an existing Dask cluster, such as tcp://HOST:8786."
    )
    executor: Any = _option(
        PYTHON, "EXECUTOR", values.executor, "Run on this concurrent.futures.Executor."
    )

    # Every value of the options that were given as lists. The fields above hold the first.
    lists: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # The command line has no use for a frame of examinees: they go to --out, or else here.
    pipe: BinaryIO | None = None
    watchers: tuple[Callable[[Any], None], ...] = ()  # each is shown every part of that frame
    given: Mapping[str, object] = field(default_factory=dict)  # the options, before parsing

    @classmethod
    def parse(cls, given: Mapping[str, object], specs: Mapping[str, Spec]) -> "Options":
        lists: dict[str, tuple[Any, ...]] = {}
        for name, value in given.items():
            try:
                lists[name] = specs[name].values(value)
            except ValueError as problem:
                raise InputError(f"{flag_of(name)}={str(value)[:200]} {problem}.") from None
        first = {name: found[0] for name, found in lists.items()}
        return cls(
            **first, given=given, lists={name: lists[name] for name in lists if specs[name].many}
        )

    def each(self, name: str, default: tuple[Any, ...]) -> list["Options"]:
        """These options, once with each value of a list."""
        return [replace(self, **{name: value}) for value in self.lists.get(name, default)]

    def choice(self, name: str, choices: tuple[str, ...], context: str = "") -> str:
        """The value of an option whose choices depend on the job. The first is the default."""
        value: str = getattr(self, name) or choices[0]
        if value not in choices:
            raise InputError(
                f"{flag_of(name)}={value} is not available{context}. Use one of "
                f"{', '.join(choices)}."
            )
        return value

    def refuse(self, names: tuple[str, ...], reason: str) -> None:
        """An option that could not do what its user expects is an error, not a no-op."""
        for name in names:
            value, default = getattr(self, name), getattr(DEFAULTS, name)
            if value is not default and (default is None or value != default):
                raise InputError(f"{flag_of(name)} {reason}")


SPECS: dict[str, Spec] = {
    option.name: option.metadata["spec"] for option in fields(Options) if option.metadata
}
DEFAULTS = Options()
