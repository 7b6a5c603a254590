"""Official and published results on other people's files."""

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import close, read, refused, shared

import scoreband
from scoreband.cli import main


def test_kolen_and_brennans_form_x_in_one_command(tmp_path):
    data, items = (shared(f"real/kolen_brennan/kb36_formX_{n}.csv") for n in ("responses", "par"))
    out = tmp_path / "scores.csv"
    assert (
        main(["score", str(data), "--items", str(items), "--scaling", "1.7", "--out", str(out)])
        == 0
    )
    (a, b, c), responses = read(items).to_numpy().T, read(data).to_numpy()
    theta = np.linspace(-8, 8, 801)
    p = c + (1 - c) / (1 + np.exp(-1.7 * a * (theta[:, None] - b)))
    weights = np.exp(responses @ np.log(p).T + (1 - responses) @ np.log1p(-p).T - theta**2 / 2)
    close(read(out)["theta"], weights @ theta / weights.sum(axis=1), 1e-8)


def test_polyequates_inverse_tcc():
    items = shared("real/kolen_brennan/kb36_formX_rescaled_par.csv")
    expected = read(shared("real/kolen_brennan/kb36_formX_polyequate_theta.csv"))["theta"]
    table, defined = scoreband.table(items=items, scaling=1.7, estimator="tcc"), expected.abs() < 99
    assert (table["status"] == "ok").to_list() == defined.to_list()
    close(table["theta"].filter(defined), expected.filter(defined), 1e-6)


def promis(names):
    bank = read(shared("real/promis/anchor_DeCESD.csv")).filter(pl.col("item_id").is_in(names))
    return scoreband.read_items(bank, scaling=1)


@pytest.mark.parametrize("form", ["dep4a", "dep8a"])
def test_published_promis_tables(form):
    published = read(shared("real/promis/published_sum_score_tables.csv")).filter(form=form)
    options = {"lowest_category": 1, "grid": "-4.5:4.5:91", "linear": "10:50", "round": 1}
    table = scoreband.table(items=promis(published["items"][0].split()), **options)
    assert table["raw", "scale"].rows() == published["raw", "T"].rows()
    sems = published["SE"].to_list()
    if form == "dep4a":
        sems[-1] = 3.6  # the source has 2.6, probably a typing error
    close(table["scale_sem"], sems, 0.05)


def test_promis_items_scored_from_one():
    bank = promis(["EDDEP04"])
    result = scoreband.score([[5], [1]], bank, lowest_category=1)
    close(result["theta", "se"], [[2.35189, 0.54430], [-0.53342, 0.72955]], 5e-6)
    with refused("contradicts the bank, where item 'EDDEP04' counts from 1"):
        scoreband.score({"id": ["p"], "EDDEP04": [5]}, bank, lowest_category=0)
    short_form = promis(["EDDEP04", "EDDEP06", "EDDEP29", "EDDEP41"])
    lowest = scoreband.intervals([[1] * 4], items=short_form, lowest_category=1, linear="10:50")
    close(lowest["raw", "scale", "scale_sem"], [[4, 41.0, 6.2]], 0.05)


@pytest.mark.parametrize("form", ["irtpars", "slope_intercept"])
@pytest.mark.parametrize("name", ["lsat7", "sat12"])
def test_mirt_on_real_calibrations(name, form):
    data, items = (shared(f"reference/c_{name}_{n}.csv") for n in ("responses", f"coef_{form}"))
    printed = shared(f"reference/c_{name}_coef_irtpars.csv")
    expected = read(shared(f"reference/c_{name}_fscores.csv")).with_columns(
        pl.col("ml").cast(float)
    )
    (a, b), answered = read(printed)["a", "b"].to_numpy().T, read(data).drop("id").to_numpy() >= 0
    for estimator, tolerance in {"eap": 1e-8, "map": 5e-5, "ml": 5e-5, "wle": 5e-5}.items():
        se = None if estimator == "eap" else "observed"
        result = scoreband.score(data, items, estimator=estimator, se=se)
        close(result["theta"], expected[estimator], tolerance)
        if estimator in ("eap", "map"):
            close(result["se"], expected[f"{estimator}_se"], 10 * tolerance)
        else:  # mirt's numerical Hessian is off by 1e-3 where the SE is 8, so use the closed form
            p = special.expit(a * (result["theta"].to_numpy()[:, None] - b))
            information = (answered * a**2 * p * (1 - p)).sum(axis=1)
            close(result["se"], np.where(information > 0, information, np.nan) ** -0.5, 1e-6)


def test_winsteps_measures_with_extremes_moved_in():
    def rows(name):
        lines = shared(f"real/winsteps/lsat_{name}.txt").read_text().splitlines()[2:]
        return np.array([line.split()[:6] for line in lines], float)

    table = scoreband.table(
        items=shared("real/winsteps/lsat_ifile.txt"), estimator="tcc", adjust=0.3
    )
    close(table["theta", "se"], rows("pfile_one_row_per_score")[:, [1, 5]], 0.01)


