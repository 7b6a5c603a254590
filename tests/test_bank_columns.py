"""A bank's columns are honoured or refused. Expected scores are from a separate dense grid."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from samples import BANKS, bank_in, source
from support import close, refused

import scoreband
from scoreband import InputError
from scoreband.banks import Stated, bank_table, read_banks

pytestmark = pytest.mark.usefixtures("folder")
SLOPED = "item,{},difficulty\nq1,2.2,-1\nq2,0.8,0\nq3,1.5,1\n"
FORMS = "form,position,item,b\nB,2,anchor,0\nA,1,anchor,0.1\nb,1,q3,1\nA,3,q2,-1\n"


def eap(responses, bank, **options):
    return scoreband.score([responses], bank, **options)["theta", "se"].row(0)


def beside(header, cells, text="item,a,b\nq1,2.2,-1\nq2,0.8,0\nq3,1.5,1\n"):
    lines = zip(text.splitlines(), [header, *cells.split()], strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@pytest.mark.parametrize("header", ["disc", "Dscrmn", "irt_a", "Discrimination (a)", "Steigung"])
def test_a_slope_under_another_header_is_refused_until_it_is_mapped(header):
    text = SLOPED.format(header)
    for model in (None, "2pl", "3pl", "grm"):
        with refused(f"'{header[:8]}.*--item-columns"):
            bank_in(text, scaling="1", model=model)
    bank = bank_in(text, scaling="1", columns={"a": header})
    close(eap([1, 0, 1], bank), [0.59846, 0.74136], 5e-6)
    rasch = bank_in(text, ignore=[header.upper()[:3] + "*"])
    assert (rasch.models, rasch.attributes) == (("rasch",) * 3, {})
    assert bank_in(text, attributes=[header]).attributes == {header: ("2.2", "0.8", "1.5")}


@pytest.mark.parametrize("cells", ["0.2 0.1 0.25", "0.2 fixed 0.25", "20% 10% 25%", "0.2 NA NA"])
def test_any_other_numbers_need_a_stated_model(cells):
    with refused("'Raten'.*--model"):
        bank_in(beside("Raten", cells), scaling="1")
    with refused("'Raten'"):
        bank_in(beside("Raten", cells), scaling="1", model="3pl")
    assert [*bank_in(beside("Raten", cells), scaling="1", model="2pl").attributes] == ["Raten"]
    assert bank_in(beside("Raten", cells), scaling="1", ignore=["*"]).attributes == {}


@pytest.mark.parametrize(
    ("text", "model", "header"),
    [
        (SLOPED.format("disc"), "rasch", "disc"),
        (beside("disc", "2 1 3", "a,b\n,0\n,1\n,2"), "rasch", "disc"),
        (beside("Gussng", ".2 .1 .3"), "2pl", "Gussng"),
        (beside("pseudo_guessing", ".2 .1 .3"), "2pl", "pseudo_guessing"),
        (beside("Ceiling", ".9 1 1"), "2pl", "Ceiling"),
        (beside("location", "1 2", "a,b1,b2\n1,-1,1\n2,-1,1"), "grm", "location"),
        (beside("thr3", "1 2", "a,b1,b2\n1,-1,0\n2,-1,0"), "grm", "thr3"),
        (beside("last", "1.5 2", "a,b1,b2\n1,-1,0\n2,-1,0"), "grm", "last"),
        (beside("last", "-0.5 2", "a,b1,b2\n1,-1,0\n2,-1,0"), "gpcm", "last"),
        (beside("no.", "2 1 3 5 4", "b\n0\n1\n2\n3\n4"), "rasch", "no."),
        (beside("order", "3 1 2"), "2pl", "order"),
        (beside("to reverse", "no yes no"), "2pl", "to reverse"),
        (beside("score_weight", "2 1 1"), "2pl", "score_weight"),
        (beside("a2", ".3 .1 0"), "2pl", "a2"),
    ],
)
def test_a_stated_model_does_not_hide_a_likely_parameter(text, model, header):
    for ignore in ([], ["*"]):
        with refused(f"'{header}'"):
            bank_in(text, scaling="1", model=model, ignore=ignore)
    assert bank_in(text, scaling="1", model=model, ignore=[header]).attributes == {}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("a_se", ".1 .2 .3"),
        ("SE(b)", ".1 .2 .3"),
        ("n", "500 400 450"),
        ("no.", "1 2 3"),
        ("order", "1 2 3"),
        ("standard", "3.OA.1 3.OA.2 4"),
        ("difficulty level", "easy hard easy"),
    ],
)
def test_what_cannot_change_a_score_is_an_attribute(header, cells):
    bank = bank_in(beside(header, cells), scaling="1")
    assert bank.attributes == {header: tuple(cells.split())}


def test_a_bank_saved_with_numeric_attributes_still_opens():
    saved = "item,model,a,b,c,d,scaling,disc,year\nq1,rasch,1.0,-1.0,0.0,1.0,1,0.41,2019\n"
    assert bank_in(saved).attributes == {"disc": ("0.41",), "year": ("2019",)}


def test_every_role_can_be_mapped():
    text = "Code,S,T1,T2,Seq,W,From,Answer\nq2,1.5,-1,1,2,1,1,-\nq1,2,0,,1,3,0,C\n"
    roles = ["item", "slope", "b1", "b2", "position", "weight", "lowest_category", "key"]
    columns = dict(zip(roles, text.split()[0].lower().split(","), strict=True))
    bank = bank_in(text, columns=columns, scaling="1", model="grm")
    assert (bank.names, bank.models, [*bank.weights]) == (("q1", "q2"), ("2pl", "grm"), [3, 1])
    assert bank.attributes == {"key": ("C", "-"), "lowest_category": ("0", "1")}
    close(np.column_stack([bank.a, bank.b]), [[2, 0, np.nan], [1.5, -1, 1]], 0)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"z": "disc"}, "role 'z'"),
        ({"a": "absent"}, "no column 'absent'"),
        ({"a": "disc", "c": "disc"}, "'disc' twice"),
        ({"b": "disc"}, "not used.*'difficulty'"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(columns, message):
    with refused(message):
        bank_in(SLOPED.format("disc"), columns=columns, scaling="1")


def test_position_orders_strings_and_keys():
    text = "item,a,b,position,key\nq3,1.5,1,3,C\nq1,2.2,-1,1,A\nq2,0.8,0,2,B\n"
    result = scoreband.score({"answers": ["ABE"]}, bank_in(text, scaling="1"))
    close(result["raw", "theta", "se"], [[2, 0.22454, 0.72059]], 5e-6)


@pytest.mark.parametrize("text", ["item,b,position\nq4,1,4\nq2,-1,2\n", "b,pos\n1,3\n-1,1\n0,0\n"])
def test_a_gap_in_the_positions_is_a_withdrawn_place(text):
    bank = bank_in(text, withdrawn=["1"] if "pos\n" in text else [])
    expected = eap([1, 0], {"b": [-1, 1]})
    assert eap([0, 1, 1, 0], bank) == eap([0, 1, 1, 0], bank_table(bank)) == expected


def test_an_item_marked_withdrawn_is_not_scored():
    assert bank_in(beside("withdrawn", "no yes no"), scaling="1").names == ("q1", "q3")


def test_a_rating_scale():
    taus = {f"tau{k}": [tau] * 3 for k, tau in enumerate([-1, 0.2, 0.8], 1)}
    bank = bank_in({"b": [-0.8, 0.1, 0.9], **taus})
    assert bank.models == ("pcm",) * 3
    close(eap([3, 2, 0], bank, lowest_category=0), [0.22937, 0.57624], 5e-6)


def test_negative_slopes():
    bank = bank_in(",a1,d,g,u\nq1,1.5,0.6,0,1\nq2,-1.2,0.3,0,1\nq3,2,-1,0,1\n")
    close(eap([1, 0, 1], bank), [1.11578, 0.69748], 5e-6)


def test_codings_and_weights_are_normalised_and_saved():
    bank = bank_in(
        "item,b1,b2,Lowest Category,Reversed,Response labels,Item weight\n"
        "q1,0,1,1.0,Yes,Never | Often | Always,2\nq2,0,1,,,0|0.5|1,1\nq3,0,1,-1,0,,1\n",
        model="pcm",
    )
    for read in (bank, bank_in(bank_table(bank).write_csv())):
        assert [*read.weights] == [2, 1, 1]
        assert read.attributes == {
            "lowest_category": ("1", None, "-1"),
            "reverse": ("true", "false", "false"),
            "labels": ("Never|Often|Always", "0|0.5|1", None),
        }
    assert bank_in("b,weight\n0,1\n1,1\n").weights is None
    assert bank_in("b,weight\n0,0.25\n", ignore=["Weight"]).weights is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b,position\n0,1\n1,1", "row 2.*place of an earlier item"),
        ("b,position\n0,1\n1,", "without a place"),
        ("b,position\n0,1.5", "not a whole number"),
        ("b,position\n0,1e12", "not a whole number from 0 to 50,000"),
        ("b,weight\n0,0", "not a whole number from 1"),
        ("b,weight\n0,2\n1,", "without a weight"),
        ("b,lowest_category\n0,0.5", "not a whole number"),
        ("b,reverse\n0,-1", "neither yes nor no"),
        ("b,labels\n0,no|maybe|yes", "2 labels"),
        ("b,labels\n0,no|No", "one label for two"),
        ("b,labels\n0,1|1.0", "one label for two"),
        ("b,labels\n0,NA|yes", "no response"),
        ("b,labels,lowest_category\n0,1|2,0", "lowest category, 0"),
        ("a,b\n0,1", "outside the slopes"),
        ("a,b\n-0.0001,1", "outside the slopes"),
        ("model,a,b1,b2\ngrm,-1,0,1", "not below the threshold"),
        ("model,a,b,tau1,tau2\ngrm,1,0,-1,1", "Make it pcm or gpcm"),
        ("b,tau1,tau3\n0,-1,1", "none missing"),
        ("b,tau1,tau2\n0,,1", "before a later step"),
        ("b1,tau1\n0,1", "beside b1"),
        ("b,tau1\n,1", "without a difficulty"),
    ],
)
def test_a_cell_that_cannot_be_honoured_is_refused(text, message):
    with refused(message):
        bank_in(text, scaling="1")


def test_forms_share_items_and_have_their_own_positions():
    banks = read_banks(source(FORMS), Stated(), "Form")
    assert [*banks] == ["B", "A"]
    assert (banks["B"].names, banks["B"].b[:, 0].tolist()) == (("q3", "anchor"), [1, 0])
    assert banks["A"].booklet == ("anchor", "(position 2)", "q2")
    assert banks["A"].b[:, 0].tolist() == [0.1, -1]
    banks = read_banks(source(FORMS), Stated(withdrawn=["q3"]), "form")
    assert [bank.names for bank in banks.values()] == [("anchor",), ("anchor", "q2")]
    with refused("--by"):
        bank_in(FORMS)
    with refused("'q9', which is not in"):
        read_banks(source(FORMS), Stated(withdrawn=["q9"]), "form")
    with refused("line 4.*in no form"):
        read_banks(source(FORMS.replace("b,1", ",1")), Stated(), "form")
    with refused("line 5.*not a number"):
        read_banks(source(FORMS.replace("-1", "x")), Stated(), "form")


def test_a_bank_that_has_been_read_is_split_too():
    table = {"item": [*"xyz"], "b": [0, 1, 2], "form": [7, 5, 7], "weight": [1, 1, 3]}
    bank = bank_in(table, attributes=["form"])
    banks = read_banks(source(bank), Stated(), "form")
    assert {form: part.names for form, part in banks.items()} == {"7": ("x", "z"), "5": ("y",)}
    assert [*banks["7"].weights] == [1, 3]
    with refused("--model grm contradicts the bank"):
        bank_in(bank, model="grm")


def parameters_of(bank):
    table = bank_table(bank).select(pl.col(r"^(model|[abcd]|b\d+|scaling|prior_.*|weight)$"))
    return table.rows()


TABLES = {name: entry[:2] for name, entry in BANKS.items() if "," in entry[0].split("\n")[0]} | {
    "winsteps": ("ENTRY,MEASURE,STATUS,COUNT,SCORE\n2,1.5,1,100,25\n1,0,1,100,50\n", {}),
    "catr": (BANKS["catr"][0].replace("\t", ","), BANKS["catr"][1]),
    "implied": ("item,a,b,c,d\nq1,2.2,-1,0.2,0.9\nq2,0.8,0,0.1,1\n", {"scaling": 1}),
}
HEADERS = ["disc", "Gussng", "Ceiling", "year", "p", "x9", "a_se", "n", "notes", "logS", "Spalte"]
CELLS = [["0.3", "0.15"], ["2", "7"], ["1.5", "?"], ["left", "right"], ["", ""]]


@pytest.mark.parametrize("name", TABLES)
def test_added_renamed_and_reordered_columns_change_no_parameter(name):
    text, needed = TABLES[name]
    stated = {option: str(value) for option, value in needed.items()}
    expected, random, same = parameters_of(bank_in(text, **stated)), np.random.default_rng(12), 0
    for _ in range(40):
        columns = [[*column] for column in zip(*csv.reader(io.StringIO(text)), strict=True)]
        headers = random.permutation(HEADERS).tolist()
        for _ in range(random.integers(3)):
            cells = np.resize(CELLS[random.integers(len(CELLS))], len(columns[0]) - 1)
            columns.append([headers.pop(), *cells])
        column = columns[random.integers(len(columns))]
        if random.random() < 0.3:
            column[0] = column[0].upper()
        elif random.random() < 0.5 and column[0] != "position":
            # Two positions cannot be told from other numbers, and a harmless header is believed.
            column[0] = next(header for header in headers if header not in ("a_se", "n"))
        first = columns[0][0] == ""  # row names have no header, and must stay first
        order = [*range(first), *first + random.permutation(len(columns) - first)]
        changed = "\n".join(map(",".join, zip(*(columns[n] for n in order), strict=True)))
        try:
            bank = bank_in(changed, **stated)
        except InputError:
            continue
        assert parameters_of(bank) == expected, changed
        same += 1
    assert same >= 5
