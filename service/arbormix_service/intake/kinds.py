"""Whether a table is discrete or continuous, and the cells that fit neither."""

import numpy as np

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.frames import EXACT_BELOW
from arbormix.reading import UploadOptions
from arbormix.variables import Kind
from arbormix_service.intake.cells import INFINITE, WORD
from arbormix_service.intake.spellings import DECORATED_NUMBER, matches
from arbormix_service.intake.survey import MOST_CODES, REPEATS, discrete_columns
from arbormix_service.intake.tidy import Tidy
from arbormix_worker.arrays import Bools, Floats

_STRAY_SHARE = 0.25
_FINEST_SPREAD = 1e-12
_NUMBER = r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"


def table_kind(table: Tidy, declared: Bools, options: UploadOptions) -> Kind:
    """The kind of most columns that vary. A tie is discrete only if there are words."""
    if options.kind != "auto":
        return options.kind
    if options.bins is not None or isinstance(options.states, list):
        return "discrete"
    facts = table.facts
    voters = facts["n_distinct"] > min(1, facts["n_distinct"].max() - 1)
    share = (discrete_columns(facts) | declared)[voters].mean()
    has_words = ((facts["n_words"] > 0) | declared)[voters].any()
    return "discrete" if share > 0.5 or (share == 0.5 and has_words) else "continuous"


def refuse_infinite(table: Tidy) -> None:
    for column in table.columns[table.facts["low"] == INFINITE][:1]:
        row = int((table.sheet.column(column) == INFINITE).argmax())
        raise InvalidInputError(
            f'{table.sheet.where(row, column)} is infinite; mend it, or pass missing="inf" to '
            "treat it as a gap"
        )


def refuse_inexact(table: Tidy, kind: Kind) -> None:
    """Refuse codes, or close numbers, so long that different ones may have become one float."""
    low, high = table.facts["low"], table.facts["high"]
    size = np.maximum(high, -low)
    are_close = high / 2 - low / 2 < size * _FINEST_SPREAD
    are_codes = discrete_columns(table.facts) & (kind == "discrete")
    inexact = (size >= EXACT_BELOW) & (are_codes | are_close)
    if inexact.any():
        raise InvalidInputError(
            f"column {listed(table.names[inexact])} has whole numbers of 2**53 or more, which "
            "cannot be told apart; leave it out with drop=, label the rows by it with index=, or "
            "put a letter before each number"
        )


def refuse_strays(table: Tidy, declared: Bools) -> None:
    """Refuse a column of numbers that a few words, or a unit, would turn into categories."""
    facts, sheet = table.facts, table.sheet
    with_words = np.flatnonzero((facts["n_words"] > 0) & ~declared)
    # Of the columns with the same values, the one in which words are rarest stands for all.
    shares = facts["n_words"][with_words] / facts["n_values"][with_words]
    with_words = with_words[np.argsort(shares, kind="stable")]
    _, firsts = np.unique(facts["signature"][with_words], return_index=True)
    columns = table.columns[np.sort(with_words[firsts])]
    for column, cells in zip(columns, sheet.each(columns), strict=True):
        if (problem := _stray(table, cells)) is not None:
            row, remedy = problem
            word = listed([sheet.cells.words.value(cells[row])])
            heading = "; skip_rows= passes over titles" if row == 0 and sheet.textual else ""
            raise InvalidInputError(
                f"{sheet.where(row, column)} has {word} {remedy.format(word=word)}, "
                f"or declare the column's states with states={heading}"
            )


def _stray(table: Tidy, cells: Floats) -> tuple[int, str] | None:
    distinct, rows, counts = np.unique(cells, return_index=True, return_counts=True)
    rows, counts = rows[distinct == distinct], counts[distinct == distinct]
    spelled = table.sheet.cells.words.texts(cells[rows])
    is_number = cells[rows] < WORD
    if not table.sheet.textual:  # One word makes pandas keep a column of numbers as text.
        is_number |= matches(spelled, _NUMBER)
    n_words = counts[~is_number].sum()
    if not n_words:
        return None
    row, scattered = int(rows[~is_number].min()), len(rows) > counts.sum() / REPEATS
    if scattered and len(rows) > 4 and matches(spelled, DECORATED_NUMBER)[~is_number].mean() > 0.8:
        return row, "where a plain number belongs; remove any units, check decimal="
    rare = n_words <= max(1, _STRAY_SHARE * counts.sum())
    measured = is_number.sum() > MOST_CODES or matches(spelled, r"\.")[is_number].any()
    if is_number.any() and (rare or measured or (scattered and is_number.mean() > 0.5)):
        return row, "among numbers; mend it, pass missing={word} if it means a gap"
    return None


def constant_text(table: Tidy) -> Bools:
    """Columns that hold one piece of text, such as a region's name."""
    facts = table.facts
    constant = (facts["n_words"] > 0) & (facts["n_distinct"] == 1)
    words = table.sheet.cells.words.values(facts["first_word"][constant])
    constant[constant] = [isinstance(word, str) for word in words]
    return np.asarray(constant)


def refuse_text(table: Tidy) -> None:
    """In a continuous table, booleans count as numbers and text cannot."""
    sheet, columns = table.sheet, table.columns[table.facts["n_words"] > 0]
    truths = sheet.cells.words.cells([False, True])
    for column, cells in zip(columns, sheet.each(columns), strict=True):
        if (is_text := (cells >= WORD) & ~np.isin(cells, truths)).any():
            row = int(is_text.argmax())
            raise InvalidInputError(
                f"{sheet.where(row, column)} has the text "
                f"{listed([sheet.cells.words.value(cells[row])])}, but the table is continuous; "
                'leave the column out with drop= or index=, or pass kind="discrete"'
            )
