"""The hierarchy's linear model as arrays. A fit of one group and a fit of effects differ only in these.

A design cell is one person's trials at one combination of levels. For each parameter, each person has
personal coefficients: an intercept, and one for each column that varies within people. Each of those is
normal around a mean that depends linearly on what varies between people:

    mean[k, person]      = Σ_j coefficient[j] · mean_map[j, k, person]
    personal[k, person]  ~ N(mean[k, person], sigma[k]²)
    z[design cell]       = Σ_k personal[k, the design cell's person] · personal_columns[k, design cell]

Here j is a column of the group's design matrix, and k a personal column.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.groups.model.probit import LogRatio
from cuesearch_modeling.inference.likelihood import Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask


class SigmaAssignment(NamedTuple):
    """Which sigmas a model has, and which personal coefficients share one.

    Attributes:
        indexes: the sigma of each personal coefficient, shape (parameter, personal column).
        is_of_effect: whether each sigma is that of an effect, and not of the intercept, shape (sigma,).
    """

    indexes: IndexArray
    is_of_effect: Mask


@dataclass(frozen=True, eq=False)
class HierarchyLayout:
    """The arrays of the equations above, which are the same for every parameter.

    Attributes:
        person_index: each design cell's person, shape (design cell,).
        personal_columns: shape (personal column, design cell).
        personal_term_index: each personal column's term, with 0 for the intercept.
        mean_map: from the group's coefficients to the means of the personal ones, in the shape
            (column, personal column, person).
    """

    person_index: IndexArray
    personal_columns: Array
    personal_term_index: IndexArray
    mean_map: Array

    @classmethod
    def intercept_only(cls, n_people: int) -> "HierarchyLayout":
        """Return the layout of one group without effects. Its one coefficient is mu."""
        return cls(
            person_index=np.arange(n_people),
            personal_columns=np.ones((1, n_people)),
            personal_term_index=np.zeros(1, dtype=int),
            mean_map=np.ones((1, 1, n_people)),
        )

    def sigma_assignment(self, parameters: Sequence[Parameter]) -> SigmaAssignment:
        """Return the sigmas for these free parameters: one for each parameter and personal term.

        So the columns of a term share a sigma. So do a toolbox's log-ratios, which are its first parameters.
        """
        n_terms = self.personal_term_index.max() + 1
        # The index of the parameter whose sigmas each parameter uses. For a log-ratio, that is the first.
        owners = [
            0 if isinstance(parameter, LogRatio) else index for index, parameter in enumerate(parameters)
        ]
        distinct_owners, owner_indexes = np.unique_inverse(owners)
        # The sigmas are numbered by owner, and within an owner by term. Term 0 is the intercept.
        return SigmaAssignment(
            indexes=owner_indexes[:, None] * n_terms + self.personal_term_index,
            is_of_effect=np.tile(np.arange(n_terms) > 0, len(distinct_owners)),
        )


def standardized_offsets(
    mean: Tensor, sigma: Tensor, residual: Tensor, guide: Tensor
) -> tuple[Tensor, Tensor]:
    """Return each personal coefficient's distance from its mean in sigmas, and the shrinkage.

    A sampler crawls along the coefficient where a person's data say little, and along the offset where they
    say much. So it moves a residual instead: the standardized distance from where the coefficient would be
    if that person's likelihood were the normal curve in `guide`. Along its first axis, the guide has that
    curve's precision, and its precision times its mean. It changes only how fast the chains mix, and zeros
    give the usual non-centred form.

    The shrinkage is the square of the offset's derivative by the residual.
    """
    precision, precision_times_mean = guide[0], guide[1]
    shrinkage = 1 / (1 + precision * sigma**2)
    expected_offset = sigma * (precision_times_mean - precision * mean) * shrinkage
    return expected_offset + shrinkage**0.5 * residual, shrinkage
