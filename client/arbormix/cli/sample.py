"""`arbormix sample`."""

import argparse

from arbormix.cli import asking
from arbormix.cli.common import connect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asking.add_model(parser)
    parser.add_argument("-n", type=int, default=1, help="the number of rows (default: 1)")
    parser.add_argument("--seed", type=int, help="fixes the rows")
    asking.add_evidence(parser)
    asking.add_unknown(parser)
    asking.add_output(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        model = asking.find_model(client, args.model)
        evidence = asking.pairs(args.evidence, model)
        rows = model.sample(args.n, evidence, args.seed, unknown=args.unknown)
    asking.show_table(args, rows, data=True)
