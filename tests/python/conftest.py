import pytest

from tests.python.helpers import VERSIONS, built_for


@pytest.fixture(params=VERSIONS)
def cpython(request):
    """Each supported version in turn."""
    return built_for(VERSIONS[request.param])
