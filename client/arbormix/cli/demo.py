"""`arbormix demo`: the flow in each line of a made-up grid, given its production and demand."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd

import arbormix
from arbormix.cli.processes import count
from arbormix.simulation import simulate_grid

_TRAINING_HOURS, _TEST_HOURS = 500, 48
_METHODS = {"chow_liu": "one tree", "skeleton": "a mixture of trees", "auto": "the default model"}
_FAULT_MW = 25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--variables", type=count, default=10_000, help="at least this many")
    parser.epilog = "It runs its own service in a temporary folder, and leaves no data behind."


def run(args: argparse.Namespace) -> None:
    table = simulate_grid(args.variables, _TRAINING_HOURS + _TEST_HOURS)
    past, future = table[:_TRAINING_HOURS], table[_TRAINING_HOURS:]
    flows = table.columns[table.columns.str.startswith("flow_")]
    print(
        f"A made-up grid has {table.shape[1]:,} variables: {table.shape[1] - len(flows):,} loads "
        f"and wind farms, and {len(flows):,} line flows.\nLearning from {len(past)} hours, and "
        f"testing on the next {len(future)}. A first run also compiles the kernels.\n",
        flush=True,
    )
    with ExitStack() as stack:
        with _timed("Started a service and its Dask workers"):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="arbormix-demo-"))
            client = stack.enter_context(arbormix.local(folder))
        with _timed("Uploaded the table"):
            dataset = client.upload(past)
        models = {}
        for method, meaning in _METHODS.items():
            with _timed(f"Learned {meaning} ({method})"):
                models[method] = client.learn(dataset, method)
        _compare(models, future, flows)
        _show_flows(models["auto"], future, flows)
        _find_fault(models["auto"], future[-1:], flows[len(flows) // 2])


def _compare(models: "dict[str, arbormix.Model]", future: pd.DataFrame, flows: pd.Index) -> None:
    print(f"\n{'On the held-out hours':<32}{'log-likelihood':>16}{'error of flows':>18}")
    for method, model in models.items():
        errors = (model.impute(future.drop(columns=flows)) - future)[flows].to_numpy()
        score, rmse = model.log_likelihood(future).mean(), np.sqrt(np.mean(errors**2))
        print(f"  {_METHODS[method]:<30}{score:>16,.0f}{rmse:>15.2f} MW")
    print(f"The default chose {models['auto'].info['chosen']['method']}.\n")


def _show_flows(model: "arbormix.Model", future: pd.DataFrame, flows: pd.Index) -> None:
    given, busiest = future[-1:].drop(columns=flows), future[flows].std().nlargest(5).index
    with _timed(f"Found all flows of {given.index[0]:%d %B, %H:%M}, given production and demand"):
        lower, upper = model.intervals(given, level=0.9)
        columns = {"estimate": model.impute(given), "90% from": lower, "to": upper, "true": future}
    answer = pd.DataFrame({name: frame[busiest].iloc[-1] for name, frame in columns.items()})
    print(answer.rename_axis(columns="MW").to_string(float_format="{:.1f}".format), end="\n\n")


def _find_fault(model: "arbormix.Model", hour: pd.DataFrame, meter: str) -> None:
    with _timed(f"Added {_FAULT_MW} MW to the meter {meter}, and scored every reading"):
        surprise = model.anomalies(hour.assign(**{meter: hour[meter] + _FAULT_MW})).iloc[0]
    for name, nats in surprise.nlargest(3).items():
        print(f"  {name:<20}{nats:>10,.1f} nats of surprise")


@contextmanager
def _timed(done: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{done} in {time.perf_counter() - start:.1f} s", flush=True)
