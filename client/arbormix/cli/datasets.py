"""`arbormix datasets`."""

import argparse
from typing import TYPE_CHECKING

from arbormix.cli.common import add_common, connect, printable, show, show_records
from arbormix.errors import InvalidInputError

if TYPE_CHECKING:
    from arbormix import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", nargs="?", help="show this dataset, and how it was read")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--head", type=int, metavar="N", help="show its first rows")
    action.add_argument("--delete", action="store_true", help="delete it")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    if args.id is None and (args.delete or args.head is not None):
        raise InvalidInputError("give the id of a dataset")
    with connect(args) as client:
        if args.id is None:
            records = [dataset.record for dataset in client.datasets()]
            show_records(args, records, "name", "kind", "n_rows", "n_variables")
        elif args.delete:
            client.dataset(args.id).delete()
        elif args.head is not None:
            dataset = client.dataset(args.id)
            labelled = bool(dataset.report.row_labels)
            head = dataset.head(args.head)
            show(args, head.reset_index(drop=not labelled, allow_duplicates=True))
        else:
            show_dataset(args, client.dataset(args.id))


def show_dataset(args: argparse.Namespace, dataset: "Dataset") -> None:
    if args.json:
        show(args, dataset.record.model_dump(mode="json"))
    else:
        print(printable(f"dataset {dataset.id}: {dataset.report}"))
