"""Python's side of breakpoints.

The runtime calls holds(), raising() and debugging() in the middle of an op, where nothing may be
raised. They return an action, which runs at the next instruction and returns what to raise there.
"""

import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

from opscope import _native
from opscope._arrays import to_array

_Action = Callable[[], BaseException | None]
_Place = tuple[str, str, int, str]

# The `break_` of the latest opscope.recording().
test: Callable[["Op"], object] | None = None


class Op:
    """The op that a breakpoint is asked about, or has stopped at."""

    def __init__(self, handle: object) -> None:
        self._handle = handle
        self.type, self.module, self.step = _native.op_facts(handle)

    def __repr__(self) -> str:
        return f"<opscope op {self.type}>"

    @property
    def file(self) -> str:
        return self._place[1]

    @property
    def line(self) -> int:
        return self._place[2]

    @cached_property
    def inputs(self) -> list[Any]:
        """Copies, as NumPy arrays; None for a tensor whose values cannot be had."""
        return _arrays(self._inputs)

    @cached_property
    def outputs(self) -> list[Any]:
        """Like `inputs`."""
        return _arrays(self._outputs)

    @cached_property
    def _place(self) -> _Place:
        return _native.op_place(self._handle)

    @cached_property
    def _inputs(self) -> list[Any]:
        return _native.op_values(self._handle, False)

    @cached_property
    def _outputs(self) -> list[Any]:
        return _native.op_values(self._handle, True)

    def _outlive_handle(self) -> None:
        _ = self._place, self._inputs, self._outputs
        self._handle = None


def _arrays(tensors: list[Any]) -> list[Any]:
    import numpy

    return [tensor and to_array(numpy, *tensor) for tensor in tensors]


class BreakpointError(Exception):
    """An op has met OPSCOPE_BREAK.

    `op` is that op. `origin` says where its NaN or infinity was born, under the keys op, file, line
    and function; it is None if the op's outputs are finite.
    """

    __module__ = "opscope"

    op: Op | None = None
    origin: dict[str, Any] | None = None


def holds(handle: object) -> bool | _Action:
    try:
        return test is not None and bool(test(Op(handle)))
    except BaseException as error:
        failure = error
        return lambda: failure


def raising(handle: object, message: str, origin: _Place | None) -> _Action:
    error = BreakpointError(message)
    error.op = Op(handle)
    error.op._outlive_handle()
    if origin is not None:
        error.origin = dict(zip(("op", "file", "line", "function"), origin, strict=True))
    return lambda: error


def debugging(handle: object, message: str, origin: _Place | None) -> _Action:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is not None and multiprocessing.parent_process() is not None:
        return raising(handle, f"(a worker has no terminal for pdb) {message}", origin)

    def debug() -> BaseException | None:
        from opscope import _pdb

        return _pdb.interact(sys._getframe(1), message)

    return debug
