"""Where the nodes of a forest go: a column for each depth, and rows that never collide."""

from collections.abc import Sequence

Places = dict[int, tuple[int, float]]


def arrange(parents: Sequence[int | None]) -> list[tuple[int, float]]:
    """The column and row of each node. Rows in one column differ by 1 at least, and start at 0."""
    children: dict[int | None, list[int]] = {}
    for node, parent in enumerate(parents):
        children.setdefault(parent, []).append(node)

    def below(parent: int | None, column: int) -> Places:
        """The subtrees of a parent's children, each as close under the last as it can be."""
        places: Places = {}
        floor: dict[int, float] = {}
        for child in children.get(parent, []):
            subtree = below(child, column + 1)
            rows = [subtree[each][1] for each in children.get(child, [])] or [0]
            subtree[child] = column, (rows[0] + rows[-1]) / 2
            needs = [floor[depth] + 1 - row for depth, row in subtree.values() if depth in floor]
            shift = max(needs, default=0)
            for node, (depth, row) in subtree.items():
                places[node] = depth, row + shift
                floor[depth] = max(floor.get(depth, row + shift), row + shift)
        return places

    places = below(None, 0)
    top = min(row for _, row in places.values())
    return [(places[node][0], places[node][1] - top) for node in range(len(parents))]
