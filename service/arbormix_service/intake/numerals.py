"""Numbers in text, under either decimal mark, rounded exactly."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix_service.intake.cells import WORD, numbers
from arbormix_service.intake.tokens import Records
from arbormix_worker.arrays import Bools, Codes, Floats, Indices, Offsets
from arbormix_worker.compiled import inlined, kernel

_OTHER_MARK = {".": ",", ",": "."}
_DOTTED_DATE = re.compile(rb"\d\.\d\d\.\d{4}")
_LONG = np.inf
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_ZERO, _PLUS, _MINUS, _SPACE, _APOSTROPHE, _E = b"0+- 'e"
_UNICODE_MINUS = tuple("−".encode())


def parse(records: Records, decimal: str, thousands: str | None = None) -> Floats:
    """A float for each cell: its number, NaN if it is empty, and otherwise `WORD`."""
    group = _OTHER_MARK[decimal] if thousands is None else thousands
    values = np.empty(len(records.offsets) - 1)
    if _parse(records.text, records.offsets, ord(decimal), ord(group or " "), values):
        long = np.flatnonzero(values == _LONG)
        values[long] = numbers(_exactly(records.strings.take(long), decimal, group))
    return values


def _exactly(strings: pa.StringArray, decimal: str, group: str) -> Floats:
    """Arrow rounds the numbers whose digits or exponent are past exact float arithmetic."""
    text = strings.buffers()[2].to_pybytes()
    for mark, plain in {group or " ": "", " ": "", "'": "", "−": "-", decimal: "."}.items():
        if mark != plain and mark.encode() in text:
            strings = pc.replace_substring(strings, mark, plain)
    return np.asarray(strings.cast(pa.float64()))


class Numerals:
    """Finds the decimal mark from the first numbers that only one mark can explain.

    Until then, 1.298 is read as a decimal. `finish` refuses the file if that was only a guess.
    """

    def __init__(self, options: ReaderOptions, delimiter: str, opening: bytes) -> None:
        self.decimal: str | None = options.decimal or _OTHER_MARK.get(options.thousands or "")
        self._thousands = options.thousands
        # Semicolons and dotted dates are signs of a locale in which the point groups digits.
        dotted = delimiter != "," and _DOTTED_DATE.search(opening, 0, 1 << 16) is not None
        self._trusts_point = options.thousands is not None or not (delimiter == ";" or dotted)
        self._doubts: dict[str, tuple[int, str]] = {}

    def read(self, records: Records, wanted: Bools) -> Floats:
        """`parse`, where only the records that are `wanted` count as evidence."""
        values = parse(records, self.decimal or ".", self._thousands)
        if self.decimal is not None:
            return values
        text = records.text[records.offsets[0] : records.offsets[-1]].tobytes()
        if b"." not in text and b"," not in text:
            return values
        other = parse(records, ",", self._thousands)
        counted = np.repeat(wanted, records.widths)
        as_point, as_comma = (values < WORD) & counted, (other < WORD) & counted
        for_point, for_comma = (as_point & ~as_comma).sum(), (as_comma & ~as_point).sum()
        if for_point != for_comma:
            self.decimal = "." if for_point > for_comma else ","
            return values if self.decimal == "." else other
        self._doubt(records, np.flatnonzero(as_point & as_comma & (values != other)))
        return values

    def _doubt(self, records: Records, cells: Offsets) -> None:
        strings = records.strings.take(cells)
        for mark in _OTHER_MARK:
            if (at := pc.index(pc.match_substring(strings, mark), True).as_py()) >= 0:
                record = np.searchsorted(records.starts, cells[at], side="right") - 1
                self._doubts.setdefault(mark, (records.lines[record], strings[at].as_py()))

    def finish(self) -> None:
        if self.decimal == "." or not self._doubts:
            return
        if self.decimal is None and self._trusts_point and "," not in self._doubts:
            self.decimal = "."
            return
        mark = "," if "," in self._doubts else "."
        line, text = self._doubts[mark]
        raise InvalidInputError(
            f"line {line} has the number {text}, which is ambiguous: pass thousands={mark!r} if "
            f"it is {text.replace(mark, '')}, or decimal={mark!r} if it has three decimals"
        )


@kernel
def _parse(text: Codes, offsets: Indices, decimal: int, group: int, values: Floats) -> bool:
    """Gives whether any number is left as `_LONG`."""
    any_long = False
    for cell in range(len(values)):
        start, stop = offsets[cell], offsets[cell + 1]
        if stop == start:
            values[cell] = np.nan
        elif stop == start + 1 and _is_digit(text[start]):
            values[cell] = text[start] - _ZERO
        else:
            values[cell] = _number(text, start, stop, decimal, group)
            any_long |= values[cell] == _LONG
    return any_long


@inlined
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@inlined
def _digits(text: Codes, at: int, stop: int, value: float) -> tuple[int, float]:
    """The end of a run of digits, and `value` with them appended: exact below 2**53."""
    while at < stop and _is_digit(text[np.uint64(at)]):
        value = 10 * value + (text[np.uint64(at)] - _ZERO)
        at += 1
    return at, value


@inlined
def _sign(text: Codes, at: int, stop: int) -> tuple[int, int]:
    if at < stop and (text[at] == _MINUS or text[at] == _PLUS):
        return at + 1, -1 if text[at] == _MINUS else 1
    if at + 3 < stop and (text[at], text[at + 1], text[at + 2]) == _UNICODE_MINUS:
        return at + 3, -1
    return at, 1


@inlined
def _number(text: Codes, start: int, stop: int, decimal: int, group: int) -> float:
    start, sign = _sign(text, start, stop)
    at, mantissa = _digits(text, start, stop, 0.0)
    n_digits, power = at - start, 0
    if 1 <= n_digits <= 3 and text[start] != _ZERO:
        while at < stop and (text[at] == group or text[at] == _SPACE or text[at] == _APOSTROPHE):
            end, mantissa = _digits(text, at + 1, stop, mantissa)
            if end != at + 4:
                return WORD
            at = end
    if at < stop and text[at] == decimal:
        end, mantissa = _digits(text, at + 1, stop, mantissa)
        power, at = at + 1 - end, end
    if n_digits == 0 and power == 0:
        return WORD
    if at < stop and text[at] | 32 == _E:
        at, exponent_sign = _sign(text, at + 1, stop)
        end, exponent = _digits(text, at, stop, 0.0)
        if not 0 < end - at <= 3:
            return WORD
        power, at = power + exponent_sign * int(exponent), end
    if at < stop:
        return WORD
    if mantissa >= 2.0**53 or abs(power) >= len(_POWERS_OF_TEN):
        return _LONG
    scale: float = _POWERS_OF_TEN[abs(power)]
    return sign * (mantissa / scale if power < 0 else mantissa * scale)
