"""`arbormix diagnose`."""

import argparse

from arbormix.cli import asking
from arbormix.cli.common import connect, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asking.add_model(parser)
    parser.add_argument(
        "--limit-radius", action="store_true", help="also find that of the computation tree"
    )


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        found = asking.find_model(client, args.model).diagnose(limit_radius=args.limit_radius)
    fields = found.model_dump(mode="json")
    if not args.json:
        unasked = () if args.limit_radius else ("limit_radius", "limit_radius_bounds")
        fields = {k: "undecided" if v is None else v for k, v in fields.items() if k not in unasked}
    show(args, fields)
