"""What OPSCOPE_DIR costs whole programs, beside detect_anomaly and the profiler with stacks.

A recorded, a watched and a plain process take turns, so that all meet the same machine. Times are
medians over the turns. The profiler's time leaves out its exit, where it does most of its work.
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
PEER_TURNS = 7


class Workload(NamedTuple):
    steps_per_turn: int
    turns: int
    at_most: float
    watched_at_most: float
    environment: str = "science"
    peers: tuple[str, ...] = ()


WORKLOADS = {
    # What the profiler adds to the transformer is lost in the noise.
    "transformer": Workload(1, 100, 1.03, 1.02, "torch", ("detect_anomaly",)),
    "small_ops": Workload(100, 60, 1.3, 1.2, "torch", ("detect_anomaly", "profiler")),
    "numpy_stencil": Workload(30, 30, 1.25, 1.05),
    "numpy_tiny_arrays": Workload(5000, 40, 1.6, 1.3),
    "scipy_integrators": Workload(1, 40, 1.6, 1.3),
    "scipy_optimisers": Workload(1, 40, 1.6, 1.3),
    "numpy_scalars_on_inf": Workload(1, 15, 1.6, 1.5),
}
PEER_NAMES = {"detect_anomaly": "detect_anomaly", "profiler": "the profiler with stacks"}


class Turn(NamedTuple):
    seconds: float
    peak_bytes: float


@contextmanager
def _worker(
    name: str, runs: str | None, mode: str | None = None
) -> Iterator[Callable[[str], Turn]]:
    command = python(WORKLOADS[name].environment), WORKER, name
    settings = {"OPSCOPE_DIR": runs, "OPSCOPE_MODE": mode, "OPENBLAS_NUM_THREADS": 1}
    with start(*command, stderr=None, **settings) as process:

        def take_turn(way: str) -> Turn:
            print(way, WORKLOADS[name].steps_per_turn, file=process.stdin, flush=True)
            return Turn(*map(float, process.stdout.readline().split()))

        yield take_turn


def _median_seconds(turns: tuple[Turn, ...]) -> float:
    return statistics.median(turn.seconds for turn in turns)


def _measure(name: str, runs: str) -> Iterator[Row]:
    workload = WORKLOADS[name]
    with (
        _worker(name, None) as plain,
        _worker(name, runs) as recorded,
        _worker(name, f"{runs}/watch", "WATCH") as watched,
    ):

        def alternate(
            turns: int, *ways: tuple[Callable[[str], Turn], str]
        ) -> list[tuple[Turn, ...]]:
            rounds = [[worker(way) for worker, way in ways] for _ in range(turns + 1)]
            return list(zip(*rounds[1:], strict=True))

        as_is = [(worker, "as_is") for worker in (recorded, plain, watched)]
        ours, bare, light = alternate(workload.turns, *as_is)
        step = f"{name}: a recorded step"
        seconds = _median_seconds(bare)
        yield Row(step, _median_seconds(ours), seconds, "plain", at_most=workload.at_most)
        limit = workload.watched_at_most
        yield Row(
            f"{name}: a watched step", _median_seconds(light), seconds, "plain", at_most=limit
        )
        limit = round(1 + EXTRA_MEMORY_BYTES / bare[-1].peak_bytes, 3)
        peaks = ours[-1].peak_bytes, bare[-1].peak_bytes
        yield Row(f"{name}: peak memory, at most 100 MB more", *peaks, "plain", "B", at_most=limit)
        peaks = ours[-1].peak_bytes, ours[len(ours) // 3].peak_bytes
        yield Row(f"{name}: peak memory at the end", *peaks, "after a third", "B", at_most=1.02)

        for peer in workload.peers:
            turns = alternate(PEER_TURNS, *as_is[:2], (plain, peer))
            recorded_step, seconds, theirs = map(_median_seconds, turns)
            added = recorded_step - seconds, theirs - seconds
            yield Row(f"{name}: the time added", *added, PEER_NAMES[peer], at_most=0.5)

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
