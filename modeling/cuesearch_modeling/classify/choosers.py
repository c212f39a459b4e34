"""How a person chooses under each choice rule. Their weights, slope and errors do not drift."""

from collections.abc import Sequence

import numpy as np

from cuesearch_modeling.classify.chain import DRIFTS, one_hot
from cuesearch_shared.cues import Array
from cuesearch_shared.strategies.rule import with_slips

# How often a choice is a uniform draw. Someone who errs much more often than this is guessing.
ERRORS = np.array([0.002, 0.02, 0.06, 0.15, 0.3, 0.55])
ERROR_PRIOR = np.array([0.2, 0.2, 0.2, 0.2, 0.15, 0.05])


class Choosers:
    """`belief` is (drift, error, setting), and sums to 1 over the settings and errors of each chooser."""

    def __init__(self, priors: Sequence[Array]) -> None:
        self.members = one_hot(np.repeat(range(len(priors)), [len(prior) for prior in priors]))
        prior = np.concatenate([prior / prior.sum() for prior in priors])
        self.belief = np.tile(np.outer(ERROR_PRIOR, prior), (len(DRIFTS), 1, 1))

    def chances(self, made: Array, options: int) -> Array:
        """From each setting's probability of the choice, to each chooser's, shape (drift, chooser)."""
        self._joint = self.belief * with_slips(made, ERRORS[:, None], options)
        self._chances = self._joint.sum(axis=1) @ self.members
        return np.asarray(self._chances)

    def learn(self, in_use: Array) -> None:
        """Each chooser learns from that choice as far as it was in use, which for the steady is always."""
        in_use[0] = 1
        self.belief *= (np.maximum(1 - in_use, 0) @ self.members.T)[:, None]
        self.belief += self._joint * ((in_use / self._chances) @ self.members.T)[:, None] + 1e-100

    def predictions(self, choices: Array, drift: Array) -> Array:
        """From the settings' choices, shape (setting, ..., option), to the choosers', with their errors."""
        belief = np.tensordot(drift, self.belief, 1)
        followed, erred = ((each @ belief)[:, None] * self.members for each in (1 - ERRORS, ERRORS))
        uniform = np.full_like(choices, 1 / choices.shape[-1])
        return np.asarray(np.tensordot(followed.T, choices, 1) + np.tensordot(erred.T, uniform, 1))
