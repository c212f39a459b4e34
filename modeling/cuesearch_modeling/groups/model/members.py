"""The people of a group, each reduced to a likelihood and the trials that it has to explain."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import batched, groupby
from operator import itemgetter, mul
from typing import Self

import numpy as np

from cuesearch_modeling.inference.likelihood import Likelihood, Observation, Tensor
from cuesearch_modeling.inference.posterior import Array, Parameter

_BATCH = 6  # so few that their product underflows only far out in the tails

type ParameterValues = Mapping[str, Tensor]


@dataclass(frozen=True, eq=False)
class GroupMember:
    """`by_number` has each trial's observations."""

    id: str
    likelihood: Likelihood
    observations_by_trial: Mapping[int, tuple[Observation, ...]]
    unidentified: frozenset[str] = frozenset()

    def restricted_to(self, numbers: Iterable[int]) -> Self:
        """The same person on some of their trials."""
        return replace(
            self,
            observations_by_trial={
                n: self.observations_by_trial[n] for n in numbers if n in self.observations_by_trial
            },
        )

    @cached_property
    def equivalent_trials(self) -> dict[tuple[Observation, ...], list[int]]:
        """The numbers of the trials that look alike to the model."""
        alike = defaultdict(list)
        for number, trial in self.observations_by_trial.items():
            alike[trial].append(number)
        return alike

    @cached_property
    def observation_counts(self) -> Counter[Observation]:
        return Counter(observation for trial in self.observations_by_trial.values() for observation in trial)

    @cached_property
    def degrees(self) -> dict[str, float]:
        """How many observations' worth of data bear on each rate, at most."""
        degrees = np.zeros(len(self.likelihood.parameters))
        for observation, count in self.observation_counts.items():
            degrees += count * np.array(self.likelihood.degrees(observation), dtype=float)
        return {rate.name: degree for rate, degree in zip(self.likelihood.parameters, degrees, strict=True)}

    def log_likelihood(self, rates: ParameterValues) -> Tensor:
        """Logarithms take most of the time, so observations that came as often share one."""
        complete, total = self._complete(rates), 0.0
        for count, alike in groupby(self.observation_counts.most_common(), itemgetter(1)):
            for batch in batched(alike, _BATCH):
                product = reduce(mul, (self.likelihood.probability(complete, seen) for seen, _ in batch))
                total = total + count * np.log(product + 1e-300)
        return total

    def trial_log_probabilities(self, rates: ParameterValues) -> Iterator[tuple[list[int], Array]]:
        """Trials that look alike, and the log probability of one, given the rates and the other trials."""
        for trial, numbers in self.equivalent_trials.items():
            yield numbers, np.asarray(sum(self._log(rates, observation) for observation in trial))

    def table_rows(self) -> list[tuple[float, ...]]:
        """This person's part of the table that PyMC takes."""
        return [(count, *observation) for observation, count in self.observation_counts.items()]

    def table_log_likelihood(
        self, rates: ParameterValues, columns: Sequence[Tensor], by_member: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The log likelihood of many members' `rows`, with rates for each row. `by_member` sums rows."""
        return (columns[0] * self._log(rates, columns[1:])).sum()

    def _log(self, rates: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        return np.log(self.likelihood.probability(self._complete(rates), observation) + 1e-300)

    def _complete(self, rates: ParameterValues) -> ParameterValues:
        """With values for the rates that are left out: those that are fixed, or that change nothing."""
        return {rate.name: (rate.low + rate.high) / 2 for rate in self.likelihood.parameters} | dict(rates)


def free_parameters(members: Sequence[GroupMember]) -> tuple[Parameter, ...]:
    """The rates on which these people's data depend. Any other integrates to 1, and is left out."""
    return tuple(
        rate
        for rate in members[0].likelihood.parameters
        if not rate.is_fixed and any(member.degrees[rate.name] for member in members)
    )
