"""C++ exceptions: caught and printed with TracebackOf(), or left to the terminate handler."""

import shutil
from pathlib import Path
from signal import SIGABRT

import pytest

from tests.support import RUNTIME, host, marked_line, run, run_host
from tests.traceback.printed import both_modes, functions, gaps, notes, tracebacks

SOURCE = Path(__file__).with_name("throwing_host.cc")
PLUGIN = Path(__file__).with_name("throwing_plugin.cc")
FRAMEWORK = ["fw::Run", "fw::Dispatch"]


def caught(case, *arguments, mode="filtered", **variables):
    return run_host("throwing_host", case, *arguments, OPSCOPE_TRACEBACK=mode, **variables).stdout


def uncaught(case, mode="filtered", status=-SIGABRT):
    return run_host("throwing_host", case, OPSCOPE_TRACEBACK=mode, UNCAUGHT=1, status=status)


def names(text):
    (frames,) = tracebacks(text)
    return functions(frames)[2:]  # After main and Catch.


def user_frames(mode):
    return ["User", *(FRAMEWORK if mode == "full" else []), "F2", "F1"]


@both_modes
def test_cases_1_and_2_the_user_throws(mode):
    text = caught("User", mode=mode)
    assert names(text) == user_frames(mode)
    assert f"{SOURCE}:{marked_line(SOURCE, '// F1 throws')} in F1\n" in text
    assert "// F1 throws\nstd::runtime_error: from F1\n" in text
    assert notes(text) == ([sum(gaps(text))] if mode == "filtered" else [])


def test_the_note_counts_what_full_brings_back():
    filtered, full = caught("User"), caught("User", mode="full")
    assert notes(filtered) == [len(tracebacks(full)[0]) - len(tracebacks(filtered)[0])]


def test_quiet_filters_without_a_note():
    text = caught("User", mode=" Quiet ")
    assert (names(text), notes(text)) == (user_frames("filtered"), [])


def test_a_bad_mode_warns_once_and_means_full():
    result = run_host("throwing_host", "User", OPSCOPE_TRACEBACK="loud")
    assert result.stderr.count("OPSCOPE_TRACEBACK") == 1
    assert "filtered, full or quiet" in result.stderr
    assert names(result.stdout) == user_frames("full")


def test_case_3_the_framework_rejects_an_argument():
    assert names(caught("Framework")) == ["Framework", "Rejected", "fw::Call", "fw::Validate"]


def test_case_4_without_a_user_frame_nothing_goes():
    text = caught("User", OPSCOPE_HIDE=host("throwing_host"))
    assert (names(text), notes(text)) == (user_frames("full"), [])


def test_case_5_one_note_has_the_total():
    text = caught("Twice")
    assert names(text) == ["Twice", "Middle", "F2", "F1"]
    assert gaps(text)[-2:] == [2, 2]
    assert notes(text) == [sum(gaps(text))]


@both_modes
def test_case_7_nested_exceptions_each_have_their_stack(mode):
    text = caught("Nested", mode=mode)
    cause, outer = tracebacks(text)
    assert functions(cause)[2:] == ["Nested", *user_frames(mode)]
    assert functions(outer)[2:] == ["Nested"]
    assert "\nstd::logic_error: outer\n" in text
    assert len(notes(text)) == (mode == "filtered")


def test_case_8_a_cycle_of_nested_exceptions_ends():
    assert names(caught("Cycle")) == ["Cycle"]


def test_case_12_a_similar_name_is_kept():
    assert names(caught("Tools")) == ["Tools", "fwtools::Run", "F1"]


def test_hide_and_keep_rules():
    assert names(caught("User", OPSCOPE_HIDE="other, F2")) == ["User", "F1"]
    assert names(caught("Kept")) == ["Kept", "User", "fw::Dispatch", "F2", "F1"]


@pytest.mark.parametrize(("mode", "first"), [(None, "0"), ("full", "1")])
def test_case_18_options_apply_when_printing_and_by_precedence(mode, first):
    assert caught("Options", mode=mode) == first + "1011010"


