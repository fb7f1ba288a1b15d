"""`why` and `info` on dumps that TensorFlow writes on the spot."""

from pathlib import Path

import pytest

from tests.support import marked_line, report, run_python

PROGRAMS = Path(__file__).with_name("tensorflow_programs.py")
COUNTING_MODES = ["CONCISE_HEALTH", "FULL_HEALTH", "FULL_TENSOR"]
HEALTH_MODES = ["CURT_HEALTH", *COUNTING_MODES]
BLIND_MODES = ["NO_TENSOR", "SHAPE"]


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    run_python(PROGRAMS, folder, *HEALTH_MODES, *BLIND_MODES, env="tensorflow")
    return folder


@pytest.mark.parametrize(
    ("program", "op", "modes"),
    [
        ("eager", "Sqrt", HEALTH_MODES),
        ("overflow", "Mul", HEALTH_MODES),
        ("masked_row", "Softmax", COUNTING_MODES),
        ("branch", "Log", HEALTH_MODES),
        ("argument", "Sqrt", HEALTH_MODES),
        ("variable", "Acos", HEALTH_MODES),
    ],
)
def test_the_line_of_birth_is_named(dumps, program, op, modes):
    for mode in modes:
        origin = report("why", dumps / program / mode, status=1)["origin"]
        expected = (op, str(PROGRAMS), marked_line(PROGRAMS, f"# {program}"))
        assert (origin["op"], origin["file"], origin["line"]) == expected, mode


@pytest.mark.parametrize("program", ["mask", "absorbed_in_graph"])
def test_absorbed_values_are_healthy(dumps, program):
    for mode in HEALTH_MODES:
        why = report("why", dumps / program / mode)
        assert (why["verdict"], len(why["harmless"])) == ("healthy", 1), mode


def test_a_masked_row_is_a_fault_even_without_counts(dumps):
    assert report("why", dumps / "masked_row" / "CURT_HEALTH")["verdict"] == "fault"


def test_full_tensors_give_the_inputs_ranges(dumps):
    (operand,) = report("why", dumps / "eager" / "FULL_TENSOR")["origin"]["inputs"]
    assert (operand["shape"], operand["min"], operand["max"]) == ([3], -1, 1)


@pytest.mark.parametrize("mode", BLIND_MODES)
def test_modes_without_health_cannot_tell(dumps, mode):
    assert report("why", dumps / "eager" / mode, status=0)["verdict"] == "unknown"


def test_counts_agree_with_the_stock_reader(dumps, stock):
    folder = dumps / "branch" / "FULL_HEALTH"
    view, info = stock(folder), report("info", folder)
    assert info["ops_recorded"] == info["ops_kept"] == len(view.executions) + len(view.traces)
    assert (info["state"], info["processes"], info["notes"]) == ("finished", 1, [])
