"""The trials of other labels that may belong to an evidence threshold.

A threshold has two extremes. The lowest stops at the first difference, as the labels of one reason do. The
highest opens everything, as weighted additive does. So wherever the threshold's settings do not quite fit a
person, the trials that they miss go to those labels, and how many do depends on the threshold's height.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from cuesearch_modeling.effects.on_shares.personal_settings import PersonalSettings
from cuesearch_shared.strategies.built_in import STRATEGIES, TAKE_THE_BEST, THRESHOLD, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.cue_arrays import Array

_EXTREME_FAMILIES = (TAKE_THE_BEST.family, WEIGHTED_ADDITIVE.family)
_EXTREMES = [strategy for strategy in STRATEGIES.values() if strategy.family in _EXTREME_FAMILIES]
EXTREME_LABELS = {strategy.label for strategy in _EXTREMES}

_SHARES = np.linspace(0, 1, 21)  # the grid on which a share is fitted
_LEAST_LIKELIHOOD = 1e-30  # of a trial's stops, which are held in single precision


def threshold_user_probabilities(people: Sequence[PersonalSettings]) -> list[Array]:
    """Return for each person and trial the probability that they stop at a threshold at that trial's level.

    The alternative is that they keep to one extreme, or mix the two. The prior is the share of such users
    that fits the whole group best.
    """
    log_ratios = [_log_likelihood_ratios(person) for person in people]
    pooled = np.concatenate(log_ratios)
    likelihoods = np.outer(expit(pooled), _SHARES) + np.outer(expit(-pooled), 1 - _SHARES)
    prior = _SHARES[_log(likelihoods).sum(axis=0).argmax()]
    return [
        expit(logit(prior) + own).repeat(np.diff(person.band_starts))
        for person, own in zip(people, log_ratios, strict=True)
    ]


def _log_likelihood_ratios(person: PersonalSettings) -> Array:
    """Return for each band how much better one threshold fits the stops than a mixture of the extremes does.

    Both are fitted to that band alone, with their rates of slips. A trial counts as far as it belongs to one
    of them. Without a threshold or an extreme in the evidence, no trial can be a threshold's.
    """
    states, bands = person.states, [slice(*ends) for ends in pairwise(person.band_starts)]
    grid_by_family = {each.family: grid for each, grid in states.stop_grids.items() if each in _EXTREMES}
    if THRESHOLD not in states.stop_grids or not grid_by_family:
        return np.full(len(bands), np.log(_LEAST_LIKELIHOOD))
    # The board may leave only one extreme, which is then mixed with itself.
    extremes = [states.in_grid(grid) for grid in grid_by_family.values()]
    one, other = extremes[0][:, :, None], extremes[-1][:, None]
    weights = person.strategy_posteriors @ [each in (THRESHOLD, *_EXTREMES) for each in states.strategies]

    def best_by_band(likelihoods: Array) -> list[float]:
        """Return each band's highest log likelihood over all axes but the first, which is the trial."""
        logs = _log(likelihoods).reshape(len(weights), -1)
        return [(weights[band] @ logs[band]).max() for band in bands]

    of_mixtures = np.max([best_by_band(share * one + (1 - share) * other) for share in _SHARES], axis=0)
    return np.asarray(best_by_band(states.in_grid(states.stop_grids[THRESHOLD])) - of_mixtures)


def _log(likelihoods: Array) -> Array:
    return np.log(likelihoods.clip(min=_LEAST_LIKELIHOOD))
