"""Did the person change strategy once and for good?

Before and after, they keep to one label or mix. A forward recursion carries the probability of the trials so
far without a switch and with one, and the first two moments of the switch's place.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.steady_mixture import SteadyMixture
from cuesearch_shared.protocol.labels import MIXTURE
from cuesearch_shared.strategies.cue_arrays import Array

SWITCH_PRIOR = 0.1
MIXTURE_PRIOR = 0.25
LAPSE_RATE = 0.002  # how often someone who keeps to a label does something else all the same


class ChangePoint(NamedTuple):
    """All but the probability suppose that there was one. `spread` is that of `trials_before`."""

    probability: float
    before: str
    after: str
    trials_before: float
    trials_before_sd: float


class ChangePointFilter:
    """Arrays are (before, after), with the mixture last. `steady` is the log evidence of each, unchanged."""

    def __init__(self, labels: Sequence[str], prior: Array) -> None:
        self.labels = [*labels, MIXTURE]
        self._prior = prior / prior.sum()
        self.initial = np.append((1 - MIXTURE_PRIOR) * self._prior, MIXTURE_PRIOR)
        self._log_initial = np.log(self.initial)
        routes = np.outer(self.initial / (1 - self.initial), self.initial)
        self._log_transitions = np.where(np.eye(len(routes)), -1e300, np.log(routes))
        self._others = 1 - np.eye(len(labels))
        self._lapses = (1 - LAPSE_RATE) * np.eye(len(labels)) + LAPSE_RATE * self._prior[:, None]
        self._mixture = SteadyMixture(self._prior)
        self.log_steady = np.zeros(len(routes))
        self._log_switched = np.full_like(routes, -1e301)
        self._moments = np.zeros((2, *routes.shape))
        self.trials = 0

    def observe(self, by_label: Array) -> None:
        """The trial's probability, (2, label): for those who have always kept to a label, and for others."""
        if self.trials:
            entering = self.log_steady[:, None] + self._log_transitions
            self._log_switched = np.logaddexp(self._log_switched, entering)
            place = np.array([[[self.trials]], [[self.trials**2]]])
            self._moments += np.exp(entering - self._log_switched) * (place - self._moments)
        self.trials += 1
        with_lapses = by_label.dot(self._lapses)
        always, keeps = with_lapses[0], with_lapses[1]
        counts = self._mixture.counts
        # Whoever starts to mix keeps their old label on half of the trials.
        by_others = self._others.dot(counts * keeps) / self._others.dot(counts)
        self._log_switched[:-1, -1] += np.log((keeps + by_others) / 2)
        self._log_switched[:, :-1] += np.log(keeps)
        self.log_steady[:-1] += np.log(always)
        self.log_steady[-1] += math.log(self._mixture.observe(keeps))

    def estimate(self) -> ChangePoint:
        """A switch is equally likely before each trial but the first."""
        top = self._log_switched.max()
        routes = np.exp(np.maximum(self._log_switched - top, -300))
        total = routes.sum()
        routes /= total
        with_switch = top + math.log(total * SWITCH_PRIOR / (self.trials - 1))
        without = float(np.logaddexp.reduce(self.log_steady + self._log_initial)) + math.log(1 - SWITCH_PRIOR)
        mean, square = (self._moments * routes).sum(axis=(1, 2)).tolist()
        probability = 1 / (1 + math.exp(min(without - with_switch, 700)))
        before, after = divmod(int(routes.round(9).argmax()), len(routes))
        spread = math.sqrt(max(square - mean**2, 0))
        return ChangePoint(probability, self.labels[before], self.labels[after], mean, spread)

    def log_bayes_factor(self, label: str) -> float:
        """Of keeping to this label, against keeping to any other or mixing."""
        place = self.labels.index(label)
        rivals = self.log_steady + self._log_initial - math.log(1 - self.initial[place])
        rivals[place] = -np.inf
        return float(self.log_steady[place] - np.logaddexp.reduce(rivals))
