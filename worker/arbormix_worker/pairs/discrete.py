"""The pair scorer of discrete tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arbormix_worker.arrays import Floats, Indices, Offsets
from arbormix_worker.pairs.counted import count_states, weigh_pairs
from arbormix_worker.pairs.forests import Edges
from arbormix_worker.pairs.panels import fill_lists, make_panels, make_scratch, sweep_panels
from arbormix_worker.pairs.planes import Planes, select_rows
from arbormix_worker.pairs.scorer import Block, Scorer
from arbormix_worker.pairs.sieve import Sieve
from arbormix_worker.pairs.tallies import empty_lists
from arbormix_worker.pairs.weighting import lay_out

_FEWEST_LANES = 16
"""A panel is worth its size only for a state count that this many variables reach."""

_LIST_ROWS = 1 << 21
"""About the most rows that are listed at a time."""


@dataclass(frozen=True)
class DiscreteBlock(Block):
    planes: Planes
    n_rows: int

    @property
    def nbytes(self) -> int:
        return self.planes.bits.nbytes + self.planes.first.nbytes

    @classmethod
    def concatenate(cls, blocks: Sequence[Self]) -> Self:
        bits = np.concatenate([block.planes.bits for block in blocks])
        n_states = np.concatenate([[0], *(np.diff(block.planes.first) for block in blocks)])
        return cls(Planes(bits, np.cumsum(n_states)), blocks[0].n_rows)

    def scorer(self, row_weights: Floats | None) -> "DiscreteScorer":
        return DiscreteScorer(self, row_weights)


class DiscreteScorer(Scorer):
    def __init__(self, block: DiscreteBlock, row_weights: Floats | None) -> None:
        layout = lay_out(np.ones(block.n_rows) if row_weights is None else row_weights)
        planes = block.planes if row_weights is None else select_rows(block.planes, layout.rows)
        self.counted = count_states(planes, layout)
        self.n_seen = self.counted.n_seen
        self.present = np.packbits(layout.rows >= 0, bitorder="little").view(np.uint64)
        self.most_states = int(self.n_seen.max())

    def score(self, first: Indices, second: Indices) -> Floats:
        weights = np.empty(len(first))
        weigh_pairs(self.counted, first, second, np.empty(self.most_states**2, np.int32), weights)
        return weights

    def columns(self, variables: Indices) -> "_Columns":
        return _Columns(self, variables)


class _Columns:
    def __init__(self, scorer: DiscreteScorer, variables: Indices) -> None:
        data = scorer.counted
        # Like goes with like, as every lane of a panel pays for its widest variable.
        shape = 2 * data.n_seen[variables] + data.has_gaps[variables]
        self.order = variables[np.argsort(shape, kind="stable")]
        n_seen = data.n_seen[self.order]
        widest = n_seen[-_FEWEST_LANES] if len(n_seen) >= _FEWEST_LANES else 0
        self._scorer = scorer
        self._n_paneled = int(np.count_nonzero(n_seen <= widest))
        self._panels = make_panels(data, self.order[: self._n_paneled])
        self._scratch = make_scratch(scorer.most_states)

    def sweep(self, variables: Indices, stops: Offsets, sieve: Sieve) -> None:
        batch = max(1, _LIST_ROWS // (64 * len(self._scorer.present)))
        for start in range(0, len(variables) if self._n_paneled else 0, batch):
            self._sweep_panels(
                variables[start : start + batch], stops[start : start + batch], sieve
            )
        if self._n_paneled < len(self.order):
            which, place = np.nonzero(np.arange(self._n_paneled, len(self.order)) < stops[:, None])
            first, second = variables[which], self.order[self._n_paneled + place]
            sieve.pour(Edges(first, second, self._scorer.score(first, second)))

    def _sweep_panels(self, variables: Indices, stops: Offsets, sieve: Sieve) -> None:
        data, present = self._scorer.counted, self._scorer.present
        first_list = np.zeros(len(variables) + 1, np.int64)
        np.cumsum(data.n_seen[variables] - 1 + data.has_gaps[variables], out=first_list[1:])
        lists = empty_lists(first_list[-1], len(variables) * 64 * len(present), data.shifts[-1] + 1)
        fill_lists(data, variables, present, np.empty_like(present), lists)
        arguments = data, self._panels, variables, stops, first_list, lists, self._scratch
        sieve.drive(lambda done: sweep_panels(*arguments, sieve.mesh, done))
