"""The t-test of a linear contrast, where each person has one score.

Its special cases are the one-sample and paired tests, Welch's test, and the test of a regression slope with
robust standard errors. The spread may differ between design cells and along a covariate.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import ParameterEstimate

ALPHA = 1 - (INTERVAL_QUANTILES[1] - INTERVAL_QUANTILES[0])  # the probability outside an interval
ROUNDING_ERROR = 1e-12  # as a share of the largest score; anything smaller counts as 0


@dataclass(frozen=True, eq=False)
class TTest:
    """An estimate with its standard error and degrees of freedom.

    Each is a single number, or has an entry for each sample if several were tested at once. With too few
    people, the standard error and the degrees of freedom are NaN. Where the scores have no spread, the
    standard error is 0, and `interval`, `t` and `p` are NaN: ten people who all score 0 do not show that
    everybody would.

    Attributes:
        people: the number of people in the design cells that the estimate draws on.
    """

    estimate: Array
    standard_error: Array
    df: Array
    people: int

    @property
    def half_width(self) -> Array:
        """Half the width of the 95% interval, which is 0 where the scores have no spread."""
        _, high_quantile = INTERVAL_QUANTILES
        critical_t = special.stdtrit(self.df, high_quantile)  # the t distribution's quantile function
        return np.asarray(critical_t * self.standard_error)

    @property
    def interval(self) -> tuple[Array, Array]:
        """The low and the high end of the 95% interval."""
        half_width = np.where(self.standard_error > 0, self.half_width, np.nan)
        return self.estimate - half_width, self.estimate + half_width

    @property
    def t(self) -> Array:
        return np.asarray(self.estimate / np.where(self.standard_error > 0, self.standard_error, np.nan))

    @property
    def p(self) -> Array:
        """The two-sided p value."""
        one_tail = special.stdtr(self.df, -np.abs(self.t))  # the t distribution's cumulative probability
        return np.asarray(2 * one_tail)

    def estimate_with_interval(self) -> ParameterEstimate:
        """Return the estimate and its 95% interval, for the test of a single sample."""
        low, high = self.interval
        return ParameterEstimate(float(self.estimate), float(low), float(high))


def t_test(scores: Array, cell_indicators: Array, covariates: Array, weights: Array) -> TTest | None:
    """Test a weighted sum of means and slopes against 0. Return None if the scores do not identify it.

    Args:
        scores: shape (person,), or (sample, person) to test several samples of the same design at once.
            A person who has a NaN is left out.
        cell_indicators: shape (person, design cell), with a 1 in each person's design cell.
        covariates: shape (person, covariate). All design cells share the slopes.
        weights: one for the mean of each design cell, and then one for each slope.
    """
    has_score = ~np.isnan(np.atleast_2d(scores)).any(axis=0)  # for each person, in every sample
    if not has_score.any():
        return None
    scores, cell_indicators = scores[..., has_score], cell_indicators[has_score]
    regression = Regression(np.hstack([cell_indicators, covariates[has_score]]), weights)
    if not regression.is_identified:
        return None
    estimate, residuals = regression.fit(scores)
    is_cell_used = cell_indicators[regression.contributes].any(axis=0)
    used_cell_indicators = cell_indicators[:, is_cell_used]
    has_covariates = covariates.shape[1] > 0

    if regression.fits_someone_exactly:  # such as the only person in a design cell, whose spread is unknown
        variance = df = np.full_like(estimate, np.nan)
    elif has_covariates:
        variance, df = regression.robust_variance(residuals)
    else:
        variance, df = regression.welch_variance(residuals, used_cell_indicators)
    return TTest(estimate, np.sqrt(variance), np.round(df, 9), people=int(used_cell_indicators.sum()))


def mean_t_test(scores: Array, cell_indicators: Array | None = None) -> TTest | None:
    """Test the mean of the scores, or return None if all are NaN.

    With `cell_indicators`, as for `t_test`, it is the mean of the design cells that have any score. Each of
    them counts alike, however many people it has.
    """
    has_score = ~np.isnan(scores)
    if not has_score.any():
        return None
    if cell_indicators is None:
        cell_indicators = np.ones((len(scores), 1))
    is_filled = cell_indicators[has_score].any(axis=0)
    no_covariates = np.empty((len(scores), 0))
    return t_test(scores, cell_indicators, no_covariates, weights=is_filled / is_filled.sum())


class Regression:
    """The least-squares estimate of a weighted sum of coefficients, and two estimates of its variance.

    Each method for a variance also returns its degrees of freedom.
    """

    def __init__(self, matrix: Array, weights: Array) -> None:
        self._matrix = matrix  # (person, coefficient)
        self._inverse = np.linalg.pinv(matrix, rtol=1e-10)
        self.score_weights = weights @ self._inverse  # each person's weight in the estimate
        self.leverage = np.einsum("pk,kp->p", matrix, self._inverse)  # the hat matrix's diagonal
        self.is_identified = np.allclose(self.score_weights @ matrix, weights)
        self.contributes = np.abs(self.score_weights) > 1e-10  # whether a person's score matters at all

    @property
    def fits_someone_exactly(self) -> bool:
        """Whether the estimate rests on somebody whose residual is 0 whatever their score."""
        return bool(self.leverage[self.contributes].max() > 1 - 1e-9)

    def fit(self, scores: Array) -> tuple[Array, Array]:
        """Return the estimate and each person's residual, with rounding errors set to 0."""
        rounding_error = ROUNDING_ERROR * np.abs(scores).max(axis=-1)
        estimate = scores @ self.score_weights
        residuals = scores - (scores @ self._inverse.T) @ self._matrix.T
        residuals[np.abs(residuals) <= rounding_error[..., None]] = 0
        return np.where(np.abs(estimate) > rounding_error, estimate, 0.0), residuals

    def welch_variance(self, residuals: Array, cell_indicators: Array) -> tuple[Array, Array]:
        """Return the variance if each design cell has a spread of its own, with Satterthwaite's df."""
        cell_df = cell_indicators.sum(axis=0) - 1
        squared_weights = self.score_weights**2 @ cell_indicators
        cell_variances = squared_weights * (residuals**2 @ cell_indicators) / cell_df
        variance = cell_variances.sum(axis=-1)
        df_without_spread = np.full_like(variance, cell_df.sum())
        denominator = (cell_variances**2 / cell_df).sum(axis=-1)
        df = np.divide(variance**2, denominator, out=df_without_spread, where=variance > 0)
        return variance, df

    def robust_variance(self, residuals: Array) -> tuple[Array, Array]:
        """Return the HC3 variance (MacKinnon & White, 1985), with `robust_df`.

        HC3 weighs each residual as if its person had been left out of the fit.
        """
        return residuals**2 @ self._robust_weights, np.asarray(self.robust_df)

    @property
    def robust_df(self) -> float:
        """The degrees of freedom of the HC3 variance, by Bell & McCaffrey (2002).

        They are few where the estimate rests on few people, such as those far out on a covariate. With the
        weights of the squared residuals as a diagonal D and the hat matrix H, they are
        tr(D(I - H))² / tr((D(I - H))²). Expanding that avoids H, which has an entry for every two people.
        """
        diagonal, leverage = self._robust_weights, self.leverage
        # Shape (coefficient, coefficient). Its square has the same trace as (DH)².
        projected = (self._inverse * diagonal) @ self._matrix
        trace = diagonal @ (1 - leverage)  # tr(D(I - H))
        trace_of_square = diagonal**2 @ (1 - 2 * leverage) + np.trace(projected @ projected)
        return float(trace**2 / trace_of_square)

    @property
    def _robust_weights(self) -> Array:
        """The weight of each person's squared residual in the HC3 variance."""
        inflated_weights = np.zeros_like(self.leverage)
        np.divide(self.score_weights, 1 - self.leverage, out=inflated_weights, where=self.contributes)
        return np.asarray(inflated_weights**2)
