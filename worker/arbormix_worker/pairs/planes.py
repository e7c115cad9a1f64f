"""Bit planes: one bit for each row and state, so that a joint count is an AND and a popcount."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Codes, Indices, Offsets, Words, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.vectors import VECTOR_WORDS, load, popcount, store

LANES = 64 * VECTOR_WORDS
"""Planes that are transposed, and then counted, side by side."""


class Planes(NamedTuple):
    """State s of variable v is `bits[first[v] + s]`. A gap is in no plane."""

    bits: Words
    first: Offsets


def pack(values: Codes, n_states: Indices) -> Planes:
    """The planes of (variables, rows) codes. Row r is bit `r % 64` of word `r // 64`."""
    first = np.concatenate([[0], np.cumsum(n_states, dtype=np.int64)])
    n_words = -(-values.shape[1] // 64)
    bits = np.empty((first[-1], n_words), np.uint64)
    matches = np.zeros(64 * n_words, np.uint8)
    _pack(np.ascontiguousarray(values), first, matches, matches.view(np.uint64), bits)
    return Planes(bits, first)


def select_rows(planes: Planes, rows: Offsets) -> Planes:
    """The planes of `rows`, which may repeat and must fill whole words; -1 is a blank row."""
    n_planes, n_words = planes.bits.shape
    selected = np.empty((n_planes, len(rows) // 64), np.uint64)
    by_row = np.zeros((64 * n_words + 1) * VECTOR_WORDS, np.uint64)
    scratch = np.empty(LANES, np.uint64), np.empty(LANES, np.int64)
    _select_rows(planes.bits, np.where(rows < 0, 64 * n_words, rows), by_row, *scratch, selected)
    return Planes(selected, planes.first)


@lean
def _pack(values: Codes, first: Offsets, matches: Codes, octets: Words, bits: Words) -> None:
    for variable in range(len(values)):
        for plane in range(first[variable], first[variable + 1]):
            state = np.uint8(plane - first[variable])
            for row in range(values.shape[1]):
                matches[row] = values[variable, row] == state
            for word in range(bits.shape[1]):
                packed = np.uint64(0)
                for octet in range(8):
                    # The product moves the low bits of eight bytes into the top byte.
                    gathered = octets[8 * word + octet] * np.uint64(0x0102040810204080)
                    packed |= (gathered >> np.uint64(56)) << np.uint64(8 * octet)
                bits[plane, word] = packed


@lean_inlined
def swap_bits(vectors: Words, start: int, n_vectors: int, span: int) -> None:
    """One stage of a bit transpose: trade off-diagonal squares of side `span` between vectors."""
    mask = ~np.uint64(0) // np.uint64((1 << span) + 1)
    for pair in range(n_vectors // 2):
        upper = start + (pair + (pair & -span)) * VECTOR_WORDS
        lower = upper + span * VECTOR_WORDS
        top, bottom = load(vectors, upper), load(vectors, lower)
        differing = ((top >> span) ^ bottom) & mask
        store(vectors, upper, top ^ (differing << span))
        store(vectors, lower, bottom ^ differing)


@lean
def _transpose(vectors: Words, start: int) -> None:
    """Transpose in place the 64 x 64 bit squares that 64 vectors hold side by side."""
    for stage in range(6):
        swap_bits(vectors, start, 64, 1 << stage)


@lean
def write_by_row(bits: Words, plane_at: Offsets, by_row: Words, start: int) -> None:
    """Write one vector a row, whose bit i comes from plane `plane_at[i]` (-1 for none)."""
    for word in range(bits.shape[1]):
        square = start + word * LANES
        for position in range(LANES):
            plane = plane_at[position]
            at = square + (position & 63) * VECTOR_WORDS + (position >> 6)
            by_row[np.uint64(at)] = bits[np.uint64(plane), word] if plane >= 0 else np.uint64(0)
        _transpose(by_row, square)


@lean
def _select_rows(
    bits: Words, rows: Offsets, by_row: Words, square: Words, plane_at: Offsets, selected: Words
) -> None:
    origin = signed(0)
    for start in range(0, len(bits), LANES):
        n_planes = min(LANES, len(bits) - start)
        for position in range(LANES):
            plane_at[position] = start + position if position < n_planes else -1
        write_by_row(bits, plane_at, by_row, origin)
        for word in range(selected.shape[1]):
            for bit in range(64):
                row = rows[64 * word + bit]
                store(square, bit * VECTOR_WORDS, load(by_row, row * VECTOR_WORDS))
            _transpose(square, origin)
            for position in range(n_planes):
                at = (position & 63) * VECTOR_WORDS + (position >> 6)
                selected[np.uint64(start + position), word] = square[np.uint64(at)]


@lean_inlined
def count_both(bits: Words, shifts: Offsets, plane: int, other: int) -> int:
    """The rows in both planes. A row in word w counts `1 << shifts[w]`; shifts never fall."""
    count = 0
    left, right = np.uint64(plane), np.uint64(other)
    if shifts[len(shifts) - 1]:
        for word in range(len(shifts)):
            count += popcount(bits[left, word] & bits[right, word]) << shifts[word]
        return count
    # Fixed strides of a cache line spare short planes the set-up of a vectorised loop.
    whole = len(shifts) & -8
    for line in range(0, whole, 8):
        for offset in range(8):
            at = np.uint64(line + offset)
            count += popcount(bits[left, at] & bits[right, at])
    for word in range(whole, whole + (len(shifts) & 7)):
        count += popcount(bits[left, np.uint64(word)] & bits[right, np.uint64(word)])
    return count
