"""The Gaussian with a given sparse precision matrix, and its answers to every query."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, eye_array, triu

from arbormix.errors import InvalidInputError, UnanswerableError
from arbormix.solvers import Diagnosis, SolverOptions
from arbormix_worker.arrays import Array, Floats, Indices
from arbormix_worker.models.distribution import Assignment, EdgeList, Filled, JointMoments, Moments
from arbormix_worker.models.gaussian.continuous import Continuous, Through
from arbormix_worker.models.gaussian.sparse import walks
from arbormix_worker.models.gaussian.sparse.diagnosis import diagnose
from arbormix_worker.models.gaussian.sparse.gaps import Gaps, group_gaps, system_of
from arbormix_worker.models.gaussian.sparse.graph import Graph, Sparse, normalised
from arbormix_worker.models.gaussian.sparse.noise import draw
from arbormix_worker.models.gaussian.sparse.radius import spectral_radius
from arbormix_worker.models.gaussian.sparse.solvers import Problem, default_variances, solve
from arbormix_worker.models.gaussian.sparse.system import System
from arbormix_worker.models.gaussian.sparse.validity import check_definite, check_stored, symmetric

MOST_UNREPORTED_ERROR = 0.05
"""Of estimated variances, on average, in an answer that has no room for a report."""

_FARTHEST = 1e100
_LOG_2PI = np.log(2 * np.pi)


@dataclass(frozen=True, eq=False)
class SparseGaussian(Continuous):
    """The density of y = (x − centre) / units is proportional to exp(h'y − y'Jy / 2).

    `matrix` is J, in canonical CSR form, and `potential` is h. Solvers see
    z = (x − centre) · `scale`, whose precision has a unit diagonal.
    """

    layout: ClassVar[str] = "sparse_gaussian"

    matrix: Sparse
    potential: Floats
    centre: Floats
    units: Floats
    well_conditioned: bool = False

    @classmethod
    def checked(cls, precision: Sparse, potential: Floats | None = None) -> Self:
        """From a square matrix of unknown quality, in the user's units."""
        n = precision.shape[0]
        potential = np.zeros(n) if potential is None else potential
        if potential.shape != (n,) or not np.isfinite(potential).all():
            raise InvalidInputError(f"the potential must be {n:,} finite numbers, one a variable")
        precision = symmetric(csr_array(precision, dtype=np.float64))
        if (np.abs(potential) > _FARTHEST * np.sqrt(precision.diagonal())).any():
            raise InvalidInputError(
                "the potential puts a mean over 1e100 standard deviations from 0"
            )
        return cls(precision, potential, np.zeros(n), np.ones(n), check_definite(precision))

    def to_arrays(self) -> dict[str, Array]:
        vectors = {name: getattr(self, name) for name in ("potential", "centre", "units")}
        flag = {"well_conditioned": np.array([self.well_conditioned], np.uint8)}
        return Graph.of(self.matrix)._asdict() | vectors | flag

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(
            Graph(*(arrays[name] for name in Graph._fields)).matrix,
            arrays["potential"],
            arrays["centre"],
            arrays["units"],
            bool(arrays["well_conditioned"][0]),
        )

    @classmethod
    def check_arrays(
        cls, arrays: Mapping[str, Array], n_variables: int, n_states: Indices | None
    ) -> None:
        check_stored(arrays, n_variables, n_states)

    @property
    def nbytes(self) -> int:
        return 3 * super().nbytes

    @property
    def precision(self) -> Sparse:
        """In the user's units."""
        return csr_array(self.matrix / self.units / self.units[:, None])

    @cached_property
    def scale(self) -> Floats:
        scale: Floats = self._normalised[1] / self.units
        return scale

    def diagnose(self, *, with_limit: bool = False) -> Diagnosis:
        return diagnose(self._prior(), self.scale, with_limit=with_limit)

    def marginals(
        self, evidence: Floats, targets: Indices | None = None, options: SolverOptions | None = None
    ) -> Moments:
        hidden, chosen = np.isnan(evidence), slice(None) if targets is None else targets
        wanted = np.zeros_like(hidden)
        wanted[chosen] = hidden[chosen]
        system, potential = system_of(self._whole, hidden), self._potentials(evidence[None])[0]
        nodes = np.flatnonzero(wanted[hidden])
        problem = Problem(system, potential[hidden], self.scale[hidden], nodes)
        found = solve(problem, options or SolverOptions())
        mean, sd = evidence.copy(), np.zeros(len(evidence))
        mean[hidden] = self.centre[hidden] + found.mean / problem.scale
        sd[wanted] = np.sqrt(found.variance) / self.scale[wanted]
        return Moments(mean[chosen], sd[chosen], found.report)

    def moments(self, rows: Floats, through: Through | None = None) -> tuple[Floats, Floats]:
        values, potentials, variance = (
            self._scaled(rows),
            self._potentials(rows),
            np.zeros(rows.shape),
        )
        for gaps in group_gaps(self._whole, np.isnan(rows)):
            gaps.put(variance, _trusted_variances(gaps.system))
            gaps.put(values, gaps.solve(potentials))
        moments = self._unscaled(values, rows), variance / self.scale**2
        return through(*moments) if through else moments

    def impute(self, rows: Floats, *, robust: bool = True) -> Filled:
        values, potentials = self._scaled(rows), self._potentials(rows)
        for gaps in group_gaps(self._whole, np.isnan(rows)):
            gaps.put(values, gaps.solve(potentials))
        return Filled(self._unscaled(values, rows))

    def sums(self, weights: Floats, rows: Floats) -> tuple[Floats, Floats]:
        hidden = np.isnan(rows[0])
        lines = (weights / self.scale)[:, hidden]
        variance = (lines * system_of(self._whole, hidden).solve(lines)).sum(axis=1)
        mean = self.impute(rows).rows @ weights.T
        return mean, np.broadcast_to(np.maximum(variance, 0), mean.shape)

    def joint(self, targets: Indices, evidence: Floats) -> JointMoments:
        hidden = np.isnan(evidence)
        lines = (eye_array(len(hidden), format="csr")[targets] / self.scale).tocsr()[:, hidden]
        solved = system_of(self._whole, hidden).solve_each(lines)
        covariance = np.array([lines @ column for column in solved])
        mean = self.impute(evidence[None]).rows[0, targets]
        return JointMoments(mean, (covariance + covariance.T) / 2)

    def log_likelihood(self, rows: Floats) -> Floats:
        """The density of the row with its gaps at their means, over the gaps' own density there."""
        log_determinant, mean = self._normalisation
        values, potentials = self._scaled(rows), self._potentials(rows)
        deviance = np.full(len(rows), -log_determinant)
        for gaps in group_gaps(self._whole, np.isnan(rows)):
            deviance[gaps.rows] += gaps.log_determinants("the log-likelihood")
            gaps.put(values, gaps.solve(potentials))
        values -= mean
        deviance += (values * (values - values @ self._partial)).sum(axis=1)
        result: Floats = ~np.isnan(rows) @ (np.log(self.scale) - _LOG_2PI / 2) - deviance / 2
        return result

    def cavities(self, rows: Floats) -> tuple[Floats, Floats]:
        """Of each reading given the others: its residual and variance. Gaps hold anything.

        Summing out the gaps H leaves reading i the precision 1 − R_iH (I − R_HH)⁻¹ R_Hi.
        """
        values, potentials, precision = (
            self._scaled(rows),
            self._potentials(rows),
            np.ones(rows.shape),
        )
        for gaps in group_gaps(self._whole, np.isnan(rows)):
            precision[gaps.rows] -= self._explained(gaps)
            gaps.put(values, gaps.solve(potentials))
        precision = np.maximum(precision, np.finfo(float).eps)
        pull = values - values @ self._partial - self._potential
        return pull / precision / self.scale, 1 / precision / self.scale**2

    def anomalies(self, rows: Floats, *, robust: bool = True) -> Floats:
        residual, variance = self.cavities(rows)
        surprise = (_LOG_2PI + np.log(variance) + residual**2 / variance) / 2
        return np.where(np.isnan(rows), np.nan, surprise)

    def most_probable(self, evidence: Floats) -> Assignment:
        row = self.impute(evidence[None]).rows
        return Assignment(row[0], float(self.log_likelihood(row)[0]), exact=True)

    def sample(self, n: int, evidence: Floats, rng: np.random.Generator) -> Floats:
        hidden = np.isnan(evidence)
        noise = draw(system_of(self._whole, hidden), self.scale[hidden], n, rng)
        rows = np.repeat(self.impute(evidence[None]).rows, n, axis=0)
        rows[:, hidden] += noise / self.scale[hidden]
        return rows

    def edges(self, tree: int | None = None) -> EdgeList:
        """An edge weighs the information of its ends given all other variables."""
        if tree is not None:
            raise UnanswerableError("a sparse Gaussian model has no separate trees; leave out tree")
        upper = triu(self._partial, format="coo")
        return EdgeList(upper.row, upper.col, -np.log1p(-(upper.data**2)) / 2, np.ones(upper.nnz))

    def walk_sums(
        self, source: int, target: int, length: int, evidence: Floats
    ) -> walks.WalksByLength:
        """The covariance of two variables, split by the length of walks that avoid the evidence."""
        hidden = np.isnan(evidence)
        if not hidden[[source, target]].all():
            raise InvalidInputError("an observed variable has no covariance; leave it unobserved")
        system, unit = system_of(self._whole, hidden), self.scale[source] * self.scale[target]
        walks.require_summable(radius := spectral_radius(system.graph, self.scale[hidden]))
        start, end = np.cumsum(hidden)[[source, target]] - 1
        sums = walks.walks_between(system.graph, start, end, length)
        exact = system.solve(np.eye(1, system.graph.n_nodes, start))[0, end]
        bounds = walks.tail(radius, np.arange(length + 1))
        return walks.WalksByLength(sums / unit, bounds / unit, float(exact / unit))

    @cached_property
    def _normalised(self) -> tuple[Graph, Floats]:
        return normalised(self.matrix)

    @cached_property
    def _whole(self) -> System:
        """It is never solved itself, so that the model holds no factor."""
        return System(self._normalised[0], self.well_conditioned)

    @cached_property
    def _partial(self) -> Sparse:
        """R, the partial correlations."""
        return self._whole.graph.matrix

    @cached_property
    def _potential(self) -> Floats:
        potential: Floats = self.potential / self._normalised[1]
        return potential

    @cached_property
    def _normalisation(self) -> tuple[float, Floats]:
        """The log-determinant and the mean of z."""
        remedy = "marginals and impute need none, and their means are the most probable values"
        factor = self._prior().factor("the determinant in a log-probability", remedy)
        return float(factor.log_pivots().sum()), factor.solve(self._potential[None])[0]

    def _prior(self) -> System:
        return system_of(self._whole, np.ones(len(self.centre), np.bool_))

    def _scaled(self, rows: Floats) -> Floats:
        """z, with 0 in the gaps."""
        with np.errstate(over="ignore"):
            values = np.clip((rows - self.centre) * self.scale, -_FARTHEST, _FARTHEST)
        return np.where(np.isnan(rows), 0, values)

    def _unscaled(self, values: Floats, rows: Floats) -> Floats:
        return np.where(np.isnan(rows), self.centre + values / self.scale, rows)

    def _potentials(self, rows: Floats) -> Floats:
        """Of each row's gaps, given its readings."""
        potentials: Floats = self._potential + self._scaled(rows) @ self._partial
        return potentials

    def _explained(self, gaps: Gaps) -> Floats:
        """(blocks, variables): the part of each reading's precision that goes with the gaps."""
        factor = gaps.system.factor("scoring readings beside gaps", "fill the gaps with impute")
        block, variable = np.nonzero(gaps.hidden)
        links = self._partial[variable].tocoo()
        seen = ~gaps.hidden[block[links.row], links.col]
        node, reading = links.row[seen], links.col[seen]
        places = block[node] * gaps.hidden.shape[1] + reading, node
        lines = csr_array((links.data[seen], places), (gaps.hidden.size, len(block)))
        return factor.quadratic_forms(lines, gaps.system.most_visits).reshape(gaps.hidden.shape)


def _trusted_variances(system: System) -> Floats:
    variance, report = default_variances(system, np.arange(system.graph.n_nodes))
    if (error := report.get("variance_error", 0)) > MOST_UNREPORTED_ERROR:
        raise UnanswerableError(
            f"the gaps fill in too much for exact variances, and an estimate is {error:.1%} off; "
            "ask for fewer rows at a time, or use marginals, which reports its error"
        )
    return variance
