"""How a person chooses under each choice rule. Their weights, slope and errors do not drift."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.chain import DRIFTS, groups_of, one_hot
from cuesearch_shared.cues import Array
from cuesearch_shared.strategies.rule import with_slips

# How often a choice is a uniform draw. Someone who errs much more often than this is guessing.
ERRORS = np.array([0.002, 0.02, 0.06, 0.15, 0.3, 0.55])
ERROR_PRIOR = np.array([0.2, 0.2, 0.2, 0.2, 0.15, 0.05])
_IS_STEADY = DRIFTS[:, None] == 0


class Chosen(NamedTuple):
    """The probability of a choice: with each (error, drift, setting), and given each (drift, chooser)."""

    joint: Array
    by_chooser: Array


class Choosers:
    """A chooser is a choice rule's settings with their prior. `members` is (setting, chooser)."""

    def __init__(self, priors: Sequence[Array]) -> None:
        self.members = one_hot(groups_of(priors))
        prior = np.concatenate([prior / prior.sum() for prior in priors])
        # (error, drift, setting), which sums to 1 over the errors and settings of each chooser
        self._belief = np.outer(ERROR_PRIOR, prior)[:, None].repeat(len(DRIFTS), axis=1)

    def weigh(self, made: Array, options: int) -> Chosen:
        """`made` is each setting's probability of the choice, without errors."""
        joint = self._belief * with_slips(made, ERRORS[:, None, None], options)
        return Chosen(joint, joint.sum(axis=0).dot(self.members))

    def learn(self, chosen: Chosen, in_use: Array) -> None:
        """Each chooser learns from a choice as far as it was `in_use`, (drift, chooser)."""
        in_use = np.where(_IS_STEADY, 1, in_use)  # the steady have one chooser for all trials
        self._belief *= np.maximum(1 - in_use, 0).dot(self.members.T)
        self._belief += chosen.joint * (in_use / chosen.by_chooser).dot(self.members.T) + 1e-100

    def predictions(self, choices: Array, drift: Array) -> Array:
        """From the settings' choices, shape (setting, ..., option), to the choosers', with their errors."""
        belief = drift @ self._belief
        follows, errs = (1 - ERRORS) @ belief * self.members.T, ERRORS @ belief * self.members.T
        uniform = np.full_like(choices, 1 / choices.shape[-1])
        return np.asarray(np.tensordot(follows, choices, 1) + np.tensordot(errs, uniform, 1))
