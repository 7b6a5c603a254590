"""The one exception that Scoreband raises on purpose."""


class InputError(ValueError):
    """Input that cannot be scored as it stands. The message says where, and what to do."""
