"""Bootstrap trees that are mixed block by block, so that the gain grows with the variables.

The Chow-Liu tree is cut into connected blocks. Every tree keeps the edges that were cut, and
chooses its others within the blocks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arbormix.methods import Patchwork
from arbormix_worker.arrays import Floats, Indices, Offsets
from arbormix_worker.compiled import kernel, lean
from arbormix_worker.learn.chow_liu import spanning_tree
from arbormix_worker.learn.learned import Learned, evenly, fit
from arbormix_worker.learn.skeleton import Pairs, candidates, forest_seconds, forest_within
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.pairs.forests import Edges, distinct_pairs, find_root, orient, spanning_forest
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

SCAN = Wanted(neighbours=16, alpha=0.05)
_PILOTS = 4
_LONGEST_PATH = 64


class Patches(NamedTuple):
    """Each variable's block, and the pairs that trees choose from."""

    block_of: Indices
    pairs: Pairs


def learn(runner: Runner, sample: Sample, options: Patchwork) -> Learned:
    growing = options.trees * forest_seconds(sample, SCAN.neighbours)
    with runner.step(sample.scan_seconds / (sample.scan_seconds + growing), "scanning pairs"):
        found = scan_pairs(runner, sample, SCAN)
    with runner.step(1, "growing trees"):
        ensemble = patchwork(runner, sample, found, options)
    tree = runner.submit(spanning_tree, found, sample.n_variables)
    return Learned(runner.submit(fit, sample, ensemble, options), tree)


def patchwork(
    runner: Runner, sample: Sample, found: Pending[Found], options: Patchwork
) -> Pending[Ensemble]:
    patches = runner.submit(_cut, sample, found, options)
    seconds = forest_seconds(sample, SCAN.neighbours / 2)
    trees = runner.map(_grow, range(options.trees), seconds, sample, patches, options.seed)
    return runner.submit(_sew, trees, patches)


def _cut(sample: Sample, found: Found, options: Patchwork) -> Patches:
    """Cut where the edges of a few pilot trees cross least."""
    tree, pairs = spanning_tree(found, sample.n_variables), candidates(found)
    parents, crossings = tree.parents[:, 0].copy(), np.zeros(sample.n_variables)
    rank = np.argsort(tree.elimination).astype(np.int32)
    for index in range(_PILOTS):
        pilot = forest_within(sample.replicate(options.seed, 0, index + 1), pairs)
        _add_crossings(parents, rank, pilot.parents[:, 0].copy(), crossings)
    most_crossed = np.lexsort((rank, -crossings))
    block_of = _merge_blocks(parents, tree.elimination, most_crossed, options.block_size)
    inside = block_of[pairs[0]] == block_of[pairs[1]]
    first = np.append(pairs[0][inside], np.arange(1, sample.n_variables))
    return Patches(block_of, distinct_pairs(first, np.append(pairs[1][inside], parents[1:])))


def _grow(indices: Sequence[int], sample: Sample, patches: Patches, seed: int) -> list[Structure]:
    """Tree 0 is that of all rows. All span, so each block hangs from the same edge in all."""
    trees = []
    for index in indices:
        weights = load_scorer(sample.replicate(seed, index) if index else sample).score(
            *patches.pairs
        )
        edges = Edges(*patches.pairs, np.maximum(weights, np.finfo(float).tiny))
        trees.append(orient(spanning_forest(edges, sample.n_variables), sample.n_variables))
    return trees


def _sew(trees: Sequence[Structure], patches: Patches) -> Ensemble:
    return evenly(trees)._replace(block_of=patches.block_of)


@lean
def _add_crossings(parents: Indices, rank: Indices, partners: Indices, crossings: Floats) -> None:
    """Credit the edge above each variable for the paths to a partner that cross it.

    A short path counts for more, as it is likelier to fit in a block.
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


@kernel
def _merge_blocks(
    parents: Indices, children_first: Indices, by_merit: Offsets, block_size: int
) -> Indices:
    """Keep each edge, in turn, whose two blocks fit in one. Number the blocks from the top."""
    leader, size = np.empty(len(parents), np.int32), np.ones(len(parents), np.int32)
    for variable in range(len(parents)):
        leader[variable] = variable
    for variable in by_merit:
        if parents[variable] >= 0:
            above = find_root(leader, parents[variable])
            if size[above] + size[variable] <= block_size:
                leader[variable] = above
                size[above] += size[variable]
    block_of, n_blocks = np.empty(len(parents), np.int32), 0
    for variable in children_first[::-1]:
        is_root = leader[variable] == variable
        block_of[variable] = n_blocks if is_root else block_of[parents[variable]]
        n_blocks += is_root
    return block_of
