"""How far an effect between people could come from who was excluded or dropped out.

This finds the design cells that a contrast compares, and trims those that have lost fewer of their people.
`groups/trimming.py` has the trimming itself. Equal losses trim nobody.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study_notes import describe_unequal_losses
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.terms import Contrast
from cuesearch_modeling.effects.variables import VariableValue
from cuesearch_modeling.groups.timeouts import BoundedDraws
from cuesearch_modeling.groups.trimming import LevelTrimming
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask

type DesignCell = tuple[VariableValue | None, ...]  # a level of each factor between people


class _TrimmedCell(NamedTuple):
    """A design cell that has lost fewer of its people than one with which it is compared.

    Attributes:
        members: the indices of its people who have a score.
        weight: that of its mean in the contrast.
    """

    members: IndexArray
    weight: float
    trimming: LevelTrimming


@dataclass(frozen=True)
class Trimming:
    """The trimming that gives all design cells of one contrast the same share of their people."""

    cells: Sequence[_TrimmedCell]

    def apply(self, scores: Array) -> tuple[Array, Array]:
        """Return the scores for a contrast's lowest and highest value, and what to add to their variances.

        `scores` has shape (2, ..., person), with those for the lowest value first. The added variances have
        shape (2, ...), and come from not knowing the share to trim exactly.
        """
        trimmed, added_variances = scores.copy(), np.zeros(scores.shape[:-1])
        for cell in self.cells:
            for bound, direction in enumerate((1, -1)):
                sign = direction * math.copysign(1, cell.weight)  # with which the highest scores are trimmed
                own, variance = cell.trimming.without_highest(sign * scores[bound][..., cell.members])
                trimmed[bound][..., cell.members] = sign * own
                added_variances[bound] += cell.weight**2 * variance
        return trimmed, added_variances

    def moves(self, scores: Array) -> BoundedDraws:
        """Return how far trimming moves a contrast, from draws of the scores, (chain, draw, person)."""
        moves = np.zeros((2, *scores.shape[:-1]))
        for cell in self.cells:
            own = scores[..., cell.members]
            of_mean = (cell.trimming.weight_changes(own) * own).sum(axis=-1)
            moves += np.sort(cell.weight * of_mean, axis=0)
        return BoundedDraws(*moves)


class Attrition:
    """How many people began in each design cell of the factors between people, and who is left."""

    def __init__(self, design: EffectsDesign) -> None:
        self._factors = [variable for variable in design.between_variables if variable.is_factor]
        self._cell_by_person = list(map(self._design_cell, design.people))
        self._starters = Counter([*self._cell_by_person, *map(self._design_cell, design.left_out)])

    def _design_cell(self, person: Participant) -> DesignCell:
        return tuple(factor.value_for(person) for factor in self._factors)

    def trimming(self, contrast: Contrast, person_weights: Array, has_score: Mask) -> Trimming | None:
        """Return the trimming for a contrast, or None if the levels that it compares have lost equal shares.

        `person_weights` are those of people's scores in the contrast. Whoever has no score counts as lost.
        """
        members: dict[DesignCell, list[int]] = defaultdict(list)
        for index in np.flatnonzero(has_score).tolist():
            members[self._cell_by_person[index]].append(index)
        retained = {cell: Fraction(len(own), self._starters[cell]) for cell, own in members.items()}
        trimmed_cells = []
        for compared in self._compared_cells(contrast, list(members)):
            strictest = min(compared, key=retained.__getitem__)
            for cell in compared:
                size = len(members[strictest])
                if trimming := LevelTrimming.to_match(retained[cell], retained[strictest], size):
                    weight = float(person_weights[members[cell]].sum())
                    trimmed_cells.append(_TrimmedCell(np.array(members[cell]), weight, trimming))
        return Trimming(trimmed_cells) if trimmed_cells else None

    def _compared_cells(self, contrast: Contrast, cells: Sequence[DesignCell]) -> list[list[DesignCell]]:
        """Return the sets of cells that a contrast compares: one for each level of the other factors."""
        pairs = zip(contrast.levels, contrast.references, strict=True)
        pair_by_factor = dict(zip(contrast.term, pairs, strict=True))
        by_other_levels = defaultdict(list)
        for cell in cells:
            levels = dict(zip(self._factors, cell, strict=True))
            compared = {factor: levels.pop(factor) for factor in self._factors if factor in pair_by_factor}
            if all(level in pair_by_factor[factor] for factor, level in compared.items()):
                by_other_levels[tuple(levels.values())].append(cell)
        return list(by_other_levels.values())


def unequal_losses(design: EffectsDesign) -> Iterator[str]:
    """Yield a sentence with the numbers left out, for each factor whose levels have lost unequal shares."""
    for factor in design.between_variables:
        kept, lost = map(factor.value_for, design.people), map(factor.value_for, design.left_out)
        if factor.is_factor and (words := describe_unequal_losses(factor.name, kept, lost)):
            yield words
