"""`arbormix models`."""

import argparse

from arbormix.cli.asking import find_model
from arbormix.cli.common import add_common, connect, show, show_records
from arbormix.errors import InvalidInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("id", nargs="?", help="show this model; 'last' is the newest")
    which.add_argument("--import", dest="archive", metavar="FILE", help="store an exported .zip")
    parser.add_argument("--delete", action="store_true", help="delete it")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    if args.delete and args.id in (None, "last"):
        raise InvalidInputError("give the id of a model")
    with connect(args) as client:
        if args.delete:
            client.model(args.id).delete()
        elif args.id or args.archive:
            model = find_model(client, args.id) if args.id else client.import_model(args.archive)
            show(args, model.record.model_dump(mode="json"))
        else:
            records = [model.record for model in client.models()]
            show_records(args, records, "name", "kind", "n_variables", "method")
