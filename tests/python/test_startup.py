"""What happens when Python starts, when libraries are imported and when it has children."""

import json

import pytest

from tests.support import report, run_python

STATE = """
import json, os, sys
print(json.dumps([sorted(sys.modules), len(os.listdir("/proc/self/task")),
                  "opscope" in open("/proc/self/maps").read().replace("/.cache/opscope", "")]))
"""

# Stands in for the adapter, which has tests of its own.
ADAPTER = """
import sys, types, opscope
def install():
    print("installed", hasattr(sys.modules["numpy"], "ndarray"))
    {}
sys.modules["opscope._numpy"] = types.SimpleNamespace(install=install)
"""


def test_off_loads_nothing():
    assert run_python("-c", STATE).stdout == run_python("-c", STATE, TEST_SITE_DIR=None).stdout


def test_import_alone_starts_nothing():
    source = """
import sys, opscope
assert "libopscope_engine" not in open("/proc/self/maps").read()
assert sys.excepthook.__self__ is sys and not any("opscope" in repr(f) for f in sys.meta_path)
"""
    run_python("-c", source)


def test_on_imports_no_module_that_the_user_could_shadow(runs):
    off, on = (json.loads(run_python("-c", STATE, OPSCOPE_DIR=d).stdout)[0] for d in (None, runs))
    assert {name.partition(".")[0] for name in set(on) - set(off)} <= {
        "opscope",
        "__future__",
        "atexit",
    }


def test_broken_package_warns_and_the_program_runs(script, runs, tmp_path):
    script("raise ImportError('half installed')", "opscope/__init__.py")
    result = run_python("-c", "print('ran')", PYTHONPATH=tmp_path, OPSCOPE_DIR=runs)
    assert result.stdout == "ran\n" and "half installed" in result.stderr


@pytest.mark.parametrize(
    "source",
    [
        "with recording: import numpy",
        "import numpy\nwith recording: pass\nwith recording: pass",
        "with recording: pass\nimport numpy\nwith recording: pass",
        "import importlib.util\nwith recording: importlib.util.find_spec('numpy'); import numpy",
    ],
)
def test_adapter_is_installed_once_its_library_is_there(runs, source):
    start = ADAPTER.format("pass") + f"recording = opscope.recording({str(runs)!r})\n"
    end = "\nassert 'opscope' not in repr((type(numpy.__loader__), type(numpy.__spec__.loader)))"
    assert run_python("-c", start + source + end).stdout == "installed True\n"


def test_adapter_that_fails_warns_once(runs):
    source = ADAPTER.format("1 / 0") + "import numpy; import numpy; print('ran')"
    result = run_python("-c", source, OPSCOPE_DIR=runs)
    assert result.stdout == "installed True\nran\n"
    assert result.stderr.count("ZeroDivisionError") == 1


def test_children_given_a_copy_of_the_environment_join_the_run(script, runs):
    program = script("""
        import os, subprocess, sys, opscope
        opscope.record("Parent", [], [1.0])
        child = "import opscope; opscope.record('Child', [], [1.0])"
        subprocess.run([sys.executable, "-c", child], env=dict(os.environ), check=True)
    """)
    run_python(program, OPSCOPE_DIR=runs)
    info = report("info", runs)
    assert (info["state"], info["ops_recorded"]) == ("finished", 2)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_children_complete_their_files(script, runs, method):
    program = script(f"""
        import multiprocessing, opscope
        def work():
            for _ in range(10): opscope.record("Work", [], [1.0])
        if __name__ == "__main__":
            work()
            child = multiprocessing.get_context({method!r}).Process(target=work)
            child.start()
            child.join()
            assert child.exitcode == 0
    """)
    assert run_python(program, OPSCOPE_DIR=runs).stderr == ""
    info = report("info", runs)
    assert (info["state"], info["ops_recorded"]) == ("finished", 20)
