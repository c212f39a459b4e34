"""The people of a group, each reduced to a likelihood and the trials that it has to explain."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import batched, groupby
from operator import itemgetter, mul
from typing import Self

import numpy as np

from cuesearch_modeling.inference.likelihood import (
    Likelihood,
    Observation,
    ParameterValues,
    Tensor,
    floored_log,
)
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_shared.strategies.cue_arrays import Array

_FACTORS_PER_LOGARITHM = 6  # so few that their product underflows only far out in the tails


@dataclass(frozen=True, eq=False)
class GroupMember:
    """One person's data under one likelihood.

    The `values` that the methods take are this person's. They may leave out the parameters that are fixed
    or that change nothing, and may be arrays, which broadcast.

    Attributes:
        id: the participant's ID.
        observations_by_trial: by the trial's number. A trial without observations is left out.
        unidentified: the parameters that no trial of this person's design could inform.
    """

    id: str
    likelihood: Likelihood
    observations_by_trial: Mapping[int, tuple[Observation, ...]]
    unidentified: frozenset[str] = frozenset()

    def restricted_to(self, trial_numbers: Iterable[int]) -> Self:
        """Return the same person with only these trials."""
        by_trial = self.observations_by_trial
        kept = {number: by_trial[number] for number in trial_numbers if number in by_trial}
        return replace(self, observations_by_trial=kept)

    @cached_property
    def equivalent_trials(self) -> dict[tuple[Observation, ...], list[int]]:
        """The numbers of the trials that look alike to the model, by their observations."""
        numbers = defaultdict(list)
        for number, observations in self.observations_by_trial.items():
            numbers[observations].append(number)
        return numbers

    @cached_property
    def observation_counts(self) -> Counter[Observation]:
        return Counter(observation for trial in self.observations_by_trial.values() for observation in trial)

    @cached_property
    def degrees(self) -> dict[str, float]:
        """How many observations' worth of data bear on each parameter at most, by its name."""
        parameters = self.likelihood.parameters
        degrees = np.zeros(len(parameters))
        for observation, count in self.observation_counts.items():
            degrees += count * np.array(self.likelihood.degrees(observation), dtype=float)
        return {parameter.name: degree for parameter, degree in zip(parameters, degrees, strict=True)}

    def log_likelihood(self, values: ParameterValues) -> Tensor:
        """Return the log probability of all this person's trials."""
        values = self._with_all_parameters(values)
        total = 0.0
        # Logarithms take most of the time, so observations that came equally often share one.
        for count, equally_frequent in groupby(self.observation_counts.most_common(), key=itemgetter(1)):
            for batch in batched(equally_frequent, _FACTORS_PER_LOGARITHM):
                factors = (self.likelihood.probability(values, observation) for observation, _ in batch)
                total = total + count * floored_log(reduce(mul, factors))
        return total

    def trial_log_probabilities(self, values: ParameterValues) -> Iterator[tuple[list[int], Array]]:
        """Yield the numbers of trials that look alike, with log p(one of them | values, the other trials)."""
        for observations, numbers in self.equivalent_trials.items():
            log_probability = sum(self._log_probability(values, observation) for observation in observations)
            yield numbers, np.asarray(log_probability)

    def table_rows(self) -> list[tuple[float, ...]]:
        """Return this person's data as rows of the table that PyMC takes: a count, and its observation."""
        return [(count, *observation) for observation, count in self.observation_counts.items()]

    def table_log_likelihood(
        self, values: ParameterValues, columns: Sequence[Tensor], sum_by_member: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """Return the total log likelihood of a table with the `table_rows` of many members like this one.

        `values` and `columns` have an entry for each row. `sum_by_member` sums such entries for each member.
        """
        counts, *observation = columns
        return (counts * self._log_probability(values, observation)).sum()

    def _log_probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        return floored_log(self.likelihood.probability(self._with_all_parameters(values), observation))

    def _with_all_parameters(self, values: ParameterValues) -> ParameterValues:
        """Return `values` with the middle of its range for each parameter that was left out."""
        parameters = self.likelihood.parameters
        middles = {parameter.name: (parameter.low + parameter.high) / 2 for parameter in parameters}
        return middles | dict(values)


def free_parameters(members: Sequence[GroupMember]) -> tuple[Parameter, ...]:
    """Return the parameters on which these people's data depend. Any other integrates to 1."""
    return tuple(
        parameter
        for parameter in members[0].likelihood.parameters
        if not parameter.is_fixed and any(member.degrees[parameter.name] for member in members)
    )
