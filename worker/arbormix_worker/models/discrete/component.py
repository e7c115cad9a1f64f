"""One network, or one patchwork of networks, as a component of a mixture."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Codes, Floats, plain
from arbormix_worker.models.discrete.collect import log_evidence
from arbormix_worker.models.discrete.distribute import explain
from arbormix_worker.models.discrete.draw import Draws, draw
from arbormix_worker.models.discrete.lookup import transposed
from arbormix_worker.models.discrete.plan import Plan, allocate

_UNWANTED = np.empty((0, 0))


class DiscreteComponent(NamedTuple):
    plan: Plan

    def log_likelihood(self, rows: Codes) -> Floats:
        result = np.empty(len(rows))
        log_evidence(self.plan, allocate(self.plan, len(rows)), plain(rows), result)
        return result

    def conditionals(self, rows: Codes) -> Floats:
        """(rows, all states): each variable's distribution given the rest of its row."""
        result = np.empty((len(rows), self.plan.first[-1]))
        explain(self.plan, allocate(self.plan, len(rows)), plain(rows), result, _UNWANTED)
        return result

    def leave_one_out(self, rows: Codes) -> Floats:
        result = np.empty(rows.shape)
        explain(self.plan, allocate(self.plan, len(rows)), plain(rows), _UNWANTED, result)
        return result

    def mode(self, evidence: Codes) -> Codes:
        """In a patchwork, the row of the most probable pair of a row and the blocks' choices."""
        return self._draw(1, evidence, np.random.default_rng(0), maximise=True).ravel()

    def sample(self, n: int, evidence: Codes, rng: np.random.Generator) -> Codes:
        return self._draw(n, evidence, rng, maximise=False)

    def _draw(self, n: int, evidence: Codes, rng: np.random.Generator, *, maximise: bool) -> Codes:
        messages = allocate(self.plan, 1)
        columns = np.zeros((len(evidence) + 1, n), np.uint8)
        thresholds = np.empty(max(len(messages.passing), len(messages.offers)))
        draws = Draws(columns, maximise, thresholds, *np.empty((3, n), np.uint32))
        draw(self.plan, messages, plain(evidence[None]), draws, rng)
        return transposed(columns[:-1])
