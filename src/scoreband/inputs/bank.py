"""The item bank that the options name."""

import numpy as np

from scoreband.errors import InputError
from scoreband.inputs.files import source_of
from scoreband.io.items import Stated, read_bank
from scoreband.io.sheet import fold, listing
from scoreband.models.arrays import Ints
from scoreband.models.bank import Bank
from scoreband.options.declarations import Options


def bank_of(options: Options) -> Bank:
    if options.items is None:
        raise InputError(f"{options.command} needs the items' parameters. Add --items=FILE.")
    keyed = options.key is not None
    said = Stated(options.scaling, options.model, options.items_format, options.withdrawn, keyed)
    return read_bank(source_of(options.items, "the item bank", options, "items"), said)


def optional_bank(options: Options) -> Bank | None:
    return None if options.items is None else bank_of(options)


def groups_of(bank: Bank, attribute: str, option: str) -> dict[str, Ints]:
    """The items of each value of one of the bank's columns, in order of first appearance."""
    columns = {"model": bank.models, **bank.attributes}
    values = next((v for name, v in columns.items() if fold(name) == fold(attribute)), None)
    if values is None:
        raise InputError(
            f"The bank has no column {attribute!r} for {option}. Its attributes are: "
            f"{listing(bank.attributes) or 'none'}."
        )
    groups: dict[str, tuple[str, list[int]]] = {}
    for item, value in enumerate(values):
        if value is not None:  # 'Algebra' and 'algebra' are one group
            groups.setdefault(value.casefold(), (value, []))[1].append(item)
    return {name: np.array(items) for name, items in groups.values()}
