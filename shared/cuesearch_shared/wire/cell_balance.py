"""Filling a design's cells evenly. The service does it for all booths, and a booth alone for its folder."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

from cuesearch_shared.protocol.schema import Protocol, cells_of
from cuesearch_shared.wire.messages import Cell


def cell_of(protocol: Protocol) -> Cell:
    return Cell(protocol.condition, protocol.order)


def by_cell(conditions: Sequence[Protocol]) -> dict[Cell, Protocol]:
    return {cell_of(protocol): protocol for protocol in cells_of(conditions)}


def emptiest(cells: Sequence[Cell], filled: Iterable[Cell], rng: Random) -> Cell:
    """Of the cells with the fewest people, one whose condition and then whose order has the fewest.

    So a study that ends before its cells are full is as even as it can be. Chance settles a tie.
    """
    people = Counter(filled)
    by_condition = Counter(cell.condition for cell in people.elements())
    by_order = Counter(cell.order for cell in people.elements())
    return min(
        rng.sample(cells, len(cells)),
        key=lambda cell: (people[cell], by_condition[cell.condition], by_order[cell.order]),
    )
