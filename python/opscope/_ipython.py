"""IPython and Jupyter print errors themselves, and keep the text of cells only in memory."""

import sys
from typing import Any

from opscope import _native


def install() -> None:
    shell_class = sys.modules["IPython.core.interactiveshell"].InteractiveShell
    show, run = shell_class.showtraceback, shell_class.run_code

    def showtraceback(shell: Any, exc_tuple: Any = None, *arguments: Any, **keywords: Any) -> Any:
        kind, exception, traceback = exc_tuple or sys.exc_info()
        if exception is None or getattr(exception, "__traceback__", None) is not traceback:
            return show(shell, exc_tuple, *arguments, **keywords)
        return _native.show_exception(
            exception,
            lambda: show(shell, (kind, exception, exception.__traceback__), *arguments, **keywords),
        )

    def run_code(shell: Any, *arguments: Any, **keywords: Any) -> Any:
        if _native.is_recording():
            _native.remember_sources()
        return run(shell, *arguments, **keywords)

    shell_class.showtraceback, shell_class.run_code = showtraceback, run_code
