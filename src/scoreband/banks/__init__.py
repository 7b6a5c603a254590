"""Item banks, in the project's own layout or another program's: reading, checking and saving."""

from scoreband.banks.reading import read_bank, read_banks
from scoreband.banks.stated import Stated
from scoreband.banks.subtests import check_one_scale
from scoreband.banks.table import bank_table

__all__ = ["Stated", "bank_table", "check_one_scale", "read_bank", "read_banks"]
