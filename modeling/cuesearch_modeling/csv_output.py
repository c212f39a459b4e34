"""Frames as CSV that is safe to open in a spreadsheet."""

from decimal import Decimal
from functools import lru_cache

import pandas as pd

from cuesearch_shared.tables.numbers import format_number
from cuesearch_shared.tables.table import escape_formula


def csv_text(frame: pd.DataFrame) -> str:
    """Numbers keep every digit; text that a spreadsheet would run as a formula stays text."""
    safe = frame.rename(columns=lambda name: escape_formula(str(name)))
    for name in safe.select_dtypes(exclude=["number", "bool"]).columns:
        safe[name] = safe[name].map(lambda cell: escape_formula(cell) if isinstance(cell, str) else cell)
    return safe.to_csv(index=False, lineterminator="\n")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Excel garbles accented text unless a UTF-8 file starts with a byte-order mark."""
    text = csv_text(frame)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


@lru_cache(maxsize=4096)
def exact_decimal(number: float) -> Decimal:
    """A number that is written with no ".0", and never so that it could pass for thousands."""
    return Decimal(format_number(number))
