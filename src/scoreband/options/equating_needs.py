"""When the options of `link` and `equate` apply. Their banks are files, and not --items."""

from scoreband.options.needs import Need


def _method(*names: str) -> Need:
    methods = " or ".join(f"--method={name}" for name in names)
    return Need(lambda o: o.method in (None, *names), f"is for {methods}. Leave it out.")


BANKS = _method("true-score", "observed-score")
GROUPS = _method("equipercentile", "linear")
OBSERVED_SCORE = _method("observed-score")
EQUIPERCENTILE = _method("equipercentile")
