"""Turning a workbook's cell into text.

What is odd about a cell matters only if its column is used, and depends on what it is used as. So an odd cell
becomes a subclass of `str` that carries the oddity along, and `cells.TableRow` reports it when it is read.
"""

import datetime
import re
from typing import Any, NamedTuple, Self

from cuesearch_shared.files.decoding import compose_accents
from cuesearch_shared.tables.numbers import format_number

# The patterns below take apart Excel's number formats, such as `"P"000` or `#,##0.00;[Red]-#,##0.00`.
_LITERAL = re.compile(r'"[^"]*"|\\.')
# The groups are quoted text, an escaped character, a currency, and all else. Colours and padding have none.
_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|(General|.)', re.IGNORECASE)
_LITERAL_WITHOUT_QUOTES = " -+()$€£¥:"
_CONDITION = re.compile(r"\[[<>=]")
_PLAIN_NUMBER_CODES = re.compile(r"general|@|[#0?,]*(\.[#0?]*)?(e\+0+)?|", re.IGNORECASE)
_LEADING_ZEROS = re.compile("#*0[0#]")


class UnreadableTableCell(str):
    """A cell that cannot be taken as a number or as text. `reason` is the message for whoever uses it."""

    reason: str

    def __new__(cls, text: str, reason: str) -> Self:
        cell = super().__new__(cls, text)
        cell.reason = reason
        return cell


class FormattedNumber(str):
    """A number that its format shows as something else, such as 7 as P007.

    The string is the number. `shown` is what the spreadsheet shows, or None if that cannot be worked out.
    """

    shown: str | None

    def __new__(cls, text: str, shown: str | None) -> Self:
        cell = super().__new__(cls, text)
        cell.shown = shown
        return cell


class _FormatToken(NamedTuple):
    """A part of a number format: a code such as 0 or #, or else text that is shown as it stands."""

    text: str
    is_code: bool


def cell_text(cell: Any) -> str:
    """Return the text of one of openpyxl's cells, which may be one of the two subclasses above."""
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
    plain = format_number(value)
    if number_format == "General":
        return plain
    if "%" in _LITERAL.sub("", number_format):
        percent = float(f"{100 * value:.15g}")  # without the rounding noise of the product
        return format_number(percent) + "%"
    shown = _shown_text(value, number_format)
    return plain if shown == plain else FormattedNumber(plain, shown)


def _shown_text(value: float, number_format: str) -> str | None:
    """Return a number as its format shows it, or None if that is too complex to work out.

    Decimals and thousands separators change only the appearance, and are ignored. Leading zeros and added
    text make it another name, and are applied to whole numbers that are not negative.
    """
    if _CONDITION.search(number_format):
        return None
    sections = _format_sections(number_format)
    # The first section is for positive numbers, and a third, if there is one, is for zero.
    tokens = sections[2] if value == 0 and len(sections) > 2 else sections[0]
    codes = "".join(token.text for token in tokens if token.is_code)
    added_text = "".join(token.text for token in tokens if not token.is_code).strip()
    if not added_text and _PLAIN_NUMBER_CODES.fullmatch(codes) and not _LEADING_ZEROS.match(codes):
        return format_number(value)
    if value < 0 or value != int(value) or not re.fullmatch("[0#]+", codes):
        return None
    digits = iter(_digits_by_code(int(value), codes))
    return "".join(next(digits) if token.is_code else token.text for token in tokens).strip()


def _format_sections(number_format: str) -> list[list[_FormatToken]]:
    """Return the tokens of each section of a format: for positive numbers, negative ones, zero and text."""
    sections: list[list[_FormatToken]] = [[]]
    for in_quotes, escaped, currency, other in _TOKEN.findall(number_format):
        if other == ";":
            sections.append([])
        else:
            is_code = bool(other) and other not in _LITERAL_WITHOUT_QUOTES
            sections[-1].append(_FormatToken(in_quotes + escaped + currency + other, is_code))
    return sections


def _digits_by_code(number: int, codes: str) -> list[str]:
    """Return the digits that each of the `codes` shows of a number.

    Where the number is short, 0 shows a zero and # nothing. Where it is long, the first code shows the rest.
    """
    digits = str(number).zfill(len(codes.lstrip("#")))
    surplus = len(digits) - len(codes)
    if surplus > 0:
        return [digits[: surplus + 1], *digits[surplus + 1 :]]
    return [""] * -surplus + list(digits)
