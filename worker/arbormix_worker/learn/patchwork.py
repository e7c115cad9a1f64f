"""Bootstrap trees that are mixed block by block, so that the gain grows with the variables.

The Chow-Liu tree is cut into connected blocks. Every tree keeps the edges that were cut, and
chooses its others within the blocks. With a `width` above 1, networks take the place of trees.
"""

from collections.abc import Sequence

import numpy as np

from arbormix.methods import Patchwork
from arbormix_worker.learn.blocks import Blocks, cut_tree
from arbormix_worker.learn.chow_liu import spanning_tree
from arbormix_worker.learn.learned import Learned, evenly, fit
from arbormix_worker.learn.skeleton import Pairs, candidates, forest_seconds, forest_within
from arbormix_worker.learn.treewidth import bagged_networks
from arbormix_worker.learn.wide.limits import limits_for
from arbormix_worker.learn.wide.search import Start, network_seconds, start_from
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.pairs.forests import Edges, distinct_pairs, orient, spanning_forest
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

SCAN = Wanted(neighbours=16, alpha=0.05)
_PILOTS = 4
_THINNEST = 0.6


def learn(runner: Runner, sample: Sample, options: Patchwork) -> Learned:
    each = (
        forest_seconds(sample, SCAN.neighbours)
        if options.width == 1
        else network_seconds(sample, options.width)
    )
    growing = options.trees * each
    with runner.step(sample.scan_seconds / (sample.scan_seconds + growing), "scanning pairs"):
        found = scan_pairs(runner, sample, SCAN)
    with runner.step(1, "growing trees"):
        ensemble = patchwork(runner, sample, found, options)
    tree = runner.submit(spanning_tree, found, sample.n_variables)
    return Learned(runner.submit(fit, sample, ensemble, options), tree)


def patchwork(
    runner: Runner, sample: Sample, found: Pending[Found], options: Patchwork
) -> Pending[Ensemble]:
    blocks = runner.submit(_cut, sample, found, options)
    if options.width == 1:
        pairs, seconds = (
            runner.submit(_pairs_within, found, blocks),
            forest_seconds(sample, SCAN.neighbours / 2),
        )
        structures = runner.map(_grow, range(options.trees), seconds, sample, pairs, options)
    else:
        limits = limits_for(sample.n_variables, options.width, options.trees)
        start = runner.submit(_start_within, found, blocks)
        structures = bagged_networks(runner, sample, start, limits, options.trees, (options.seed,))
    return runner.submit(_sew, structures, blocks)


def _cut(sample: Sample, found: Found, options: Patchwork) -> Blocks:
    pairs = candidates(found)
    replicates = (sample.replicate(options.seed, 0, index + 1) for index in range(_PILOTS))
    pilots = (forest_within(replicate, pairs) for replicate in replicates)
    return cut_tree(spanning_tree(found, sample.n_variables), pilots, options.block_size)


def _pairs_within(found: Found, blocks: Blocks) -> Pairs:
    """The skeleton inside the blocks, and the whole first tree."""
    n_variables, (first, second, _) = len(blocks.block_of), found.neighbours
    inside = blocks.block_of[first] == blocks.block_of[second]
    parents = spanning_tree(found, n_variables).parents[1:, 0]
    return distinct_pairs(
        np.append(first[inside], np.arange(1, n_variables)), np.append(second[inside], parents)
    )


def _grow(
    indices: Sequence[int], sample: Sample, pairs: Pairs, options: Patchwork
) -> list[Structure]:
    """Tree 0 is that of all rows. All span, so each block hangs from the same edge in all."""
    trees = []
    for index in indices:
        weights = load_scorer(_thinned(sample, index, options) if index else sample).score(*pairs)
        edges = Edges(*pairs, np.maximum(weights, np.finfo(float).tiny))
        trees.append(orient(spanning_forest(edges, sample.n_variables), sample.n_variables))
    return trees


def _thinned(sample: Sample, index: int, options: Patchwork) -> Sample:
    """A replicate that keeps ever fewer of its rows, so that blocks have mild and bold choices."""
    draws = np.random.default_rng((options.seed, index, 1)).random(sample.header.n_rows)
    kept = draws < _THINNEST ** (index / options.trees)
    return sample.replicate(options.seed, index).reweighted(kept * 1.0)


def _start_within(found: Found, blocks: Blocks) -> Start:
    start, (block_of, anchors) = start_from(found, len(blocks.block_of)), blocks
    start.candidates[
        (block_of[start.candidates] != block_of[:, None]) | (anchors[:, None] >= 0)
    ] = -1
    return start._replace(anchors=anchors)


def _sew(structures: Sequence[Structure], blocks: Blocks) -> Ensemble:
    return evenly(structures)._replace(block_of=blocks.block_of)
