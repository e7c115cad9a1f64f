"""`arbormix impute`."""

import argparse

from arbormix.cli import asking
from arbormix.cli.common import connect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    asking.add_model(parser)
    parser.add_argument("file", metavar="FILE", help="rows with gaps")
    asking.add_switch(parser, "robust", "bound the influence of wild readings")
    asking.add_unknown(parser)
    asking.add_output(parser)
    asking.add_reader(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        model = asking.find_model(client, args.model)
        filled = model.impute(args.file, robust=args.robust, **asking.row_options(args))
    asking.show_table(args, filled, data=True)
