"""The further columns of trials and participants, from which factors and covariates are made.

A further column is any that the models do not need themselves, such as an age or a block. It may hold
anything for as long as no analysis names it. So a fault in it is kept with the value, and raised only then.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from cuesearch_shared.errors import Problem
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.numbers import parse_number


class ColumnValue(Struct, frozen=True):
    """The value that a further column has for one trial or one participant.

    Attributes:
        number: what the text stands for, if it is a number.
        rank: its rank among the column's levels, where a protocol has put them in an order.
        source: the first table cell that has this value, or None if it is not from a table. If the value is
            no number, the message says why.
        fault: why the value cannot be used at all.
        is_likely_code: the fault is that it may stand for a missing value, as -99 may among ages.
        is_spelling_final: spellings have been reconciled already, so 1.1 and 1.10 are two names.
    """

    text: str
    number: float | None = None
    rank: int | None = None
    source: Problem | None = None
    fault: Problem | None = None
    is_likely_code: bool = False
    is_spelling_final: bool = False

    @classmethod
    def from_plain(cls, value: str | float, rank: int | None = None) -> "ColumnValue":
        """Wrap a string or a number. A string is never read as a number."""
        if isinstance(value, str):
            return cls(value, rank=rank)
        return cls(str(value).removesuffix(".0"), float(value), rank)


CONDITION = "condition"  # a participant's field, which is declared only for the order of its levels

type ColumnValues = Mapping[str, ColumnValue]  # by `column_key`. An empty table cell has no entry


class ColumnRole(StrEnum):
    """What a declared column is for. An export stores this in its table of variables."""

    FACTOR = "factor"
    DESIGN = "design"  # the conditions, the blocks and their order
    ANSWER = "answer"  # to a question of the questionnaire
    ITEM = "item"  # a further column of the table of items
    KEPT = "kept"  # from another program's table


@dataclass(frozen=True)
class DeclaredColumn:
    """A column that a protocol names.

    Attributes:
        ranks: each level's rank, from 1. Empty if the column has no levels.
        meaning: its description in a codebook.
        scale: what could be answered, if it is a question. Answers on different scales are never pooled.
    """

    role: ColumnRole
    ranks: Mapping[str, int]
    meaning: str = ""
    scale: str = ""

    def value(self, level: str) -> ColumnValue:
        """Return a level as a value. It has a rank only if it is one of the declared levels."""
        return self._values_by_level.get(level) or ColumnValue(level)

    def matching_level(self, text: str) -> str | None:
        """Return the level that a text stands for, if any. A spreadsheet may have made 0,5 of 0.50."""
        if text in self.ranks:
            return text
        return next((level for level in self.ranks if loose_key(level) == loose_key(text)), None)

    @cached_property
    def _values_by_level(self) -> dict[str, ColumnValue]:
        return {level: ColumnValue(level, number_or_none(level), rank) for level, rank in self.ranks.items()}


def number_or_none(text: str) -> float | None:
    """Return the number that a level's or a condition's name stands for, if it is one."""
    try:
        return parse_number(text, None)
    except ValueError:
        return None
