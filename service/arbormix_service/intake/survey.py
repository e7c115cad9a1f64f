"""One pass over the cells, for what each column holds."""

from typing import NamedTuple

import numpy as np

from arbormix.variables import MAX_STATES
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.sheet import Sheet
from arbormix_worker.arrays import Array, Bools, Floats, Indices, Words
from arbormix_worker.compiled import kernel

MOST_CODES = 32
REPEATS = 3
_SLOT_BITS = 10
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

FACTS = np.dtype(
    [
        ("n_values", np.int32),
        ("n_words", np.int32),
        ("n_distinct", np.int32),  # Counted no further than MAX_STATES + 1.
        ("whole", np.bool_),
        ("low", np.float64),
        ("high", np.float64),
        ("first_word", np.float64),
        ("signature", np.uint64),  # Equal in columns that hold the same set of values.
    ],
    align=True,
)


class Survey(NamedTuple):
    """`FACTS` for each column of a sheet, and the number of values in each row."""

    facts: Array
    row_counts: Indices


def survey(sheet: Sheet) -> Survey:
    found = Survey(np.zeros(sheet.width, FACTS), np.zeros(len(sheet.rows), np.int32))
    slots = np.empty(1 << _SLOT_BITS)
    for span, block in sheet.blocks(np.arange(sheet.width)):
        block += 0.0  # Makes -0.0 hash as 0.0.
        _survey(block, block.view(np.uint64), slots, found.facts[span], found.row_counts)
    return found


def discrete_columns(facts: Array) -> Bools:
    """Words, or a few whole numbers that are small codes or that repeat."""
    n_distinct, n_values = facts["n_distinct"], facts["n_values"]
    small = (facts["low"] >= -9) & (facts["high"] <= MOST_CODES)
    repeat = n_distinct * np.minimum(n_distinct, REPEATS) <= n_values
    codes = facts["whole"] & (n_distinct <= MOST_CODES) & (small | repeat)
    return np.asarray(codes | (facts["n_words"] > 0))


@kernel
def _survey(block: Floats, bits: Words, slots: Floats, facts: Array, row_counts: Indices) -> None:
    for column in range(len(block)):
        cells, fact = block[column], facts[column]
        n_values = n_words = 0
        for row in range(len(cells)):
            present = cells[row] == cells[row]
            row_counts[row] += present
            n_values += present
            n_words += cells[row] >= WORD
        fact["n_values"], fact["n_words"] = n_values, n_words
        _describe_values(cells, bits[column], slots, facts[column : column + 1])


@kernel
def _describe_values(cells: Floats, bits: Words, slots: Floats, facts: Array) -> None:
    """A small hash set passes over the values that have been seen before."""
    for slot in range(len(slots)):
        slots[slot] = np.nan
    n_distinct, signature = 0, np.uint64(0)
    whole, low, high, first_word = True, np.inf, -np.inf, 0.0
    for row in range(len(cells)):
        cell = cells[row]
        if n_distinct <= MAX_STATES:
            mixed = (bits[row] ^ (bits[row] >> np.uint64(32))) * _GOLDEN
            at = mixed >> np.uint64(64 - _SLOT_BITS)
            if slots[at] == cell or cell != cell:
                continue
            while slots[at] == slots[at] and slots[at] != cell:
                at = (at + np.uint64(1)) & np.uint64(len(slots) - 1)
            if slots[at] == cell:
                continue
            slots[at] = cell
            n_distinct += 1
            signature += (mixed ^ (mixed >> np.uint64(29)) ^ _GOLDEN) * (mixed | np.uint64(1))
        if cell < WORD:
            whole &= cell == np.floor(cell)
            low, high = min(low, cell), max(high, cell)
        elif cell >= WORD and first_word == 0:
            first_word = cell
    fact = facts[0]
    fact["n_distinct"], fact["signature"], fact["whole"] = n_distinct, signature, whole
    fact["low"], fact["high"], fact["first_word"] = low, high, first_word
