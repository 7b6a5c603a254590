"""Three small banks, written by hand as each program would save them."""

from pathlib import Path

import numpy as np

from scoreband.banks import Stated, read_bank
from scoreband.io.sources import Opening, Source


def source(given):
    """Text is saved as a file in the current folder."""
    if isinstance(given, str):
        Path("items.txt").write_bytes(given.encode())
        given = "items.txt"
    return Source(given, "the item bank", Opening())


def bank_in(given, **stated):
    return read_bank(source(given), Stated(**stated))


def mod2values(*items):
    """Each item is its name, its class, and its parameters as NAME=VALUE."""
    lines = ["group,item,class,name,parnum,value,lbound,ubound,est"]
    for label, kind, *parameters in map(str.split, items):
        for name, value in (parameter.split("=") for parameter in parameters):
            lines.append(f"all,{label},{kind},{name},{len(lines)},{value},-Inf,Inf,TRUE")
    return "\n".join(lines) + "\n"


NAN = np.nan
# a, b, c, b1, b2 of: a 3PL item and a graded one; the same with a partial-credit one.
GRADED = [[2, -0.5, 0.2, NAN, NAN], [1.25, NAN, 0, -0.8, 0.4]]
PARTIAL = [[2, -0.5, 0.2, NAN, NAN], [1.25, NAN, 0, 0.4, -0.8]]
RASCH = [[1, -0.5, 0], [1, 1.25, 0]]

FLEXMIRT = (
    "1\tq1\t1\t1\t1\t2\t-1.3862943611\t1.0\t2.0\n{}\n0\tGroup1\t1\t1\t0\t0.0000000\t1.0000000\n"
)
PARSCALE = """A title
Another
TEST        2    2    {}    0    1
    1    1
GROUP 01
BLOCK       2  q1   2.00000   0.11938  -0.50000   0.14486   0.20000   0.03718
   0.00000   0.00000
   0.00000   0.00000
BLOCK       3  q2   1.25000   0.02198  -0.20000   0.02374   0.00000   0.00000
{}
   0.02753   0.02710   0.00000
"""
WINSTEPS = """; ITEM  A title
;ENTRY MEASURE ST   COUNT    SCORE MODLSE WEIGHT G M R NAME
     1    -.50  1   100.0     60.0    .23   1.00 1 R . q1
     2    1.25  1   100.0     25.0    .26   1.00   R . q2
"""
MOD2VALUES = mod2values(
    "q1 dich a1=2 d=1 g=0.2 u=1",
    "q2 graded a1=1.25 d1=1 d2=-0.5",
    "GROUP GroupPars MEAN_1=0 COV_11=1",
)

