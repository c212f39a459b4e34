"""The levels of a factor, in an order that does not depend on the order of any rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_shared.ids import loose_key, natural_sort_key

# Words for a reference level, which come before any other word.
_BASELINES = ("control", "ctrl", "baseline", "none", "no", "false", "off", "absent", "without", "neutral")
# Words that have a natural order.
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
    """Return a key that is the same for all spellings of a level: High and high, or 1, 1.0 and 1,00."""
    if value.is_spelling_final:
        return value.text.casefold()
    return loose_key(value.text) if value.number is None else repr(value.number)


def ordered_levels(values: Iterable[ColumnValue]) -> dict[str, str]:
    """Return each level's name by its `level_key`, in order. The first is the reference.

    The order is the protocol's, or that of the numbers, or that of words such as low and high, or else the
    alphabet's with a word such as control first.
    """
    spellings: dict[str, list[ColumnValue]] = defaultdict(list)
    for value in values:
        spellings[level_key(value)].append(value)
    # The first scale that has all the levels other than baselines, if any has.
    scale = next((scale for scale in _SCALES if spellings.keys() <= {*scale, *_BASELINES}), ())

    def sort_key(key: str) -> tuple[object, ...]:
        ranks = [value.rank for value in spellings[key] if value.rank is not None]
        number = spellings[key][0].number
        return (
            min(ranks, default=math.inf),
            key not in _BASELINES,  # False sorts first
            math.inf if number is None else number,
            scale.index(key) if key in scale else 0,
            natural_sort_key(key),
        )

    return {key: _level_name(spellings[key]) for key in sorted(spellings, key=sort_key)}


def _level_name(spellings: Sequence[ColumnValue]) -> str:
    """Return the protocol's spelling of a level, or else its plain number, or else one of its spellings."""
    declared = [value.text for value in spellings if value.rank is not None]
    if declared:
        return max(declared)
    number = spellings[0].number
    if number is not None:
        return ColumnValue.from_plain(number).text
    return max(value.text for value in spellings)  # lower case, where anyone wrote that
