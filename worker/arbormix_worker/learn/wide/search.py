"""A network of bounded treewidth, from each variable's best neighbours in a pair scan.

1. Score sets of parents for each variable, in parallel (`choices`).
2. Order the variables so that each has a good set before it (`ordering`).
3. Add arcs with no regard to width (`growth`), to see which are wanted.
4. Find an elimination order that suits the most valuable of them (`elimination`).
5. Add arcs again, best first, refusing those that would widen a clique too far (`cliques`).

Each step is linear in the variables, but for a heap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices
from arbormix_worker.learn.wide.choices import Choices, join_choices, list_choices
from arbormix_worker.learn.wide.cliques import empty_cliques
from arbormix_worker.learn.wide.elimination import elimination_order
from arbormix_worker.learn.wide.growth import Arcs, Plan, grow
from arbormix_worker.learn.wide.limits import Limits
from arbormix_worker.learn.wide.ordering import anneal, earlier_candidates
from arbormix_worker.learn.wide.scoring import empty_family, list_rows
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import orient
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

CANDIDATES = 12
SCAN = Wanted(neighbours=CANDIDATES)
"""What a network needs of a scan. One that keeps more neighbours serves as well."""


class Start(NamedTuple):
    """Each variable's `candidates` for parents, padded with -1, and its `place` in a first order.

    A variable with one of the `anchors` gets that as its only parent, and is eliminated last.
    """

    candidates: Indices
    place: Floats
    anchors: Indices


def start_from(found: Found, n_variables: int) -> Start:
    owner, other, weight = found.neighbours
    by_merit = np.lexsort((other, -weight, owner))
    owner, other = owner[by_merit], other[by_merit]
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    kept = rank < CANDIDATES
    candidates = np.full((n_variables, CANDIDATES + 1), -1, np.int32)
    candidates[owner[kept], rank[kept]] = other[kept]
    # In a tight cluster the best neighbours never lead out of it, but the tree's edges do.
    parents, elimination = orient(found.forest, n_variables)
    candidates[:, -1] = np.where((candidates == parents).any(axis=1), -1, parents[:, 0])
    place = np.argsort(elimination[::-1]).astype(np.float64)
    return Start(candidates, place, np.full(n_variables, -1, np.int32))


def find_network(
    runner: Runner, sample: Sample, start: Pending[Start], limits: Limits
) -> Pending[Structure]:
    variables = range(sample.n_variables)
    with runner.step(0.6):
        seconds = 0.6 * network_seconds(sample, limits.width) / len(variables)
        choices = runner.map(_list_choices, variables, seconds, sample, start, limits)
    return runner.submit(assemble, sample, start, limits, choices)


def network_seconds(sample: Sample, width: int) -> float:
    """A rough time for `find_network` on one core."""
    n_rows = int(np.count_nonzero(sample.row_weights))
    return 2e-3 + sample.n_variables * (1e-4 + 3e-8 * min(width, 4) * n_rows)


def assemble(
    sample: Sample, start: Start, limits: Limits, parts: Sequence[Choices] = ()
) -> Structure:
    """Steps 2 to 5. With no choices, the order of `start` stands: several times quicker."""
    table, (candidates, place, anchors) = load_table(sample), start
    planned = np.zeros(len(place), np.int32)
    if parts:
        place, planned = anneal(join_choices(parts), candidates, place)
    plan = Plan(candidates, earlier_candidates(candidates, place), planned)
    rows = list_rows(table, np.ones(len(place), bool))
    family = empty_family(rows, limits.most_cells)
    wanted = grow(rows, family, plan, limits)
    elimination = elimination_order(*_moral_edges(wanted), anchors >= 0, rows.n_states, limits)
    elimination = elimination[np.argsort(anchors[elimination] >= 0, kind="stable")]
    cliques = empty_cliques(elimination, rows.n_states, limits.width)
    parents = grow(rows, family, plan, limits, cliques).parents
    np.copyto(parents[:, 0], anchors, where=anchors >= 0)
    return Structure(parents, elimination)


def _list_choices(variables: range, sample: Sample, start: Start, limits: Limits) -> list[Choices]:
    return [list_choices(load_table(sample), start.candidates, variables, limits)]


def _moral_edges(arcs: Arcs) -> tuple[Indices, Indices, Floats]:
    """The pairs within each family, each worth the gain of the parent that completes it."""
    families = np.column_stack([np.arange(len(arcs.parents), dtype=np.int32), arcs.parents])
    later, earlier = np.tril_indices(families.shape[1], -1)
    exists = families[:, later] >= 0
    return (
        families[:, earlier][exists],
        families[:, later][exists],
        arcs.gains[:, later - 1][exists],
    )
