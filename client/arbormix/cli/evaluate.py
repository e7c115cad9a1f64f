"""`arbormix evaluate`."""

import argparse

from arbormix.cli import asking
from arbormix.cli.common import connect, show
from arbormix.wire import dumps


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asking.add_model(parser)
    parser.add_argument("file", metavar="FILE", help="rows that the model has not seen")
    parser.add_argument("--seed", type=int, default=0, help="chooses the cells that are hidden")
    asking.add_unknown(parser)
    asking.add_reader(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        model = asking.find_model(client, args.model)
        result = model.evaluate(args.file, seed=args.seed, **asking.row_options(args))
    if args.json:
        print(dumps(vars(result) | {"scores": result.scores.to_dict("index")}).decode())
    else:
        show(args, result.scores.reset_index())
        print(result.summary)
