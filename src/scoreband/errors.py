"""The one exception that Scoreband raises on purpose.

A message is written once, with options as `--name` or `--name=value`. It is then worded for
whoever reads it: with keywords in Python, and with flags on the command line.
"""

import re

# Users' own text is in quotation marks, and is left as it is.
_OPTION = re.compile(r"(?<![\w'\"/.-])--([a-z][a-z-]*[a-z])(?:=(\S*[^\s.,;)]))?(?![\w'-])")
_COMMAND = re.compile(r"'scoreband ([a-z]+)'")


def _keyword(option: re.Match[str]) -> str:
    name, value = option[1].replace("-", "_"), option[2] or ""
    is_plain = re.fullmatch(r"|[A-Z]+|-?\d+(\.\d+)?", value)
    return f"{name}={value if is_plain else repr(value)}"


def with_keywords(message: str) -> str:
    return _COMMAND.sub(r"scoreband.\1()", _OPTION.sub(_keyword, message))


def with_flags(message: str) -> str:
    return _OPTION.sub(lambda option: option[0].replace("=", " ", 1), message)


class InputError(ValueError):
    """Input that cannot be scored as it stands. The message says where, and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(with_keywords(message))
        self.for_command_line = with_flags(message)
