"""Row weights as a choice of rows, so that weighted counts are still counts of bits."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Offsets

MOST_COUNTS = 1 << 30
"""Weights are rounded to whole counts that sum to about this at most."""


class RowLayout(NamedTuple):
    """`rows` fills whole words, with -1 for a blank. Those in word w count `1 << shifts[w]`."""

    rows: Offsets
    shifts: Offsets
    rows_per_count: float

    @property
    def total(self) -> int:
        return int(((self.rows >= 0).reshape(-1, 64).sum(axis=1) << self.shifts).sum())


def lay_out(weights: Floats) -> RowLayout:
    """Repeat each row as often as it counts or, if shorter, once for each 1 bit of that count."""
    counts, rows_per_count = whole_counts(weights)
    if counts.sum() <= 1.5 * np.bitwise_count(counts).sum() + 128:
        groups = [np.repeat(np.arange(len(counts)), counts)]
    else:
        groups = [
            np.flatnonzero(counts >> bit & 1) for bit in range(int(counts.max()).bit_length())
        ]
    n_words = [-(-len(group) // 64) for group in groups]
    n_words[0] = max(n_words[0], len(groups) == 1)
    rows = np.full(64 * sum(n_words), -1)
    for group, start in zip(groups, 64 * (np.cumsum(n_words) - n_words), strict=True):
        rows[start : start + len(group)] = group
    return RowLayout(rows, np.repeat(np.arange(len(groups)), n_words), rows_per_count)


def whole_counts(weights: Floats) -> tuple[Offsets, float]:
    """Weights as whole multiples of a unit, and that unit."""
    total = weights.sum()
    if total == 0:
        return np.zeros(len(weights), np.int64), 1.0
    least = float(weights[weights > 0].min())
    if total <= least * MOST_COUNTS:
        multiples = np.rint(weights / least)
        if np.abs(multiples * least - weights).max() <= least * 1e-9:
            return multiples.astype(np.int64), least
    unit = 2.0 ** np.ceil(np.log2(total / MOST_COUNTS))
    counts = np.rint(weights / unit).astype(np.int64)
    common = int(np.gcd.reduce(counts))
    return counts // common, float(unit * common)
