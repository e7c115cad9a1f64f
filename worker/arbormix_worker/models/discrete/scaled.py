"""Probabilities that cannot underflow, at a fraction of the cost of logarithms.

A scaled number is mantissa * 2 ** (256 * exponent). The pair travels as the real and imaginary
parts of a `complex128`, which NumPy and numba both store and pass natively.

A zero in a table becomes an infinitesimal: a number so small that no product of real
probabilities comes near it. It can be divided out again, which a true zero cannot.
"""

import math

import numpy as np
from numpy.typing import NDArray

from arbormix_worker.compiled import inlined

Scaled = NDArray[np.complex128]

ONE = complex(1.0, 0.0)
NOTHING = complex(1.0, -math.inf)
"""The true zero: an empty sum, or a state that the evidence excludes. Never a divisor."""

_INFINITESIMAL = -(2.0**30)
_UP, _DOWN = 2.0**256, 2.0**-256
_HIGH, _LOW = 2.0**128, 2.0**-128
_LOG_UP = math.log(_UP)


@inlined
def _balanced(mantissa: float, exponent: float) -> complex:
    if mantissa < _LOW:
        return complex(mantissa * _UP, exponent - 1)
    if mantissa >= _HIGH:
        return complex(mantissa * _DOWN, exponent + 1)
    return complex(mantissa, exponent)


@inlined
def scaled(probability: float) -> complex:
    exponent = 0.0
    while probability < _LOW:
        if probability == 0:
            return complex(1.0, _INFINITESIMAL)
        probability *= _UP
        exponent -= 1
    return complex(probability, exponent)


@inlined
def times(a: complex, b: complex) -> complex:
    return _balanced(a.real * b.real, a.imag + b.imag)


@inlined
def over(a: complex, b: complex) -> complex:
    return _balanced(a.real / b.real, a.imag - b.imag)


@inlined
def plus(a: complex, b: complex) -> complex:
    """The sum, whose mantissa is left for the next product to balance."""
    if a.imag == b.imag:
        return complex(a.real + b.real, a.imag)
    if a.imag < b.imag:
        a, b = b, a
    return complex(a.real + b.real * _DOWN, a.imag) if a.imag == b.imag + 1 else a


@inlined
def exceeds(a: complex, b: complex) -> bool:
    """Whether a > b, for results of `times`."""
    return a.imag > b.imag or (a.imag == b.imag and a.real > b.real)


@inlined
def share(part: complex, whole: complex) -> float:
    """part / whole as a float."""
    ratio, steps = part.real / whole.real, whole.imag - part.imag
    if steps == 0:
        return ratio
    return 0.0 if steps > 5 else ratio * _DOWN**steps


@inlined
def logarithm(a: complex) -> float:
    return -math.inf if a.imag < _INFINITESIMAL / 2 else math.log(a.real) + a.imag * _LOG_UP
