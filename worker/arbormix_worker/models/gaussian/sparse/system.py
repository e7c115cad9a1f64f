"""One matrix I - R, and exact solves with it by whichever method is cheaper and can be afforded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import eye_array

from arbormix.errors import UnanswerableError
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.models.gaussian.sparse.conjugate import conjugate_gradients
from arbormix_worker.models.gaussian.sparse.factor import Factor, NotDefiniteError, factorise
from arbormix_worker.models.gaussian.sparse.fill import MOST_ENTRIES, MOST_WORK, Fill, predict_fill
from arbormix_worker.models.gaussian.sparse.graph import MOST_VISITS, Graph, Sparse

TOLERANCE = 1e-9

_QUICK_STEPS = 300
_MOST_GAIN = 1000
_ROUNDING = 1e-14
_SMALL_ENTRIES = 100_000
_FEW_VECTORS = 6
_PIECE_VALUES = 1 << 22


@dataclass(eq=False)
class System:
    """Only in a `well_conditioned` system does a small residual mean a small error.

    `effort` is its share of what one request may spend.
    """

    graph: Graph
    well_conditioned: bool = False
    effort: float = 1.0

    def __post_init__(self) -> None:
        self._factor: Factor | None = None

    @cached_property
    def fill(self) -> Fill | None:
        """None if a factorisation cannot be afforded."""
        return predict_fill(self.graph, self.effort * MOST_WORK)

    @property
    def most_visits(self) -> float:
        return self.effort * MOST_VISITS

    @property
    def most_sweeps(self) -> int:
        return self.graph.sweeps_within(self.most_visits)

    @property
    def affordable_factor(self) -> Factor | None:
        if self._factor is None and self.fill is not None:
            self._factor = factorise(self.graph, self.fill)
        return self._factor

    def factor(self, purpose: str, remedy: str) -> Factor:
        if (factor := self.affordable_factor) is None:
            raise UnanswerableError(
                f"{purpose} needs a factorisation, which would fill in past the limit of "
                f"{MOST_ENTRIES:,} entries or {self.effort * MOST_WORK:.2g} multiplications; "
                f"{'ask for fewer rows at a time' if self.effort < 1 else remedy}"
            )
        return factor

    def iterates(self, n_vectors: int) -> bool:
        """Whether so few solves cost less by conjugate gradients than a factorisation would."""
        large = len(self.graph.weight) > _SMALL_ENTRIES and self._factor is None
        return self.well_conditioned and large and n_vectors <= _FEW_VECTORS

    def solve(self, vectors: Floats) -> Floats:
        """(I - R)⁻¹ times each row."""
        if not self.iterates(len(vectors)) and (factor := self.affordable_factor):
            return factor.solve(vectors)
        return self._iterate(vectors, TOLERANCE, len(vectors))

    def solve_each(self, lines: Sparse, tolerance: float = TOLERANCE) -> Iterator[Floats]:
        """The same for the rows of a sparse matrix, of which only a few are dense at once."""
        n_lines, step = lines.shape[0], max(1, _PIECE_VALUES // max(1, lines.shape[1]))
        factor = None if self.iterates(n_lines) else self.affordable_factor
        if factor and n_lines * factor.fill.entries > 2 * self.most_visits:
            raise UnanswerableError(f"{n_lines:,} solves would take too long; ask for fewer")
        for start in range(0, n_lines, step):
            vectors = lines[start : start + step].toarray()
            yield from (
                factor.solve(vectors) if factor else self._iterate(vectors, tolerance, n_lines)
            )

    def variances_at(self, nodes: Array, tolerance: float = 1e-7) -> Floats:
        """Exact, by a solve for each. A variance's error is of the second order in the residual."""
        solved = self.solve_each(eye_array(self.graph.n_nodes, format="csr")[nodes], tolerance)
        return np.array([column[node] for node, column in zip(nodes, solved, strict=True)])

    def _iterate(self, vectors: Floats, tolerance: float, n_sharing: int) -> Floats:
        most_steps = self.most_sweeps // max(1, n_sharing)
        tolerance = tolerance if self.well_conditioned else _ROUNDING
        solutions = np.empty(vectors.shape)
        for vector, solution in zip(vectors, solutions, strict=True):
            solution[:], converged = conjugate_gradients(self.graph, vector, tolerance, most_steps)
            if not converged:
                raise UnanswerableError(
                    "the model fills in too much to be factorised, and conjugate gradients did "
                    f"not converge in the {most_steps:,} steps that each solve can be given; "
                    "observe more variables, or ask for fewer rows or targets"
                )
        return solutions


def probe(graph: Graph) -> Floats:
    """A fixed random vector, which has a part along every eigenvector."""
    return np.random.default_rng(0).standard_normal(graph.n_nodes)


def is_well_conditioned(graph: Graph) -> bool:
    """If so, every principal submatrix is too, as its eigenvalues lie within the whole's."""
    steps = min(_QUICK_STEPS, graph.sweeps_within())
    try:
        solution, converged = conjugate_gradients(graph, probe(graph), TOLERANCE, steps)
    except NotDefiniteError:
        return False
    # A lone tiny eigenvalue costs few steps, but shows in the size of the solution.
    return converged and bool(np.abs(solution).max() < _MOST_GAIN)
