import json
import select
import tempfile
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

from tests.support import marked_line, python, report, start

HERE = Path(__file__).parent
FAULTY = sorted((HERE / "cases" / "faulty").glob("*.py"))
HEALTHY = sorted((HERE / "cases" / "healthy").glob("*.py"))

# The ways in which a program can be recorded: an environment and its variables.
SETUPS = {
    "adapter": {"env": "torch"},
    "device_path": {"env": "torch", "_OPSCOPE_TORCH_CPU_AS_DEVICE": 1},
    "watch": {"env": "torch", "OPSCOPE_MODE": "WATCH"},
    "conda": {"env": "torch_conda"},
    "fallback": {"env": "torch", "CXX": "no-such-compiler"},
}

Output = namedtuple("Output", "stdout stderr")


@contextmanager
def fork_server(env, **variables):
    """Gives run(program, runs=None), which records into `runs` if that is given."""
    with tempfile.TemporaryDirectory() as scratch:
        if "CXX" in variables:
            variables["XDG_CACHE_HOME"] = scratch
        command = (python(env), HERE / "fork_server.py")
        with start(*command, stderr=None, OMP_NUM_THREADS=1, **variables) as server:

            def run(program, runs=None):
                output = Path(tempfile.mkdtemp(dir=scratch)) / "program"
                request = {"program": str(program), "output": str(output)}
                print(
                    json.dumps(request | {"dir": runs and str(runs)}), file=server.stdin, flush=True
                )
                if not select.select([server.stdout], [], [], 600)[0]:
                    server.kill()
                    raise AssertionError(f"{program} hangs")
                status = server.stdout.readline().strip()
                assert status, "the fork server has died"
                result = Output(*(output.with_suffix(s).read_text() for s in (".out", ".err")))
                assert status == "0", f"{program} exited with {status}\n{result.stderr}"
                assert "no longer recorded" not in result.stderr
                return result

            yield run


def assert_blames(runs, program):
    """The verdict names the line marked `# origin`. Returns the origin."""
    why = report("why", runs)
    assert why["verdict"] == "fault"
    origin = why["origin"]
    marker = "# origin" if program.suffix == ".py" else "// origin"
    assert (origin["file"], origin["line"]) == (str(program), marked_line(program, marker))
    return origin


def assert_healthy(runs):
    assert report("why", runs)["verdict"] == "healthy"
    assert report("info", runs)["ops_recorded"] > 0
