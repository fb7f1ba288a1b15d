"""Running the hosts of this folder, and checking what they leave."""

import os
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import BUILD, host, marked_line, report, run, run_host, start

SOAK = "TEST_SOAK" in os.environ  # Set by `./dev soak`.
OPS = Path(__file__).with_name("ops.h")
STATUS = 7  # Of a host that has run to its end.


def steps(*arguments, status=STATUS, **keywords):
    return run_host("cluster_steps", *arguments, status=status, **keywords)


@contextmanager
def paused(*arguments, **keywords):
    """cluster_steps, once it has reached its first `pause`."""
    with start(host("cluster_steps"), *arguments, **keywords) as process:
        assert process.stdout.readline() == "paused\n"
        yield process


def go_on(process):
    """Lets a paused host run to its next `pause`."""
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "paused\n"


def finish(process):
    """Lets a paused host run to its end, and returns the lines of its standard error."""
    stdout, stderr = process.communicate("\n", timeout=100)
    assert (process.returncode, stdout) == (STATUS, "done\n"), stderr
    return stderr.splitlines()


def faulty(folder, fault, switch=None):
    """The variables that inject a fault; see faults.cc."""
    return {
        "LD_PRELOAD": BUILD / "hosts" / "libcluster_faults.so",
        "FAULT_DIR": folder,
        "FAULT": fault,
        "FAULT_SWITCH": switch,
    }


def tally(folder):
    """For each op type, the ranges of numbers that Count() gave it. The file set must be whole."""
    ranges = defaultdict(list)
    for line in run(BUILD / "hosts" / "cluster_tally", folder).stdout.splitlines():
        name, first, end = line.split()
        ranges[name].append(range(int(first), int(end)))
    return ranges


def assert_blames_spoil(folder):
    why = report("why", folder, status=1)
    origin = why["origin"]
    assert (origin["op"], origin["file"]) == ("Sqrt", str(OPS))
    assert origin["line"] == marked_line(OPS, "// origin")
    return why


def runs_in(folder):
    return sorted(p for p in folder.iterdir() if not p.is_symlink() and p.name[0] != ".")


def size_of(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def on_small_disk(tmp_path, size, *command, **keywords):
    """Runs `command` with OPSCOPE_DIR on a tmpfs that only it sees; tmp_path/runs gets a copy."""
    disk = tmp_path / "disk"
    disk.mkdir()
    private = ["unshare", "--map-root-user", "--mount"]
    if run(*private, "mount", "-t", "tmpfs", "tmpfs", disk, status=None).returncode != 0:
        pytest.skip("this user may not mount a tmpfs")
    script = """mount -t tmpfs -o "size=$SIZE" tmpfs "$OPSCOPE_DIR" || exit
        "$@"; status=$?; cp -a "$OPSCOPE_DIR" "$COPY"; exit $status"""
    keywords |= {"OPSCOPE_DIR": disk, "SIZE": size, "COPY": tmp_path / "runs"}
    return run(*private, "sh", "-c", script, "sh", *command, status=STATUS, **keywords)
