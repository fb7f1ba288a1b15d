"""`opscope why`, `info` and `recover` on what real programs record."""

import os
import pty
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import OPSCOPE, host, marked_line, report, run_host, run_opscope, start

SOURCE = Path(__file__).with_name("reader_host.cc")


def record(runs, *arguments, **keywords):
    run_host("reader_host", *arguments, OPSCOPE_DIR=runs, **keywords)
    return runs


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", ["CURT_HEALTH", "CONCISE_HEALTH", "FULL_HEALTH", "FULL_TENSOR"])
@pytest.mark.parametrize(
    ("program", "op", "marker"),
    [
        ("check", "WaveSpeed", "// drain"),
        ("drain", "WaveSpeed", "// drain"),
        ("graph", "Log", "// graph"),
    ],
)
def test_the_line_of_birth_is_named(runs, mode, program, op, marker):
    why = report("why", record(runs, program, OPSCOPE_MODE=mode), status=1)
    origin = why["origin"]
    assert (why["verdict"], origin["op"], origin["rank"]) == ("fault", op, 0)
    assert (origin["file"], origin["line"]) == (str(SOURCE), marked_line(SOURCE, marker))


def test_the_report_shows_the_line_the_inputs_and_the_way(runs):
    text = run_opscope("why", record(runs, "check"), status=1).stdout
    assert text.startswith("fault: NaN born in WaveSpeed\n")
    assert f'{marked_line(SOURCE, "// drain")} |     opscope::Record("WaveSpeed"' in text
    assert "region step" in text
    assert "-0.5 to 4.9" in text
    assert 'reached the check "depth"' in text
    assert [step["op"] for step in report("why", runs)["way"]] == ["WaveSpeed", "Update", "Check"]


def test_an_overflow_is_blamed_and_its_growth_shown(runs):
    origin = report("why", record(runs, "overflow"))["origin"]
    assert origin["op"] == "Grow"
    assert origin["growth"][0]["max"] == 3
    assert origin["growth"][-1]["min"] < -1e38


def test_an_absorbed_infinity_is_healthy_and_listed(runs):
    why = report("why", record(runs, "healthy"), status=0)
    assert (why["verdict"], why["origin"]) == ("healthy", None)
    (harmless,) = why["harmless"]
    assert (harmless["line"], harmless["times"]) == (marked_line(SOURCE, "// healthy"), 5)


def test_a_failing_exit_is_a_fault_with_its_line(runs):
    failure = report("why", record(runs, "healthy", "exit", -1, status=255), status=1)["failure"]
    assert failure["type"] == "exit with status 255"
    assert failure["line"] == marked_line(SOURCE, "// exit")


@pytest.mark.parametrize(("manner", "shown"), [("exit", True), ("return", False)])
def test_a_failing_exit_shows_a_stack_only_if_the_program_is_in_it(runs, manner, shown):
    text = run_opscope("why", record(runs, "healthy", manner, 3, status=3), status=1).stdout
    assert text.startswith("fault: exit with status 3\n")
    assert ("Traceback" in text) == shown


def test_a_filter_is_mentioned(runs):
    assert "OPSCOPE_OPS=Min" in run_opscope("why", record(runs, "drain", OPSCOPE_OPS="Min")).stdout


@pytest.mark.parametrize("mode", ["NO_TENSOR", "SHAPE"])
def test_modes_without_health_cannot_tell_but_show_a_failed_check(runs, mode):
    why = report("why", record(runs, "check", OPSCOPE_MODE=mode), status=0)
    assert (why["verdict"], why["origin"]) == ("unknown", None)
    assert why["symptom"]["line"] == marked_line(SOURCE, "// check")


def test_a_worker_process_is_blamed_for_what_it_sent(runs):
    why = report("why", record(runs, "worker"))
    assert why["origin"]["line"] == marked_line(SOURCE, "// worker")
    assert why["origin"]["pid"] != why["symptom"]["pid"]


def test_a_window_still_gives_the_origin_and_says_what_is_left_out(runs):
    why = report("why", record(runs, "overflow", OPSCOPE_KEEP=4))
    assert why["origin"]["op"] == "Grow"
    info = report("info", runs)
    assert (info["ops_recorded"], info["ops_dropped"]) == (201, 0)
    assert any(
        f"{201 - info['ops_kept']} of 201 ops were left out" in note for note in why["notes"]
    )


def test_a_killed_run_reads_the_same_before_and_after_recovery(runs):
    record(runs, "drain", "raise", int(signal.SIGKILL), status=-signal.SIGKILL)
    before = snapshot(runs)
    why, info = report("why", runs), report("info", runs)
    assert (why["origin"]["op"], info["state"], info["ops_kept"]) == ("WaveSpeed", "killed", 40)
    assert snapshot(runs) == before

    assert report("recover", runs, status=0)["processes_recovered"] == 1
    assert not (runs / "latest" / "journal").exists()
    assert (report("why", runs), report("info", runs)) == (why, info)
    assert "nothing to recover" in run_opscope("recover", runs).stdout


def test_a_live_run_is_read_and_not_recovered(runs):
    with start(host("reader_host"), "wait", OPSCOPE_DIR=runs) as process:
        assert process.stdout.readline() == "ready\n"
        info = report("info", runs)
        assert (info["state"], info["ops_recorded"], info["notes"]) == ("running", 10, [])
        assert "still being recorded" in run_opscope("recover", runs, status=2).stderr
        process.communicate("\n")
    info = report("info", runs)
    assert (info["state"], info["processes"], info["metadata"]["cells"]) == ("finished", 1, 8)


def test_a_live_window_that_keeps_being_replaced_gives_one_answer(runs):
    with start(host("reader_host"), "go_on", OPSCOPE_DIR=runs, OPSCOPE_KEEP=5) as process:
        assert process.stdout.readline() == "ready\n"
        for _ in range(40):
            why = report("why", runs, status=1)
            assert why["origin"]["line"] == marked_line(SOURCE, "// drain")
            assert not [note for note in why["notes"] if "damage" in note]


@pytest.mark.parametrize("command", ["why", "info", "recover"])
def test_a_folder_that_is_no_recording_is_an_error(tmp_path, command):
    result = run_opscope(command, "--json", tmp_path, status=2)
    assert result.stdout == ""
    assert f"{tmp_path} is not a recording" in result.stderr


def test_a_report_that_cannot_be_written_is_an_error(runs):
    with open("/dev/full", "w") as full:
        result = run_opscope("info", record(runs, "healthy"), stdout=full, status=2)
    assert "No space left" in result.stderr


def on_terminal(*arguments, **variables):
    screen, terminal = pty.openpty()
    output = b""
    with start(OPSCOPE, *arguments, stdout=terminal, stderr=subprocess.DEVNULL, **variables):
        os.close(terminal)
        with suppress(OSError):  # The end of a terminal's output is EIO.
            while chunk := os.read(screen, 4096):
                output += chunk
    os.close(screen)
    assert b"WaveSpeed" in output
    return output


def test_colour_only_on_a_terminal_that_wants_it(runs):
    assert "\x1b" not in run_opscope("why", record(runs, "check"), status=1).stdout
    assert b"\x1b[" in on_terminal("why", runs, TERM="xterm", NO_COLOR=None)
    assert b"\x1b" not in on_terminal("why", runs, TERM="xterm", NO_COLOR="1")
