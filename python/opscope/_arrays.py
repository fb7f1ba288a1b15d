"""A tensor's bytes as a NumPy array."""

from typing import Any

# Bits of exponent and the exponent's bias.
_FLOAT8 = {
    "float8_e5m2": (5, 15),
    "float8_e4m3fn": (4, 7),
    "float8_e5m2fnuz": (5, 16),
    "float8_e4m3fnuz": (4, 8),
}


def to_array(numpy: Any, dtype: str, shape: tuple[int, ...], data: Any) -> Any:
    """Types that NumPy lacks are widened to float32."""
    if dtype == "bfloat16":
        values = (numpy.frombuffer(data, "<u2").astype("<u4") << 16).view("<f4")
    elif dtype in _FLOAT8:
        table = numpy.array([_float8(dtype, bits) for bits in range(256)], "float32")
        values = table[numpy.frombuffer(data, "uint8")]
    else:
        values = numpy.frombuffer(data, dtype)
    return values.reshape(shape)


def _float8(dtype: str, bits: int) -> float:
    exponent_bits, bias = _FLOAT8[dtype]
    sign, magnitude = -1.0 if bits >> 7 else 1.0, bits & 0x7F
    if dtype.endswith("fnuz"):
        if bits == 0x80:
            return float("nan")
    elif magnitude >= (0x7C if exponent_bits == 5 else 0x7F):
        return sign * float("inf") if magnitude == 0x7C else float("nan")
    steps = 1 << (7 - exponent_bits)
    exponent, fraction = divmod(magnitude, steps)
    return sign * (fraction / steps + (exponent > 0)) * 2.0 ** (max(exponent, 1) - bias)
