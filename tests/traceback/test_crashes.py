"""Real fatal signals in real processes."""

import shutil
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGILL, SIGSEGV, SIGTRAP

import pytest

from tests.support import RUNTIME, host, marked_line, run, run_host, run_python
from tests.traceback.printed import both_modes, functions, notes, tracebacks

SOURCE = Path(__file__).with_name("crashing_host.cc")
PLUGIN = Path(__file__).with_name("throwing_plugin.cc")
NULL_WRITE = ("Null", str(SOURCE), marked_line(SOURCE, "// null write"))


@pytest.fixture(params=["linked", "preloaded"])
def crash(request):
    def crash(case, status=-SIGSEGV, mode="filtered"):
        linked = request.param == "linked"
        return run_host(
            "crashing_host" if linked else "crashing_stranger",
            case,
            status=status,
            timeout=30,
            OPSCOPE_TRACEBACK=mode,
            LD_PRELOAD=None if linked else RUNTIME,
        )

    return crash


def only_traceback(result):
    (frames,) = tracebacks(result.stderr)
    return frames


@both_modes
def test_a_fault_shows_its_line_and_is_never_filtered(crash, mode):
    result = crash("Null", mode=mode)
    frames = only_traceback(result)
    assert (frames[0].function, frames[-1]) == ("_start", NULL_WRITE)
    assert result.stderr.startswith("opscope: fatal signal SIGSEGV")
    assert result.stderr.endswith("// null write\nSIGSEGV: invalid memory access at 0x0\n")
    assert notes(result.stderr) == []


@pytest.mark.parametrize(
    ("case", "status"),
    [("Abort", -SIGABRT), ("Bus", -SIGBUS), ("Trap", (-SIGILL, -SIGTRAP)), ("Throw", -SIGABRT)],
)
def test_other_deaths_keep_their_signal(crash, case, status):
    assert functions(only_traceback(crash(case, status)))[:2] == ["main", case]


@pytest.mark.parametrize("case", ["Overflow", "OverflowInThread"])
def test_case_27_stack_overflow_shows_both_ends(crash, case):
    result = crash(case)
    names = [frame.function for frame in only_traceback(result)]
    assert "Overflow" in names
    assert names[-1] == "Recurse"
    assert len(names) < 30
    assert "frames left out" in result.stderr
    assert result.stderr.endswith("SIGSEGV: stack overflow\n")


@pytest.mark.parametrize("case", ["NullCall", "WildCall"])
def test_case_27_a_wild_call_keeps_its_callers(crash, case):
    result = crash(case)
    assert functions(only_traceback(result))[:2] == ["main", case]
    assert "SIGSEGV: call to invalid address" in result.stderr


def test_case_27_inside_malloc(crash):
    frames = only_traceback(crash("InMalloc"))
    assert ("InMalloc", str(SOURCE), marked_line(SOURCE, "// malloc fails")) in frames
    assert "libc.so" in frames[-1].file


@pytest.mark.parametrize("case", ["Smash", "LoaderLocked", "TwoThreads"])
def test_a_wrecked_process_still_reports_once(crash, case):
    assert only_traceback(crash(case))[-1] == NULL_WRITE


@pytest.mark.parametrize("case", ["ExitDuringReport", "ClosedStandardError"])
def test_reporting_does_not_change_the_manner_of_death(crash, case):
    assert crash(case, status=None).returncode == -SIGSEGV


@pytest.mark.parametrize(
    ("case", "status"),
    [("HandlerExits", 42), ("HandlerRaises", -SIGSEGV), ("HandlerOnce", -SIGSEGV)],
)
def test_the_hosts_handler_runs_and_decides_the_status(crash, case, status):
    result = crash(case, status)
    assert result.stdout == "host handler\n"
    assert result.stderr.endswith("SIGSEGV: invalid memory access at 0x0\n")
    assert only_traceback(result)[-1] == NULL_WRITE


def test_a_handler_that_returns_survives_raise_but_not_abort(crash):
    result = crash("HandlerOfAbortReturns", -SIGABRT)
    assert result.stdout == "host handler\n" * 2
    assert "Abort" in functions(only_traceback(result))


@pytest.mark.parametrize("case", ["HandlerRepairs", "HandlerJumps", "Ignored"])
def test_a_host_that_carries_on_gets_no_report(crash, case):
    result = crash(case, status=0)
    assert (result.stdout, result.stderr) == ("carried on\n", "")


def test_case_27_raw_frames_remain_when_nothing_else_works(crash):
    lines = crash("OutOfMemory").stderr.splitlines()
    places = [line.split()[-1].split("+") for line in lines if "/crashing_" in line][-3:]
    found = run("addr2line", "-Cfe", places[0][0], *(offset for _, offset in places)).stdout
    assert found.splitlines()[::2] == ["main", "OutOfMemory()", "Null()"]


def test_a_forked_child_reports_for_itself(crash):
    result = crash("InChild", status=0)
    assert result.stdout == "child died\n"
    assert only_traceback(result)[-1] == NULL_WRITE


@pytest.mark.parametrize(("manner", "status"), [("exits", 43), ("raises", -SIGSEGV)])
def test_a_handler_from_before_opscope(manner, status):
    result = run_host(
        "crashing_stranger",
        "Null",
        status=status,
        OPSCOPE_TRACEBACK="filtered",
        EARLY_HANDLER=manner,
        LD_PRELOAD=f"{RUNTIME}:{host('libearly_handler.so')}",  # The last starts first.
    )
    assert result.stdout == "early handler\n"
    assert only_traceback(result)[-1] == NULL_WRITE


def test_without_a_variable_nothing_is_printed(crash):
    assert crash("Null", mode=None).stderr == ""


def test_a_relative_path_to_the_program_does_not_matter(tmp_path):
    shutil.copy(host("crashing_stranger"), tmp_path / "a b")
    options = {"cwd": tmp_path, "status": -SIGSEGV, "LD_PRELOAD": RUNTIME}
    assert (
        only_traceback(run("./a b", "Null", OPSCOPE_TRACEBACK="full", **options))[-1] == NULL_WRITE
    )


@pytest.mark.parametrize("options", [[], ["-X", "faulthandler"]])
@pytest.mark.parametrize(
    ("call", "status", "marker"),
    [("Crash(None)", -SIGSEGV, "// plugin crashes"), ("Throw()", -SIGABRT, "// plugin throws")],
)
def test_under_python_the_scripts_frames_are_merged_in(tmp_path, options, call, status, marker):
    script = tmp_path / "main.py"
    script.write_text(
        "import ctypes\n"
        "def compute():\n"
        f"    ctypes.CDLL({str(host('libthrowing_plugin.so'))!r}).{call}\n"
        "compute()\n"
    )
    frames = only_traceback(
        run_python(*options, script, OPSCOPE_TRACEBACK="filtered", status=status)
    )
    own = [frame[1:] for frame in frames if frame.file in (str(script), str(PLUGIN))]
    assert own[:2] == [(str(script), 4), (str(script), 3)]
    assert own[-1] == (str(PLUGIN), marked_line(PLUGIN, marker))
