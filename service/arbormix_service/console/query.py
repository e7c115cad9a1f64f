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
from arbormix_service.console.posteriors import beliefs
from arbormix_service.console.tree import draw_tree
from arbormix_service.queries.base import Document, OnTargets
from arbormix_service.queries.given import Given
from arbormix_worker.models.model import Model

MOST_NODES = 200
LISTED_EDGES = 8

_KEPT_GRAPHS = 2
_graphs: WeakKeyDictionary[Coder, Graph] = WeakKeyDictionary()
"""A coder lives as long as its model is in the cache, and so its graph goes with the model."""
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
        graph = _graph_of(model, given.coder)
        centres = [graph.hub] if targets is None else targets.tolist()
        walk = graph.walk(centres, self.size, self.depth)
        shown = np.sort(np.array([step.variable for step in walk], np.int32))
        believed = beliefs(model.distribution, given.coder, evidence, shown)
        fields = dict(zip(shown.tolist(), believed, strict=True))
        nodes = [
            Node(**_place(model, graph, step, list(fields)), **fields[step.variable])
            for step in walk
        ]
        picture = draw_tree(nodes, given=not given.coder.gaps(evidence).all())
        yield neighbourhood.Neighbourhood(nodes=nodes, picture=picture).model_dump()

    def present(self, coder: Coder, reply: Message) -> Document:
        return reply


def _graph_of(model: Model, coder: Coder) -> Graph:
    if (graph := _graphs.get(coder)) is not None:
        return graph
    with _indexing:
        if (graph := _graphs.get(coder)) is None:
            for older in list(_graphs)[::-1][_KEPT_GRAPHS - 1 :]:
                del _graphs[older]
            graph = _graphs[coder] = Graph(model.distribution.edges(), len(model.variables))
        return graph


def _place(model: Model, graph: Graph, step: Reached, shown: list[int]) -> Message:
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
