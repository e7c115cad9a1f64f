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
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
"""Lanes in a vector of counts or scores."""

VECTOR_WORDS = 4
"""64-bit words in a vector of bits."""


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


_BITS = Vector(types.uint64, VECTOR_WORDS)
_COUNTS = Vector(types.int32, WIDTH)
_SCORES = Vector(types.float32, WIDTH)
_VECTOR_OF = {vector.element: vector for vector in (_BITS, _COUNTS, _SCORES)}


def _primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a function that emits its code, given the rule for its result type.

    The function gets the builder, a map from numba's types to LLVM's, the signature and the values.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, values[0])
            flat = signature.return_type(*signature.args[0])
            return emit(context, builder, flat, *operands) or context.get_dummy_value()

        def declare(_: Any, *arguments: Any) -> Any:
            return result(*arguments)(types.StarArgTuple(arguments)), generate

        declare.__name__, declare.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(declare)

    return decorate


def _address(context: Any, builder: Any, signature: Any, array: Any, at: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    offset = context.cast(builder, at, signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """`value` as a vector: a scalar goes in every lane."""
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(wanted), None)
    scalar = context.cast(builder, value, given, wanted.element)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), wanted.lanes), None)
    return builder.shuffle_vector(first, empty, everywhere)


@_primitive(lambda array, at: _VECTOR_OF[array.dtype])
def load(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> Any:
    """The vector at `at` in an array of uint64, int32 or float32."""
    vector = context.get_value_type(signature.return_type)
    return builder.load(_address(context, builder, signature, array, at, vector), align=1)


@_primitive(lambda array, at: _COUNTS)
def load_bytes(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> Any:
    """The `WIDTH` bytes that start at element `at`, widened to counts."""
    narrow = ir.VectorType(ir.IntType(8), WIDTH)
    loaded = builder.load(_address(context, builder, signature, array, at, narrow), align=1)
    return builder.zext(loaded, context.get_value_type(_COUNTS))


@_primitive(lambda array, at, vector: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, at: Any, vector: Any) -> None:
    builder.store(vector, _address(context, builder, signature, array, at, vector.type), align=1)


@_primitive(lambda array, at: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> None:
    """Start to bring an element into the cache."""
    address, flag = _address(context, builder, signature, array, at, ir.IntType(8)), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [address, flag(0), flag(3), flag(1)])  # For reading, to keep, of data.


@_primitive(lambda scalar: _VECTOR_OF[scalar])
def spread(context: Any, builder: Any, signature: Any, scalar: Any) -> Any:
    """A uint64, int32 or float32 in every lane."""
    return _spread(context, builder, scalar, signature.args[0], signature.return_type)


@_primitive(lambda counts: _SCORES)
def to_scores(context: Any, builder: Any, signature: Any, counts: Any) -> Any:
    return builder.sitofp(counts, context.get_value_type(_SCORES))


@_primitive(lambda left, right: types.uint64)
def lanes_at_least(context: Any, builder: Any, signature: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which left >= right."""
    mask = builder.bitcast(builder.fcmp_ordered(">=", left, right), ir.IntType(WIDTH))
    return builder.zext(mask, ir.IntType(64))


@_primitive(lambda word: types.int64)
def popcount(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_primitive(lambda word: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """The position of the lowest set bit of a non-zero uint64."""
    return builder.cttz(word, ir.IntType(1)(1))


@_primitive(lambda scores: scores)
def magnitude(context: Any, builder: Any, signature: Any, scores: Any) -> Any:
    signless = builder.and_(
        builder.bitcast(scores, context.get_value_type(_COUNTS)),
        ir.Constant(context.get_value_type(_COUNTS), [0x7FFFFFFF] * WIDTH),
    )
    return builder.bitcast(signless, scores.type)


@_primitive(lambda: types.none)
def stay_out_of_line(context: Any, builder: Any, signature: Any) -> None:
    """Keep the calling kernel from being merged into its callers."""
    builder.function.attributes.add("noinline")


def _lanewise(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @_primitive(lambda left, right: left)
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
