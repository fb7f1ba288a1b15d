"""A flight recorder for numerical programs."""

# This may run while Python starts, before the script's folder is on sys.path. Importing a module
# of the standard library then would cost time and could hide one of the user's with the same
# name, so the package's modules import what is not yet loaded only inside functions.
from opscope import _startup
from opscope._native import check, record
from opscope._recording import recording, region, set_metadata

__all__ = [
    "check",
    "record",
    "recording",
    "region",
    "set_metadata",
]

_startup.activate()
