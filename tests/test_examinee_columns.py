"""Every column of examinees is used, kept, ignored or harmless, in a file of any size."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import close, refused

import scoreband
from scoreband.io import examinees, sources

pytestmark = pytest.mark.usefixtures("folder")
NAMES = ["q1", "q2", "q3", "q4"]
BANK = {"item": NAMES, "b": [-1, 0, 0.5, 1]}
FORMS = BANK | {"form": [*"AABB"]}
WIDE = {"id": [*"abc"], "q1": [1, 0, 1], "q2": [1, 1, 0], "q3": [0, 0, 0], "q4": [1, 0, 0]}
VISITS = {
    "id": [*"aaaab"],
    "visit": [1, 2, 1, 2, 1],
    "item": [*NAMES, "q1"],
    "response": [1, 0, 1, 0, 1],
}
RAW, COUNTS = [45, 50, 60, 75, 90], [1, 5, 20, 8, 2]


def test_a_column_that_varies_among_records_must_be_named():
    for data in (VISITS, pd.DataFrame(VISITS).set_index(["id", "visit"])):
        with refused("could change the scores: 'visit'.*--occasion-column.*--ignore"):
            scoreband.score(data, BANK)
    for ignore in ("visit", "v*", "*"):
        assert scoreband.score(VISITS, BANK, ignore=ignore)["n_items"].to_list() == [4, 1]
    assert scoreband.score(VISITS | {"visit": [1, 1, 1, 1, 2]}, BANK).height == 2
    records = {"item": ["q1", "q2"], "response": [1, 0], "visit": [1, 2]}
    with refused("'visit'.*give one at a time"):
        scoreband.AdaptiveTest(BANK, length=3).resume(records)


def test_a_result_for_each_id_and_occasion():
    wide = {"id": [*"aab"], "visit": [1, 2, 1], "arm": [*"xxy"], "q1": [1, None, 1]}
    wide |= {"q2": [None, 0, None], "q3": [1, None, None], "q4": [None, 0, None]}
    options = {"occasion_column": "Visit", "keep": "arm"}
    expected = scoreband.score(wide, BANK, **options)
    assert [name for name in expected.columns if name in wide] == ["id", "visit", "arm"]
    assert expected["raw"].to_list() == [2, 0, 1]
    found = scoreband.score(VISITS | {"arm": [*"xxxxy"]}, BANK, **options)
    assert found["id", "raw", "visit", "arm"].equals(expected["id", "raw", "visit", "arm"])
    close(found["theta"], expected["theta"], 1e-9)
    spelt = pd.DataFrame(VISITS | {"visit": ["Week 1", "End", "week \uff11 ", "END", "End"]})
    assert scoreband.score(spelt, BANK, occasion_column="visit")["n_items"].tolist() == [2, 2, 1]
    for data in (wide | {"visit": [1, None, 1]}, VISITS | {"visit": ["1", "#REF!", *"121"]}):
        with refused("row 2.*is not an occasion"):
            scoreband.score(data, BANK, occasion_column="visit")
    with refused("twice.*--occasion-column"):
        scoreband.score(VISITS | {"item": ["q1"] * 5}, BANK, ignore="visit")


def test_a_column_that_the_bank_shares_may_choose_the_form():
    for data in ({"id": [1], "raw": [2]}, {"id": [1], "answers": ["1100"]}):
        with refused("could change the scores: 'Form'.*--by.*--keep or --ignore"):
            scoreband.intervals(data | {"Form": ["A"]}, items=FORMS)
        for option in ("keep", "ignore"):
            assert (
                scoreband.intervals(data | {"Form": ["A"]}, items=FORMS, **{option: "form"})["raw"][
                    0
                ]
                == 2
            )


def test_a_text_column_could_be_an_item_that_the_file_lacks():
    misnamed = {"id": ["a"], "q1": ["A"], "q2": ["B"], "q3": ["C"], "q 4x": ["D"]}
    with refused("no item for the column 'q 4x'. The file lacks 'q4'"):
        scoreband.score(misnamed, BANK | {"key": [*"ABCD"]})
    assert scoreband.score(WIDE | {"name": [*"xyz"]}, BANK).equals(scoreband.score(WIDE, BANK))


def test_a_wildcard_drops_items_only_if_it_matches_nothing_else():
    expected, more = scoreband.score(WIDE, BANK), WIDE | {"q_age": [7, 8, 9], "arm": [1, 2, 1]}
    for ignore in ("*", "q_*,a?m"):
        assert scoreband.score(more, BANK, ignore=ignore).equals(expected)
        assert scoreband.score(more, BANK, ignore=ignore, keep="arm")["arm"].to_list() == [1, 2, 1]
    assert scoreband.score(WIDE, BANK, ignore="q4")["n_items"][0] == 3
    assert scoreband.score(WIDE, BANK, ignore="*4")["n_items"][0] == 3
    with refused("matches the items 'q1', .* as well as 'q_age'"):
        scoreband.score(more, BANK, ignore="q*,arm")
    assert scoreband.intervals(more | {"raw": [4, 4, 4]}, length=4, ignore="*")["raw"][0] == 4
    assert (
        scoreband.intervals(more, key=dict.fromkeys(NAMES, 1), choices="0,1", ignore="*")["raw"][0]
        == 3
    )
    with refused("nothing says which columns are items"):
        scoreband.intervals(more, ignore="*")


def test_an_ignored_name_must_be_some_tables_column():
    Path("b.csv").write_text("item,b,exposure\n" + "".join(f"{q},0,0.{q[1]}\n" for q in NAMES))
    assert scoreband.score(WIDE, "b.csv", ignore="exposure,x*").height == 3
    assert scoreband.intervals({"raw": [1]}, scale="scale.csv", ignore="ge").height == 1
    with refused("no column 'age'. Set --ignore"):
        scoreband.score(WIDE, "b.csv", ignore="exposure,age")
    assert scoreband.table(items="b.csv", ignore="exposure").height == 5
    with refused("No input has a column 'age'"):
        scoreband.table(items="b.csv", ignore="exposure,age")


@pytest.mark.parametrize("header", ["students", "Anzahl", "weight"])
@pytest.mark.parametrize(
    "job",
    [
        lambda data, **more: scoreband.precision(length=100, population=data, **more).marginal,
        lambda data, **more: scoreband.table(
            length=100, norms="percentile-rank", population=data, **more
        ),
        lambda data, **more: (
            scoreband.intervals(data, length=100, norms="percentile-rank", **more)
            .drop("id")
            .unique(maintain_order=True)
        ),
    ],
)
def test_counts_are_used_or_asked_about(job, header):
    expected = job({"raw": np.repeat(RAW, COUNTS)})
    assert job({"raw": RAW, "count": COUNTS}).equals(expected)
    with refused(f"could change the scores: '{header}'.*number of examinees.*--ignore"):
        job({"raw": RAW, header: COUNTS})
    for name in (header, "count"):
        assert job({"raw": RAW, name: COUNTS}, ignore=name).equals(job({"raw": RAW}))


def test_with_ids_only_a_header_suggests_counts():
    data = {"id": [*"abcde"], "raw": RAW, "age": COUNTS, "country": COUNTS}
    expected = scoreband.precision(length=100, population={"raw": RAW}).marginal
    assert scoreband.precision(length=100, population=data).marginal.equals(expected)
    with refused("'sampling_weight'"):
        scoreband.precision(length=100, population=data | {"sampling_weight": COUNTS})


def test_the_counts_of_thetas_and_of_published_scores():
    thetas = [-2, -1, 0, 1, 2.5]

    def error(population):
        return scoreband.simulate(BANK, length=2, exact=True, population=population).overall["rmse"]

    close(
        error({"theta": thetas, "count": COUNTS}),
        error({"theta": np.repeat(thetas, COUNTS)}),
        1e-12,
    )
    with refused("'w'.*head it count"):
        error({"theta": thetas, "w": COUNTS})
    manual = {"mean": 60, "sd": 15, "reliability": 0.9}
    with refused("'count'.*--keep or --ignore"):
        scoreband.intervals({"score": RAW, "count": COUNTS}, **manual)
    assert scoreband.intervals({"score": RAW, "count": COUNTS}, **manual, keep="count").height == 5


def outcome(job):
    try:
        return job()
    except scoreband.InputError:
        return None


KINDS = {
    "wide": (WIDE, lambda data: scoreband.score(data, BANK)["theta"]),
    "summed": (WIDE, lambda data: scoreband.intervals(data, length=4)["raw"]),
    "long": (
        pl.DataFrame(WIDE)
        .unpivot(index="id", variable_name="item", value_name="response")
        .to_dict(),
        lambda data: scoreband.score(data, BANK)["theta"],
    ),
    "strings": (
        {"id": [*"abc"], "answers": ["ABCD", "ABAA", "BBBB"]},
        lambda data: scoreband.score(data, BANK, key="ABCD")["theta"],
    ),
    "raw": (
        {"id": [*"abc"], "raw": [0, 3, 4]},
        lambda data: scoreband.intervals(data, items=BANK)["theta"],
    ),
    "frequencies": (
        {"raw": RAW, "count": COUNTS},
        lambda data: scoreband.precision(length=100, population=data).marginal["reliability"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_other_columns_give_the_same_scores_or_our_own_error(kind):
    (table, job), chance, same = KINDS[kind], random.Random(kind), 0
    expected, size = job(table), len(next(iter(table.values())))
    cells = [
        [0, 1],
        [1, 2, 3],
        [0.5, 17.0],
        ["x", "late"],
        [*"ABCD"],
        [None],
        ["z"],
        [7],
        [None, "ill"],
    ]
    for _ in range(60):
        columns = dict(table)
        if chance.random() < 0.4:
            old = chance.choice([*columns])
            columns[chance.choice([old.upper(), f" {old}", f"{old}_x", "total"])] = columns.pop(old)
        for name in chance.sample(
            ["visit", "sex", "note", "weight", "form", "x1"], chance.randrange(3)
        ):
            columns[name] = chance.choices(chance.choice(cells), k=size)
        pl.DataFrame(dict(chance.sample([*columns.items()], len(columns)))).write_csv("x.csv")
        if (found := outcome(lambda: job("x.csv"))) is not None:
            close(found, expected, 1e-9)
            same += 1
    assert 10 < same < 60


RATED = {"item": NAMES[:2], "model": ["pcm"] * 2, "b1": [0, 0], "b2": [1, 1]}
UNNAMED = {"b": BANK["b"][:2]}
# Header, usual rows, odd rows, and the job.
PARTED = {
    "comments": (
        "id,q1,q2,q3,q4,note",
        ["1,0,1,1,"],
        ["1,0,0,0,ill", "1,1,1,1,12"],
        {"items": BANK},
    ),
    "by position": (
        "id,x,y,note",
        ["1,0,", "0,1,"],
        ["1,1,ill", "1,?,", "1,1,3"],
        {"items": UNNAMED},
    ),
    "proof": ("id,q1,q2", ["1,2", "2,1"], ["0,1", "1,0", "0,0", "3,1"], {"items": RATED}),
    "raw proof": ("id,raw", ["2", "3"], ["0", "9"], {"items": RATED}),
    "length": ("id,answers", ["1101", "0010"], ["11011", "110", ""], {}),
    "late strings": ("id,x", [""], ["1101", "0010", "11"], {"items": BANK}),
    "late options": (
        "id,q1,q2,q3,q4",
        [",,,"],
        ["A,B,C,D", "1,0,1,1", "A,A,A,0"],
        {"items": BANK | {"key": [*"ABCD"]}},
    ),
    "scored": (
        "id,q1,q2,q3,q4",
        ["1,1,1,1", "2,1,1,1"],
        ["0,1,0,0", "3,4,2,2"],
        {"items": BANK | {"key": [1, 2, 3, 4]}},
    ),
    "norms": ("id,raw,count", ["1,2", "3,1"], ["4,50", ","], {"length": 4, "norms": "stanine"}),
}


@pytest.mark.parametrize("kind", PARTED)
def test_any_part_size_gives_the_same_result(kind, monkeypatch):
    (header, usual, odd, options), chance, scored = PARTED[kind], random.Random(kind), 0
    monkeypatch.setattr(examinees, "SAMPLE_ROWS", 8)
    for trial in range(12):
        rows = chance.choices(usual, k=30)
        for _ in range(chance.randrange(1, 4)):
            rows[chance.randrange(30)] = chance.choice(odd)
        Path("x.csv").write_text(
            "\n".join([header, *(f"p{n},{row}" for n, row in enumerate(rows))])
        )
        pl.read_csv("x.csv", infer_schema=False).write_parquet("x.parquet")
        path, found = "x.parquet" if trial % 4 == 3 else "x.csv", []
        for size in (10**6, chance.randrange(20, 60), 150):
            monkeypatch.setattr(sources, "BLOCK_CHARACTERS", size)
            monkeypatch.setattr(sources, "BLOCK_CELLS", 3 * size)
            result = outcome(lambda: scoreband.intervals(path, on_error="flag", **options).rows())  # noqa: B023
            found.append(result)
        assert found[0] == found[1] == found[2]
        scored += found[0] is not None
    assert scored


def test_a_comment_column_whose_first_text_is_late(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CHARACTERS", 20_000)
    Path("x.csv").write_text("id,q1,q2,q3,q4,note\n" + "p,1,0,1,1,\n" * 5_000 + "p,0,0,0,1,ill\n")
    for found in (scoreband.score("x.csv", BANK), scoreband.intervals("x.csv", length=4)):
        assert found["raw"].to_list() == [3] * 5_000 + [1]


def test_one_string_too_long():
    def statuses(row, **options):
        strings = ["1101"] * 1500
        strings[row] = "11011"
        return scoreband.intervals({"answers": strings}, on_error="flag", **options)["status"]

    with refused("row 4 has 5. Give the number of items with --length"):
        statuses(3)
    assert (statuses(3, length=4) != "ok").arg_true().to_list() == [3]
    assert (statuses(1400) != "ok").arg_true().to_list() == [1400]


def test_an_error_in_joined_parts_names_its_line(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_CHARACTERS", 30)
    Path("x.csv").write_text("id,answers\n" + "p,1101\n\n" * 20 + "p,11x1\n")
    with refused(r"row 21 \(line 42\)"):
        scoreband.intervals("x.csv")
