"""The blocks of variables that each choose a component. An ordinary model has one."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Indices, Offsets
from arbormix_worker.models.discrete.tables import Tables, offsets


class Blocks(NamedTuple):
    """Blocks in the order of elimination, each before the block that it hangs from.

    Block b has the variables `members[bounds[b]:bounds[b + 1]]`, and the same range of each
    component's steps. `anchors[b]` is its one parent outside, or -1. The states of all anchors
    are numbered in a row, from `first_port[b]` for block b.
    """

    bounds: Offsets
    members: Indices
    anchors: Indices
    first_port: Offsets


def find_blocks(families: Tables, steps: Indices, block_of: Indices | None) -> Blocks:
    """`steps` are those of any one component."""
    members = np.arange(len(steps), dtype=np.int32)
    if block_of is None:
        return Blocks(np.array([0, len(steps)]), members, np.full(1, -1, np.int32), np.arange(2))
    _, rank, sizes = np.unique(-block_of, return_inverse=True, return_counts=True)
    parent, child = families.scopes[steps, 0], families.scopes[steps, -1]
    leaves_block = (parent >= 0) & (rank[parent] != rank[child])
    anchors = np.full(len(sizes), -1, np.int32)
    anchors[rank[child[leaves_block]]] = parent[leaves_block]
    members = members[np.argsort(rank, kind="stable")]
    return Blocks(offsets(sizes), members, anchors, offsets(families.n_states[anchors]))
