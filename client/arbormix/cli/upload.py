"""`arbormix upload`."""

import argparse

from arbormix.cli.common import add_common, add_model_options, connect, given
from arbormix.cli.datasets import show_dataset
from arbormix.reading import UploadOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a table whose rows are samples")
    add_common(parser)
    add_model_options(parser.add_argument_group("reading the file"), UploadOptions)


def run(args: argparse.Namespace) -> None:
    with connect(args) as client:
        show_dataset(args, client.upload(args.file, **given(args, UploadOptions)))
