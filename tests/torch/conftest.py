import functools
from contextlib import ExitStack

import pytest

from tests.torch.helpers import SETUPS, fork_server


@pytest.fixture(scope="package")
def forked():
    """forked(setup)(program, runs) runs a program without importing PyTorch anew."""
    with ExitStack() as servers:
        yield functools.cache(lambda setup: servers.enter_context(fork_server(**SETUPS[setup])))


@pytest.fixture
def record(forked, script, runs):
    """Records source text, with torch, nn and F imported, into `runs`. Returns (path, output)."""

    def run(source, setup="adapter"):
        program = script(source)
        imports = "import torch; import torch.nn.functional as F; from torch import nn\n"
        program.write_text(imports + "torch.manual_seed(0)\n" + program.read_text())
        return program, forked(setup)(program, runs)

    return run
