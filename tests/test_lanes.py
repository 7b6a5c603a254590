"""The SIMD primitives against NumPy, and how kernels are compiled."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.polynomial import polynomial

import scoreband
from scoreband.scoring import lanes

WIDTH = lanes.WIDTH


@numba.njit(error_model="numpy")
def apply_all(table, t, bits):
    """Rows of lanes, and single numbers. x and y are the table's first two rows."""
    x, y, rows = lanes.load(table, 0), lanes.load(table, WIDTH), np.empty((18, WIDTH))
    results = (
        x + y,
        x - t,
        t * y,
        x / y,
        lanes.repeat(t),
        lanes.load(table, 3),
        lanes.column(table, 5),
        lanes.maximum(x, y),
        lanes.minimum(x, y),
        lanes.following(x),
        lanes.running_total(y),
        lanes.choose(bits, x, y),
        lanes.sqrt(y * y),
        lanes.derivative(y),
        lanes.quadratic(t, 2.0, 3.0),
        lanes.values_at(y, x),
        lanes.exp(lanes.load(table, 2 * WIDTH)),
        lanes.exp(lanes.load(table, 3 * WIDTH)),
    )
    for row, result in enumerate(results):
        lanes.store(rows, row * WIDTH, result)
    floats = lanes.lane(y, 7), lanes.total(y), lanes.highest(y), lanes.value_at(y, t)
    whole = lanes.above(x, y), lanes.count_bits(bits), lanes.first_bit(bits), lanes.last_bit(bits)
    return rows, floats, whole


@pytest.mark.parametrize("seed", range(6))
def test_every_primitive_agrees_with_numpy(seed):
    random = np.random.default_rng(seed)
    table, t = random.uniform(-1, 1, (WIDTH, WIDTH)), random.uniform(-1, 1)
    table[2], table[3] = -(np.abs(table[2]) ** 3) * 500, -np.geomspace(1e-300, 1e300, WIDTH)
    x, y = table[:2]
    x[seed], x[seed + 1] = np.nan, y[seed + 1]
    y -= seed % 2  # so that the highest of some is below 0
    bits = [0, 1, 1 << 15, 0xFFFF, 0x0A50, 0x7002][seed]
    chosen = np.flatnonzero(bits >> np.arange(WIDTH) & 1)

    rows, floats, whole = apply_all(table, t, bits)
    expected = [
        x + y,
        x - t,
        t * y,
        x / y,
        np.full(WIDTH, t),
        table.ravel()[3:19],
        table[:, 5],
        np.fmax(x, y),
        np.fmin(x, y),
        np.append(x[1:], x[-1]),
        y.cumsum(),
        np.where(np.isin(np.arange(WIDTH), chosen), x, y),
        np.abs(y),
        np.append(polynomial.polyder(y), 0),
        np.pad([t, 2, 3], (0, WIDTH - 3)),
        polynomial.polyval(x, y),
    ]
    np.testing.assert_allclose(rows[:-2], expected, rtol=1e-13, atol=1e-14)
    np.testing.assert_allclose(rows[-2:], np.exp(table[2:4].clip(-500)), rtol=1e-12)
    np.testing.assert_allclose(
        floats, [y[7], y.sum(), y.max(), polynomial.polyval(t, y)], rtol=1e-13, atol=1e-14
    )
    above = (1 << np.flatnonzero(x > y)).sum()
    assert whole == (above, len(chosen), min(chosen, default=64), max(chosen, default=-1))


def python(code, **variables):
    line = [sys.executable, "-c", code]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_kernels_compile_and_agree_under_a_numba_with_no_nrt_option(folder):
    code = """
from numba.core.cpu import CPUTargetOptions
for options in CPUTargetOptions.__mro__:
    if "_nrt" in vars(options):
        del options._nrt
import scoreband
print(scoreband.score("wide.csv", "bank.csv", estimator="map").write_csv(float_precision=9), end="")
"""
    expected = scoreband.score("wide.csv", "bank.csv", estimator="map").write_csv(float_precision=9)
    assert python(code, NUMBA_CACHE_DIR=str(folder / "cache")) == expected


def test_a_change_to_any_kernel_source_renames_the_cache(tmp_path):
    package = tmp_path / "scoreband"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(scoreband.__file__).parent, package, ignore=ignored)
    code = """
import pathlib, re
from scoreband.scoring import compiled
for path in pathlib.Path(compiled.__file__).parents[1].rglob("*.py"):
    if re.search(r"^@(kernel|step|_primitive)|njit", text := path.read_text(), re.M):
        before = compiled._checksum.__wrapped__()
        path.write_text(text + "# edited")
        print(path.stem, compiled._checksum.__wrapped__() != before)
"""
    noticed = dict(map(str.split, python(code, PYTHONPATH=str(tmp_path)).splitlines()))
    assert {"compiled", "lanes", "steps", "draws", "enumeration"} <= set(noticed)
    assert set(noticed.values()) == {"True"}


def test_methods_can_be_described_without_numba():
    code = "import sys, scoreband.scoring.method, scoreband.scoring.estimators; print(*sys.modules)"
    assert "numba" not in python(code).split()
