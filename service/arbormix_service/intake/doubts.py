"""Notes on a table that was read as it stands, but may have meant something else."""

from collections.abc import Iterator

import numpy as np

from arbormix.coding import listed
from arbormix_service.intake.domains import Codebook
from arbormix_service.intake.tidy import Tidy

_GAP_CODES = (-99, -999, -9999, -99999)
_ROWS_TO_TELL = 20


def doubts(table: Tidy, codebook: Codebook | None) -> Iterator[str]:
    sheet, facts = table.sheet, table.facts
    low, high = facts["low"], facts["high"]
    among_codes = facts["whole"] & (((low == -9) & (high <= 2)) | ((low == -1) & (high == 2)))
    for code in np.unique(low[among_codes | np.isin(low, _GAP_CODES)]):
        yield (
            f"{code:.0f} counts as a value in {listed(table.names[low == code], 3)}; "
            f"pass missing={code:.0f} if it means a gap"
        )
    stands_out = facts["whole"].mean() <= 0.5 if codebook is None else codebook.binned[0]
    if stands_out and facts["whole"][0] and not table.labels:
        cells = sheet.column(table.columns[0])
        if len(np.unique(cells)) == len(cells) >= _ROWS_TO_TELL:
            name = listed(table.names[:1])
            yield f"{name} has another whole number in each row; pass index={name} if it is an id"
    if sheet.lines is not None and sheet.height == 1 and sheet.names is None:
        yield "the text is one line; curl keeps line ends with --data-binary, but not with -d"
