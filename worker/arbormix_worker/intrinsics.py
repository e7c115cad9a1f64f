"""What kernels need to emit LLVM code of their own: a vector type, and a way to declare it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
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


def address_of(
    context: Any, builder: Any, signature: Any, array: Any, at: Any, pointee: Any
) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    offset = context.cast(builder, at, signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


@primitive(lambda array, at: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, at: Any) -> None:
    """Start to bring an element into the cache."""
    address = address_of(context, builder, signature, array, at, ir.IntType(8))
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [address, flag(0), flag(3), flag(1)])  # For reading, to keep, of data.
