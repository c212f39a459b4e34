"""Comparing IDs and other names that differ in ways that nobody sees, or that a spreadsheet does not keep."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache

from cuesearch_shared.errors import listed

# The soft hyphen, zero-width characters, marks of writing direction, and the byte order mark.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_NUMBER = re.compile(r"[+-]?([0-9]{1,30}([.,][0-9]{0,30})?|[.,][0-9]{1,30})")
_SCIENTIFIC = re.compile(r"[0-9]([.,][0-9]{1,20})?e\+[0-9]{2}", re.IGNORECASE)  # such as 1.23E+15


def visible_text(name: str) -> str:
    """Return a name as it looks: trimmed, with plain spaces, and without characters that print as nothing."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", name))
    return re.sub(r"\s", " ", visible).strip()


@lru_cache(maxsize=4096)
def loose_key(name: str) -> str:
    """Return a key that is the same for names that a typing slip or a spreadsheet turns into each other.

    P01 and p01 have one key, and so have 007, 7 and 7.0.
    """
    words = unicodedata.normalize("NFKC", visible_text(name)).casefold().split()
    key = " ".join(words)
    if not _NUMBER.fullmatch(key):
        return key
    digits = f"{Decimal(key.replace(',', '.')):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def lookalike_ids(participant: str, others: Iterable[str]) -> list[str]:
    """Return the other IDs that may be the same person's, because they have the same `loose_key`."""
    key = loose_key(participant)
    return sorted({other for other in others if other != participant and loose_key(other) == key})


def id_warnings(ids: Iterable[str]) -> Iterator[str]:
    """Yield warnings about a study's IDs that look alike, or that a spreadsheet seems to have rounded."""
    ids = list(dict.fromkeys(ids))
    for lookalikes in _group_by_loose_key(ids).values():
        if len(lookalikes) > 1:
            yield f"The IDs {listed(lookalikes)} look alike, and count as different people."
    rounded = [name for name in ids if _SCIENTIFIC.fullmatch(name)]
    if rounded:
        yield (
            f"A spreadsheet seems to have rounded long IDs to {listed(rounded)}, so several people may share "
            "one. Go back to the original file, and import that column as text."
        )


def match_ids(written: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """Return, for each ID as it is `written` in another table, the one of the study's `ids` that it means.

    A spreadsheet may have made 7 of 007 in one table alone. So the IDs without an exact match are paired by
    their `loose_key`, where each side has just one with that key. An ID without any match is left out.
    """
    distinct = dict.fromkeys(written)
    matches = {name: name for name in distinct if name and name in ids}
    unmatched_written = _group_by_loose_key(name for name in distinct if name not in matches)
    unmatched_ids = _group_by_loose_key(name for name in ids if name not in distinct)
    for key, names in unmatched_written.items():
        candidates = unmatched_ids.get(key, [])
        if len(names) == len(candidates) == 1:
            matches[names[0]] = candidates[0]
    return {name: matches[name] for name in distinct if matches.get(name)}


def _group_by_loose_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[loose_key(name)].append(name)
    return groups


def natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Return a sort key that compares runs of digits as numbers, so that p2 comes before p10."""
    # A run of other characters has -1 in place of a number, and is compared by its text.
    return [(int(run), run) if run.isdecimal() else (-1, run.casefold()) for run in re.split(r"(\d+)", text)]
