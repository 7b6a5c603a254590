"""Where results go: to files, to the command line's standard output, and back to the caller."""

import logging
import shutil
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from scoreband import notes
from scoreband.errors import InputError
from scoreband.io.drafts import Destination, Outputs, check
from scoreband.io.examinees import Examinees
from scoreband.io.output import FORMATS, aligned, write_table, write_text
from scoreband.notes import log, note, notes_wanted
from scoreband.options.declarations import Options
from scoreband.report.tally import Tally
from scoreband.results.frames import frame_of, kept_columns, to_pandas
from scoreband.results.scores import Part

if TYPE_CHECKING:
    from scoreband.report.stories import Story
    from scoreband.results.study import Study

T = TypeVar("T")
S = TypeVar("S", bound="Study")

_PAGES, _PICTURES = (".html", ".htm"), (".png", ".svg", ".pdf")
_MOST_PAGES = 100_000


def _table_paths(options: Options) -> dict[str, Path]:
    folder = options.tables
    return (
        {name: folder / f"{name}.csv" for name in options.takes["show"].choices} if folder else {}
    )


def check_destinations(options: Options) -> None:
    """Before any work is done."""
    pages = options.individual
    is_file = pages and pages.suffix.lower() in _PAGES
    wanted = [
        ("--out", options.out, FORMATS, False),
        ("--records", options.records, FORMATS, False),
        ("--plot", options.plot, _PICTURES, False),
        ("--report", options.report, _PAGES, False),
        ("--individual", pages, _PAGES if is_file else (), True),
        ("--tables", options.tables, (), False),
        *(("--tables", path, FORMATS, False) for path in _table_paths(options).values()),
    ]
    check(
        [Destination(name, path, ends, empty) for name, path, ends, empty in wanted if path],
        (*options.sources, options.settings),
    )


def _note_escaped(count: int) -> None:
    if count:
        note(f"Text cells given a leading ' so that no spreadsheet runs them: {count:,}.")


def _write(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with Outputs() as outputs:
        _note_escaped(write_table(frames, path, outputs))
    log.info(f"Wrote {path}.")


def _send(frames: Iterable[pl.DataFrame], options: Options) -> None:
    """To --out, or else to standard output, which gets nothing until the last row is made."""
    if options.out:
        _write(frames, options.out)
    elif not options.printing:
        deque(frames, 0)
    elif sys.stdout.isatty():
        print(aligned(pl.concat(frames)), flush=True)
    else:
        with tempfile.SpooledTemporaryFile(1 << 24) as draft:
            try:
                _note_escaped(write_text(frames, draft))  # type: ignore[arg-type]
            except OSError as error:
                raise InputError(
                    f"Cannot hold the result in a temporary file: {error}. Use --out."
                ) from None
            draft.seek(0)
            shutil.copyfileobj(draft, sys.stdout.buffer)
        sys.stdout.flush()


def _note_statuses(rows: str, counts: Counter[str]) -> None:
    each = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    note(f"{rows}: {counts.total():,} ({each or 'none'}).")


def _counted(status: pl.Series) -> Counter[str]:
    return Counter(dict(status.alias("status").value_counts().sort("status").rows()))


def _report(options: Options, tell: Callable[[Any], "Story"]) -> None:
    """`tell` gets the module of stories, which loads Matplotlib."""
    if options.report and (record := notes.record()):
        from scoreband.report import stories

        with Outputs() as outputs, outputs.file(options.report) as file:
            file.writelines(stories.page(tell(stories), options, record))
        log.info(f"Wrote {options.report}.")


def deliver_table(
    frame: pl.DataFrame,
    options: Options,
    tell: Callable[[Any], "Story"],
    rows: str = "",
    status: str = "status",
) -> pl.DataFrame:
    """`rows` says what they are, if their statuses are to be counted."""
    if rows and notes_wanted():
        _note_statuses(rows, _counted(frame[status]))
    _send([frame], options)
    _report(options, tell)
    return frame


def deliver_study(study: S, options: Options) -> S:
    """Write the files that were asked for, once everything in them has been computed."""
    paths = _table_paths(options) | ({"records": options.records} if options.records else {})
    frames = {path: getattr(study, name) for name, path in paths.items()}
    main = study.table(options.show, options.printing and not options.out and sys.stdout.isatty())
    figure = study.plot() if options.plot else None
    if log.isEnabledFor(logging.INFO):
        log.info(study.finding)
    try:
        if options.tables:
            options.tables.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {options.tables}: {error.strerror}. Choose another --tables."
        ) from None
    for path, frame in frames.items():
        if frame is not None:
            _write([frame], path)
    if figure and options.plot:
        with Outputs() as outputs, outputs.file(options.plot) as file:
            figure.savefig(file, format=options.plot.suffix[1:].lower(), dpi=150)
        log.info(f"Wrote {options.plot}.")
    _send([main], options)
    _report(options, lambda stories: stories.of_study(study))
    return study


