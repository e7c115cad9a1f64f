"""A forest laid out as a line, to tell quickly which new edges cannot enter it.

An edge that is lighter than every edge on the forest's path between its ends is in no heaviest
forest. The weight of the lightest edge on that path is the pair's bottleneck.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Bools, Floats, Indices, Offsets
from arbormix_worker.compiled import kernel, lean
from arbormix_worker.pairs.forests import Edges, find_root


class Chain(NamedTuple):
    """The bottleneck of two nodes is the least of the `links` between their places in `order`.

    `links[i]` joins `order[i]` to `order[i + 1]`; 0 stands between trees, and at the end.
    """

    order: Indices
    links: Floats


def chain_of(forest: Edges, n_nodes: int) -> Chain:
    return Chain(*_link(forest, np.argsort(-forest.weight), n_nodes))


def restrict(chain: Chain, nodes: Indices) -> Chain:
    """The chain of some nodes alone, each renamed to its position in `nodes`."""
    renamed = np.full(len(chain.order), -1, np.int32)
    renamed[nodes] = np.arange(len(nodes), dtype=np.int32)
    order = renamed[chain.order]
    places = np.flatnonzero(order >= 0)
    return Chain(order[places], np.minimum.reduceat(chain.links, places))


@kernel
def _link(forest: Edges, heaviest_first: Offsets, n_nodes: int) -> tuple[Indices, Floats]:
    """Join the lines of two trees end to end at each edge, as Kruskal's algorithm meets it."""
    leader = np.empty(n_nodes, np.int32)
    last = np.empty(n_nodes, np.int32)
    following = np.empty(n_nodes, np.int32)
    for node in range(n_nodes):
        leader[node] = last[node] = node
    size = np.zeros(n_nodes, np.int32)
    link_after = np.zeros(n_nodes)
    for edge in heaviest_first:
        front, back = find_root(leader, forest.first[edge]), find_root(leader, forest.second[edge])
        if size[front] < size[back]:
            front, back = back, front
        following[last[front]], link_after[last[front]] = back, forest.weight[edge]
        leader[back], last[front] = front, last[back]
        size[front] += size[back] + 1
    order, links = np.empty(n_nodes, np.int32), np.empty(n_nodes)
    place = 0
    for root in range(n_nodes):
        node = root
        for _ in range(size[root] + 1 if leader[root] == root else 0):
            order[place], links[place] = node, link_after[node]
            node = following[node]
            place += 1
    return order, links


@lean
def bottlenecks_to_hub(chain: Chain, in_focus: Bools, reach: Floats) -> None:
    """Set `reach` to each node's bottleneck to one hub, chosen among the nodes in focus.

    The bottleneck of any pair is then at least the lesser of its two reaches. That bound is best
    for nodes near the hub, so the hub is the first node of the heaviest tree in focus.
    """
    hub, strongest, previous, link = -1, -1.0, -1, 0.0
    for place in range(len(chain.order)):
        if in_focus[chain.order[place]]:
            if link > strongest:
                hub, strongest = place if previous < 0 else previous, link
            previous, link = place, np.inf
        link = min(link, chain.links[place]) if previous >= 0 else 0.0
    bottleneck = np.inf
    for place in range(hub, len(chain.order)):
        reach[chain.order[place]] = bottleneck
        bottleneck = min(bottleneck, chain.links[place])
    bottleneck = np.inf
    for place in range(hub - 1, -1, -1):
        bottleneck = min(bottleneck, chain.links[place])
        reach[chain.order[place]] = bottleneck
