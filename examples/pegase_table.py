"""Simulate hourly operation of the 9,241-bus European grid of the PEGASE project.

    pip install "arbormix[grid]"
    python examples/pegase_table.py pegase.parquet

The network is pandapower's case9241pegase (Josz, Fliscounakis, Maeght and Panciatici, 2016). The
weather, the demand and the dispatch are made up here, and the flows are a DC power flow. Columns:

    speed_N         wind speed at weather station N, m/s
    wind_N, solar_N, gen_N   output of generator N, MW
    load_N          demand at bus N, MW
    flow_line_N, flow_trafo_N   active power, MW
"""

import argparse
import json

import numpy as np
import pandas as pd
from pandapower.converter.pypower import to_ppc
from pandapower.networks import case9241pegase
from pandapower.pypower.makeBdc import makeBdc
from scipy.signal import lfilter
from scipy.sparse.linalg import splu
from scipy.spatial.distance import cdist

N_STATIONS = 150
N_SYSTEMS = 40


def drift(rng, n_hours, n_series, memory):
    """Series of variance 1 that forget their past in about `memory` hours."""
    kept = np.exp(-1 / memory)
    shocks = rng.standard_normal((n_hours, n_series))
    shocks[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], shocks, axis=0)


def field(rng, n_hours, places, memory):
    """(hours, places): a field of variance 1 that is smooth in space and time."""
    distances = cdist(places, places[rng.choice(len(places), N_SYSTEMS, replace=False)])
    reach = np.exp(-2 * distances / np.median(distances))
    reach /= np.linalg.norm(reach, axis=1, keepdims=True)
    return drift(rng, n_hours, N_SYSTEMS, memory) @ reach.T


def named(prefix, labels, values):
    return pd.DataFrame(values, columns=[f"{prefix}_{label}" for label in labels])


def simulate_demand(rng, times, base, places):
    hours = times.hour.to_numpy()[:, None] + 2 * places[:, 0] / np.ptp(places[:, 0])
    daily = 0.1 * np.sin((hours - 9) * np.pi / 12) + 0.04 * np.sin((hours - 6) * np.pi / 6)
    weekend = 0.07 * (times.day_of_week.to_numpy() >= 5)[:, None]
    regional = 0.05 * field(rng, len(times), places, 48)
    return base * (0.85 + daily - weekend + regional + 0.01 * drift(rng, len(times), len(base), 4))


def simulate_generation(rng, times, demand, capacity, places):
    """The stations' wind speeds, each unit's kind and its output. Thermal units follow demand."""
    kinds = rng.choice(["wind", "solar", "gen"], len(capacity), p=[0.25, 0.1, 0.65])
    gusts = 0.1 * drift(rng, len(times), len(capacity), 3)
    speed = np.maximum(0, 7.5 + 3 * (field(rng, len(times), places, 18) + gusts))
    sun = np.maximum(0, np.sin((times.hour.to_numpy()[:, None] - 6) * np.pi / 12)).round(6)
    clear = np.clip(0.65 + 0.2 * field(rng, len(times), places, 12), 0.1, 1)
    wind = np.clip((speed**3 - 3**3) / (12**3 - 3**3), 0, 1)
    output = capacity * ((kinds == "wind") * wind + (kinds == "solar") * sun * clear)
    offered = (kinds == "gen") * capacity * np.exp(0.08 * field(rng, len(times), places, 72))
    output += offered * ((demand - output.sum(axis=1)) / offered.sum(axis=1))[:, None]
    stations = rng.choice(np.flatnonzero(kinds == "wind"), N_STATIONS, replace=False)
    return speed[:, stations] + rng.normal(0, 0.3, (len(times), N_STATIONS)), kinds, output


def dc_flows(net, injections):
    """(hours, lines then transformers), from the net injection at each bus."""
    case = to_ppc(net, init="flat")
    susceptance, to_flows, *_ = makeBdc(case["bus"], case["branch"])
    free = np.arange(len(net.bus)) != net.ext_grid.bus.iloc[0]
    angles = splu(susceptance.real.tocsr()[free][:, free].tocsc()).solve(injections[:, free].T)
    return (to_flows.real.tocsc()[:, free] @ angles).T


def build(n_hours, seed=0):
    rng, net = np.random.default_rng(seed), case9241pegase()
    times = pd.date_range("2025-03-03", periods=n_hours, freq="h", name="time")
    places = np.array([json.loads(point)["coordinates"] for point in net.bus.geo])
    base = net.load.groupby("bus").p_mw.sum().sub(net.sgen.groupby("bus").p_mw.sum(), fill_value=0)
    loads = simulate_demand(rng, times, base.to_numpy(), places[base.index])
    capacity = np.maximum(net.gen.p_mw.to_numpy(), 10)
    speed, kinds, output = simulate_generation(
        rng, times, loads.sum(axis=1), capacity, places[net.gen.bus]
    )
    injections = np.zeros((n_hours, len(net.bus)))
    injections[:, base.index] -= loads
    np.add.at(injections.T, net.gen.bus.to_numpy(), output.T)
    flows = dc_flows(net, injections)
    parts = [
        named("speed", range(N_STATIONS), speed),
        *(named(k, net.gen.index[kinds == k], output[:, kinds == k]) for k in np.unique(kinds)),
        named("load", base.index, loads),
        named("flow_line", net.line.index, flows[:, : len(net.line)]),
        named("flow_trafo", net.trafo.index, flows[:, len(net.line) :]),
    ]
    return pd.concat(parts, axis=1).round(4).astype(np.float32).set_axis(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", help="the Parquet file to write")
    parser.add_argument("--hours", type=int, default=1500)
    args = parser.parse_args()
    table = build(args.hours)
    table.to_parquet(args.path)
    print(f"{args.path}: {len(table):,} hours of {table.shape[1]:,} variables")
