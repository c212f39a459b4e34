"""The posterior predictive check: does a model expect the choices to fall as they do?"""

import numpy as np
from scipy.special import chdtrc, rel_entr

from cuesearch_shared.strategies.cue_arrays import Array, IndexArray


def predictive_p(by_rules: Array, by_model: Array, chosen: IndexArray) -> float:
    """Choices are counted in cells, by which of several rules agree with each other on the trial.

    `by_rules` has the options' probabilities in the shape (rule, trial, option), and `by_model` in the shape
    (posterior draw, trial, option). The p-value is the chi-square tail of the deviance G², averaged over the
    draws (Gelman, Meng & Stern, 1996).
    """
    trials, above_chance = np.arange(len(chosen)), by_rules - 1 / by_rules.shape[2]
    # A hit is a choice that goes with the first rule to have an opinion.
    favoured = (above_chance > 1e-9)[(above_chance > 1e-9).any(axis=2).argmax(axis=0), trials]
    telling = favoured.any(axis=1)
    if not telling.any():
        return 1.0
    signs = np.sign((above_chance * favoured).sum(axis=2).round(9))
    cells = np.unique((3 ** np.arange(len(signs)) @ signs)[telling], return_inverse=True)[1]
    total, hits = np.bincount(cells), np.bincount(cells, favoured[trials, chosen][telling])
    expected = np.array([np.bincount(cells, draw) for draw in (by_model * favoured).sum(axis=2)[:, telling]])
    deviance = 2 * (rel_entr(hits, expected) + rel_entr(total - hits, np.maximum(total - expected, 0)))
    return float(chdtrc(len(total), np.maximum(deviance.sum(axis=1), 0)).mean())
