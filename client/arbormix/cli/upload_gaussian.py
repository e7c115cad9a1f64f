"""`arbormix upload-gaussian`."""

import argparse
from pathlib import Path

from arbormix.cli.common import add_common, connect, show
from arbormix.errors import InvalidInputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("precision", metavar="FILE", help="a precision matrix, as Matrix Market")
    parser.add_argument("--potential", metavar="FILE", help="one Matrix Market column; else zero")
    parser.add_argument("--names", metavar="FILE", type=Path, help="UTF-8 text, a name a line")
    add_common(parser)


def run(args: argparse.Namespace) -> None:
    try:
        text = args.names and args.names.read_text("utf-8-sig")
    except UnicodeError:
        raise InvalidInputError(f"{args.names} is not UTF-8 text") from None
    names = None if text is None else [line.strip() for line in text.strip().splitlines()]
    with connect(args) as client:
        model = client.upload_gaussian(args.precision, args.potential, names=names)
    show(args, model.record.model_dump(mode="json"))
