"""Banks whose subtests were calibrated apart, so that no one theta covers them all."""

from scoreband.banks.stated import Stated
from scoreband.errors import InputError
from scoreband.io.sheet import fold, listing
from scoreband.models.bank import Bank

THETA_SCALE = "theta_scale"  # the attribute that says which theta each item measures


def check_one_scale(bank: Bank, stated: Stated) -> None:
    """For whatever scores a bank: refuse one score from items that are on different scales."""
    attributes = {fold(name): values for name, values in bank.attributes.items()}
    scales = attributes.get(fold(THETA_SCALE), ())
    if len({*scales}) < 2:
        return
    groups = attributes.get(fold(stated.scales), ()) if stated.scales else ()
    if groups and len({*zip(groups, scales, strict=True)}) == len({*groups}):
        return
    column = next(name for name, values in bank.attributes.items() if values == scales)
    raise InputError(
        f"The bank's subtests {listing(dict.fromkeys(scales))} are on separate scales, so they "
        f"have no total. Score each with --scales={column}, or give the items of one of them."
    )
