"""Turns a user's table into a stored dataset, or into the rows of a query.

A format's reader (`formats`) fills a `Sheet` with cells. `tidy` sets its labels and layout aside,
`kinds` and `domains` decide what the variables are, and `datasets` or `rows` gives the result.
"""

from arbormix_service.intake.datasets import ingest, warm_up
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.rows import read_rows

__all__ = ["Limits", "ingest", "read_rows", "warm_up"]