@both_modes
def test_case_22_any_type_has_its_throw_site(mode):
    text = caught("Seven", mode=mode)
    assert names(text) == ["Seven"]
    assert "\nint: 7\n" in text

    text = caught("At", mode=mode)
    assert f":{marked_line(SOURCE, '// at fails')} in At\n" in text
    assert names(text)[-1].endswith("::_M_range_check")
    assert "\nstd::out_of_range: vector::_M_range_check" in text


@both_modes
def test_case_23_a_rethrow_keeps_the_first_stack(mode):
    assert names(caught("Rethrow", mode=mode)) == ["Rethrow", *user_frames(mode)]
    (frames,) = tracebacks(caught("Future", mode=mode))
    expected = user_frames(mode)
    assert [frame.function for frame in frames][-len(expected) :] == expected
    assert mode == "full" or len(frames) == len(expected)


@both_modes
def test_case_24_exceptions_inside_a_handler_keep_their_own(mode):
    inner, outer = tracebacks(caught("Interleaved", mode=mode))
    assert functions(inner)[2:] == ["Interleaved", "Catch", "Seven"]
    assert functions(outer)[2:] == ["Interleaved", "F1"]


@both_modes
def test_case_25_no_origin_is_claimed_without_a_throw(mode):
    assert caught("Made", mode=mode).splitlines() == [
        "dropped",
        "No traceback: the error's origin was not seen.",
        "std::runtime_error: made",
    ]


@both_modes
@pytest.mark.parametrize("replaced", [False, True])
def test_case_26_an_unloaded_library_never_gets_another_ones_symbols(tmp_path, mode, replaced):
    first, other = (shutil.copy(host(f"lib{n}_plugin.so"), tmp_path) for n in ["throwing", "other"])
    text = caught("Unloaded", first, other, *["replace"] * replaced, mode=mode)
    line = marked_line(PLUGIN, "// plugin throws")
    expected = ("", first, 0) if replaced else ("Plugin", str(PLUGIN), line)
    assert tracebacks(text)[0][-1] == expected


@pytest.mark.sanitized("throwing_host")
def test_many_live_exceptions_keep_their_stacks_and_destructors():
    assert caught("Many") == "3000 3000 3000 0\n"


def test_without_a_variable():
    assert caught("Here", mode=None).endswith(f"\nHere:{marked_line(SOURCE, '// here')}\n")
    assert tracebacks(caught("User", mode=None, NO_RULES=1)) == []
    assert names(caught("User", mode=None)) == user_frames("filtered")
    assert names(caught("FromCode", mode=None, NO_RULES=1)) == ["FromCode", *user_frames("full")]
    assert "opscope" not in uncaught("User", mode=None).stderr


@both_modes
@pytest.mark.parametrize("case", ["User", "Noexcept", "InThread", "OnSmallStack", "Future"])
def test_an_uncaught_exception_is_printed_once(case, mode):
    text = uncaught(case, mode).stderr
    (frames,) = tracebacks(text)
    expected = user_frames(mode)
    assert [frame.function for frame in frames][-len(expected) :] == expected
    assert "std::runtime_error: from F1" in text
    assert "terminate called after throwing" in text  # The C++ library's own handler still runs.


@pytest.mark.parametrize("case", ["Terminate", "Made"])
def test_terminate_without_a_throw_site_shows_where_it_was_called(case):
    (frames,) = tracebacks(uncaught(case).stderr)
    assert functions(frames)[:2] == ["main", case]


@pytest.mark.parametrize(("case", "status"), [("HostHandler", 42), ("ChainingHandler", -SIGABRT)])
def test_the_hosts_terminate_handler_runs_and_decides_the_status(case, status):
    result = uncaught(case, status=status)
    assert result.stdout == "host handler\n"
    (frames,) = tracebacks(result.stderr)
    assert frames[-1].function == "F1"


@pytest.mark.parametrize("flag", ["-no-pie", "-static-libstdc++", "-fno-plt", "-Wl,-z,now"])
def test_throws_are_seen_however_the_program_was_linked(tmp_path, flag):
    source = tmp_path / "main.cc"
    source.write_text("void Deep() { throw 1; }\nint main() { Deep(); }\n")
    run("g++", "-g", flag, source, "-o", tmp_path / "main")
    result = run(tmp_path / "main", LD_PRELOAD=RUNTIME, OPSCOPE_TRACEBACK="full", status=-SIGABRT)
    assert f"{source}:1 in Deep\n" in result.stderr
