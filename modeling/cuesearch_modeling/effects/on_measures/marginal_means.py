"""The means of one measure at the levels of some factors, averaged over all other factors."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_measures.coding import CellMeansCoding
from cuesearch_modeling.effects.on_measures.comparison import PersonMean
from cuesearch_modeling.effects.on_measures.estimator import clipped
from cuesearch_modeling.effects.t_tests import mean_t_test
from cuesearch_modeling.effects.terms import Term
from cuesearch_modeling.effects.trial_measures import Bounds
from cuesearch_modeling.effects.variables import DesignPoint, Variable
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import ParameterEstimate


class PairedMeans(NamedTuple):
    """The means at a level and at the reference, among only the `people` who have both."""

    people: int
    at_level: ParameterEstimate
    at_reference: ParameterEstimate


class MarginalMeans:
    """Averages people's means as an effect does, so that every design cell counts alike."""

    def __init__(self, design: EffectsDesign, person_means: Iterable[PersonMean], bounds: Bounds) -> None:
        self._bounds = bounds
        self._within = CellMeansCoding.from_variables(design.within_variables)
        self._between = CellMeansCoding.from_variables(design.between_variables)
        self._cell_indicators = self._between.indicators(design.person_points())
        # Shape (person, design cell within people). It stays NaN where a person has no value.
        self._means = np.full((len(design.people), len(self._within.design_cells)), np.nan)
        for mean in person_means:
            self._means[mean.person_index, self._within.design_cell_index(mean.levels)] = mean.value

    def person_values(self, point: DesignPoint) -> Array:
        """Return each person's mean over their design cells that have the point's levels.

        It is NaN for a person who is at another level of one of the point's factors between people. It is
        also NaN for a person who has no value in one of the design cells that are averaged.
        """
        weight_of_person_cell = self._cell_indicators @ self._between.mean_weights(point)  # shape (person,)
        is_at_between_levels = weight_of_person_cell > 0
        is_averaged_cell = self._within.mean_weights(point) > 0
        values = self._means[:, is_averaged_cell].mean(axis=1)
        return np.where(is_at_between_levels, values, np.nan)

    def group_mean(self, person_values: Array) -> ParameterEstimate | None:
        """Return the mean over people with its 95% interval, or None if nobody has a value."""
        test = mean_t_test(person_values, self._cell_indicators)
        return clipped(test.estimate_with_interval(), self._bounds) if test else None

    def person_values_by_levels(self, factors: Term) -> dict[tuple[str, ...], Array]:
        """Return `person_values` for each combination of the factors' levels.

        If one of the factors varies within people, its effects compare each person with themselves. A person
        with a value at just one combination is in none of those effects, and so gets NaN there too.
        """
        names = [factor.name for factor in factors]
        values_by_levels = {
            levels: self.person_values(dict(zip(names, levels, strict=True)))
            for levels in itertools.product(*(factor.levels for factor in factors))
        }
        if not any(factor.within for factor in factors):
            return values_by_levels
        has_value = ~np.isnan(list(values_by_levels.values()))  # shape (combination, person)
        has_several = np.count_nonzero(has_value, axis=0) > 1
        return {levels: np.where(has_several, values, np.nan) for levels, values in values_by_levels.items()}

    def paired_means(self, factor: Variable, level: str, reference: str) -> PairedMeans | None:
        """Return the means at the two levels of a contrast, among the people who have a value at both.

        Returns None if nobody has both. Also returns None if everybody has, since the plain means then serve.
        """
        at_level = self.person_values({factor.name: level})
        at_reference = self.person_values({factor.name: reference})
        has_both = ~np.isnan(at_level) & ~np.isnan(at_reference)
        level_mean = self.group_mean(np.where(has_both, at_level, np.nan))
        reference_mean = self.group_mean(np.where(has_both, at_reference, np.nan))
        if has_both.all() or level_mean is None or reference_mean is None:
            return None
        return PairedMeans(int(has_both.sum()), level_mean, reference_mean)
