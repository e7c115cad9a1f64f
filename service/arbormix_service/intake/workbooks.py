"""Excel and OpenDocument sheets, which are laid out as freely as text and so are read as text."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix_service.intake.delimited import read_text
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.numerals import Numerals
from arbormix_service.intake.sheet import Request, Sheet, Source
from arbormix_service.intake.tokens import split

_CELL_BYTES = 64
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def check_workbook(archive: ZipFile, limits: Limits) -> None:
    """A sheet is loaded whole, with room for every cell up to the farthest one in use."""
    limits.check("piece_bytes", sum(each.file_size for each in archive.infolist()), "the workbook")
    for name in archive.namelist():
        with archive.open(name) as member:
            if extent := _EXTENT.search(member.read(4096)):
                width = 0
                for letter in extent[1]:
                    width = 26 * width + letter - ord("A") + 1
                limits.check("piece_bytes", width * int(extent[2]) * _CELL_BYTES, "a sheet")


def read_workbook(file: IO[bytes], request: Request) -> Sheet:
    options = request.options
    workbook = CalamineWorkbook.from_filelike(file)
    sheet = _choose(workbook, options.sheet)
    rows = sheet.to_python(skip_empty_area=False)
    decimal = _decimal_mark(rows, request)
    text = io.StringIO(_as_text([_spelled(cell, decimal) for cell in row] for row in rows))
    fixed = {"delimiter": ";", "decimal": decimal}
    source = Source("workbook", {"sheet": sheet.name})
    if options.sheet is None and len(workbook.sheet_names) > 1:
        source.notes.append(f"sheet= chooses among the sheets {listed(workbook.sheet_names)}")
    table = read_text(text, replace(request, options=options.model_copy(update=fixed)), source)
    del source.settings["delimiter"]
    return table


def _choose(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    """The sheet by name or position, or else the largest."""
    names = workbook.sheet_names
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is None:
        return max(map(load, names), key=lambda one: one.height * one.width)
    choices = {str(position): name for position, name in enumerate(names)}
    if wanted not in names and wanted not in choices:
        raise InvalidInputError(f"there is no sheet {listed([wanted])}, only {listed(names)}")
    return load(wanted if wanted in names else choices[wanted])


def _decimal_mark(rows: list[list[Any]], request: Request) -> str:
    """The mark of the numbers that the sheet holds as text."""
    text = _as_text([_spelled(cell, "") for cell in row if type(cell) is str] for row in rows)
    records = split(text.encode(), ";", 1, request.cells.limits)[0]
    numerals = Numerals(request.options, ";", b"")
    numerals.read(records, np.ones(len(records.lines), bool))
    numerals.finish()
    return numerals.decimal or "."


def _as_text(rows: Iterable[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=";", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _spelled(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return " ".join(str(cell).splitlines())
