"""The query behind the console's tree and `Model.plot`."""

import threading
from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from arbormix import neighbourhood
from arbormix.coding import Coder
from arbormix.errors import LimitError
from arbormix.neighbourhood import Link, Node
from arbormix.wire import Message
from arbormix_service.console.graph import Graph, Reached
from arbormix_service.console.posteriors import Beliefs
from arbormix_service.console.tree import draw_tree
from arbormix_service.queries.base import Document, OnTargets
from arbormix_service.queries.given import Given
from arbormix_worker.arrays import Indices
from arbormix_worker.models.model import Model

MOST_NODES = 200
LISTED_EDGES = 8

_KEPT_INDEXES = 2
_indexes: WeakKeyDictionary[Coder, tuple[Graph, Beliefs]] = WeakKeyDictionary()
"""A coder lives as long as its model is in the cache, and so an index goes with its model."""
_indexing = threading.Lock()


class Neighbourhood(OnTargets):
    """The tree around the targets, with posteriors, and its picture.

    Without targets, it is around a variable with many strong branches.
    """

    path, reply = "neighbourhood", neighbourhood.Neighbourhood
    searches = True
    size: int = Field(16, ge=1, le=MOST_NODES, description="The most variables")
    depth: int = Field(4, ge=0, le=MOST_NODES, description="The most edges from a target")

    def pieces(self, model: Model, given: Given) -> Iterator[Message]:
        targets, evidence = given.targets(), given.evidence()
        if targets is not None and len(targets) > MOST_NODES:
            raise LimitError(f"a neighbourhood is around at most {MOST_NODES} variables")
        graph, beliefs = _index_of(model, given.coder)
        centres = [graph.hub] if targets is None else targets.tolist()
        walk = graph.walk(centres, self.size, self.depth)
        shown = np.sort(np.array([step.variable for step in walk], np.int32))
        fields = dict(zip(shown.tolist(), beliefs.fields(evidence, shown), strict=True))
        observed = ~given.coder.gaps(evidence)
        nodes = [
            Node(
                observed=bool(observed[step.variable]),
                **_place(model, graph, step, shown),
                **fields[step.variable],
            )
            for step in walk
        ]
        picture = draw_tree(nodes, given=bool(observed.any()))
        yield neighbourhood.Neighbourhood(nodes=nodes, picture=picture).model_dump()

    def present(self, coder: Coder, reply: Message) -> Document:
        return reply


def _index_of(model: Model, coder: Coder) -> tuple[Graph, Beliefs]:
    if index := _indexes.get(coder):
        return index
    with _indexing:
        if coder not in _indexes:
            for older in list(_indexes)[::-1][_KEPT_INDEXES - 1 :]:
                del _indexes[older]
            graph = Graph(model.distribution.edges(), len(model.variables))
            _indexes[coder] = graph, Beliefs(model, coder.blank(1)[0])
        return _indexes[coder]


def _place(model: Model, graph: Graph, step: Reached, shown: Indices) -> Message:
    """The fields of a node that say where it is in the graph."""
    names, edges = model.variables.names, graph.edges_of(step.variable)
    listed = edges[(np.arange(len(edges)) < LISTED_EDGES) | (edges == step.edge)]
    branches = graph.across(graph.branches_of(step.variable), step.variable)
    return {
        "variable": names[step.variable],
        "parent": step.parent,
        "n_beyond": int(np.isin(branches, shown, invert=True).sum()),
        "n_edges": len(edges),
        "edges": [
            Link(
                variable=names[other],
                weight=graph.edges.weight[edge],
                support=graph.edges.support[edge],
            )
            for edge, other in zip(listed, graph.across(listed, step.variable), strict=True)
        ],
    }