# The text, what must be stated with it, the second item's model, and the parameters.
BANKS = {
    "mirt graded": (
        '"","a1","d","g","u","d1","d2"\n"q1",2,1,0.2,1,NA,NA\n"q2",1.25,NA,NA,NA,1,-0.5\n',
        {},
        "grm",
        GRADED,
    ),
    "mirt gpcm": (
        '"","a1","d","g","u","ak0","ak1","ak2","d0","d1","d2"\n"q1",2,1,0.2,1,NA,NA,NA,NA,NA,NA\n'
        '"q2",1.25,NA,NA,NA,0,1,2,0,-0.5,0.5\n',
        {},
        "gpcm",
        PARTIAL,
    ),
    "mirt printed": (
        "   a1 d g u d1 d2\nq1 2.00 1 0.2 1 NA NA\nq2 1.25 NA NA NA 1 -0.5\n",
        {},
        "grm",
        GRADED,
    ),
    "mirt IRTpars": (
        '"","a","b","g","u","b1","b2"\n"q1",2,-0.5,0.2,1,NA,NA\n"q2",1.25,NA,NA,NA,-0.8,0.4\n',
        {"model": "grm"},
        "grm",
        GRADED,
    ),
    "mirt mod2values": (MOD2VALUES, {}, "grm", GRADED),
    "mirt rsm": (
        '"","a1","b1","b2","c"\n"q1",1,-0.5,0.75,0\n"q2",1,-0.5,0.75,-0.25\n',
        {},
        "pcm",
        [[1, NAN, 0, -0.5, 0.75], [1, NAN, 0, -0.25, 1]],
    ),
    "scoreband taus": (
        "item,a,b,c,tau1,tau2\nq1,2,-0.5,0.2,,\nq2,1.25,-0.2,,0.6,-0.6\n",
        {"scaling": 1},
        "gpcm",
        PARTIAL,
    ),
    "scoreband positions": (
        "position,item,model,a,b,c,b1,b2,scaling\n2,q2,grm,1.25,,,-0.8,0.4,1\n"
        "1,q1,3pl,2,-0.5,0.2,,,1\n",
        {},
        "grm",
        GRADED,
    ),
    "flexmirt graded": (FLEXMIRT.format("1\tq2\t1\t1\t2\t3\t1.0\t-0.5\t1.25"), {}, "grm", GRADED),
    # The intercepts -0.5 and 0.5 are 0.25 k - 0.75 sin(pi k / 2).
    "flexmirt gpcm": (
        FLEXMIRT.format("1\tq2\t1\t1\t3\t3\t0\t1.0\t0.0\t1.25\t0\t0.25\t-0.75"),
        {},
        "gpcm",
        PARTIAL,
    ),
    "parscale graded": (
        PARSCALE.format(3, "   0.60000  -0.60000   0.00000"),
        {"scaling": 1},
        "grm",
        GRADED,
    ),
    "parscale gpcm": (
        PARSCALE.format(7, "   0.00000  -0.60000   0.60000"),
        {"scaling": 1},
        "gpcm",
        PARTIAL,
    ),
    "winsteps": (WINSTEPS, {}, "rasch", RASCH),
    "winsteps csv": (
        '"ITEM A title"\n"ENTRY","MEASURE","STATUS","COUNT","SCORE","ERROR","NAME"\n'
        '1,-.5,1,100,60,.23,"q1"\n2,1.25,1,100,25,.26,"q2"\n',
        {},
        "rasch",
        RASCH,
    ),
    "irtq": (
        '"id","cats","model","par.1","par.2","par.3"\n"q1",2,"3PLM",2,-0.5,0.2\n"q2",3,"GPCM",1.25,0.4,-0.8\n',
        {"scaling": 1},
        "gpcm",
        PARTIAL,
    ),
    "testdesign": (
        "ID,MODEL,PAR1,PAR2,PAR3,PAR4\nq1,3PL,2,-0.5,0.2,\nq2,GR,1.25,-0.8,0.4,\n",
        {},
        "grm",
        GRADED,
    ),
    "testdesign codes": (
        "ID,MODEL,PAR1,PAR2,PAR3\nq1,3,2,-0.5,0.2\nq2,5,1.25,0.4,-0.8\n",
        {},
        "gpcm",
        PARTIAL,
    ),
    "naep": (
        "NAEPid,subtest,a,b,c,d1,d2,d3\nq1,data,2,-0.5,0.2,NA,NA,NA\nq2,data,1.25,-0.2,NA,-0.6,0.6,NA\n",
        {"scaling": 1},
        "gpcm",
        PARTIAL,
    ),
    "catr": (
        "\talphaj\tdeltaj1\tdeltaj2\nq1\t2\t1\t0\nq2\t1.25\t0.4\t-0.8\n",
        {"scaling": 1, "model": "gpcm"},
        "gpcm",
        [[2, NAN, 0, 1, 0], PARTIAL[1]],
    ),
    "prosetta without models": (
        "item_id,a,cb1,cb2\nq1,2,0,1\nq2,1.25,-0.8,0.4",
        {},
        "grm",
        [[2, NAN, 0, 0, 1], GRADED[1]],
    ),
    "prosetta": (
        "item_id,item_model,a,cb1,cb2\nq1,GR,2,0,1\nq2,GR,1.25,-0.8,0.4",
        {},
        "grm",
        [[2, NAN, 0, 0, 1], GRADED[1]],
    ),
}
