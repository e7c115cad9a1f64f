"""Gaussian belief propagation on I - R.

Entry e of node i's list holds the message to i from that neighbour: `alpha[e]` comes off i's
precision, and `beta[e]` adds to its potential.
"""

from typing import NamedTuple

import numpy as np

from arbormix.solvers import Schedule
from arbormix_worker.arrays import Floats, Indices, unsigned
from arbormix_worker.compiled import lean
from arbormix_worker.models.gaussian.sparse.graph import Graph, Sparse, peel

_DIVERGED = 1e50


class Run(NamedTuple):
    """`change` is the last sweep's greatest in alpha, and infinite if the run is ill-posed."""

    mean: Floats
    variance: Floats
    sweeps: int
    residual: float
    change: float
    converged: bool

    @property
    def well_posed(self) -> bool:
        return self.change < np.inf


class Propagation:
    """Messages that start at 0 and stay from one run to the next."""

    def __init__(self, graph: Graph, schedule: Schedule = "sequential", damping: float = 0) -> None:
        self.graph, self._damping = graph, float(damping)
        self._matrix = graph.matrix
        self._reverse = np.empty_like(graph.neighbour)
        _pair_entries(graph, graph.start.copy(), self._reverse)
        self.messages = np.zeros((len(graph.weight), 2))
        self.sent = self.messages.copy() if schedule == "parallel" else self.messages
        self._beliefs = np.empty((graph.n_nodes, 2))
        leaves = peel(graph)
        self.is_forest = len(leaves) == graph.n_nodes
        self._in_one_sweep = self.is_forest and schedule == "sequential" and not damping
        # From the leaves to the roots and back, a forest needs each message only once.
        there_and_back = np.concatenate([leaves, leaves[::-1]])
        every = np.arange(graph.n_nodes, dtype=np.int32)
        self._order = there_and_back if self._in_one_sweep else every

    def sweep(self, potential: Floats, count: int) -> float:
        """Pass all messages `count` times, and give the `change`."""
        fixed = self.graph, self._reverse, self._order, potential, self._damping
        return _sweeps(*fixed, self.messages, self.sent, self._beliefs, count)

    def run(self, potential: Floats, tolerance: float, most_sweeps: int) -> Run:
        """Sweep until means and variances have both settled, or cannot."""
        potential, sweeps = np.ascontiguousarray(potential), 0
        while True:
            count = max(1, min(sweeps // 8, most_sweeps - sweeps))
            change, sweeps = self.sweep(potential, count), sweeps + count
            with np.errstate(all="ignore"):
                variance = 1 / self._beliefs[:, 0]
                mean = self._beliefs[:, 1] * variance
                left = residual(self._matrix, potential, mean)
            settled = max(left, change) <= tolerance or (self._in_one_sweep and change < np.inf)
            if settled or sweeps >= most_sweeps or change == np.inf or not left < _DIVERGED:
                return Run(mean, variance, sweeps, left, change, settled)


def residual(matrix: Sparse, potential: Floats, mean: Floats) -> float:
    """‖h - Jμ‖ / ‖h‖."""
    left = np.linalg.norm(potential - mean + matrix @ mean)
    return float(left / (np.linalg.norm(potential) or 1.0))


@lean
def _pair_entries(graph: Graph, unpaired: Indices, reverse: Indices) -> None:
    """Lists are sorted, so each node meets its neighbours in the order of its own list."""
    for entry, other in enumerate(graph.neighbour):
        reverse[entry] = unpaired[other]
        unpaired[other] += 1


@lean
def _sweeps(
    graph: Graph,
    reverse: Indices,
    order: Indices,
    potential: Floats,
    damping: float,
    messages: Floats,
    sent: Floats,
    beliefs: Floats,
    count: int,
) -> float:
    """`sent` is `messages` itself in a sequential schedule."""
    change = 0.0
    for _ in range(count):
        change = 0.0
        for node in order:
            precision, total = 1.0, potential[node]
            first, last = unsigned(graph.start[node]), unsigned(graph.start[node + 1])
            for entry in range(first, last):
                precision -= messages[entry, 0]
                total += messages[entry, 1]
            if not precision > 0:
                return np.inf
            beliefs[node, 0], beliefs[node, 1] = precision, total
            for entry in range(first, last):
                gain = graph.weight[entry] / (precision + messages[entry, 0])
                alpha, beta = gain * graph.weight[entry], gain * (total - messages[entry, 1])
                out = unsigned(reverse[entry])
                change = max(change, abs(alpha - sent[out, 0]))
                sent[out, 0] = alpha + damping * (sent[out, 0] - alpha)
                sent[out, 1] = beta + damping * (sent[out, 1] - beta)
        if sent is not messages:
            for entry in range(len(sent)):
                messages[entry, 0], messages[entry, 1] = sent[entry, 0], sent[entry, 1]
    return change
