"""pip install, from the folder, a built wheel and a git URL, each into a new environment."""

import os
import re
import shutil
import zipfile

import pytest

from tests.support import BUILD, ROOT, python, run

PROGRAM = """
import opscope
opscope.record("Op", [1.0], [float("nan")])
opscope.check("result", float("nan"))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A repository of the checkout's files."""
    copy = tmp_path_factory.mktemp("pip") / "source"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.stdout.split("\0")):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=copy)
    return copy


def outside(*command, **keywords):
    return run(*command, PYTHONPATH=None, TEST_SITE_DIR=None, **keywords)


def pip(folder, *arguments, interpreter=()):
    # Laid out and compiled like the checkout's own build, so that ccache has every object already.
    cache = (BUILD / "CMakeCache.txt").read_text()
    compiler = re.search(r"^CMAKE_CXX_COMPILER:\w+=(.*)$", cache, re.MULTILINE)[1]
    outside(
        python(), "-m", "pip", *interpreter, *arguments, "--config-settings=build-dir=build",
        TMPDIR=folder.parent, CCACHE_BASEDIR=folder.parent, timeout=1200,
        CXX=compiler, CMAKE_BUILD_PARALLEL_LEVEL=len(os.sched_getaffinity(0)),
        CMAKE_CXX_COMPILER_LAUNCHER="ccache" if shutil.which("ccache") else None,
    )  # fmt: skip
    shutil.rmtree(folder / "build", ignore_errors=True)


@pytest.mark.parametrize("source", ["folder", "wheel", "git"])
def test_install(folder, source, tmp_path, script, runs):
    what = {"folder": folder, "git": f"git+{folder.as_uri()}"}.get(source)
    if source == "wheel":
        pip(folder, "wheel", "--wheel-dir", tmp_path, folder)
        (what,) = tmp_path.glob("opscope-*.whl")
        names = set(zipfile.ZipFile(what).namelist())
        parts = ["py.typed", "lib/libopscope.so.0", "lib/libopscope_engine.so", "bin/opscope",
                 "include/opscope/opscope.h"]  # fmt: skip
        parts += [f"share/opscope/torch/{f.name}" for f in ROOT.glob("interp_hooks/torch/*.cc")]
        assert {"opscope.pth", *(f"opscope/{part}" for part in parts)} <= names
        assert "opscope/lib/libopscope.so" not in names
    env = tmp_path / "an env"
    outside(python(), "-m", "venv", "--without-pip", env)
    pip(folder, "install", what, interpreter=["--python", env / "bin/python"])

    program = script(PROGRAM)
    result = outside(env / "bin/opscope", "run", "-o", runs, env / "bin/python", program)
    assert f"{program}:2" in result.stdout + result.stderr
    outside(env / "bin/opscope", "why", runs, status=1)
    (relay,) = env.glob("lib/python3*/site-packages/opscope/lib/opscope-relay")
    listened = outside(relay, "listen", 0, tmp_path / "socket", tmp_path / "copies", input="")
    assert listened.stdout.startswith("grpc://127.0.0.1:")
    broken = script("import importlib; importlib.import_module('missing')\n", "broken.py")
    script("raise ValueError", "missing.py")
    stderr = outside(env / "bin/python", broken, status=1, OPSCOPE_TRACEBACK="filtered").stderr
    assert "opscope hid" in stderr
