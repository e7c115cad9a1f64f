"""Scanning one tile of pairs."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Indices
from arbormix_worker.pairs.chains import restrict
from arbormix_worker.pairs.forests import Edges
from arbormix_worker.pairs.scorer import Scorer
from arbormix_worker.pairs.sieve import Floors, Found, Sieve, Wanted

SWEEP = 512
"""Variables that sweep across a tile together."""


class Tile(NamedTuple):
    """The pairs between two ranges of variables, the lower first, or within a single range."""

    rows: range
    columns: range

    @property
    def ranges(self) -> list[range]:
        return [self.rows] if self.rows == self.columns else [self.rows, self.columns]


def scan_tile(scorer: Scorer, tile: Tile, wanted: Wanted, floors: Floors | None = None) -> Found:
    """What can matter of a tile. The scorer holds the variables of `tile.ranges`, in order."""
    names = np.concatenate(
        [np.arange(part.start, part.stop, dtype=np.int32) for part in tile.ranges]
    )
    if floors:
        floors = Floors(restrict(floors.chain, names), floors.worst_neighbour[names])
    sieve = Sieve(wanted, scorer.n_seen, floors)
    varying = scorer.n_seen > 1
    if tile.rows == tile.columns:
        sweep_within(scorer, np.flatnonzero(varying).astype(np.int32), sieve)
    else:
        # In the chain's order, the variables of a sweep are close to each other, and to their hub.
        order = sieve.chain.order[varying[sieve.chain.order]]
        sweep_across(scorer, order[order < len(tile.rows)], order[order >= len(tile.rows)], sieve)
    return Found(*(Edges(names[a], names[b], weight) for a, b, weight in sieve.found()))


def sweep_within(scorer: Scorer, variables: Indices, sieve: Sieve) -> None:
    """Pour all pairs of some varying variables into the sieve."""
    if len(variables) < 2:
        return
    columns = scorer.columns(variables)
    for start in range(0, len(variables), SWEEP):
        sweeping = columns.order[start : start + SWEEP]
        sieve.focus(columns.order[: max(start, 1)])
        columns.sweep(sweeping, np.arange(start, start + len(sweeping)), sieve)


def sweep_across(scorer: Scorer, rows: Indices, variables: Indices, sieve: Sieve) -> None:
    """Pour all pairs between two sets of varying variables into the sieve."""
    if len(variables) == 0:
        return
    columns = scorer.columns(variables)
    for start in range(0, len(rows), SWEEP):
        sweeping = rows[start : start + SWEEP]
        sieve.focus(sweeping)
        columns.sweep(sweeping, np.full(len(sweeping), len(variables)), sieve)
