from pathlib import Path

import pytest

from tests.provider.programs import DIVERGING, record
from tests.support import ROOT, run_python


@pytest.fixture(scope="session")
def dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    program = Path(__file__).with_name("make_dumps.py")
    run_python(program, folder, env="tensorflow", PYTHONPATH=ROOT, timeout=300)
    return folder


@pytest.fixture(scope="session")
def diverged(tmp_path_factory):
    """The program and the folder of runs."""
    return record(tmp_path_factory.mktemp("diverged"), DIVERGING, "Grow")
