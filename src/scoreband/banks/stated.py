"""What the user says of a bank, and the words for models and metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scoreband.errors import InputError
from scoreband.io.sheet import fold, number_in
from scoreband.models.bank import ORDERED, RIGHT_WRONG

MODELS = {name: name for name in RIGHT_WRONG + ORDERED} | {
    "1pl": "rasch",
    "gr": "grm",
    "graded": "grm",
    "gpc": "gpcm",
    "pc": "pcm",
    "rsm": "pcm",
}
MODEL_CHOICES = ", ".join(RIGHT_WRONG + ORDERED)
METRIC_CHOICES = "1, 1.7, 1.702 or normal"


def metric_in(text: str) -> float | None:
    """D, or 0 for the normal ogive."""
    if fold(text) in ("normal", "normalogive", "probit"):
        return 0.0
    number = number_in(text)
    return number if number in (1, 1.7, 1.701, 1.702) else None


@dataclass(frozen=True)
class Stated:
    """It supplies what the table leaves unsaid, and may not contradict the table."""

    scaling: str | None = None
    model: str | None = None
    format: str | None = None
    withdrawn: Sequence[str] = ()
    keyed: bool = False  # whether there is a key, in which an item with no parameters has a place
    columns: Mapping[str, str] = field(default_factory=dict)  # by role, as {"a": "Discrim"}
    ignore: Sequence[str] = ()
    attributes: Sequence[str] = ()  # the columns that other options name, if the bank has them
    scales: str | None = None  # the column of separate instruments

    def __post_init__(self) -> None:
        if self.model and not self.known_model:
            raise InputError(f"--model={self.model} is not known. Use one of {MODEL_CHOICES}.")
        if self.scaling and metric_in(self.scaling) is None:
            raise InputError(f"--scaling={self.scaling} is not known. Use {METRIC_CHOICES}.")

    @property
    def known_model(self) -> str | None:
        """`model` by its usual name."""
        return MODELS.get(fold(self.model or ""))
