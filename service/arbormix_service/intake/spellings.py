"""What words, names and units look like."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arbormix.variables import State
from arbormix_service.intake.cells import INFINITE
from arbormix_worker.arrays import Bools

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "#n/a", "#na", "<na>", "\\n"}
    | {"-", "--", "---", "\u2013", "\u2014", "n/e", "?", ".", "./.", ".|."}
    # The errors that a spreadsheet shows in a cell, in English and German.
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
    | {"#nv", "#wert!", "#bezug!", "#zahl!"}
)
_MEANINGS: dict[str, State] = {
    **dict.fromkeys(GAPS - {"-"}, np.nan),  # `delimited` settles "-" column by column.
    **dict.fromkeys(("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"), INFINITE),
    "true": True,
    "false": False,
}

_CLOSING = r"^\(\d+ \pL.*\)$|^(END|EOF)$"
PROSE = rf"^#( |$)|^#.* |\pL\pL.* \S|\pL:|{_CLOSING}"
SENTENCE = rf"^# |\pL\pL.* \S+ \S|\pL:|{_CLOSING}"
UNIT = (
    r"^(\[.*\]|\(.*\)|(?i:units?)|%|°.?|deg.?|[kMGT]?(Wh?|VA?|VAr|[vV]ar|Hz)|[km]?[Ah]|p\.?u\.?"
    r"|[kcm]?[mg]|s|min|\pL{1,3}/\pL{1,3}[23²³]?|UTC|CES?T|(?i:[ymdh:/. -]{5,}))$"
)
DECORATED_NUMBER = r"^[<>~$€£']? ?[-+(]?\d[\d.,]*\)? ?(%|[€$*]|°?\pL{1,3})?$"
ID_NAME = (
    r"(?i)^(|unnamed: \d+|#|nr\.?|no\.|row|rownames?|index|idx|name|sample|subject|individual"
    r"|patient|animal|obs|#?[fi]?id|(.*[ _.-]|sample|subject|patient|row)(id|name))$"
)
TIME_NAME = (
    r"(?i)^(.*[ _])?(time|date|date[ _]?time|time[ _]?(stamp|step)|step|epoch|unix|utc"
    r"|datum|zeit(punkt|stempel)?)\b|^(?-i:ts?)$"
)
CALENDAR_FIELDS = tuple(
    f"(?i)^({names})$"
    for names in (
        *("year|jahr", "month|monat", "week", "day|tag"),
        "hour|hr|he|stunde|hour[ _]?(ending|beginning)",
        *("(settlement|trading)?[ _]?(period|interval)", "minute", "second"),
    )
)
"""From the longest to the shortest."""
CALENDAR_NAME = "|".join(CALENDAR_FIELDS)


def meaning(word: str) -> State:
    """A cell of text as a gap, an infinity, a boolean, or itself."""
    return _MEANINGS.get(word.lower(), word)


def matches(strings: Iterable[str] | pa.Array, pattern: str) -> Bools:
    """Which strings hold a match of an RE2 pattern, which takes linear time on any input."""
    found = pc.match_substring_regex(pa.array(strings, pa.large_string()), pattern)
    return np.asarray(found.fill_null(False))
