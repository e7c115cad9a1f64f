"""The proof that arrays from outside are a Gaussian mixture which the kernels can follow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arbormix.errors import InvalidInputError
from arbormix_worker.arrays import Array, Indices

Forms = Mapping[str, tuple[Any, tuple[int | None, ...]]]
"""Each array's type and shape, with None for an axis of any length."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise InvalidInputError(f"the model is not valid: {fault}")


def check_forms(arrays: Mapping[str, Array], forms: Forms) -> None:
    """These arrays and no others, all finite."""
    require(set(arrays) == set(forms), f"its arrays must include just {', '.join(forms)}")
    for name, (dtype, shape) in forms.items():
        array = arrays[name]
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        require(array.dtype == dtype and fits, f"{name} has the wrong type or shape")
        require(np.isfinite(array).all(), f"{name} is not finite")


def check_mixture(arrays: Mapping[str, Array], n_variables: int, n_states: Indices | None) -> None:
    require(n_states is None, "a Gaussian model needs continuous variables")
    n_components = np.size(arrays.get("weights", ()))
    each = n_components, n_variables
    forms: Forms = {
        "weights": (np.float64, (n_components,)),
        "scale": (np.float64, (n_variables,)),
        "loadings": (np.float32, (*each, None)),
        **dict.fromkeys(("means", "slope", "noise"), (np.float64, each)),
        **dict.fromkeys(("parents", "order"), (np.int32, each)),
    }
    check_forms(arrays, forms)
    weights, parents, order = arrays["weights"], arrays["parents"], arrays["order"]
    require((weights >= 0).all() and abs(weights.sum() - 1) < 1e-9, "weights must sum to 1")
    require(arrays["scale"].min() > 0 and arrays["noise"].min() > 0, "a variance is not positive")
    require(arrays["loadings"].shape[2] <= n_variables, "it has more factors than variables")
    require(parents.min() >= -1 and parents.max() < n_variables, "a parent is no variable")
    require(not arrays["slope"][parents < 0].any(), "a root has a slope")
    require((np.sort(order) == np.arange(n_variables)).all(), "an order misses a variable")
    turn = np.argsort(order)
    in_order = (np.take_along_axis(turn, parents, axis=1) > turn) | (parents < 0)
    require(in_order.all(), "a parent comes before its child")
