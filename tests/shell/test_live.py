"""Scripts that drive live programs."""

import re
from contextlib import ExitStack

import numpy as np

from tests.shell.helpers import HOST, PATIENCE, debug, rows
from tests.support import OPSCOPE, python, report, start


def drive(commands, folder, program="drain", **keywords):
    return debug(commands, "--", HOST, program, cwd=folder, **keywords)


def stops(text):
    return re.findall(r"^(?:process .* )?stopped at op \d+ (\w+)", text, re.MULTILINE)


def test_steps_and_breakpoints(tmp_path):
    commands = "step\nstep 2\nbreak op == 'Speed' and min < 1\nc\npt in\ndelete 2\nbreak\nc\nc\n"
    out = drive(commands, tmp_path).stdout
    assert stops(out) == ["Drain", "Check", "Speed", "Check", "Check"]
    assert "\n[  7 0.5   5]\n" in out
    assert "deleted breakpoint 2: op == 'Speed' and min < 1\nbreakpoint 1: fault\nstopped" in out
    assert out.count("`finish` runs to the end") == 1


def test_a_watch_saves_values_without_stopping(tmp_path):
    commands = "watch op == 'Drain'\nfinish\npt Drain:in0 -n 0 -w first.npy\npt Speed -n 0\n"
    result = drive(commands, tmp_path, status=2)
    assert stops(result.stdout) == []
    assert np.load(tmp_path / "first.npy").tolist() == [9, 2.5, 7]
    assert re.search(r"opscope: line 4: .*not saved.*`watch`.*FULL_TENSOR", result.stderr)


def test_the_end_of_a_script_lets_the_program_finish(tmp_path):
    result = debug("step\n", "-o", "kept", "--", HOST, "drain", cwd=tmp_path)
    assert "exited with status 3" in result.stdout
    assert "debugger" not in result.stderr
    info = report("info", tmp_path / "kept")
    assert (info["state"], info["ops_recorded"]) == ("finished", 18)
    assert debug("ni\n", tmp_path / "kept").stdout.startswith("op 1 Drain  (#1 of 18")


def test_kill(ticking):
    out = drive("step\nkill\nlt\n", ticking, "tick").stdout
    assert "died of signal 15" in out
    assert rows(out)[-1][2] == "Tick"


def test_workers_neither_hold_up_a_step_nor_swamp_the_shell(tmp_path):
    out = drive("step\nstep\n", tmp_path, "workers").stdout
    assert stops(out) == ["Before", "After"]
    assert len(out.splitlines()) < 15
    out = drive("break op == 'Load'\nc\nfinish\nprocess\n", tmp_path, "workers").stdout
    assert re.search(r"^process 2 \(pid \d+\) stopped at op \d+ Load", out, re.MULTILINE)
    assert "more have ended" in out


def test_programs_that_record_nothing(tmp_path):
    result = debug("", "--", "sh", "-c", "exit 4", cwd=tmp_path)
    assert "sh exited with status 4" in result.stdout
    assert "sh recorded nothing" in result.stderr
    assert "cannot run ./absent" in debug("", "--", "./absent", cwd=tmp_path, status=2).stderr


RANKS_SCRIPT = "wait 3\nrun -f nan > 0\npt in\nprocess\nfinish\nprocess rank 2\nlt nan > 0\n"


def check_ranks(out):
    assert re.search(r"^process \d \(rank 1\) stopped at op \d+ Speed", out, re.MULTILINE)
    assert "\n[    8 -0.75     6]\n" in out
    assert sorted(row[1] for row in rows(out) if re.fullmatch(r"(\* )?\d", row[0])) == [
        "rank 0",
        "rank 1",
        "rank 2",
    ]
    assert "fault: NaN born in Speed" in out
    assert out.endswith("no op matches\n")


def test_ranks_that_the_shell_starts(tmp_path):
    launcher = 'r=0; for d in 8 0.25 8; do RANK=$r DEPTH=$d "$0" drain & r=$((r+1)); done; wait'
    check_ranks(
        debug(RANKS_SCRIPT, "--", "sh", "-c", launcher, HOST, cwd=tmp_path, WORLD_SIZE=3).stdout
    )
    out = debug("process\npt\n", tmp_path / "runs").stdout
    assert [row[1] for row in rows(out) if row[0].startswith("*")] == ["rank 1"]
    assert "not finite at [1]" in out


def test_ranks_that_dial_a_listener(tmp_path):
    with ExitStack() as stack:
        shell = stack.enter_context(start(OPSCOPE, "debug", "--listen", "0", cwd=tmp_path))
        address = shell.stdout.readline().strip().partition("OPSCOPE_DEBUGGER=")[2]
        assert re.fullmatch(r"grpc://(127.0.0.1|localhost):\d+", address)
        common = {
            "cwd": tmp_path,
            "OPSCOPE_DEBUGGER": address,
            "OPSCOPE_RUN": "job",
            "WORLD_SIZE": 3,
        }
        ranks = [
            stack.enter_context(start(HOST, "drain", RANK=rank, DEPTH=depth, **common))
            for rank, depth in enumerate([8, 0.25, 8])
        ]
        for rank in ranks:
            rank.stdin.close()
        out, errors = shell.communicate(RANKS_SCRIPT, PATIENCE)
        assert (shell.returncode, errors) == (0, "")
        assert [rank.wait(PATIENCE) for rank in ranks] == [3, 3, 3]
    check_ranks(out)


def test_a_step_that_another_process_takes_late_is_no_stop(tmp_path, script):
    program = script("""
        import os, time, opscope

        def wait_for(name):
            while not os.path.exists(name):
                time.sleep(0.01)

        rank = os.environ["RANK"]
        opscope.record("First", [], [1.0])
        if rank == "0":
            opscope.record("Second", [], [1.0])
            open("stepped", "w").close()
            wait_for("passed")
            opscope.record("Goal", [], [1.0])
        else:
            wait_for("stepped")
            opscope.record("Late", [], [1.0])
            open("passed", "w").close()
        """)
    launch = [
        "--",
        "sh",
        "-c",
        'for r in 0 1; do RANK=$r "$0" "$1" & done; wait',
        python(),
        program,
    ]
    commands = "wait 2\nprocess rank 0\nstep 2\nrun op == 'Goal'\n"
    assert stops(debug(commands, *launch, cwd=tmp_path, WORLD_SIZE=2).stdout) == ["Second", "Goal"]
