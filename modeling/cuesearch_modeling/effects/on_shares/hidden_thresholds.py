"""The design cells in which an evidence threshold passes for take-the-best more easily than in another.

A threshold that a good cue reaches by itself shows only on items whose first difference is in a worse cue.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, permutations

import numpy as np
from scipy.stats import norm

from cuesearch_modeling.data.cue_importance import first_difference
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.evidence import CellLevels, TrialEvidence
from cuesearch_modeling.effects.t_tests import ALPHA
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.cue_arrays import Array

_SHARP_DIFFERENCE = 1 / 3  # between two design cells, in the share of trials with some kind of item

type _Ranks = Mapping[CellLevels, Mapping[int, Sequence[int]]]  # of first differences, by cell and person


def cells_that_hide_thresholds(design: EffectsDesign, evidence: TrialEvidence) -> set[CellLevels]:
    """Return the design cells that have too few items with a late first difference, beside another cell.

    Within people, one cell shows who has a threshold for the others too, so only a sharp difference
    matters. Between people, any difference does that is not due to chance.
    """
    ranks: dict[CellLevels, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, (person, trials) in enumerate(zip(design.people, evidence.trials, strict=True)):
        for placed in trials:
            if rank := first_difference(person.task, placed.trial):
                ranks[placed.cell][index].append(rank)
    if not ranks:
        return set()
    pooled = [np.concatenate(list(by_person.values())) for by_person in ranks.values()]
    cuts = np.unique(np.concatenate(pooled))[:-1]
    later = np.array([_shares_beyond(own, cuts) for own in pooled])  # (cell, cut)
    has_far_fewer = (later.max(axis=0) - later >= _SHARP_DIFFERENCE).any(axis=1)
    within = {variable.name for variable in design.within_variables}
    return {*compress(ranks, has_far_fewer), *_cells_of_people_with_fewer(ranks, cuts, within)}


def _shares_beyond(ranks: Sequence[int] | Array, cuts: Array) -> Array:
    """Return for each cut the share of the ranks that lie beyond it."""
    return np.asarray(np.greater.outer(ranks, cuts).mean(axis=0))


def _cells_of_people_with_fewer(ranks: _Ranks, cuts: Array, within: set[str]) -> Iterator[CellLevels]:
    """Yield the cells of each group whose sessions have fewer late first differences than another group's.

    A group has the same level of every factor but those `within` people. If everybody's items were drawn at
    random, the groups differ by chance, which the intervals allow for. So this is a z test over people.
    """
    group_by_cell = {cell: tuple(level for level in cell if level[0] not in within) for cell in ranks}
    sessions: dict[CellLevels, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for cell, by_person in ranks.items():
        for index, own in by_person.items():
            sessions[group_by_cell[cell]][index] += own
    shares = {  # (person, cut)
        group: np.array([_shares_beyond(own, cuts) for own in by_person.values()])
        for group, by_person in sessions.items()
    }
    pairs = list(permutations(shares, 2))
    least_z = norm.isf(ALPHA / max(len(pairs) * len(cuts), 1))
    for group, other in pairs:
        gap = shares[other].mean(axis=0) - shares[group].mean(axis=0)
        variance = sum(shares[each].var(axis=0) / max(len(shares[each]) - 1, 1) for each in (group, other))
        if (gap > least_z * np.sqrt(variance) + ROUNDING_TOLERANCE).any():
            yield from (cell for cell in ranks if group_by_cell[cell] == group)
