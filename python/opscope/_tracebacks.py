"""Tracebacks that show the user's code and not the framework's."""

from __future__ import annotations

import os
import sys

from opscope import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from contextvars import Token
    from types import CodeType
    from typing import Any, TypeVar, overload

    _Function = TypeVar("_Function", bound=Callable[..., Any])
    _Error = TypeVar("_Error", bound=type[BaseException])


class DebugOptions:
    """`interpreter_traceback=True` shows every frame, False filters, and None has no say.

    The functions that take options copy them.
    """

    __slots__ = ("interpreter_traceback",)

    def __init__(self, interpreter_traceback: bool | None = False) -> None:
        self.interpreter_traceback = interpreter_traceback
        _option(self)

    def __repr__(self) -> str:
        return f"DebugOptions(interpreter_traceback={self.interpreter_traceback})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DebugOptions):
            return NotImplemented
        return self.interpreter_traceback == other.interpreter_traceback


def _option(options: DebugOptions | None) -> bool | None:
    if options is None:
        return None
    if not isinstance(options, DebugOptions):
        raise TypeError(f"expected opscope.DebugOptions, not {type(options).__name__}")
    value = options.interpreter_traceback
    if value not in (None, False, True):
        raise TypeError(f"interpreter_traceback is True, False or None, not {value!r}")
    return None if value is None else bool(value)


def set_debug_options(options: DebugOptions) -> None:
    """Set the options of every thread. They take precedence over OPSCOPE_TRACEBACK."""
    _native.set_process_option(_option(options))


class scoped_debug_options:
    """Apply options to the errors of a `with` body, in this thread or task, above all others."""

    def __init__(self, options: DebugOptions) -> None:
        self._option = _option(options)
        self._tokens: list[Token[bool | None]] = []

    def __enter__(self) -> None:
        if self._option is not None:
            self._tokens.append(_native.scoped_option.set(self._option))

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        if self._option is None:
            return
        if exception is not None:
            _native.keep_scoped_option(exception, self._option)
        # Threads or tasks may share this object, and a token resets only its own context.
        for token in self._tokens[::-1]:
            try:
                _native.scoped_option.reset(token)
            except (ValueError, RuntimeError):
                continue
            self._tokens.remove(token)
            return


if TYPE_CHECKING:

    @overload
    def filter_traceback(
        function: _Function, *, debug_options: DebugOptions | None = None
    ) -> _Function: ...
    @overload
    def filter_traceback(
        *, debug_options: DebugOptions | None = None
    ) -> Callable[[_Function], _Function]: ...


def filter_traceback(function: Any = ..., *, debug_options: DebugOptions | None = None) -> Any:
    """Wrap a callable so that the exceptions that leave it lose their internal frames.

    That includes what a generator or coroutine that it returns raises later. Without `function`,
    return a decorator.
    """
    option = _option(debug_options)
    if function is ...:
        return lambda function: _wrap(function, option)
    return _wrap(function, option)


def _wrap(function: Any, option: bool | None) -> Any:
    import functools

    if isinstance(function, classmethod | staticmethod):
        return type(function)(_wrap(function.__func__, option))
    if not callable(function):
        raise TypeError(f"filter_traceback() takes a callable, not {type(function).__name__}")
    # Other attributes are read through, so that they stay up to date.
    return functools.update_wrapper(_native.Boundary(function, option), function, updated=())


def reduce_boundary(wrapper: Any, function: Any, option: bool | None) -> object:
    """Pickle a wrapper by name where it has taken the function's place, else by its parts."""
    name = getattr(wrapper, "__qualname__", "")
    found = sys.modules.get(getattr(wrapper, "__module__", ""))
    for part in name.split("."):
        found = getattr(found, part, None)
    return name if found is wrapper else (_wrap, (function, option))


def hide_frames(*targets: object) -> None:
    """Declare code internal: modules or their names, paths, functions, classes or code objects."""
    _add_rules("hide_frames", targets, keep=False)


def keep_frames(*targets: object) -> None:
    """Always show the frames of what `hide_frames` would take, whatever other rules say."""
    _add_rules("keep_frames", targets, keep=True)


def _add_rules(caller: str, targets: tuple[object, ...], keep: bool) -> None:
    rules = []
    for target in targets:
        found = list(_rules_for(target))
        if not found:
            raise TypeError(
                f"{caller}() takes modules, names, paths and what has Python code, not {target!r}"
            )
        if any(isinstance(rule, str) and not rule.strip() for rule in found):
            raise ValueError(f"{caller}() cannot take an empty name")
        rules += found
    for rule in rules:
        _native.add_rule(rule, keep)


def _rules_for(target: Any) -> Iterator[str | CodeType]:
    if isinstance(target, str):
        yield target
    elif isinstance(target, os.PathLike):
        yield os.path.abspath(os.fsdecode(target))
    elif isinstance(target, type(sys)):
        yield target.__name__
    elif isinstance(target, type):
        for member in vars(target).values():
            yield from _code_of(member)
    else:
        yield from _code_of(target)


def _code_of(target: Any) -> Iterator[CodeType]:
    import functools
    import inspect
    import types

    if isinstance(target, property):
        for accessor in (target.fget, target.fset, target.fdel):
            yield from _code_of(accessor)
    elif isinstance(target, functools.partial | functools.cached_property):
        yield from _code_of(target.func)
    elif isinstance(target, types.MethodType | classmethod | staticmethod):
        yield from _code_of(target.__func__)
    elif isinstance(target, types.CodeType):
        yield target
        # Before Python 3.12, the function's comprehensions run in frames of their own.
        for inner in target.co_consts:
            if getattr(inner, "co_name", "") in ("<listcomp>", "<setcomp>", "<dictcomp>"):
                yield from _code_of(inner)
    elif callable(target) and not isinstance(target, type):
        # A decorator's wrapper shares its code with all that it decorates, so it is not meant.
        function = inspect.unwrap(target)
        if isinstance(function, types.FunctionType):
            yield from _code_of(function.__code__)
        elif function is not target:
            yield from _code_of(function)
        elif isinstance(type(target).__call__, types.FunctionType):
            yield from _code_of(type(target).__call__)


def register_framework_bug(error_type: _Error) -> _Error:
    """Never filter exceptions of this type, nor their causes. Also a class decorator."""
    if not (isinstance(error_type, type) and issubclass(error_type, BaseException)):
        raise TypeError(f"register_framework_bug() takes an exception class, not {error_type!r}")
    _native.register_framework_bug(error_type)
    return error_type
