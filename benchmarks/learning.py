"""Whole jobs through the client, from submission to an answered query, beside each target.

Each job gets a dataset that no earlier job has seen. The part `peer` needs
`pip install --no-deps deeprob-kit`, and the part `tall` needs the folder of the Twenty Datasets.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import tables
from benchmarks.measuring import PeakMemory, fresh_service, median_seconds, seconds_of
from benchmarks.yardstick import yardstick


def answer(model):
    return model.marginals(targets=["0"])


def job_seconds(client, table, method, repeats=1, **options):
    times = []
    for _ in range(repeats):
        dataset = client.upload(table)
        times.append(seconds_of(lambda d=dataset: answer(client.learn(d, method, **options))))
        dataset.delete()
    return statistics.median(times)


def warm(client, continuous=False):
    """Let every worker load its kernels."""
    table = tables.gaussian_tree(6000) if continuous else tables.random_tree(20_000)
    for _ in range(2):
        job_seconds(client, table, "skeleton", trees=5)


def show(name, seconds, unit, target=""):
    print(f"{name:<58}{seconds:8.2f} s {seconds / unit:7.3f} G   {target}", flush=True)


def peer(client, _):
    from deeprob.spn.structure.cltree import BinaryCLT

    table = tables.random_tree(10_000)
    ours = job_seconds(client, table, "chow_liu", 5)
    tree, floats = BinaryCLT(list(range(10_000)), root=0), table.astype(np.float32)
    theirs = seconds_of(lambda: tree.fit(floats, [[0, 1]] * 10_000, alpha=0.01))
    print(
        f"chow_liu, 10,000 binary: {ours:.3f} s; deeprob-kit {theirs:.1f} s; "
        f"{theirs / ours:.0f} times faster (target 100)"
    )


def wide(client, _):
    unit, table = yardstick(100_000), tables.random_tree(100_000)
    print(f"100,000 variables x 512 rows; G = {unit:.1f} s")
    with PeakMemory() as memory:
        seconds = job_seconds(client, table, "skeleton", trees=100)
    show("skeleton, 100 trees", seconds, unit, f"target 1 G; {memory.bytes / 1e9:.2f} GB, target 2")
    one = job_seconds(client, table, "chow_liu", 3)
    show("chow_liu, binary", one, unit, "target 0.2 G")
    seconds = job_seconds(client, table, "skeleton", trees=500)
    show("skeleton, 500 trees", seconds, unit, f"{seconds / one:.1f} times one tree, target 8")
    seconds = job_seconds(client, tables.random_tree(100_000, gaps=0.1), "chow_liu")
    show("chow_liu, 10% missing", seconds, unit, f"{seconds / one:.1f} times without, target 4")
    seconds = job_seconds(client, tables.random_tree(100_000, n_states=3), "chow_liu")
    show("chow_liu, three states", seconds, unit, "target 1 G")


def treewidth(client, _):
    job_seconds(client, tables.random_tree(20_000), "treewidth", width=3)
    unit, table = yardstick(100_000), tables.random_tree(100_000)
    dataset = client.upload(table)
    seconds = seconds_of(lambda: answer(client.learn(dataset, "treewidth", width=3)))
    show("treewidth, width 3, 100,000 binary", seconds, unit, "target 3 G")
    model, evidence = client.models()[-1], dict(enumerate(table[0, :50_000].tolist()))
    seconds = median_seconds(lambda: model.marginals(evidence), 5)
    show("all marginals on it, half observed", seconds, unit, "target 0.04 G")


def continuous(client, _):
    warm(client, continuous=True)
    seconds = job_seconds(client, tables.gaussian_tree(100_000), "chow_liu")
    show("chow_liu, 100,000 continuous", seconds, yardstick(100_000), "target 1.6 G")


def tall(client, twenty):
    if twenty is not None:
        seconds = job_seconds(client, twenty / "msnbc.train.csv.gz", "chow_liu", 3)
        print(f"chow_liu, msnbc (291,326 x 17): {seconds:.2f} s (target 1 s)")


def shapes(client, _):
    """The scan away from the shape that it was tuned on."""
    for name, make in [
        ("binary, 100 rows", lambda: tables.random_tree(60_000, 100)),
        ("binary, 2,000 rows", lambda: tables.random_tree(30_000, 2000)),
        ("binary, 20,000 rows", lambda: tables.random_tree(10_000, 20_000)),
        ("4 states", lambda: tables.random_tree(25_000, n_states=4)),
        ("8 states", lambda: tables.random_tree(12_000, n_states=8)),
        ("16 states", lambda: tables.random_tree(6000, n_states=16)),
        ("sparse", lambda: tables.sparse(60_000)),
        ("four tight clusters", lambda: tables.clusters(40_000)),
    ]:
        table = make()
        n_rows, n_variables = table.shape
        seconds, unit = job_seconds(client, table, "chow_liu"), yardstick(n_variables, n_rows)
        show(f"chow_liu, {n_variables:,} variables, {name}", seconds, unit)


def million(client, _):
    _from_file(client, lambda: tables.random_tree(1_000_000), "target 0.4 G, 6 GB", trees=20)


def huge_continuous(client, _):
    warm(client, continuous=True)
    _from_file(client, lambda: tables.gaussian_tree(300_000), "", trees=1)


def _from_file(client, make, target, trees):
    """Time a table from its upload to a first answer, and then every query on its model."""
    with tempfile.TemporaryDirectory() as folder:
        path, table = Path(folder, "table.npy"), make()
        np.save(path, table)
        rows, n_variables = table[:4].copy(), table.shape[1]
        del table
        method = {"method": "skeleton", "trees": trees} if trees > 1 else {"method": "chow_liu"}
        with PeakMemory() as memory:
            seconds = seconds_of(lambda: answer(client.learn(path, **method)))
    detail = f"{memory.bytes / 1e9:.1f} GB; {target}"
    show(f"{n_variables:,} variables, {method}", seconds, yardstick(n_variables), detail)
    model = max(client.models(), key=lambda model: model.n_variables)
    gappy = tables.hide(rows, 0.5, np.random.default_rng(0))
    evidence = {str(index): rows[0, index].item() for index in range(0, n_variables, 2)}
    for name, query in {
        "log_likelihood, 4 rows": lambda: model.log_likelihood(gappy),
        "marginals, half observed": lambda: model.marginals(evidence),
        "joint of 3": lambda: model.joint(["1", "3", "5"], evidence),
        "impute, 4 rows": lambda: model.impute(gappy),
        "anomalies, 4 rows": lambda: model.anomalies(gappy),
        "most_probable": lambda: model.most_probable(evidence),
        "sample, 4 rows": lambda: model.sample(4, evidence),
        "edges": model.edges,
        "evaluate, 4 rows": lambda: model.evaluate(rows),
    }.items():
        print(f"  {name:<30}{seconds_of(query):8.2f} s", flush=True)


PARTS = [wide, treewidth, tall, shapes, continuous, peer, million, huge_continuous]


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--twenty", type=Path)
    args = parser.parse_args()
    for name in args.parts:
        with fresh_service() as client:
            warm(client)
            parts[name](client, args.twenty)


if __name__ == "__main__":
    main()
