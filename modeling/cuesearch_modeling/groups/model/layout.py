"""The linear model as arrays. A fit of one group and a fit of effects differ only in these.

A cell is one person's trials at one combination of levels. Each person has coefficients of their own: an
intercept, and one for each column that varies within people. Each is normal around a mean that depends
linearly on what varies between people, and a cell's z is their sum, weighted by the cell's columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuesearch_modeling.groups.model.probit import LogRatio
from cuesearch_modeling.inference.likelihood import Tensor
from cuesearch_modeling.inference.posterior import Array, Parameter
from cuesearch_shared.strategies.cue_arrays import IndexArray


@dataclass(frozen=True, eq=False)
class HierarchyLayout:
    person_index: IndexArray  # of each cell
    personal_columns: Array  # (own column, cell)
    personal_term_index: IndexArray  # of each own column, with 0 for the intercept
    mean_map: (
        Array  # (column, own column, person): from the group's coefficients to the means of the people's
    )

    @classmethod
    def intercept_only(cls, people: int) -> "HierarchyLayout":
        return cls(np.arange(people), np.ones((1, people)), np.zeros(1, dtype=int), np.ones((1, 1, people)))

    @property
    def design_matrix(self) -> Array:
        """Shape (cell, column): the design matrix."""
        return np.asarray(
            np.einsum("joc,oc->cj", self.mean_map[:, :, self.person_index], self.personal_columns)
        )

    def sigma_assignment(self, rates: Sequence[Parameter]) -> tuple[IndexArray, Array]:
        """Which sigma each (rate, own column) has, and whether each sigma is that of an effect.

        The columns of a term have one between them, and so have a toolbox's log-ratios, which come first.
        """
        terms = self.personal_term_index.max() + 1
        firsts = [0 if isinstance(rate, LogRatio) else place for place, rate in enumerate(rates)]
        kinds = np.unique(firsts, return_inverse=True)[1]
        of_effect = np.tile(np.arange(terms) > 0, kinds.max() + 1)
        return kinds[:, None] * terms + self.personal_term_index, of_effect.astype(float)


def standardized_offsets(
    mean: Tensor, sigma: Tensor, residual: Tensor, guide: Tensor
) -> tuple[Tensor, Tensor]:
    """Each own coefficient's distance from its mean in sigmas, and its squared derivative by the residual.

    A sampler crawls along the coefficient where a person's data say little, and along the offset where they
    say much. So it moves the residual from where the coefficient would be if that person's likelihood were
    the normal curve in `guide`. The guide changes only how fast the chains mix; zeros give the usual
    non-centred form.
    """
    precision, precision_times_mean = guide[0], guide[1]
    shrinkage = 1 / (1 + precision * sigma**2)
    return sigma * (
        precision_times_mean - precision * mean
    ) * shrinkage + shrinkage**0.5 * residual, shrinkage
