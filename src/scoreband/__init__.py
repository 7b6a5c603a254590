"""Test scores with honest error bands."""

from scoreband.api.verbs import demo, intervals, read_items, score, table
from scoreband.errors import InputError

__all__ = ["InputError", "demo", "intervals", "read_items", "score", "table"]
__version__ = "0.1.0"