def _ahead(parts: Iterator[T]) -> Iterator[T]:
    """Work out each part while the one before it is being written."""
    advance = partial(copy_context().run, next, parts, None)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(advance)
        while (part := coming.result()) is not None:
            coming = thread.submit(advance)
            yield part


def _frame(part: Part) -> pl.DataFrame:
    people, frame = (
        part.people,
        frame_of([part.people.ids(), *part.columns, *kept_columns(part.people)]),
    )
    by_row = people.id_column is None and people.sheet.first_line
    if by_row and (frame[part.declared.status] == "no_responses").any():
        people.known.note("With no id column, each blank row counts as an absent examinee.")
    return frame


def _for_pandas(frame: pl.DataFrame, people: Examinees) -> Any:
    source, sheet = people.sheet.pandas, people.as_given or people.sheet
    rows = slice(None) if people.first_rows is None else people.first_rows
    origins = {name: name for name in people.kept} | {"id": people.id_column}
    originals = {  # as they came, whatever their type
        name: source.iloc[rows, sheet.columns.index(origin)].array.copy()
        for name, origin in origins.items()
        if origin
    }
    return to_pandas(frame, originals, None if people.long else source.index)


def _write_pages(frame: pl.DataFrame, tally: Tally, path: Path) -> None:
    from scoreband.report import individual

    if path.suffix.lower() in _PAGES:
        with Outputs() as outputs, outputs.file(path) as file:
            file.writelines(individual.together(frame, tally.declared))
    else:
        with Outputs() as outputs, outputs.folder(path) as folder:
            for name, page in individual.apart(frame, tally.declared):
                (folder / name).write_bytes(page)
    log.info(f"Wrote {frame.height:,} individual reports to {path}.")


def deliver_examinees(parts: Iterator[Part], options: Options) -> Any:
    """A part at a time, with the ids and kept columns. pandas comes back for pandas."""
    part = next(parts)
    first, counts, held = _frame(part), Counter[str](), list[pl.DataFrame]()
    tally = Tally(replace(part.declared, kept=tuple(first.columns[1 + len(part.columns) :])))
    more, pandas = part.people.sheet.more, None if part.people.sheet.pandas is None else part.people
    del part

    def frames(rest: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in chain([first], rest):
            if notes_wanted():
                counts.update(_counted(frame[tally.declared.status]))
            if options.report:
                tally.add(frame)
            if options.individual or not options.printing:
                held.append(frame)
            if options.individual and sum(map(len, held)) > _MOST_PAGES:
                raise InputError(
                    f"--individual writes at most {_MOST_PAGES:,} pages. Split the examinees."
                )
            yield frame
        _note_statuses("Examinees", counts)

    later = (_frame(part) for part in parts)
    with closing(_ahead(later) if more else later) as rest:  # type: ignore[type-var]
        _send(frames(rest), options)
    whole = pl.concat(held) if len(held) > 1 else first
    if options.individual:
        _write_pages(whole, tally, options.individual)
    _report(options, lambda stories: stories.of_examinees(tally))
    return _for_pandas(whole, pandas) if pandas else whole
