"""100 million ops under OPSCOPE_MAX_SIZE=64M, with the fault at op 10 million."""

import re
import select
import subprocess
import tempfile
from pathlib import Path

from bench.target import Row
from tests.cluster.helpers import assert_blames_spoil, finish, size_of
from tests.support import host, report, start

CAP_BYTES = 64 << 20
STEPS = ["solve=10000000", "spoil", "solve=10000000", "pause", "solve=80000000", "check", "pause"]


def peak_memory(pid: int) -> int:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert match
    return int(match[1]) << 10


def largest_size_until_paused(process: subprocess.Popen[str], folder: Path) -> int:
    assert process.stdout
    largest = 0
    while not select.select([process.stdout], [], [], 0.005)[0]:
        largest = max(largest, size_of(folder))
    assert process.stdout.readline() == "paused\n"
    return largest


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = Path(folder)
        variables = {"OPSCOPE_DIR": runs, "OPSCOPE_MAX_SIZE": CAP_BYTES}
        with start(host("cluster_steps"), *STEPS, **variables) as process:
            largest = largest_size_until_paused(process, runs)
            early = peak_memory(process.pid)
            print(file=process.stdin, flush=True)
            largest = max(largest, largest_size_until_paused(process, runs))
            late = peak_memory(process.pid)
            finish(process)
        assert_blames_spoil(runs)
        info = report("info", runs)
    assert (info["ops_recorded"], info["ops_dropped"]) == (100_000_003, 0)
    assert largest <= CAP_BYTES
    Row("Largest folder in 100M ops", largest, CAP_BYTES, "the cap", "B", at_most=1).report()
    Row("Peak memory after 100M ops", late, early, "after 20M", "B", at_most=1.1).report()


if __name__ == "__main__":
    main()
