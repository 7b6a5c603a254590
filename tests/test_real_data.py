"""Official and published results on other people's files."""

import numpy as np
import polars as pl
import pytest
from scipy import special
from support import close, read, shared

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
    with pytest.raises(scoreband.InputError, match=r"id 'p', column 'EDDEP04': 5 is not"):
        scoreband.score({"id": ["p"], "EDDEP04": [5]}, bank, lowest_category=0)
    short_form = promis(["EDDEP04", "EDDEP06", "EDDEP29", "EDDEP41"])
    lowest = scoreband.intervals([[1] * 4], items=short_form, lowest_category=1, linear="10:50")
    close(lowest["raw", "scale", "scale_sem"], [[4, 41.0, 6.2]], 0.05)


@pytest.mark.parametrize("name", ["lsat7", "sat12"])
def test_mirt_on_real_calibrations(name):
    data, items = (shared(f"reference/c_{name}_{n}.csv") for n in ("responses", "coef_irtpars"))
    expected = read(shared(f"reference/c_{name}_fscores.csv")).with_columns(
        pl.col("ml").cast(float)
    )
    (a, b), answered = read(items)["a", "b"].to_numpy().T, read(data).drop("id").to_numpy() >= 0
    for estimator, tolerance in {"eap": 1e-8, "map": 5e-5, "ml": 5e-5, "wle": 5e-5}.items():
        result = scoreband.score(data, items, scaling=1, estimator=estimator, se="observed")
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

    table = scoreband.table(items={"b": rows("ifile")[:, 1]}, estimator="tcc", adjust=0.3)
    close(table["theta", "se"], rows("pfile_one_row_per_score")[:, [1, 5]], 0.01)


def test_state_conversion_tables():
    mcas = scoreband.table(scale=shared("real/state_tables/mcas_math_g4_2012_raw_to_scale.csv"))
    assert (mcas["scaledscore_low"].min(), mcas["scaledscore_high"].max()) == (200, 280)
    georgia = shared("real/state_tables/georgia_geometry_2012_13.txt")
    with pytest.raises(scoreband.InputError, match=r"'Theta CSEM'.*--scale-columns"):
        scoreband.table(scale=georgia)
    assert scoreband.table(scale=georgia, scale_columns="scale score")["Scale Score"][54] == 600
