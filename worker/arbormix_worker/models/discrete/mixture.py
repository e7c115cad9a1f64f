"""Mixtures of discrete networks, which share the tables of the families that they share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, softmax

from arbormix.errors import InvalidInputError, LimitError
from arbormix.variables import MISSING
from arbormix_worker.arrays import Array, Bools, Codes, Floats, Indices, Offsets, plain
from arbormix_worker.models.discrete.blocks import Blocks, find_blocks
from arbormix_worker.models.discrete.checks import check_mixture
from arbormix_worker.models.discrete.cliques import triangulate
from arbormix_worker.models.discrete.component import DiscreteComponent
from arbormix_worker.models.discrete.lookup import look_up, transposed
from arbormix_worker.models.discrete.plan import Plan
from arbormix_worker.models.discrete.pruning import cut_out, network_steps, patchwork_steps
from arbormix_worker.models.discrete.search import climb, fill_gaps
from arbormix_worker.models.discrete.tables import (
    Tables,
    lay_out,
    measure_information,
    normalise,
    offsets,
    runs,
)
from arbormix_worker.models.distribution import Assignment, EdgeList, Filled
from arbormix_worker.models.edges import check_tree, merge_arcs
from arbormix_worker.models.mixture import NEGLIGIBLE, Mixture, shares_of

MAX_JOINT_TARGETS = 20
MAX_JOINT_CELLS = 1 << 20
MAX_JOINT_STEPS = 1 << 31

FEWEST_TO_PRUNE = 1 << 13
MOST_KEPT = 0.2
"""With fewer variables, or more than this share of them kept, pruning costs more than it saves."""

_FEW_CELLS = 1 << 12
_SMOOTH = 1e-100
"""With this pseudocount or more, no evidence is impossible."""


class Network(NamedTuple):
    """One component's parents, padded with -1, and its tables in the order of the variables."""

    n_states: Indices
    parents: Indices
    start: Offsets
    probabilities: Floats

    def table(self, variable: int) -> Floats:
        """P(variable | parents), with an axis for each parent and then the variable's."""
        parents = self.parents[variable]
        cells = self.probabilities[self.start[variable] : self.start[variable + 1]]
        return cells.reshape(*self.n_states[parents[parents >= 0]], -1)


