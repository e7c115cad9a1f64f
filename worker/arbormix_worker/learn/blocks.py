"""Cutting a spanning tree into connected blocks, where few good edges cross."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices
from arbormix_worker.compiled import lean
from arbormix_worker.models.structure import Structure

_LONGEST_PATH = 64
_LEEWAY = 0.6
"""A block ends this share short of its size where nothing crosses, and past it where much does."""


class Blocks(NamedTuple):
    """Blocks are numbered from the top. A block's root has an anchor above; others have -1."""

    block_of: Indices
    anchors: Indices


def cut_tree(tree: Structure, pilots: Iterable[Structure], block_size: int) -> Blocks:
    """`pilots` are other good forests, whose edges the cuts should spare."""
    parents, n_variables = tree.parents.ravel(), len(tree.parents)
    rank, crossings = np.argsort(tree.elimination).astype(np.int32), []
    for pilot in pilots:
        crossings.append(np.zeros(n_variables))
        _add_crossings(parents, rank, pilot.parents.ravel(), crossings[-1])
    crowded = np.minimum(2 * np.mean(crossings, axis=0), 1)
    enough = np.minimum(block_size, 2 * n_variables) * (1 + _LEEWAY * (2 * crowded - 1))
    blocks = Blocks(np.zeros(n_variables, np.int32), np.full(n_variables, -1, np.int32))
    _cut(parents, tree.elimination, enough, np.ones(n_variables, np.int32), blocks)
    return blocks


@lean
def _add_crossings(parents: Indices, rank: Indices, partners: Indices, crossings: Floats) -> None:
    """Credit the edge above each variable for the paths to a partner that cross it.

    A short path counts for more, as it is likelier to fit in a block. The first walk measures it.
    """
    for variable in range(len(parents)):
        share = 0.0
        for _ in range(2 if partners[variable] >= 0 else 0):
            one, other, length = variable, partners[variable], 0
            while one != other and length < _LONGEST_PATH:
                if rank[one] > rank[other]:
                    one, other = other, one
                crossings[one] += share
                one, length = parents[one], length + 1
            if one != other or length == 1:
                break
            share = 1 / length


@lean
def _cut(
    parents: Indices, children_first: Indices, enough: Floats, size: Indices, blocks: Blocks
) -> None:
    for variable in children_first[:-1]:
        if size[variable] >= enough[variable]:
            blocks.anchors[variable] = parents[variable]
        else:
            size[parents[variable]] += size[variable]
    n_blocks = 1
    for variable in children_first[-2::-1]:
        is_root = blocks.anchors[variable] >= 0
        blocks.block_of[variable] = n_blocks if is_root else blocks.block_of[parents[variable]]
        n_blocks += is_root
