"""The pair scorer, which is all that learners know of a table's values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol, Self

from arbormix_worker.arrays import Floats, Indices, Offsets
from arbormix_worker.pairs.sieve import Sieve


class Columns(Protocol):
    """Some variables of a scorer, laid out in `order` so that others can sweep across them."""

    order: Indices

    def sweep(self, variables: Indices, stops: Offsets, sieve: Sieve) -> None:
        """Pour into the sieve the pairs of each `variables[i]` with `order[:stops[i]]`."""


class Scorer(ABC):
    """Weighs pairs of variables: mutual information times the rows where both are present.

    A pair's weight is the same to the last bit in either order, in a sweep or alone, and whatever
    other variables the scorer holds.
    """

    n_seen: Indices
    """How many of each variable's states occur. A continuous variable that varies counts as 2."""

    @abstractmethod
    def score(self, first: Indices, second: Indices) -> Floats:
        """The weights of the pairs (first[i], second[i])."""

    @abstractmethod
    def columns(self, variables: Indices) -> Columns: ...


class Block(ABC):
    """All rows of some variables, in the form from which scorers are quickest to make."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @classmethod
    @abstractmethod
    def concatenate(cls, blocks: Sequence[Self]) -> Self: ...

    @abstractmethod
    def scorer(self, row_weights: Floats | None) -> Scorer:
        """A row of weight w counts as w rows."""
