"""A study's factors, and the orders in which people get its blocks."""

from enum import StrEnum
from itertools import permutations
from typing import Annotated

from msgspec import Meta, Struct

from cuesearch_shared import limits


class Factor(Struct, frozen=True, kw_only=True):
    """`levels` are in the order in which they were written, so the first is the reference."""

    name: str
    levels: tuple[str, ...]
    within: bool


class Ordering(StrEnum):
    FIXED = "fixed"
    LATIN_SQUARE = "latin-square"
    ALL_ORDERS = "all-orders"
    INTERLEAVED = "interleaved"


class Order(Struct, frozen=True, kw_only=True):
    """`positions` says when each block comes, from 1 and practice apart. Interleaved blocks share one."""

    name: str
    positions: tuple[Annotated[int, Meta(ge=1, le=limits.MAX_BLOCKS)], ...]


class Design(Struct, frozen=True, kw_only=True):
    """The same in all of a study's protocols. `orders` is empty where blocks come as they were written.

    A condition is a combination of levels between people, and a cell is a condition with an order.
    """

    factors: tuple[Factor, ...] = ()
    ordering: Ordering = Ordering.FIXED
    conditions: Annotated[tuple[str, ...], Meta(max_length=limits.MAX_CONDITIONS)] = ()
    orders: Annotated[tuple[Order, ...], Meta(max_length=limits.MAX_DESIGN_CELLS)] = ()
    target_per_cell: Annotated[int, Meta(ge=1, le=limits.MAX_SESSIONS)] | None = None

    @property
    def order_names(self) -> list[str]:
        return [order.name for order in self.orders] or [""]


def design_cell_name(condition: str, order: str) -> str:
    return ": ".join(filter(None, [condition, order]))


def counterbalanced_orders(ordering: Ordering, parts: int) -> list[tuple[int, ...]]:
    """The orders that counterbalance this many parts. The first is that in which they were written."""
    if ordering is Ordering.ALL_ORDERS:
        return list(permutations(range(parts)))
    return _balanced_latin_square(parts)


def _balanced_latin_square(size: int) -> list[tuple[int, ...]]:
    """Each part is in each place, and straight after each other part, equally often.

    Shifting the row 0, 1, -1, 2, -2, ... takes every step from one part to the next once if the size is
    even. If it is odd, that takes half of the steps twice, and the mirrored rows take the others.
    """
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) % size for place in range(size)]
    rows = [tuple(zigzag.index((part + shift) % size) for part in zigzag) for shift in range(size)]
    return rows + [row[::-1] for row in rows] if size % 2 and size > 1 else rows
