"""The accuracy of `auto` and `em`, through the client and with default options, beside each target.

DATA has the folders twenty/ (with reference.csv), networks/ and genetics/.
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
from scipy.optimize import linear_sum_assignment

from arbormix_worker.exchange.archive import read_archive
from benchmarks import tables
from benchmarks.learning import answer, job_seconds, show
from benchmarks.measuring import fresh_service, warm_auto
from benchmarks.networks import random_network, read_bif, tree_mixture
from benchmarks.wide import mean_divergence
from benchmarks.yardstick import yardstick


@contextmanager
def timed():
    """The `wall` and `cpu` seconds of a block, the service's processes included."""

    def cpu():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return sum(sum(process.cpu_times()[:2]) for process in family)

    times = SimpleNamespace(wall=-time.perf_counter(), cpu=-cpu())
    yield times
    times.wall += time.perf_counter()
    times.cpu += cpu()


def choice(model):
    options = dict(model.info["chosen"])
    return " ".join(
        [options.pop("method"), *(f"{name}={value}" for name, value in options.items())]
    )


def twenty(client, args):
    """Learn on the training and validation rows, and score the test rows."""
    folder = args.data / "twenty"
    results = pd.read_csv(folder / "reference.csv", index_col=0)
    results = results.loc[args.sets or results.index]
    for name in results.index:
        train, valid, test = (
            np.loadtxt(folder / f"{name}.{part}.csv.gz", np.uint8, delimiter=",")
            for part in ("train", "valid", "test")
        )
        dataset = client.upload(np.vstack([train, valid]))
        with timed() as times:
            model = client.learn(dataset)
        results.loc[name, "auto"] = score = model.log_likelihood(test).mean()
        print(f"{name:<8}{score:9.3f}{times.wall:6.1f} s{times.cpu:6.1f} CPU-s  {choice(model)}")
    results.loc["mean"] = results.mean()
    print(results.round(2).to_string())
    print("Targets over all 14: a mean of -47.5, or better -46.98; each set within 120 s")


def pigs(client, args):
    network = read_bif(args.data / "networks/pigs.bif.gz")
    print(
        f"auto on pigs, N = 200: KL {mean_divergence(client, network, 200, 'auto'):.1f} (target 20)"
    )


def gains(client, args):
    """Learn on 512 rows, and score others."""
    mice = pd.read_csv(args.data / "genetics/mice_snps.csv.gz").to_numpy(np.uint8)
    for name, table, target in [
        ("mice_snps", np.random.default_rng(0).permutation(mice), 66),
        ("a random network of 12,000", random_network(12_000, 0).sample(1512, 0), 30),
    ]:
        dataset = client.upload(table[:512])
        with timed() as times:
            model = client.learn(dataset)
        tree = client.learn(dataset, "chow_liu")
        gain = np.mean(model.log_likelihood(table[512:]) - tree.log_likelihood(table[512:]))
        print(f"auto on {name}: {gain:.1f} nats a row over one tree (target {target})")
        print(f"  {times.wall:.1f} s, {times.cpu:.1f} CPU-s, {choice(model)}")


def partition(client, _):
    rows, truth = tree_mixture(10_000, 4, 0).sample_with_labels(2000, 0)
    dataset = client.upload(rows)
    with timed() as times:
        model = client.learn(dataset, "em", components=4)
    with tempfile.TemporaryDirectory() as folder:
        mixture = read_archive(model.export(f"{folder}/model.zip"), 1 << 32).distribution
    confusion = pd.crosstab(truth, mixture.responsibilities(rows).argmax(axis=0)).to_numpy()
    recovered = confusion[linear_sum_assignment(-confusion)].sum() / len(rows)
    print(f"em on 4 trees, 10,000 x 2,000: {recovered:.1%} of rows recovered (target 99%)")
    count = model.info["iterations_of_all_starts"]
    print(f"  {count} iterations, each {times.wall / count:.2f} s, {times.cpu / count:.2f} CPU-s")


def speed(client, _):
    small = tree_mixture(50, 3, 0).sample(1000, 0)
    print(f"auto, 50 x 1,000: {job_seconds(client, small, 'auto', 3):.2f} s (target about 1)")
    dataset = client.upload(tables.random_tree(100_000))
    with timed() as times:
        model = client.learn(dataset)
        answer(model)
    print(f"auto, 100,000 binary x 512: {times.cpu:.1f} CPU-s, {choice(model)}")
    show("auto, 100,000 binary x 512", times.wall, yardstick(100_000), "target 3 G")


def main():
    parts = {part.__name__: part for part in (twenty, pigs, gains, partition, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", nargs="+", help="of twenty/; else all")
    args = parser.parse_args()
    with fresh_service() as client:
        warm_auto(client, tables.random_tree(1000))
        for name in args.parts:
            parts[name](client, args)


if __name__ == "__main__":
    main()
