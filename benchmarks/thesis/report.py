"""Summaries as Markdown tables and as plots."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.stats import t

_MEASURES = {"kl": "KL", "bias": "Bias", "variance": "Variance"}
_MARKERS = "os^vDx"


def error_table(summary, finding):
    shown = summary[summary.trees.isin(finding.tabulated)]
    settings = shown.filter(["network", "rows", "components", "trees"])
    cells = settings.loc[:, settings.nunique() > 1].assign(method=shown.method)
    cells = cells.sort_values(list(cells.columns[:-1]), kind="stable").rename(columns=str.title)
    for column, title in _MEASURES.items():
        cells[title] = _with_errors(shown, column, 2)
    others = shown[shown.method != finding.baseline]
    cells[f"KL less {finding.baseline}"] = _with_errors(others, "gap", 3)
    return _markdown(cells.fillna(""))


def verdicts(summary, baseline, repeats):
    """How often each method differs from the baseline, by a paired t-test at 5%."""
    others = summary[summary.method != baseline]
    clear = others.gap.abs() > t.isf(0.025, repeats - 1) * others.gap_error
    return "\n".join(
        f"{name} is worse in {(own > 0).sum()} of {len(own)} settings, "
        f"alike in {(own == 0).sum()} and better in {(own < 0).sum()}."
        for name, own in (others.gap * clear).groupby(others.method)
    )


def cost_table(summary):
    cells = summary[["variables", "method"]].rename(columns=str.title)
    cells["500 trees, in single trees"] = _with_errors(summary, "cost", 0)
    return _markdown(cells)


def error_plot(summary, finding):
    """KL, bias and variance side by side, in one row for each count of rows that is not `x`."""
    x = finding.x
    panels = [(None, summary)] if x == "rows" else list(summary.groupby("rows"))
    figure = Figure((9, 0.7 + 2.1 * len(panels)), layout="constrained")
    logarithmic = x in ("rows", "network")
    grid = figure.subplots(len(panels), 3, squeeze=False, sharex=True, sharey=logarithmic)
    for (n_rows, own), row in zip(panels, grid, strict=True):
        for (column, title), axes in zip(_MEASURES.items(), row, strict=True):
            _draw(axes, own, x, column)
            axes.set_title(title, size=10)
        row[0].set_ylabel("nats" if n_rows is None else f"nats, at {n_rows:,} rows")
        if logarithmic:
            row[0].set_yscale("log")
        else:
            _scale_alike(row)
    return _finished(figure, grid[-1], x)


def cost_plot(summary):
    figure = Figure((4.5, 2.8), layout="constrained")
    axes = figure.subplots()
    _draw(axes, summary, "variables", "cost")
    axes.set(ylabel="500 trees / one tree", ylim=0)
    return _finished(figure, [axes], "variables")


def _draw(axes, summary, x, column):
    for (name, own), marker in zip(summary.groupby("method", sort=False), _MARKERS, strict=False):
        style = {"marker": marker, "markersize": 4, "linestyle": "" if x == "network" else "-"}
        errors = own[f"{column}_error"]
        axes.errorbar(own[x], own[column], errors, label=name, fillstyle="none", lw=1, **style)
    if x == "network":
        axes.tick_params("x", labelrotation=30)
    else:
        axes.set_xscale("linear" if x == "components" else "log")
        ticks = np.unique(summary[x])
        ticks = ticks if len(ticks) <= 7 else ticks[::2]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.tick_params(labelsize=8)
    axes.grid(alpha=0.3)


def _scale_alike(row):
    """A nat gets the same height in each panel, so that slopes compare."""
    half = max(np.ptp(axes.get_ylim()) for axes in row) / 2
    for axes in row:
        middle = np.mean(axes.get_ylim())
        axes.set_ylim(middle - half, middle + half)


def _finished(figure, bottom_row, x):
    for axes in bottom_row:
        axes.set_xlabel(x)
    handles, labels = bottom_row[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, fontsize=8, frameon=False)
    return figure


def _with_errors(summary, column, digits):
    pairs = zip(summary[column], summary[f"{column}_error"], strict=True)
    return pd.Series([f"{mean:.{digits}f} ± {se:.{digits}f}" for mean, se in pairs], summary.index)


def _markdown(cells):
    lines = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
