"""Terms, their columns in a design matrix, and their contrasts.

A term is a main effect or an interaction, such as `pressure:age`. A contrast is one number that is estimated
for a term, such as `pressure[high]:age`. A term has one contrast for each combination of its factors'
levels, other than their reference levels.
"""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from cuesearch_modeling.effects.variables import DesignPoint, Variable, VariableValue
from cuesearch_shared.strategies.cue_arrays import Array

type Term = tuple[Variable, ...]  # one variable for a main effect, and several for an interaction

INTERCEPT: Term = ()


def term_name(term: Term) -> str:
    """Return the term as a formula writes it, such as "pressure:age"."""
    return ":".join(variable.name for variable in term)


def add_lower_order_terms(terms: Sequence[Term]) -> list[Term]:
    """Return the terms and all of their parts, each once, with the main effects first.

    Without its parts, an interaction would depend on how the levels are coded.
    """
    by_variables: dict[frozenset[Variable], Term] = {}
    for term in terms:
        variables = tuple(dict.fromkeys(term))
        for size in range(1, len(variables) + 1):
            for part in itertools.combinations(variables, size):
                by_variables.setdefault(frozenset(part), part)
    return sorted(by_variables.values(), key=len)


def column_count(term: Term) -> int:
    """Return the number of columns that the term has in a design matrix."""
    return math.prod(variable.column_count for variable in term)


def term_columns(term: Term, points: Sequence[DesignPoint]) -> Array:
    """Return every product of one column of each of the term's variables, with shape (point, column)."""
    products: Array = np.ones((1, len(points)))  # shape (column, point)
    for variable in term:
        # The Khatri-Rao product multiplies each row of one matrix by each row of the other, entry by entry.
        products = linalg.khatri_rao(products, variable.encode(points).T)
    return products.T


def design_matrix(terms: Sequence[Term], points: Sequence[DesignPoint]) -> Array:
    """Return the columns of the intercept and then of each term, with shape (point, column)."""
    return np.hstack([term_columns(term, points) for term in [INTERCEPT, *terms]])


def null_space_projector(matrix: Array) -> Array:
    """Return the projection onto those changes of the coefficients that change no row of a design matrix.

    The data identify a weighted sum of the coefficients only if this maps its weights to 0.
    """
    return np.asarray(np.eye(matrix.shape[1]) - np.linalg.pinv(matrix, rcond=1e-7) @ matrix)


class SignedPoint(NamedTuple):
    """A point whose mean is added to a contrast (`sign` is 1) or subtracted from it (-1)."""

    sign: int
    point: DesignPoint


@dataclass(frozen=True)
class Contrast:
    """One difference that is estimated for a term.

    For a factor it is a level minus the reference, and for a covariate the change over one standard
    deviation. For an interaction it is a difference of such differences. The levels of any factor outside
    the term are averaged over evenly.

    Attributes:
        levels: for each variable of the term, the level that is compared with its reference, or "" for a
            covariate.
        references: in the same way, the level that is subtracted.
    """

    term: Term
    levels: tuple[str, ...]
    references: tuple[str, ...]

    @property
    def name(self) -> str:
        """The name that results give it, such as "pressure[high]:age"."""
        return ":".join(
            f"{variable.name}[{level}]" if variable.is_factor else variable.name
            for variable, level in zip(self.term, self.levels, strict=True)
        )

    @property
    def reference_name(self) -> str:
        """The reference levels of its factors, such as "low:placebo", or "" if it has only covariates."""
        return ":".join(filter(None, self.references))

    @property
    def is_against_reference(self) -> bool:
        """Whether it subtracts each factor's reference level, as the contrasts in tables do."""
        return self.references == tuple(variable.reference for variable in self.term)

    def restricted_to(self, variables: Collection[Variable]) -> "Contrast":
        """Return the part of the contrast that concerns these variables, in their order."""
        term = tuple(variable for variable in variables if variable in self.term)
        indexes = [self.term.index(variable) for variable in term]
        levels = tuple(self.levels[index] for index in indexes)
        return Contrast(term, levels, tuple(self.references[index] for index in indexes))

    def signed_points(self) -> list[SignedPoint]:
        """Return the points whose means add up to the contrast: two for a main effect, four for a pair."""
        signed_points = [SignedPoint(1, {})]
        for variable, level, reference in zip(self.term, self.levels, self.references, strict=True):
            added, subtracted = _compared_values(variable, level, reference)
            signed_points = [
                SignedPoint(sign * direction, {**point, variable.name: value})
                for sign, point in signed_points
                for direction, value in ((1, added), (-1, subtracted))
            ]
        return signed_points


def _compared_values(variable: Variable, level: str, reference: str) -> tuple[VariableValue, VariableValue]:
    """Return the value at which a contrast adds the mean, and the one at which it subtracts it."""
    if variable.is_factor:
        return level, reference
    return variable.mean + variable.sd / 2, variable.mean - variable.sd / 2


def term_contrasts(term: Term) -> Iterator[Contrast]:
    """Yield all contrasts of a term. The levels of its last variable change fastest."""
    # A factor's first level is its reference, and a covariate has "" in the place of a level.
    compared_levels = [variable.levels[1:] if variable.is_factor else ("",) for variable in term]
    references = tuple(variable.reference if variable.is_factor else "" for variable in term)
    for levels in itertools.product(*compared_levels):
        yield Contrast(term, levels, references)


def pairwise_contrasts(term: Term) -> Iterator[Contrast]:
    """Yield a term's contrasts for all pairs of levels, whether or not one of them is the reference."""
    pairs = [itertools.combinations(one.levels, 2) if one.is_factor else [("", "")] for one in term]
    for chosen in itertools.product(*pairs):
        references, levels = zip(*chosen, strict=True)
        yield Contrast(term, levels, references)
