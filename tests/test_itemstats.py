"""Item analysis."""

import numpy as np
import polars as pl
import pytest
from support import close, moderate_items, refused, respond, shared

from scoreband import itemstats, precision

RANDOM = np.random.default_rng(2)
THETAS = RANDOM.normal(size=500)
MIXED = respond(RANDOM, moderate_items(RANDOM, 10, ("2pl", "grm")), THETAS)
SCORED = respond(RANDOM, moderate_items(RANDOM, 12, ("2pl",)), THETAS)
KEY = "ABCDABCDABCD"
LETTERS = pl.DataFrame({
    column.name: np.where(column, key, RANDOM.choice([*"ABCD".replace(key, "")], 500))
    for column, key in zip(SCORED, KEY, strict=True)
})  # fmt: skip


def alpha(x):
    return x.shape[1] / (x.shape[1] - 1) * (1 - x.var(axis=0).sum() / x.sum(axis=1).var())


def test_complete_data_against_the_definitions():
    study, x = itemstats(MIXED + 1, lowest_category=1), MIXED.to_numpy()
    rest = x.sum(axis=1, keepdims=True) - x
    expected = [
        (500, x[:, j].mean() + 1, np.corrcoef(x[:, j], rest[:, j])[0, 1], alpha(np.delete(x, j, 1)))
        for j in range(10)
    ]
    assert study.summary.columns[:6] == ["item", "n", "mean", "item_rest", "alpha_without", "flag"]
    close(study.summary[:, 1:5], expected, 1e-12)
    close(study.test["alpha"], alpha(x), 1e-12)
    for item, option, points, _, share, correlation in study.options.rows():
        j = MIXED.columns.index(item)
        chose = x[:, j] == points
        assert int(option) == points + 1
        close([share, correlation], [chose.mean(), np.corrcoef(chose, rest[:, j])[0, 1]], 1e-12)
    assert not study.summary["flag"].count()


def test_options_of_keyed_items_in_any_layout():
    study, x = itemstats(LETTERS, key=KEY), SCORED.to_numpy()
    close(study.summary[:, 1:5], itemstats(SCORED).summary[:, 1:5], 1e-12)
    close(study.test["alpha"], precision(responses=SCORED).marginal["alpha"], 1e-12)
    for item, option, points, _, share, correlation in study.options.rows():
        j, chose = LETTERS.columns.index(item), (LETTERS[item] == option).to_numpy()
        assert points == (option == KEY[j])
        close(
            [share, correlation],
            [chose.mean(), np.corrcoef(chose, x.sum(1) - x[:, j])[0, 1]],
            1e-12,
        )
    long = LETTERS.with_row_index("id").unpivot(index="id", variable_name="item", value_name="resp")
    strings = LETTERS.select(answers=pl.concat_str(pl.all()).str.to_lowercase())
    for other in (
        itemstats(long, key=dict(zip(LETTERS.columns, KEY, strict=True))),
        itemstats(strings, key=KEY),
    ):
        assert other.options[:, 1:4].equals(study.options[:, 1:4])
        close(other.options[:, 4:], study.options[:, 4:], 1e-12)


def test_missing_data_against_plain_loops():
    x = np.where(RANDOM.random(MIXED.shape) < 0.3, np.nan, MIXED.to_numpy())
    study, centred = itemstats(x), np.ma.masked_invalid(x - np.nanmean(x, axis=0))
    for j in range(10):
        rest = centred[:, np.arange(10) != j].mean(axis=1)
        both = ~np.ma.getmaskarray(rest) & ~np.isnan(x[:, j])
        close(study.summary["item_rest"][j], np.corrcoef(x[both, j], rest[both])[0, 1], 1e-12)
    given = ~np.isnan(x)
    covariance = np.array([
        [np.cov(x[given[:, i] & given[:, j]][:, [i, j]].T, ddof=0)[0, 1] for i in range(10)]
        for j in range(10)
    ])  # fmt: skip
    close(study.test["alpha"], 10 / 9 * (1 - covariance.trace() / covariance.sum()), 1e-12)
    assert study.summary["n"].to_list() == given.sum(axis=0).tolist()


def test_a_wrong_key_is_named():
    study = itemstats(LETTERS, key="ABCDAACDABCD")
    assert study.summary.drop_nulls("flag")["item", "flag", "better_key"].rows() == [
        ("i5", "check_key", "B")
    ]
    assert "option B goes with higher scores than the key, A" in study.finding


def test_sat12():
    options, key = (shared(f"real/responses/SAT12_{name}") for name in ("options.csv", "key.txt"))
    flagged = itemstats(options, key=key, omitted=8).summary.drop_nulls("flag")
    assert flagged["item", "key", "better_key"].rows() == [("Item.32", "5", "3")]


@pytest.mark.parametrize("turned", [["i2"], ["i1", "i3", "i5", "i7", "i9"]])
def test_unreversed_items_are_named(turned):
    data = MIXED.with_columns(pl.col(turned).max() - pl.col(turned))
    assert itemstats(data).summary.filter(flag="reversed")["item"].to_list() == turned
    close(itemstats(data, reverse=turned).summary[:, 1:5], itemstats(MIXED).summary[:, 1:5], 1e-12)


def test_items_with_nothing_to_tell():
    study = itemstats(SCORED.with_columns(easy=1, blank=pl.lit(None, pl.Int64)))
    assert study.summary["flag", "item_rest"][-2:].rows() == [
        ("constant", None),
        ("unanswered", None),
    ]
    assert itemstats([[1]]).finding and itemstats([[1], [0]]).plot()
    with refused("no responses"):
        itemstats(SCORED[:0])


def test_forms_are_analysed_apart():
    items = {"form": [*"AAABBB"], "item": ["i0", "i1", "i2", "i2", "i1", "i3"], "key": [*"ABCCBD"]}
    data = pl.concat([
        LETTERS[:200].select(form=pl.lit("A"), answers=pl.concat_str("i0", "i1", "i2")),
        LETTERS[200:].select(form=pl.lit("B"), answers=pl.concat_str("i2", "i1", "i3")),
    ])  # fmt: skip
    study = itemstats(data, items=items, by="form")
    alone = itemstats(SCORED[200:]["i2", "i1", "i3"]).summary
    close(study.summary.filter(form="B")[:, 2:6], alone[:, 1:5], 1e-12)
    assert "form B: 300 examinees" in study.finding
