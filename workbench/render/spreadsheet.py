"""CSV for spreadsheets, which would run a token such as `=` or `+1` as a formula."""

import csv
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n", "'", "＝", "＋", "－", "＠")


def as_csv(frame: "pd.DataFrame") -> bytes:
    """Such text gets an apostrophe before it. The byte-order mark tells Excel that it is UTF-8."""
    guarded = frame.astype(object).map(_as_text).rename(columns=_as_text)
    return guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _as_text(cell: Any) -> Any:
    is_risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_risky else cell
