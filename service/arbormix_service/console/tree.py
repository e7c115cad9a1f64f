"""The picture of a neighbourhood: cards from left to right, joined by their edges."""

from collections.abc import Iterator, Sequence

from arbormix.neighbourhood import LEVEL, Link, Node
from arbormix.pictures import marks
from arbormix.pictures.marks import Box, Curve, Mark, Picture, Text, percent, text_width
from arbormix_service.console.cards import Card, card_height, card_width
from arbormix_service.console.layout import arrange

_MARGIN, _GUTTER, _GAP, _TAG, _LINE = 16, 66, 18, 34, 16
_LEAST_SUPPORT = 0.2
"""An edge outside the tree is drawn if it has this support, and its ends are a column apart."""


def draw_tree(nodes: Sequence[Node], *, given: bool) -> Picture:
    width = card_width(nodes)
    places = arrange([node.parent for node in nodes], [card_height(node) + _GAP for node in nodes])
    cards = [
        Card(
            nodes[index],
            index,
            x=_MARGIN + column * (width + _GUTTER),
            middle=_MARGIN / 2 + middle,
            width=width,
            given=given,
        )
        for index, (column, middle) in enumerate(places)
    ]
    branches = list(_branches(cards))
    drawn: list[Mark] = list(_further_edges(cards))
    unanimous = all(link.support > 1 - 1e-9 for _, _, link in branches)
    legend = _legend(nodes, given=given, unanimous=unanimous, dashes=bool(drawn))
    for parent, child, link in branches:
        drawn.append(_branch(parent, child, link.support))
    for _, child, link in branches:
        drawn += _tag(child, _nats(link.weight) if unanimous else percent(link.support))
    for card in cards:
        drawn += [*card.marks(), *_stub(card)]
    bottom = max(card.top + card_height(card.node) for card in cards) + _GAP / 2
    for line, text in enumerate(legend, 1):
        drawn.append(Text(x=_MARGIN, y=bottom + line * _LINE, text=text, fill=marks.MUTED))
    rights = [card.right + 8 for card in cards] + [text_width(text, 11) for text in legend]
    return Picture(
        title=f"The tree around {nodes[0].variable}",
        width=round(max(rights)) + _MARGIN,
        height=bottom + len(legend) * _LINE + _MARGIN,
        marks=drawn,
        spots=[spot for card in cards for spot in card.spots()],
    )


def _branches(cards: Sequence[Card]) -> Iterator[tuple[Card, Card, Link]]:
    for child in cards:
        if child.node.parent is not None:
            parent = cards[child.node.parent]
            (link,) = (each for each in child.node.edges if each.variable == parent.node.variable)
            yield parent, child, link


def _further_edges(cards: Sequence[Card]) -> Iterator[Curve]:
    """One that spanned more columns would pass behind other cards, and seem to join them."""
    card_of = {card.node.variable: card for card in cards}
    done = {frozenset((card.index, card.node.parent)) for card in cards}
    for card in cards:
        for link in card.node.edges:
            if link.support < _LEAST_SUPPORT or (other := card_of.get(link.variable)) is None:
                continue
            left, right = sorted((card, other), key=lambda each: each.x)
            pair = frozenset((card.index, other.index))
            if pair not in done and right.x - left.right <= _GUTTER:
                done.add(pair)
                yield _dashes(left, right)


def _branch(parent: Card, child: Card, support: float) -> Curve:
    start, stop = parent.right, child.x - _TAG
    bend = (start + stop) / 2
    points = _points((start, bend, bend, stop), parent.middle, child.middle)
    return Curve(points=points, stroke=marks.PALE_GREEN, thickness=0.8 + 2.4 * support)


def _dashes(left: Card, right: Card) -> Curve:
    """They run under the middle of the cards, clear of the branches' tags."""
    start = left.right
    stop, bend = (start, start + 22) if left.x == right.x else (right.x, start + _GUTTER / 2)
    points = _points((start, bend, bend, stop), left.middle + 14, right.middle + 14)
    return Curve(points=points, stroke=marks.GREY, thickness=1, dashed=True)


def _points(xs: Sequence[float], first: float, last: float) -> list[tuple[float, float]]:
    return list(zip(xs, (first, first, last, last), strict=True))


def _nats(weight: float) -> str:
    return f"{weight:.{3 if weight < 0.01 else 2 if weight < 9.99 else 1}f}"


def _tag(child: Card, text: str) -> Iterator[Mark]:
    x, y = child.x - _TAG, child.middle
    yield Box(x=x, y=y - 8, width=_TAG + 8, height=16, fill=marks.MINT, radius=8)
    yield Text(x=x + _TAG / 2, y=y + 3, text=text, size=9, fill=marks.GREEN, anchor="middle")


def _stub(card: Card) -> Iterator[Mark]:
    if card.node.n_beyond:
        text = f"+{card.node.n_beyond:,}"
        width = text_width(text, 9) + 10
        x, y = card.right + 6 - width, card.top - 7
        yield Box(x=x, y=y, width=width, height=14, fill=marks.PAPER, stroke=marks.GREY, radius=7)
        yield Text(x=x + width / 2, y=y + 10, text=text, size=9, fill=marks.MUTED, anchor="middle")


def _legend(nodes: Sequence[Node], *, given: bool, unanimous: bool, dashes: bool) -> list[str]:
    if nodes[0].states:
        cards = "Bars: probabilities" + given * " given the evidence (amber). Ticks: without it"
    else:
        cards = f"Mean and {LEVEL:.0%} interval"
        cards += given * " given the evidence (amber). Grey: without it"
    edges = []
    if any(node.parent is not None for node in nodes):
        measure = "mutual information, in nats" if unanimous else "support among the model's trees"
        edges.append(f"On edges: {measure}.")
    edges += dashes * ["Dashed: further edges."]
    edges += any(node.n_beyond for node in nodes) * ["+n: branches not shown."]
    return [f"{cards}.", " ".join(edges) or "The tree has no edges here."]
