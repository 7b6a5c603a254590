"""The fixed test that the options describe."""

from scoreband.errors import InputError
from scoreband.inputs.coding import lowest_raw_score
from scoreband.inputs.files import source_of
from scoreband.io.conversions import read_conversion
from scoreband.models.bank import Bank
from scoreband.models.raw_scores import MAX_RAW
from scoreband.options.declarations import Options
from scoreband.scales.conversion import Conversion
from scoreband.scoring.fixed_test import FixedTest


def test_of(options: Options, bank: Bank | None, columns: int | None = None) -> FixedTest:
    """The test, once everything that tells its length agrees."""
    if bank is None and columns is None and options.withdrawn:
        raise InputError("--withdrawn needs item responses or --items. Add them, or leave it out.")
    if bank and options.length not in (None, len(bank)):
        raise InputError(
            f"--length is {options.length}, but there are {len(bank)} items. Leave it out."
        )
    tops: dict[str, int] = {}
    lowest, conversion = lowest_raw_score(bank, options), None
    if bank:
        tops["the items give"] = bank.top_score
    elif options.length:
        tops["--length gives"] = options.length
    if options.scale is not None:
        source = source_of(options.scale, "the conversion table", options, "scale")
        conversion, name = read_conversion(source, options.scale_columns, lowest)
        tops[f"{name} gives"] = conversion.top
    if columns is not None:
        tops["the data's items give"] = columns
    if not tops:
        raise InputError("Describe the test with --length, --scale or --items.")
    top = max(tops.values())
    if top > min(tops.values()):
        claims = ", but ".join(f"{who} {n + lowest}" for who, n in tops.items())
        hint = (
            " If the data hold raw scores, name their column with --raw-column. Name any other "
            "column that is no item with --id-column, --keep or --ignore."
        )
        raise InputError(
            f"The highest raw score is unclear: {claims}. Make them agree.{hint if columns else ''}"
        )
    if top > MAX_RAW:
        raise InputError(f"The test has {top:,} raw-score points, and the limit is {MAX_RAW:,}.")
    return FixedTest(bank, conversion or Conversion.empty(top), lowest)
