"""The undirected edges of a mixture, from the directed ones of its components."""

import numpy as np

from arbormix.errors import InvalidInputError
from arbormix_worker.arrays import Bools, Floats, Indices
from arbormix_worker.models.distribution import EdgeList


def check_tree(tree: int, n_trees: int) -> None:
    if not 0 <= tree < n_trees:
        raise InvalidInputError(f"tree {tree} does not exist; the model has 0 to {n_trees - 1}")


def merge_arcs(
    parent: Indices, child: Indices, information: Floats, support: Floats, wanted: Bools
) -> EdgeList:
    """Join arcs with the same ends, and keep the edges that have a `wanted` arc.

    Supports add up, and information is averaged by support. Edges are sorted by their ends.
    """
    ends = np.minimum(parent, child).astype(np.int64) << 32 | np.maximum(parent, child)
    ends, edge = np.unique(ends, return_inverse=True)
    # The floor keeps the information of an edge that only weightless components hold.
    share = np.maximum(support, 1e-100)
    weight = np.bincount(edge, share * information) / np.bincount(edge, share)
    kept = np.bincount(edge[wanted], minlength=len(ends)) > 0
    return EdgeList(
        (ends[kept] >> 32).astype(np.int32),
        (ends[kept] & 0xFFFFFFFF).astype(np.int32),
        weight[kept],
        np.minimum(np.bincount(edge, support)[kept], 1.0),
    )
