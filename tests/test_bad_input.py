"""Bad input gets exit status 2 and one message that says where, and what to do."""

from pathlib import Path

import numpy as np
import pytest
from support import refused

import scoreband

RAW = "intervals x.csv --scale scale.csv"
SCALE = "table --scale x.csv"
DATA = "score x.csv --items bank.csv"
BANK = "table --items x.csv --scaling 1"
SCORE = "score wide.csv --items bank.csv"

# The command, the lines of x.csv, and what the message must hold.
CASES = [
    (
        RAW,
        "id,raw/a,1/b,4",
        ["x.csv", "row 2 (line 3)", "id 'b'", "column 'raw'", "4 is", "0 to 3"],
    ),
    (RAW, "id,raw/a,-1", ["-1 is not a raw score", "--missing"]),
    (RAW, "Title/id,raw//a,1.5", ["row 1 (line 4)", "1.5 is not"]),
    (RAW, "id,raw/a,absent", ["'absent'", "--missing"]),
    (RAW, "id,total/a,2", ["--raw-column", "'total'"]),
    (RAW, "id,raw,Raw/a,2,1", ["mean the same"]),
    (RAW, "id,i1,i2/a,1,0", ["scale.csv gives 3", "give 2"]),
    (RAW, "raw/1,0", ["line 2", "decimal comma"]),
    (RAW, 'id,raw/"a,1/b,2', ["line 2", "quotation mark"]),
    (RAW, "", ["is empty"]),
    (RAW + " --missing 2", "raw/2", ["also a possible raw score"]),
    (SCALE, "raw,s/0,1/1,2/3,4", ["row 3 (line 4)", "gap", "raw score 2"]),
    (SCALE, "raw,s/0,1/1,2/1,3/2,4", ["row 3 (line 4)", "repeats", "row 2"]),
    (SCALE, "raw,s/0,1/1,5/2,4/3,7", ["row 3 (line 4)", "column 's'", "reverses"]),
    (SCALE, "raw,s/0,9/1,8/2,8.5/3,7", ["row 3", "reverses the scale, which falls"]),
    (SCALE, "raw,s/1,1/2,2", ["lowest raw score"]),
    (SCALE, "raw,s/0,1/1,/2,3", ["row 2", "a blank is not a scale score"]),
    (SCALE, "raw;s/0;1.000/1;1.040", ["thousands separator"]),
    (SCALE, 'raw,s/0,"1,000"/1,"1,040"', ["thousands separator"]),
    (SCALE, "raw,status/0,1/1,2", ["two columns named 'status'"]),
    (SCALE, "raw,s/0,1/1-99999999999,2", ["limit"]),
    *[
        (DATA, f"id,q1,q2/a,1,0/b,0,{code}", ["row 2", "id 'b'", "column 'q2'", f"{code} is not"])
        for code in (9, 2, -1, 0.5, 257)
    ],
    (DATA, "id,q1,q9/a,1,0", ["'q9'", "no item", "--ignore"]),
    (DATA, "id,q1,Q1/a,1,0", ["both item 'q1'"]),
    (DATA, "id,q1,q2/a,1,0/b,1", ["line 3", "2 of 3 cells"]),
    (DATA, "id,q1,q3/a,1,2", ["--lowest-category"]),
    (DATA, "1,0/0,1", ["2 columns", "3 items"]),
    (DATA, "id,item,response/a,q1,1/a,q9,0", ["row 2", "'q9' is not in the bank"]),
    (DATA, "id,item,response/a,q1,1/b,q1,1/a,Q1,0", ["row 3", "id 'a'", "twice"]),
    (DATA, "id,item,response/a,q3,0/b,q3,3", ["row 2", "item 'q3'", "0 to 2"]),
    (DATA, "id,item,response/a,q1,0/,q2,1", ["row 2", "column 'id'"]),
    (DATA, "who,item,response/a,q1,0", ["--id-column", "'who'"]),
    (DATA + " --keep room", "id,item,response,room/a,q1,0,1/a,q2,0,2", ["row 2", "differs"]),
    (DATA + " --prior normal:0:s", "id,q1,s/a,1,0", ["column 's'", "SD"]),
    (BANK, "item,a,b,c/i1,1,0,0.2/i2,1,0,1.2", ["row 2", "item 'i2'", "column 'c'", "1.2"]),
    (BANK, "item,a,b,c/i1,1,0,20", ["item 'i1'", "20 is impossible"]),
    (BANK, "item,a,b/i1,0,0", ["column 'a'", "outside the slopes"]),
    (BANK, "item,a,b/i1,1,0/i2,,0", ["item 'i2'", "without a slope"]),
    (BANK, "item,a,b/i1,1,", ["item 'i1'", "column 'b'", "a blank"]),
    (BANK, "item,a,b/i1,1,inf", ["not a number"]),
    (BANK, "item,a,b,c,d/i1,1,0,0.3,0.2", ["column 'd'", "upper asymptote"]),
    (BANK, "item,a,b,D/i1,1,0,1.7", ["column named scaling"]),
    (BANK, "item,a,b/i1,1,0/i1,1,1", ["row 2", "earlier item"]),
    (BANK, "item,model,a,b1,b2/i1,grm,1,1,0", ["item 'i1'", "column 'b2'", "not above"]),
    (BANK, "item,a,b1,b2/i1,1,0,1", ["--model"]),
    (BANK, "item,model,a,b/i1,nominal,1,0", ["'nominal'", "not a known model"]),
    (BANK, "item,model,a,b,c/i1,2pl,1,0,0.2", ["Make it 3pl"]),
    (BANK, "item,model,a,b/i1,3pl,1,0", ["no column 'c'"]),
    (BANK, "item,model,a,b/i1,rasch,2,0", ["other than 1"]),
    (BANK, "item,slope,intercept/i1,2,1", ["An intercept is not a difficulty"]),
    (BANK, "item,a,b,scaling/i1,1,0,1.7", ["contradicts --scaling 1"]),
    ("table --items x.csv", "item,a,b/i1,1,0", ["metric", "--scaling 1.7"]),
    ("table --items x.csv --scaling 17", "a,b/1,0", ["--scaling 17"]),
    *[
        (f"table --length 9 --level {level}", "", ["--level"])
        for level in ("0", "1", "100", "100%", "0%", "-5", "nan", "high")
    ],
    ("table", "", ["--length"]),
    ("table --length 0", "", ["--length 0"]),
    ("table --length 1000000000", "", ["20,000"]),
    ("table --length 9 --scale scale.csv", "", ["--length gives 9"]),
    ("table --length 9 --interval overall", "", ["--population"]),
    ("table --length 9 --interval wald", "", ["wilson"]),
    ("table --length 9 --interval credible --prior beta:0:1", "", ["above 0"]),
    ("table --length 9 --interval credible --prior normal:0:1", "", ["beta:ALPHA:BETA"]),
    ("table --length 9 --bounds -4:4", "", ["--items"]),
    ("table --length 9 --levl 9", "", ["Did you mean '--level'"]),
    ("table --length 1 --interval conditional", "", ["two items"]),
    ("table --scale scale.csv --scale-interval normal", "", ["--interval conditional"]),
    ("table --scale scale.csv --cuts 1000", "", ["--scale-columns"]),
    ("table --scale nowhere.csv", "", ["nowhere.csv", "No such file"]),
    ("table --scale book.rds", "", ["CSV"]),
    ("score wide.csv", "", ["--items"]),
    ("score", "", ["FILE"]),
    (SCORE + " --missing 1", "", ["also a response"]),
    (SCORE + " --missing 9 --omitted 9.0", "", ["both"]),
    (SCORE + " --omitted NA", "", ["--omitted blank"]),
    (SCORE + " --omitted blank --missing NA", "", ["mean the same"]),
    (SCORE + " --bounds 4:-4", "", ["lower number"]),
    (SCORE + " --prior normal:0:0", "", ["SD above 0"]),
    (SCORE + " --prior normal:0:1e9", "", ["past the limit"]),
    (SCORE + " --estimator ml --grid -4:4:40", "", ["--grid"]),
    (SCORE + " --subscores area", "", ["'area'"]),
    (SCORE + " --cuts 1,0", "", ["must rise"]),
]


