"""Estimating the curvature of a person's utility from their choices between gambles."""

import numpy as np

from cuesearch_modeling.classify.evidence.choice import ERROR_RATES
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.strategies.argmax import argmax_shares
from cuesearch_shared.strategies.rules.choose import softmax_by_slope
from cuesearch_shared.strategies.rules.gambles import expected_utilities, has_mixed_item
from cuesearch_shared.strategies.rules.rule import with_slips
from cuesearch_shared.strategies.seen_gambles import seen_amounts
from cuesearch_shared.wire.classification import ParameterEstimate

NO_CURVATURE_NOTE = (
    "These items cannot tell the curvature, because it makes no difference to which gamble is best."
)
# The prior is uniform in the log of the curvature, from 1/16 to 4. Each node is the middle of an interval.
_LOG_EDGES = np.linspace(np.log(1 / 16), np.log(4), 97)
_CURVATURES = np.exp((_LOG_EDGES[:-1] + _LOG_EDGES[1:]) / 2)
# A loss ratio is the gain that makes up for an equally likely loss of 1. The grid is wide and fine, because
# any loss aversion that it lacks would be taken for a curvature.
_LOSS_RATIOS = np.geomspace(1 / 4, 32, 43)
_LOSS_WEIGHTS = _LOSS_RATIOS ** _CURVATURES[:, None]  # (curvature, loss ratio)


class CurvaturePosterior:
    """The posterior of one curvature for a whole session, supposing that the person goes by expected value.

    The loss ratio, the softmax's slope and the error rate are summed out, each with a uniform prior over
    its grid.
    """

    def __init__(self, task: Task) -> None:
        self._task = task
        self._log_likelihoods = np.zeros((1, 1, 1, 1))  # (curvature, loss ratio, slope, error rate)
        self._curvature_matters = False

    def observe(self, *trials: Trial) -> None:
        task = self._task
        for trial in trials:
            if trial.choice_index is None:
                continue
            board = task.open_boards.select(np.array([task.item_index(trial.item)]))
            loss_weights = _LOSS_WEIGHTS if has_mixed_item(seen_amounts(board)) else np.ones(1)
            grid = len(_CURVATURES), loss_weights.shape[-1], -1
            utilities = expected_utilities(board, _CURVATURES, loss_weights)
            if not self._curvature_matters:
                best = argmax_shares(utilities.round(9)).reshape(grid)
                self._curvature_matters = bool((best != best[0]).any())
            by_rule = softmax_by_slope(utilities)[:, 0, trial.choice_index].reshape(*grid, 1)
            with_errors = with_slips(by_rule, ERROR_RATES, task.n_options)
            self._log_likelihoods = self._log_likelihoods + np.log(with_errors)

    def estimate(self) -> ParameterEstimate | None:
        """Return the posterior mean and interval, or None if no best gamble so far depends on the curvature.

        That is so if people accept or reject even chances of a gain and a loss. An estimate would then show
        only how consistent their choices were.
        """
        if not self._curvature_matters:
            return None
        likelihoods = np.exp(self._log_likelihoods - self._log_likelihoods.max())
        posterior = likelihoods.reshape(len(_CURVATURES), -1).sum(axis=1) / likelihoods.sum()
        low, high = np.exp(np.interp([0.025, 0.975], np.append(0, posterior.cumsum()), _LOG_EDGES))
        return ParameterEstimate(float(posterior @ _CURVATURES), float(low), float(high))
