"""A picture as SVG."""

from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from arbormix.pictures.marks import FONTS, PAPER, Box, Curve, Mark, Picture, Spot, Text, printable


def to_svg(picture: Picture) -> str:
    root = Element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {picture.width} {picture.height}",
        width=str(picture.width),
        role="img",
        style=f"max-width: 100%; height: auto; background: {PAPER}; font-family: {FONTS}",
    )
    root.set("aria-label", printable(picture.title))
    for mark in picture.marks:
        _draw(root, mark)
    for spot in picture.spots:
        area = _add(root, "rect", **_area(spot), fill=PAPER, fill_opacity=0)
        _add(area, "title").text = printable(spot.title)
    return ElementTree.tostring(root, encoding="unicode")


def _draw(root: Element, mark: Mark) -> None:
    match mark:
        case Box():
            paint = {"fill": mark.fill, "stroke": mark.stroke, "stroke_width": mark.thickness}
            _add(root, "rect", **_area(mark), rx=mark.radius, **paint)
        case Curve():
            start, *rest = (f"{x},{y}" for x, y in mark.points)
            paint = {"fill": "none", "stroke": mark.stroke, "stroke_width": mark.thickness}
            dashes = "4 3" if mark.dashed else "none"
            _add(root, "path", d=f"M{start} C{' '.join(rest)}", stroke_dasharray=dashes, **paint)
        case Text():
            font = {"font_size": mark.size, "font_weight": 600 if mark.bold else 400}
            place = {"x": mark.x, "y": mark.y, "text_anchor": mark.anchor}
            _add(root, "text", fill=mark.fill, **place, **font).text = mark.text


def _area(each: Box | Spot) -> dict[str, Any]:
    return each.model_dump(include={"x", "y", "width", "height"})


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    return SubElement(parent, tag, {k.replace("_", "-"): str(v) for k, v in attributes.items()})
