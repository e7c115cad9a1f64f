"""Probabilities that cannot underflow, for several rows at once, in SIMD registers.

A scaled number is mantissa * 2 ** exponent, with a float and a 64-bit integer in each lane.
`store` brings the mantissa back to [1, 2), which is often enough. Unlike a logarithm, such a
number is added with a few shifts and loses no precision as it shrinks.

Zero is held as an infinitesimal, far below any product of real probabilities. It is lost in every
sum with a real one, and yet it can be divided out again, which a true zero cannot.

Indices are flat, and neither checked nor wrapped.
"""

import math
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from arbormix_worker.arrays import Array
from arbormix_worker.compiled import lean_inlined
from arbormix_worker.intrinsics import Vector, primitive

Scaled = Array
"""An array of `scaled_dtype`."""

Number = Any
"""One element of it in registers: a vector of mantissas and a vector of exponents."""

# Exponents, for `constant`.
ONE = 0
INFINITESIMAL = -(1 << 36)
EMPTY_SUM = -(1 << 61)

_FRACTION_BITS, _BIAS = 52, 1023
_WIDEST_GAP = 512
_HALVINGS = np.append(0.5 ** np.arange(_BIAS), 0.0)
_FLOAT, _INTEGER = ir.DoubleType(), ir.IntType(64)


@cache
def scaled_dtype(lanes: int) -> np.dtype[Any]:
    return np.dtype([("mantissa", np.float64, (lanes,)), ("exponent", np.int64, (lanes,))])


def _operation(result: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of a function that emits code. `result` maps the first argument's type.

    The function gets numbers as pairs of vectors, and arrays as pointers to their elements.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        @wraps(emit)
        def emit_unpacked(context: Any, builder: Any, signature: Any, *values: Any) -> Any:
            operands = []
            for kind, value in zip(signature.args, values, strict=True):
                if isinstance(kind, types.Array):
                    value = context.make_array(kind)(context, builder, value).data
                elif isinstance(kind, types.BaseTuple):
                    value = cgutils.unpack_tuple(builder, value)
                elif isinstance(kind, types.Integer):
                    value = context.cast(builder, value, kind, types.int64)
                operands.append(value)
            parts = emit(builder, *operands)
            return parts and context.make_tuple(builder, signature.return_type, parts)

        return primitive(lambda first, *_: result(first))(emit_unpacked)

    return decorate


_gives_element = _operation(
    lambda array: types.Tuple(
        [Vector(part, array.dtype.size // 16) for part in (types.float64, types.int64)]
    )
)
_gives_number = _operation(lambda number: number)
_gives_nothing = _operation(lambda _: types.none)


@_gives_element
def load(builder: Any, array: Any, index: Any) -> Any:
    return [builder.load(field, align=8) for field in _fields(builder, array, index)]


@_gives_element
def constant(builder: Any, array: Any, exponent: Any) -> Any:
    """2 ** exponent, in as many lanes as `array` has."""
    lanes = array.type.pointee.count // 16
    return _splat(builder, _FLOAT(1), lanes), _splat(builder, exponent, lanes)


@_gives_nothing
def store(builder: Any, array: Any, index: Any, number: Any) -> None:
    mantissa, shift = _split(builder, number[0])
    parts = mantissa, builder.add(number[1], shift)
    for part, field in zip(parts, _fields(builder, array, index), strict=True):
        builder.store(part, field, align=8)


@_gives_number
def weigh(builder: Any, number: Any, probability: Any) -> Any:
    """The product with a float. One too small to be a normal float counts as zero."""
    lanes = number[0].type.count
    mantissa, exponent = _split(builder, _splat(builder, probability, lanes))
    zero = builder.icmp_signed("==", exponent, exponent.type(-_BIAS))
    exponent = builder.select(zero, exponent.type(INFINITESIMAL), exponent)
    return builder.fmul(number[0], mantissa), builder.add(number[1], exponent)


@_gives_number
def times(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a[0], b[0]), builder.add(a[1], b[1])


@_gives_number
def over(builder: Any, a: Any, b: Any) -> Any:
    return builder.fdiv(a[0], b[0]), builder.sub(a[1], b[1])


@_gives_number
def plus(builder: Any, a: Any, b: Any) -> Any:
    left, right, exponent = _align(builder, a, b)
    return builder.fadd(left, right), exponent


@_gives_number
def larger(builder: Any, a: Any, b: Any) -> Any:
    left, right, exponent = _align(builder, a, b)
    return builder.select(builder.fcmp_ordered(">", left, right), left, right), exponent


def _fields(builder: Any, array: Any, index: Any) -> tuple[Any, Any]:
    lanes = array.type.pointee.count // 16
    pair = ir.LiteralStructType([ir.VectorType(part, lanes) for part in (_FLOAT, _INTEGER)])
    element = builder.bitcast(builder.gep(array, [index]), pair.as_pointer())
    return cgutils.gep(builder, element, 0, 0), cgutils.gep(builder, element, 0, 1)


def _splat(builder: Any, scalar: Any, lanes: int) -> Any:
    blank = ir.VectorType(scalar.type, lanes)(ir.Undefined)
    one_lane = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(one_lane, blank, ir.VectorType(cgutils.int32_t, lanes)(None))


def _split(builder: Any, floats: Any) -> tuple[Any, Any]:
    """The mantissas and exponents of floats that are not negative."""
    integers = ir.VectorType(_INTEGER, floats.type.count)
    bits = builder.bitcast(floats, integers)
    fraction = builder.and_(bits, integers((1 << _FRACTION_BITS) - 1))
    mantissa = builder.or_(fraction, integers(_BIAS << _FRACTION_BITS))
    exponent = builder.sub(builder.lshr(bits, integers(_FRACTION_BITS)), integers(_BIAS))
    return builder.bitcast(mantissa, floats.type), exponent


def _align(builder: Any, a: Any, b: Any) -> tuple[Any, Any, Any]:
    """The mantissas of the numbers with the greater and the lesser exponent, at the greater."""
    integers, in_order = a[1].type, builder.icmp_signed(">", a[1], b[1])
    major, exponent = (builder.select(in_order, x, y) for x, y in zip(a, b, strict=True))
    minor, lesser = (builder.select(in_order, y, x) for x, y in zip(a, b, strict=True))
    gap, widest = builder.sub(exponent, lesser), integers(_WIDEST_GAP)
    gap = builder.select(builder.icmp_signed(">", gap, widest), widest, gap)
    bits = builder.sub(builder.bitcast(minor, integers), builder.shl(gap, integers(_FRACTION_BITS)))
    return major, builder.bitcast(bits, minor.type), exponent


@lean_inlined
def fill(array: Scaled, begin: int, end: int, exponent: int) -> None:
    for index in range(begin, end):
        store(array, index, constant(array, exponent))


@lean_inlined
def probability(array: Scaled, index: int, lane: int) -> float:
    """One lane of a stored number below 2, as a float."""
    element = array[np.uint64(index)]
    halvings = min(np.uint64(-element.exponent[lane]), np.uint64(_BIAS))
    value: float = element.mantissa[lane] * _HALVINGS[halvings]
    return value


@lean_inlined
def logarithm(array: Scaled, index: int, lane: int) -> float:
    element = array[np.uint64(index)]
    exponent: int = element.exponent[lane]
    if exponent < INFINITESIMAL // 2:
        return -math.inf
    return math.log(element.mantissa[lane]) + exponent * math.log(2)
