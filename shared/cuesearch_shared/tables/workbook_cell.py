"""A workbook's cell as text. What is odd about a cell matters only if its column is used, and as what."""

import datetime
import re
from typing import Any, Self

from cuesearch_shared.files.decoding import compose_accents
from cuesearch_shared.tables.numbers import format_number

_LITERAL = re.compile(r'"[^"]*"|\\.')
# A number format's quoted text, escaped characters, currency, colours, padding, and all else.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|(General|.)', re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"general|@|[#0?,]*(\.[#0?]*)?(e\+0+)?|", re.IGNORECASE)


class UnreadableTableCell(str):
    """A cell that cannot be taken as a number or as text."""

    reason: str

    def __new__(cls, text: str, reason: str) -> Self:
        cell = super().__new__(cls, text)
        cell.reason = reason
        return cell


class FormattedNumber(str):
    """A number that its format shows as something else, such as 7 as P007. `shown` is None if unknown."""

    shown: str | None

    def __new__(cls, text: str, shown: str | None) -> Self:
        cell = super().__new__(cls, text)
        cell.shown = shown
        return cell


def cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        # How it looks depends on the reader's language, and what was typed is gone.
        reason = (
            f"the spreadsheet has made a date or a time of this cell ({value}). "
            "Format the column as text, and type it again"
        )
        return UnreadableTableCell(str(value), reason)
    if type(value) not in (int, float):
        return "" if value is None else compose_accents(str(value))
    number_format = cell.number_format or "General"
    if number_format == "General":
        return format_number(value)
    if "%" in _LITERAL.sub("", number_format):
        return format_number(float(f"{100 * value:.15g}")) + "%"
    shown = _shown(value, number_format)
    return (
        format_number(value)
        if shown == format_number(value)
        else FormattedNumber(format_number(value), shown)
    )


def _shown(value: float, number_format: str) -> str | None:
    """Decimals and thousands separators are a matter of looks. Leading zeros and added text are not."""
    sections: list[list[tuple[str, bool]]] = [[]]  # of each token: its text, and whether it is a code
    for in_quotes, escaped, currency, other in _TOKEN.findall(number_format):
        if other == ";":
            sections.append([])
        else:
            is_code = bool(other) and other not in " -+()$€£¥:"
            sections[-1].append((in_quotes + escaped + currency + other, is_code))
    tokens = sections[2 if value == 0 and len(sections) > 2 else 0]
    codes = "".join(text for text, is_code in tokens if is_code)
    added = "".join(text for text, is_code in tokens if not is_code).strip()
    if re.search(r"\[[<>=]", number_format):
        return None
    if not added and _PLAIN_NUMBER.fullmatch(codes) and not re.match("#*0[0#]", codes):
        return format_number(value)
    if value < 0 or value != int(value) or not re.fullmatch("[0#]+", codes):
        return None
    digits = str(int(value)).zfill(len(codes.lstrip("#")))
    beyond = max(len(digits) - len(codes), 0)  # they go before the first place
    places = iter([digits[: beyond + 1], *digits[beyond + 1 :]] if beyond else digits.rjust(len(codes), "#"))
    return "".join(next(places).strip("#") if is_code else text for text, is_code in tokens).strip()
