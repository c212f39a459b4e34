"""Thresholds and fixed numbers of cues in a group.

A person's likelihood is a step function of their level, and has no slope for a sampler to follow. So the
group gives each person a rate, their level lies close to it, and the level is summed out as in `fit`. That
widens the group's distribution a little, and leaves the model of the person as it is.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuesearch_modeling.groups.model.members import GroupMember, ParameterValues
from cuesearch_modeling.inference.likelihood import Likelihood, Tensor
from cuesearch_modeling.inference.posterior import Array, Parameter
from cuesearch_modeling.models.stop_criterion import StopCriterion, times_obeyed
from cuesearch_modeling.models.stopping import STOP_SLIP
from cuesearch_shared.strategies.cue_arrays import IndexArray

# The level's logit is logistic around the rate's, with 1/_SHARPNESS as scale: about 0.1 as a probit's SD.
_SHARPNESS = 10
_NEARLY_1 = 1 - 1e-12


class RoundedParameter(Parameter):
    """A rate that is reported rounded."""


class CriterionLikelihood(Likelihood):
    """`probability` is of a step: that the level lies in it, times its likelihood over the best step's."""

    def __init__(self, level: StopCriterion, unit: float) -> None:
        self.criterion, counts = level, level.counts
        own = (
            RoundedParameter("count", counts[0] - 0.5, counts[-1] + 0.5)
            if counts
            else Parameter("threshold", 0, unit)
        )
        self.parameters = (own, STOP_SLIP)

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        (low, high, more_misses), own = observation, self.parameters[0]
        odds = ((rates[own.name] - own.low) / (own.high - rates[own.name])) ** _SHARPNESS
        within = odds / (low + odds) * ((high - low) / (high + odds))
        return within * np.exp(more_misses * np.log(rates["stop_slip"] / (2 - rates["stop_slip"])))


@dataclass(frozen=True, eq=False)
class CriterionMember(GroupMember):
    """The observations are stop points. They share the level, so they are not independent given the rates."""

    likelihood: CriterionLikelihood

    @cached_property
    def degrees(self) -> dict[str, float]:
        """The level's rate needs a grid that is fine enough for its blur, however many the data are."""
        level, points = self.likelihood.criterion, self.observation_counts.total()
        return {level.name: 100 * (len(self.table_rows()) > 1), "stop_slip": points}

    @cached_property
    def _steps(self) -> tuple[Array, IndexArray, Array]:
        """Each step's top and number of misses, and the ends of the steps as `Steps` takes them."""
        points = list(self.observation_counts.elements())
        tops, prior = self.likelihood.criterion.steps(points)
        ends = np.append(0.0, np.minimum(np.cumsum(prior), _NEARLY_1))
        return tops, len(points) - times_obeyed(points, tops), (ends / (1 - ends)) ** _SHARPNESS

    def table_rows(self) -> list[tuple[float, ...]]:
        """Neighbours with as many misses are one row. The first also has the best step's hits and misses."""
        _, misses, ends = self._steps
        starts, fewest = np.flatnonzero(np.diff(misses, prepend=-1)), misses.min()
        best = np.zeros((2, len(starts)))
        best[:, 0] = self.observation_counts.total() - fewest, fewest
        columns = [*best, ends[starts], ends[[*starts[1:], -1]], misses[starts] - fewest]
        return list(zip(*columns, strict=True)) if self.observation_counts else []

    def table_log_likelihood(
        self, rates: ParameterValues, columns: Sequence[Tensor], by_member: Callable[[Tensor], Tensor]
    ) -> Tensor:
        steps = by_member(self.likelihood.probability(self._complete(rates), columns[2:]))
        return np.log(steps + 1e-300).sum() + _log_best(rates, *columns[:2]).sum()

    def log_likelihood(self, rates: ParameterValues) -> Tensor:
        if not (rows := self.table_rows()):
            return 0.0
        steps = sum(self.likelihood.probability(self._complete(rates), row[2:]) for row in rows)
        return np.log(steps) + _log_best(rates, *rows[0][:2])

    def trial_log_probabilities(self, rates: ParameterValues) -> Iterator[tuple[list[int], Array]]:
        """A trial's probability given the others is its harmonic mean over the posterior of the steps."""
        if not self.equivalent_trials:
            return
        (tops, misses, ends), rates = self._steps, self._complete(rates)
        steps = zip(ends[:-1], ends[1:], misses - misses.min(), strict=True)
        posterior = np.array([self.likelihood.probability(rates, step) for step in steps])
        posterior /= posterior.sum(axis=0)
        for trial, numbers in self.equivalent_trials.items():
            obeyed = times_obeyed(trial, tops)
            kinds = np.unique(obeyed)
            masses = np.tensordot(kinds[:, None] == obeyed, posterior, 1)
            inverses = (np.exp(-_log_best(rates, hits, len(trial) - hits)) for hits in kinds)
            yield numbers, -np.log(sum(mass * each for mass, each in zip(masses, inverses, strict=True)))


def _log_best(rates: ParameterValues, hits: Tensor, misses: Tensor) -> Tensor:
    return hits * np.log(1 - rates["stop_slip"] / 2) + misses * np.log(rates["stop_slip"] / 2)
