"""Cells that a workbook's reader would pass over, and cells far from the table."""

import re
import zipfile

import openpyxl
import pytest
import xlsxwriter
from support import refused

import scoreband

pytestmark = pytest.mark.usefixtures("folder")
ROWS = [["id", "q1", "q2"], ["a", 1, 0], ["b", 0, 1]]


def expected():
    return scoreband.score({"id": ["a", "b"], "q1": [1, 0], "q2": [0, 1]}, "bank.csv")


def book(change=None, **cells):
    """Written by xlsxwriter, which shares its strings as Excel does. `change` edits the XML."""
    with xlsxwriter.Workbook("x.xlsx") as made:
        sheet = made.add_worksheet("Data")
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
        for address, cell in cells.items():
            if isinstance(cell, tuple):
                sheet.write_formula(address, cell[0], value=cell[1])
            else:
                sheet.write(address, cell)
    if change:
        with zipfile.ZipFile("x.xlsx") as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile("x.xlsx", "w") as archive:
            for name, xml in parts.items():
                archive.writestr(
                    name, change(xml) if re.search("sheet1|workbook.xml$", name) else xml
                )
    return "x.xlsx"


def prefixed(xml):
    if "<sheetData" not in xml:
        return xml
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


def without_addresses(xml):
    return re.sub(r' r="\w+"', "", xml)


def saved_by_excel(xml):
    return xml.replace(' fullCalcOnLoad="1"', "")


@pytest.mark.parametrize("change", [None, prefixed])
@pytest.mark.parametrize("address", ["XFD1048576", "A1048576", "XFD1"])
def test_a_far_space_is_nothing(address, change):
    assert scoreband.score(book(change, **{address: " "}), "bank.csv").equals(expected())


@pytest.mark.parametrize("address", ["XFD1048576", "A1048576", "XFD1"])
def test_a_far_value_is_named(address):
    with refused(f"cell {address}: it is far"):
        scoreband.score(book(**{address: "x"}), "bank.csv")


def test_a_far_cell_of_another_sheet_is_not_read():
    made = openpyxl.load_workbook(book())
    made.create_sheet("Notes").append(["x"])
    made["Notes"]["XFD1048576"] = "x"
    made.save("x.xlsx")
    assert scoreband.score("x.xlsx", "bank.csv", sheet="data").equals(expected())


@pytest.mark.parametrize("change", [None, prefixed, without_addresses])
@pytest.mark.parametrize("value", [0, "", "#N/A"])
def test_an_error_or_a_formula_never_worked_out_is_named(value, change):
    with refused("cell C3"):
        scoreband.score(book(change, C3=("=1*1", value)), "bank.csv")


def test_a_formula_of_text_with_no_value():
    def change(xml):
        return saved_by_excel(xml).replace("<v>x</v>", "")

    with refused("cell C3: the formula has no value"):
        scoreband.score(book(change, C3=("=1*1", "x")), "bank.csv")


def test_formulas_that_were_worked_out_are_read():
    name = book(saved_by_excel, B2=("=1*1", 1), C2=("=1*0", 0))
    assert scoreband.score(name, "bank.csv").equals(expected())
    name = book(lambda xml: saved_by_excel(xml).replace("<v>x<", "<v><"), C2=('=""', "x"))
    assert scoreband.score(name, "bank.csv")["n_items"].to_list() == [1, 2]


def test_an_error_in_an_ignored_column_does_no_harm():
    name = book(D1="mean", D3=("=1/0", "#DIV/0!"))
    assert scoreband.score(name, "bank.csv", ignore="mean").equals(expected())


def test_a_cell_is_named_by_its_place_in_the_sheet():
    with xlsxwriter.Workbook("x.xlsx") as made:
        sheet = made.add_worksheet()
        sheet.write("C2", "Spring\nresults")
        for number, row in enumerate([*ROWS, ["c", 1, 7]], 3):
            sheet.write_row(number, 2, row)
    with refused("cell E7"):
        scoreband.score("x.xlsx", "bank.csv")
