"""Gross errors in training rows, such as a meter's -9999. One would spoil its whole variable."""

import numpy as np

from arbormix_worker.arrays import Offsets
from arbormix_worker.models.gaussian.fit import measure_units, row_weights
from arbormix_worker.storage.datasets import read_dataset_variables
from arbormix_worker.table import Table
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.sample import Sample

_RANGES, _NOISELESS_RANGES = 10, 100
"""An error lies this many ranges beyond the variable's range, less its tails.

In a table that linear laws fix, a far value is more likely a rare event that shows those laws.
"""

_TAIL = 0.02
_LEAST_SCORE = 4
"""Errors are rare, so they lie at least this many standard deviations out, which they inflate."""

_FEWEST_READINGS = 50
_MOST_LISTED = 100


def load_screened(sample: Sample, noiseless: bool = False) -> Table:
    """The sample's table, with gaps in place of its gross errors."""
    table = load_table(sample)
    variables, rows = _gross_errors(table, noiseless)
    if len(rows):
        table = table._replace(values=table.values.copy())
        table.values[variables, rows] = np.nan
    return table


def list_screened(sample: Sample, noiseless: bool) -> list[tuple[int, str]]:
    """The row number and the variable of the first gross errors."""
    variables, rows = (each[:_MOST_LISTED] for each in _gross_errors(load_table(sample), noiseless))
    names = read_dataset_variables(sample.header).names.take(variables)
    return list(zip(rows.tolist(), names.tolist(), strict=True))


def _gross_errors(table: Table, noiseless: bool) -> tuple[Offsets, Offsets]:
    """Their variables and rows. A variable that mostly rests at one value has none."""
    centre, scale, varies = measure_units(table)
    lowest, highest = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    far = np.fmax(highest - centre, centre - lowest) > _LEAST_SCORE * scale
    (doubted,) = np.nonzero(varies & far)
    (seen,) = np.nonzero(row_weights(table))
    values = table.values[np.ix_(doubted, seen)]
    ordered, counts = np.sort(values), np.count_nonzero(~np.isnan(values), axis=1, keepdims=True)
    skipped = (_TAIL * counts).astype(np.intp)
    places = skipped, counts // 4, 3 * counts // 4, counts - 1 - skipped
    low, first, third, high = (np.take_along_axis(ordered, each, axis=1) for each in places)
    ranges = _NOISELESS_RANGES if noiseless else _RANGES
    reach = np.where((third > first) & (counts >= _FEWEST_READINGS), ranges * (high - low), np.inf)
    variables, rows = np.nonzero((values < low - reach) | (values > high + reach))
    return doubted[variables], seen[rows]
