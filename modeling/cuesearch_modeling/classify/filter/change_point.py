"""The change-point model: did the person switch strategy once and for good?

Before and after the change point they are in one regime: they keep to one label, or they mix. A forward
recursion carries the probability of the trials so far without a switch and with one, and the first two
moments of the number of trials before it.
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
    """The probability that there was a switch and, supposing that there was, its regimes and its time."""

    probability: float
    before: str
    after: str
    trials_before: float  # the posterior mean
    trials_before_sd: float


class ChangePointFilter:
    """The posterior of a single switch between regimes. Call `observe` with each trial.

    Attributes:
        labels: the regimes: the labels that were given, and last the mixture.
        initial: their prior probabilities.
        log_steady: the log likelihood of the trials so far under each regime, without a switch.
    """

    def __init__(self, labels: Sequence[str], prior: Array) -> None:
        self.labels = [*labels, MIXTURE]
        self.trials = 0
        label_prior = prior / prior.sum()
        self.initial = np.append((1 - MIXTURE_PRIOR) * label_prior, MIXTURE_PRIOR)
        self.log_steady = np.zeros(len(self.labels))
        self._log_initial = np.log(self.initial)
        self._other_labels = 1 - np.eye(len(labels))
        self._lapses = (1 - LAPSE_RATE) * np.eye(len(labels)) + LAPSE_RATE * label_prior[:, None]
        self._mixture = SteadyMixture(label_prior)

        # These are by the regimes (before, after): their prior given a switch, their probability together
        # with the trials so far, summed over the change points, and the change point's two moments.
        transitions = np.outer(self.initial / (1 - self.initial), self.initial)
        self._log_transitions = np.where(np.eye(len(transitions)), -1e300, np.log(transitions))
        self._log_switched = np.full_like(transitions, -1e301)
        self._moments = np.zeros((2, *transitions.shape))

    def observe(self, by_label: Array) -> None:
        """Take in a trial's probability under each label, shape (2, label).

        The first row is for someone who has always kept to the label, and the second for anyone else.
        """
        if self.trials:
            log_switching_now = self.log_steady[:, None] + self._log_transitions
            self._log_switched = np.logaddexp(self._log_switched, log_switching_now)
            moments_if_now = np.array([[[self.trials]], [[self.trials**2]]])
            self._moments += np.exp(log_switching_now - self._log_switched) * (moments_if_now - self._moments)
        self.trials += 1
        with_lapses = by_label.dot(self._lapses)
        if_always_used, if_now_used = with_lapses[0], with_lapses[1]
        # Whoever starts to mix keeps their old label on half of the trials.
        counts = self._mixture.counts
        by_other_labels = self._other_labels.dot(counts * if_now_used) / self._other_labels.dot(counts)
        self._log_switched[:-1, -1] += np.log((if_now_used + by_other_labels) / 2)
        self._log_switched[:, :-1] += np.log(if_now_used)
        self.log_steady[:-1] += np.log(if_always_used)
        self.log_steady[-1] += math.log(self._mixture.observe(if_now_used))

    def estimate(self) -> ChangePoint:
        """Return the posterior after two or more trials. A switch is as likely before any but the first."""
        log_scale = self._log_switched.max()
        posterior = np.exp(np.maximum(self._log_switched - log_scale, -300))
        total = posterior.sum()
        posterior /= total
        log_with_switch = log_scale + math.log(total * SWITCH_PRIOR / (self.trials - 1))
        log_steady = float(np.logaddexp.reduce(self.log_steady + self._log_initial))
        log_without_switch = log_steady + math.log(1 - SWITCH_PRIOR)
        mean, mean_square = (self._moments * posterior).sum(axis=(1, 2)).tolist()
        before, after = divmod(int(posterior.round(9).argmax()), len(posterior))
        return ChangePoint(
            probability=1 / (1 + math.exp(min(log_without_switch - log_with_switch, 700))),
            before=self.labels[before],
            after=self.labels[after],
            trials_before=mean,
            trials_before_sd=math.sqrt(max(mean_square - mean**2, 0)),
        )

    def log_bayes_factor(self, label: str) -> float:
        """Return the log Bayes factor of keeping to this label, against keeping to any other or mixing."""
        index = self.labels.index(label)
        log_rivals = self.log_steady + self._log_initial - math.log(1 - self.initial[index])
        log_rivals[index] = -np.inf
        return float(self.log_steady[index] - np.logaddexp.reduce(log_rivals))
