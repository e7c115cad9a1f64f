"""A variable as a card: its name above the bars of its states, or above its interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from arbormix.neighbourhood import Interval, Node
from arbormix.pictures import marks
from arbormix.pictures.marks import Box, Mark, Spot, Text, figure, fitted, percent, text_width

_MOST_BARS = 8
_NARROWEST, _WIDEST = 128, 186
_PAD, _TITLE, _ROW, _SHARE = 9, 24, 15, 35
_NAME_SIZE, _SMALL = 12, 10
_BOLD = 1.08


def card_width(nodes: Sequence[Node]) -> float:
    names = max(_BOLD * text_width(node.variable[:_WIDEST], _NAME_SIZE) for node in nodes)
    bars = max(map(_label_width, nodes)) + 50 + _SHARE
    figures = max(text_width("".join(_figures(node)), _SMALL) for node in nodes) + 14
    # A name may be cut short, but a number may not.
    return math.ceil(2 * _PAD + max(_NARROWEST, figures, min(_WIDEST, max(names, bars) + 1)))


def card_height(node: Node) -> float:
    return _TITLE + (_ROW * min(len(node.states), _MOST_BARS) or 34) + 5


@dataclass(frozen=True)
class Card:
    """`given` says that there is evidence, so that the prior is worth showing too."""

    node: Node
    index: int
    x: float
    middle: float
    width: float
    given: bool

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def top(self) -> float:
        return self.middle - card_height(self.node) / 2

    def marks(self) -> Iterator[Mark]:
        node, central = self.node, self.node.parent is None
        yield Box(
            x=self.x,
            y=self.top,
            width=self.width,
            height=card_height(node),
            radius=7,
            fill=marks.PALE_AMBER if node.observed else marks.PAPER,
            stroke=marks.AMBER if node.observed else marks.GREEN if central else marks.RULE,
            thickness=2 if central else 1,
        )
        name = fitted(node.variable, self._inner, _BOLD * _NAME_SIZE)
        yield Text(x=self.x + _PAD, y=self.top + 17, text=name, size=_NAME_SIZE, bold=True)
        if node.posterior and node.prior:
            yield from self._interval(node.posterior, node.prior)
        else:
            yield from self._bars()

    def spots(self) -> Iterator[Spot]:
        def spot(y: float, height: float, title: str, state: int | None = None) -> Spot:
            area = {"x": self.x, "y": y, "width": self.width, "height": height}
            return Spot(**area, title=title, node=self.index, state=state)

        yield spot(self.top, card_height(self.node), self.node.variable)
        for row, state in enumerate(self._shown_states()):
            chance = self.node.states[state]
            title = f"{self.node.variable} = {chance.label}: {chance.probability:.4g}"
            yield spot(self.top + _TITLE + row * _ROW, _ROW, title, state)

    @property
    def _inner(self) -> float:
        return self.width - 2 * _PAD

    def _shown_states(self) -> list[int]:
        """All of them, or the most probable, leaving a row for the rest."""
        states = self.node.states
        likeliest = sorted(range(len(states)), key=lambda state: -states[state].probability)
        return sorted(likeliest if len(states) <= _MOST_BARS else likeliest[: _MOST_BARS - 1])

    def _bars(self) -> Iterator[Mark]:
        states, shown = self.node.states, self._shown_states()
        rows = [(states[at].label, states[at].probability, states[at].prior) for at in shown]
        if rest := [chance for at, chance in enumerate(states) if at not in shown]:
            sums = sum(each.probability for each in rest), sum(each.prior for each in rest)
            rows.append((f"{len(rest)} others", *sums))
        labels = _label_width(self.node)
        left, length = self.x + _PAD + labels + 4, self._inner - labels - 4 - _SHARE
        fill = marks.AMBER if self.node.observed else marks.GREEN
        for row, (label, probability, prior) in enumerate(rows):
            y = self.top + _TITLE + row * _ROW + 3
            yield _note(self.x + _PAD, y + 8, fitted(label, labels, _SMALL))
            yield Box(x=left, y=y, width=length, height=9, fill=marks.TRACK, radius=2)
            yield Box(x=left, y=y, width=length * probability, height=9, fill=fill, radius=2)
            if self.given:
                yield Box(
                    x=left + length * prior - 0.5, y=y - 1, width=1, height=11, fill=marks.INK
                )
            share = percent(probability)
            yield Text(x=self.right - _PAD, y=y + 8, text=share, size=_SMALL, anchor="end")

    def _interval(self, posterior: Interval, prior: Interval) -> Iterator[Mark]:
        low = min(prior.lower, posterior.lower, posterior.mean)
        high = max(prior.upper, posterior.upper, posterior.mean)
        left, y = self.x + _PAD, self.top + _TITLE + 4

        def at(value: float) -> float:
            share = (value - low) / (high - low) if 0 < high - low < math.inf else 0.5
            return left + self._inner * (0.06 + 0.88 * share)

        def band(interval: Interval, fill: str) -> Box:
            start, stop = at(interval.lower), at(interval.upper)
            return Box(x=start, y=y, width=stop - start, height=10, fill=fill, radius=2)

        yield Box(x=left, y=y + 4.5, width=self._inner, height=1, fill=marks.RULE)
        yield band(prior, marks.PALE_GREY)
        yield band(posterior, marks.PALE_GREEN)
        fill = marks.AMBER if self.node.observed else marks.GREEN
        yield Box(x=at(posterior.mean) - 1.5, y=y - 2, width=3, height=14, fill=fill, radius=1)
        mean, ends = _figures(self.node)
        yield Text(x=left, y=y + 25, text=mean, size=_SMALL, bold=True)
        yield _note(self.right - _PAD, y + 25, ends, "end")


def _figures(node: Node) -> tuple[str, str]:
    """The mean and the interval of a continuous variable, as text."""
    if (posterior := node.posterior) is None:
        return "", ""
    if node.observed:
        return f"{posterior.mean:,.10g}".replace("-", "−"), "given"
    spread = (posterior.upper - posterior.lower) / 5
    mean, lower, upper = (figure(value, spread) for _, value in posterior)
    return mean, f"{lower} to {upper}"


def _label_width(node: Node) -> float:
    widths = [text_width(chance.label[:_WIDEST], _SMALL) for chance in node.states]
    return min(96, max([*widths, 60 if len(widths) > _MOST_BARS else 0]) + 1)


def _note(x: float, y: float, text: str, anchor: Literal["start", "end"] = "start") -> Text:
    return Text(x=x, y=y, text=text, size=_SMALL, fill=marks.MUTED, anchor=anchor)
