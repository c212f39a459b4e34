"""t intervals for one number a person: the paired t, Welch's t, and regression with robust errors."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from cuesearch_shared.strategies.cue_arrays import Array

_ROUNDING = 1e-12  # of the largest score


@dataclass(frozen=True)
class TTest:
    """An estimate with its standard error and degrees of freedom.

    Both are NaN where there are too few people. Where the people's scores have no spread, the error is 0,
    and `interval`, `t` and `p` are NaN: ten people who all score 0 do not show that everybody would.
    """

    estimate: float
    standard_error: float
    df: float
    people: int

    @property
    def interval(self) -> tuple[float, float]:
        margin = (
            float(special.stdtrit(self.df, 0.975)) * self.standard_error if self.standard_error else math.nan
        )
        return self.estimate - margin, self.estimate + margin

    @property
    def t(self) -> float:
        return self.estimate / self.standard_error if self.standard_error else math.nan

    @property
    def p(self) -> float:
        return 2 * float(special.stdtr(self.df, -abs(self.t)))


def one_sample_t_test(scores: Array) -> TTest:
    found = t_test(scores, np.ones((len(scores), 1)), np.empty((len(scores), 0)), np.ones(1))
    assert found is not None
    return found


def t_test(scores: Array, cells: Array, covariates: Array, weights: Array) -> TTest | None:
    """A weighted sum of the cells' means and then the covariates' slopes. None if the scores cannot tell it.

    `cells` is (person, cell), with a 1 for each person's. Cells share the slopes. The scores' spread may
    differ between cells, and along a covariate. A person whose score is NaN is left out.
    """
    known = ~np.isnan(scores)
    scores, cells = scores[known], cells[known]
    design = np.hstack([cells, covariates[known]])
    if not len(scores):
        return None
    inverse = np.linalg.pinv(design, rtol=1e-10)
    by_person = weights @ inverse  # each score's weight in the estimate
    if not np.allclose(by_person @ design, weights):
        return None
    rounding = _ROUNDING * np.abs(scores).max()
    estimate = float(by_person @ scores)
    estimate = estimate if abs(estimate) > rounding else 0.0
    residuals = scores - design @ (inverse @ scores)
    residuals[np.abs(residuals) <= rounding] = 0
    leverage = np.einsum("pk,kp->p", design, inverse)
    counts = np.abs(by_person) > 1e-10
    used = cells[:, cells[counts].any(axis=0)]
    people = int(used.sum())
    if leverage[counts].max() > 1 - 1e-9:  # someone is fitted exactly, whatever their score
        return TTest(estimate, math.nan, math.nan, people)
    if covariates.shape[1]:
        # HC3 (MacKinnon & White, 1985) weighs each residual as if its person had been left out of the fit.
        loads = np.divide(by_person, 1 - leverage, out=np.zeros_like(scores), where=counts) ** 2
        variance, df = float(loads @ residuals**2), _robust_df(loads, leverage, design, inverse)
    else:
        variance, df = _welch(by_person**2 @ used, residuals**2 @ used, used.sum(axis=0) - 1)
    return TTest(estimate, math.sqrt(variance), round(df, 9), people)


def _welch(loads: Array, squares: Array, freedom: Array) -> tuple[float, float]:
    """The variance of a sum of cells' means, and Satterthwaite's degrees of freedom.

    Each cell has the sum of its people's squared weights, that of their squared residuals, and its own df.
    """
    parts = loads * squares / freedom
    df = parts.sum() ** 2 / (parts**2 / freedom).sum() if parts.any() else freedom.sum()
    return float(parts.sum()), float(df)


def _robust_df(loads: Array, leverage: Array, design: Array, inverse: Array) -> float:
    """Satterthwaite's degrees of freedom for the variance `loads @ residuals**2` (Bell & McCaffrey, 2002).

    They are few where the estimate rests on few people, such as those far out on a covariate. With the
    loads as a diagonal D and the hat matrix H, they are tr(D(I - H))² / tr((D(I - H))²). Expanding that
    avoids H, which has an entry for every two people.
    """
    projected = (inverse * loads) @ design
    trace_of_square = loads**2 @ (1 - 2 * leverage) + np.trace(projected @ projected)
    return float((loads @ (1 - leverage)) ** 2 / trace_of_square)
