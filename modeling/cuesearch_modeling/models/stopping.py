"""Models of stopping and choice: once one reason decides, after all cues, or a mixture of the two."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, cue_decisions
from cuesearch_modeling.inference.likelihood import Observation, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import Model, accuracy_parameter, probability_with_errors
from cuesearch_modeling.models.tools import require_rule_inputs
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.rules.choose import BY_WEIGHTED_SUM
from cuesearch_shared.strategies.rules.lexicographic import lexicographic_choice

STOP_SLIP = Parameter("stop_slip", probability_scale=0.5)


def _choice(task: Task, decisions: TrialDecisions) -> tuple[float, float, float]:
    """The choice's probability by the open cues in click order, by their weighted sum, and by chance."""
    view, choice = decisions.states, decisions.choice
    if choice is None:
        return 1.0, 1.0, 1.0
    sums = view.relative_sums[-1].tolist()
    by_sum = (sums[choice] == 0) / sums.count(0)
    return round(float(lexicographic_choice(view)[-1, choice]), 12), round(by_sum, 12), task.chance


class StopMixed(Model):
    """On each trial: with probability `phi_a` the search ends once the cues, in click order, leave one
    option, and otherwise every cue is opened and the weighted sum decides.

    `phi_a` = 1 is `stop:first` and 0 is `stop:all`. With a `gamma` of ½ the choice is at random.
    """

    def __init__(self, task: Task, gamma: float | None = None, *, phi_a: float | None = None) -> None:
        if phi_a != 1 and gamma != 0.5:
            require_rule_inputs(task.cues, BY_WEIGHTED_SUM)
        self._task = task
        mixing = Parameter("phi_a") if phi_a is None else Parameter("phi_a", phi_a, phi_a, reported=False)
        self.parameters = (mixing, STOP_SLIP, accuracy_parameter(gamma))
        if task.stopping is Stopping.FORCED:
            self.unidentified = frozenset({"stop_slip"} | ({"phi_a"} if phi_a is None else set()))

    def observations(self, trial: Trial) -> Iterable[Observation]:
        """The stop points, how many went by `first` and by `all`, and the choice."""
        decisions = cue_decisions(self._task, trial)
        shares, stopped = lexicographic_choice(decisions.states).tolist(), decisions.stopped.tolist()
        points = zip(decisions.stop_points.tolist(), stopped, strict=True)
        first = sum((max(shares[moment]) == 1) == stops for moment, stops in points)
        return ((len(stopped), first, stopped.count(False), *_choice(self._task, decisions)),)

    @staticmethod
    def class_likelihoods(
        rates: Mapping[str, Tensor], observation: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The probability of the trial under `first`, and under `all`."""
        points, first, every, by_first, by_sum, chance = observation
        # A sampler takes logarithms far faster than powers.
        hit, miss = np.log(1 - rates["stop_slip"] / 2), np.log(rates["stop_slip"] / 2 + 1e-300)
        gamma = rates["gamma"]
        return (
            np.exp(first * hit + (points - first) * miss) * probability_with_errors(gamma, by_first, chance),
            np.exp(every * hit + (points - every) * miss) * probability_with_errors(gamma, by_sum, chance),
        )

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        first, every = self.class_likelihoods(rates, observation)
        return rates["phi_a"] * first + (1 - rates["phi_a"]) * every

    def degrees(self, observation: Observation) -> Sequence[float]:
        points, first, every, by_first, by_sum, chance = observation
        return (first, by_first) != (every, by_sum), points, not by_first == by_sum == chance


class ChoiceBySum(Model):
    """The choice alone: it follows the weighted sum of the cues that were opened."""

    def __init__(self, task: Task, gamma: float | None = None) -> None:
        if gamma != 0.5:
            require_rule_inputs(task.cues, BY_WEIGHTED_SUM)
        self._task = task
        self.parameters = (accuracy_parameter(gamma),)

    def observations(self, trial: Trial) -> Iterable[Observation]:
        return (_choice(self._task, cue_decisions(self._task, trial))[1:],) if trial.choice else ()

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        return probability_with_errors(rates["gamma"], *observation)
