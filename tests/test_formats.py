"""Other programs' item parameters, and saving a bank."""

from pathlib import Path

import numpy as np
import oracle
import pytest
from samples import BANKS, FLEXMIRT, PARSCALE, WINSTEPS
from support import bank_of, close, refused

import scoreband
from scoreband import InputError

pytestmark = pytest.mark.usefixtures("folder")
GRADED_ROW = "1\tq2\t1\t1\t2\t3\t1.0\t-0.5\t1.25"


def items(text, **options):
    Path("items.txt").write_bytes(text.encode())
    return scoreband.items("items.txt", **options)


@pytest.mark.parametrize("name", BANKS)
def test_each_format_gives_the_same_parameters(name):
    text, needed, model, expected = BANKS[name]
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n") + "\r\n"):
        for stated in (None, name.split()[0]):
            table = items(saved, **needed, items_format=stated)
            assert table["item", "scaling"].rows() == [("q1", "1"), ("q2", "1")]
            assert table["model"][1] == model
            close(table[["a", "b", "c", "b1", "b2"][: len(expected[0])]], expected, 1e-9)
    for option in needed:
        with refused(f"--{option}"):
            items(text, **needed | {option: None})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a1,a2,d,g,u\nq1,1,0.5,0,0,1\n", "Multidimensional"),
        (",a1,ak0,ak1,ak2,d0,d1,d2\nq1,1,0,1.4,2,0,1,1\n", "nominal"),
        (",a1,d,logit(g),logit(u)\nq1,1,0,-1,999\n", "g and u as probabilities"),
        ("item,b\nq1,1\nq2,0.5\nTotal,1.5\n", "sums up the items"),
        (",a1,d,g,u\nq1,0,0,0,1\n", "without a slope"),
        (",a1,d1,d3\nq1,1,1,0\n", "lacks one of the columns d1"),
        ("item,a,b,c\nq1,1,-0.5,0.5\nq2,2,-0.1,0.2\nq3,1,-0.9,0.9\n", "as an intercept is"),
        (FLEXMIRT.format("1\tq2\t1\t2\t2\t2\t1.0\t1.2\t0.4"), "2 factors. Multidimensional"),
        (FLEXMIRT.format("1\tq2\t1\t1\t3\t3\t0\t1.0\t0.3\t1.25\t0\t0.2\t0.7"), "nominal"),
        (FLEXMIRT.format("1\tq2\t1\t1\t5\t2\t1.0\t1.2"), "model 5"),
        (FLEXMIRT.format("1\tq2\t1\t1\t2\t3\t1.0\t1.2"), "2 parameters for 3 categories"),
        (FLEXMIRT.format("1\tq2\t2\t1\t2\t2\t1.0\t1.2"), "second group"),
        (FLEXMIRT.format("1\tq2\t1\t1\t2\t3\t-1.0\t0.5\t1.25"), "line 2.*not above"),
        (
            PARSCALE.format(3, "   0.60000  -0.60000   0.00000") + "GROUP 02\n",
            "second subtest or group",
        ),
        (PARSCALE.partition("BLOCK       3")[0].format(3), "ends before its 2 items"),
        (WINSTEPS.replace(" 60.0", "260.0"), "rating-scale or partial-credit"),
        (WINSTEPS.replace(" .23", "2.30").replace(" .26", "2.60"), "not in logits"),
        (WINSTEPS.replace("1.00 1", "2.00 1"), "is a weight"),
        (WINSTEPS.replace("ITEM", "PERSON"), "file of persons"),
        ("id,cats,model,par.1,par.2,par.3\nq,4,GRM,1,0,1\n", "not the 3 categories"),
        ("id,cats,model,par.1,par.2\nq,2,NRM,1,0\n", "'NRM' is not one of"),
        ("ID,MODEL,PAR1,PAR2,PAR3\nq,2PL,1,0,0.2\n", "one parameter more than a 2PL"),
        ("lambdaj,delta1,delta2\n0,1,2\n", "rating scale"),
        ("NAEPid,a,b,c,d1,d2\nq,1,0,NA,0.5,1\n", "do not add up to 0"),
    ],
)
def test_what_cannot_be_scored_is_refused_by_name(text, message):
    with refused(message):
        items(text, scaling=1)


