"""The pair scorer of continuous tables: screen by rough matrix products, decide in float64."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from arbormix_worker.arrays import Array, Floats, Indices, Offsets
from arbormix_worker.pairs.correlations import (
    Standardised,
    sift_complete,
    sift_overlaps,
    standardise,
    weigh_pairs,
)
from arbormix_worker.pairs.products import as_columns, as_rows, rough_error, rough_products
from arbormix_worker.pairs.scorer import Block, Scorer
from arbormix_worker.pairs.sieve import ROOM, Sieve
from arbormix_worker.pairs.vectors import WIDTH

_PANEL = ROOM // 2
_TIGHT = 1.6
"""The mutual information of a correlation of 0.98."""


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
        n_rows = self._data.scores.shape[1]
        # Rounding in a float32 dot product, as a share of the product of the vectors' lengths.
        self._error, self._rough_error = (n_rows + 8) * 2.0**-24, rough_error(n_rows)

    @cached_property
    def _scores(self) -> Array:
        return self._data.scores[self.order].astype(np.float32)

    @cached_property
    def _rounded(self) -> Indices:
        return as_columns(self._data.scores, self.order)

    def sweep(self, variables: Indices, stops: Offsets, sieve: Sieve) -> None:
        data, end = self._data, stops.max()
        has_gaps = data.has_gaps[variables].any()
        # Correlations crowd together near 1, where rough products would let most of them pass.
        is_tight = np.median(sieve.mesh.need[variables]) > _TIGHT * data.total
        rounded = cache(lambda: as_rows(data.scores, variables))
        scores = cache(lambda: data.scores[variables].astype(np.float32))
        for start in range(0, end, _PANEL):
            panel = slice(start, min(start + _PANEL, end))
            pairs = _Pairs(data, variables, self.order[panel], stops - start)
            if has_gaps or data.has_gaps[pairs.others].any():
                pairs.sift_overlaps(scores(), self._scores[panel], self._error, sieve)
            elif is_tight:
                pairs.sift_complete(scores() @ self._scores[panel].T, self._error, sieve)
            else:
                columns = self._rounded[start // WIDTH : ceil(panel.stop / WIDTH)]
                pairs.sift_complete(rough_products(rounded(), columns), self._rough_error, sieve)


class _Pairs(NamedTuple):
    """Each of `variables` with the `others` before its stop."""

    data: Standardised
    variables: Indices
    others: Indices
    stops: Offsets

    def sift_complete(self, products: Array, error: float, sieve: Sieve) -> None:
        floors = np.empty(len(self.others), np.float32)
        sieve.drive(lambda done: sift_complete(*self, error, products, floors, sieve.mesh, done))

    def sift_overlaps(self, scores: Array, other_scores: Array, error: float, sieve: Sieve) -> None:
        present, roots = self.data.present, self.data.root_weights.astype(np.float32)
        mine, theirs = (present[each].astype(np.float32) for each in (self.variables, self.others))
        down = np.concatenate([mine * roots**2, scores * roots, scores**2]) @ theirs.T
        across = mine @ np.concatenate([other_scores * roots, other_scores**2]).T
        moments = scores @ other_scores.T, down, across
        sieve.drive(lambda done: sift_overlaps(*self, error, *moments, sieve.mesh, done))
