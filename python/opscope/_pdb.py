"""OPSCOPE_ON_BREAK=pdb."""

import bdb
import pdb
import traceback
from types import FrameType

from opscope import _native


class _Debugger(pdb.Pdb):
    detached = False

    def do_detach(self, argument: str) -> bool | None:
        """detach

        Continue, and stop at no more of opscope's breakpoints.
        """
        self.detached = True
        _native.ignore_breakpoints(True)
        return self.do_continue(argument)


def interact(innermost: FrameType, message: str) -> BaseException | None:
    """Prompt in the user's own frame. Return what is to be raised."""
    stack = [frame for frame, _ in traceback.walk_stack(innermost)]
    own = next(filter(_native.is_users_own, stack), innermost)
    debugger = _Debugger()
    debugger.message(f"opscope: {message}\n`detach` runs on without stopping again.")
    _native.ignore_breakpoints(True)  # Other threads would fight for the terminal.
    try:
        debugger.set_trace(own)
        for frame in stack:
            frame.f_trace_opcodes = False  # From 3.13, `next` would stop on the same line.
        debugger.interaction(own, None)
    finally:
        _native.ignore_breakpoints(debugger.detached)
    return bdb.BdbQuit() if debugger.quitting else None
