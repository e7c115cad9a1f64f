"""What the commands share: finding the service, flags made from schemas, and printing."""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import arbormix
from arbormix.folder import DataFolder

if TYPE_CHECKING:
    from pydantic import BaseModel

    from arbormix.schemas import Record

_ACTION_OF_TYPE: dict[Any, Any] = {
    bool: argparse.BooleanOptionalAction,
    bool | None: argparse.BooleanOptionalAction,
    list[str]: "append",
    list[str] | None: "append",
}


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--url", help="the service (default: ARBORMIX_URL, or an embedded one)")
    add_data_dir(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir", help="where data is kept (default: ARBORMIX_DATA_DIR, or the user's folder)"
    )


def connect(args: argparse.Namespace) -> "arbormix.Client":
    url = args.url or (None if args.data_dir else os.environ.get("ARBORMIX_URL"))
    if not url:
        return arbormix.local(args.data_dir)
    # A folder's token goes only to that folder's own service.
    owner = None if os.environ.get("ARBORMIX_TOKEN") else DataFolder(args.data_dir).owner()
    if owner and owner.url == url.rstrip("/").replace("//localhost:", "//127.0.0.1:"):
        return arbormix.Client(*owner)
    return arbormix.Client(url)


def add_model_options(parser: Any, *schemas: "type[BaseModel]") -> None:
    """A flag for each field. Values stay text, for the schema to check; a list's flag repeats."""
    fields = {name: field for schema in schemas for name, field in schema.model_fields.items()}
    for name, field in fields.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            help=(field.description or "").replace("%", "%%"),
            action=_ACTION_OF_TYPE.get(field.annotation, "store"),
        )


def given(args: argparse.Namespace, *schemas: "type[BaseModel]") -> dict[str, Any]:
    """The flags of `add_model_options` that were used."""
    names = {name for schema in schemas for name in schema.model_fields}
    return {name: value for name, value in vars(args).items() if name in names}


def show(args: argparse.Namespace, result: Any) -> None:
    """Print a DataFrame, a list of mappings or one mapping, as a table or as JSON."""
    import pandas as pd
    from pydantic_core import to_json

    if args.json:
        plain = result.to_dict("records") if isinstance(result, pd.DataFrame) else result
        print(to_json(plain, inf_nan_mode="null", fallback=lambda x: x.tolist()).decode())
    elif isinstance(result, Mapping):
        width = max(map(len, result), default=0)
        for name, value in result.items():
            print(f"{printable(name):<{width}}  {printable(value)}")
    elif len(result):
        print(pd.DataFrame(result).to_string(index=False, na_rep="").translate(_CONTROLS))


def show_records(args: argparse.Namespace, records: "Sequence[Record]", *columns: str) -> None:
    """Whole records as JSON, or a table of their ids, their times and the given columns."""
    rows = [record.model_dump(mode="json") for record in records]
    if not args.json:
        rows = [
            {name: printable(row[name]) for name in ("id", *columns)}
            | {"created": f"{record.created.astimezone():%Y-%m-%d %H:%M}"}
            for record, row in zip(records, rows, strict=True)
        ]
    show(args, rows)


_CONTROLS = {code: repr(chr(code))[1:-1] for code in [*range(10), *range(11, 32), *range(127, 160)]}
"""Names come from files, and must not drive the terminal."""


def printable(value: Any) -> str:
    if isinstance(value, Mapping | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).translate(_CONTROLS)
