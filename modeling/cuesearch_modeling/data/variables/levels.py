"""The levels of a factor, in an order that does not depend on the order of any rows."""

from collections import defaultdict
from collections.abc import Iterable

from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_shared.ids import loose_key, natural_sort_key

# Words that have an order of their own. Those of the first scale come before any other word.
_BASELINES = ("control", "ctrl", "baseline", "none", "no", "false", "off", "absent", "without", "neutral")
_SCALES = (
    ("very low", "low", "medium", "mid", "moderate", "high", "very high"),
    ("small", "medium", "large"),
    ("short", "medium", "long"),
    ("easy", "medium", "hard", "difficult"),
    ("pre", "before", "during", "post", "after"),
    ("first", "early", "second", "middle", "third", "fourth", "late", "last"),
    ("young", "younger", "middle", "old", "older"),
)


def level_key(value: ColumnValue) -> str:
    """The same for High and high, and for 1, 1.0 and 1,00."""
    if value.is_spelling_final:
        return value.text.casefold()
    return loose_key(value.text) if value.number is None else repr(value.number)


def ordered_levels(values: Iterable[ColumnValue]) -> dict[str, str]:
    """Each level's name, by its key. The first is the reference.

    The order is the protocol's, or that of the numbers, or that of words such as low and high, or else the
    alphabet's with a word such as control first.
    """
    spellings: dict[str, list[ColumnValue]] = defaultdict(list)
    for value in values:
        spellings[level_key(value)].append(value)
    scale = next((scale for scale in _SCALES if spellings.keys() <= {*scale, *_BASELINES}), ())

    def place(key: str) -> tuple[object, ...]:
        ranks = [value.rank for value in spellings[key] if value.rank is not None]
        number = spellings[key][0].number
        return (
            (0, min(ranks)) if ranks else (1, 0),
            key not in _BASELINES,
            (1, 0) if number is None else (0, number),
            scale.index(key) if key in scale else 0,
            natural_sort_key(key),
        )

    return {key: _name(spellings[key]) for key in sorted(spellings, key=place)}


def _name(spellings: list[ColumnValue]) -> str:
    if declared := [value.text for value in spellings if value.rank is not None]:
        return max(declared)
    if (number := spellings[0].number) is not None:
        return ColumnValue.from_plain(number).text
    return max(value.text for value in spellings)  # lower case, where anyone wrote that
