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
from cuesearch_modeling.inference.posterior import Array, Rate
from cuesearch_shared.strategies.cue_arrays import Places


@dataclass(frozen=True, eq=False)
class Layout:
    person: Places  # of each cell
    own: Array  # (own column, cell)
    own_term: Places  # of each own column, with 0 for the intercept
    means: Array  # (column, own column, person): from the group's coefficients to the means of the people's

    @classmethod
    def plain(cls, people: int) -> "Layout":
        return cls(np.arange(people), np.ones((1, people)), np.zeros(1, dtype=int), np.ones((1, 1, people)))

    @property
    def columns(self) -> Array:
        """Shape (cell, column): the design matrix."""
        return np.asarray(np.einsum("joc,oc->cj", self.means[:, :, self.person], self.own))

    def sigmas(self, rates: Sequence[Rate]) -> tuple[Places, Array]:
        """Which sigma each (rate, own column) has, and whether each sigma is that of an effect.

        The columns of a term have one between them, and so have a toolbox's log-ratios, which come first.
        """
        terms = self.own_term.max() + 1
        firsts = [0 if isinstance(rate, LogRatio) else place for place, rate in enumerate(rates)]
        kinds = np.unique(firsts, return_inverse=True)[1]
        of_effect = np.tile(np.arange(terms) > 0, kinds.max() + 1)
        return kinds[:, None] * terms + self.own_term, of_effect.astype(float)


def offsets(mean: Tensor, sigma: Tensor, residual: Tensor, guide: Tensor) -> tuple[Tensor, Tensor]:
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
