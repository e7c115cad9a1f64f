"""Where the nodes of a forest go: a column for each depth, and heights that never collide."""

from collections.abc import Sequence

Place = tuple[int, float]
"""A node's column, and the height of its middle."""


def arrange(parents: Sequence[int | None], heights: Sequence[float]) -> list[Place]:
    """Each parent is level with the middle of its children. The top of the highest node is 0."""
    children: dict[int | None, list[int]] = {}
    for node, parent in enumerate(parents):
        children.setdefault(parent, []).append(node)

    def below(parent: int | None, column: int) -> dict[int, Place]:
        """The subtrees of a parent's children, each as close under the last as it can be."""
        places: dict[int, Place] = {}
        for child in children.get(parent, []):
            subtree = below(child, column + 1)
            middles = [subtree[each][1] for each in children.get(child, [])] or [0]
            subtree[child] = column, (middles[0] + middles[-1]) / 2
            # Within a column, nodes are placed from the top down, so the last one is the floor.
            floor = {depth: y + heights[node] / 2 for node, (depth, y) in places.items()}
            overlaps = [
                floor[depth] - (y - heights[node] / 2)
                for node, (depth, y) in subtree.items()
                if depth in floor
            ]
            shift = max(overlaps, default=0)
            places |= {node: (depth, y + shift) for node, (depth, y) in subtree.items()}
        return places

    places = below(None, 0)
    top = min(y - heights[node] / 2 for node, (_, y) in places.items())
    return [(places[node][0], places[node][1] - top) for node in range(len(parents))]
