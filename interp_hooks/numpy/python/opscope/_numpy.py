"""Records NumPy's operations. This says where to hook; interp_hooks/numpy does the rest."""

from __future__ import annotations

import opcode
import sys

from opscope import _imports, _native
from opscope import _numpy_hooks as hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# The functions and methods that do more than compute new values, or do it in a particular way.
_NAMES_BY_ROLE = {
    hooks.POINTWISE: "clip round around",
    hooks.POINTWISE | hooks.SELECTS: "where astype copy deepcopy",
    hooks.SELECTS: "array asarray asanyarray ascontiguousarray asfortranarray concatenate stack "
    "hstack vstack dstack column_stack block append insert delete pad roll tile repeat resize "
    "reshape ravel flatten meshgrid choose select sort partition unique triu tril atleast_1d "
    "atleast_2d",
    hooks.GATHERS: "take take_along_axis compress extract diag",
    hooks.UPDATES | hooks.TESTS_NAN | hooks.TESTS_INF: "nan_to_num",
    hooks.SCATTERS | hooks.SELECTS: "put put_along_axis fill_diagonal place putmask",
    hooks.ASSIGNS: "at",
    hooks.OVERWRITES: "copyto fill",
    hooks.PRESENTS: "save savez savez_compressed savetxt array2string array_str array_repr tofile "
    "dump format",
    hooks.TAKES: "item tobytes reduce_ex __reduce__",
    hooks.CONVERTS: "tolist",
    hooks.ALLOCATES: "empty_like",
    hooks.IMITATES | hooks.SELECTS: "zeros_like ones_like full_like diag_indices_from "
    "tril_indices_from triu_indices_from",
    hooks.TESTS_NAN | hooks.TESTS_INF: "isfinite",
    hooks.TESTS_INF: "isinf isposinf isneginf",
    hooks.TESTS_NAN: "isnan nanmin nanmax nanargmin nanargmax nansum nanprod nancumsum "
    "nancumprod nanmean nanmedian nanpercentile nanquantile nanvar nanstd",
    hooks.EQUATES: "equal not_equal",
}
_ROLES = {name: role for role, names in _NAMES_BY_ROLE.items() for name in names.split()}
_ARITHMETIC = "add subtract multiply divide sqrt square negative absolute maximum minimum"
# How the names begin of the instructions that an arithmetic expression has between its ops.
_QUIET_INSTRUCTIONS = (
    "LOAD_ STORE_FAST STORE_NAME STORE_DEREF STORE_GLOBAL BINARY_ INPLACE_ UNARY_ BUILD_SLICE "
    "BUILD_TUPLE CACHE PRECALL PUSH_NULL POP_TOP NOP EXTENDED_ARG"
)

# Those written in C that can make or move a value. Ufuncs and dispatchers are found by their type.
_FUNCTIONS = "array asarray asanyarray ascontiguousarray asfortranarray"
_UFUNC_METHODS = "reduce accumulate reduceat outer at"
_ARRAY_METHODS = (
    "all any argmax argmin argsort astype choose clip compress conj conjugate copy __copy__ "
    "__deepcopy__ cumprod cumsum dot dump fill flatten __format__ item max mean min prod put ravel "
    "__reduce__ __reduce_ex__ repeat reshape round std sum take tobytes tofile tolist trace var"
)
_SCALAR_METHODS = "astype __format__ item tolist"


def install() -> None:
    """Hook NumPy for the life of the process. While nothing is recorded, the hooks stand aside."""
    np: Any = sys.modules["numpy"]
    core = sys.modules.get("numpy._core._multiarray_umath") or np.core._multiarray_umath
    if tuple(map(int, np.__version__.split(".")[:2])) < (1, 24):
        raise RuntimeError(f"it needs NumPy 1.24 or later, and this is {np.__version__}")
    dispatcher = getattr(core, "_ArrayFunctionDispatcher", None) or core.implement_array_function
    sample = np.arange(1.0, 25.0).reshape(4, 6)[1:, ::2]
    if _leaves_flags_up(np):
        _ROLES.update(dict.fromkeys(_ARITHMETIC.split(), hooks.RAISES_FLAGS))
        starts = tuple(_QUIET_INSTRUCTIONS.split())
        quiet = [code for name, code in opcode.opmap.items() if name.startswith(starts)]
        hooks.set_quiet_opcodes(bytes(code for code in quiet if code < 256))
    if not hooks.begin(sample, sample[0, 0], np.add, dispatcher, core._UFUNC_API, _ROLES):
        return
    _imports.after_import("numpy.random.bit_generator", _hide_entropy)
    missed = set(_hook_all(np, dispatcher))
    if not hooks.hook_allocator(core._ARRAY_API):
        missed.add("allocations")
    if missed:
        listed = ", ".join(sorted(missed))
        _native.warn(f"in NumPy {np.__version__}, these are not recorded: {listed}")


def _leaves_flags_up(np: Any) -> bool:
    """Some versions clear the flags as they look at them."""
    ones, zeros = np.ones(2), np.zeros(2)
    seen = []
    for mode in ("ignore", "call"):
        with np.errstate(all=mode, call=lambda *_: None):
            np.divide(ones, zeros)
            seen.append(hooks.flags_are_up())
    np.add(ones, ones)
    return all(seen) and not hooks.flags_are_up()


def _hide_entropy() -> None:
    """Even RandomState(0) draws entropy first, which would tell two equal runs apart."""
    hooks.hide_constructor(sys.modules["numpy.random.bit_generator"].SeedSequence)


def _hook_all(np: Any, dispatcher: Any) -> Iterator[str]:
    """Yields the name of whatever could not be hooked."""
    builtins = [getattr(np, name) for name in _FUNCTIONS.split()]
    for function in (*builtins, *_instances_in_modules((np.ufunc, dispatcher))):
        if not hooks.hook_function(function):
            yield function.__name__

    for name in _UFUNC_METHODS.split():
        if not hooks.hook_ufunc_method(getattr(np.ufunc, name), _ROLES.get(name, hooks.COMPUTES)):
            yield f"ufunc.{name}"

    owners = {np.ndarray: _ARRAY_METHODS, np.generic: _SCALAR_METHODS}
    for owner, names in owners.items():
        for name in names.split():
            role = _ROLES.get(name) or _ROLES.get(name.strip("_"), hooks.COMPUTES)
            if not hooks.hook_method(getattr(owner, name, None), name.strip("_"), role):
                yield f"{owner.__name__}.{name}"

    floating = "efdFD"
    for code in floating + "bBhHiIlLqQ":
        if not hooks.hook_scalars(np.dtype(code).type, code in floating):
            yield np.dtype(code).name


def _instances_in_modules(types: tuple[type, type]) -> Iterator[Any]:
    """The garbage collector does not list them. This wakes no lazy module or proxy."""
    module_type = type(sys)
    namespace_of = vars(module_type)["__dict__"].__get__
    first, second = types
    for module in list(sys.modules.values()):
        if issubclass(type(module), module_type):
            for value in list(namespace_of(module).values()):
                if type(value) is first or type(value) is second:
                    yield value
