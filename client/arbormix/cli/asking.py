"""What the commands that use a model share: their arguments, and tables as output."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from arbormix.answers import unused
from arbormix.cli.common import add_common, add_model_options, given, show
from arbormix.client import Client
from arbormix.coding import listed
from arbormix.errors import InvalidInputError, NotFoundError
from arbormix.model import Model
from arbormix.reading import ReaderOptions
from arbormix.spreadsheet import csv_chunks, json_records
from arbormix.wire import dumps
from arbormix.writing import write_whole


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's id, or 'last' for the newest")
    add_common(parser)


def find_model(client: Client, id: str) -> Model:
    if id != "last":
        return client.model(id)
    if not (models := client.models()):
        raise NotFoundError("there is no model yet; run: arbormix learn FILE")
    return models[-1]


def add_unknown(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unknown",
        choices=["error", "missing"],
        default="error",
        help="what a value outside its variable's states counts as (default: error)",
    )


def add_evidence(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-e",
        "--evidence",
        "--given",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="observed values",
    )


def pairs(words: list[str], model: Model) -> dict[str, str]:
    """NAME=VALUE words as a mapping. A name or a value may itself hold an equals sign."""
    found: dict[str, str] = {}
    for word in words:
        splits = [(word[:at], word[at + 1 :]) for at, sign in enumerate(word) if sign == "="]
        if not splits:
            raise InvalidInputError(f"expected NAME=VALUE, not {word!r}")
        known = (split for split in splits if splits[1:] and split[0] in model.variables)
        name, value = next(known, splits[0])
        if name in found:
            raise InvalidInputError(f"variable {name!r} is given more than once")
        found[name] = value
    return found


def add_reader(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser.add_argument_group("reading the file"), ReaderOptions)


def row_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"unknown": args.unknown, **given(args, ReaderOptions)}


def add_switch(parser: argparse.ArgumentParser, name: str, meaning: str) -> None:
    parser.add_argument(f"--no-{name}", dest=name, action="store_false", help=f"do not {meaning}")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=_output, metavar="FILE", help="write CSV or JSON there"
    )
    parser.add_argument("--csv", action="store_true", help="print CSV")


def _output(name: str) -> Path:
    path = Path(name)
    if path.suffix.lower() in (".gz", ".npy", ".parquet", ".xls", ".xlsx", ".zip"):
        raise argparse.ArgumentTypeError(f"output is CSV or JSON, not {path.suffix}")
    return path


def _wants_json(args: argparse.Namespace) -> bool:
    return bool(args.json or (args.output and args.output.suffix.lower() == ".json"))


def show_table(args: argparse.Namespace, frame: pd.DataFrame, *, data: bool = False) -> None:
    """`data` is for other programs, so it is aligned for the eye only on a terminal."""
    if bounded := frame.attrs.get("bounded"):
        print(f"the influence of wild readings was cut: {listed(bounded)}", file=sys.stderr)
    if _wants_json(args):
        _write(args, [json_records(_with_labels(frame)), b"\n"])
    elif args.csv or args.output or (data and not sys.stdout.isatty()):
        _write(args, csv_chunks(frame))
    else:
        show(args, _with_labels(frame))


def show_record(args: argparse.Namespace, record: dict[str, Any]) -> None:
    if _wants_json(args):
        _write(args, [dumps(record), b"\n"])
    else:
        show_table(args, pd.DataFrame([record]))


def _write(args: argparse.Namespace, chunks: Iterable[bytes]) -> None:
    if args.output:
        write_whole(args.output, chunks)
    else:
        sys.stdout.buffer.writelines(chunks)


def _with_labels(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex):
        return frame
    return frame.reset_index(names=unused(frame.index.name or "row", frame.columns))
