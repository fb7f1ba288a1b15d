"""`pt` against NumPy."""

import itertools
import re

import numpy as np
import pytest

from tests.shell.helpers import debug, rows
from tests.support import run_host, run_python

PROGRAM = """
import sys, numpy, opscope
arrays = dict(numpy.load(sys.argv[1]))
with opscope.recording(sys.argv[2], mode="FULL_TENSOR"):
    for name, array in arrays.items():
        opscope.record("my " + name, [], [array])
"""


def make_arrays():
    arrays = {"bool": np.array([True, False])}
    for name in [f"{kind}{bits}" for kind in ["int", "uint"] for bits in [8, 16, 32, 64]]:
        arrays[name] = np.array([np.iinfo(name).min, np.iinfo(name).max], name)
    for name in ["float16", "float32", "float64"]:
        info = np.finfo(name)
        arrays[name] = np.array([0.1, -1 / 3, info.max, info.tiny, np.nan, -np.inf], name)
    for name in ["complex64", "complex128"]:
        arrays[name] = np.array([1.5 - 2j, 1j / 3], name)
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((2, 0, 3))}
    return arrays | {
        "cube": np.arange(60.0).reshape(3, 4, 5),
        "wide": np.arange(700).reshape(7, -1),
    }


ARRAYS = make_arrays()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    np.savez(folder / "arrays.npz", **ARRAYS)
    run_python("-c", PROGRAM, folder / "arrays.npz", folder / "runs")
    return folder / "runs"


def test_every_type_is_saved_and_printed_exactly(recorded, tmp_path):
    for name, array in ARRAYS.items():
        out = debug(f"pt 'my {name}' -a -w 'a b.npy'", recorded, cwd=tmp_path).stdout
        np.testing.assert_array_equal(np.load(tmp_path / "a b.npy"), array, strict=True)
        body = [line for line in out.splitlines()[1:-1] if not line.startswith("not finite")]
        words = re.findall(r"[^][\s]+", " ".join(body))
        parse = {"b": lambda word: word == "True", "c": complex, "f": float}.get(
            array.dtype.kind, int
        )
        printed = np.array([parse(word) for word in words], array.dtype)
        np.testing.assert_array_equal(printed, array.ravel(), name)


def test_floats_that_numpy_lacks_are_widened(runs, tmp_path):
    run_host("shell_host", "narrow", OPSCOPE_DIR=runs, OPSCOPE_MODE="FULL_TENSOR")
    for count in range(1, 6):
        out = debug(f"pt #{count} -a -w x.npy", runs, cwd=tmp_path).stdout
        assert out.endswith("[1.5  -2 nan]\nsaved in x.npy, as float32\n")
        expected = np.float32([1.5, -2, np.nan])
        np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), expected, strict=True)


def test_slices_are_numpys(recorded, tmp_path):
    ends = ["", "-9", "-2", "0", "3", "9"]
    slices = [f"[1, :, {a}:{b}:{c}]" for a, b, c in itertools.product(ends, ends, ["", 2, -1, -3])]
    slices += ["[...]", "[..., -1]", "[0, ..., 1]", "[None, 1,]", "[2][3][ 4 ]", "[:0][:, 1]"]
    commands = "".join(f"pt 'my cube'{text} -w {i}.npy\n" for i, text in enumerate(slices))
    debug(commands, recorded, cwd=tmp_path)
    for i, text in enumerate(slices):
        expected = eval("cube" + text, dict(ARRAYS))
        np.testing.assert_array_equal(np.load(tmp_path / f"{i}.npy"), expected, text, strict=True)


def test_a_large_tensor_shows_its_corners(recorded):
    *lines, remark = debug("pt 'my wide'", recorded).stdout.splitlines()[1:]
    assert "\n".join(lines) == np.array2string(ARRAYS["wide"], threshold=256)
    assert remark == "-a prints all 700 elements"


def test_the_summary_is_of_the_slice(recorded):
    _, *table = rows(debug("pt 'my cube'[0, ::2] -s", recorded).stdout)
    summary = dict(zip(table[0] + table[2], map(float, table[1] + table[3]), strict=True))
    part = ARRAYS["cube"][0, ::2]
    expected = {"elements": 10, "NaN": 0, "-Inf": 0, "negative": 0, "zero": 1, "positive": 9}
    expected |= {"+Inf": 0, "min": 0, "max": 14, "mean": part.mean(), "std": part.std()}
    assert summary == pytest.approx(expected)
