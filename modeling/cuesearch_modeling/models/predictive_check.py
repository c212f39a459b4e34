"""The posterior predictive check: does a model expect the choices to fall as they do?"""

import numpy as np
from scipy.special import chdtrc, rel_entr

from cuesearch_shared.strategies.cue_arrays import Array, IndexArray


def predictive_p(by_strategy: Array, by_model: Array, chosen: IndexArray) -> float:
    """Return the posterior predictive p-value of a person's choices under a model.

    Trials are grouped by which of several strategies agree on them. A hit is a choice that goes with the
    first strategy to favour any option. The p-value is the chi-square tail of the deviance G² between each
    group's hits and those that the model expects, averaged over the posterior (Gelman, Meng & Stern, 1996).

    `by_strategy` has the options' probabilities in the shape (strategy, trial, option), and `by_model` in
    the shape (posterior draw, trial, option). `chosen` has each trial's option.
    """
    _, n_trials, n_options = by_strategy.shape
    trials = np.arange(n_trials)
    above_chance = by_strategy - 1 / n_options
    favours = above_chance > 1e-9
    first_to_favour = favours.any(axis=2).argmax(axis=0)  # a strategy for each trial
    is_hit = favours[first_to_favour, trials]  # (trial, option)
    is_scored = is_hit.any(axis=1)
    if not is_scored.any():
        return 1.0

    # Each strategy is for the hit (1), against it (−1) or neutral (0). In base 3, a pattern is one number.
    agreement = np.sign((above_chance * is_hit).sum(axis=2).round(9))  # (strategy, trial)
    patterns = 3 ** np.arange(len(agreement)) @ agreement
    group_of_trial = np.unique_inverse(patterns[is_scored]).inverse_indices

    sizes = np.bincount(group_of_trial)
    hits = np.bincount(group_of_trial, weights=is_hit[trials, chosen][is_scored])
    hit_probabilities = (by_model * is_hit).sum(axis=2)[:, is_scored]  # (draw, trial)
    expected_hits = np.array([np.bincount(group_of_trial, weights=draw) for draw in hit_probabilities])
    expected_misses = np.maximum(sizes - expected_hits, 0)
    deviances = 2 * (rel_entr(hits, expected_hits) + rel_entr(sizes - hits, expected_misses)).sum(axis=1)
    degrees_of_freedom = len(sizes)
    p_by_draw = chdtrc(degrees_of_freedom, np.maximum(deviances, 0))  # the chi-square's upper tail
    return float(p_by_draw.mean())
