"""Continuous tables through the client, with default options, beside each target.

DATA has the folders grid/ and genetics/. Each window learns on 500 rows and tests on the next 500.
Errors are RMSE over that of the training mean. Ridge is plain NumPy, with a choice of penalty, of
scaling and of cutting far readings. "ridge" chooses on the last fifth of the training rows, as a
user could. "oracle" chooses on the test rows themselves.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import learning, tables
from benchmarks.accuracy import choice, timed
from benchmarks.measuring import PeakMemory, fresh_service, warm_auto

ROWS = 500
HIDDEN = 0.2
PENALTIES = 10.0 ** np.arange(-8, 1.6, 0.5)


def read(args, name):
    return pd.read_parquet(args.data / f"grid/{name}.parquet").set_index("timestamp")


def windows(table, count):
    for start in np.linspace(0, len(table) - 2 * ROWS, count, dtype=int):
        yield table[start : start + ROWS], table[start + ROWS : start + 2 * ROWS]


def relative_error(guess, training, test, hidden):
    truth = test.to_numpy(float)
    errors, plain = np.asarray(guess) - truth, training.mean().to_numpy() - truth
    return np.linalg.norm(errors[hidden]) / np.linalg.norm(plain[hidden])


def ridge_errors(training, test, hidden):
    """The error of the conditional mean under the covariance S + εI, for each variant."""
    mean, sd = training.to_numpy(float).mean(axis=0), training.to_numpy(float).std(axis=0)
    sd = np.where(sd > 0, sd, 1)
    past, future = training.to_numpy(float) - mean, test.to_numpy(float) - mean
    predict = _same_gaps if (hidden == hidden[0]).all() else _own_gaps
    errors = []
    for scale, reach in product([sd, np.sqrt(np.mean(sd**2))], [np.inf, 4]):
        shown = np.where(hidden, 0, np.clip(future, -reach * sd, reach * sd))
        for guess in predict(past / scale, shown / scale, hidden):
            errors.append(np.linalg.norm((guess * scale - future)[hidden]))
    return np.array(errors) / np.linalg.norm(future[hidden])


def _same_gaps(past, shown, hidden):
    seen = past[:, ~hidden[0]]
    values, vectors = np.linalg.eigh(seen @ seen.T)
    left, right = shown @ past.T @ vectors, vectors.T @ past
    for penalty in PENALTIES:
        yield left / (values + penalty * len(past)) @ right


def _own_gaps(past, shown, hidden):
    for penalty in PENALTIES[PENALTIES > 1e-5]:
        precision = np.linalg.inv(past.T @ past / len(past) + penalty * np.eye(past.shape[1]))
        guess = shown @ precision
        for row, gaps in zip(guess, hidden, strict=True):
            row[gaps] = -np.linalg.solve(precision[np.ix_(gaps, gaps)], row[gaps])
        yield guess


def compare(client, training, test, hidden):
    """The errors of `auto`, one tree and ridge, and the share that `auto`'s 90% intervals cover."""
    dataset, shown = client.upload(training), test.mask(hidden)
    with timed() as times:
        model = client.learn(dataset)
    lower, upper = model.intervals(shown)
    ridges, n_held = ridge_errors(training, test, hidden), len(training) // 5
    tuned = ridge_errors(training[:-n_held], training[-n_held:], hidden[:n_held]).argmin()
    return model, {
        "auto": relative_error(model.impute(shown), training, test, hidden),
        "tree": relative_error(
            client.learn(dataset, "chow_liu").impute(shown), training, test, hidden
        ),
        "ridge": ridges[tuned],
        "oracle": ridges.min(),
        "cover": ((lower <= test) & (test <= upper)).to_numpy()[hidden].mean(),
        "seconds": times.wall,
        "CPU-s": times.cpu,
        "chosen": choice(model),
    }


def report(title, results, target):
    frame = pd.DataFrame(results)
    frame.insert(4, "auto/oracle", frame["auto"] / frame["oracle"])
    frame.loc["mean"] = frame.mean(numeric_only=True)
    print(f"\n{title} ({target})")
    print(frame.to_string(float_format="{:.4g}".format, na_rep=""), flush=True)


def flow_cells(rows):
    return np.broadcast_to(rows.columns.str.startswith("flow_"), rows.shape)


