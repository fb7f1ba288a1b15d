"""What end-to-end tests share: where things are, and how to run them as a user would.

Every `run*` function passes keywords in capitals as environment variables (None unsets one), on
top of an environment that has no OPSCOPE_* variable and finds the build's Python package.
"""

import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from scripts.environments import environment

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR") or ROOT / "build").resolve()
HOSTS = Path(os.environ.get("TEST_HOSTS_DIR") or BUILD / "hosts")
SHARED = ROOT.parent / "shared"
OPSCOPE = BUILD / "bin" / "opscope"
RUNTIME = BUILD / "lib" / "libopscope.so"
QEMU = os.environ.get("TEST_QEMU")  # Runs the programs of a build for another processor.


def host(name):
    """The path of a program made with opscope_host()."""
    return HOSTS / name


def python(env="test"):
    """The interpreter of an environment in tests/environments/, made on first use."""
    return environment(env) / "bin" / "python"


def clean_environ(**variables):
    environ = {name: value for name, value in os.environ.items() if not name.startswith("OPSCOPE_")}
    environ.pop("PYTEST_CURRENT_TEST", None)
    environ |= {"PYTHONPATH": BUILD / "python", "TEST_SITE_DIR": BUILD / "python", **variables}
    return {name: str(value) for name, value in environ.items() if value is not None}


@contextmanager
def start(*command, **keywords):
    """A running program with text pipes. Leaving the block kills it and its children.

    Keywords in lower case go to Popen.
    """
    variables = {name: keywords.pop(name) for name in list(keywords) if name.isupper()}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = {"encoding": "utf-8", "errors": "backslashreplace", **pipes, **keywords}
    arguments = [str(argument) for argument in command]
    environ = clean_environ(**variables)
    if QEMU and Path(arguments[0]).is_relative_to(HOSTS):
        arguments[:0] = [QEMU, "-E", f"LD_PRELOAD={environ.pop('LD_PRELOAD', '')}"]
    with subprocess.Popen(arguments, env=environ, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(*command, status=0, timeout=120, input=None, **keywords):
    """Run to the end and require this exit status (None: any; a tuple: one of these)."""
    with start(*command, **keywords) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired as expired:
            raise AssertionError(f"{expired}\n{expired.stdout}\n{expired.stderr}") from None
    if QEMU:
        stderr = re.sub(r"qemu: uncaught target signal .*\n", "", stderr)
    accepted = status if isinstance(status, tuple) else (status,)
    assert status is None or process.returncode in accepted, (
        f"{shlex.join(process.args)} exited with {process.returncode}, not {status}\n"
        f"--- stdout\n{stdout}\n--- stderr\n{stderr}"
    )
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run_host(name, *arguments, **keywords):
    return run(host(name), *arguments, **keywords)


def run_python(*arguments, env="test", **keywords):
    return run(python(env), *arguments, **keywords)


def run_opscope(*arguments, **keywords):
    return run(OPSCOPE, *arguments, **keywords)


def report(command, *arguments, **keywords):
    """The parsed output of `opscope COMMAND --json ...`, with or without a finding."""
    keywords.setdefault("status", (0, 1))
    return json.loads(run_opscope(command, "--json", *arguments, **keywords).stdout)


def marked_line(path, marker):
    """The number of the one line of a source file that ends with `marker`."""
    lines = Path(path).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.rstrip().endswith(marker))
    return number
