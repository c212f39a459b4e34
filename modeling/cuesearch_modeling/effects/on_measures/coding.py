"""The cell-means coding of a factorial design, and the weights that make up its means and contrasts.

Measures are analysed in two stages, so a design has two codings: one of its variables within people, and one
of those between people. Each has a coefficient for the mean of every design cell, which is a combination of
its factors' levels, and then one for the slope of each covariate.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.variables.lookup import StudyFactor, split_by_levels
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.terms import INTERCEPT, Contrast, Term
from cuesearch_modeling.effects.variables import DesignPoint, Variable
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.strategies.cue_arrays import Array


@dataclass(frozen=True)
class CellMeansCoding:
    """The coding of some crossed factors and covariates, all within people or all between them."""

    factors: tuple[Variable, ...]
    covariates: tuple[Variable, ...]

    @classmethod
    def from_variables(cls, variables: Sequence[Variable]) -> "CellMeansCoding":
        factors = tuple(variable for variable in variables if variable.is_factor)
        covariates = tuple(variable for variable in variables if not variable.is_factor)
        return cls(factors, covariates)

    @cached_property
    def design_cells(self) -> list[dict[str, str]]:
        """Every combination of levels, by the factors' names. Without factors there is one empty one."""
        names = [factor.name for factor in self.factors]
        combinations = itertools.product(*(factor.levels for factor in self.factors))
        return [dict(zip(names, levels, strict=True)) for levels in combinations]

    @property
    def terms(self) -> list[Term]:
        """The intercept, the factors, all of their interactions, and the covariates."""
        terms = [INTERCEPT]
        for size in range(1, len(self.factors) + 1):
            terms += itertools.combinations(self.factors, size)
        return terms + [(covariate,) for covariate in self.covariates]

    def design_cell_index(self, point: DesignPoint) -> int:
        """Return the index in `design_cells` of a point that has a level of every factor."""
        index = 0
        for factor in self.factors:
            index = index * len(factor.levels) + factor.levels.index(str(point[factor.name]))
        return index

    def indicators(self, points: Sequence[DesignPoint]) -> Array:
        """Return an array of shape (point, design cell), with a 1 in each point's design cell."""
        cell_indices = [self.design_cell_index(point) for point in points]
        return np.eye(len(self.design_cells))[cell_indices]

    def mean_weights(self, point: DesignPoint) -> Array:
        """Return each design cell's weight in the mean at a point.

        The design cells that have all of the point's levels share a weight of 1 equally. The others get 0.
        """
        levels = {factor.name: point[factor.name] for factor in self.factors if factor.name in point}
        matches = np.array([levels.items() <= design_cell.items() for design_cell in self.design_cells])
        return np.asarray(matches / matches.sum())

    def contrast_weights(self, contrast: Contrast) -> Array:
        """Return each coefficient's weight in the part of a contrast that concerns these variables.

        If the contrast has none of them, that part is the plain mean over the design cells.
        """
        part = contrast.restricted_to(self.factors + self.covariates)
        slope_weights = np.array([covariate in part.term for covariate in self.covariates], dtype=float)
        cell_weights = np.zeros(len(self.design_cells))
        if not slope_weights.any():
            for sign, point in part.signed_points():
                cell_weights += sign * self.mean_weights(point)
        return np.concatenate([cell_weights, slope_weights])

    def require_separable(self, cell_indicators: Array, covariates: Array) -> None:
        """Refuse a covariate that follows from the factors and the covariates before it.

        The shapes are (row, design cell) and (row, covariate), with covariates in standard deviations.
        """
        filled_cell_indicators = cell_indicators[:, cell_indicators.any(axis=0)]
        cell_means, *_ = np.linalg.lstsq(filled_cell_indicators, covariates)
        residuals = covariates - filled_cell_indicators @ cell_means  # what the factors do not explain
        for index, covariate in enumerate(self.covariates):
            count_so_far = index + 1
            if np.linalg.matrix_rank(residuals[:, :count_so_far], tol=1e-8) < count_so_far:
                follows_from_factors = np.allclose(residuals[:, index], 0)
                others = self.factors if follows_from_factors else self.covariates[:index]
                raise inseparable_error([*others, covariate], f"{covariate.name} follows from the rest")


def inseparable_error(variables: Sequence[Variable], reason: str) -> CuesearchError:
    """Return the error for variables whose effects the data cannot take apart."""
    names = listed(variable.name for variable in variables)
    return CuesearchError(f"The effects of {names} cannot be separated: {reason}. Leave one out.")


def factorial_design(
    people: Sequence[Participant], variables: Sequence[Variable], left_out: Sequence[Participant]
) -> EffectsDesign:
    """Return the design that crosses every term within people with every term between them.

    Raises `CuesearchError` for factors that have too many design cells, or whose effects people's means
    cannot take apart.
    """
    _require_few_design_cells([variable for variable in variables if variable.is_factor])
    within = CellMeansCoding.from_variables([variable for variable in variables if variable.within])
    between = CellMeansCoding.from_variables([variable for variable in variables if not variable.within])
    terms = [within_term + between_term for between_term in between.terms for within_term in within.terms]
    terms.remove(INTERCEPT)
    design = EffectsDesign.from_people(people, variables, terms, left_out)
    _require_people_in_every_design_cell(design, between)
    _require_someone_with_every_design_cell(people, within)
    design.require_trials()
    return design


def _require_few_design_cells(factors: Sequence[Variable]) -> None:
    count = math.prod(len(factor.levels) for factor in factors)
    if count > limits.MAX_DESIGN_CELLS:
        raise CuesearchError(
            f"{listed(factor.name for factor in factors)} make {count:,} combinations of levels, and the "
            f"limit is {limits.MAX_DESIGN_CELLS}."
        )


def _require_people_in_every_design_cell(design: EffectsDesign, between: CellMeansCoding) -> None:
    head_counts = between.indicators(design.person_points()).sum(axis=0)
    for design_cell, head_count in zip(between.design_cells, head_counts, strict=True):
        if not head_count:
            levels = " with ".join(f"{name}[{level}]" for name, level in design_cell.items())
            raise inseparable_error(between.factors, f"nobody has {levels}")


def _require_someone_with_every_design_cell(people: Sequence[Participant], within: CellMeansCoding) -> None:
    """Refuse several factors within people unless somebody has every combination of their levels."""
    if len(within.factors) < 2:
        return
    sources = [factor.source for factor in within.factors if isinstance(factor.source, StudyFactor)]
    if all(len(split_by_levels(person, *sources)) < len(within.design_cells) for person in people):
        raise CuesearchError(
            f"The effects of {listed(factor.name for factor in within.factors)} cannot be separated in "
            "people's own means: nobody has every combination of their levels. Leave one out or, where "
            "blocks were counterbalanced, name their order as a factor between people."
        )
