"""opscope.Recording."""

import math

import numpy as np
import pytest

import opscope
from tests.provider.programs import record
from tests.support import marked_line, report, run_python


def test_why_and_info_are_the_commands(diverged):
    program, runs = diverged
    recording = opscope.Recording(runs)
    assert recording.why() == report("why", runs)
    assert recording.why()["origin"]["line"] == marked_line(program, "# origin")
    assert recording.info() == report("info", runs)


def test_ops_are_the_commands_rows(diverged):
    frame = opscope.Recording(diverged[1]).ops()
    rows = report("ops", diverged[1])["ops"]
    assert list(frame.columns) == list(rows[0])
    for name in frame:
        cells = zip(frame[name], frame[name].isna(), strict=True)
        ours = [None if no else list(c) if isinstance(c, tuple) else c for c, no in cells]
        assert ours == [row[name] for row in rows], name
    assert frame[frame.fault].label.tolist() == ["residual"]


def test_ops_take_a_condition(diverged):
    recording = opscope.Recording(diverged[1])
    assert recording.ops("nan > 0").op.tolist() == ["Flux", "Check"]
    assert recording.ops(where="line == 9999").shape == (0, recording.ops().shape[1])
    with pytest.raises(ValueError, match="character 7"):
        recording.ops("nan > none")


def test_tensors_come_back_as_they_were(tmp_path):
    made = """[
        np.arange(24.0).reshape(2, 3, 4)[:, ::-1, ::2], np.array([np.nan, -np.inf], "float16"),
        np.array(5, "int8"), np.zeros((0, 3), "float32"), np.array([True, False]), np.array([1j]),
    ]"""
    source = f"import numpy as np, opscope\nopscope.record('Kinds', [], {made})"
    _, runs = record(tmp_path, source, OPSCOPE_MODE="FULL_TENSOR")
    recording = opscope.Recording(runs)
    (ids,) = recording.ops("op == 'Kinds'").outputs
    for tensor_id, expected in zip(ids, eval(made), strict=True):
        np.testing.assert_array_equal(recording.tensor(tensor_id), expected, strict=True)


def test_narrow_floats_are_widened_as_tensorflow_widens_them():
    source = """
import ml_dtypes, numpy as np
from opscope._arrays import _FLOAT8, _float8
for name in _FLOAT8:
    expected = np.arange(256, dtype="uint8").view(getattr(ml_dtypes, name)).astype("float64")
    np.testing.assert_array_equal([_float8(name, bits) for bits in range(256)], expected, name)
"""
    run_python("-c", source, env="tensorflow")


def test_tensorflows_tensors_are_read(dumps):
    recording = opscope.Recording(dumps / "FULL_TENSOR")
    casts = recording.ops("op == 'Cast' and dtype != 'int64'")
    assert casts.dtype.tolist()[:3] == ["float16", "bfloat16", "float64"]
    for (tensor_id,) in casts.outputs[:3]:
        assert recording.tensor(tensor_id).tolist() == [[-2, 0, 1], [3, 4, 0.5]]
    (traced,) = recording.ops("op == 'RealDiv'").outputs.iloc[0]
    assert recording.tensor(traced).tolist() == [0.5, math.inf, -1]


def test_a_tensor_of_one_of_several_processes(tmp_path):
    for value in (1.5, 2.5):
        source = f"import opscope; opscope.record('Value', [], [{value}])"
        _, runs = record(tmp_path, source, OPSCOPE_RUN="job", OPSCOPE_MODE="FULL_TENSOR")
    recording = opscope.Recording(runs)
    rows = list(recording.ops().itertuples())
    assert [recording.tensor(row.outputs[0], pid=row.pid) for row in rows] == [1.5, 2.5]
    with pytest.raises(ValueError, match="pid"):
        recording.tensor(rows[0].outputs[0])


def test_what_is_missing_is_named(diverged, tmp_path):
    recording = opscope.Recording(diverged[1])
    with pytest.raises(LookupError, match="FULL_TENSOR"):
        recording.tensor(recording.ops().outputs[0][0])
    with pytest.raises(LookupError, match="987654"):
        recording.tensor(987654)
    with pytest.raises(FileNotFoundError, match="not a recording"):
        opscope.Recording(tmp_path)


def test_protobuf_is_loaded_late_and_privately(diverged, script):
    source = """
        import ctypes, os, sys
        import opscope

        def loaded():
            return "libprotobuf" in open("/proc/self/maps").read()

        assert not loaded()
        sys.modules.update(pandas=None, numpy=None, tensorboard=None)
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
        recording = opscope.Recording(sys.argv[1])
        assert loaded() and sys.getdlopenflags() & os.RTLD_GLOBAL
        assert not hasattr(ctypes.CDLL(None), "_ZN6google8protobuf23ShutdownProtobufLibraryEv")
        print(recording.why()["verdict"], len(opscope.DataProvider(sys.argv[1]).list_runs()))
        try:
            recording.ops()
        except ImportError as error:
            print(error)
    """
    printed = run_python(script(source), diverged[1]).stdout
    assert printed == "fault 1\nRecording.ops needs pandas: pip install pandas\n"


@pytest.mark.parametrize(
    ("env", "module"), [("torch_conda", "torch"), ("tensorflow", "tensorflow")]
)
def test_it_works_after_a_framework_with_its_own_protobuf(diverged, env, module):
    source = (
        f"import sys, {module}, opscope; print(opscope.Recording(sys.argv[1]).why()['verdict'])"
    )
    assert run_python("-c", source, diverged[1], env=env).stdout == "fault\n"
