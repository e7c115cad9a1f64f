"""Training rows as tasks name them: a stored dataset and a weight for each row."""

import hashlib
from dataclasses import dataclass, replace
from math import sqrt
from typing import Self

import numpy as np

from arbormix_worker.arrays import Floats, Offsets
from arbormix_worker.storage.datasets import DatasetHeader
from arbormix_worker.storage.groups import read_array, reading


@dataclass(frozen=True, eq=False)
class Sample:
    """A row of weight w counts as w rows, and one of weight 0 is not seen; None means all 1."""

    header: DatasetHeader
    weights: Floats | None
    mean_states: float
    rows: Offsets | None = None
    """If given, only these rows of the dataset exist, and `header.n_rows` counts them."""
    ranked: bool = False
    """Whether continuous values are replaced by their normal scores."""

    @classmethod
    def of(cls, header: DatasetHeader) -> Self:
        """All of a dataset, under the weights that it was uploaded with."""
        weights, mean_states = None, float(header.most_states)
        if header.weighted or header.most_states > 2:
            with reading(header.url) as group:
                weights = read_array(group, "weights") if header.weighted else None
                mean_states = mean_states and float(read_array(group, "n_states").mean())
        return cls(header, weights, mean_states)

    @property
    def n_variables(self) -> int:
        return self.header.n_variables

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.header.n_rows) if self.weights is None else self.weights

    @property
    def digest(self) -> str:
        """Tells this sample from the others of one job."""
        return hashlib.sha256(self.source[1] + self.row_weights.tobytes()).hexdigest()[:16]

    @property
    def source(self) -> tuple[str, bytes, bool]:
        """Equal for samples that have the same values, whatever their weights."""
        return self.header.url, b"" if self.rows is None else self.rows.tobytes(), self.ranked

    def reweighted(self, factors: Floats) -> Self:
        return replace(self, weights=self.row_weights * factors)

    def restricted(self, rows: Offsets, weights: Floats) -> Self:
        """Some rows alone, under new weights. Unlike hidden rows, the others then cost nothing."""
        stored = rows if self.rows is None else self.rows[rows]
        header = self.header._replace(n_rows=len(rows))
        return replace(self, header=header, weights=weights, rows=stored)

    def replicate(self, *stream: int) -> Self:
        """A bootstrap replicate, fixed by `stream`: a seed, and the indices that set it apart."""
        weights = self.row_weights
        unit = min(1.0, weights.max())
        n_draws = round(min(weights.sum() / unit, 2.0**53))
        counts = np.random.default_rng(stream).multinomial(n_draws, weights / weights.sum())
        return replace(self, weights=counts * unit)

    @property
    def pair_seconds(self) -> float:
        """A rough time to scan one pair on one core, which sizes the tasks."""
        n_rows = float(np.count_nonzero(self.row_weights))
        if self.header.kind == "continuous":
            return 1e-9 + 2e-11 * n_rows
        # Each row is counted about once for each 1 in its weight's binary form.
        repeats = 1 if (self.row_weights % 1 == 0).all() else 8
        planes = max(1.0, self.mean_states - 1)
        return 2e-10 * (planes + 1) ** 2 + 1.2e-12 * n_rows * repeats * planes * sqrt(planes)

    @property
    def scan_seconds(self) -> float:
        """A rough time to find one Chow-Liu tree on one core."""
        n_variables = self.n_variables
        return 5e-4 + 3e-6 * n_variables + self.pair_seconds * n_variables * (n_variables + 512) / 2
