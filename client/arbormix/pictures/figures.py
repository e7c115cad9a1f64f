"""A picture as a matplotlib figure. Import this only when one is asked for."""

from arbormix.pictures.marks import PAPER, Box, Curve, Mark, Picture, Text

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyBboxPatch, PathPatch
    from matplotlib.path import Path
except ImportError as error:
    raise ImportError(
        'plots need matplotlib: pip install matplotlib, or ".[plot]" in a clone of Arbormix'
    ) from error

_PIXELS_AN_INCH = 96
_POINTS_A_PIXEL = 72 / _PIXELS_AN_INCH
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def to_figure(picture: Picture) -> Figure:
    size = picture.width / _PIXELS_AN_INCH, picture.height / _PIXELS_AN_INCH
    figure = pyplot.figure(figsize=size, facecolor=PAPER, layout="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, picture.width), ylim=(picture.height, 0))
    axes.set_axis_off()
    for layer, mark in enumerate(picture.marks):
        _draw(axes, mark, layer)
    return figure


def _draw(axes: Axes, mark: Mark, layer: int) -> None:
    if isinstance(mark, Text):
        axes.text(
            mark.x,
            mark.y,
            mark.text,
            color=mark.fill,
            fontsize=mark.size * _POINTS_A_PIXEL,
            fontweight="bold" if mark.bold else "normal",
            horizontalalignment=_ALIGNMENTS[mark.anchor],
            parse_math=False,  # A name may hold dollar signs or backslashes.
            usetex=False,
            zorder=layer,
        )
        return
    patch = _box(mark) if isinstance(mark, Box) else _curve(mark)
    patch.set(edgecolor=mark.stroke, linewidth=mark.thickness * _POINTS_A_PIXEL, zorder=layer)
    axes.add_artist(patch)


def _box(box: Box) -> FancyBboxPatch:
    style = f"round,pad=0,rounding_size={min(box.radius, box.width / 2)}"
    return FancyBboxPatch((box.x, box.y), box.width, box.height, style, facecolor=box.fill)


def _curve(curve: Curve) -> PathPatch:
    path = Path(curve.points, [Path.MOVETO, *[Path.CURVE4] * 3])
    return PathPatch(path, fill=False, linestyle="--" if curve.dashed else "-")
