"""The solvers that pass messages: plainly, with a loaded diagonal, and with feedback nodes."""

from typing import NamedTuple

import numpy as np

from arbormix.errors import UnanswerableError
from arbormix.solvers import SolverOptions
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.models.gaussian.feedback import Feedback
from arbormix_worker.models.gaussian.sparse.factor import NotDefiniteError
from arbormix_worker.models.gaussian.sparse.graph import Graph, peel
from arbormix_worker.models.gaussian.sparse.propagation import Propagation, Run, residual

_MOST_FEEDBACK_NODES = 1000
_MOST_GAINS = 1 << 25
_SWEEPS_A_CHOICE = 30


class Propagated(NamedTuple):
    """`exact` tells whether the variances are. The means always are, to the tolerance."""

    mean: Floats
    variance: Floats
    sweeps: int
    exact: bool


class Passer:
    """Runs that share their messages and one allowance of sweeps, and that converge or refuse."""

    def __init__(self, graph: Graph, options: SolverOptions) -> None:
        self.propagation = Propagation(graph, options.schedule, options.damping)
        self.sweeps = 0
        affordable = graph.sweeps_within() // 3
        self._most_sweeps = min(options.max_sweeps or affordable, affordable)

    def run(self, potential: Floats, tolerance: float) -> Run:
        run = self.propagation.run(potential, tolerance, self._most_sweeps - self.sweeps)
        self.sweeps += run.sweeps
        if not run.converged or self.sweeps > self._most_sweeps:
            raise UnanswerableError(f"belief propagation {self._failure(run, tolerance)}")
        return run

    def _failure(self, run: Run, tolerance: float) -> str:
        if not run.well_posed:
            return (
                f"is ill-posed: a precision stopped being positive by sweep {self.sweeps:,}, as "
                'the model is not walk-summable; use loading="auto", or the default solver'
            )
        if not run.residual < 1 and run.change <= tolerance:
            return (
                f"did not converge: its variances settled, but its means grew for {self.sweeps:,} "
                'sweeps; try damping=0.5 or loading="auto", or use the default solver'
            )
        return (
            f"did not converge in {self.sweeps:,} sweeps: the residual is {run.residual:.3g} and "
            f"the tolerance {tolerance:g}; raise that or max_sweeps, or use the default solver"
        )


def propagate(graph: Graph, potential: Floats, options: SolverOptions) -> Propagated:
    passer = Passer(graph, options)
    run = passer.run(potential, options.tolerance)
    return Propagated(run.mean, run.variance, run.sweeps, passer.propagation.is_forest)


def loaded_mean(
    graph: Graph, potential: Floats, loading: float, options: SolverOptions
) -> tuple[Floats, int, int]:
    """The mean, by z ← (J + γI)⁻¹(h + γz); then the sweeps, and the number of those steps."""
    passer, matrix = Passer(graph.weighted(graph.weight / (1 + loading)), options), graph.matrix
    mean, n_steps = np.zeros(graph.n_nodes), 0
    while (left := residual(matrix, potential, mean)) > options.tolerance:
        pulled = (potential + loading * mean) / (1 + loading)
        # Each inner solve need only be well ahead of the outer loop.
        goal = left / 1000 * np.linalg.norm(potential) / np.linalg.norm(pulled) / (1 + loading)
        mean, n_steps = passer.run(pulled, max(float(goal), 1e-15)).mean, n_steps + 1
    return mean, passer.sweeps, n_steps


def feedback_nodes(graph: Graph, wanted: int | None) -> Array:
    """The best-connected nodes on cycles, one at a time.

    By default they cut every cycle, if that can be afforded, and otherwise are about ln n.
    """
    n = max(graph.n_nodes, 1)
    most = min(_MOST_FEEDBACK_NODES, _MOST_GAINS // n, graph.sweeps_within() // _SWEEPS_A_CHOICE)
    if wanted is not None and wanted > most:
        raise UnanswerableError(f"feedback_nodes may be at most {most:,} in a model of this size")
    chosen: list[int] = []
    nodes = np.arange(graph.n_nodes)
    while len(chosen) != wanted:
        on_cycles = np.ones(len(nodes), np.bool_)
        on_cycles[peel(graph)] = False
        if not on_cycles.any():
            break
        if len(chosen) == most:
            return np.array(chosen[: int(np.ceil(np.log(n)))], int)
        strength = graph.weighted(1 + np.abs(graph.weight)).matrix @ on_cycles
        best = np.argmax(strength * on_cycles)
        chosen.append(nodes[best])
        on_cycles[best] = False
        graph, nodes = graph.within(on_cycles), nodes[on_cycles]
    return np.array(chosen, int)


def with_feedback(
    graph: Graph, potential: Floats, chosen: Array, options: SolverOptions
) -> Propagated:
    rest = np.ones(graph.n_nodes, np.bool_)
    rest[chosen] = False
    passer, lines = Passer(graph.within(rest), options), -graph.matrix[chosen].toarray()
    coupling, alone = lines[:, rest], passer.run(potential[rest], options.tolerance)
    gains = np.empty(coupling.shape)
    for line, gain in zip(coupling, gains, strict=True):
        gain[:] = passer.run(line, options.tolerance).mean
    identity = np.eye(len(chosen))
    try:
        feedback = Feedback.of(identity + lines[:, chosen], coupling.T, gains.T)
    except np.linalg.LinAlgError as error:
        raise NotDefiniteError("not to within the tolerance of the messages") from error
    mean, variance = np.empty((2, graph.n_nodes))
    mean[chosen] = feedback.mean(potential[chosen] - gains @ potential[rest])
    mean[rest] = alone.mean - mean[chosen] @ gains
    variance[chosen] = feedback.variances(identity)
    variance[rest] = alone.variance + feedback.variances(feedback.gains)
    return Propagated(mean, variance, passer.sweeps, passer.propagation.is_forest)
