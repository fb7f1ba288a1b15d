import os
import site
import textwrap

import pytest

from tests.support import BUILD, SHARED
from tests.support.stock import stock_reader

pytest.register_assert_rewrite("tests.torch.helpers")


def pytest_addoption(parser):
    parser.addoption(
        "--print-sanitized-hosts", action="store_true", help="for the sanitizer builds of ./dev"
    )


def pytest_collection_finish(session):
    if session.config.option.print_sanitized_hosts:
        marks = (mark for item in session.items for mark in item.iter_markers("sanitized"))
        print("\nsanitized hosts:", *sorted({name for mark in marks for name in mark.args}))


def pytest_configure():
    # The developer's own settings must not switch opscope on in this process.
    for name in [name for name in os.environ if name.startswith("OPSCOPE_")]:
        del os.environ[name]
    site.addsitedir(str(BUILD / "python"))


@pytest.fixture
def runs(tmp_path):
    """A value for OPSCOPE_DIR. The folder does not exist yet."""
    return tmp_path / "runs"


@pytest.fixture
def script(tmp_path):
    """Writes dedented source text, less leading blank lines, to a file and returns its path."""

    def write(source, name="script.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"))
        return path

    return write


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files beside the checkout. Skips the test where it is absent."""
    if not SHARED.is_dir():
        pytest.skip(f"no test files at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def stock():
    """Reads one process's folder with stock TensorFlow and TensorBoard, into a StockView."""
    with stock_reader() as read:
        yield read
