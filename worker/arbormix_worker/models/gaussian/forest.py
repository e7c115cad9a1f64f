"""A Gaussian forest of mean zero. Values are (variables, rows), with NaN where unobserved."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from arbormix_worker.arrays import Bools, Floats
from arbormix_worker.models.gaussian import messages
from arbormix_worker.models.gaussian.messages import Beliefs, Links


@dataclass(frozen=True, eq=False)
class Forest:
    links: Links

    def propagate(self, values: Floats) -> Beliefs:
        shape = values.shape
        beliefs = Beliefs(np.zeros(shape), np.zeros(shape), np.empty(shape), np.empty(shape))
        messages.collect(self.links, values, beliefs.precision, beliefs.potential)
        messages.distribute(self.links, values, beliefs)
        return beliefs

    def log_likelihood(self, values: Floats) -> Floats:
        product, deviance = np.ones(values.shape[1]), np.zeros(values.shape[1])
        messages.add_deviance(self.links, values, self.propagate(values), product, deviance)
        return -deviance / 2

    def cavities(self, values: Floats) -> tuple[Floats, Floats]:
        """Of each observed value given the others: the precision, and that times the residual."""
        beliefs = self.propagate(values)
        messages.add_message_from_above(self.links, beliefs)
        return beliefs.precision, beliefs.potential

    def solve(self, hidden: Bools, columns: Floats) -> Floats:
        """The posterior covariance of the hidden variables times `columns`, a line for each."""
        place = np.where(hidden, np.cumsum(hidden) - 1, -1).astype(np.int32)
        solved = np.array(columns, np.float64, order="C")
        messages.solve_hidden(self.links, place, np.zeros(len(hidden)), solved)
        return solved

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        draws = rng.standard_normal((len(self.links.parents), n))
        messages.colour(self.links, draws)
        return draws

    @cached_property
    def whitening(self) -> sparse.csr_array:
        """The matrix that turns a draw of the forest into independent standard normals."""
        parents, _, slope, noise = self.links
        own = np.arange(len(parents))
        entries = np.column_stack([np.ones(len(own)), -slope]) / np.sqrt(noise)[:, None]
        columns = np.column_stack([own, np.maximum(parents, 0)])
        parts = entries.ravel(), columns.ravel(), 2 * np.arange(len(own) + 1)
        return sparse.csr_array(parts, shape=(len(own), len(own)))

    @cached_property
    def precision(self) -> sparse.csr_array:
        return sparse.csr_array(self.whitening.T @ self.whitening)

    def information(self) -> Floats:
        """Each variable's mutual information with its parent, in nats."""
        variance = self.propagate(np.full((len(self.links.noise), 1), np.nan)).variance[:, 0]
        nats: Floats = np.log(variance / self.links.noise) / 2
        return nats
