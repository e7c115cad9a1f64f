"""The proof that arrays from outside are a Gaussian model which the kernels can follow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arbormix.errors import InvalidInputError
from arbormix_worker.arrays import Array, Indices
from arbormix_worker.models.gaussian.calibration import LEVELS
from arbormix_worker.models.gaussian.folds import N_FOLDS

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
    check_forms({name: array for name, array in arrays.items() if name != "folds"}, forms)
    if "folds" in arrays:
        _check_folds(arrays["folds"], arrays["loadings"].shape[2])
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


def _check_folds(folds: Array, n_factors: int) -> None:
    check_forms({"folds": folds}, {"folds": (np.float64, (None, None, 1 + n_factors))})
    small = 0 < len(folds) <= N_FOLDS and 0 < folds.shape[1] <= folds.shape[2]
    require(small and np.linalg.norm(folds, 2, axis=(1, 2)).max() < 1 + 1e-9, "a fold is too large")


def check_calibration(arrays: Mapping[str, Array], n_variables: int) -> None:
    n_shares, sums = np.size(arrays.get("shares", ())), np.shape(arrays.get("n_terms", ()))
    shapes = {"shares": (n_shares,), "reach": (n_shares, len(LEVELS))}
    shapes |= {"n_terms": (n_shares, None), "sum_factors": sums}
    check_forms(arrays, {name: (np.float64, shape) for name, shape in shapes.items()})
    positive = n_shares and all((array > 0).all() for array in arrays.values())
    require(positive, "its calibration must be positive")


def check_ranks(arrays: Mapping[str, Array], n_variables: int) -> None:
    n_knots = np.size(arrays.get("grid", ()))
    shapes = {"grid": (n_knots,), "knots": (n_variables, n_knots)}
    check_forms(arrays, {name: (np.float64, shape) for name, shape in shapes.items()})
    steps = np.diff(arrays["grid"])
    require(n_knots > 1 and steps[0] > 0 and np.allclose(steps, steps[0]), "its grid is uneven")
    require((np.diff(arrays["knots"]) >= 0).all(), "its knots must rise")


def check_topology(arrays: Mapping[str, Array], n_variables: int) -> None:
    each = np.size(arrays.get("weights", ())), n_variables
    forms: Forms = {"parents": (np.int32, each), "information": (np.float64, each)}
    check_forms(arrays, {**forms, "weights": (np.float64, each[:1])})
    require((arrays["parents"] < n_variables).all(), "a parent is no variable")
