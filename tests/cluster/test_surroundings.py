"""When the surroundings fail, the host finishes, one message says why, and the past still opens."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.helpers import (
    assert_blames_spoil,
    faulty,
    finish,
    go_on,
    on_small_disk,
    paused,
    steps,
    tally,
)
from tests.support import host, report, run_opscope

CAUSES = {
    "full": "No space left on device",
    "broken": "Input/output error",
    "read-only": "Read-only file system",
}


def assert_accounts_for(runs, ops, kept_at_least, cause):
    """Every op was kept or counted, and recovery changes none of that."""
    for _ in range(2):
        info = report("info", runs)
        assert (info["state"], info["ops_recorded"]) == ("finished", ops)
        assert info["ops_kept"] >= kept_at_least
        assert info["ops_dropped"] == ops - info["ops_kept"] > 0
        assert any(cause in note for note in info["notes"])
        run_opscope("recover", runs)
    found = tally(runs / "latest")
    assert sum(len(kept) for ranges in found.values() for kept in ranges) == info["ops_kept"]
    return found


@pytest.mark.parametrize(
    ("step", "fault", "cause"),
    [
        *(("flush", fault, cause) for fault, cause in CAUSES.items()),
        ("file-limit=0", None, "File too large"),
        ("file-limit=4096", None, "File too large"),
        ("use-all-descriptors", None, "Too many open files"),
    ],
)
def test_a_failure_at_the_start_leaves_earlier_runs_alone(runs, step, fault, cause):
    steps("ops=5", OPSCOPE_DIR=runs)
    earlier = (runs / "latest").resolve()
    result = steps(step, "ops=100", "thread=5", OPSCOPE_DIR=runs, **faulty(runs, fault))
    (message,) = result.stderr.splitlines()
    assert result.stdout == "done\n" and cause in message and str(runs) in message
    assert (runs / "latest").resolve() == earlier and tally(earlier) == {"Main": [range(5)]}
    assert {path.parent for path in runs.glob("2*/*")} == {earlier}


@pytest.mark.parametrize("fault", CAUSES)
@pytest.mark.parametrize("work", ["ops=50000", "stacks=5000", "thread=50000"])
def test_a_disk_that_fails_midway(tmp_path, runs, fault, work):
    switch = tmp_path / "switch"
    variables = {"OPSCOPE_DIR": runs, **faulty(runs, fault, switch)}
    with paused("ops=1000", "flush", "pause", work, "flush", **variables) as process:
        switch.touch()
        (message,) = finish(process)
    assert CAUSES[fault] in message
    ops = 1000 + int(work.partition("=")[2])
    (kept,) = assert_accounts_for(runs, ops, 1000, CAUSES[fault])["Main"]
    assert kept.start == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["file-limit=2000000", "ops=50000"], "File too large"),
        (["file-limit=1", "ops=50000"], "File too large"),
        (["use-all-descriptors", "thread=50000"], "Too many open files"),
    ],
)
def test_a_limit_that_is_reached_midway(runs, arguments, cause):
    (message,) = steps("ops=1000", "flush", *arguments, OPSCOPE_DIR=runs).stderr.splitlines()
    assert cause in message
    assert_accounts_for(runs, 51_000, 1000, cause)


def test_files_that_are_open_need_no_more_descriptors(runs):
    assert (
        steps("ops=5", "flush", "use-all-descriptors", "ops=50000", OPSCOPE_DIR=runs).stderr == ""
    )
    assert tally(runs / "latest") == {"Main": [range(50_005)]}
    assert not (runs / "latest" / "journal").exists()


@pytest.mark.parametrize("size", ["4k", "64k", "512k", "4m"])
def test_a_disk_that_is_really_full(tmp_path, runs, size):
    result = on_small_disk(tmp_path, size, host("cluster_steps"), "ops=50000", "thread=10")
    (message,) = result.stderr.splitlines()
    assert result.stdout == "done\n" and CAUSES["full"] in message
    if size == "4m":
        assert_accounts_for(runs, 50_010, 10_000, CAUSES["full"])


def test_a_disk_that_is_really_read_only(tmp_path):
    result = on_small_disk(tmp_path, "4m,ro", host("cluster_steps"), "ops=10")
    (message,) = result.stderr.splitlines()
    assert result.stdout == "done\n" and CAUSES["read-only"] in message


@pytest.mark.parametrize("work", ["ops=50000", "thread=10"])
def test_a_folder_that_is_deleted_stays_deleted(runs, work):
    with paused("ops=10", "flush", "pause", work, OPSCOPE_DIR=runs) as process:
        shutil.rmtree(runs)
        (message,) = finish(process)
    assert "was deleted" in message or "No such file" in message
    assert not runs.exists()


@pytest.mark.parametrize("fault", ["no-fallocate", "no-locks", "short", "no-mmap"])
def test_a_lesser_file_system_still_gets_a_whole_recording(runs, fault):
    arguments = ["ops=20000", "stacks=1000", "thread=10", "flush", "pause", "spoil", "check"]
    with paused(*arguments, OPSCOPE_DIR=runs, **faulty(runs, fault)) as process:
        assert report("info", runs, **faulty(runs, fault))["state"] == "running"
        *messages, _ = finish(process)
    assert ["if this process is killed" in text for text in messages] == [True] * (
        fault == "no-mmap"
    )
    assert tally(runs / "latest")["Main"] == [range(21_000)]
    assert_blames_spoil(runs)


def test_without_shared_mappings_a_kill_spares_what_was_written(runs):
    steps("ops=100", "flush", "kill", status=-9, OPSCOPE_DIR=runs, **faulty(runs, "no-mmap"))
    info = report("info", runs)
    assert (info["state"], info["ops_kept"]) == ("killed", 100)


def stall_for_good(folder, work):
    switch = folder.with_suffix(".switch")
    variables = {"OPSCOPE_DIR": folder, **faulty(folder, "stall", switch)}
    with paused("ops=1000", "flush", "pause", *work, **variables) as process:
        switch.touch()
        (message,) = finish(process)
    assert "stalled" in message


def stall_from_the_start(folder):
    (message,) = steps("ops=10", OPSCOPE_DIR=folder, **faulty(folder, "stall")).stderr.splitlines()
    assert "stalled" in message


def stall_for_a_while(folder):
    switch = folder.with_suffix(".switch")
    arguments = ["ops=1000", "flush", "pause", "ops=50000", "pause", "pause", "ops=50000"]
    with paused(*arguments, OPSCOPE_DIR=folder, **faulty(folder, "stall", switch)) as process:
        switch.touch()
        go_on(process)
        switch.unlink()
        while report("info", folder)["ops_kept"] < 2000:
            pass
        go_on(process)
        (message,) = finish(process)
    before, after = assert_accounts_for(folder, 101_000, 52_000, "stalled")["Main"]
    assert "stalled" in message and (before.start, after) == (0, range(51_000, 101_000))


def test_a_stalled_disk(tmp_path):
    """Side by side, since each case must outlast the ten seconds after which a wait gives up."""
    works = {
        "ring": ["ops=50000", "flush"],
        "stacks": ["stacks=5000"],
        "thread": ["thread=10"],
        "exit": ["ops=10"],
    }
    with ThreadPoolExecutor(len(works) + 2) as pool:
        cases = [pool.submit(stall_for_good, tmp_path / name, work) for name, work in works.items()]
        cases.append(pool.submit(stall_from_the_start, tmp_path / "start"))
        cases.append(pool.submit(stall_for_a_while, tmp_path / "while"))
    for case in cases:
        case.result()
    for name, ops in [("ring", 51_000), ("stacks", 6000), ("thread", 1010)]:
        assert_accounts_for(tmp_path / name, ops, 1000, "stalled")
    run_opscope("recover", tmp_path / "exit")
    assert tally(tmp_path / "exit" / "latest") == {"Main": [range(1010)]}
