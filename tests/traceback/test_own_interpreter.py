from signal import SIGABRT, SIGSEGV

import pytest

from tests.support import ROOT, report, run_host
from tests.traceback.printed import both_modes, functions, tracebacks

MERGED = ["main", "outer", "Callback", "inner", "Builtin"]


@pytest.fixture
def interpret(tmp_path):
    (tmp_path / "script.calc").write_text("call(inner)\nbuiltin()\n")
    return lambda case, **keywords: run_host(
        "own_interpreter_host", "script.calc", case, cwd=tmp_path, **keywords
    )


@both_modes
@pytest.mark.parametrize(
    ("case", "status"), [("here", 0), ("throw", -SIGABRT), ("crash", -SIGSEGV)]
)
def test_case_21_script_frames_stand_in_for_the_loop(interpret, tmp_path, mode, case, status):
    result = interpret(case, status=status, OPSCOPE_TRACEBACK=mode)
    text = result.stdout + result.stderr
    assert functions(tracebacks(text)[0]) == MERGED
    assert f"  {tmp_path}/script.calc:2 in inner\n    builtin()\n" in text


def test_a_record_off_the_stack_is_not_placed_by_guess(interpret):
    text = interpret("heap").stdout
    assert functions(tracebacks(text)[0]) == ["main", "Builtin", "loose"]
    assert "is not known" in text


def test_a_crash_with_broken_records_shows_the_native_frames(interpret):
    text = interpret("broken", status=-SIGSEGV, OPSCOPE_TRACEBACK="filtered").stderr
    assert [functions(frames) for frames in tracebacks(text)] == [["main", "Builtin"]]


def test_reused_memory_does_not_confuse_functions(interpret):
    assert [functions(t)[1] for t in tracebacks(interpret("reuse").stdout)] == ["first", "other"]


def test_recorded_ops_have_the_scripts_frames(interpret, runs, tmp_path):
    interpret("op", OPSCOPE_DIR=runs, OPSCOPE_HIDE="Builtin")
    origin = report("why", runs)["origin"]
    assert (origin["file"], origin["line"]) == (str(tmp_path / "script.calc"), 2)


def test_the_example_blames_the_scripts_line(runs):
    script = ROOT / "examples" / "interpreter" / "roots.calc"
    run_host("calculator", script, OPSCOPE_DIR=runs)
    origin = report("why", runs)["origin"]
    assert (origin["op"], origin["file"], origin["function"]) == ("sqrt", str(script), "root")
