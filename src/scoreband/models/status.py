"""Why a row has the values it has."""

from enum import IntEnum


class Status(IntEnum):
    """Reported in lower case, in the `status` column."""

    OK = 0
    NO_RESPONSES = 1
    UNBOUNDED = 2
    AT_BOUND = 3
    ZERO_WIDTH = 4
    UNDEFINED = 5
    INVALID = 6
    INCOMPLETE = 7
