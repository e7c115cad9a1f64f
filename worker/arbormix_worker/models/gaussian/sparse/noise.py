"""Draws from the Gaussian of mean 0 and precision I - R."""

import numpy as np
from scipy.sparse import coo_array, triu

from arbormix_worker.arrays import Floats
from arbormix_worker.models.gaussian.sparse.graph import Graph, Sparse
from arbormix_worker.models.gaussian.sparse.radius import spectral_radius
from arbormix_worker.models.gaussian.sparse.system import System


def draw(system: System, scale: Floats, n: int, rng: np.random.Generator) -> Floats:
    """A walk-summable model needs no factor: if e has covariance J, then J⁻¹e has J⁻¹."""
    graph = system.graph
    if system.fill is None:
        radius = spectral_radius(graph, scale, narrow=False)
        if radius.below_one:
            root = pairwise_root(graph, radius.witness)
            noise = [root @ rng.standard_normal(root.shape[1]) for _ in range(n)]
            return system.solve(np.reshape(noise, (n, graph.n_nodes)))
    factor = system.factor("sampling a model not known to be walk-summable", "give more evidence")
    return factor.correlate(rng.standard_normal((n, graph.n_nodes)))


def pairwise_root(graph: Graph, witness: Floats) -> Sparse:
    """B with BB' = I - R, from x > 0 with |R|x < x. It has a column for each edge and each node."""
    upper, nodes = triu(graph.matrix, format="coo"), np.arange(graph.n_nodes)
    size, ratio = np.sqrt(np.abs(upper.data)), np.sqrt(witness[upper.col] / witness[upper.row])
    spare = 1 - abs(graph.matrix) @ witness / witness
    values = np.concatenate([size * ratio, -np.sign(upper.data) * size / ratio, np.sqrt(spare)])
    edges = np.arange(upper.nnz)
    places = np.r_[upper.row, upper.col, nodes], np.r_[edges, edges, upper.nnz + nodes]
    return coo_array((values, places))
