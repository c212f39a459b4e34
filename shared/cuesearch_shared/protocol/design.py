"""A study's experimental design: its factors, and the orders in which people get its blocks."""

from enum import StrEnum
from itertools import permutations
from typing import Annotated

from msgspec import Meta, Struct

from cuesearch_shared import limits


class Factor(Struct, frozen=True, kw_only=True):
    """An independent variable, which varies `within` people or else between them.

    `levels` are in the order in which they were written, so the first is the reference.
    """

    name: str
    levels: tuple[str, ...]
    within: bool


class Ordering(StrEnum):
    """How the order of the blocks is counterbalanced. `FIXED` keeps them as they were written."""

    FIXED = "fixed"
    LATIN_SQUARE = "latin-square"
    ALL_ORDERS = "all-orders"
    INTERLEAVED = "interleaved"


class Order(Struct, frozen=True, kw_only=True):
    """One order in which a participant may get the blocks.

    `positions` has an entry for each block as written, apart from practice, that says when it comes, counted
    from 1. Interleaved blocks share a position.
    """

    name: str
    positions: tuple[Annotated[int, Meta(ge=1, le=limits.MAX_BLOCKS)], ...]


class Design(Struct, frozen=True, kw_only=True):
    """The experimental design, which is the same in the protocols of all of a study's conditions.

    A condition is a combination of the levels that vary between people. A design cell is a condition with an
    order.

    Attributes:
        conditions: their names. It is empty in a study with only one, unnamed condition.
        orders: empty where the blocks come as they were written.
        target_per_cell: how many participants the study aims at in each design cell.
    """

    factors: tuple[Factor, ...] = ()
    ordering: Ordering = Ordering.FIXED
    conditions: Annotated[tuple[str, ...], Meta(max_length=limits.MAX_CONDITIONS)] = ()
    orders: Annotated[tuple[Order, ...], Meta(max_length=limits.MAX_DESIGN_CELLS)] = ()
    target_per_cell: Annotated[int, Meta(ge=1, le=limits.MAX_SESSIONS)] | None = None

    @property
    def order_names(self) -> list[str]:
        """The names of the orders. A design without any has one, named ""."""
        return [order.name for order in self.orders] or [""]


def design_cell_name(condition: str, order: str) -> str:
    """Return a name such as "old: rushed, calm". A part that has no name is left out."""
    return ": ".join(filter(None, [condition, order]))


def counterbalanced_orders(ordering: Ordering, size: int) -> list[tuple[int, ...]]:
    """Return the orders that counterbalance `size` things, as permutations. The first is 0, 1, 2, ..."""
    if ordering is Ordering.ALL_ORDERS:
        return list(permutations(range(size)))
    return _balanced_latin_square(size)


def _balanced_latin_square(size: int) -> list[tuple[int, ...]]:
    """Return rows in which each number is at each position, and straight after each other one, equally often.

    Shifting the row 0, 1, -1, 2, -2, ... takes every step from one number to the next once if the size is
    even. If it is odd, that takes half of the steps twice, and the mirrored rows take the others.
    """
    # 0, 1, -1, 2, -2, ..., modulo the size.
    zigzag = [(index + 1) // 2 if index % 2 else -(index // 2) % size for index in range(size)]
    # Replacing each number by its index in the zigzag makes the first row 0, 1, 2, ...
    rows = [tuple(zigzag.index((number + shift) % size) for number in zigzag) for shift in range(size)]
    if size % 2 == 1 and size > 1:
        rows += [row[::-1] for row in rows]
    return rows
