"""The emission probabilities of choices. A person's weights, slope and rate of errors do not drift."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import DRIFTS, group_indexes, one_hot
from cuesearch_shared.strategies.cue_arrays import Array

# How often a choice is a uniform draw. Someone who errs much more often than this is guessing.
ERROR_RATES = np.array([0.002, 0.02, 0.06, 0.15, 0.3, 0.55])
ERROR_PRIOR = np.array([0.2, 0.2, 0.2, 0.2, 0.15, 0.05])
_FOLLOWS_OR_ERRS = np.array([1 - ERROR_RATES, ERROR_RATES])
_IS_STEADY = DRIFTS[:, None] == 0


class ChoiceLikelihood(NamedTuple):
    """The probability of one choice."""

    by_setting: Array  # if the setting is followed and if the choice is an error, shape (2, 1, setting)
    by_model: Array  # shape (drift, model)


class ChoiceEmissions:
    """Several choice models, each with a posterior over its settings and the person's rate of errors.

    A model is the settings of one strategy's choice rules, and is given by their prior. `setting_models` is 1
    where a setting belongs to a model, shape (setting, model).
    """

    def __init__(self, priors: Sequence[Array]) -> None:
        self.setting_models = one_hot(group_indexes(priors))
        setting_prior = np.concatenate([prior / prior.sum() for prior in priors])
        # Shape (error rate, drift and setting). It sums to 1 over the error rates and each model's settings.
        self._posterior = np.outer(ERROR_PRIOR, np.tile(setting_prior, len(DRIFTS)))

    def _follows_or_errs(self) -> Array:
        """Return P(setting, and it is followed) and P(setting, and an error), shape (2, drift, setting)."""
        return np.asarray(_FOLLOWS_OR_ERRS.dot(self._posterior).reshape(2, len(DRIFTS), -1))

    def likelihood(self, without_errors: Array, n_options: int) -> ChoiceLikelihood:
        """Return a choice's probability, given its probability under each setting `without_errors`."""
        by_setting = np.full((2, 1, len(without_errors)), 1 / n_options)
        by_setting[0] = without_errors
        joint = self._follows_or_errs() * by_setting
        return ChoiceLikelihood(by_setting, (joint[0] + joint[1]).dot(self.setting_models))

    def update(self, likelihood: ChoiceLikelihood, in_use: Array) -> None:
        """Let each model learn from a choice, as far as it was probably `in_use`, shape (drift, model)."""
        in_use = np.where(_IS_STEADY, 1, in_use)  # a steady person has one model for all trials
        unchanged = np.maximum(1 - in_use, 0).dot(self.setting_models.T)
        by_bayes_rule = (in_use / likelihood.by_model).dot(self.setting_models.T) * likelihood.by_setting
        self._posterior *= _FOLLOWS_OR_ERRS.T.dot((unchanged + by_bayes_rule).reshape(2, -1))
        self._posterior += 1e-100

    def predictions(self, choices: Array, drift: Array) -> Array:
        """Return each model's choices with errors, shape (model, ..., option).

        `choices` are the settings' without errors, (setting, ..., option), and `drift` is its posterior.
        """
        follows, errs = (drift @ self._follows_or_errs())[:, None] * self.setting_models.T
        uniform = np.full_like(choices, 1 / choices.shape[-1])
        return np.asarray(np.tensordot(follows, choices, 1) + np.tensordot(errs, uniform, 1))
