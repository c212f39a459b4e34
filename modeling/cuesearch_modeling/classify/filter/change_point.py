"""Did the person change strategy once and for good?

Before and after, they keep to one label or mix. A forward recursion carries the probability of the trials so
far without a switch and with one, and the first two moments of the switch's place.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.steady_mixture import Mixing
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import MIXTURE

SWITCH_PRIOR = 0.1
MIXTURE_PRIOR = 0.25
LAPSES = 0.002  # how often someone who keeps to a label does something else all the same


class Change(NamedTuple):
    """All but the probability suppose that there was one. `spread` is that of `trials_before`."""

    probability: float
    before: str
    after: str
    trials_before: float
    spread: float


class Switches:
    """Arrays are (before, after), with the mixture last. `steady` is the log evidence of each, unchanged."""

    def __init__(self, labels: Sequence[str], prior: Array) -> None:
        self.labels = [*labels, MIXTURE]
        self._prior = prior / prior.sum()
        self.start = np.append((1 - MIXTURE_PRIOR) * self._prior, MIXTURE_PRIOR)
        self._log_start = np.log(self.start)
        routes = np.outer(self.start / (1 - self.start), self.start)
        self._log_routes = np.where(np.eye(len(routes)), -1e300, np.log(routes))
        self._others = 1 - np.eye(len(labels))
        self._lapses = (1 - LAPSES) * np.eye(len(labels)) + LAPSES * self._prior[:, None]
        self._mixing = Mixing(self._prior)
        self.steady = np.zeros(len(routes))
        self._switched = np.full_like(routes, -1e301)
        self._moments = np.zeros((2, *routes.shape))
        self.trials = 0

    def observe(self, by_label: Array) -> None:
        """The trial's probability, (2, label): for those who have always kept to a label, and for others."""
        if self.trials:
            entering = self.steady[:, None] + self._log_routes
            self._switched = np.logaddexp(self._switched, entering)
            place = np.array([[[self.trials]], [[self.trials**2]]])
            self._moments += np.exp(entering - self._switched) * (place - self._moments)
        self.trials += 1
        with_lapses = by_label.dot(self._lapses)
        always, keeps = with_lapses[0], with_lapses[1]
        counts = self._mixing.counts
        # Whoever starts to mix keeps their old label on half of the trials.
        by_others = self._others.dot(counts * keeps) / self._others.dot(counts)
        self._switched[:-1, -1] += np.log((keeps + by_others) / 2)
        self._switched[:, :-1] += np.log(keeps)
        self.steady[:-1] += np.log(always)
        self.steady[-1] += math.log(self._mixing.observe(keeps))

    def change(self) -> Change:
        """A switch is equally likely before each trial but the first."""
        top = self._switched.max()
        routes = np.exp(np.maximum(self._switched - top, -300))
        total = routes.sum()
        routes /= total
        with_switch = top + math.log(total * SWITCH_PRIOR / (self.trials - 1))
        without = float(np.logaddexp.reduce(self.steady + self._log_start)) + math.log(1 - SWITCH_PRIOR)
        mean, square = (self._moments * routes).sum(axis=(1, 2)).tolist()
        probability = 1 / (1 + math.exp(min(without - with_switch, 700)))
        before, after = divmod(int(routes.round(9).argmax()), len(routes))
        spread = math.sqrt(max(square - mean**2, 0))
        return Change(probability, self.labels[before], self.labels[after], mean, spread)

    def log_bayes_factor(self, label: str) -> float:
        """Of keeping to this label, against keeping to any other or mixing."""
        place = self.labels.index(label)
        rivals = self.steady + self._log_start - math.log(1 - self.start[place])
        rivals[place] = -np.inf
        return float(self.steady[place] - np.logaddexp.reduce(rivals))
