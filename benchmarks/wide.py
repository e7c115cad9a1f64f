"""The accuracy of `treewidth` and `patchwork`, with default options, beside each target.

DATA has the folders networks/ (BIF files) and genetics/.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import fresh_service
from benchmarks.networks import divergence, random_network, read_bif

SEEDS = range(3)


def mean_divergence(client, network, n_rows, method, **options):
    states = {str(variable): list(range(k)) for variable, k in enumerate(network.n_states)}
    datasets = (client.upload(network.sample(n_rows, seed), states=states) for seed in SEEDS)
    models = (client.learn(dataset, method, **options) for dataset in datasets)
    return np.mean([divergence(network, model.log_likelihood) for model in models])


def published_networks(client, folder):
    print(f"KL in nats, mean of {len(SEEDS)} learning sets")
    print(f"{'':<18}{'bagged':>8}{'treewidth':>14}{'ratio':>7}{'pseudocount 1':>14}{'ratio':>7}")
    ratios = {}
    for name, n_rows in {
        "pigs": 200,
        "alarm": 500,
        "insurance": 500,
        "munin": 500,
        "child": 500,
    }.items():
        network = read_bif(folder / f"{name}.bif.gz")
        bagged = mean_divergence(client, network, n_rows, "bagged")
        wide = mean_divergence(client, network, n_rows, "treewidth")
        plain = mean_divergence(client, network, n_rows, "treewidth", pseudocount=1)
        ratios[name] = wide / bagged
        figures = (f"{kl:13.2f}{kl / bagged:7.2f}" for kl in (wide, plain))
        print(f"{name:<10}N = {n_rows} {bagged:8.2f}", *figures)
    mean = np.mean([ratios[name] for name in ("alarm", "insurance", "munin")])
    print(f"Mean ratio of alarm, insurance and munin: {mean:.2f}")
    print("Targets: pigs 20 or less; that mean 0.55 or less; child's ratio 1 or less")


def gains(client, name, tables, target):
    """`tables` have 512 rows to learn from, and then those to test on."""
    methods = {
        "skeleton": {"method": "skeleton"},
        "patchwork": {"method": "patchwork"},
        "treewidth": {"method": "treewidth"},
        "patchwork, width 3": {"method": "patchwork", "width": 3, "pseudocount": 0.5},
    }
    results = []
    for table in tables:
        dataset = client.upload(table[:512])
        scores = [
            client.learn(dataset, **method).log_likelihood(table[512:]).mean()
            for method in [{"method": "chow_liu"}, *methods.values()]
        ]
        results.append(np.array(scores[1:]) - scores[0])
    print(f"{name}: held-out nats a row over one tree (target for patchwork: {target})")
    for method, gain in zip(methods, np.transpose(results), strict=True):
        print(f"  {method:<20}{gain.mean():8.1f}  of {np.round(gain, 1)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with fresh_service() as client:
        published_networks(client, data / "networks")
        mice = pd.read_csv(data / "genetics/mice_snps.csv.gz").to_numpy(np.uint8)
        gains(
            client,
            "mice_snps",
            (np.random.default_rng(seed).permutation(mice) for seed in SEEDS),
            33,
        )
        networks = (random_network(12_000, seed).sample(1512, seed) for seed in SEEDS)
        gains(client, "12,000 random variables", networks, 15)


if __name__ == "__main__":
    main()
