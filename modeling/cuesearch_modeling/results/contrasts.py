"""t intervals for one number a person. They are the paired t, Welch's t and the regression slope, in one."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from cuesearch_shared.cues import Array

_ROUNDING = 1e-12  # of the largest score


@dataclass(frozen=True)
class Contrast:
    """An estimate with its standard error, which is NaN where there are too few people."""

    estimate: float
    error: float
    df: float
    people: int

    @property
    def interval(self) -> tuple[float, float]:
        margin = self.error and float(special.stdtrit(self.df, 0.975)) * self.error
        return self.estimate - margin, self.estimate + margin

    @property
    def t(self) -> float:
        return self.estimate / self.error if self.error else math.nan

    @property
    def p(self) -> float:
        return 2 * float(special.stdtr(self.df, -abs(self.t)))


def mean_of(scores: Array) -> Contrast:
    found = contrast(scores, np.ones((len(scores), 1)), np.empty((len(scores), 0)), np.ones(1))
    assert found is not None
    return found


def contrast(scores: Array, cells: Array, covariates: Array, weights: Array) -> Contrast | None:
    """A weighted sum of the cells' means and then the covariates' slopes. None if the scores cannot tell it.

    `cells` is (person, cell), with a 1 for each person's. Cells share the slopes, and each has its own
    variance, so the degrees of freedom are Satterthwaite's. A person whose score is NaN is left out.
    """
    known = ~np.isnan(scores)
    scores, cells = scores[known], cells[known]
    design = np.hstack([cells, covariates[known]])
    if not len(scores):
        return None
    inverse = np.linalg.pinv(design, rtol=1e-10)
    by_person = weights @ inverse
    if not np.allclose(by_person @ design, weights):
        return None
    rounding = _ROUNDING * np.abs(scores).max()
    estimate = float(by_person @ scores)
    estimate = estimate if abs(estimate) > rounding else 0.0
    residuals = scores - design @ (inverse @ scores)
    residuals[np.abs(residuals) <= rounding] = 0
    loads = by_person**2 @ cells
    counts = loads > 1e-20
    freedom = ((1 - np.einsum("pk,kp->p", design, inverse)) @ cells)[counts]
    people = int(cells[:, counts].sum())
    if freedom.min() < 1e-9:
        return Contrast(estimate, math.nan, math.nan, people)
    parts = (loads * (residuals**2 @ cells))[counts] / freedom
    df = parts.sum() ** 2 / (parts**2 / freedom).sum() if parts.any() else freedom.sum()
    return Contrast(estimate, math.sqrt(parts.sum()), round(float(df), 9), people)
