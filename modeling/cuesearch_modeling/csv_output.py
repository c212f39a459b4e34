"""Writes data frames as CSV that is safe to open in a spreadsheet."""

from decimal import Decimal
from functools import lru_cache

import pandas as pd

from cuesearch_shared.tables.numbers import format_number
from cuesearch_shared.tables.table import escape_formula


def csv_text(frame: pd.DataFrame) -> str:
    """Return a frame as CSV, without its index.

    Numbers keep every digit. Text that a spreadsheet would run as a formula is escaped, in headings too.
    """
    escaped = frame.rename(columns=lambda name: escape_formula(str(name)))
    for name in escaped.select_dtypes(exclude=["number", "bool"]).columns:
        escaped[name] = escaped[name].map(
            lambda value: escape_formula(value) if isinstance(value, str) else value
        )
    return escaped.to_csv(index=False, lineterminator="\n")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return the content of a frame's CSV file, in UTF-8.

    Unless it is all ASCII, it starts with a byte-order mark, without which Excel garbles accented text.
    """
    text = csv_text(frame)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


@lru_cache(maxsize=4096)
def exact_decimal(number: float) -> Decimal:
    """Return a number as a Decimal, which a CSV file gets digit for digit.

    It is written with no ".0", and never so that its decimal point could pass for a thousands separator.
    """
    return Decimal(format_number(number))
