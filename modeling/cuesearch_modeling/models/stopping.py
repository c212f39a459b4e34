"""Models of stopping and choice: once one reason decides, after all cues, or a mixture of the two.

A stop point is a moment at which the protocol allows both a choice and another click. At each one the
person obeys their stopping rule with probability 1 − `stop_slip`/2.
"""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.inference.likelihood import Observation, ParameterValues, Tensor, floored_log
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import (
    GUESSING_GAMMA,
    MixtureModel,
    Model,
    accuracy_parameter,
    probability_with_errors,
)
from cuesearch_modeling.models.searches import CueSearch, read_searches
from cuesearch_modeling.models.tools import require_rule_inputs
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.rules.choose import BY_WEIGHTED_SUM

STOP_SLIP = Parameter("stop_slip", probability_scale=0.5)


class _ChoiceProbabilities(NamedTuple):
    """A choice's probability: by the open cues in click order, by their weighted sum, and by chance."""

    by_first_reason: float
    by_sum: float
    by_chance: float


def _choice_probabilities(task: Task, trial: Trial, search: CueSearch) -> _ChoiceProbabilities:
    """Return the probabilities of the choice that was made.

    They are all 1 after a timeout, and where counted validities leave open what the strategies predict.
    """
    choice = trial.choice_index
    if choice is None or task.is_unsettled(trial):
        return _ChoiceProbabilities(1.0, 1.0, 1.0)
    return _ChoiceProbabilities(
        _equal_share(sum(search.by_first_reason)) if search.by_first_reason[choice] else 0.0,
        _equal_share(sum(search.by_sum)) if search.by_sum[choice] else 0.0,
        task.chance,
    )


@cache
def _equal_share(n_options: int) -> float:
    """Return 1/n, rounded as `Task.chance` is, so that a rule that guesses gives exactly that."""
    return round(1 / n_options, 12)


class _SearchModel(Model):
    """A model that reads a trial's search. That is far quicker for many trials at once.

    A trial on a board without clicks gives no observation.
    """

    _task: Task

    def observations(self, trial: Trial) -> Sequence[Observation]:
        return self.observations_by_trial([trial])[0]

    def observations_by_trial(self, trials: Sequence[Trial]) -> list[Sequence[Observation]]:
        return [
            () if trial.searched is None else self._search_observations(trial, search)
            for trial, search in zip(trials, read_searches(self._task, trials), strict=True)
        ]

    @abstractmethod
    def _search_observations(self, trial: Trial, search: CueSearch) -> Sequence[Observation]: ...


class StopMixed(_SearchModel, MixtureModel):
    """On each trial, the person follows the rule `first` with probability `phi_a`, and otherwise `all`.

    Under `first`, the search ends once the cues, in click order, leave one option, and that is chosen. Under
    `all`, every cue is opened and the weighted sum decides. `phi_a` = 1 is the model `stop:first`, and 0 is
    `stop:all`. With a `gamma` of ½ the choice is at random.

    An observation is a whole trial: its number of stop points, at how many of them the person obeyed
    `first`, at how many `all`, and then the three `_ChoiceProbabilities`.
    """

    is_same_for_all_instances = True

    def __init__(self, task: Task, gamma: float | None = None, *, phi_a: float | None = None) -> None:
        """`gamma` and `phi_a` are fixed at the values given, and are estimated if they are None."""
        uses_weighted_sum = phi_a != 1 and gamma != GUESSING_GAMMA
        if uses_weighted_sum:
            require_rule_inputs(task, BY_WEIGHTED_SUM)
        self._task = task
        share = Parameter("phi_a") if phi_a is None else Parameter("phi_a", phi_a, phi_a, reported=False)
        self.parameters = (share, STOP_SLIP, accuracy_parameter(gamma))
        if task.stopping is Stopping.FORCED:
            self.unidentified = frozenset({"stop_slip", "phi_a"} if phi_a is None else {"stop_slip"})

    def _search_observations(self, trial: Trial, search: CueSearch) -> Sequence[Observation]:
        points, decided_at = search.stop_points, search.decided_at
        passed = points[:-1] if search.stopped else points
        obeyed_first = len(passed)
        if decided_at is not None:  # `first` goes on until one option is left, and stops from then on
            obeyed_first = bisect_left(passed, decided_at) + search.stopped
        obeyed_all = len(passed)  # `all` goes on at every stop point
        return ((len(points), obeyed_first, obeyed_all, *_choice_probabilities(self._task, trial, search)),)

    def class_shares(self, values: ParameterValues) -> tuple[Tensor, Tensor]:
        return values["phi_a"], 1 - values["phi_a"]

    def class_likelihoods(
        self, values: ParameterValues, observation: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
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


class ChoiceBySum(_SearchModel):
    """The choice alone, which follows the weighted sum of the cues that were opened.

    An observation is the choice's probability by that sum, and by chance.
    """

    def __init__(self, task: Task, gamma: float | None = None) -> None:
        if gamma != GUESSING_GAMMA:
            require_rule_inputs(task, BY_WEIGHTED_SUM)
        self._task = task
        self.parameters = (accuracy_parameter(gamma),)

    def _search_observations(self, trial: Trial, search: CueSearch) -> Sequence[Observation]:
        if trial.choice is None:
            return ()
        choice = _choice_probabilities(self._task, trial, search)
        return ((choice.by_sum, choice.by_chance),)

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_sum, by_chance = observation
        return probability_with_errors(values["gamma"], by_sum, by_chance)
