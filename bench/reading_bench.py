"""Reading a recording: beside TensorFlow's reader, and from one to ten million ops."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from bench.target import Row
from scripts.environments import environment

BUILD = Path(__file__).resolve().parents[1] / "build"
RUN = "__default_debugger_run__"
DEPTH = 32
PEER_OPS = 20_000
SMALL, LARGE = 1_000_000, 10_000_000
PAGE = 200


def _median_seconds(work: Callable[[], object], rounds: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(rounds))


def _record(folder: Path, ops: int, depth: int) -> Path:
    command = [str(BUILD / "hosts/timed_ops"), str(folder), "FULL_HEALTH", str(depth), str(ops - 1)]
    subprocess.check_output(command, env={**os.environ, "OPSCOPE_MAX_SIZE": "20G"})
    return folder / "latest"


def _dump_with_tensorflow(folder: Path) -> Path:
    """Under the few frames of this script; one op in a hundred gives a NaN."""
    import tensorflow as tf

    good, bad = tf.ones(16), -tf.ones(16)
    debugging = tf.debugging.experimental
    debugging.enable_dump_debug_info(str(folder), "FULL_HEALTH", circular_buffer_size=-1)
    for number in range(PEER_OPS):
        tf.raw_ops.Sqrt(x=good if number % 100 else bad)
    debugging.disable_dump_debug_info()
    return folder


def _load_with_opscope(folder: Path) -> tuple[int, int]:
    """The numbers of ops and of alerts."""
    import opscope

    provider = opscope.DataProvider(folder)
    digests = json.loads(provider.read_blob(blob_key=f"execution_digests_0_0.{RUN}"))
    alerts = json.loads(provider.read_blob(blob_key=f"alerts_0_0.{RUN}"))
    return digests["num_digests"], alerts["num_alerts"]


def _load_with_tensorflow(folder: Path) -> tuple[int, int]:
    from tensorflow.python.debug.lib.debug_events_monitors import InfNanMonitor
    from tensorflow.python.debug.lib.debug_events_reader import DebugDataReader

    with DebugDataReader(str(folder)) as reader:
        monitor = InfNanMonitor(reader, limit=1000)
        reader.update()
        return reader.num_executions(), len(monitor.alerts())


def _beside_tensorflow(scratch: Path) -> None:
    folders = {
        "our recording": _record(scratch / "ours", PEER_OPS, DEPTH),
        "TensorFlow's dump": _dump_with_tensorflow(scratch / "theirs"),
    }
    for name, folder in folders.items():
        if _load_with_opscope(folder) != _load_with_tensorflow(folder):
            sys.exit(f"the two readers disagree about {name}")
        ours = _median_seconds(partial(_load_with_opscope, folder), 9)
        peer = _median_seconds(partial(_load_with_tensorflow, folder), 3)
        title = f"Loading {name} with alerts, per op"
        Row(title, ours / PEER_OPS, peer / PEER_OPS, "DebugDataReader", at_least=50).report()


def _view(folder: Path, ops: int) -> tuple[int, float, float]:
    """The peak memory of `opscope view`, and its times for the first page of ops and the last."""
    command = [str(BUILD / "bin/opscope"), "view", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ((address, token),) = re.findall(
                r"http://([^/]+)/\?token=(\w+)", next(server.stdout or iter([""]))
            )
            with closing(HTTPConnection(address)) as connection:

                def page(begin: int) -> bytes:
                    connection.request("GET", f"/_/ops?begin={begin}&count={PAGE}&token={token}")
                    return connection.getresponse().read()

                answer = json.loads(page(ops - PAGE))
                if (answer["total"], len(answer["rows"])) != (ops, PAGE):
                    sys.exit(f"the recording holds {answer['total']} of {ops} ops")
                # In turns, so that both meet the same machine.
                turns = [
                    [_median_seconds(partial(page, at), 1) for at in (0, ops - PAGE)]
                    for _ in range(101)
                ]
                first, last = map(statistics.median, zip(*turns, strict=True))
            (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        finally:
            server.kill()
    return int(peak) * 1024, first, last


def _command(*arguments: object) -> tuple[float, int]:
    """The least time of three runs, and the peak memory."""
    command = [str(BUILD / "bin/opscope"), *map(str, arguments)]
    results = []
    for _ in range(3):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{command} failed")
        results.append((time.perf_counter() - start, usage.ru_maxrss * 1024))
    return min(results)


def _commands(large: Path) -> None:
    other = _record(large.parent.with_name("other"), LARGE, 1)
    why_seconds, why_bytes = _command("why", large)
    seconds, peak = _command("diff", large, other)
    Row("diff of two runs of 10 million ops", seconds, why_seconds, "why", at_most=4).report()
    Row("Its memory", peak, 640e6, "the limit", unit="B", at_most=1).report()
    seconds, peak = _command("export", large, "--format", "perfetto", "-o", os.devnull)
    Row("A trace of 10 million ops", seconds, why_seconds, "why", at_most=5).report()
    Row("Its memory", peak, why_bytes, "why", unit="B", at_most=1).report()
    for name, *options in [("ops",), ("ops", "--where", "absmax > 9"), ("profile", "--by", "line")]:
        title = " ".join([name, *options, "of 10 million ops"])
        Row(title, _command(name, large, *options)[0], why_seconds, "why").report()


def _at_scale(scratch: Path) -> None:
    small, large = (_record(scratch / str(ops), ops, 1) for ops in (SMALL, LARGE))
    small_load = _median_seconds(partial(_load_with_opscope, small), 3) / SMALL
    large_load = _median_seconds(partial(_load_with_opscope, large), 3) / LARGE
    Row(
        "Loading 10 million ops, per op", large_load, small_load, "1 million", at_most=1.25
    ).report()
    small_peak, *_ = _view(small, SMALL)
    large_peak, first, last = _view(large, LARGE)
    per_op = (large_peak - small_peak) / (LARGE - SMALL)
    Row("The viewer's memory, per op", per_op, 32, "the limit", unit="B", at_most=1).report()
    Row("The last page of 10 million ops", last, first, "the first page", at_most=1.25).report()
    _commands(large)


def main() -> None:
    sys.path.insert(0, str(BUILD / "python"))
    parts = {"tensorflow": _beside_tensorflow, "scale": _at_scale}
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            parts[sys.argv[1]](Path(scratch))
        return
    python = str(environment("tensorflow") / "bin/python")
    for part in parts:
        subprocess.run([python, "-m", __spec__.name, part], check=True)


if __name__ == "__main__":
    main()
