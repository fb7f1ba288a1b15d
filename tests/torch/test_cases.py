"""Whole programs. The lines marked `# origin` are model-labelled."""

import pytest

from tests.support import run_python
from tests.torch.helpers import FAULTY, HEALTHY, HERE, SETUPS, assert_blames, assert_healthy

BEYOND_THE_FALLBACK = {"custom_function_backward", "prefetch_thread", "sparse_degree_normalisation"}


def named(programs, setups=SETUPS):
    return [
        pytest.param(setup, program, id=f"{setup}-{program.stem}")
        for setup in setups
        for program in programs
        if setup != "fallback" or program.stem not in BEYOND_THE_FALLBACK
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
