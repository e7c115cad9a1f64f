"""The picture of an evaluation: a panel for each measure, with the model above its baselines."""

import math
from collections.abc import Iterator, Mapping

from arbormix.pictures import marks
from arbormix.pictures.marks import Box, Mark, Picture, Text

_MEASURES = {
    "rmse": ("Error on scattered gaps", "root mean square; lower is better"),
    "outage_rmse": ("Error in outages", "root mean square; lower is better"),
    "coverage": ("Coverage", "hidden values that lie within their intervals"),
    "imputation_accuracy": ("Imputation accuracy", "hidden cells restored; higher is better"),
    "log_likelihood": ("Log-likelihood", "nats a row; higher is better"),
}
_SHARES = ("coverage", "imputation_accuracy")
_MARGIN, _HEADING, _ROW = 16, 48, 24
_LABEL, _BAR, _VALUE = 100, 240, 110
_PANEL = _LABEL + _BAR + _VALUE


def draw_scores(scores: Mapping[str, Mapping[str, float]]) -> Picture:
    """`scores[name][measure]`, in which NaN is a measure that does not apply."""
    panels: dict[str, dict[str, float]] = {}
    for name, measures in scores.items():
        for measure, value in measures.items():
            if not math.isnan(value):
                panels.setdefault(measure, {})[name] = value
    height = _HEADING + _ROW * len(scores) + _MARGIN
    drawn: list[Mark] = []
    for number, (measure, values) in enumerate(panels.items()):
        row, column = divmod(number, 2)
        drawn += _panel(measure, values, _MARGIN + column * _PANEL, _MARGIN + row * height)
    return Picture(
        title="The model's scores beside those of its baselines",
        width=2 * (_MARGIN + _PANEL),
        height=_MARGIN + height * math.ceil(len(panels) / 2),
        marks=drawn,
    )


def _panel(measure: str, values: Mapping[str, float], x: float, y: float) -> Iterator[Mark]:
    title, meaning = _MEASURES.get(measure, (measure.replace("_", " ").capitalize(), ""))
    yield Text(x=x, y=y + 14, text=marks.fitted(title, _PANEL, 14), size=14, bold=True)
    yield Text(x=x, y=y + 31, text=meaning, fill=marks.MUTED)
    finite = [value for value in values.values() if math.isfinite(value)]
    low, high = min(finite, default=0), max(finite, default=0)
    # A log-likelihood has no natural zero for a bar to start from, so it is a dot on a line.
    as_dots = measure == "log_likelihood" or low < 0
    low, high = (0, 1) if measure in _SHARES else (low if as_dots else 0, high)
    left = x + _LABEL
    for number, (name, value) in enumerate(values.items()):
        top, own = y + _HEADING + number * _ROW, name == "model"
        fill = marks.GREEN if own else marks.GREY
        share = (value / 2 - low / 2) / (high / 2 - low / 2 or 1) if math.isfinite(value) else None
        yield Text(x=x, y=top + 11, text=marks.fitted(name, _LABEL - 6, 11), size=12, bold=own)
        if as_dots:
            yield Box(x=left, y=top + 6, width=_BAR, height=2, fill=marks.TRACK)
        else:
            yield Box(x=left, y=top, width=_BAR, height=14, fill=marks.TRACK, radius=3)
        if share is not None and as_dots:
            yield Box(x=left + share * (_BAR - 14), y=top, width=14, height=14, fill=fill, radius=7)
        elif share is not None:
            yield Box(x=left, y=top, width=share * _BAR, height=14, fill=fill, radius=3)
        text = f"{value:.1%}" if measure in _SHARES else marks.figure(value)
        yield Text(x=left + _BAR + 8, y=top + 11, text=text, size=12, bold=own)
