"""What is known of a test before its examinees' table is read."""

from collections.abc import Collection
from dataclasses import dataclass

from scoreband.io.keys import Key


@dataclass(frozen=True)
class Booklet:
    """The items as they were given, withdrawn ones too."""

    names: tuple[str, ...] = ()  # all the bank's, or their numbers; empty without a bank
    named: bool = False
    withdrawn: tuple[str, ...] = ()
    key: Key | None = None
    ordered: frozenset[str] = frozenset()  # the items that have more than two categories
    length: int = 0  # if nothing else tells
    has_table: bool = False  # whether a conversion table will confirm the number of items
    attributes: Collection[str] = ()  # the bank's
    scores: Collection[str] = ("0", "1")  # how right/wrong items are written once they are scored
    labels: Collection[str] = ()  # of any item

    @property
    def size(self) -> int:
        return (
            len(self.key.answers)
            if self.key and not self.key.names
            else len(self.names) or self.length
        )
