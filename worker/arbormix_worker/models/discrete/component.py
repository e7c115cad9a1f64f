"""One network, or one patchwork of networks, as a component of a mixture."""

import numpy as np
from scipy.special import softmax

from arbormix.variables import MISSING
from arbormix_worker.arrays import Codes, Floats, Indices
from arbormix_worker.models.discrete.collect import Messages, Plan, allocate, log_evidence
from arbormix_worker.models.discrete.distribute import explain
from arbormix_worker.models.discrete.draw import draw
from arbormix_worker.models.discrete.lookup import transposed

_UNWANTED = np.empty((0, 0))


class DiscreteComponent:
    """Allocates what the kernels need for each query, so that threads can share a component."""

    def __init__(self, plan: Plan, largest_clique: int) -> None:
        self._plan = plan
        self._largest_clique = largest_clique

    def log_likelihood(self, rows: Codes) -> Floats:
        result = np.empty(len(rows))
        log_evidence(self._plan, self._messages(), _plain(rows), result)
        return result

    def conditionals(self, rows: Codes) -> Floats:
        """(rows, all states): each variable's distribution given the rest of its row."""
        result = np.empty((len(rows), self._plan.first[-1]))
        self._explain(rows, result, _UNWANTED)
        return result

    def leave_one_out(self, rows: Codes) -> Floats:
        result = np.empty(rows.shape)
        self._explain(rows, _UNWANTED, result)
        return result

    def joint(self, targets: Indices, states: Codes, evidence: Codes) -> Floats:
        """The probability, given the evidence, that the targets take each line of `states`."""
        known = evidence[targets]
        log_joint = np.full(len(states), -np.inf)
        row = evidence.copy()
        for line in np.flatnonzero(((states == known) | (known == MISSING)).all(axis=1)):
            row[targets] = states[line]
            log_joint[line] = self.log_likelihood(row[None])[0]
        probabilities: Floats = softmax(log_joint)
        return probabilities

    def mode(self, evidence: Codes) -> Codes:
        """In a patchwork, the row of the most probable pair of a row and the blocks' choices."""
        return self._draw(1, evidence, np.random.default_rng(0), maximise=True).ravel()

    def sample(self, n: int, evidence: Codes, rng: np.random.Generator) -> Codes:
        return self._draw(n, evidence, rng, maximise=False)

    def _messages(self) -> Messages:
        return allocate(self._plan, self._largest_clique)

    def _explain(self, rows: Codes, conditionals: Floats, left_out: Floats) -> None:
        messages = self._messages()
        beliefs = np.empty_like(messages.by_state)
        explain(self._plan, messages, _plain(rows), beliefs, conditionals, left_out)

    def _draw(self, n: int, evidence: Codes, rng: np.random.Generator, *, maximise: bool) -> Codes:
        messages = self._messages()
        thresholds = np.empty(max(self._largest_clique, messages.offers.size))
        scratch = np.empty((3, n), np.uint32)
        columns = np.zeros((len(evidence) + 1, n), np.uint8)
        draw(self._plan, messages, _plain(evidence), maximise, rng, thresholds, scratch, columns)
        return transposed(columns[:-1])


def _plain(codes: Codes) -> Codes:
    """Other layouts, and read-only arrays, would each have the kernels compiled again."""
    return np.require(codes, requirements="CW")
