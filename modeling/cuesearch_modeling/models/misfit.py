"""The posterior predictive check: does a model expect the choices to fall as they do?"""

import numpy as np
from scipy.special import chdtrc, rel_entr

from cuesearch_shared.cues import Array


def predictive_p(agreements: Array, made: Array) -> float:
    """Choices are counted in cells, by which of several rules agree with each other on the trial.

    Both arguments give probabilities of the choices that were made: `agreements` under each rule, shape
    (rule, trial), and `made` under the model, shape (posterior draw, trial). The p-value is the chi-square
    tail of the deviance G², averaged over the draws (Gelman, Meng & Stern, 1996).
    """
    signs = np.sign(agreements - 0.5).astype(np.intp)
    # A hit is a choice that goes with the first rule to have an opinion.
    leading = np.take_along_axis(signs, np.abs(signs).argmax(axis=0, keepdims=True), axis=0)[0]
    telling = leading != 0
    if not telling.any():
        return 1.0
    cells = np.unique((3 ** np.arange(len(signs)) @ (signs * leading))[telling], return_inverse=True)[1]
    total, hits = np.bincount(cells), np.bincount(cells, leading[telling] > 0)
    expected = np.array(
        [np.bincount(cells, draw) for draw in np.where(leading > 0, made, 1 - made)[:, telling]]
    )
    deviance = 2 * (rel_entr(hits, expected) + rel_entr(total - hits, np.maximum(total - expected, 0))).sum(
        axis=1
    )
    return float(chdtrc(len(total), np.maximum(deviance, 0)).mean())
