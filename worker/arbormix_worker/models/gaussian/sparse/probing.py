"""Variances by probing: one solve serves all the nodes of a colour, which lie far apart."""

import numpy as np
from scipy.sparse import csr_array

from arbormix_worker.arrays import Floats, Indices
from arbormix_worker.compiled import lean
from arbormix_worker.models.gaussian.sparse.graph import MOST_VISITS, Graph
from arbormix_worker.models.gaussian.sparse.system import System

_ENTRIES_A_COLOUR = 16


def probed_variances(system: System, n_colours: int, seed: int = 0) -> Floats:
    """Unbiased: the covariances within a colour enter with random signs."""
    n = system.graph.n_nodes
    colour = colour_apart(system.graph, min(n_colours, max(n, 1)))
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], n)
    probes = csr_array((signs, (colour, np.arange(n))), (colour.max(initial=0) + 1, n))
    variances = np.empty(n)
    for each, solved in enumerate(system.solve_each(probes, 1e-4)):
        np.copyto(variances, signs * solved, where=colour == each)
    return np.maximum(variances, 1)  # No variance is below that given all other nodes.


def colour_apart(graph: Graph, n_colours: int) -> Indices:
    n = graph.n_nodes
    colour, node_met, colour_met = (np.full(size, -1, np.int32) for size in (n, n, n_colours))
    reach = int(min(_ENTRIES_A_COLOUR * n_colours, MOST_VISITS / 10 / max(n, 1)))
    _colour(graph, colour, node_met, colour_met, np.empty(reach + 1, np.int32))
    return colour


@lean
def _colour(
    graph: Graph, colour: Indices, node_met: Indices, colour_met: Indices, queue: Indices
) -> None:
    """Each node takes a colour that a short breadth-first search meets last, or not at all."""
    n_colours = len(colour_met)
    for node in range(len(colour)):
        queue[0], node_met[node] = node, node
        head, end, n_met, room = 0, 1, 0, len(queue) - 1
        while head < end and n_met < n_colours - 1:
            near = queue[head]
            head += 1
            if colour[near] >= 0 and colour_met[colour[near]] != node:
                colour_met[colour[near]] = node
                n_met += 1
            first = graph.start[near]
            for other in graph.neighbour[first : min(graph.start[near + 1], first + room)]:
                room -= 1
                if node_met[other] != node:
                    node_met[other], queue[end] = node, other
                    end += 1
        chosen = node % n_colours
        while colour_met[chosen] == node:
            chosen = (chosen + 1) % n_colours
        colour[node] = chosen
