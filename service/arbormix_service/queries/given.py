"""What a query is given, in codes and indices, checked against the model's variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arbormix.coding import Array, Coder, listed
from arbormix.errors import InvalidInputError
from arbormix.variables import MISSING
from arbormix.wire import FileArray, Message


@dataclass(frozen=True)
class Given:
    """Kernels check no bounds, so each input leaves here only once it is proven sound.

    `echo` is what the reply repeats of the request, such as the labels of the rows.
    """

    coder: Coder
    arrays: Mapping[str, Array | FileArray]
    echo: Message = field(default_factory=dict)

    def evidence(self) -> Array:
        if "evidence" not in self.arrays:
            return self.coder.encode_evidence(None)
        return self._valid(self._array("evidence", self.coder.dtype, (self.n_variables,))[:])

    def weights(self) -> Array:
        weights = self._array("weights", np.float64, (self.n_variables,))[:]
        if not (finite := np.isfinite(weights)).all():
            names = listed(self.coder.variables.names[~finite])
            raise InvalidInputError(f"the weight of {names} is not a finite number")
        return weights

    def targets(self) -> Array | None:
        """Variable indices in table order, or None for all."""
        if "targets" not in self.arrays:
            return None
        targets = np.unique(self._array("targets", np.int32, (None,))[:])
        if not len(targets):
            raise InvalidInputError("targets must name at least one variable")
        if targets[0] < 0 or targets[-1] >= self.n_variables:
            raise InvalidInputError(f"targets must be indices below {self.n_variables}")
        return targets

    def rows(self, part: slice) -> Array:
        return self._valid(self._rows()[part])

    @property
    def n_rows(self) -> int:
        return len(self._rows())

    @property
    def n_variables(self) -> int:
        return len(self.coder.variables)

    def _rows(self) -> Array | FileArray:
        return self._array("rows", self.coder.dtype, (None, self.n_variables))

    def _array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> Array | FileArray:
        if name not in self.arrays:
            raise InvalidInputError(f"this query needs {name}")
        array = self.arrays[name]
        if array.dtype != dtype or array.shape != (shape[0] or len(array), *shape[1:]):
            wanted = " x ".join(str(length or "n") for length in shape)
            raise InvalidInputError(
                f"{name} must be {wanted} of {np.dtype(dtype)}, not {array.shape} of {array.dtype}"
            )
        return array

    def _valid(self, matrix: Array) -> Array:
        if self.coder.discrete:
            wrong = (matrix >= self.coder.variables.n_states) & (matrix != MISSING)
        else:
            wrong = np.isinf(matrix)
        if wrong.any():
            names = self.coder.variables.names[np.atleast_2d(wrong).any(axis=0)]
            raise InvalidInputError(f"variable {listed(names)} has a value out of its range")
        return np.ascontiguousarray(matrix)
