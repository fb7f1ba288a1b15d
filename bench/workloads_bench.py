"""What OPSCOPE_DIR costs whole programs, beside detect_anomaly and the profiler with stacks.

A recorded and a plain process take turns, so that both meet the same machine. Times are medians
over the turns. The profiler's time leaves out its exit, where it does most of its work.
Usage: python -m bench.workloads_bench [WORKLOAD...]
"""

import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.target import Row
from tests.support import python, report, start

WORKER = Path(__file__).with_name("workloads") / "worker.py"
EXTRA_MEMORY_BYTES = 100e6
PEER_TURNS = 3


class Workload(NamedTuple):
    steps_per_turn: int
    turns: int
    at_most: float
    peers: tuple[str, ...] = ("detect_anomaly", "profiler")


WORKLOADS = {
    "transformer": Workload(1, 24, 1.05),
    "small_ops": Workload(100, 100, 1.45),
    "numpy_stencil": Workload(30, 40, 1.25, peers=()),
}
PEER_NAMES = {"detect_anomaly": "detect_anomaly", "profiler": "the profiler with stacks"}


class Turn(NamedTuple):
    seconds: float
    peak_bytes: float


@contextmanager
def _worker(name: str, runs: str | None) -> Iterator[Callable[[str], Turn]]:
    with start(python("torch"), WORKER, name, stderr=None, OPSCOPE_DIR=runs) as process:

        def take_turn(way: str) -> Turn:
            print(way, WORKLOADS[name].steps_per_turn, file=process.stdin, flush=True)
            return Turn(*map(float, process.stdout.readline().split()))

        yield take_turn


def _median_seconds(turns: tuple[Turn, ...]) -> float:
    return statistics.median(turn.seconds for turn in turns)


def _measure(name: str, runs: str) -> Iterator[Row]:
    workload = WORKLOADS[name]
    with _worker(name, None) as plain, _worker(name, runs) as recorded:

        def alternate(way: str, other: Callable[[str], Turn], turns: int) -> list[tuple[Turn, ...]]:
            pairs = [(recorded("as_is"), other(way)) for _ in range(turns + 1)]
            return list(zip(*pairs[1:], strict=True))

        ours, bare = alternate("as_is", plain, workload.turns)
        step = f"{name}: a recorded step"
        seconds = _median_seconds(ours), _median_seconds(bare)
        yield Row(step, *seconds, "plain", at_most=workload.at_most)
        limit = round(1 + EXTRA_MEMORY_BYTES / bare[-1].peak_bytes, 3)
        peaks = ours[-1].peak_bytes, bare[-1].peak_bytes
        yield Row(f"{name}: peak memory, at most 100 MB more", *peaks, "plain", "B", at_most=limit)
        peaks = ours[-1].peak_bytes, ours[len(ours) // 3].peak_bytes
        yield Row(f"{name}: peak memory at the end", *peaks, "after a third", "B", at_most=1.02)

        for peer in workload.peers:
            ours, theirs = alternate(peer, plain, PEER_TURNS)
            yield Row(step, _median_seconds(ours), _median_seconds(theirs), PEER_NAMES[peer])

    info = report("info", runs)
    if info["ops_recorded"] == 0 or info["ops_dropped"] != 0:
        sys.exit(f"{name} was not recorded whole: {info}")


def main() -> None:
    for name in sys.argv[1:] or WORKLOADS:
        with tempfile.TemporaryDirectory() as runs:
            for row in _measure(name, runs):
                row.report()


if __name__ == "__main__":
    main()
