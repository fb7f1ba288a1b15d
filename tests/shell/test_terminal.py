"""The shell through a pseudo-terminal."""

import re
import signal

import numpy as np
import pytest

from tests.shell.helpers import HOST, PATIENCE, PROMPT, place, rows, terminal, wait_for
from tests.support import python, run_python, start

UP, LEFT, CTRL_A, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x01", "\x03", "\x04"


def test_from_the_first_nan_to_the_end_of_a_native_program(tmp_path):
    with terminal(tmp_path, "--", HOST, "drain") as shell:
        assert "waits at its start" in shell.greeting
        stop = shell.ask("run -f has_inf_or_nan")
        assert re.match(r"stopped at op \d+ Speed  \(has_inf_or_nan\)\n", stop)
        assert place("speed") in stop
        assert 'opscope::Record("Speed"' in stop
        assert "NaN born in this op" in stop
        assert shell.ask("pt in").splitlines()[-1] == "[   6 -0.5    4]"
        assert rows(shell.ask("li"))[1][2:4] == ["Drain", place("drain")]
        shell.ask("pt in0 -w depth.npy")
        assert np.load(tmp_path / "depth.npy").tolist() == [6, -0.5, 4]

        stop = shell.ask("continue")
        assert "(breakpoint 1: fault)" in stop
        assert re.search(rf"NaN born in op \d+ Speed, {place('speed')}", stop)
        end = shell.ask("finish")
        assert "input: -1\n" in end
        assert "exited with status 3" in end
        assert "fault: NaN born in Speed" in end
        assert shell.ask("pt in").splitlines()[-1] == "[   6 -0.5    4]"
        assert "has ended" in shell.ask("step")
        shell.press(CTRL_D)
        assert shell.process.wait(PATIENCE) == 0


def test_from_the_first_nan_to_the_end_of_a_python_script(tmp_path, script):
    program = script("""
        import numpy as np
        level = np.array([[3.0, 1.0], [5.0, 4.0]], "float32") - 2
        with np.errstate(all="ignore"):
            entropy = np.log(level)
        print("sum", (entropy * 2).sum())
        """)
    with terminal(tmp_path, "--", python(), program) as shell:
        stop = shell.ask("run -f has_inf_or_nan")
        assert "script.py:4" in stop
        assert "entropy = np.log(level)" in stop
        assert shell.ask("pt in").endswith("[[ 1 -1]\n [ 3  2]]\n")
        assert "not finite at [0, 1]\n" in shell.ask("pt")
        assert rows(shell.ask("li"))[1][2:4] == ["subtract", "script.py:2"]
        shell.ask("pt in0 -w level.npy")
        level = np.load(tmp_path / "level.npy")
        assert (level.dtype, level.tolist()) == ("float32", [[1, -1], [3, 2]])
        end = shell.ask("c")
        assert "sum nan\n" in end
        assert "exited with status 0" in end


def test_editing_and_history(tmp_path, drained):
    with terminal(tmp_path, drained) as shell:
        assert "fault: NaN born in Speed" in shell.greeting
        answer = shell.ask(f"t in[]{LEFT}1{CTRL_A}p")
        assert answer.endswith("\n-0.5\n")
        assert shell.ask(UP) == answer
        shell.press("nonsense")
        shell.expect("nonsense")
        shell.press(CTRL_C)
        shell.expect(PROMPT)
        assert shell.ask(UP) == answer
        assert '"größe"' in shell.ask("größe")
        shell.press("quit\r")
        assert shell.process.wait(PATIENCE) == 0
    assert (tmp_path / "state/opscope/history").stat().st_mode & 0o077 == 0
    with terminal(tmp_path, drained) as shell:
        assert shell.ask(UP * 3) == answer


def test_completion(tmp_path, drained):
    with terminal(tmp_path, drained) as shell:
        for keys, line in [
            ("print_t\ti\t--su\t", "pt in0 -s"),
            ("list_t\t-f has\t", "lt has_inf_or_nan"),
            ("lt op==Sp\tand not has\t", 'lt op == "Speed" and not has_inf_or_nan'),
            ("lt (op == 'dr\t)", 'lt op == "Drain"'),
            ("ps shell\t", "ps shell_host.cc"),
            ("help cond\t", "help conditions"),
        ]:
            answer = shell.ask(line)
            assert "opscope: " not in answer
            assert shell.ask(keys) == answer
        shell.press("list_\t")
        shell.expect("list_inputs +list_outputs +list_profile +list_tensors")


def test_ctrl_c_stops_the_program_and_does_not_kill_it(ticking):
    with terminal(ticking, "--", HOST, "tick") as shell:
        shell.press("continue\r")
        shell.expect("ticking")
        shell.press(CTRL_C)
        shell.expect(r"stopped at op \d+ Tick")
        shell.expect(PROMPT)
        assert shell.ask("pt").endswith("\n1\n")
        shell.press("quit\r")
        shell.expect("the program runs on")
        (ticking / "stop").touch()
        shell.expect("exited with status 0")
        assert shell.process.wait(PATIENCE) == 0


def test_ctrl_c_ends_a_long_listing(tmp_path):
    program = "import numpy, opscope; opscope.record('Big', [], [numpy.arange(10**6)])"
    run_python("-c", program, OPSCOPE_DIR=tmp_path / "runs", OPSCOPE_MODE="FULL_TENSOR")
    with terminal(tmp_path, "runs") as shell:
        shell.press("pt Big -a\r")
        shell.expect(" 17 ")
        shell.press(CTRL_C)
        assert "999999" not in shell.expect("interrupted")
        shell.expect(PROMPT)
        assert shell.ask("pt Big[-1]").endswith("\n999999\n")


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGHUP])
def test_the_shells_death_releases_the_program(ticking, death):
    with terminal(ticking, "--", HOST, "tick") as shell:
        assert "stopped at" in shell.ask("step")
        (ticking / "stop").touch()
        assert "stopped at" in shell.ask("process")
        assert not (ticking / "done").exists()
        shell.process.send_signal(death)
        assert shell.process.wait(PATIENCE) == -death
        wait_for((ticking / "done").exists)


def test_a_remote_program_is_announced_while_a_line_is_typed(tmp_path):
    with terminal(tmp_path, "--listen", "0") as shell:
        (address,) = re.findall(r"OPSCOPE_DEBUGGER=(\S+)", shell.greeting)
        shell.press("ste")
        shell.expect("ste")
        with start(HOST, "tick", cwd=tmp_path, OPSCOPE_DEBUGGER=address) as program:
            shell.expect(rf"\(pid {program.pid}\) waits at its start\s+{PROMPT}ste")
            assert "stopped at op 1 Tick" in shell.ask("p")
            (tmp_path / "stop").touch()
            shell.process.kill()
            assert program.wait(PATIENCE) == 0
