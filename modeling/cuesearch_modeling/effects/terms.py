"""The terms of a comparison in which the person is the unit, and the weights that make up each.

A level is compared with its reference, averaged evenly over the levels of every other factor.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.variables.lookup import Covariate, StudyFactor, split_by_levels
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.strategies.cue_arrays import Array


@dataclass(frozen=True)
class WeightedTerm:
    """`weights` has an entry for each cell and then for each covariate. The plain mean has no `name`."""

    name: str
    weights: Array


@dataclass(frozen=True)
class Side:
    """The crossed factors and the covariates that are all within people, or all between them."""

    factors: tuple[StudyFactor, ...]
    covariates: tuple[Covariate, ...]

    @property
    def cells(self) -> list[tuple[str, ...]]:
        return list(itertools.product(*(factor.levels for factor in self.factors)))

    def terms(self) -> Iterator[WeightedTerm]:
        """The mean, the factors, their interactions, and the slopes."""
        no_slopes = np.zeros(len(self.covariates))
        for order in range(len(self.factors) + 1):
            for places in itertools.combinations(range(len(self.factors)), order):
                for levels in itertools.product(*(self.factors[place].levels[1:] for place in places)):
                    compared = dict(zip(places, levels, strict=True))
                    each = [_weights(factor, compared.get(at)) for at, factor in enumerate(self.factors)]
                    name = ":".join(f"{self.factors[at].name}[{level}]" for at, level in compared.items())
                    yield WeightedTerm(name, np.concatenate([_crossed(each), no_slopes]))
        for covariate, weights in zip(self.covariates, np.eye(len(self.covariates)), strict=True):
            yield WeightedTerm(covariate.name, np.concatenate([np.zeros(len(self.cells)), weights]))

    def words_for(self, cell: Sequence[str]) -> str:
        return " with ".join(f"{f.name}[{level}]" for f, level in zip(self.factors, cell, strict=True))


def _crossed(weights: Sequence[Array]) -> Array:
    """For each cell, the product of its levels' weights."""
    crossed: Array = np.ones(1)
    for each in weights:
        crossed = np.outer(crossed, each).ravel()
    return crossed


def _weights(factor: StudyFactor, level: str | None) -> Array:
    if level is None:
        return np.full(len(factor.levels), 1 / len(factor.levels))
    return np.array([(each == level) - (each == factor.reference) for each in factor.levels], dtype=float)


def sides_of(
    people: Sequence[Participant], factors: Sequence[StudyFactor], covariates: Sequence[Covariate]
) -> tuple[Side, Side]:
    """Within people, and between them. Refuses factors whose effects the data cannot take apart."""
    if (cells := math.prod(len(factor.levels) for factor in factors)) > limits.MAX_DESIGN_CELLS:
        raise CuesearchError(
            f"{listed(factor.name for factor in factors)} make {cells:,} combinations of levels, and the "
            f"limit is {limits.MAX_DESIGN_CELLS}."
        )
    within, between = (
        Side(
            tuple(f for f in factors if f.within is wanted),
            tuple(c for c in covariates if c.within is wanted),
        )
        for wanted in (True, False)
    )
    had = {tuple(factor.value_for(person) for factor in between.factors) for person in people}
    if empty := [cell for cell in between.cells if cell not in had]:
        raise inseparable([f.name for f in between.factors], f"nobody has {between.words_for(empty[0])}")
    most = max(len(split_by_levels(person, *within.factors)) for person in people)
    if len(within.factors) > 1 and most < len(within.cells):
        raise CuesearchError(
            f"The effects of {listed(f.name for f in within.factors)} cannot be separated in people's own "
            "means: nobody has every combination of their levels. Leave one out or, where blocks were "
            "counterbalanced, name their order as a factor between people."
        )
    return within, between


def inseparable(names: Sequence[str], reason: str) -> CuesearchError:
    return CuesearchError(f"The effects of {listed(names)} cannot be separated: {reason}. Leave one out.")


def require_separable(side: Side, cells: Array, covariates: Array) -> None:
    """`cells` is (row, cell) and `covariates` is (row, covariate), in standard deviations."""
    filled = cells[:, cells.any(axis=0)]
    rest = covariates - filled @ np.linalg.lstsq(filled, covariates)[0]
    for place, covariate in enumerate(side.covariates):
        if np.linalg.matrix_rank(rest[:, : place + 1], tol=1e-8) <= place:
            others = side.factors if np.allclose(rest[:, place], 0) else side.covariates[:place]
            names = [*(other.name for other in others), covariate.name]
            raise inseparable(names, f"{covariate.name} follows from the rest")