@pytest.mark.parametrize(("command", "lines", "expected"), CASES)
def test_refusal(run, command, lines, expected):
    Path("x.csv").write_text(lines.replace("/", "\n") + "\n")
    Path("out.csv").write_text("earlier results")
    status, out, err = run(command + " --out out.csv")
    assert (status, out, err.count("Error: ")) == (2, "", 1)
    for part in expected:
        assert part in err.splitlines()[-1]
    assert Path("out.csv").read_text() == "earlier results"


def test_the_first_bad_cell_of_a_large_table_is_the_one_named():
    responses = np.zeros((200_000, 3), np.int64)
    responses[150_000, 1] = responses[199_999, 0] = 5
    with refused("row 150001, column 2: 5 is not"):
        scoreband.score(responses, {"b": [0, 1, 2]})
    flagged = scoreband.score(responses, {"b": [0, 1, 2]}, on_error="flag")
    assert flagged.filter(status="invalid")["id"].to_list() == [150_001, 200_000]


def test_flagging_keeps_every_examinee_of_a_long_table(folder):
    records = {
        "id": list("aabbccd"),
        "item": ["q1", "q1", "q1", "nope", "q1", "q2", "q1"],
        "response": [1, 0, 1, 0, 1, 7, 0],
    }
    result = scoreband.score(records, "bank.csv", on_error="flag")
    assert result["status"].to_list() == ["invalid"] * 3 + ["ok"]
    assert result["theta"].null_count() == 3


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="Did you mean 'level'"):
        scoreband.table(length=5, levle=0.9)
