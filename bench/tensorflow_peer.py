"""The cost that recording adds to an op: opscope beside TensorFlow's enable_dump_debug_info.

Every side records an op of two inputs and one output, 16 floats each, under DEPTH frames, in
FULL_HEALTH, keeps every event and pays for the final flush. TensorFlow's figure is the time of a
dumped op less that of a bare one. Ours is the whole time of the call that records.
"""

import array
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from bench.target import Row
from scripts.environments import environment

BUILD = Path(__file__).resolve().parents[1] / "build"
DEPTH = 32
MODE = "FULL_HEALTH"
ROUNDS = 3
OUR_OPS = 100_000
TENSORFLOW_OPS = 2_000


def _seconds_per_op(
    op: Callable[[], object], count: int, recording: AbstractContextManager[object], depth: int = 0
) -> float:
    if depth < DEPTH:
        return _seconds_per_op(op, count, recording, depth + 1)
    start = 0.0
    with recording:
        # Each side reads the source files of a new stack once; that is not the cost of an op.
        for repeats in (1, count):
            time.sleep(0.5 if repeats > 1 else 0)
            start = time.perf_counter()
            for _ in range(repeats):
                op()
    return (time.perf_counter() - start) / count


def _tensorflow(folder: str) -> float:
    import tensorflow as tf

    x, y = tf.ones(16), tf.ones(16)

    def op() -> object:
        return tf.raw_ops.Mul(x=x, y=y)

    bare = _seconds_per_op(op, TENSORFLOW_OPS, ExitStack())
    debugging = tf.debugging.experimental
    writer = debugging.enable_dump_debug_info(folder, MODE, circular_buffer_size=-1)
    dumping = ExitStack()
    dumping.callback(debugging.disable_dump_debug_info)
    dumping.callback(writer.FlushExecutionFiles)
    return _seconds_per_op(op, TENSORFLOW_OPS, dumping) - bare


def _python(folder: str) -> float:
    sys.path.insert(0, str(BUILD / "python"))
    import opscope

    x, y, z = (array.array("f", [1] * 16) for _ in range(3))
    recording = opscope.recording(folder, mode=MODE)
    return _seconds_per_op(lambda: opscope.record("Mul", [x, y], [z]), OUR_OPS, recording)


def _median(side: Callable[[str], float], ours: bool) -> float:
    def once() -> float:
        with tempfile.TemporaryDirectory() as folder:
            seconds = side(folder)
            if ours:
                info = subprocess.check_output([BUILD / "bin/opscope", "info", "--json", folder])
                if (kept := json.loads(info)["ops_kept"]) != OUR_OPS + 1:
                    sys.exit(f"the recording holds {kept} of {OUR_OPS + 1} ops")
            return seconds

    return statistics.median(once() for _ in range(ROUNDS))


def _native(folder: str) -> float:
    command = [str(BUILD / "hosts/timed_ops"), folder, MODE, str(DEPTH), str(OUR_OPS)]
    return float(subprocess.check_output(command))


def main() -> None:
    if sys.argv[1:] == ["tensorflow"]:
        print(_median(_tensorflow, ours=False))
        return
    command = [str(environment("tensorflow") / "bin/python"), "-m", __spec__.name, "tensorflow"]
    peer = float(subprocess.check_output(command))
    for language, side in (("C++", _native), ("Python", _python)):
        title = f"Cost added to an op under {DEPTH} frames, from {language}"
        Row(title, _median(side, ours=True), peer, "TensorFlow's dump", at_least=200).report()


if __name__ == "__main__":
    main()
