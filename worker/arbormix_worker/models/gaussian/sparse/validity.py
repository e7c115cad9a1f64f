"""The checks on a precision matrix from outside."""

from collections.abc import Mapping

import numpy as np

from arbormix.errors import InvalidInputError, LimitError
from arbormix_worker.arrays import Array, Bools, Floats, Indices
from arbormix_worker.models.gaussian.checks import Forms, check_forms, require
from arbormix_worker.models.gaussian.sparse.conjugate import conjugate_gradients
from arbormix_worker.models.gaussian.sparse.factor import NotDefiniteError, singular
from arbormix_worker.models.gaussian.sparse.graph import Graph, Sparse, normalised
from arbormix_worker.models.gaussian.sparse.system import (
    TOLERANCE,
    System,
    is_well_conditioned,
    probe,
)

_ASYMMETRY = 1e-9
"""In partial correlations. A product such as H'WH is symmetric only to within rounding."""

_LEAST_EIGENVALUE = 1e-14
_WIDEST = 1e200


def symmetric(matrix: Sparse) -> Sparse:
    """The canonical form of a square CSR matrix: finite, symmetric, with a positive diagonal."""
    matrix.sum_duplicates()
    if (faulty := ~np.isfinite(matrix.data)).any():
        entry, value = _entry(*_first(matrix, faulty)), matrix.data[faulty][0]
        raise InvalidInputError(f"the precision matrix is not finite: {entry} is {value}")
    diagonal = matrix.diagonal()
    if not diagonal.min() > 0:
        at = int(np.argmax(diagonal <= 0))
        raise NotDefiniteError(f"{_entry(at, at)} is {diagonal[at]:g}, on the diagonal")
    if not 1 / _WIDEST < diagonal.min() <= diagonal.max() < _WIDEST:
        raise InvalidInputError(f"the diagonal must lie between {1 / _WIDEST:g} and {_WIDEST:g}")
    halves, scale = matrix / 2, np.sqrt(diagonal)
    skew = halves - halves.T
    if (uneven := np.abs(skew.data) > _ASYMMETRY * _products(skew, scale)).any():
        row, column = _first(skew, uneven)
        raise InvalidInputError(
            f"the precision matrix is not symmetric: {_entry(row, column)} is "
            f"{matrix[row, column]:.10g} and its mirror image is {matrix[column, row]:.10g}; "
            "give both triangles, or one in a file whose header says symmetric"
        )
    return halves + halves.T


def check_definite(precision: Sparse) -> bool:
    """Refuse a symmetric matrix that is not positive definite. Tell if it is well conditioned.

    Conjugate gradients converge from a random vector, with no direction curving down, only if the
    vector has no part along an eigenvector of negative eigenvalue. That will not happen by chance.
    """
    graph, _ = normalised(precision)
    if (excessive := np.abs(graph.weight) > 1 + _ASYMMETRY).any():
        entry = _entry(*_first(graph.matrix, excessive))
        raise NotDefiniteError(f"{entry} makes a partial correlation beyond ±1")
    if is_well_conditioned(graph):
        return True
    _check_least_eigenvalue(System(graph))
    return False


def check_stored(arrays: Mapping[str, Array], n: int, n_states: Indices | None) -> None:
    """The proof that arrays from outside are a `SparseGaussian` of `n` variables."""
    require(n_states is None, "a Gaussian model needs continuous variables")
    n_entries = np.size(arrays.get("weight", ()))
    forms: Forms = {
        "start": (np.int32, (n + 1,)),
        "neighbour": (np.int32, (n_entries,)),
        "weight": (np.float64, (n_entries,)),
        "well_conditioned": (np.uint8, (1,)),
        **dict.fromkeys(("potential", "centre", "units"), (np.float64, (n,))),
    }
    check_forms(arrays, forms)
    stored = Graph(*(arrays[name] for name in Graph._fields))
    require(((stored.neighbour >= 0) & (stored.neighbour < n)).all(), "a neighbour is no variable")
    rises = stored.start[0] == 0 and (stored.start[1:] > stored.start[:-1]).all()
    require(rises and stored.start[-1] == n_entries, "start must rise from 0 to the last entry")
    matrix = stored.matrix
    require(matrix.has_canonical_format, "its entries must be in order")
    require(not (matrix != matrix.T).nnz, "it is not symmetric")
    require(min(matrix.diagonal().min(), arrays["units"].min()) > 0, "a scale is not positive")
    graph, _ = normalised(matrix)
    if arrays["well_conditioned"][0]:
        require(is_well_conditioned(graph), "it is not as well conditioned as it claims")
    else:
        require(is_valid(System(graph)) is not False, "it is not positive definite")


def is_valid(system: System) -> bool | None:
    """By a factorisation; None if that cannot be afforded."""
    try:
        return None if system.fill is None else _check_least_eigenvalue(system) > 0
    except NotDefiniteError:
        return False


def _check_least_eigenvalue(system: System) -> float:
    """Rounding can leave every pivot of a singular matrix positive; inverse iteration shows it."""
    vector = probe(system.graph)
    if factor := system.affordable_factor:
        vector = factor.solve(vector[None])[0]
        solved, converged = factor.solve(vector[None])[0], True
    else:
        solved, converged = conjugate_gradients(system.graph, vector, TOLERANCE, system.most_sweeps)
    least = float(solved @ vector / (solved @ solved))
    if not least > _LEAST_EIGENVALUE:
        raise singular()
    if not converged:
        raise LimitError(
            "the precision matrix cannot be shown to be positive definite: it fills in too much to "
            f"be factorised, and {system.most_sweeps:,} steps of conjugate gradients did not settle"
        )
    return least


def _products(matrix: Sparse, scale: Floats) -> Floats:
    products: Floats = scale[Graph.of(matrix).sources] * scale[matrix.indices]
    return products


def _first(matrix: Sparse, chosen: Bools) -> tuple[int, int]:
    at = int(chosen.argmax())
    return int(np.searchsorted(matrix.indptr, at, side="right")) - 1, int(matrix.indices[at])


def _entry(row: int, column: int) -> str:
    return f"entry ({row + 1}, {column + 1}), counting from 1,"
