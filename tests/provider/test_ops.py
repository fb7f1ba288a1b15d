"""`opscope ops`."""

import os
import select

import pytest

from tests.provider.programs import DIVERGING, HOSTILE, record
from tests.support import OPSCOPE, marked_line, report, run_host, run_opscope, start


def ops(runs, where):
    return report("ops", runs, "--where", where, status=0)["ops"]


@pytest.mark.parametrize(
    ("where", "names"),
    [
        ("", ["Grow", "Flux"] * 13 + ["Check"]),
        ('op == "Flux" and nan > 0', ["Flux"]),
        ("inf == 3", ["Grow"]),
        ("has_inf_or_nan and not fault", ["Grow", "Flux"]),
        ("fault", ["Check"]),
        ('op ~ "^G" and absmax > 1e30', ["Grow"] * 3),
        ("min == -2000 and max == 3000", ["Grow"]),
        ('dtype == "int64" and rank == 0 and step == 0', ["Flux"] * 13),
        ('file == "program.py" and line > 20', ["Check"]),
        ("duration > 0 or rank > 0 or module != ''", []),
    ],
)
def test_a_condition_selects_ops(diverged, where, names):
    assert [op["op"] for op in ops(diverged[1], where)] == names


def test_a_row_says_where_and_what(diverged):
    program, runs = diverged
    grow, flux, *_ = ops(runs, "")
    assert (flux["file"], flux["line"]) == (str(program), marked_line(program, "# flux"))
    assert (flux["function"], flux["dtype"], flux["shape"]) == ("flux", "float32", [3])
    assert (flux["min"], flux["max"], flux["absmax"], flux["nan"]) == (-3000, 2000, 3000, 0)
    assert flux["inputs"] == grow["outputs"]


def test_the_table_lines_up(diverged):
    heading, *rows = run_opscope("ops", diverged[1], "--where", "nan > 0").stdout.splitlines()
    assert heading.split()[:4] == ["ID", "STEP", "OP", "PLACE"]
    column = heading.index("OUTPUT")
    assert [row[column:].split()[0] for row in rows] == ["float32[3]", "int64[1]", "float32[3]"]
    assert "(fault)" in rows[-1]


def test_a_mistake_is_pointed_at(diverged):
    result = run_opscope("ops", diverged[1], "--where", 'op == "Flux" and nans > 0', status=2)
    message, text, caret = result.stderr.splitlines()
    assert "character 18" in message
    assert text[caret.index("^") :] == "nans > 0"
    assert result.stdout == ""


def test_no_match_is_no_error(diverged):
    result = run_opscope("ops", diverged[1], "--where", "line == 9999")
    assert (result.stdout, result.stderr) == ("", "opscope: no op matches\n")


def test_names_stay_text(tmp_path):
    _, runs = record(tmp_path, DIVERGING, HOSTILE)
    for options in ([], ["--json"]):
        printed = run_opscope("ops", runs, *options).stdout
        assert "onerror" in printed
        assert not set(printed) & {"\x1b", "\x07"}
    assert ops(runs, "inf == 3")[0]["op"] == HOSTILE


def test_graph_traces_are_ops_in_order_of_time(runs):
    run_host("stock_host", OPSCOPE_DIR=runs)
    found = ops(runs, "inf > 0 and nan == 0")
    assert [(op["op"], op["label"]) for op in found[:2]] == [
        ("Divide", "divide"),
        ("While", "loop"),
    ]
    assert len(found) == 3


def test_what_was_not_summarised_meets_no_comparison(tmp_path):
    _, runs = record(tmp_path, DIVERGING, "Grow", OPSCOPE_MODE="NO_TENSOR")
    assert ops(runs, "nan == 0 or nan > 0 or absmax >= 0") == []


def test_tensorflows_dumps_are_listed(dumps):
    (log,) = ops(dumps / "FULL_HEALTH", 'op == "Log" and file == "make_dump.py"')
    assert (log["nan"], log["inf"], log["function"]) == (1, 1, "eager_part")


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    _, runs = record(
        tmp_path, "import opscope\nfor _ in range(50_000): opscope.record('A', [], [])"
    )
    screen, terminal = os.openpty()
    with start(OPSCOPE, "ops", runs, "--json", stderr=terminal) as process:
        # A slow reader of the output makes the work long.
        while not select.select([screen], [], [], 0.05)[0]:
            assert process.stdout.read(1 << 16), "it ended without showing progress"
        process.stdout.read()
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.startswith("\rSearching ops: ")
    assert shown.endswith(" \r")
