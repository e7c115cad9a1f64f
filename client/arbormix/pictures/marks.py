"""What a picture is made of. Lengths are pixels, from the top left."""

import math
import unicodedata
from typing import Literal

from pydantic import BaseModel, Field

INK, MUTED, RULE, TRACK, PAPER = "#1c2a26", "#5d6d67", "#c5d0cb", "#edf2f0", "#ffffff"
GREEN, PALE_GREEN, MINT = "#1d7f62", "#7cc4aa", "#e1f2eb"
GREY, PALE_GREY = "#a5b4ae", "#dde4e1"
AMBER, PALE_AMBER = "#c97c10", "#fdf3e0"
FONTS = "system-ui, Helvetica, Arial, sans-serif"


class Box(BaseModel):
    shape: Literal["box"] = "box"
    x: float
    y: float
    width: float
    height: float
    fill: str
    radius: float = 0
    stroke: str = "none"
    thickness: float = 1


class Curve(BaseModel):
    shape: Literal["curve"] = "curve"
    points: list[tuple[float, float]] = Field(description="The four of a cubic Bézier curve")
    stroke: str
    thickness: float
    dashed: bool = False


class Text(BaseModel):
    """`y` is the baseline."""

    shape: Literal["text"] = "text"
    x: float
    y: float
    text: str
    size: float = 11
    fill: str = INK
    bold: bool = False
    anchor: Literal["start", "middle", "end"] = "start"


Mark = Box | Curve | Text


class Spot(BaseModel):
    """An area that shows a node of the neighbourhood, or one of its states, by index."""

    x: float
    y: float
    width: float
    height: float
    title: str
    node: int
    state: int | None = None


class Picture(BaseModel):
    """Later marks cover earlier ones."""

    title: str
    width: float
    height: float
    marks: list[Mark]
    spots: list[Spot] = []


def printable(text: str) -> str:
    """XML cannot hold control characters, and some would reorder the text around them."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def text_width(text: str, size: float) -> float:
    """An estimate that suits wide fonts, since the reader's is not known."""
    return size * sum(map(_ems, text))


def fitted(text: str, width: float, size: float) -> str:
    """The text, without its middle if it is too wide: names often differ only at their ends."""
    most = int(width)  # No character is under a pixel wide.
    text = printable(text if len(text) <= 2 * most else text[:most] + text[-most:])
    shown, kept = text, len(text)
    while kept > 1 and text_width(shown, size) > width:
        kept -= 1
        shown = f"{text[: (kept + 1) // 2]}…{text[len(text) - kept // 2 :]}"
    return shown


def figure(value: float, spread: float = 0) -> str:
    """Four digits, or as many as tell apart values that differ by `spread`."""
    if not math.isfinite(value):
        return str(value).replace("-", "−").replace("inf", "∞")
    spread = spread if 0 < spread < math.inf else 0
    size = math.floor(math.log10(abs(value) or spread or 1))
    last = math.floor(math.log10(spread)) - 1 if spread else size - 3
    last = max(last, size - 9)
    if last >= -7 and size < 9:
        text = f"{value:z,.{max(0, -last)}f}"
    else:
        text = f"{value:z.{max(0, size - last)}e}"
    return text.replace("-", "−", text.startswith("-"))


def percent(share: float) -> str:
    """Only a certainty is shown as 0% or 100%."""
    text = f"{share:.0%}"
    if 1e-12 < share < 1 - 1e-12:
        return {"0%": "<1%", "100%": ">99%"}.get(text, text)
    return text


def _ems(character: str) -> float:
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.02
    return 0.36 if character in " .,:;'|ijlft" else 0.76 if character.isupper() else 0.66
