"""Reading and writing numbers, given that 1.250 is one and a quarter to some and over a thousand to others.

A *mark* is a point or a comma. A number such as 1.250, whose mark can be read either way, is *ambiguous*.
"""

import re

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted

_MAX_CHARACTERS = 100
_FLOAT_SYNTAX = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
# A number with thousands separators, such as 1,250 or 2'817'076.5. Any decimals follow another character.
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<separator>[.,' ])\d{3}(?P<further_group>(?P=separator)\d{3})*"
    r"((?!(?P=separator))(?P<mark>[.,])\d+)?"
)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_PLAIN = re.compile(r"0\.[0-9]{1,30}|[0-9]{1,12}(\.([0-9]{1,2}|[0-9]{4,30}))?")
_DECIMAL = re.compile(r"[+-]?\d*(?P<mark>[.,])\d+ ?%?")
# Chinese and Japanese keyboards type full-width digits. NFKC would mend those, but also turn 10² into 102.
_TO_ASCII = {ord("−"): "-", ord("’"): "'"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_OTHER_MARK = {".": ",", ",": "."}


def format_number(number: float) -> str:
    """Return every digit of a number, in a form that is not ambiguous: 1.125 becomes 1.1250."""
    text = str(number).removesuffix(".0")
    return text + "0" if _AMBIGUOUS.fullmatch(text) else text


def parse_plain_number(text: str) -> float | None:
    """Return the value of a number that means the same to everyone, such as 7 or 2.51, and otherwise None.

    This is the fast path for most cells.
    """
    return float(text) if _PLAIN.fullmatch(text) else None


def ambiguous_mark(text: str) -> str | None:
    """Return the point or comma of an ambiguous number such as 1.250, and None for any other text."""
    match = _AMBIGUOUS.fullmatch(_normalize(text))
    return match["mark"] if match else None


def ambiguity_message(text: str, mark: str) -> str:
    """Return a message that says why a number such as 1.250 is refused, and how to write it."""
    normalized = _normalize(text)
    return (
        f"{quoted(text)} could have decimals or a thousands separator. Write it as "
        f"{normalized.replace(mark, '')} or as {normalized}0"
    )


def decimal_mark(text: str) -> str | None:
    """Return the decimal mark that the writer of this number uses, or None if the number does not show it."""
    text = _normalize(text)
    if _AMBIGUOUS.fullmatch(text):
        return None
    if decimal := _DECIMAL.fullmatch(text):
        return decimal["mark"]
    if grouped := _GROUPED.fullmatch(text):
        # Whoever separates thousands with one mark writes decimals with the other.
        return grouped["mark"] or _OTHER_MARK.get(grouped["separator"])
    return None


def thousands_mark(text: str) -> str | None:
    """Return the point or comma that a whole number such as 2.817.076 has more than once, or else None."""
    grouped = _GROUPED.fullmatch(_normalize(text))
    if not grouped or not grouped["further_group"] or grouped["mark"]:
        return None
    return grouped["separator"] if grouped["separator"] in _OTHER_MARK else None


def parse_number(text: str, mark: str | None) -> float:
    """Return the value of a typed number, or raise a `ValueError` with the reason.

    `mark` is the writer's decimal mark. If that is not known, an ambiguous number is refused.
    """
    return float(plain_digits(text, mark)) + 0.0  # adding zero turns -0.0 into 0.0


def plain_digits(text: str, mark: str | None) -> str:
    """Return a typed number as text with a decimal point, no other mark, and the decimals that were written.

    `mark` is the writer's decimal mark, if it is known. Raises a `ValueError` with the reason.
    """
    ambiguous = ambiguous_mark(text)
    if ambiguous and mark is None:
        raise ValueError(ambiguity_message(text, ambiguous))
    digits = _normalize(text)
    grouped = _GROUPED.fullmatch(digits)
    has_three_decimals = ambiguous is not None and ambiguous == mark
    if grouped and not has_three_decimals:
        digits = digits.replace(grouped["separator"], "")
    digits = digits.replace(",", ".")
    if len(text) > _MAX_CHARACTERS or not _FLOAT_SYNTAX.fullmatch(digits):
        raise ValueError(f"{quoted(text)} is not a number")
    if abs(float(digits)) > limits.MAX_MAGNITUDE:
        raise ValueError(f"{quoted(text)} is beyond the limit of {limits.MAX_MAGNITUDE:g}")
    return digits


def _normalize(text: str) -> str:
    """Return a typed number with ASCII digits and signs and with plain spaces, cut to a safe length."""
    return re.sub(r"\s+", " ", text[:_MAX_CHARACTERS].translate(_TO_ASCII))
