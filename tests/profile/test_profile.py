import signal
import time
from pathlib import Path

import pytest

from tests.profile.helpers import measured, tree
from tests.support import host, marked_line, report, run_host, run_opscope, run_python, start

SOURCE = Path(__file__).with_name("profile_host.cc")
KILLED = -signal.SIGKILL
STEPS = 40_000


def time_of(row, which="inclusive"):
    return row[which]["sum"]


def covers(seconds, work):
    """Our clock runs around the host's own. A busy machine can add any amount to that."""
    return seconds >= work * 0.999


def calls(folder):
    return {path: row["calls"] for path, row in tree(folder).items()}


@pytest.fixture(params=["finished", "killed"])
def record(request, runs):
    """A finished run is read from its totals, and a killed one from its records."""

    def run(scenario):
        end, status = (["die"], KILLED) if request.param == "killed" else ([], 0)
        result = run_host("profile_host", scenario, *end, status=status, OPSCOPE_DIR=runs)
        return measured(result.stdout)

    return run


def test_time_goes_to_full_paths_and_is_counted_once(record, runs):
    work = record("nested")
    rows = tree(runs)
    assert [(path, row["calls"]) for path, row in rows.items()] == [
        ("main", 1),
        ("main/step", 3),
        ("main/step/Product", 3),
        ("main/step/Solve", 3),
        ("main/step/Untimed", 3),
        ("main/output", 1),
        ("main/output/step", 1),
    ]
    for path in ("main/step", "main/step/Solve", "main/step/Product"):
        assert covers(time_of(rows[path], "exclusive"), work[rows[path]["name"]])
    solve, product = rows["main/step/Solve"], rows["main/step/Product"]
    assert time_of(solve) == pytest.approx(time_of(solve, "exclusive") + time_of(product), abs=1e-5)
    assert time_of(rows["main/step/Untimed"]) == 0
    exclusive = sum(time_of(row, "exclusive") for row in rows.values())
    assert exclusive == pytest.approx(time_of(rows["main"]), abs=1e-5)


def test_a_node_has_the_time_since_the_one_before(record, runs):
    work = record("graph")
    rows = {row["node"]: row for row in report("profile", runs, "--by", "node")["rows"]}
    assert {name: (row["op"], row["graph"], row["calls"]) for name, row in rows.items()} == {
        "x": ("Placeholder", "model", 2),
        "halves": ("Split", "model", 2),
        "sum": ("Add", "model", 2),
    }
    assert all(covers(time_of(rows[name]), work[name]) for name in ("halves", "sum"))
    assert sum(map(time_of, rows.values())) <= time_of(tree(runs)["model"]) + 1e-5
    lines = {row["line"]: row for row in report("profile", runs, "--by", "line")["rows"]}
    assert lines[marked_line(SOURCE, "// split")]["inclusive"] == rows["halves"]["inclusive"]


def test_scanning_is_not_charged_to_the_op(runs):
    run_host("profile_host", "scan", OPSCOPE_DIR=runs)
    rows = tree(runs)
    assert time_of(rows["scan/Nothing"]) < time_of(rows["scan"]) / 2


def test_metadata_is_typed_and_filled_in(runs):
    before = int(time.time())
    found = []
    for _ in range(2):
        run_host("profile_host", "nested", OPSCOPE_DIR=runs)
        found.append(report("profile", runs)["metadata"])
    first, second = found
    assert [repr(first[key]) for key in ("size", "dt", "implicit", "jobsize")] == [
        *("64", "0.5", "True", "1")
    ]
    assert before <= first["launchdate"] <= time.time()
    assert first["host"] and first["command"].endswith("profile_host nested")
    assert first["run_id"] != second["run_id"]


EXPECTED = {"main": 1, "main/Early": 1} | {
    f"{root}worker{rest}": STEPS if rest else 1
    for root in ("", "main/")
    for rest in ("", "/step", "/step/Timed", "/step/Counted")
}


@pytest.mark.parametrize("end", ["return", "exit", "kill"])
@pytest.mark.parametrize("window", [{"OPSCOPE_KEEP": 10}, {"OPSCOPE_MAX_SIZE": "4M"}], ids=str)
def test_totals_are_exact_past_the_window(runs, window, end):
    status = KILLED if end == "kill" else 0
    result = run_host("profile_host", "many", STEPS, end, status=status, OPSCOPE_DIR=runs, **window)
    info = report("info", runs)
    assert info["ops_kept"] < info["ops_recorded"] or (end, *window) == ("kill", "OPSCOPE_KEEP")
    assert calls(runs) == EXPECTED
    rows = tree(runs)
    assert covers(time_of(rows["main/Early"]), measured(result.stdout)["Early"])
    assert time_of(rows["main"]) >= time_of(rows["main/Early"]) + time_of(rows["main/worker"])
    notes = report("profile", runs)["notes"]
    assert any("never ended" in note for note in notes) == (end != "return")
    lines = {row["line"]: row["calls"] for row in report("profile", runs, "--by", "line")["rows"]}
    assert lines[marked_line(SOURCE, "// counted")] == 2 * STEPS
    run_opscope("recover", runs)
    assert calls(runs) == EXPECTED


def test_a_live_run_has_a_profile(runs):
    command = (host("profile_host"), "many", STEPS, "wait")
    with start(*command, OPSCOPE_DIR=runs, OPSCOPE_MAX_SIZE="4M") as process:
        process.stdout.readline()
        assert calls(runs) == EXPECTED
        assert "the run has not ended" in report("profile", runs)["notes"]


@pytest.mark.parametrize("keep", [None, 10])
def test_damaged_totals_are_rebuilt_from_the_records_or_the_loss_is_named(runs, keep):
    run_host("profile_host", "many", STEPS, "return", OPSCOPE_DIR=runs, OPSCOPE_KEEP=keep)
    (totals,) = runs.glob("latest/*.totals")
    totals.write_bytes(totals.read_bytes()[:-9])
    notes = report("profile", runs)["notes"]
    if keep:
        assert any("not counted" in note for note in notes)
    else:
        assert calls(runs) == EXPECTED and notes == []


def test_totals_grow_coarse_before_they_fill_the_cap(runs):
    run_host("profile_host", "types", 3000, OPSCOPE_DIR=runs, OPSCOPE_MAX_SIZE="2M")
    profile = report("profile", runs, "--by", "op")
    assert sum(row["calls"] for row in profile["rows"]) == 3000
    assert any("without their line or type" in note for note in profile["notes"])


def test_lines_are_shown_with_their_source(runs, script):
    program = script("""
        import numpy as np
        a = np.ones((300, 300))
        for _ in range(5):
            b = a @ a  # product
    """)
    run_python(program, OPSCOPE_DIR=runs)
    text = run_opscope("profile", runs, "--by", "LINE").stdout
    (line,) = (line.split() for line in text.splitlines() if "# product" in line)
    assert str(program) in text and line[0].endswith("%") and line[5:8] == ["5", "4", "b"]


def test_names_cannot_steer_the_terminal(runs, script):
    program = script("import opscope\nwith opscope.region('\\x1b[2Ja\\nb'): pass")
    run_python(program, OPSCOPE_DIR=runs)
    assert "\x1b" not in run_opscope("profile", runs).stdout
    assert list(tree(runs)) == ["\x1b[2Ja\nb"]


def test_mistakes_are_named(tmp_path):
    assert "not a recording" in run_opscope("profile", tmp_path, status=2).stderr
    assert "--by takes" in run_opscope("profile", tmp_path, "--by", "file", status=2).stderr
