"""Comparing models within a group, and a parameter between groups."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cuesearch_modeling.groups.fit import GroupFit
from cuesearch_modeling.groups.timeouts import BoundedDraws
from cuesearch_modeling.inference.posterior import Marginal
from cuesearch_modeling.results.bounded_estimate import BoundedEstimate
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.strategies.cue_arrays import Array

MAX_UNRELIABLE_SHARE = 0.01  # of the trials; above it, a model's cross-validation is withheld
EVEN_QUANTILES = (np.arange(1000) + 0.5) / 1000


class PosteriorDifference(NamedTuple):
    """The posterior of a difference: its estimate, and the probability that it is above 0."""

    estimate: BoundedEstimate
    probability_above_0: float


def compare_fits(fits: Mapping[str, GroupFit | None]) -> tuple[dict[str, ResultRow], dict[str, str]]:
    """Return the columns that compare models of the same data, and any warnings, both by the model's name.

    The comparison is by evidence if all the models have it, and otherwise by cross-validation. A model that
    has no group version is None in `fits`.
    """
    log_evidences = [fit.log_evidence for fit in fits.values() if fit and fit.log_evidence is not None]
    if len(log_evidences) == len(fits):
        probabilities = zip(fits, softmax(log_evidences), strict=True)
        return {model: {"probability": probability} for model, probability in probabilities}, {}
    if len(fits) == 1:
        return {}, {}
    scores, warnings = {}, {}
    for model, fit in fits.items():
        if fit is None or fit.leave_one_out is None:
            continue
        score = fit.leave_one_out()
        warning = (
            f"the cross-validation of {model} is unreliable for {score.unreliable_share:.2%} of the trials"
        )
        if score.unreliable_share > MAX_UNRELIABLE_SHARE:
            warnings[model] = f"{warning}, so it is not given"
            continue
        if score.unreliable_share:
            warnings[model] = warning
        scores[model] = score.by_person
    return _elpd_columns(scores), warnings


def _elpd_columns(scores: Mapping[str, Array]) -> dict[str, ResultRow]:
    """Return each model's total score and, among several, its difference from the best one's.

    `scores` has each model's cross-validation scores, shape (person,). People are the independent units of
    the standard error, because one person's trials favour a model together.
    """
    columns: dict[str, ResultRow] = {model: {"elpd_loo": score.sum()} for model, score in scores.items()}
    if len(scores) < 2:
        return columns
    best = max(scores.values(), key=lambda score: float(score.sum()))
    n_people = len(best)
    for model, score in scores.items():
        differences = score - best
        error = math.sqrt(n_people * differences.var(ddof=1)) if n_people > 1 else math.nan
        columns[model] |= {"elpd_diff": differences.sum(), "elpd_diff_se": error}
    return columns


class GroupParameter(NamedTuple):
    """One group's parameter: its posterior mean, and even quantiles of its bounds given the timeouts."""

    mean: float
    bounds: BoundedDraws


def even_quantiles(marginal: Marginal) -> Array:
    """Return values that stand for a posterior as draws do."""
    return np.interp(EVEN_QUANTILES, marginal.cdf, marginal.points)


def parameter_difference(
    one: GroupParameter, other: GroupParameter, trimmed: tuple[BoundedDraws, BoundedDraws] | None = None
) -> PosteriorDifference:
    """Return the posterior of one group's parameter minus another's.

    `trimmed` has the two groups' bounds given unequal exclusions too. Those widen the interval.
    """
    differences = _bounded_difference(one.bounds, other.bounds)
    widest = _bounded_difference(*trimmed) if trimmed else differences
    estimate = differences.estimate(one.mean - other.mean, *widest.interval())
    return PosteriorDifference(estimate, widest.probability_above_0())


def _bounded_difference(one: BoundedDraws, other: BoundedDraws) -> BoundedDraws:
    """Groups are independent, so every quantile of the one meets every quantile of the other."""
    return BoundedDraws(
        lowest=np.subtract.outer(one.lowest, other.highest),
        highest=np.subtract.outer(one.highest, other.lowest),
    )
