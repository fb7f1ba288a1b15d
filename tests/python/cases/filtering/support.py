"""The user's functions, the hidden framework, and the check of a traceback."""

import sys
import traceback

import opscope
from fw import core
from opscope import filter_traceback

FULL = sys.argv[1] == "full"
opscope.hide_frames("fw")
run = filter_traceback(core.run)


def f3():
    f2()


def f2():
    f1()


def f1():
    raise ValueError("from the user")


def caught(function, *arguments):
    try:
        function(*arguments)
    except BaseException as error:
        return error
    raise AssertionError("nothing was raised")


def names(error):
    return [frame.name for frame in traceback.extract_tb(error.__traceback__)]


def note(count):
    if count == 1:
        return "opscope hid 1 internal frame; set OPSCOPE_TRACEBACK=full to see it."
    return f"opscope hid {count} internal frames; set OPSCOPE_TRACEBACK=full to see them."


def expect(error, frames, hidden=None, full=FULL):
    """`frames` are the whole traceback's, with a minus before each that filtering drops."""
    frames = frames.split()
    wanted = [name.lstrip("-") for name in frames if full or name[0] != "-"]
    assert names(error) == wanted, names(error)
    if hidden is None:
        hidden = sum(name[0] == "-" for name in frames)
    notes = getattr(error, "__notes__", [])
    assert notes == ([note(hidden)] if hidden and not full else []), notes