def simbench(client, args):
    splits = windows(read(args, "simbench_ehv_dc"), args.windows)
    results = [compare(client, past, test, flow_cells(test))[1] for past, test in splits]
    report("simbench_ehv_dc, flows given injections", results, "target: auto/oracle 1.15")


def pegase(client, args):
    """The table is built once, which needs pandapower, and then kept in the file `--pegase`."""
    if not args.pegase.exists():
        from examples.pegase_table import build

        build(3 * ROWS).to_parquet(args.pegase)
    results = []
    for past, test in windows(pd.read_parquet(args.pegase), min(3, args.windows)):
        model, result = compare(client, past, test, flow_cells(test))
        results.append(result)
    title = f"9,241 buses, {test.shape[1]:,} variables, flows given injections"
    report(title, results, "targets: auto/oracle 1.15; about 20 s")
    rows = test[:200]
    for name, hidden, target in [
        ("flows given injections", flow_cells(rows), 2),
        ("each with its own 1% of gaps", np.random.default_rng(0).random(rows.shape) < 0.01, 5),
    ]:
        shown = rows.mask(hidden)
        with timed() as times:
            filled = model.impute(shown)
        print(
            f"200 rows, {name}: {times.wall:.2f} s (target {target}), {times.cpu:.2f} CPU-s, "
            f"error {relative_error(filled, past, rows, hidden):.4f}"
        )


def eia(client, args):
    _scattered(client, args, "eia_demand_clean")


def swiss(client, args):
    _scattered(client, args, "swiss_households_15min")


def _scattered(client, args, name):
    results, rng = [], np.random.default_rng(0)
    for past, test in windows(read(args, name), args.windows):
        model, result = compare(client, past, test, rng.random(test.shape) < HIDDEN)
        results.append(result | {"sums cover": _sums_covered(model, test, rng)})
    report(f"{name}, 20% hidden", results, "targets: auto at most tree and ridge; cover 0.85-0.95")


def _sums_covered(model, test, rng):
    """The share of 90% intervals that hold the sum of a fifth of the variables, given the rest."""
    covered = []
    for _, row in test[::5].iterrows():
        terms = row.sample(frac=HIDDEN, random_state=rng)
        total = model.total(terms.index, row.drop(terms.index))
        covered.append(total.lower <= terms.sum() <= total.upper)
    return np.mean(covered)


def feeder(client, args):
    lines = pd.read_csv(args.data / "grid/feeder_lv_swissloads_lines.csv")
    true = set(map(frozenset, zip(lines["from"], lines["to"], strict=True)))
    shares = []
    for past, _ in windows(read(args, "feeder_lv_swissloads"), args.windows):
        edges = client.learn(past).edges(tree=0)
        found = set(map(frozenset, zip(edges.source, edges.target, strict=True)))
        shares.append(len(found & true) / len(true))
    each = ", ".join(f"{share:.1%}" for share in shares)
    print(f"\nTrue lines of feeder_lv_swissloads: {np.mean(shares):.1%} (target 93%): {each}")


def khan(client, args):
    """Its 83 rows are in no order of time, so each fold of a shuffle is a test set."""
    table = pd.read_csv(args.data / "genetics/khan.csv.gz")
    rng, results = np.random.default_rng(0), []
    table = table.sample(frac=1, random_state=rng)
    for fold in range(4):
        test = table[fold::4]
        hidden = np.broadcast_to(rng.permutation(table.shape[1]) % 2 == 0, test.shape)
        results.append(compare(client, table.drop(test.index), test, hidden)[1])
    report("khan, half the genes given the rest", results, "no target")


def wide(client, _):
    learning.continuous(client, None)
    dataset = client.upload(tables.gaussian_tree(100_000))
    with PeakMemory() as memory, timed() as times:
        model = client.learn(dataset)
    print(
        f"auto, 100,000 continuous x 512: {times.wall:.0f} s, {times.cpu:.0f} CPU-s, "
        f"{memory.bytes / 1e9:.1f} GB, {choice(model)}"
    )


def main():
    parts = {part.__name__: part for part in (simbench, eia, swiss, feeder, khan, pegase, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--windows", type=int, default=5)
    parser.add_argument("--pegase", type=Path, default=Path("pegase.parquet"))
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    with fresh_service(args.workers) as client:
        warm_auto(client, tables.gaussian_tree(300))
        for name in args.parts:
            parts[name](client, args)


if __name__ == "__main__":
    main()
