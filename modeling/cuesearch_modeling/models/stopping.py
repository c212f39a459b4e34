"""Models of stopping and choice: once one reason decides, after all cues, or a mixture of the two.

A stop point is a moment at which the protocol allows both a choice and another click. At each one the
person obeys their stopping rule with probability 1 − `stop_slip`/2.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, cue_decisions
from cuesearch_modeling.inference.likelihood import Observation, ParameterValues, Tensor, floored_log
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import GUESSING_GAMMA, Model, accuracy_parameter, probability_with_errors
from cuesearch_modeling.models.tools import require_rule_inputs
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.rules.choose import BY_WEIGHTED_SUM
from cuesearch_shared.strategies.rules.lexicographic import lexicographic_choice

STOP_SLIP = Parameter("stop_slip", probability_scale=0.5)


class _ChoiceProbabilities(NamedTuple):
    """A choice's probability: by the open cues in click order, by their weighted sum, and by chance."""

    by_first_reason: float
    by_sum: float
    by_chance: float


def _choice_probabilities(task: Task, decisions: TrialDecisions) -> _ChoiceProbabilities:
    """Return the probabilities of the choice that was made. After a timeout they are all 1."""
    states, choice = decisions.states, decisions.choice
    if choice is None:
        return _ChoiceProbabilities(1.0, 1.0, 1.0)
    by_first_reason = float(lexicographic_choice(states)[-1, choice])  # at the last moment
    sums = states.relative_sums[-1].tolist()  # 0 for the options with the highest sum
    by_sum = 1 / sums.count(0) if sums[choice] == 0 else 0.0
    # Rounded as `task.chance` is, so that a rule that guesses gives exactly that.
    return _ChoiceProbabilities(round(by_first_reason, 12), round(by_sum, 12), task.chance)


class StopMixed(Model):
    """On each trial, the person follows the rule `first` with probability `phi_a`, and otherwise `all`.

    Under `first`, the search ends once the cues, in click order, leave one option, and that is chosen. Under
    `all`, every cue is opened and the weighted sum decides. `phi_a` = 1 is the model `stop:first`, and 0 is
    `stop:all`. With a `gamma` of ½ the choice is at random.

    An observation is a whole trial: its number of stop points, at how many of them the person obeyed
    `first`, at how many `all`, and then the three `_ChoiceProbabilities`.
    """

    def __init__(self, task: Task, gamma: float | None = None, *, phi_a: float | None = None) -> None:
        """`gamma` and `phi_a` are fixed at the values given, and are estimated if they are None."""
        uses_weighted_sum = phi_a != 1 and gamma != GUESSING_GAMMA
        if uses_weighted_sum:
            require_rule_inputs(task.cues, BY_WEIGHTED_SUM)
        self._task = task
        share = Parameter("phi_a") if phi_a is None else Parameter("phi_a", phi_a, phi_a, reported=False)
        self.parameters = (share, STOP_SLIP, accuracy_parameter(gamma))
        if task.stopping is Stopping.FORCED:
            self.unidentified = frozenset({"stop_slip", "phi_a"} if phi_a is None else {"stop_slip"})

    def observations(self, trial: Trial) -> Iterable[Observation]:
        decisions = cue_decisions(self._task, trial)
        option_shares = lexicographic_choice(decisions.states).tolist()  # (moment, option)
        stopped = decisions.stopped.tolist()
        obeyed_first = 0
        for moment, has_stopped in zip(decisions.stop_points.tolist(), stopped, strict=True):
            is_one_option_left = max(option_shares[moment]) == 1
            obeyed_first += is_one_option_left == has_stopped
        obeyed_all = stopped.count(False)  # `all` goes on at every stop point
        return ((len(stopped), obeyed_first, obeyed_all, *_choice_probabilities(self._task, decisions)),)

    @staticmethod
    def class_likelihoods(values: ParameterValues, observation: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the probability of the trial's stopping and choice under `first`, and under `all`."""
        n_points, obeyed_first, obeyed_all, by_first_reason, by_sum, by_chance = observation
        # A sampler takes logarithms far faster than powers.
        log_obey = np.log(1 - values["stop_slip"] / 2)
        log_disobey = floored_log(values["stop_slip"] / 2)
        stops_by_first = np.exp(obeyed_first * log_obey + (n_points - obeyed_first) * log_disobey)
        stops_by_all = np.exp(obeyed_all * log_obey + (n_points - obeyed_all) * log_disobey)
        return (
            stops_by_first * probability_with_errors(values["gamma"], by_first_reason, by_chance),
            stops_by_all * probability_with_errors(values["gamma"], by_sum, by_chance),
        )

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        under_first, under_all = self.class_likelihoods(values, observation)
        return values["phi_a"] * under_first + (1 - values["phi_a"]) * under_all

    def degrees(self, observation: Observation) -> Sequence[float]:
        n_points, obeyed_first, obeyed_all, by_first_reason, by_sum, by_chance = observation
        phi_a_matters = obeyed_first != obeyed_all or by_first_reason != by_sum
        gamma_matters = by_first_reason != by_chance or by_sum != by_chance
        return phi_a_matters, n_points, gamma_matters


class ChoiceBySum(Model):
    """The choice alone, which follows the weighted sum of the cues that were opened.

    An observation is the choice's probability by that sum, and by chance.
    """

    def __init__(self, task: Task, gamma: float | None = None) -> None:
        if gamma != GUESSING_GAMMA:
            require_rule_inputs(task.cues, BY_WEIGHTED_SUM)
        self._task = task
        self.parameters = (accuracy_parameter(gamma),)

    def observations(self, trial: Trial) -> Iterable[Observation]:
        if trial.choice is None:
            return ()
        choice = _choice_probabilities(self._task, cue_decisions(self._task, trial))
        return ((choice.by_sum, choice.by_chance),)

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_sum, by_chance = observation
        return probability_with_errors(values["gamma"], by_sum, by_chance)
