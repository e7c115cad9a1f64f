"""Reproduce the findings of Schnitzler's thesis: a table and a plot for each.

DATA has the folder networks/, with the thesis's dag200_5_*.bif.gz and published networks. Without
it, networks of the thesis's kind are drawn in their place, and `published` needs --target.
"""

import argparse
import re
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.networks import random_network, read_bif, tree_mixture
from benchmarks.thesis import cost, errors, findings, report

NAMES = ("ensembles", "skeleton", "cost", "alpha", "mixture", "components", "published")


def main():
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        start = time.process_time()
        targets = read_targets(arguments.target or default_targets(name, arguments.data))
        print(f"## {name}\n\nTargets: {', '.join(targets) or 'none; give DATA or --target'}\n")
        if targets:
            run = run_cost if name == "cost" else run_errors
            records, figure = run(name, targets, arguments.repeats)
            records.to_csv(arguments.out / f"thesis-{name}.csv", index=False)
            figure.savefig(arguments.out / f"thesis-{name}.png")
            print(f"\n{time.process_time() - start:.0f} CPU-seconds\n", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.thesis", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES, help="findings to run")
    parser.add_argument(
        "--target",
        nargs="+",
        help="targets in place of each finding's own: a BIF file, random:VARIABLES[:SEED], "
        "or trees:VARIABLES[:SEED] for a mixture of 3 trees",
    )
    parser.add_argument("--repeats", type=int, help="learning sets for each target, 2 or more")
    parser.add_argument("--out", type=Path, default=Path("dist/thesis"), help="for plots and CSV")
    arguments = parser.parse_args()
    if arguments.repeats is not None and arguments.repeats < 2:
        parser.error("a standard error needs --repeats of 2 or more")
    if arguments.data and not any(arguments.data.glob("networks/dag200_5_*")):
        parser.error(f"{arguments.data} has no networks/dag200_5_*")
    return arguments


def default_targets(name, data):
    files = sorted(data.glob("networks/*.bif*")) if data else []
    narrow = [path for path in files if path.name.startswith("dag200_5_")]
    narrow = narrow or [f"random:200:{seed}" for seed in range(6)]
    return {
        "ensembles": ["random:1000:0", "random:1000:1"],
        "skeleton": narrow,
        "cost": [narrow[0], "random:1000", "random:5000"],
        "alpha": narrow,
        "mixture": [f"trees:200:{seed}" for seed in range(3)],
        "components": narrow[:2],
        "published": [path for path in files if path not in narrow],
    }[name]


def read_targets(sources):
    targets = {}
    for source in map(str, sources):
        if drawn := re.fullmatch(r"(random|trees):(\d+)(?::(\d+))?", source):
            width, seed = int(drawn[2]), int(drawn[3] or 0)
            is_mixture = drawn[1] == "trees"
            target = tree_mixture(width, 3, seed) if is_mixture else random_network(width, seed)
            targets[source] = target
        else:
            targets[Path(source).name.removesuffix(".gz").removesuffix(".bif")] = read_bif(source)
    return targets


def run_errors(name, targets, repeats):
    finding = getattr(findings, name)(targets)
    experiment = replace(finding.experiment, repeats=repeats or finding.experiment.repeats)
    print(
        f"The thesis: {finding.claim}\n\nNats ± one standard error, from {experiment.repeats} "
        f"learning sets a target with {experiment.test_rows:,} test rows each. "
        f"Bias is the KL at {experiment.many_rows:,} rows.\n",
        flush=True,
    )
    records = errors.measure(experiment)
    apart = ["network"] if finding.x == "network" else []
    summary = errors.summarise(records, finding.baseline, apart)
    print(report.error_table(summary, finding))
    if apart:
        print(f"\n{report.verdicts(summary, finding.baseline, experiment.repeats)}")
    return records, report.error_plot(summary, finding)


def run_cost(_, targets, repeats):
    repeats = repeats or cost.REPEATS
    print(f"The thesis: {cost.CLAIM}\n\n± one standard error, from {repeats} sets a target.\n")
    records = cost.measure(targets, repeats)
    summary = cost.summarise(records)
    print(report.cost_table(summary))
    return records, report.cost_plot(summary)


if __name__ == "__main__":
    main()
