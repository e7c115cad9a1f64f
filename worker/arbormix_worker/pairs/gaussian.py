"""The pair scorer of continuous tables: screen by float32 matrix products, decide in float64."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from arbormix_worker.arrays import Array, Floats, Indices, Offsets
from arbormix_worker.pairs.correlations import (
    sift_complete,
    sift_overlaps,
    standardise,
    weigh_pairs,
)
from arbormix_worker.pairs.scorer import Block, Scorer
from arbormix_worker.pairs.sieve import ROOM, Sieve

_PANEL = ROOM // 2


@dataclass(frozen=True)
class GaussianBlock(Block):
    values: Floats

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @classmethod
    def concatenate(cls, blocks: Sequence[Self]) -> Self:
        return cls(np.concatenate([block.values for block in blocks]))

    def scorer(self, row_weights: Floats | None) -> "GaussianScorer":
        return GaussianScorer(self.values, row_weights)


class GaussianScorer(Scorer):
    def __init__(self, values: Floats, row_weights: Floats | None) -> None:
        self.data = standardise(
            values, np.ones(values.shape[1]) if row_weights is None else row_weights
        )
        self.n_seen = np.where(self.data.varies, 2, 1).astype(np.int32)

    def score(self, first: Indices, second: Indices) -> Floats:
        weights = np.empty(len(first))
        weigh_pairs(self.data, first, second, weights)
        return weights

    def columns(self, variables: Indices) -> "_Columns":
        return _Columns(self, variables)


class _Columns:
    def __init__(self, scorer: GaussianScorer, variables: Indices) -> None:
        self._data = scorer.data
        self.order = variables[np.argsort(self._data.has_gaps[variables], kind="stable")]
        self._scores = self._data.scores[self.order].astype(np.float32)
        # Rounding in a float32 dot product, as a share of the product of the vectors' lengths.
        self._error = (self._scores.shape[1] + 8) * 2.0**-24

    def sweep(self, variables: Indices, stops: Offsets, sieve: Sieve) -> None:
        scores = self._data.scores[variables].astype(np.float32)
        for start in range(0, stops.max(), _PANEL):
            panel = slice(start, min(start + _PANEL, stops.max()))
            self._sift(variables, scores, panel, stops - start, sieve)

    def _sift(
        self, variables: Indices, scores: Array, panel: slice, stops: Offsets, sieve: Sieve
    ) -> None:
        data, others, other_scores = self._data, self.order[panel], self._scores[panel]
        products = scores @ other_scores.T
        pairs = data, variables, others, stops, self._error
        if not (data.has_gaps[variables].any() or data.has_gaps[others].any()):
            floors = np.empty(len(others), np.float32)
            sieve.drive(lambda done: sift_complete(*pairs, products, floors, sieve.mesh, done))
            return
        mine, theirs = (data.present[which].astype(np.float32) for which in (variables, others))
        roots = data.root_weights.astype(np.float32)
        down = np.concatenate([mine * roots**2, scores * roots, scores**2]) @ theirs.T
        across = mine @ np.concatenate([other_scores * roots, other_scores**2]).T
        sieve.drive(lambda done: sift_overlaps(*pairs, products, down, across, sieve.mesh, done))
