"""The parts of the HTML that notebooks show. Each function escapes the text that it is given."""

from collections.abc import Iterable
from html import escape

from arbormix.pictures.marks import Picture, printable
from arbormix.pictures.svg import to_svg

_LEFT = ' style="text-align: left; vertical-align: top"'


def document(title: str, *parts: str) -> str:
    # These classes keep MathJax, which Jupyter runs on all HTML, from reading `$` in names.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{_text(title)}</strong></p>{''.join(parts)}</div>"
    )


def paragraph(text: str) -> str:
    return f"<p>{_text(text)}</p>"


def picture(drawn: Picture) -> str:
    return f"<div>{to_svg(drawn)}</div>"


def facts(pairs: Iterable[tuple[str, object]]) -> str:
    return _table(
        _cells("th", [name], _LEFT) + _cells("td", [value], _LEFT) for name, value in pairs
    )


def grid(header: Iterable[str], rows: Iterable[list[str]]) -> str:
    """Each row starts with its label."""
    lines = (_cells("th", row[:1]) + _cells("td", row[1:]) for row in rows)
    return _table([_cells("th", header), *lines])


def _table(rows: Iterable[str]) -> str:
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _cells(tag: str, values: Iterable[object], style: str = "") -> str:
    return "".join(f"<{tag}{style}>{_text(value)}</{tag}>" for value in values)


def _text(value: object) -> str:
    return escape(printable(str(value)))
