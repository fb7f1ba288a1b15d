"""A C++ program without Python, built against an installed opscope."""

import shutil

import pytest

from tests.support import BUILD, python, run
from tests.torch.helpers import HERE, assert_blames, assert_healthy

SOURCE = HERE / "libtorch" / "train.cc"


@pytest.fixture(scope="module")
def train():
    # In the build tree, so that a rerun compiles only what has changed.
    folder = BUILD / "tests" / "torch" / "libtorch"
    (torch,) = python("torch").parents[1].glob("lib/python3*/site-packages/torch")
    run("cmake", "--install", BUILD, "--prefix", folder / "prefix")
    options = [f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}", f"-DTORCH={torch}"]
    if shutil.which("ccache"):
        options.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    run("cmake", "-S", SOURCE.parent, "-B", folder, *options)
    run("cmake", "--build", folder, "--parallel", 2, timeout=900)
    return folder / "train"


def test_linking_is_enough(train, runs):
    assert run(train, 4, OPSCOPE_DIR=runs).stdout == "done\n"
    origin = assert_blames(runs, SOURCE)
    assert (origin["step"], origin["backward"]) == (4, True)


def test_start_attaches_the_adapter(train, runs):
    assert run(train, -1, runs).stderr == ""
    assert_healthy(runs)


def test_it_is_silent_when_off(train, tmp_path):
    assert run(train, 4, cwd=tmp_path).stderr == ""
    assert not any(tmp_path.iterdir())
