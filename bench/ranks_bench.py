"""The time and memory of `opscope why` for each rank, at 1,000 ranks beside 250."""

import json
import os
import resource
import statistics
import tempfile
from pathlib import Path

from bench.target import Row
from tests.cluster.helpers import steps
from tests.support import OPSCOPE, start

FEW, MANY = 250, 1000


def limit_descriptors() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def cost_per_rank(folder: Path, ranks: int) -> tuple[float, float]:
    """Processor seconds and bytes."""
    steps(f"ranks={ranks}", OPSCOPE_DIR=folder, OPSCOPE_RUN="job", timeout=3000)
    # A child's peak memory counts its parent's too, so a small program comes between.
    command = ["/usr/bin/time", "--quiet", "--format=%M", OPSCOPE, "why", "--json", folder]
    usages = []
    for _ in range(5):
        with start(*command, preexec_fn=limit_descriptors) as process:
            assert json.load(process.stdout)["origin"]["rank"] == ranks - 2
            kibibytes = int(process.stderr.read())
            usages.append(os.wait4(process.pid, 0)[2])
    seconds = statistics.median(usage.ru_utime + usage.ru_stime for usage in usages)
    return seconds / ranks, (kibibytes << 10) / ranks


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        few, many = (cost_per_rank(Path(folder, str(ranks)), ranks) for ranks in (FEW, MANY))
    baseline = f"of {FEW}"
    Row("`why`: time for each of 1,000 ranks", many[0], few[0], baseline, at_most=1.25).report()
    Row("`why`: memory for each of 1,000 ranks", many[1], few[1], baseline, "B", 1.25).report()


if __name__ == "__main__":
    main()
