"""The shell on a FULL_TENSOR dump that TensorFlow writes on the spot."""

import numpy as np
import pytest

from tests.shell.helpers import debug, rows
from tests.support import run_python

PROGRAM = """\
import sys
import tensorflow as tf

tf.debugging.experimental.enable_dump_debug_info(sys.argv[1], "FULL_TENSOR")
level = tf.constant([[3.0, 1.0], [6.0, 2.0]]) - 2.0
root = tf.sqrt(level)
tf.unique(tf.constant([5.0, 5.0, 7.0]))


@tf.function(autograph=False)
def model(x):
    left, right = tf.split(tf.negative(x, name="flip"), 2, name="halves")
    return tf.math.log(tf.add(left, right, name="dense/sum"), name="entropy")


model(tf.constant([1.0, -2.0, 3.0, -4.0]))
model(tf.constant([-1.0, -2.0, -3.0, -5.0]))
tf.square(root)
tf.debugging.experimental.disable_dump_debug_info()
"""


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    (folder / "model.py").write_text(PROGRAM)
    run_python(folder / "model.py", folder / "dump", env="tensorflow")
    return lambda command, **keywords: debug(command, folder / "dump", **keywords)


def test_lt(ask):
    out = ask("lt -f has_inf_or_nan").stdout
    assert all(text in out for text in ["Sqrt", "model.py:6", 'Log "entropy"', "model.py:13"])
    assert "Sub" not in out
    assert rows(ask("lt op == 'Sub'").stdout)[1][-2:] == ["float32[2, 2]", "-1 to 4, mean 1"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Sqrt", [[1, np.nan], [2, 0]]),
        ("Sqrt:in0[:, 0]", [1, 4]),
        ("Unique:0", [5, 7]),
        ("Unique:1", [0, 0, 1]),
        ("halves:0 -n 0", [-1, 2]),
        ("halves:1 -n 0", [-3, 4]),
        ("halves:1", [3, 5]),
        ("dense/sum:in1 -n 0", [-3, 4]),
        ("entropy:0 -n 0", [np.nan, np.log(6)]),
    ],
)
def test_pt(ask, tmp_path, name, values):
    ask(f"pt {name} -w x.npy", cwd=tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "x.npy"), values, rtol=1e-6)


def test_a_constant_has_no_values(ask):
    assert "no recorded op made it" in ask("pt Sub:in0", status=2).stderr


def test_ni(ask):
    eager, graph = ask("ni Sqrt").stdout, ask("ni entropy -n 0").stdout
    assert "root = tf.sqrt(level)" in eager
    assert "NaN born in this op" in eager
    assert "traces entropy:0, graph model" in graph
    assert "model.py:13 in model" in graph
    assert "-4 to 6, mean 1" in graph


def test_li_and_lo(ask):
    def ops(command):
        return [row[2] for row in rows(ask(command).stdout) if len(row) > 4]

    assert ops("li Square -d 2") == ["Sqrt", "Sub"]
    assert ops("lo Sub -r") == ["Sqrt", "Square"]
    assert ops("li entropy -n 0 -d 2") == ['AddV2 "dense/sum"', 'Split "halves"', 'Split "halves"']
    assert ops("lo halves:1 -n 0 -d 2") == ['AddV2 "dense/sum"', 'Log "entropy"']
    assert [row[-1] for row in rows(ask("li dense/sum -n 0").stdout)[1:]] == [
        "-1 to 2, mean 0.5",
        "-3 to 4, mean 0.5",
    ]
