"""Adaptive items: which one is expected to tell most about the person's strategy?

That is the mutual information between the strategy and what the person will do with the item.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from cuesearch_modeling.classify.classifier import Classifier
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import tidy_name


class ItemSelector:
    """Scores the items for a participant who is being classified.

    If `between` names two or more strategies, only their choices count. Otherwise all strategies count, and
    so do any clicks.
    """

    def __init__(self, classifier: Classifier, between: Sequence[str] = ()) -> None:
        self._classifier = classifier
        names = {tidy_name(name) for name in between}
        self._between = [strategy for strategy in classifier.choices.strategies if strategy.name in names]

    def information(self) -> Array:
        """Return the mutual information for each of the task's items, in nats."""
        classifier = self._classifier
        if len(self._between) > 1:
            weights, outcomes = classifier.choices.default_setting_forecast(self._between)
        else:
            weights, outcomes = (classifier.clicks or classifier.choices).forecast()
        return _entropy(np.tensordot(weights, outcomes, 1)) - weights @ _entropy(outcomes)


def _entropy(distributions: Array) -> Array:
    return np.asarray(entr(distributions).sum(axis=-1))
