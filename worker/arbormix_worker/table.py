"""Training rows in memory, as learners and parameter fits see them."""

from typing import NamedTuple

from arbormix_worker.arrays import Array, Floats, Indices


class Table(NamedTuple):
    """`values` is (variables, rows) and C-contiguous: codes if `n_states` is given, else floats.

    A row of weight w counts as w rows; None gives each row weight 1.
    """

    values: Array
    n_states: Indices | None
    weights: Floats | None = None

    @property
    def n_variables(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[1])

    def reweighted(self, factors: Floats | None) -> "Table":
        """The same rows, with their weights multiplied by `factors`."""
        if factors is None:
            return self
        return self._replace(weights=factors if self.weights is None else self.weights * factors)
