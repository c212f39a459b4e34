"""Thresholds and fixed numbers of cues in a group.

A person's likelihood is a step function of their criterion, and has no slope for a sampler to follow. So
the group gives each person a parameter, their criterion lies close to it, and the criterion is summed out as
in `fit`. That widens the group's distribution a little, and leaves the model of the person as it is.

With the parameter and the criterion as shares of their range, the criterion's logit is logistic around the
parameter's. Write u for a share's odds to the power `_SHARPNESS`, its sharpened odds. Then

    P(criterion < x) = u(x) / (u(x) + u(parameter)).

At a stop point, a hit is to obey the criterion, and a miss is not to.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.inference.likelihood import Likelihood, ParameterValues, Tensor, floored_log
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.stop_criterion import StopCriterion, times_obeyed
from cuesearch_modeling.models.stopping import STOP_SLIP
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

_SHARPNESS = 10  # one over the logistic's scale, which is then about 0.1 as an SD on the probit scale
_NEARLY_1 = 1 - 1e-12
_CRITERION_DEGREE = 100  # makes a grid fine enough for that spread, however many or few the data are


class RoundedParameter(Parameter):
    """A continuous parameter that is reported as a whole number."""


class CriterionLikelihood(Likelihood):
    """The terms of the sum over the steps of a person's criterion. `unit` is a threshold's upper bound."""

    def __init__(self, criterion: StopCriterion, unit: float) -> None:
        self.criterion = criterion
        if counts := criterion.counts:
            self.parameters = (RoundedParameter("count", counts[0] - 0.5, counts[-1] + 0.5), STOP_SLIP)
        else:
            self.parameters = (Parameter("threshold", 0, unit), STOP_SLIP)

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        """Return the probability that the criterion is in a step, times its likelihood over the best step's.

        `observation` is the step: the sharpened odds at its two ends, and its misses beyond the best step's.
        """
        low, high, extra_misses = observation
        parameter, slip = self.parameters[0], values["stop_slip"]  # the first is the count or the threshold
        value = values[parameter.name]
        odds = ((value - parameter.low) / (parameter.high - value)) ** _SHARPNESS  # its sharpened odds
        # This is high/(high + odds) − low/(low + odds), without the loss of precision.
        in_step = odds / (low + odds) * ((high - low) / (high + odds))
        # A miss has the probability slip/2 and a hit 1 − slip/2, so each extra miss costs their ratio.
        return in_step * np.exp(extra_misses * np.log(slip / (2 - slip)))


class _MemberSteps(NamedTuple):
    """The steps of one person's criterion.

    Attributes:
        tops: each step's upper end, as a criterion.
        misses: the person's misses if the criterion is in each step.
        edge_odds: the sharpened odds at the steps' ends, of which there is one more.
    """

    tops: Array
    misses: IndexArray
    edge_odds: Array


@dataclass(frozen=True, eq=False)
class CriterionMember(GroupMember):
    """A member whose observations are stop points.

    They share the criterion, so they are not independent given the parameters. The likelihood is that of
    the best step, times the sum of `CriterionLikelihood.probability` over the steps.
    """

    likelihood: CriterionLikelihood

    @cached_property
    def degrees(self) -> dict[str, float]:
        criterion_matters = len(self.table_rows()) > 1  # some steps have more misses than others
        return {
            self.likelihood.criterion.name: _CRITERION_DEGREE if criterion_matters else 0,
            "stop_slip": self.observation_counts.total(),
        }

    @cached_property
    def _steps(self) -> _MemberSteps:
        stop_points = list(self.observation_counts.elements())
        tops, prior = self.likelihood.criterion.steps(stop_points)
        edges = np.append(0.0, np.minimum(np.cumsum(prior), _NEARLY_1))  # as shares of the range
        misses = len(stop_points) - times_obeyed(stop_points, tops)
        return _MemberSteps(tops, misses, (edges / (1 - edges)) ** _SHARPNESS)

    def table_rows(self) -> list[tuple[float, ...]]:
        """Return a row for each run of neighbouring steps that have equally many misses.

        A row has the best step's hits and misses, and then the run as `CriterionLikelihood` takes it. The
        best step counts once, so its two numbers are 0 in all rows but the first.
        """
        if not self.observation_counts:
            return []
        _, misses, edge_odds = self._steps
        run_starts = np.flatnonzero(np.diff(misses, prepend=-1))
        run_ends = np.append(run_starts[1:], len(misses))
        fewest_misses = misses.min()
        best_hits, best_misses = np.zeros((2, len(run_starts)))
        best_hits[0] = self.observation_counts.total() - fewest_misses
        best_misses[0] = fewest_misses
        runs = [edge_odds[run_starts], edge_odds[run_ends], misses[run_starts] - fewest_misses]
        return list(zip(best_hits, best_misses, *runs, strict=True))

    def table_log_likelihood(
        self, values: ParameterValues, columns: Sequence[Tensor], sum_by_member: Callable[[Tensor], Tensor]
    ) -> Tensor:
        best_hits, best_misses, *steps = columns
        over_steps = sum_by_member(self.likelihood.probability(self._with_all_parameters(values), steps))
        return floored_log(over_steps).sum() + _stops_log_probability(values, best_hits, best_misses).sum()

    def log_likelihood(self, values: ParameterValues) -> Tensor:
        rows = self.table_rows()
        if not rows:
            return 0.0
        values = self._with_all_parameters(values)
        best_hits, best_misses, *_ = rows[0]
        over_steps = sum(self.likelihood.probability(values, step) for _, _, *step in rows)
        return np.log(over_steps) + _stops_log_probability(values, best_hits, best_misses)

    def trial_log_probabilities(self, values: ParameterValues) -> Iterator[tuple[list[int], Array]]:
        """Yield the numbers of trials that look alike, with log p(one of them | values, the other trials).

        That probability is the harmonic mean of the trial's, over the posterior of the steps.
        """
        if not self.equivalent_trials:
            return
        values = self._with_all_parameters(values)
        tops, misses, edge_odds = self._steps
        steps = zip(edge_odds[:-1], edge_odds[1:], misses - misses.min(), strict=True)
        step_posterior = np.array([self.likelihood.probability(values, step) for step in steps])
        step_posterior /= step_posterior.sum(axis=0)
        for stop_points, numbers in self.equivalent_trials.items():
            hits_by_step = times_obeyed(stop_points, tops)
            possible_hits = np.unique(hits_by_step)
            gives_hits = possible_hits[:, None] == hits_by_step  # (number of hits, step)
            masses = np.tensordot(gives_hits, step_posterior, 1)  # the posterior of each number of hits
            mean_inverse = sum(
                mass * np.exp(-_stops_log_probability(values, hits, len(stop_points) - hits))
                for hits, mass in zip(possible_hits, masses, strict=True)
            )
            yield numbers, -np.log(mean_inverse)


def _stops_log_probability(values: ParameterValues, hits: Tensor, misses: Tensor) -> Tensor:
    """Return the log probability of stop points with so many hits and misses, given the criterion."""
    return hits * np.log(1 - values["stop_slip"] / 2) + misses * np.log(values["stop_slip"] / 2)
