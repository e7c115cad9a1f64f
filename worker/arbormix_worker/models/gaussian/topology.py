"""The graphs of some forests, without their parameters."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices
from arbormix_worker.models.distribution import EdgeList
from arbormix_worker.models.edges import check_tree, merge_arcs


class Topology(NamedTuple):
    """`parents` and their mutual `information` with their children are (trees, variables)."""

    parents: Indices
    information: Floats
    weights: Floats

    def edges(self, tree: int | None = None) -> EdgeList:
        if tree is not None:
            check_tree(tree, len(self.weights))
        owner, child = arcs = np.nonzero(self.parents >= 0)
        wanted = np.ones(len(owner), bool) if tree is None else owner == tree
        ends = self.parents[arcs], child.astype(np.int32)
        return merge_arcs(*ends, self.information[arcs], self.weights[owner], wanted)
