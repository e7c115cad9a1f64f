"""A made-up power grid, for `arbormix demo` and the manual's examples."""

from math import isqrt

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.signal import lfilter
from scipy.sparse.linalg import splu

from arbormix.coding import Array

_WEATHER_SYSTEMS = 12
_WIND_SHARE = 0.15
_METER_ERROR_MW = 0.2


def simulate_grid(n_variables: int, n_hours: int, seed: int = 0) -> pd.DataFrame:
    """Hourly readings in MW of a square mesh of buses: at least `n_variables` columns.

    Each bus has a `wind_N` or a `load_N`, and thermal plants at all buses share the balance. Each
    line has a `flow_N_M`, by a DC power flow. Every meter errs a little.
    """
    rng, side = np.random.default_rng(seed), isqrt(n_variables // 3) + 2
    times = pd.date_range("2025-03-03", periods=n_hours, freq="h", name="time")
    places = np.argwhere(np.ones((side, side))) / side
    windy = rng.random(len(places)) < _WIND_SHARE
    daily = np.sin((times.hour.to_numpy()[:, None] - 9 + 2 * places[:, 0]) * np.pi / 12)
    load = 1 + 0.2 * daily + 0.06 * _weather(rng, n_hours, places, memory=12)
    wind = 3 / (1 + np.exp(0.4 - _weather(rng, n_hours, places, memory=6)))
    power = np.where(windy, wind, load) * rng.uniform(20, 100, len(places))
    lines, flows = _dc_flows(rng, side, np.where(windy, power, -power))
    order = np.argsort(~windy, kind="stable")
    names = [f"{'wind' if windy[bus] else 'load'}_{bus}" for bus in order]
    names += [f"flow_{start}_{end}" for start, end in lines]
    values = np.hstack([power[:, order], flows])
    values += rng.normal(0, _METER_ERROR_MW, values.shape)
    return pd.DataFrame(values.astype(np.float32), times, names)


def _weather(rng: np.random.Generator, n_hours: int, places: Array, memory: float) -> Array:
    """(hours, places): of variance 1, smooth in space, and forgetting in about `memory` hours."""
    distances = np.linalg.norm(places[:, None] - rng.random((_WEATHER_SYSTEMS, 2)), axis=2)
    reach = np.exp(-4 * distances)
    reach /= np.linalg.norm(reach, axis=1, keepdims=True)
    kept, shocks = np.exp(-1 / memory), rng.standard_normal((n_hours, _WEATHER_SYSTEMS))
    shocks[1:] *= np.sqrt(1 - kept**2)
    field: Array = lfilter([1], [1, -kept], shocks, axis=0) @ reach.T
    return field


def _dc_flows(rng: np.random.Generator, side: int, injections: Array) -> tuple[Array, Array]:
    """The two buses of each line, and the flows as (hours, lines)."""
    buses = np.arange(side * side).reshape(side, side)
    starts = np.concatenate([buses[:, :-1].ravel(), buses[:-1].ravel()])
    ends = np.concatenate([buses[:, 1:].ravel(), buses[1:].ravel()])
    each_bus = sparse.eye_array(buses.size, format="csr")
    incidence = (each_bus[starts] - each_bus[ends])[:, 1:]  # Bus 0 is the reference.
    to_flows = sparse.diags_array(rng.uniform(0.5, 2, len(starts))) @ incidence
    balanced = injections - injections.mean(axis=1, keepdims=True)
    angles = splu((incidence.T @ to_flows).tocsc()).solve(balanced[:, 1:].T)
    return np.column_stack([starts, ends]), (to_flows @ angles).T
