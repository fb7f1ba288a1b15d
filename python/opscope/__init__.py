"""A flight recorder for numerical programs."""

# This may run while Python starts, before the script's folder is on sys.path. Importing a module
# of the standard library then would cost time and could hide one of the user's with the same
# name, so the package's modules import what is not yet loaded only inside functions.
from opscope import _startup
from opscope._native import check, record
from opscope._recording import recording, region, set_metadata
from opscope._tracebacks import (
    DebugOptions,
    filter_traceback,
    hide_frames,
    keep_frames,
    register_framework_bug,
    scoped_debug_options,
    set_debug_options,
)

__all__ = [
    "DebugOptions",
    "check",
    "filter_traceback",
    "hide_frames",
    "keep_frames",
    "record",
    "recording",
    "region",
    "register_framework_bug",
    "scoped_debug_options",
    "set_debug_options",
    "set_metadata",
]

_startup.activate()
