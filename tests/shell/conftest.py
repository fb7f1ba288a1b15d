import pytest

from tests.support import run_host


@pytest.fixture(scope="session")
def drained(tmp_path_factory):
    """A recording of the host's `drain`, with all values."""
    runs = tmp_path_factory.mktemp("drained")
    run_host(
        "shell_host", "drain", OPSCOPE_DIR=runs, OPSCOPE_MODE="FULL_TENSOR", status=3, input=""
    )
    return runs


@pytest.fixture
def ticking(tmp_path):
    """A folder for the host's `tick`, which is outside the shell's process group. Ends it."""
    yield tmp_path
    (tmp_path / "stop").touch()
