COMPUTES: int
POINTWISE: int
GATHERS: int
UPDATES: int
SCATTERS: int
OVERWRITES: int
PRESENTS: int
TAKES: int
CONVERTS: int
ALLOCATES: int
IMITATES: int
ASSIGNS: int
SELECTS: int
TESTS_NAN: int
TESTS_INF: int
EQUATES: int
RAISES_FLAGS: int

def begin(
    array: object,
    scalar: object,
    add: object,
    dispatcher: object,
    ufunc_api: object,
    roles: dict[str, int],
    /,
) -> bool: ...
def hook_function(function: object, /) -> bool: ...
def hook_allocator(array_api: object, /) -> bool: ...
def hook_method(method: object, name: str, role: int, /) -> bool: ...
def hook_ufunc_method(method: object, role: int, /) -> bool: ...
def hook_scalars(scalar_type: type, floating: bool, /) -> bool: ...
def hide_constructor(owner: type, /) -> bool: ...
def flags_are_up() -> bool: ...
def set_quiet_opcodes(opcodes: bytes, /) -> None: ...
