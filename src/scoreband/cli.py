"""The command line: options to keywords, the table to standard output, notes to standard error."""

import argparse
import logging
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from scoreband import __version__
from scoreband.api.options import GROUPS, flag_of
from scoreband.api.settings import suggestion
from scoreband.api.verbs import COMMANDS, demo, execute, resolve
from scoreband.errors import InputError

_EXAMPLES = {
    "table": "scoreband table --scale conversion.csv --level 68",
    "intervals": "scoreband intervals examinees.csv --scale conversion.csv --out scores.xlsx",
    "score": "scoreband score responses.csv --items bank.csv --scaling 1.7 --linear 10:50",
    "simulate": "scoreband simulate --items pool.csv --length 20 --estimator eap,ml --exact",
    "coverage": "scoreband coverage --scale conversion.csv --population scores.csv --level 95,68",
    "precision": "scoreband precision --responses responses.csv --group school --show marginal",
    "classify": "scoreband classify --length 40 --population scores.csv --cuts 18,25,32",
    "items": "scoreband items --items calibration-prm.txt --out bank.csv",
    "change": "scoreband change autumn.csv spring.csv --level 90",
}
_DEMO_ROWS = 8


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="scoreband",
        description="Test scores with honest error bands.",
        epilog="Start with 'scoreband demo'. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"scoreband {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, command in COMMANDS.items():
        files = {file: "FILE" if file == "data" else file.upper() for file in command.files}
        sub = commands.add_parser(
            name,
            prog=f"scoreband {name}",
            help=command.about.partition("\n")[0],
            usage=" ".join(
                ["%(prog)s", *files.values(), *["[FILE]"] * bool(command.leading), "[options]"]
            ),
            description=command.about,
            epilog=f"example:\n  {_EXAMPLES[name]}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        for file, metavar in files.items():
            sub.add_argument(
                file,
                metavar=metavar,
                help="Text, Excel, Parquet, SPSS, SAS or Stata; - for standard input.",
            )
        if command.leading:
            same = f"The same as {flag_of(command.leading)} FILE."
            sub.add_argument("leading", nargs="?", metavar="FILE", help=same)
        groups = {title: sub.add_argument_group(title) for title in GROUPS}
        for option, spec in command.options.items():
            if spec.group not in groups:
                continue
            kind: dict[str, Any] = (
                {"metavar": spec.metavar}
                if spec.metavar
                else {"action": argparse.BooleanOptionalAction}
            )
            groups[spec.group].add_argument(
                flag_of(option), help=spec.help.replace("%", "%%"), **kind
            )
    about = (demo.__doc__ or "").partition("\n")[0]
    sub = commands.add_parser("demo", help=about, description=about)
    sub.add_argument("--out", metavar="DIR", help="Folder for the files. Default: a temporary one.")
    return parser


def _joined(arguments: Sequence[str]) -> list[str]:
    """Let `--bounds -6:6` mean `--bounds=-6:6`; argparse would take -6:6 for an option."""
    joined: list[str] = []
    for argument in arguments:
        if joined and re.fullmatch(r"--[a-z-]+", joined[-1]) and re.match(r"-\.?\d", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _show(frame: Any, for_people: bool) -> None:
    from scoreband.api.results import note_escaped
    from scoreband.io.output import aligned, write_delimited

    if for_people:
        print(aligned(frame))
    else:
        note_escaped(write_delimited(frame, sys.stdout.buffer))
    sys.stdout.flush()


def _run(arguments: Sequence[str]) -> None:
    parser = _parser()
    parsed, unknown = parser.parse_known_args(_joined(arguments))
    keywords = vars(parsed)
    name = keywords.pop("command")
    if unknown:
        hint = suggestion(unknown[0].partition("=")[0], [flag_of(option) for option in keywords])
        usage = f"scoreband {name}" if name else "scoreband"
        raise InputError(f"'{usage}' does not take {unknown[0]!r}.{hint} See '{usage} --help'.")
    if name is None:
        parser.print_help()
    elif name == "demo":
        _show(demo(**keywords).head(_DEMO_ROWS), for_people=True)
    else:
        files = [keywords.pop(file) for file in COMMANDS[name].files]
        if (file := keywords.pop("leading", None)) and (option := COMMANDS[name].leading):
            if keywords[option]:
                raise InputError(f"{file} and {flag_of(option)} both name that file. Give one.")
            keywords[option] = file
        options = resolve(name, keywords)
        for_people = sys.stdout.isatty() and options.out is None
        result = execute(
            name, options if for_people else replace(options, pipe=sys.stdout.buffer), *files
        )
        if options.report:
            logging.getLogger("scoreband").info(f"Wrote {options.report}.")
        if options.out is None and result is not None:
            is_study = hasattr(result, "TABLES")
            _show(result.table(options.show, for_people) if is_study else result, for_people)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 2 for bad input."""
    log, notes = logging.getLogger("scoreband"), logging.StreamHandler(sys.stderr)
    level = log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        print(f"Error: {error.for_command_line}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
    except OSError as error:  # files have their own messages, so this is standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if "broken pipe" not in str(error).lower():  # as with `| head`
            print(f"Error: cannot write the result: {error}.", file=sys.stderr)
            return 2
    finally:
        log.removeHandler(notes)
        log.setLevel(level)
    return 0
