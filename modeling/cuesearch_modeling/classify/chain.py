"""A forward filter over a fixed dictionary of rules, for a person who may change rule before any trial.

With a probability of their own, the drift, a person draws their rule anew. So 0 is the steady person and 1 is
a mixture. The draw comes from their repertoire: the prior, plus all that they have done so far. A trial costs
the same however long the session is.
"""

from dataclasses import dataclass

import numpy as np

from cuesearch_shared.cues import Array, Places

DRIFTS = np.array([0, 0.01, 0.04, 0.15, 0.4, 1])
DRIFT_PRIOR = np.array([0.88, 0.04, 0.03, 0.02, 0.015, 0.015])
PRIOR_TRIALS = 2.0  # how many trials the prior counts for in a repertoire
_FLOOR = 1e-100  # keeps every hypothesis alive, and clear of the subnormal numbers on which arithmetic crawls


@dataclass(frozen=True)
class Step:
    """What one trial said. Rules are grouped into ways, and arrays are (drift, way) or (way,).

    `way` is the posterior given the drift, and `kept` the probability that the rule was not drawn anew, given
    the way too. `of_rules` is the probability of the part that the rules predict, and `of_all` that of the
    whole trial.
    """

    drift: Array
    way: Array
    kept: Array
    expected: Array  # each way's probability before the trial
    joint: Array  # that of each way together with the trial
    of_rules: float
    of_all: float

    def by_label(self, members: Array) -> Array:
        """The trial's probability under each label. `members` is (way, label)."""
        return np.asarray((self.joint @ members + 1e-300) / (self.expected @ members + 1e-200))


def one_hot(places: Places | list[int], size: int | None = None) -> Array:
    return np.eye(size or max(places) + 1)[places]


class Chain:
    """`latest` is the posterior of the rules on the latest trial, given the drift: (drift, rule)."""

    def __init__(self, prior: Array, ways: Places, slips: int = 1, drifts: int = len(DRIFTS)) -> None:
        self.members = one_hot(ways)
        self._drifts, self._keeps = DRIFTS[:drifts, None], 1 - DRIFTS[:drifts, None]
        self.drift = DRIFT_PRIOR[:drifts] / DRIFT_PRIOR[:drifts].sum()
        self.slips = np.full((drifts, slips), 1 / slips)
        self.latest = np.tile(prior / prior.sum(), (drifts, 1))
        self._rules = self.latest[:, None].repeat(slips, axis=1)  # given the slips too, times `_totals`
        self._totals = np.ones((drifts, slips, 1))
        self._repertoire, self._draws = PRIOR_TRIALS * self.latest, PRIOR_TRIALS

    def _drawn(self) -> Array:
        return np.asarray(self._repertoire * (self._drifts / self._draws) + _FLOOR)

    def expected(self) -> Array:
        """Each rule's probability on the next trial."""
        return np.asarray(self.drift @ (self._keeps * self.latest + self._drawn()))

    def update(self, by_rule: Array, by_way: Array | None = None) -> Step:
        """`by_rule` is the likelihood of each (slips, rule), and `by_way` that of the rest of the trial."""
        drawn, rules = self._drawn(), self._rules
        expected = self.drift @ (self._keeps * self.latest + drawn) @ self.members
        rules *= self._keeps[:, None] / self._totals
        rules += drawn[:, None]
        rules *= by_rule
        joint = (self.slips[:, None] @ rules)[:, 0]
        first = joint @ self.members
        kept = 1 - (self.slips @ by_rule * drawn) @ self.members / first
        of_rules = float((self.drift @ first).sum())
        ways, rest = first, np.ones_like(joint)
        if by_way is not None:
            ways, rest = first * by_way, by_way @ self.members.T
            rules *= rest[:, None]
        of_slips, of_drift = rules @ np.ones(rules.shape[2]), ways.sum(axis=1, keepdims=True)
        trial_and_way = self.drift @ ways
        of_all = float(trial_and_way.sum())

        self._totals = of_slips[:, :, None]
        self.slips = self.slips * of_slips / of_drift + _FLOOR
        self.drift = self.drift * of_drift[:, 0] / of_all + _FLOOR
        self.latest = joint * rest / of_drift
        self._repertoire, self._draws = self._repertoire + self.latest, self._draws + 1
        return Step(self.drift, ways / of_drift, kept, expected, trial_and_way, of_rules, of_all)
