"""`arbormix export`."""

import argparse
import sys
import warnings

from arbormix.cli import asking
from arbormix.cli.common import connect, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asking.add_model(parser)
    parser.add_argument(
        "file",
        metavar="FILE",
        help="ends in .zip, .graphml, .mtx, .bif, .uai, .bif.zip or .uai.zip",
    )
    parser.add_argument("--tree", type=int, help="export one tree, counting from 0")


def run(args: argparse.Namespace) -> None:
    with connect(args) as client, warnings.catch_warnings(record=True, action="always") as caught:
        path = asking.find_model(client, args.model).export(args.file, tree=args.tree)
    for warning in caught:
        print(f"arbormix: {warning.message}", file=sys.stderr)
    show(args, {"file": str(path)})
