"""Reads the tracebacks that opscope prints."""

import re
from typing import NamedTuple

import pytest

both_modes = pytest.mark.parametrize("mode", ["filtered", "full"])


class Frame(NamedTuple):
    function: str
    file: str
    line: int


def tracebacks(text):
    """The frames of each traceback in `text`, outermost first."""
    pattern = re.compile(r"^  (?!\.\.\.|-->)(\S.*?)(?::(\d+)|\+?0x\w+)(?: in (.*))?$", re.MULTILINE)
    return [
        [Frame(name, file, int(line or 0)) for file, line, name in pattern.findall(part)]
        for part in text.split("Traceback (most recent call last):\n")[1:]
    ]


def functions(frames):
    """The names from main() inwards."""
    names = [frame.function for frame in frames]
    return names[names.index("main") :]


def notes(text):
    """The count in each note."""
    pattern = r"^opscope hid (\d+) internal frames?; set OPSCOPE_TRACEBACK=full to see \w+\.$"
    return [int(count) for count in re.findall(pattern, text, re.MULTILINE)]


def gaps(text):
    return [int(count) for count in re.findall(r"\.\.\. (\d+) internal frames? \.\.\.", text)]
