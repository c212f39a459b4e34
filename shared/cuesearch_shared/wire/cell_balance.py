"""Filling a design's cells evenly. The service does it for all booths, and a booth alone for its folder."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

from cuesearch_shared.protocol.schema import Protocol, design_cell_protocols
from cuesearch_shared.wire.messages import DesignCell


def design_cell_of(protocol: Protocol) -> DesignCell:
    return DesignCell(protocol.condition, protocol.order)


def protocols_by_design_cell(conditions: Sequence[Protocol]) -> dict[DesignCell, Protocol]:
    return {design_cell_of(protocol): protocol for protocol in design_cell_protocols(conditions)}


def emptiest_design_cell(
    design_cells: Sequence[DesignCell], filled: Iterable[DesignCell], rng: Random
) -> DesignCell:
    """Of the cells with the fewest people, one whose condition and then whose order has the fewest.

    So a study that ends before its cells are full is as even as it can be. Chance settles a tie.
    """
    people = Counter(filled)
    by_condition = Counter(cell.condition for cell in people.elements())
    by_order = Counter(cell.order for cell in people.elements())
    return min(
        rng.sample(design_cells, len(design_cells)),
        key=lambda cell: (people[cell], by_condition[cell.condition], by_order[cell.order]),
    )
