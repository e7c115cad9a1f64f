"""Explicit SIMD vectors for kernels, in LLVM's portable vector types.

Vectors take `+ - * / & | ^ << >>`, with each other or with a scalar on the right. LLVM lowers
them to whatever the CPU has. Loads and stores take a flat index and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload

from arbormix_worker.intrinsics import Vector, address_of, primitive

WIDTH = 16
"""Lanes in a vector of counts or scores."""

VECTOR_WORDS = 4
"""64-bit words in a vector of bits."""


_BITS = Vector(types.uint64, VECTOR_WORDS)
_COUNTS = Vector(types.int32, WIDTH)
_SCORES = Vector(types.float32, WIDTH)
_VECTOR_OF = {vector.element: vector for vector in (_BITS, _COUNTS, _SCORES)}


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """`value` as a vector: a scalar goes in every lane."""
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(wanted), None)
    scalar = context.cast(builder, value, given, wanted.element)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), wanted.lanes), None)
    return builder.shuffle_vector(first, empty, everywhere)


@primitive(lambda array, at: _VECTOR_OF[array.dtype])
def load(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> Any:
    """The vector at `at` in an array of uint64, int32 or float32."""
    vector = context.get_value_type(signature.return_type)
    return builder.load(address_of(context, builder, signature, array, at, vector), align=1)


@primitive(lambda array, at: _COUNTS)
def load_bytes(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> Any:
    """The `WIDTH` bytes that start at element `at`, widened to counts."""
    narrow = ir.VectorType(ir.IntType(8), WIDTH)
    loaded = builder.load(address_of(context, builder, signature, array, at, narrow), align=1)
    return builder.zext(loaded, context.get_value_type(_COUNTS))


@primitive(lambda array, at, vector: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, at: Any, vector: Any) -> None:
    builder.store(vector, address_of(context, builder, signature, array, at, vector.type), align=1)


@primitive(lambda scalar: _VECTOR_OF[scalar])
def spread(context: Any, builder: Any, signature: Any, scalar: Any) -> Any:
    """A uint64, int32 or float32 in every lane."""
    return _spread(context, builder, scalar, signature.args[0], signature.return_type)


@primitive(lambda counts: _SCORES)
def to_scores(context: Any, builder: Any, signature: Any, counts: Any) -> Any:
    return builder.sitofp(counts, context.get_value_type(_SCORES))


@primitive(lambda left, right: _COUNTS)
def dot_halves(context: Any, builder: Any, signature: Any, left: Any, right: Any) -> Any:
    """Read each lane as two 16-bit integers, and give their dot product: one step on x86."""
    halves, wholes = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
    terms = builder.mul(*(builder.sext(builder.bitcast(v, halves), wholes) for v in (left, right)))
    picks = (left.type(list(range(half, 2 * WIDTH, 2))) for half in (0, 1))
    return builder.add(*(builder.shuffle_vector(terms, terms, pick) for pick in picks))


@primitive(lambda left, right: types.uint64)
def lanes_at_least(context: Any, builder: Any, signature: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which left >= right."""
    mask = builder.bitcast(builder.fcmp_ordered(">=", left, right), ir.IntType(WIDTH))
    return builder.zext(mask, ir.IntType(64))


@primitive(lambda word: types.int64)
def popcount(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctpop(word)


@primitive(lambda word: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """The position of the lowest set bit of a non-zero uint64."""
    return builder.cttz(word, ir.IntType(1)(1))


@primitive(lambda a, b, c: types.UniTuple(a, 2))
def full_add(context: Any, builder: Any, signature: Any, a: Any, b: Any, c: Any) -> Any:
    """The sum and the carry of three vectors of bits, in every bit."""
    if "+avx512vl" in context.codegen().magic_tuple()[2]:
        # Each is one instruction here, given its truth table. LLVM alone finds four in all.
        table = ir.IntType(32)
        kind = ir.FunctionType(a.type, [a.type] * 3 + [table])
        name = f"llvm.x86.avx512.pternlog.q.{64 * VECTOR_WORDS}"
        logic = cgutils.get_or_insert_function(builder.module, kind, name)
        parts = [builder.call(logic, [a, b, c, table(truths)]) for truths in (0x96, 0xE8)]
    else:
        differ = builder.xor(b, c)
        parts = [builder.xor(a, differ), builder.or_(builder.and_(b, c), builder.and_(a, differ))]
    return context.make_tuple(builder, signature.return_type, parts)


@primitive(lambda scores: scores)
def magnitude(context: Any, builder: Any, signature: Any, scores: Any) -> Any:
    signless = builder.and_(
        builder.bitcast(scores, context.get_value_type(_COUNTS)),
        ir.Constant(context.get_value_type(_COUNTS), [0x7FFFFFFF] * WIDTH),
    )
    return builder.bitcast(signless, scores.type)


@primitive(lambda: types.none)
def stay_out_of_line(context: Any, builder: Any, signature: Any) -> None:
    """Keep the calling kernel from being merged into its callers."""
    builder.function.attributes.add("noinline")


def _lanewise(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @primitive(lambda left, right: left)
    def lanewise(context: Any, builder: Any, signature: Any, left: Any, right: Any) -> Any:
        vector, given = signature.args
        return combine(builder, left, _spread(context, builder, right, given, vector))

    return lanewise


lesser = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
greater = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _define(name: str, on_integers: str | None, on_floats: str | None) -> None:
    def combine(builder: Any, left: Any, right: Any) -> Any:
        if on_floats and isinstance(left.type.element, ir.FloatType):
            return getattr(builder, on_floats)(left, right, flags=["contract"])
        return getattr(builder, str(on_integers))(left, right)

    operation = _lanewise(combine)

    def implement(left: Any, right: Any) -> Any:
        return (lambda left, right: operation(left, right)) if isinstance(left, Vector) else None

    for function in (f"__{name}__", f"__i{name}__"):
        overload(getattr(operator, function), strict=False)(implement)


_define("add", "add", "fadd")
_define("sub", "sub", "fsub")
_define("mul", "mul", "fmul")
_define("truediv", None, "fdiv")
_define("and", "and_", None)
_define("or", "or_", None)
_define("xor", "xor", None)
_define("lshift", "shl", None)
_define("rshift", "lshr", None)
