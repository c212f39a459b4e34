"""Adaptive items: which one is expected to tell most about the person's strategy?

That is the mutual information between the strategy and what the person will do with the item.
"""

from collections.abc import Sequence

import numpy as np

from cuesearch_modeling.classify.classifier import Classifier
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import tidy_name


class ItemSelector:
    """With `between`, the choices of just those strategies count. Otherwise any clicks do too."""

    def __init__(self, classifier: Classifier, between: Sequence[str] = ()) -> None:
        self._classifier = classifier
        self._between = [
            each for each in classifier.choices.strategies if each.name in map(tidy_name, between)
        ]

    def information(self) -> Array:
        """For each of the task's items, in nats."""
        classifier = self._classifier
        if len(self._between) > 1:
            weights, outcomes = classifier.choices.default_setting_forecast(self._between)
        else:
            weights, outcomes = (classifier.clicks or classifier.choices).forecast()
        return _entropy(np.tensordot(weights, outcomes, 1)) - weights @ _entropy(outcomes)


def _entropy(distributions: Array) -> Array:
    entropy: Array = -(distributions * np.log(distributions + 1e-300)).sum(axis=-1)
    return entropy
