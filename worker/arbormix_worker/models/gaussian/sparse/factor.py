"""The factorisation I - R = L D L', by SuperLU in an order whose fill is known beforehand."""

import threading
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import splu

from arbormix.errors import InvalidInputError, UnanswerableError
from arbormix_worker.arrays import Floats, Indices, unsigned
from arbormix_worker.compiled import lean
from arbormix_worker.models.gaussian.sparse.fill import Fill, inverse
from arbormix_worker.models.gaussian.sparse.graph import Graph, Sparse

_LARGE_ENTRIES = 5_000_000
_SHORT_COLUMNS = 30
_one_large_at_a_time = threading.Lock()


class NotDefiniteError(InvalidInputError):
    """Proof that a matrix is not positive definite, or is too near to singular to tell."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the precision matrix is not positive definite: {reason}")


class Factor(NamedTuple):
    """`lower` lists the columns of L, unit diagonal included, and `pivots` is D, both in order."""

    fill: Fill
    lower: Graph
    pivots: Floats

    def solve(self, vectors: Floats) -> Floats:
        """(I - R)⁻¹ times each row of `vectors`."""
        columns = np.ascontiguousarray(vectors.T[self.fill.order])
        _forward(self.lower, columns)
        return self._finish(columns / self.pivots[:, None])

    def correlate(self, noise: Floats) -> Floats:
        """Rows of covariance (I - R)⁻¹, from rows of independent standard normals."""
        return self._finish(np.ascontiguousarray((noise / np.sqrt(self.pivots)).T))

    def log_pivots(self) -> Floats:
        """By node. Over a part of the graph that stands alone, they sum to its log-determinant."""
        return np.log(self.pivots)[inverse(self.fill.order)]

    def quadratic_forms(self, vectors: Sparse, most_visits: float) -> Floats:
        """b'(I - R)⁻¹b for each row b, touching only the columns that b reaches."""
        rows = Graph.of(vectors)
        rows = rows._replace(neighbour=inverse(self.fill.order)[rows.neighbour])
        forms, n = np.zeros(vectors.shape[0]), len(self.pivots)
        scratch = np.zeros(n), np.full(n, -1, np.int32), np.empty(n, np.int32)
        if not _forms(
            self.lower, self.pivots, self.fill.parent, rows, forms, most_visits, *scratch
        ):
            raise UnanswerableError(
                "too many readings border on large groups of gaps; ask for fewer rows at a time, "
                "or fill some gaps with impute first"
            )
        return forms

    def _finish(self, columns: Floats) -> Floats:
        _backward(self.lower, columns)
        return columns[inverse(self.fill.order)].T


def factorise(graph: Graph, fill: Fill) -> Factor:
    n = graph.n_nodes
    if not len(graph.weight):
        return Factor(fill, Graph.of(eye_array(n, format="csc")), np.ones(n))
    rows = graph.matrix[fill.order]
    ordered = csc_array((rows.data, inverse(fill.order)[rows.indices], rows.indptr), (n, n))
    ordered.sort_indices()
    with _one_large_at_a_time if fill.entries > _LARGE_ENTRIES else nullcontext():
        lower, pivots = _superlu(eye_array(n, format="csc") - ordered, fill)
    return Factor(fill, lower, pivots)


def _superlu(matrix: Sparse, fill: Fill) -> tuple[Graph, Floats]:
    """With no threshold SuperLU keeps to the diagonal unless that is 0, and then U is D L'."""
    panel_size = 1 if fill.work < _SHORT_COLUMNS * fill.entries else 8
    try:
        lu = splu(matrix, "NATURAL", diag_pivot_thresh=0, relax=1, panel_size=panel_size)
    except RuntimeError as error:
        raise singular() from error
    pivots = lu.U.diagonal()
    if (lu.perm_r != np.arange(len(pivots))).any() or not pivots.min() > -1e-9:
        raise NotDefiniteError("it has a negative eigenvalue")
    if pivots.min() <= 0:
        raise singular()
    return Graph.of(lu.L), pivots


def singular() -> NotDefiniteError:
    return NotDefiniteError(
        "it is singular to working precision; if it is a network's Laplacian, remove the row and "
        "column of one reference node in each island"
    )


@lean
def _forward(lower: Graph, columns: Floats) -> None:
    for column in range(len(columns)):
        for entry in range(unsigned(lower.start[column]), unsigned(lower.start[column + 1])):
            row, weight = unsigned(lower.neighbour[entry]), lower.weight[entry]
            if row != column:
                for k in range(columns.shape[1]):
                    columns[row, k] -= weight * columns[column, k]


@lean
def _backward(lower: Graph, columns: Floats) -> None:
    for column in range(len(columns) - 1, -1, -1):
        for entry in range(unsigned(lower.start[column]), unsigned(lower.start[column + 1])):
            row, weight = unsigned(lower.neighbour[entry]), lower.weight[entry]
            if row != column:
                for k in range(columns.shape[1]):
                    columns[column, k] -= weight * columns[row, k]


@lean
def _forms(
    lower: Graph,
    pivots: Floats,
    parent: Indices,
    rows: Graph,
    forms: Floats,
    most_visits: float,
    values: Floats,
    reached_by: Indices,
    reach: Indices,
) -> bool:
    visits = 0
    for row in range(len(forms)):
        # Paths up the tree are stacked from the end of `reach`, so children precede parents.
        top = len(reach)
        for entry in range(rows.start[row], rows.start[row + 1]):
            column, length = rows.neighbour[entry], 0
            values[column] = rows.weight[entry]
            while column >= 0 and reached_by[column] != row:
                reached_by[column], reach[length] = row, column
                column, length = parent[column], length + 1
            for step in range(length - 1, -1, -1):
                top -= 1
                reach[top] = reach[step]
        for column in reach[top:]:
            value = values[column]
            forms[row] += value * value / pivots[column]
            for entry in range(unsigned(lower.start[column]), unsigned(lower.start[column + 1])):
                values[unsigned(lower.neighbour[entry])] -= lower.weight[entry] * value
            visits += lower.start[column + 1] - lower.start[column]
        if visits > most_visits:
            return False
    return True
