"""IDs and other names that differ in ways that nobody sees, or that a spreadsheet does not keep."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import lru_cache

from cuesearch_shared.errors import listed

_UNSEEN = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_NUMBER = re.compile(r"[+-]?([0-9]{1,30}([.,][0-9]{0,30})?|[.,][0-9]{1,30})")
_SCIENTIFIC = re.compile(r"[0-9]([.,][0-9]{1,20})?e\+[0-9]{2}", re.IGNORECASE)


def visible_text(name: str) -> str:
    """With every kind of space as the plain one, and without the characters that print as nothing."""
    return re.sub(r"\s", " ", _UNSEEN.sub("", unicodedata.normalize("NFC", name))).strip()


@lru_cache(maxsize=4096)
def loose_key(name: str) -> str:
    """The same for names that a slip or a spreadsheet turns into each other: P01 and p01; 007, 7 and 7.0."""
    name = " ".join(unicodedata.normalize("NFKC", visible_text(name)).casefold().split())
    if not _NUMBER.fullmatch(name):
        return name
    digits = f"{Decimal(name.replace(',', '.')):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def lookalike_ids(participant: str, others: Iterable[str]) -> list[str]:
    """The other IDs that may be the same person's."""
    wanted = loose_key(participant)
    return sorted({other for other in others if other != participant and loose_key(other) == wanted})


def id_warnings(ids: Iterable[str]) -> Iterator[str]:
    """What is suspect about a study's IDs."""
    ids = list(dict.fromkeys(ids))
    alike: dict[str, list[str]] = defaultdict(list)
    for name in ids:
        alike[loose_key(name)].append(name)
    for names in alike.values():
        if len(names) > 1:
            yield f"The IDs {listed(names)} look alike, and count as different people."
    if rounded := [name for name in ids if _SCIENTIFIC.fullmatch(name)]:
        yield (
            f"A spreadsheet seems to have rounded long IDs to {listed(rounded)}, so several people may share "
            "one. Go back to the original file, and import that column as text."
        )


def match_ids(written: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """Whose each ID in another table is. A spreadsheet may have made 7 of 007 in one table alone."""
    matches = {name: name if name in ids else "" for name in written}
    spare: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in [name for name, match in matches.items() if not match]:
        spare[loose_key(name)][0].append(name)
    for name in [name for name in ids if name not in matches]:
        spare[loose_key(name)][1].append(name)
    matches |= {names[0]: people[0] for names, people in spare.values() if len(names) == len(people) == 1}
    return {name: match for name, match in matches.items() if match}


def natural_sort_key(text: str) -> list[tuple[int, str]]:
    """A sort key that puts p2 before p10."""
    return [(int(run), run) if run.isdecimal() else (-1, run.casefold()) for run in re.split(r"(\d+)", text)]