@dataclass(frozen=True, eq=False)
class DiscreteMixture(Mixture):
    """`steps[k]` lists network k's families, as tables of `counts`, in the order of elimination.

    With `block_of`, each block chooses among the networks by `weights`, and the whole patchwork
    is the mixture's only component. Steps then run from the highest block to the lowest.
    """

    layout: ClassVar[str] = "discrete"

    counts: Tables
    pseudocount: float
    steps: Indices
    weights: Floats
    block_of: Indices | None = None

    @property
    def n_states(self) -> Indices:
        return self.counts.n_states[:-1]

    @property
    def nbytes(self) -> int:
        # The counts are also kept as probabilities and as logarithms.
        held: list[Array] = [self.counts.start, self.counts.values, self.counts.values]
        if not self.counts.narrow:
            for component in self.components:
                held += [*component.plan.cliques[1:], component.plan.steps]
        return super().nbytes + sum(array.nbytes for array in held)

    def smoothed(self, pseudocount: float) -> Self:
        """The same counts with another pseudocount."""
        return replace(self, pseudocount=pseudocount)

    def reweighted(self, weights: Floats) -> Self:
        return replace(self, weights=weights)

    def network(self, k: int) -> Network:
        _, scopes, start, probabilities = self._families
        families = self.steps[k][np.argsort(scopes[self.steps[k], -1])]
        cells, own_start = runs(start, families)
        return Network(self.n_states, scopes[families, :-1], own_start, probabilities[cells])

    def to_arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = {
            "n_states": self.n_states,
            "scopes": self.counts.scopes,
            "counts": self.counts.values,
            "pseudocount": np.array([self.pseudocount], np.float64),
            "steps": self.steps,
            "weights": self.weights,
        }
        if self.block_of is not None:
            arrays["block_of"] = self.block_of.astype(np.int32)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        own = {name: plain(array) for name, array in arrays.items()}
        n_states, scopes = np.append(own["n_states"], 1).astype(np.int32), own["scopes"]
        counts = Tables(n_states, scopes, lay_out(n_states, scopes), own["counts"])
        pseudocount = float(own["pseudocount"][0])
        return cls(counts, pseudocount, own["steps"], own["weights"], own.get("block_of"))

    @classmethod
    def check_arrays(
        cls, arrays: Mapping[str, Array], n_variables: int, n_states: Indices | None
    ) -> None:
        check_mixture(arrays, n_states)

    @cached_property
    def components(self) -> Sequence[DiscreteComponent]:
        if self.block_of is not None:
            return [self._component(self.steps, self.weights)]
        return [self._component(steps[None], np.ones(1)) for steps in self.steps]

    @property
    def component_weights(self) -> Floats:
        return self.weights if self.block_of is None else np.ones(1)

    def gaps(self, rows: Codes) -> Bools:
        return np.equal(rows, MISSING)

    def component_log_likelihoods(self, rows: Codes) -> Floats:
        if rows.max(initial=0) < MISSING:
            return self._look_up(rows)
        complete = rows.max(axis=1) < MISSING
        result = np.empty((len(self.component_weights), len(rows)))
        result[:, ~complete] = super().component_log_likelihoods(rows[~complete])
        if complete.any():
            result[:, complete] = self._look_up(rows[complete])
        return result

    def log_likelihood(self, rows: Codes) -> Floats:
        if self._is_small(rows) and rows.max(initial=0) == MISSING:
            return self._whole.log_likelihood(rows)
        return super().log_likelihood(rows)

    def marginals(self, evidence: Codes, targets: Indices | None = None) -> Floats:
        return self._pruned(DiscreteMixture._marginals, evidence, targets)

    def joint(self, targets: Indices, evidence: Codes) -> Floats:
        return self._pruned(DiscreteMixture._joint, evidence, targets)

    def impute(self, rows: Codes, *, robust: bool = True) -> Filled:
        filled = np.array(rows, order="C")
        for piece in self.pieces(len(rows), int(self._first[-1])):
            fill_gaps(filled[piece], self._posterior(rows[piece], piece.start), self._first)
        return Filled(filled)

    def anomalies(self, rows: Codes, *, robust: bool = True) -> Floats:
        # Rounding can leave a certain reading just below zero.
        return np.maximum(super().anomalies(rows), 0.0)

    def most_probable(self, evidence: Codes) -> Assignment:
        found = super().most_probable(evidence)
        if found.exact and len(self.components) == len(self.weights):
            return found
        starts = np.array([found.row, *self.impute(evidence[None]).rows])
        return climb(starts, evidence, self._first, self._odds, self.log_likelihood)

    def edges(self, tree: int | None = None) -> EdgeList:
        scopes = self.counts.scopes
        wanted = np.full(len(scopes), tree is None)
        if tree is not None:
            check_tree(tree, len(self.steps))
            wanted[self.steps[tree]] = True
        support = np.zeros(len(scopes))
        for steps, weight in zip(self.steps, self.weights, strict=True):
            support[steps] += weight
        information = np.empty(scopes[:, :-1].shape)
        measure_information(self.counts, np.empty((self.n_states.max() + 1,) * 2), information)
        family, _ = arcs = np.nonzero(scopes[:, :-1] >= 0)
        return merge_arcs(
            scopes[arcs], scopes[family, -1], information[arcs], support[family], wanted[family]
        )

    @cached_property
    def _families(self) -> Tables:
        probabilities = np.empty_like(self.counts.values)
        normalise(self.counts, float(self.pseudocount), probabilities)
        return self.counts._replace(values=probabilities)

    @cached_property
    def _log_families(self) -> Tables:
        with np.errstate(divide="ignore"):
            return self._families._replace(values=np.log(self._families.values))

    @cached_property
    def _first(self) -> Offsets:
        return offsets(self.n_states)

    @cached_property
    def _blocks(self) -> Blocks:
        return find_blocks(self.counts, self.steps[0], self.block_of)

    @cached_property
    def _largest_family(self) -> int:
        return int(np.diff(self.counts.start).max())

    @cached_property
    def _whole(self) -> DiscreteComponent:
        """All the trees as the choices of one block, which one call of a kernel goes through."""
        return self._component(self.steps, self.weights)

    def _is_small(self, rows: Codes) -> bool:
        """Whether a call for each tree would cost as much as the work in it."""
        return self.counts.narrow and rows.size <= _FEW_CELLS

    def _component(self, steps: Indices, weights: Floats) -> DiscreteComponent:
        cliques, largest = self._families, self._largest_family
        if not cliques.narrow:
            cliques, steps = triangulate(cliques, steps, len(self.steps))
            largest = int(np.diff(cliques.start).max())
        return DiscreteComponent(Plan(cliques, largest, self._blocks, steps, weights, self._first))

    def _pruned(
        self, ask: Callable[..., Floats], evidence: Codes, targets: Indices | None
    ) -> Floats:
        """`ask(model, evidence, targets)`, of only the ancestors of those where they are few."""
        if targets is None or len(evidence) < FEWEST_TO_PRUNE or not len(targets):
            return ask(self, evidence, targets)
        wanted = np.append(np.flatnonzero(evidence != MISSING), targets).astype(np.int32)
        questions = []
        for k in range(len(self.component_weights)):
            if self.block_of is None:
                steps = network_steps(self.counts, self.steps[k], wanted)
            else:
                steps = patchwork_steps(self._blocks, self.steps, wanted)
            if steps.shape[1] > MOST_KEPT * len(evidence):
                return ask(self, evidence, targets)
            kept, counts, steps = cut_out(self.counts, steps)
            choices = (
                (np.ones(1),) if self.block_of is None else (self.weights, self.block_of[kept])
            )
            part = DiscreteMixture(counts, self.pseudocount, steps, *choices)
            questions.append((part, evidence[kept], np.searchsorted(kept, targets).astype("i4")))
        scores = np.array([part.log_likelihood(given[None]) for part, given, _ in questions])
        shares = shares_of(scores + self._log_weights[:, None])[:, 0]
        terms = (shares[k] * ask(*questions[k]) for k in np.flatnonzero(shares > NEGLIGIBLE))
        return sum(terms, start=np.zeros(()))

    def _marginals(self, evidence: Codes, targets: Indices | None) -> Floats:
        probabilities: Floats = self._posterior(evidence[None])[0]
        (observed,) = np.nonzero(evidence != MISSING)
        probabilities[np.repeat(evidence != MISSING, self.n_states)] = 0.0
        probabilities[self._first[observed] + evidence[observed]] = 1.0
        return probabilities if targets is None else probabilities[runs(self._first, targets)[0]]

    def _joint(self, evidence: Codes, targets: Indices) -> Floats:
        """Each cell is one more row of evidence, scored by the components that still count."""
        shape = self.n_states[targets].tolist()
        shares = self.responsibilities(evidence[None])[:, 0]
        (live,) = np.nonzero(shares > NEGLIGIBLE)
        _check_joint(targets, shape, len(live) * self.steps.size // len(shares))
        states = np.indices(shape, np.uint8).reshape(len(shape), math.prod(shape)).T
        known = evidence[targets]
        (cells,) = np.nonzero(((states == known) | (known == MISSING)).all(axis=1))
        table = np.zeros(len(states))
        for k in live.tolist():
            log_joint = np.empty(len(cells))
            for piece in self.pieces(len(cells), len(evidence) // 8):
                rows = np.tile(evidence, (len(cells[piece]), 1))
                rows[:, targets] = states[cells[piece]]
                log_joint[piece] = self.components[k].log_likelihood(rows)
            table[cells] += shares[k] * softmax(log_joint)
        return table.reshape(shape)

    def _posterior(self, rows: Codes, first_row: int | None = None) -> Floats:
        """(rows, all states), where only the states of unobserved variables mean anything."""
        if self._is_small(rows) and self.pseudocount >= _SMOOTH:
            return self._whole.conditionals(rows)
        return self.average(rows, lambda k, held: self.components[k].conditionals(held), first_row)

    def _odds(self, row: Codes) -> Floats:
        """By state: P(the complete `row` with its variable changed to it) / P(`row`)."""

        def in_component(k: int, rows: Codes) -> Floats:
            conditionals = self.components[k].conditionals(rows)
            current = np.maximum(conditionals[0, self._first[:-1] + row], 1e-200)
            odds: Floats = conditionals / np.repeat(current, self.n_states)
            return odds

        return self.average(row[None], in_component).ravel()

    def _look_up(self, rows: Codes) -> Floats:
        columns, bounds = transposed(rows), self._blocks.bounds
        if self.block_of is None:
            return look_up(self._log_families, self._largest_family, self.steps, bounds, columns)[
                :, 0
            ]
        result = np.zeros((1, len(rows)))
        with np.errstate(divide="ignore"):
            log_weights = np.log(self.weights)[:, None, None]
        for piece in self.pieces(len(bounds) - 1, len(rows) * len(self.steps)):
            some_bounds = bounds[piece.start : piece.stop + 1]
            sums = look_up(
                self._log_families, self._largest_family, self.steps, some_bounds, columns
            )
            result += logsumexp(sums + log_weights, axis=0).sum(axis=0)
        return result


def _check_joint(targets: Indices, shape: list[int], steps_a_cell: int) -> None:
    if len(np.unique(targets)) < len(targets):
        raise InvalidInputError("the targets of a joint table must all differ")
    most = max(1, min(MAX_JOINT_CELLS, MAX_JOINT_STEPS // steps_a_cell))
    if len(shape) > MAX_JOINT_TARGETS or math.prod(shape) > most:
        raise LimitError(
            f"the joint table of these {len(shape)} targets is too large: this model affords "
            f"{most:,} cells and {MAX_JOINT_TARGETS} targets; take fewer targets, "
            "or use sample or most_probable"
        )
