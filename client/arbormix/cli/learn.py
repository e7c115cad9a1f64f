"""`arbormix learn`."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arbormix.cli.common import add_common, add_model_options, connect, given, printable, show
from arbormix.errors import InvalidInputError
from arbormix.reading import UploadOptions
from arbormix.schemas import METHODS, parse_method

if TYPE_CHECKING:
    from arbormix import Client, Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a table whose rows are samples, or a dataset's id")
    parser.add_argument(
        "--no-wait", action="store_true", help="print the job at once; it runs while a service does"
    )
    add_common(parser)
    names = ", ".join(schema.model_fields["method"].default for schema in METHODS)
    add_model_options(parser.add_argument_group("learning", f"The methods are {names}."), *METHODS)
    add_model_options(parser.add_argument_group("reading the file"), UploadOptions)


def run(args: argparse.Namespace) -> None:
    options: dict[str, Any] = {"method": "auto", **given(args, *METHODS)}
    parse_method(options)  # Before the upload, which would be left behind.
    with connect(args) as client:
        dataset = _dataset(client, args)
        learn = client.submit if args.no_wait else client.learn
        show(args, learn(dataset, **options).record.model_dump(mode="json"))


def _dataset(client: "Client", args: argparse.Namespace) -> "Dataset":
    reading = given(args, UploadOptions)
    if re.fullmatch("[0-9a-f]{16}", args.file) and not Path(args.file).exists():
        if reading:
            raise InvalidInputError(f"{', '.join(reading)} applies to a file, not to a dataset")
        return client.dataset(args.file)
    dataset = client.upload(args.file, **reading)
    print(printable(f"dataset {dataset.id}: {dataset.report}"), file=sys.stderr)
    return dataset
