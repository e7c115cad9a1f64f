"""Merging what tiles found, in two stages: by range of variables, and then over all ranges."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.pairs.chains import chain_of
from arbormix_worker.pairs.forests import Edges, join, spanning_forest
from arbormix_worker.pairs.neighbours import Heaps, empty_heaps, listed, push_all
from arbormix_worker.pairs.sieve import Floors, Found


class Share(NamedTuple):
    """What matters so far of the edges whose `first` is among `variables`."""

    variables: range
    n_variables: int
    forest: Edges
    heaps: Heaps


class Summary(NamedTuple):
    """The part of a share that sets floors."""

    forest: Edges
    worst_neighbour: Floats


def empty_share(variables: range, n_variables: int, n_neighbours: int) -> Share:
    heaps = empty_heaps(len(variables), min(n_neighbours, n_variables))
    return Share(variables, n_variables, join([]), heaps)


def merge(share: Share, parts: Sequence[Found]) -> Share:
    start, stop = share.variables.start, share.variables.stop
    heaps, forests = deepcopy(share.heaps), [share.forest]
    for forest, neighbours in parts:
        forests.append(forest.take((start <= forest.first) & (forest.first < stop)))
        push_all(heaps, start, neighbours)
    return share._replace(forest=spanning_forest(join(forests), share.n_variables), heaps=heaps)


def summarise(share: Share) -> Summary:
    return Summary(share.forest, share.heaps.weight[:, :1].sum(axis=1))


def floors_of(summaries: Sequence[Summary]) -> Floors:
    worst = np.concatenate([summary.worst_neighbour for summary in summaries])
    forest = spanning_forest(join([summary.forest for summary in summaries]), len(worst))
    return Floors(chain_of(forest, len(worst)), worst)


def collect(shares: Sequence[Share]) -> Found:
    """What one scan of all the merged pairs would have found."""
    forest = spanning_forest(join([share.forest for share in shares]), shares[0].n_variables)
    return Found(forest, join([listed(share.heaps, share.variables.start) for share in shares]))
