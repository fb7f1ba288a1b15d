import pytest

pytest.register_assert_rewrite("tests.remote.helpers")

from tests.remote.helpers import listening  # noqa: E402


@pytest.fixture
def listener(tmp_path_factory):
    # A socket's path must be short.
    with listening(tmp_path_factory.mktemp("hub")) as relay:
        yield relay
