"""An uncaught exception or a fatal signal goes into the recording, and `opscope why` shows it."""

import shutil
from pathlib import Path
from signal import SIGABRT, SIGSEGV

import pytest

from tests.support import host, marked_line, report, run, run_host, run_opscope
from tests.traceback.printed import both_modes, functions, notes, tracebacks

THROWING = Path(__file__).with_name("throwing_host.cc")
CRASHING = Path(__file__).with_name("crashing_host.cc")


def throw(case, runs, **variables):
    run_host("throwing_host", case, OPSCOPE_DIR=runs, UNCAUGHT=1, status=-SIGABRT, **variables)


def crash(case, runs, status=-SIGSEGV):
    run_host("crashing_host", case, OPSCOPE_DIR=runs, status=status)


def test_an_uncaught_exception_with_the_ops_before_it(runs):
    throw("AfterOps", runs)
    answer = report("why", runs, status=1)
    failure = answer["failure"]
    assert (answer["verdict"], answer["origin"]) == ("fault", None)
    assert (failure["type"], failure["message"]) == ("std::runtime_error", "from F1")
    assert (failure["file"], failure["line"]) == (
        str(THROWING),
        marked_line(THROWING, "// F1 throws"),
    )
    assert [op["op"] for op in failure["last_ops"]] == ["Older", "Newer"]
    assert report("info", runs)["ops_recorded"] == 2


def test_a_fatal_signal_with_the_ops_before_it(runs):
    crash("AfterOps", runs)
    text = run_opscope("why", runs, status=1).stdout
    assert text.startswith("fault: fatal signal SIGSEGV\n")
    assert f"--> {CRASHING}:{marked_line(CRASHING, '// null write')} in Null\n" in text
    assert text.index("// null write") < text.index("Older") < text.index("Newer")
    assert notes(text) == []


@pytest.mark.parametrize("case", ["Null", "InMalloc", "Overflow", "LoaderLocked", "TwoThreads"])
def test_a_crash_before_any_op_makes_the_run(runs, case):
    crash(case, runs)
    failure = report("why", runs, status=1)["failure"]
    assert (failure["signal"], failure["file"], failure["last_ops"]) == (SIGSEGV, str(CRASHING), [])
    info = report("info", runs)
    assert (info["state"], info["processes"], info["ops_recorded"]) == ("killed", 1, 0)
    assert info["by_process"][0]["pid"] == failure["pid"]


@both_modes
@pytest.mark.parametrize("recorded_mode", ["filtered", "full"])
def test_the_mode_counts_when_showing_and_the_rules_come_from_the_run(runs, mode, recorded_mode):
    throw("Nested", runs, OPSCOPE_TRACEBACK=recorded_mode, OPSCOPE_HIDE="F2")
    cause, outer = tracebacks(run_opscope("why", runs, OPSCOPE_TRACEBACK=mode, status=1).stdout)
    internal = ["fw::Run", "fw::Dispatch", "F2"] if mode == "full" else []
    assert functions(cause) == ["main", "Nested", "User", *internal, "F1"]
    assert functions(outer) == ["main", "Nested"]


def test_the_report_needs_no_program(runs, tmp_path):
    program = Path(shutil.copy(host("crashing_host"), tmp_path))
    run(program, "Null", OPSCOPE_DIR=runs, status=-SIGSEGV)
    program.unlink()
    assert report("why", runs)["failure"]["function"] == "Null"


def test_source_text_can_be_kept_out(runs):
    throw("User", runs, OPSCOPE_SOURCES="off")
    assert report("why", runs)["failure"]["function"] == "F1"
    assert b"F1 throws" not in (runs / "latest" / "failures").read_bytes()


def test_a_handled_signal_leaves_nothing(runs):
    crash("HandlerRepairs", runs, status=0)
    assert list(runs.rglob("failures")) == []


def test_a_damaged_record_is_mentioned(runs):
    crash("AfterOps", runs)
    path = runs / "latest" / "failures"
    path.write_bytes(path.read_bytes()[:-10])
    answer = report("why", runs)
    assert answer["failure"] is None
    assert any("uncaught error" in note for note in answer["notes"])


@pytest.mark.parametrize(("case", "status"), [("Null", -SIGSEGV), ("Throw", -SIGABRT)])
def test_opscope_run_on_a_program_that_has_never_heard_of_it(runs, case, status):
    result = run_opscope("run", "-o", runs, host("crashing_stranger"), case, status=status)
    assert [functions(frames) for frames in tracebacks(result.stderr)] == [["main", case]]
    assert "\nfault: " in result.stderr
    assert report("why", runs)["failure"]["function"] == case
