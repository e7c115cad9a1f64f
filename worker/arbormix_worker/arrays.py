"""Names for the array types that pass between modules."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Words = NDArray[np.uint64]

# Casts for kernels, typed as the `int` that they are to a reader. numba compiles a kernel again for
# each integer type and constant that it is called with, and checks signed indices for wrap-around.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint32)


def aligned_zeros(size: int, dtype: type[np.generic]) -> Array:
    """Zeros that start a cache line, so that no vector straddles two."""
    padded = np.zeros(size + 64, dtype)
    return padded[-padded.ctypes.data % 64 // padded.itemsize :][:size]


def plain(array: Array, dtype: type[np.generic] | None = None) -> Array:
    """`array`, writable and in C order: any other would have the kernels compiled again."""
    return np.require(array, dtype, ["C", "W"])
