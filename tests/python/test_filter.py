"""The cases of cases/filtering/, which run in one process for each version and mode."""

import json
import re
from functools import cache

import pytest

from tests.python.helpers import CASES

PROGRAM = CASES / "filter_cases.py"
SOURCE = "".join(file.read_text() for file in sorted(CASES.glob("filtering/*.py")))


@cache
def failures(cpython, mode):
    # Filtered is the default, and must need no variable.
    variable = None if mode == "filtered" else mode
    return json.loads(cpython.run(PROGRAM, mode, OPSCOPE_TRACEBACK=variable).stdout)


@pytest.mark.parametrize("case", re.findall(r"^def case_(\w+)", SOURCE, re.MULTILINE))
@pytest.mark.parametrize("mode", ["filtered", "full"])
def test_case(cpython, mode, case):
    if failure := failures(cpython, mode)[f"case_{case}"]:
        pytest.fail(failure, pytrace=False)
