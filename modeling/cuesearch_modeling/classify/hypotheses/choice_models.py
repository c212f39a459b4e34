"""How a person chooses under each choice rule. Their weights, slope and errors do not drift."""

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
    """A choice's probability: by each setting and by an error, (2, 1, setting), and by (drift, chooser)."""

    by_setting: Array
    by_model: Array


class ChoiceEmissions:
    """A chooser is a choice rule's settings with their prior. `members` is (setting, chooser)."""

    def __init__(self, priors: Sequence[Array]) -> None:
        self.setting_models = one_hot(group_indexes(priors))
        prior = np.concatenate([prior / prior.sum() for prior in priors])
        # (error, drift and setting), which sums to 1 over the errors and settings of each chooser
        self._posterior = np.outer(ERROR_PRIOR, np.tile(prior, len(DRIFTS)))

    def _follows_or_errs(self) -> Array:
        """(2, drift, setting): the probability of each setting together with following it, or an error."""
        return np.asarray(_FOLLOWS_OR_ERRS.dot(self._posterior).reshape(2, len(DRIFTS), -1))

    def likelihood(self, made: Array, options: int) -> ChoiceLikelihood:
        """`made` is each setting's probability of the choice, without errors."""
        by_setting = np.full((2, 1, len(made)), 1 / options)
        by_setting[0] = made
        joint = self._follows_or_errs() * by_setting
        return ChoiceLikelihood(by_setting, (joint[0] + joint[1]).dot(self.setting_models))

    def update(self, chosen: ChoiceLikelihood, in_use: Array) -> None:
        """Each chooser learns from a choice as far as it was `in_use`, (drift, chooser)."""
        in_use = np.where(_IS_STEADY, 1, in_use)  # the steady have one chooser for all trials
        as_before = np.maximum(1 - in_use, 0).dot(self.setting_models.T)
        by_bayes_rule = (in_use / chosen.by_model).dot(self.setting_models.T) * chosen.by_setting
        self._posterior *= _FOLLOWS_OR_ERRS.T.dot((as_before + by_bayes_rule).reshape(2, -1))
        self._posterior += 1e-100

    def predictions(self, choices: Array, drift: Array) -> Array:
        """From the settings' choices, shape (setting, ..., option), to the choosers', with their errors."""
        follows, errs = (drift @ self._follows_or_errs())[:, None] * self.setting_models.T
        uniform = np.full_like(choices, 1 / choices.shape[-1])
        return np.asarray(np.tensordot(follows, choices, 1) + np.tensordot(errs, uniform, 1))
