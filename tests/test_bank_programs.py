"""What other programs' files state, leave out, or cannot be told from."""

import logging

import numpy as np
import pytest
from samples import BANKS, FLEXMIRT, MOD2VALUES, WINSTEPS, bank_in, mod2values, source
from support import DATA, close, reference, refused, shared

import scoreband
from scoreband.banks import Stated, bank_table, check_one_scale, read_banks

pytestmark = pytest.mark.usefixtures("folder")
NAEP = "NAEPid,subtest,year,a,b,c,d1\nq1,data,2015,1,0,0,NA\nq2,algebra,2015,2,1,0,NA\n"
IFILE = "; ITEM  x\n;ENTRY MEASURE ST   COUNT    SCORE MODLSE NAME\n"


def check_against_mirt(fit, bank, **options):
    found = scoreband.score(DATA / f"n_{fit}_responses.csv", bank, lowest_category=0, **options)
    close(found["theta", "se"], reference(f"n_{fit}_eap")["eap", "eap_se"], 1e-6)


@pytest.mark.parametrize("fit", ["rasch", "rsm", "negative"])
def test_mod2values_gives_mirts_scores(fit):
    bank = bank_in(DATA / f"n_{fit}_mod2values.csv")
    check_against_mirt(fit, bank)
    check_against_mirt(fit, bank_table(bank))


@pytest.mark.parametrize("fit", ["rasch", "rsm", "negative"])
def test_coef_gives_mirts_scores_once_the_variance_is_known(fit):
    bank = bank_in(DATA / f"n_{fit}_coef.csv")
    assert np.isnan(bank.prior).all() == (fit != "negative")
    variance = reference(f"n_{fit}_mod2values")["value"][-1]
    check_against_mirt(fit, bank, prior=("normal", 0, variance**0.5))


def test_mod2values_may_be_sorted_and_have_attributes():
    header, *lines = MOD2VALUES.splitlines()
    rows = [f'"{n}",{line},{"odd" if "q1" in line else "even"}' for n, line in enumerate(lines, 1)]
    bank = bank_in("\n".join([f'"",{header},area', *rows[::-1]]))
    assert (bank.names, bank.attributes) == (("q1", "q2"), {"area": ("odd", "even")})


def test_each_of_mod2values_groups_can_be_a_form():
    second = MOD2VALUES.partition("\n")[2].replace("all,", "new,").replace(",8,0,", ",8,0.5,")
    with refused("second group"):
        bank_in(MOD2VALUES + second)
    banks = read_banks(source(MOD2VALUES + second), Stated(), "group")
    assert {name: bank.prior for name, bank in banks.items()} == {"all": (0, 1), "new": (0.5, 1)}


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        (",a1,d,g,u\nq1,1,0.5,0,1\nq2,1,-1,0,1\n", {}),
        (",a,b,g,u\nq1,1,0.5,0,1\n", {}),
        ("item,a,b,g,u\nq1,1,0.5,0,1\n", {"scaling": "1"}),
        (",a,b1,b2\nq1,1,0.5,1\n", {"model": "pcm"}),
        (",a1,ak0,ak1,d0,d1\nq1,1,0,1,0,0.5\n", {}),
        (mod2values("q1 dich a1=2 d=1 g=0 u=1"), {}),
        (FLEXMIRT.partition("{}")[0], {}),
    ],
)
def test_a_prior_that_the_file_leaves_out_is_unknown_and_stays_so(text, stated):
    bank = bank_in(text, **stated)
    assert np.isnan(bank.prior).all()
    assert np.isnan(bank_in(bank_table(bank).write_csv()).prior).all()


def test_a_column_can_supply_mirts_rasch_variance():
    assert bank_in(",a1,d,g,u,prior_sd\nq1,1,0.5,0,1,1.8\n").prior == (0, 1.8)


def test_flexmirts_histogram_is_not_taken_for_a_normal(caplog):
    group = "0\tGroup1\t1\t1\t1\t3\t2.5\t0.5\t4.0\t0.5\t0.1\t0.4\n"
    with caplog.at_level(logging.INFO, "scoreband"):
        assert np.isnan(bank_in(FLEXMIRT.partition("{}")[0] + group).prior).all()
    assert "normal:0.5:2" in caplog.text


