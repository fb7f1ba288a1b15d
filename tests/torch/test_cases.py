"""Whole programs. The lines marked `# origin` are model-labelled."""

import pytest

from tests.support import run_python
from tests.torch.helpers import FAULTY, HEALTHY, HERE, SETUPS, assert_blames, assert_healthy

LEFT_OUT = {
    "fallback": {"prefetch_thread", "sparse_degree_normalisation"},
    "conda": {"adam_state_overflow_fused", "scaled_half_loss"},  # No fused Adam on its CPU.
}


def named(programs, setups=SETUPS):
    return [
        pytest.param(setup, program, id=f"{setup}-{program.stem}")
        for setup in setups
        for program in programs
        if program.stem not in LEFT_OUT.get(setup, ())
    ]


@pytest.mark.parametrize(("setup", "program"), named(FAULTY))
def test_a_fault_is_blamed_on_its_line(forked, runs, setup, program):
    forked(setup)(program, runs)
    assert_blames(runs, program)


@pytest.mark.parametrize(("setup", "program"), named(HEALTHY))
def test_a_healthy_program_raises_no_alarm(forked, runs, setup, program):
    output = forked(setup)(program, runs)
    assert_healthy(runs)
    assert "opscope" not in output.stderr


@pytest.mark.parametrize(("setup", "program"), named(FAULTY + HEALTHY, ["adapter"]))
def test_results_are_bit_identical(forked, runs, setup, program):
    assert forked(setup)(program, runs).stdout == forked(setup)(program).stdout


def test_a_version_too_old_for_the_adapter_runs_to_its_end_under_the_fallback(runs):
    program = HERE / "cases" / "faulty" / "sqrt_zero_distance.py"
    recorded = run_python(program, env="torch_old", OPSCOPE_DIR=runs)
    assert recorded.stdout == run_python(program, env="torch_old").stdout
    assert "the PyTorch adapter needs PyTorch 2.3" in recorded.stderr
    assert_blames(runs, program)


def test_the_variable_alone_records_a_script_that_stock_tensorboard_opens(runs, stock):
    program = HERE / "cases" / "faulty" / "hand_written_update.py"
    recorded = run_python(program, env="torch", OPSCOPE_DIR=runs)
    assert recorded.stdout == run_python(program, env="torch").stdout
    origin = assert_blames(runs, program)
    assert recorded.stderr.count(f"{program.name}:{origin['line']}") == 1

    view = stock(runs / "latest")
    culprit = view.executions[view.alerts[0]["execution_index"]]
    innermost = view.stack(culprit)[-1]
    assert culprit["op_type"] == "aten::div"
    assert (innermost.path, innermost.line) == (str(program), origin["line"])


@pytest.mark.parametrize("setup", ["adapter", "fallback", "watch"])
def test_the_shared_programs(forked, shared, tmp_path, setup):
    own = {program.read_bytes() for program in FAULTY + HEALTHY}
    for kind in ("faulty", "healthy"):
        for program in sorted((shared / "cases" / kind).glob("*.py")):
            if "import torch" in program.read_text() and program.read_bytes() not in own:
                runs = tmp_path / program.stem
                forked(setup)(program, runs)
                assert_blames(runs, program) if kind == "faulty" else assert_healthy(runs)