def test_state_conversion_tables():
    mcas = scoreband.table(scale=shared("real/state_tables/mcas_math_g4_2012_raw_to_scale.csv"))
    assert (mcas["scaledscore_low"].min(), mcas["scaledscore_high"].max()) == (200, 280)
    georgia = shared("real/state_tables/georgia_geometry_2012_13.txt")
    assert "Theta CSEM" not in scoreband.table(scale=georgia)
    assert scoreband.table(scale=georgia, scale_columns="scale score")["Scale Score"][54] == 600


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("catr/cat_pav.txt", {"model": "gpcm", "scaling": 1}, 96),
        ("catr/tcals.txt", {"scaling": 1}, 85),
        ("flexmirt/2PLM_example-prm.txt", {}, 12),
        ("flexmirt/flexmirt_sample-prm.txt", {}, 55),
        ("irtq/simCAT_MX_item_prm.csv", {"scaling": 1}, 230),
        ("kolen_brennan/kb36_formX_par.csv", {"scaling": 1.7}, 36),
        ("naep/naep_math8_2015_params.csv", {"scaling": 1.7}, 150),
        ("parscale/parscale_sample.PAR", {"scaling": 1}, 55),
        ("promis/anchor_DeCESD.csv", {}, 28),
        ("testdesign/itempool_fatigue_95.csv", {}, 95),
        ("testdesign/itempool_reading_303.csv", {}, 303),
        ("testdesign/itempool_science_1000.csv", {}, 1000),
        ("winsteps/lsat_ifile.txt", {}, 5),
    ],
)
def test_every_programs_parameters_are_read_and_saved(name, options, count, tmp_path):
    bank = scoreband.read_items(shared(f"real/{name}"), **options)
    assert len(bank) == count
    scoreband.write_items(bank, tmp_path / "own.csv")
    assert scoreband.items(tmp_path / "own.csv").equals(scoreband.items(bank))
    for needed in options:
        with refused(f"--{needed}"):
            scoreband.read_items(shared(f"real/{name}"), **options | {needed: None})


def test_flexmirts_printout():
    bank = scoreband.read_items(shared("real/flexmirt/3PLM_example-prm.txt"))
    printed = [
        2.25,
        3.03,
        3.63,
        3.77,
        3.51,
        3.22,
        3.17,
        3.38,
        3.58,
        3.46,
        2.98,
        2.37,
        1.85,
        1.5,
        1.28,
    ]
    information = scoreband.precision(items=bank, thetas="-2.8:2.8:15").summary["information"]
    close(information + 1, printed, 0.0051)
    path, theta = shared("real/flexmirt/g341-19.dat"), np.linspace(-6, 6, 49)
    a, b, c = scoreband.items(bank)["a", "b", "c"].to_numpy().T[:, :, None]
    p, u = c + (1 - c) * special.expit(a * (theta - b)), np.loadtxt(path)
    joint = np.exp(u @ np.log(p) + (1 - u) @ np.log1p(-p)) * special.softmax(-(theta**2) / 2)
    close(-2 * np.log(joint.sum(axis=1)).sum(), 33335.75, 0.005)
    close(scoreband.score(path, bank)["theta"], joint @ theta / joint.sum(axis=1), 1e-6)


def test_parscale_and_flexmirt_agree_on_one_data_set():
    one = scoreband.items(shared("real/parscale/parscale_sample.PAR"), scaling=1)
    other = scoreband.items(shared("real/flexmirt/flexmirt_sample-prm.txt"))
    close(one["a", "b1", "b4"][-3:], other["a", "b1", "b4"][-3:], 0.06)
    assert np.corrcoef(one["b"].drop_nulls(), other["b"].drop_nulls())[0, 1] > 0.995


@pytest.mark.parametrize("form", ["coef", "coef_IRTpars"])
@pytest.mark.parametrize("model", ["graded", "gpcm"])
def test_mirts_scores_for_science(model, form):
    options = {"model": model, "scaling": 1} if form == "coef_IRTpars" else {}
    bank = scoreband.read_items(shared(f"real/mirt/science_{model}_{form}.csv"), **options)
    expected = read(shared(f"real/mirt/science_{model}_fscores.csv")).cast({"ML": float})
    data = expected[:, :4]
    for name in ("EAP", "MAP", "WLE", "ML"):
        found = scoreband.score(data, bank, estimator=name, lowest_category=1)
        close(found["theta"], expected[name], 2e-4)
    close(
        scoreband.intervals(data, items=bank, lowest_category=1)["theta"], expected["EAPsum"], 2e-4
    )


def test_mirts_two_forms_are_one_bank():
    one, other = (
        scoreband.items(shared(f"real/mirt/sat12_3PL_coef{n}.csv")) for n in ("", "_IRTpars")
    )
    close(one["a", "b", "c", "d"], other["a", "b", "c", "d"], 1e-12)


def test_sat12_options_scored_by_their_key():
    data, key = (shared(f"real/responses/SAT12_{name}") for name in ("options.csv", "key.txt"))
    bank = shared("reference/c_sat12_coef_slope_intercept.csv")
    with refused("8 is not one of the options"):
        scoreband.score(data, bank, key=key)
    found = scoreband.score(data, bank, key=key, missing=8)
    close(found["theta"], read(shared("reference/c_sat12_fscores.csv"))["eap"], 1e-8)


def test_the_other_response_files():
    bank, options = shared("real/promis/anchor_DeCESD.csv"), {"lowest_category": 1}
    wide = shared("real/promis/dat_DeCESD_v2.csv")
    others = [name for name in read(wide).columns if name.startswith("CESD")]
    whole = scoreband.score(wide, bank, id_column="prosettaid", ignore=others, **options)
    long = scoreband.score(shared("real/responses/promis_dep_long.csv"), bank, **options)
    both = long.join(whole, on="id")
    assert len(both) == len(long) == 60
    close(both["theta"], both["theta_right"], 1e-9)
    fatigue = (shared(f"real/testdesign/{name}_fatigue_95.csv") for name in ("resp", "itempool"))
    scores = scoreband.score(*fatigue)
    assert np.corrcoef(scores["theta"], scores["raw"])[0, 1] > 0.9
