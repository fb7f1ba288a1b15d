"""The extension that reads recordings. Import it from here, and never at start-up.

It brings protobuf, which aborts TensorFlow and PyTorch if it enters the global symbol scope. A
program may have made that scope the default, as MPI programs do.
"""

import importlib
import os
import sys
from types import ModuleType

_flags = sys.getdlopenflags()
sys.setdlopenflags(_flags & ~os.RTLD_GLOBAL)
try:
    from opscope import _reader as reader
finally:
    sys.setdlopenflags(_flags)

__all__ = ["reader", "require"]


def require(package: str, user: str) -> ModuleType:
    """Import a package that opscope does not install."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ImportError(f"{user} needs {package}: pip install {package}", name=package) from None
