"""The listener's copy of a remote recording."""

import os
import shutil
import signal
from contextlib import ExitStack

import pytest

from tests.remote.helpers import relays_of, remote_host
from tests.support import report, run_opscope

STOP = 'op == "Stop"'


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def state_of(folder):
    return report("info", folder)["state"]


def attach(listener, host):
    host.tell("Add")
    program = listener.accept()
    program.resume(STOP)
    assert host.done.next() == "Add"
    return program


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"OPSCOPE_KEEP": 100, "OPSCOPE_MAX_SIZE": "16M"},
        {"OPSCOPE_MODE": "FULL_TENSOR", "OPSCOPE_MAX_SIZE": "16M"},
    ],
    ids=["all", "window", "values"],
)
def test_the_copy_equals_the_original(listener, runs, variables):
    names, inodes = set(), set()
    with (
        remote_host(listener.url, runs, OPSCOPE_RUN="a run é", **variables) as host,
        ExitStack() as held,
    ):
        program = attach(listener, host)
        original = runs / "a run é"
        assert program.copy == listener.copies / "a run é"
        assert program.condition == "fault"
        for _ in range(3):
            host.tell("logarithms" if "OPSCOPE_MODE" in variables else "many", "Stop")
            op = program.await_stop()
            assert files_of(program.copy) == files_of(original)
            assert state_of(program.copy) == "running"
            assert report("ops", program.copy, "--where", STOP)["ops"][-1]["id"] == op
            names |= files_of(original).keys()
            file = held.enter_context(next(program.copy.glob("*.execution")).open())
            inodes.add(os.fstat(file.fileno()).st_ino)
            program.resume(STOP)
        host.tell("Add")
        assert host.finish() == []
    program.await_end()
    assert files_of(program.copy) == files_of(original)
    assert not (program.copy / "journal").exists()
    assert state_of(program.copy) == "finished"
    # A file that only grew was appended to, and each case has met what it is here for.
    assert (len(inodes) > 1) == ("OPSCOPE_KEEP" in variables)
    assert (not names <= files_of(original).keys()) == ("OPSCOPE_MODE" in variables)


def test_the_copy_of_a_killed_program_has_its_last_ops(listener, runs):
    with remote_host(listener.url, runs) as host:
        program = attach(listener, host)
        host.do("many", "Last")
        host.process.kill()
        program.await_end()
    info = report("info", program.copy)
    assert (info["state"], info["ops_recorded"]) == ("killed", 20_002)
    run_opscope("recover", runs)
    assert report("ops", program.copy) == report("ops", runs)


def test_the_copy_does_not_read_as_running_after_the_listener_was_killed(listener, runs):
    with remote_host(listener.url, runs) as host:
        program = attach(listener, host)
        assert state_of(program.copy) == "running"
        listener.process.kill()
        listener.process.wait()
        assert state_of(program.copy) == "killed"


def test_the_copy_is_whole_though_the_original_is_removed_at_the_end(listener, runs):
    with remote_host(listener.url, runs) as host:
        program = attach(listener, host)
        (relay,) = relays_of(listener.url)
        os.kill(relay, signal.SIGSTOP)
        try:
            host.do("many")
            assert host.finish() == []
            shutil.rmtree(runs)
        finally:
            os.kill(relay, signal.SIGCONT)
    program.await_end()
    info = report("info", program.copy)
    assert (info["state"], info["ops_recorded"]) == ("finished", 20_001)


def test_ranks_on_different_machines_form_one_run(listener, tmp_path):
    programs = []
    with ExitStack() as stack:
        for machine, rank in enumerate([2, 0, 1, 1]):
            variables = {"RANK": rank, "WORLD_SIZE": 3, "OPSCOPE_RUN": "job"}
            runs = tmp_path / f"machine-{machine}"
            host = stack.enter_context(remote_host(listener.url, runs, **variables))
            programs.append(attach(listener, host))
            host.do("nan" if rank == 2 else "Add")
            assert len(host.finish()) == (rank == 2)  # It tells of the NaN.
            programs[-1].await_end()
    names = [str(program.copy.relative_to(listener.copies)) for program in programs]
    assert names == ["job/rank-2", "job", "job/rank-1", f"job/pid-{host.process.pid}"]
    assert report("info", listener.copies)["ops_recorded"] == 8
    assert report("why", listener.copies)["origin"]["rank"] == 2
