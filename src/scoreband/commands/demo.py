"""`demo`: the main job, on the paper's conversion table and simulated examinees."""

import tempfile
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from scoreband.commands.intervals import intervals
from scoreband.errors import InputError
from scoreband.notes import log
from scoreband.options.types import FilePath

if TYPE_CHECKING:
    import polars as pl

_EXAMINEES, _ITEMS, _POPULATION = 200, 34, (3.4, 1.9)
_EXAMINEE_FILE, _SCALE_FILE = "simulated_examinees.csv", "conversion.csv"


def _make(folder: Path) -> "pl.DataFrame":
    import numpy as np
    import polars as pl

    conversion = resources.files("scoreband").joinpath("data/vocabulary.csv").read_bytes()
    (folder / _SCALE_FILE).write_bytes(conversion)
    random = np.random.default_rng(2002)
    examinees = {
        "id": [f"simulated-{number:03}" for number in range(1, _EXAMINEES + 1)],
        "raw": random.binomial(_ITEMS, random.beta(*_POPULATION, _EXAMINEES)),
    }
    pl.DataFrame(examinees).write_csv(folder / _EXAMINEE_FILE)
    scores: pl.DataFrame = intervals(
        folder / _EXAMINEE_FILE, scale=folder / _SCALE_FILE, report=folder / "report.html"
    )
    scores.write_csv(folder / "simulated_scores.csv")
    return scores


def demo(out: FilePath = None) -> "pl.DataFrame":
    """Give simulated examinees their intervals on the paper's 34-item vocabulary test.

    Parameters
    ----------
    out
        The folder for its inputs, results and report. Default: a new temporary one.

    Returns
    -------
    polars.DataFrame
        The result of `intervals`.

    Examples
    --------
    >>> scoreband.demo("demo").height
    200
    """
    from scoreband.io.drafts import Outputs

    log.info(
        f"Demo: {_EXAMINEES} simulated examinees on the {_ITEMS}-item ITBS Vocabulary test of Lee, "
        "Brennan and Kolen (2002).\ndss is its developmental standard score."
    )
    try:
        with tempfile.TemporaryDirectory() as draft:
            scores = _make(Path(draft))
            files = {path.name: path.read_bytes() for path in sorted(Path(draft).iterdir())}
        folder = Path(tempfile.mkdtemp(prefix="scoreband-demo-") if out is None else out)
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if (folder / name).exists() and (folder / name).read_bytes() != content:
                raise InputError(f"{folder / name} exists and would be lost. Choose another --out.")
    except OSError as error:
        raise InputError(
            f"Cannot use the folder {out}: {error.strerror}. Choose another --out."
        ) from None
    with Outputs() as outputs:
        for name, content in files.items():
            with outputs.file(folder / name) as file:
                file.write(content)
    log.info(
        f"Wrote {', '.join(files)} to {folder}\nTo score them again, run there: scoreband "
        "intervals "
        f"{_EXAMINEE_FILE} --scale {_SCALE_FILE}\nOpen the report: {folder / 'report.html'}"
    )
    return scores
