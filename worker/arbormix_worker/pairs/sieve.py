"""The sieve through which a scan pours its pairs. It keeps the few that can matter.

It also tells the scan, for each variable, the weight that is needed to matter. A pair is worth an
exact score only if a cheap upper bound reaches the lesser need of its two variables.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from arbormix_worker.arrays import Floats, Indices, Offsets, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.chains import Chain, bottlenecks_to_hub, chain_of
from arbormix_worker.pairs.forests import NO_EDGES, Edges, forest_members, join
from arbormix_worker.pairs.neighbours import Heaps, empty_heaps, listed, push

ROOM = 4096
"""A kernel offers at most this many pairs between two looks at `is_full`."""


class Wanted(NamedTuple):
    """What a scan keeps.

    The heaviest forest, after `penalty` for each degree of freedom of an edge; and for each
    variable its `neighbours` heaviest edges that pass a test of independence at level `alpha`.
    """

    penalty: float = 0.0
    neighbours: int = 0
    alpha: float = 1.0


class Found(NamedTuple):
    """In `neighbours`, `first` is the variable that keeps the edge."""

    forest: Edges
    neighbours: Edges


class Floors(NamedTuple):
    """What earlier scans proved: a forest's bottlenecks, and each variable's worst neighbour."""

    chain: Chain
    worst_neighbour: Floats


class Mesh(NamedTuple):
    """A sieve as kernels see it. `n_seen` counts each variable's states that occur."""

    need: Floats
    reach: Floats
    worst_neighbour: Floats
    pending: Edges
    n_pending: Offsets
    heaps: Heaps
    n_seen: Indices
    critical: Floats
    penalty: float


@cache
def critical_weights(alpha: float, most_states: int) -> Floats:
    """The weight at which a pair with i and j states is dependent at level `alpha`."""
    freedom = np.maximum(np.arange(most_states + 1) - 1, 1)
    return np.ascontiguousarray(chdtri(np.outer(freedom, freedom), alpha) / 2)


class Sieve:
    """Collects the edges among variables numbered from 0."""

    def __init__(self, wanted: Wanted, n_seen: Indices, floors: Floors | None) -> None:
        n_variables = len(n_seen)
        self.chain = floors.chain if floors else chain_of(NO_EDGES, n_variables)
        # Edges stand in for the earlier forest. They are a shade light, so they never win a tie.
        order, links = self.chain
        self._stand_ins = Edges(order[:-1], order[1:], np.nextafter(links[:-1], 0))
        self._forest = NO_EDGES
        self._focus = np.ones(n_variables, bool)
        critical = critical_weights(wanted.alpha, int(n_seen.max(initial=2)))
        worst = critical[n_seen, 2] if wanted.neighbours else np.full(n_variables, np.inf)
        capacity = 2 * n_variables + 4 * ROOM
        self.mesh = Mesh(
            np.zeros(n_variables),
            np.zeros(n_variables),
            np.maximum(worst, floors.worst_neighbour) if floors else worst,
            Edges(np.empty(capacity, np.int32), np.empty(capacity, np.int32), np.empty(capacity)),
            np.zeros(1, np.int64),
            empty_heaps(n_variables, min(wanted.neighbours, n_variables)),
            n_seen,
            critical,
            float(wanted.penalty),
        )

    def focus(self, variables: Indices) -> None:
        """Make the needs as high as they can be for pairs that have one of these variables."""
        self._focus.fill(False)
        self._focus[variables] = True
        self._refresh()

    def drive(self, kernel: Callable[[int], int]) -> None:
        """Run a kernel that returns its place when the sieve is full, and -1 when it is done."""
        place = 0
        while (place := kernel(place)) >= 0:
            self._refresh()

    def pour(self, edges: Edges) -> None:
        self.drive(lambda done: _offer_all(self.mesh, edges, done))

    def _refresh(self) -> None:
        """Make room for more pairs, and raise the needs."""
        mesh = self.mesh
        if 4 * mesh.n_pending[0] > len(mesh.need):
            self.chain = chain_of(self._settle(), len(mesh.need))
        bottlenecks_to_hub(self.chain, self._focus, mesh.reach)
        np.minimum(mesh.reach + mesh.penalty, mesh.worst_neighbour, out=mesh.need)

    def found(self) -> Found:
        self._settle()
        return Found(self._forest, listed(self.mesh.heaps))

    def _settle(self) -> Edges:
        """Fold the pending edges into the forest, and give that forest with its stand-ins."""
        pending = self.mesh.pending.take(slice(self.mesh.n_pending[0]))
        edges = join([self._stand_ins, self._forest, pending])
        members = forest_members(edges, len(self.mesh.need))
        is_real = members >= len(self._stand_ins.weight)
        self._stand_ins, self._forest = edges.take(members[~is_real]), edges.take(members[is_real])
        self.mesh.n_pending[0] = 0
        return edges.take(members)


@lean_inlined
def is_full(mesh: Mesh) -> bool:
    """Whether a kernel must return to `Sieve.drive`."""
    return bool(mesh.n_pending[0] + ROOM > len(mesh.pending.weight))


@lean_inlined
def offer(mesh: Mesh, one: int, other: int, weight: float) -> None:
    """Pour in a pair with its exact weight."""
    reach, worst, states = mesh.reach, mesh.worst_neighbour, mesh.n_seen
    gain = weight - mesh.penalty * ((states[one] - 1) * (states[other] - 1))
    if gain > 0 and gain >= min(reach[one], reach[other]):
        at = mesh.n_pending[0]
        mesh.pending.first[at], mesh.pending.second[at] = min(one, other), max(one, other)
        mesh.pending.weight[at] = gain
        mesh.n_pending[0] += 1
        reach[one] = max(reach[one], min(gain, reach[other]))
        reach[other] = max(reach[other], min(gain, reach[one]))
    dependent = weight > mesh.critical[states[one], states[other]]
    for owner, partner in ((one, other), (other, one)):
        if dependent and weight >= worst[owner]:
            push(mesh.heaps, owner, partner, weight)
            worst[owner] = max(worst[owner], mesh.heaps.weight[owner, 0])
        mesh.need[owner] = min(reach[owner] + mesh.penalty, worst[owner])


@lean
def _offer_all(mesh: Mesh, edges: Edges, done: int) -> int:
    for edge in range(done, len(edges.weight)):
        if is_full(mesh):
            return edge
        offer(mesh, signed(edges.first[edge]), signed(edges.second[edge]), edges.weight[edge])
    return -1
