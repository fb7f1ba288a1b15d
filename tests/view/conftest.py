import pytest

from tests.provider.programs import DIVERGING, HOSTILE, record
from tests.view.browser import chromium
from tests.view.server import serve


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """The program and the folder of runs, whose faulty op is named with HTML and escapes."""
    return record(tmp_path_factory.mktemp("hostile"), DIVERGING, HOSTILE)


@pytest.fixture(scope="session")
def server(hostile):
    with serve("view", hostile[1]) as running:
        yield running


@pytest.fixture(scope="session")
def _chromium():
    with chromium() as running:
        yield running


@pytest.fixture
def browser(_chromium):
    _chromium.open("about:blank")
    _chromium.complaints()
    return _chromium
