"""Numbers as text, in a world where 1.250 is one and a quarter to some and over a thousand to others."""

import re

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted

_LONGEST = 100
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_BEYOND_DOUBT = re.compile(r"0\.[0-9]{1,30}|[0-9]{1,12}(\.([0-9]{1,2}|[0-9]{4,30}))?")
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+ ?%?")
# Chinese and Japanese keyboards type full-width digits. NFKC would also turn 10² into 102.
_TO_ASCII = {ord("−"): "-", ord("’"): "'"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_OTHER = {".": ",", ",": "."}


def format_number(number: float) -> str:
    """Every digit of a number, in a form that can be read only one way."""
    text = str(number).removesuffix(".0")
    return text + "0" if _EITHER_WAY.fullmatch(text) else text


def parse_plain_number(text: str) -> float | None:
    """The quick way for most cells: a number that every writer means in the same way, such as 7 or 2.51."""
    return float(text) if _BEYOND_DOUBT.fullmatch(text) else None


def ambiguous_mark(text: str) -> str | None:
    """The point or comma of a number such as 1.250."""
    found = _EITHER_WAY.fullmatch(_tidied(text))
    return found[1] if found else None


def ambiguity_message(text: str, mark: str) -> str:
    """Why a number such as 1.250 is refused, and how to write it."""
    typed = _tidied(text)
    return (
        f"{quoted(text)} could have decimals or a thousands separator. Write it as "
        f"{typed.replace(mark, '')} or as {typed}0"
    )


def decimal_mark(text: str) -> str | None:
    """The writer's decimal mark, where this number gives it away."""
    text = _tidied(text)
    if _EITHER_WAY.fullmatch(text):
        return None
    if found := _DECIMAL.fullmatch(text):
        return found[1]
    found = _GROUPED.fullmatch(text)
    return (found[3] or "")[:1] or _OTHER.get(found[1]) if found else None


def thousands_mark(text: str) -> str | None:
    """The points or commas of a whole number such as 2.817.076."""
    found = _GROUPED.fullmatch(_tidied(text))
    return found[1] if found and found[2] and not found[3] and found[1] in _OTHER else None


def parse_number(text: str, mark: str | None) -> float:
    """`mark` is the decimal mark, where it is known. Raises a `ValueError` with the reason."""
    return float(plain_digits(text, mark)) + 0.0  # no negative zero


def plain_digits(text: str, mark: str | None) -> str:
    """The same number as text, with a decimal point, no other mark, and the decimals that were written."""
    typed, doubtful = _tidied(text), ambiguous_mark(text)
    if doubtful and mark is None:
        raise ValueError(ambiguity_message(text, doubtful))
    grouped = _GROUPED.fullmatch(typed)
    if grouped and not (doubtful and doubtful == mark):
        typed = typed.replace(grouped[1], "")
    typed = typed.replace(",", ".")
    if len(text) > _LONGEST or not _PLAIN.fullmatch(typed):
        raise ValueError(f"{quoted(text)} is not a number")
    if abs(float(typed)) > limits.MAX_MAGNITUDE:
        raise ValueError(f"{quoted(text)} is beyond the limit of {limits.MAX_MAGNITUDE:g}")
    return typed


def _tidied(text: str) -> str:
    return re.sub(r"\s+", " ", text[:_LONGEST].translate(_TO_ASCII))
