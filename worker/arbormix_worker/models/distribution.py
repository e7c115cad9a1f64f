"""The questions that a model answers, in codes and indices rather than states and names.

`rows` is (rows, variables) and `evidence` is one such row: codes with `MISSING`, or floats with
NaN in the user's units. `targets` are variable indices. Logarithms are natural.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from arbormix.errors import UnanswerableError
from arbormix_worker.arrays import Array, Floats, Indices


class Moments(NamedTuple):
    """The posterior of continuous targets; `report` says how a solver reached it."""

    mean: Floats
    sd: Floats
    report: Mapping[str, Any] | None = None


class JointMoments(NamedTuple):
    mean: Floats
    covariance: Floats


class Filled(NamedTuple):
    """Rows without gaps. `bounded` lists (row, variable) of readings whose influence was cut."""

    rows: Array
    bounded: Indices | None = None


class Intervals(NamedTuple):
    lower: Floats
    upper: Floats
    bounded: Indices | None = None


class Total(NamedTuple):
    mean: float
    sd: float
    lower: float
    upper: float


class Assignment(NamedTuple):
    """A whole row, its joint log-probability, and whether it is proven the most probable."""

    row: Array
    log_probability: float
    exact: bool


class EdgeList(NamedTuple):
    """Undirected edges, their mutual information in nats, and the weight of trees with them."""

    source: Indices
    target: Indices
    weight: Floats
    support: Floats


class Distribution(ABC):
    """A joint distribution. Instances never change, so threads may share them."""

    layout: ClassVar[str]
    """The name under which this class's arrays are stored."""

    @abstractmethod
    def to_arrays(self) -> dict[str, Array]:
        """Everything that `from_arrays` needs, as numeric arrays."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The inverse of `to_arrays`, for arrays that Arbormix wrote itself."""

    @classmethod
    @abstractmethod
    def check_arrays(
        cls, arrays: Mapping[str, Array], n_variables: int, n_states: Indices | None
    ) -> None:
        """Raise `InvalidInputError` unless arrays from outside are a valid model.

        Kernels check no bounds, so this must prove every index that they follow.
        """

    @property
    def nbytes(self) -> int:
        """About how much memory the distribution holds once it has been queried."""
        return sum(array.nbytes for array in self.to_arrays().values())

    @abstractmethod
    def log_likelihood(self, rows: Array) -> Floats:
        """The log-probability of each row's observed values; -inf if they are impossible."""

    @abstractmethod
    def marginals(self, evidence: Array, targets: Indices | None = None) -> Floats | Moments:
        """Discrete: the probabilities of the targets' states, one target after another."""

    @abstractmethod
    def joint(self, targets: Indices, evidence: Array) -> Floats | JointMoments:
        """Discrete: a table with one axis for each target."""

    @abstractmethod
    def impute(self, rows: Array, *, robust: bool = True) -> Filled:
        """Fill each gap with its most probable state or its posterior mean."""

    @abstractmethod
    def anomalies(self, rows: Array, *, robust: bool = True) -> Floats:
        """The surprise of each reading given the rest of its row, in nats; NaN in the gaps."""

    @abstractmethod
    def most_probable(self, evidence: Array) -> Assignment:
        """The most probable row that agrees with the evidence."""

    @abstractmethod
    def sample(self, n: int, evidence: Array, rng: np.random.Generator) -> Array:
        """Draw `n` rows that agree with the evidence."""

    @abstractmethod
    def edges(self, tree: int | None = None) -> EdgeList:
        """The edges of all components, or of one."""

    def wild_readings(self, rows: Array) -> Indices:
        """(row, variable) of each reading whose influence a robust answer cuts."""
        return np.empty((0, 2), np.int32)

    def intervals(
        self, rows: Array, level: float, *, robust: bool = True, calibrated: bool = True
    ) -> Intervals:
        """Central intervals for each gap; an observed value is its own interval."""
        raise UnanswerableError("intervals needs a continuous model; use marginals on this one")

    def total(
        self, weights: Floats, evidence: Array, level: float, *, calibrated: bool = True
    ) -> Total:
        """The posterior of a sum of variables, with one weight for each variable."""
        raise UnanswerableError("total needs a continuous model; use joint or sample on this one")
