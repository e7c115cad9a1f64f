"""Imputation of real genotypes, beside the column mode and scikit-learn's KNNImputer.

A fifth of the rows are held out at random, and a tenth of their observed cells are hidden.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer, SimpleImputer

from benchmarks.measuring import fresh_service
from benchmarks.tables import hide

TABLES = ["hapmap_ceu_chr22", "mice_snps"]


def compare(client, table, methods):
    rng = np.random.default_rng(0)
    held_out, training = np.split(rng.permutation(table), [len(table) // 5])
    shown = hide(held_out, 0.1, rng)
    hidden = np.isnan(shown) & ~np.isnan(held_out)

    def peer(imputer):
        return lambda: imputer.fit(training).transform(shown).round()

    def own(method):
        return lambda: client.learn(training, method).impute(shown).to_numpy()

    imputers = {
        "column mode": peer(SimpleImputer(strategy="most_frequent", keep_empty_features=True)),
        "KNNImputer, 1 neighbour": peer(KNNImputer(n_neighbors=1, keep_empty_features=True)),
        "KNNImputer, 5 neighbours, rounded": peer(KNNImputer(keep_empty_features=True)),
        **{f"Arbormix, {method}": own(method) for method in methods},
    }
    print(f"  {len(training):,} rows to learn from, {hidden.sum():,} cells hidden")
    for name, impute in imputers.items():
        start = time.perf_counter()
        accuracy = (impute() == held_out)[hidden].mean()
        print(f"  {name:<36}{accuracy:7.2%} right in {time.perf_counter() - start:5.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with genetics/NAME.csv.gz")
    parser.add_argument("--methods", nargs="+", default=["chow_liu", "skeleton", "auto"])
    args = parser.parse_args()
    with fresh_service() as client:
        for name in TABLES:
            table = pd.read_csv(args.data / "genetics" / f"{name}.csv.gz", low_memory=False)
            print(f"{name}: {len(table):,} x {table.shape[1]:,}")
            compare(client, table.to_numpy(np.float32), args.methods)


if __name__ == "__main__":
    main()
