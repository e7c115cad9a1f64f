"""What all mixtures do alike, whatever their components are: reweighting by the evidence."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np

from arbormix.errors import ImpossibleEvidenceError
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.models.distribution import Assignment, Distribution

PIECE_VALUES = 1 << 22
"""Rows are worked in pieces that make about this many numbers."""

NEGLIGIBLE = 1e-20
"""A component of lower posterior weight changes no average by as much as rounding does."""

_SEARCH_CELLS = 1 << 28
_FEWEST_STARTS = 8
_CELLS_A_THREAD = 1 << 20
_MOST_THREADS = min(os.cpu_count() or 1, 4)


class Component(Protocol):
    """One distribution of a mixture. Only `mode` and `sample` need possible evidence."""

    def log_likelihood(self, rows: Array) -> Floats:
        """The log-probability of each row's observed values."""

    def leave_one_out(self, rows: Array) -> Floats:
        """Shaped like `rows`: the log-probability of each row without each of its values."""

    def mode(self, evidence: Array) -> Array:
        """The most probable row that agrees with the evidence."""

    def sample(self, n: int, evidence: Array, rng: np.random.Generator) -> Array:
        """Draw `n` rows that agree with the evidence."""


class Mixture(Distribution):
    """A weighted sum of components. A subclass adds the queries that depend on their kind."""

    @property
    @abstractmethod
    def components(self) -> Sequence[Component]: ...

    @property
    @abstractmethod
    def component_weights(self) -> Floats: ...

    @abstractmethod
    def gaps(self, rows: Array) -> Array:
        """Where `rows` is unobserved."""

    def component_log_likelihoods(self, rows: Array) -> Floats:
        """(components, rows): each component's own log-probability of each row."""
        parts = self.components
        threads = min(_MOST_THREADS, len(parts), len(parts) * rows.size // _CELLS_A_THREAD)
        if threads < 2:
            return np.array([component.log_likelihood(rows) for component in parts])
        with ThreadPoolExecutor(threads) as pool:
            return np.array(list(pool.map(lambda component: component.log_likelihood(rows), parts)))

    def log_likelihood(self, rows: Array) -> Floats:
        result = np.empty(len(rows))
        for piece in self.pieces(len(rows), rows.shape[1] // 8):
            result[piece] = np.logaddexp.reduce(self._log_joint(rows[piece]))
        return result

    def responsibilities(self, rows: Array, first_row: int | None = None) -> Floats:
        """(components, rows): the weights given each row. Refusals count from `first_row`."""
        return shares_of(self._log_joint(rows), first_row)

    def average(
        self, rows: Array, answer: Callable[[int, Array], Floats], first_row: int | None = None
    ) -> Floats:
        """The posterior mean over components k of `answer(k, rows)`, which has a line a row."""
        result = None
        for k, shares in enumerate(self.responsibilities(rows, first_row)):
            (held,) = np.nonzero(shares > NEGLIGIBLE)
            if len(held):
                term = answer(k, rows[held])
                if result is None:
                    result = np.zeros((len(rows), term.shape[1]))
                term *= shares[held, None]
                result[held if len(held) < len(rows) else ...] += term
        assert result is not None
        return result

    def anomalies(self, rows: Array, *, robust: bool = True) -> Floats:
        surprise = np.empty(rows.shape)
        for piece in self.pieces(*rows.shape):
            whole = self.log_likelihood(rows[piece])
            _require_possible(whole, piece.start)
            # A component that one reading rules out still counts once that reading is left out.
            terms = (
                component.leave_one_out(rows[piece]) + log_weight
                for component, log_weight in zip(self.components, self._log_weights, strict=True)
            )
            rest = next(terms)
            for term in terms:
                np.logaddexp(rest, term, out=rest)
            surprise[piece] = np.where(self.gaps(rows[piece]), np.nan, rest - whole[:, None])
        return surprise

    def sample(self, n: int, evidence: Array, rng: np.random.Generator) -> Array:
        shares = self.responsibilities(evidence[None])[:, 0]
        if len(shares) == 1:
            return self.components[0].sample(n, evidence, rng)
        drawn = rng.choice(len(shares), n, p=shares)
        rows = np.empty((n, len(evidence)), evidence.dtype)
        for k, count in zip(*np.unique(drawn, return_counts=True), strict=True):
            rows[drawn == k] = self.components[k].sample(int(count), evidence, rng)
        return rows

    def most_probable(self, evidence: Array) -> Assignment:
        """The best, on the whole mixture, of the modes of the likeliest components."""
        log_joint = self._log_joint(evidence[None])
        _require_possible(log_joint.max(axis=0), None)
        # Each mode is scored by every component, so a large mixture can afford only a few.
        starts = max(_FEWEST_STARTS, _SEARCH_CELLS // (len(log_joint) * len(evidence)))
        likeliest = np.argsort(-log_joint[:, 0], kind="stable")[:starts]
        possible = likeliest[log_joint[likeliest, 0] > -np.inf]
        modes = np.array([self.components[k].mode(evidence) for k in possible])
        scores = self.log_likelihood(modes)
        best = scores.argmax()
        return Assignment(modes[best], float(scores[best]), exact=len(possible) == 1)

    def pieces(self, n_rows: int, values_a_row: int) -> Iterator[slice]:
        """Runs of rows that are short enough to be worked at once."""
        length = max(1, PIECE_VALUES // (values_a_row + len(self.component_weights)))
        return (slice(start, start + length) for start in range(0, n_rows, length))

    @property
    def _log_weights(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.component_weights)

    def _log_joint(self, rows: Array) -> Floats:
        return self.component_log_likelihoods(rows) + self._log_weights[:, None]


def shares_of(log_joint: Floats, first_row: int | None = None) -> Floats:
    """Posterior weights, from the (components, rows) log-probabilities of a component and a row."""
    best = log_joint.max(axis=0)
    _require_possible(best, first_row)
    shares: Floats = np.exp(log_joint - best)
    shares /= shares.sum(axis=0)
    return shares


def _require_possible(log_probabilities: Floats, first_row: int | None) -> None:
    (impossible,) = np.nonzero(log_probabilities == -np.inf)
    if len(impossible):
        subject = "the evidence" if first_row is None else f"row {first_row + impossible[0]}"
        raise ImpossibleEvidenceError(
            f"{subject} is impossible: the model gives it probability zero; "
            "leave out a value, or learn with a pseudocount above 0"
        )