def test_a_formats_metric_and_name_cannot_be_contradicted():
    with refused(r"contradicts --scaling 1\.7"):
        items(BANKS["mirt graded"][0], scaling=1.7)
    for stated in ("flexmirt", "parscale", "winsteps", "irtq", "testdesign", "bilog", "scoreband"):
        with pytest.raises(InputError):
            items(BANKS["mirt graded"][0], items_format=stated)


def test_flexmirts_group_is_the_default_prior_and_is_saved():
    items(FLEXMIRT.format(GRADED_ROW).replace("0.0000000\t1.0000000", "0.5\t4.0"), out="own.csv")
    stated = scoreband.score(
        [[1, 2]], items(FLEXMIRT.format(GRADED_ROW)), prior="normal:0.5:2", lowest_category=0
    )
    assert scoreband.score([[1, 2]], "own.csv", lowest_category=0).equals(stated)


def test_winsteps_deleted_items_keep_their_place():
    deleted = ";    2     .00 -3      .0       .0    .00   1.00 1 R . no good\n"
    table = items(WINSTEPS.replace("     2 ", "     3 ").replace("q1\n", "q1\n" + deleted))
    assert table["item", "withdrawn"].rows() == [("q1", False), ("no good", True), ("q2", False)]
    expected = scoreband.score([[1, 0]], {"b": [-0.5, 1.25]})
    assert scoreband.score([[1, 1, 0]], table).equals(expected)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_a_saved_bank_reads_back_unchanged(suffix):
    rows = oracle.random_items(
        np.random.default_rng(8), 30, ("rasch", "2pl", "3pl", "4pl", "grm", "gpcm", "pcm")
    )
    names = ["007", "=cmd()", "-x", 'Ünï, "cödé"', "NA", "1.50", *(row["item"] for row in rows[6:])]
    rows = [
        row | {"item": name, "area": "+a" if n % 2 else None}
        for n, (row, name) in enumerate(zip(rows, names, strict=True))
    ]
    bank = scoreband.read_items(bank_of(rows), withdrawn="i9")
    scoreband.write_items(bank, f"own.{suffix}")
    again = scoreband.read_items(f"own.{suffix}")
    for name in ("names", "models", "attributes", "booklet", "withdrawn", "prior"):
        assert getattr(again, name) == getattr(bank, name)
    for name in ("a", "b", "c", "d", "scaling", "normal"):
        close(getattr(again, name), getattr(bank, name), 1e-14 * (suffix == "xlsx"))


@pytest.mark.parametrize(
    ("name", "header", "row", "limit"),
    [
        ("items", "item,b", "q{0},0", "50,000 items"),
        ("scale", "raw,scale", "{0},{0}", "20,001 rows"),
    ],
)
def test_a_table_past_its_limit_is_refused_before_it_is_all_read(
    name, header, row, limit, monkeypatch
):
    monkeypatch.setattr("scoreband.io.sources.BLOCK_CHARACTERS", 100_000)
    lines = [header, *map(row.format, range(120_000)), '"never closed']
    Path("big.csv").write_text("\n".join(lines))
    with refused(f"more than {limit}"):
        scoreband.table(**{name: "big.csv"})


def test_the_limits_themselves_are_allowed():
    assert len(scoreband.read_items({"b": np.linspace(-3, 3, 50_000)})) == 50_000
    steps = {f"b{n + 1}": [b] for n, b in enumerate(np.linspace(-3, 3, 99))}
    assert scoreband.score([[99], [0]], steps, model="pcm")["raw"].to_list() == [99, 0]
