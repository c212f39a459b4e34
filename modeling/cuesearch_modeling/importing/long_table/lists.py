"""Table cells that list a whole trial's clicks or times, as PsychoPy, jsPsych and oTree write them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_EMPTY_WORDS = {"", "none", "null", "nan", "na", "undefined"}
# Python and JSON, NumPy's arrays, Python's tuples and R's vectors.
_BRACKETS = re.compile(r"\[(.*)\]|array\(\[(.*)\][^\[\]]*\)|c?\((.*)\)", re.DOTALL)
# NumPy 2 prints a number in a list as np.float64(0.81), and a word as np.str_('a1').
_NUMPY_SCALAR = re.compile(r"\bnp\.\w+\(([^()]*)\)")
_QUOTED = r"""'[^']*'|"[^"]*\""""
_BETWEEN_COMMAS = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)")
_BETWEEN_SPACES = re.compile(rf"{_QUOTED}|\S+")
# These cannot be part of a number, as a comma or a space can.
_PLAIN_SEPARATORS = ";|"


@dataclass(frozen=True, slots=True)
class ListEntries:
    """The entries of one table cell.

    Attributes:
        texts: each entry. One that says nothing, such as None, is empty.
        is_list: the cell is written as a list, even if of one entry.
        separator: what joins the entries of a list without brackets.
    """

    texts: tuple[str, ...]
    is_list: bool = False
    separator: str = ""


def parse_names(text: str, is_known: Callable[[str], bool]) -> ListEntries:
    """Return the names in a cell. A name that `is_known` stays whole, whatever characters it has."""
    if is_known(text):
        return ListEntries((text,))
    if in_brackets := _parse_bracketed(text):
        return in_brackets
    for separator in _PLAIN_SEPARATORS:
        if separator in text:
            return _split(text, separator)
    # Commas and spaces may be part of one name, so they separate only where that gives known names.
    if "," in text:
        entries = _split(text, ",")
        if any(is_known(name) for name in entries.texts if name):
            return entries
    if " " in text:
        entries = _split(text, " ")
        if all(is_known(name) for name in entries.texts if name):
            return entries
    return _parse_single(text)


def parse_values(text: str, separator: str = "") -> ListEntries:
    """Return the numbers or other values in a cell.

    A list without brackets is split at ; or |, or else at `separator`, which is the one that joins the names
    to which these values belong.
    """
    if in_brackets := _parse_bracketed(text):
        return in_brackets
    for candidate in _PLAIN_SEPARATORS + separator:
        if candidate in text:
            return _split(text, candidate)
    return _parse_single(text)


def _parse_single(text: str) -> ListEntries:
    text = _NUMPY_SCALAR.sub(r"\1", text)
    return ListEntries(() if text.casefold() in _EMPTY_WORDS else (text,))


def _parse_bracketed(text: str) -> ListEntries | None:
    """Return the entries of a list in brackets, or None if the text is none."""
    match = _BRACKETS.fullmatch(text)
    if not match:
        return None
    inner = "".join(match.groups(""))  # only one of the groups has matched
    inner = _NUMPY_SCALAR.sub(r"\1", inner).strip().removesuffix(",")
    has_commas = "," in re.sub(_QUOTED, "", inner)
    parts = (_BETWEEN_COMMAS if has_commas else _BETWEEN_SPACES).findall(inner)
    return ListEntries(tuple(map(_clean_entry, parts)), is_list=True)


def _split(text: str, separator: str) -> ListEntries:
    """Return a list's entries. A script that adds each click to a text leaves a separator at one end."""
    parts = text.split() if separator == " " else text.strip(separator).split(separator)
    return ListEntries(tuple(map(_clean_entry, parts)), is_list=True, separator=separator)


def _clean_entry(part: str) -> str:
    part = part.strip().strip("'\"")
    return "" if part.casefold() in _EMPTY_WORDS else part