@pytest.mark.parametrize(
    ("text", "stated", "message"),
    [
        (DATA / "n_sequential_mod2values.csv", {}, "'sequential' is a class that is not scored"),
        (mod2values("q1 ideal a1=1 d=-1"), {}, "'ideal' is a class"),
        (MOD2VALUES + "all,BETA,lrPars,F1_x,10,0.3,-Inf,Inf,TRUE\n", {}, "no covariates"),
        (mod2values("q1 dich a1=1 a2=0.5 d=0 g=0 u=1"), {}, "Multidimensional"),
        (mod2values("q1 dich a1=1 d=0 u=1"), {}, "a1, d, g, u are read"),
        (mod2values("q1 graded a1=1 d1=1 d1=0"), {}, "a1, d1, d2 are read"),
        (mod2values("q1 gpcm a1=1 ak0=0 ak1=2 d0=0 d1=1"), {}, "nominal"),
        (MOD2VALUES.replace("COV_11,9,1", "COV_11,9,0"), {}, "variance"),
        (MOD2VALUES.replace("lbound", "other").replace("1,2,-Inf", "1,2,3"), {}, "'other'"),
        (",a1,d\nq1,1.2,-0.5\n", {}, "ideal-point"),
        (",a1,d,g,u\nq1,1.2,-0.5,0,1\nq2,1.2,-0.5,NA,NA\n", {}, "row 2.*ideal-point"),
        (",a1,d,g,u,logS\nq1,1.2,-0.5,0,1,0.3\n", {}, "'logS'"),
        (",a,b,g,u,S\nq1,1.2,-0.5,0,1,1.3\n", {"model": "2pl"}, "'S'"),
        (",a1,d,g,u,omega\nq1,1.2,-0.5,0,1,0.3\n", {}, "'omega'"),
        (",a1,b1,b2,c\nq1,1.3,1,-1,0\n", {}, "grsm"),
        ("alphaj,betaj1,betaj2\n1.2,-1,1\n", {"model": "gpcm"}, "not gpcm. State --model grm"),
        ("alphaj,deltaj1,deltaj2\n1.2,-1,1\n", {"model": "grm"}, "not grm. State --model gpcm"),
        ("model,alphaj,deltaj1,deltaj2\nGR,1.2,-1,1\n", {}, "not grm"),
        (IFILE + "1 -2.0 1 100 70 .48 q1\n2 .0 1 100 50 .44 q2\n", {}, "USCALE"),
        (IFILE + "1 -1.7 1 100 70 .39 q1\n2 1.7 1 100 30 .39 q2\n", {}, "USCALE"),
        (IFILE + "1 49.0 1 100 70 .23 q1\n2 51.0 1 100 30 .23 q2\n", {}, "UMEAN"),
        ('"; PERSON FILE"\n";ENTRY","MEASURE","COUNT","SCORE"\n1,.7,20,13\n', {}, "of persons"),
        ("ENTRY,MEASURE,COUNT,SCORE\n1,.72,20,13\n2,-.72,20,7\n", {}, "of persons"),
        (WINSTEPS.replace("     2 ", "     1 "), {}, "entry number"),
        ("item_id,a,cb1,cb2,lowest_category\nq1,2,0,1,0\n", {}, "count from 1"),
        ("item_id,a,cb1,cb2,labels\nq1,2,0,1,0|1|2\n", {}, "lowest category, 1"),
        ("item_id,a,cb1,cb2\nq1,2,0,1\n", {"model": "gpcm"}, "contradicts"),
    ],
)
def test_what_would_be_misread_is_refused(text, stated, message):
    with refused(message):
        bank_in(text, **stated)


def test_intercepts_alone_are_read_once_the_model_is_stated():
    bank = bank_in("item,a1,d\nq1,1.5,0.6\nq2,-1.2,0.3\n", model="2pl")
    close([bank.a, bank.b[:, 0]], [[1.5, -1.2], [-0.4, 0.25]], 1e-15)


def test_winsteps_goes_by_entry():
    bank = bank_in("ENTRY,MEASURE,IN.MSQ,key\n3,1.5,1.1,C\n1,0,0.9,A\n2,-1.5,1,B\n")
    assert (bank.b[:, 0].tolist(), bank.attributes) == ([0, -1.5, 1.5], {"key": ("A", "B", "C")})
    gaps = bank_in(IFILE + "1 -.5 1 100 70 .23 q1\n3 .0 1 100 50 .22 q3\n4 .5 1 100 30 .24 q4\n")
    expected = scoreband.score([[1, 0, 1]], {"b": [-0.5, 0, 0.5]})["raw", "theta"]
    assert scoreband.score({"answers": ["1101"]}, gaps)["raw", "theta"].equals(expected)


def test_winsteps_measures_of_a_wide_population_are_logits():
    theta, b = np.random.default_rng(0).normal(0, 4, (2000, 1)), np.array([-3.0, 0, 2])
    p = 1 / (1 + np.exp(b - theta))
    columns = {"ENTRY": [1, 2, 3], "MEASURE": b, "COUNT": [2000] * 3, "SCORE": p.sum(axis=0)}
    close(bank_in(columns | {"MODLSE": (p * (1 - p)).sum(axis=0) ** -0.5}).b[:, 0], b, 0)


@pytest.mark.parametrize("name", ["uscale2.txt", "pfile.csv"])
def test_winsteps_files_that_were_misread(name):
    with refused("USCALE|of persons"):
        bank_in(shared(f"faults/winsteps_{name}"))


def test_naeps_subtests_have_no_total():
    bank = bank_in(NAEP, scaling="1.7")
    for read in (bank, bank_in(bank_table(bank).write_csv(), ignore=["year"])):
        for scales in (None, "year"):
            with refused("'data', 'algebra' are on separate scales.*--scales subtest"):
                check_one_scale(read, Stated(scales=scales))
        check_one_scale(read, Stated(scales="Subtest"))
        check_one_scale(read.take(np.array([1])), Stated())
    with refused("separate scales"):
        check_one_scale(bank_in(NAEP, scaling="1.7", ignore=["*"]), Stated())


def test_prosetta_counts_from_one():
    text = BANKS["prosetta without models"][0]
    assert bank_in(text).attributes == {"lowest_category": ("1", "1")}
    assert bank_in(text, format="scoreband", model="grm", scaling="1").attributes == {}
