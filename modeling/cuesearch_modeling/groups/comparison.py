"""Comparing models within a group, and a parameter between groups."""

import math
from collections.abc import Mapping

import numpy as np

from cuesearch_modeling.groups.fit import GroupFit
from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES, Marginal, probabilities_from_logs
from cuesearch_modeling.results.frames import ResultRow

MAX_UNRELIABLE_SHARE = 0.01
_QUANTILES = (np.arange(1000) + 0.5) / 1000


def compare_fits(rivals: Mapping[str, GroupFit | None]) -> tuple[dict[str, ResultRow], list[str]]:
    """Each model's columns, and any doubts. By evidence if all rivals have it, else by cross-validation."""
    evidence = [fit.log_evidence for fit in rivals.values() if fit and fit.log_evidence is not None]
    if len(evidence) == len(rivals):
        return {
            model: {"probability": p}
            for model, p in zip(rivals, probabilities_from_logs(evidence), strict=True)
        }, []
    if len(rivals) == 1:
        return {}, []
    scores, doubts = {}, []
    for model, fit in rivals.items():
        if fit and fit.leave_one_out:
            score = fit.leave_one_out()
            doubt = f"the cross-validation of {model} is unreliable for {score.unreliable_share:.2%} of the trials"
            if score.unreliable_share > MAX_UNRELIABLE_SHARE:
                doubts.append(f"{doubt}, so it is not given")
                continue
            doubts += [doubt] if score.unreliable_share else []
            scores[model] = score.by_person
    columns: dict[str, ResultRow] = {model: {"elpd_loo": own.sum()} for model, own in scores.items()}
    for model, own in scores.items() if len(scores) > 1 else ():
        # People are the independent units: one person's trials favour a model together.
        behind = own - max(scores.values(), key=lambda other: float(other.sum()))
        error = math.sqrt(len(behind) * behind.var(ddof=1)) if len(behind) > 1 else math.nan
        columns[model] |= {"elpd_diff": behind.sum(), "elpd_diff_se": error}
    return columns, doubts


def marginal_difference(one: Marginal, other: Marginal) -> tuple[float, float, float, float]:
    """The mean of one minus the other, the ends of its interval, and the probability that it is above 0.

    Groups are independent, so every quantile of the one meets every quantile of the other.
    """
    gaps = np.subtract.outer(*(np.interp(_QUANTILES, each.cdf, each.points) for each in (one, other)))
    low, high = np.quantile(gaps, INTERVAL_QUANTILES)
    return one.mean - other.mean, float(low), float(high), float((1 + np.sign(gaps).mean()) / 2)
