"""Assigning participants so that the cells of the design fill evenly.

The service does this for all booths. A booth that cannot reach it does the same within its folder.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

from cuesearch_shared.protocol.schema import Protocol, design_cell_protocols
from cuesearch_shared.wire.messages import DesignCell


def design_cell_of(protocol: Protocol) -> DesignCell:
    return DesignCell(protocol.condition, protocol.order)


def protocols_by_design_cell(conditions: Sequence[Protocol]) -> dict[DesignCell, Protocol]:
    """Return the protocol for each combination of one of these conditions with an order of the blocks."""
    return {design_cell_of(protocol): protocol for protocol in design_cell_protocols(conditions)}


def emptiest_design_cell(
    design_cells: Sequence[DesignCell], filled: Iterable[DesignCell], rng: Random
) -> DesignCell:
    """Return the design cell with the fewest people. `filled` has the cell of each person so far.

    A tie goes to the cell whose condition has the fewest people, then to the one whose order has, and then
    to chance. So a study that ends before its cells are full is as even as it can be.
    """
    people = Counter(filled)
    by_condition = Counter(design_cell.condition for design_cell in people.elements())
    by_order = Counter(design_cell.order for design_cell in people.elements())

    def fullness(design_cell: DesignCell) -> tuple[int, int, int]:
        return people[design_cell], by_condition[design_cell.condition], by_order[design_cell.order]

    shuffled = rng.sample(design_cells, len(design_cells))
    return min(shuffled, key=fullness)
