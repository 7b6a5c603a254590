"""The missing values that SPSS, SAS and Stata declare are codes, and never responses."""

from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from support import close, refused

import scoreband

pytestmark = pytest.mark.usefixtures("folder")
BANK = {"item": ["q1", "q2", "q3"], "b": [-1, 0, 1]}


def special(kind):
    """The second examinee's q2 is .A, and the third's is a plain blank."""
    frame = pd.DataFrame({"name": ["x", "long", "y"], "q1": [1.0, 0, 1], "q3": [0.0, 1, 1]})
    if kind == "dta":
        frame["q2"] = [1.0, "a", None]
        pyreadstat.write_dta(frame, "x.dta", missing_user_values={"q2": ["a"]})
        return "x.dta"
    frame["q2"] = [1.0, None, None]
    pyreadstat.write_xport(frame, "x.xpt", file_format_version=kind)
    Path("x.xpt").write_bytes(
        Path("x.xpt").read_bytes().replace(b"." + bytes(7), b"A" + bytes(7), 1)
    )
    return "x.xpt"


@pytest.mark.parametrize("kind", ["dta", 5, 8])
@pytest.mark.parametrize("code", ["A", ".a"])
def test_special_missing_values(kind, code):
    name = special(kind)
    with refused(r"row 2, id 'long', column 'q2'.*--omitted"):
        scoreband.score(name, BANK, id_column="name")
    omitted = scoreband.score(name, BANK, id_column="name", omitted=code)
    close(omitted["theta"][1], -0.315, 5e-4)  # Rasch, one right of three, prior N(0, 1)
    assert omitted["n_items"].to_list() == [3, 3, 2]
    assert [*scoreband.score(name, BANK, id_column="name", missing=code)["n_items"]] == [3, 2, 2]


@pytest.mark.parametrize(("cells", "key", "code"), [([3.0, 5.0], "3", 5), (["C", "E"], "C", "E")])
def test_a_declared_value_is_no_option(cells, key, code):
    pyreadstat.write_sav(pd.DataFrame({"q1": cells}), "x.sav", missing_ranges={"q1": [code]})
    with refused("declared missing.*--missing"):
        scoreband.score("x.sav", BANK, key=key)
    assert [*scoreband.score("x.sav", BANK, key=key, missing=code)["n_items"]] == [1, 0]
    assert [*scoreband.score("x.sav", BANK, key=key, omitted=code)["n_items"]] == [1, 1]


def test_statas_letter_is_no_option():
    frame = pd.DataFrame({"q1": [2.0, "a"]})
    pyreadstat.write_dta(frame, "x.dta", missing_user_values={"q1": ["a"]})
    with refused("declared missing"):
        scoreband.score("x.dta", BANK, key="2", choices="1,2,A")
    for code in ("a", ".a"):
        assert [*scoreband.score("x.dta", BANK, key="2", missing=code)["n_items"]] == [1, 0]


def test_ids_and_kept_cells_are_as_written():
    frame = pd.DataFrame({"id": [1.0, 999.0], "age": [7.5, 99.0], "q1": [1.0, 0.0]})
    pyreadstat.write_sav(frame, "x.sav", missing_ranges={"id": [999], "age": [99]})
    assert scoreband.score("x.sav", BANK, keep="age")["id", "age"].rows() == [(1, 7.5), (999, 99)]
