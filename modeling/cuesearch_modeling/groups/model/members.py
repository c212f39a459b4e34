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
from cuesearch_modeling.inference.posterior import Array, Rate

_BATCH = 6  # so few that their product underflows only far out in the tails

type Rates = Mapping[str, Tensor]


@dataclass(frozen=True, eq=False)
class Member:
    """`by_number` has each trial's observations."""

    id: str
    likelihood: Likelihood
    by_number: Mapping[int, tuple[Observation, ...]]
    cannot_tell: frozenset[str] = frozenset()

    def only(self, numbers: Iterable[int]) -> Self:
        """The same person on some of their trials."""
        return replace(self, by_number={n: self.by_number[n] for n in numbers if n in self.by_number})

    @cached_property
    def trials(self) -> dict[tuple[Observation, ...], list[int]]:
        """The numbers of the trials that look alike to the model."""
        alike = defaultdict(list)
        for number, trial in self.by_number.items():
            alike[trial].append(number)
        return alike

    @cached_property
    def observations(self) -> Counter[Observation]:
        return Counter(observation for trial in self.by_number.values() for observation in trial)

    @cached_property
    def degrees(self) -> dict[str, float]:
        """How many observations' worth of data bear on each rate, at most."""
        degrees = np.zeros(len(self.likelihood.rates))
        for observation, count in self.observations.items():
            degrees += count * np.array(self.likelihood.degrees(observation), dtype=float)
        return {rate.name: degree for rate, degree in zip(self.likelihood.rates, degrees, strict=True)}

    def log_likelihood(self, rates: Rates) -> Tensor:
        """Logarithms take most of the time, so observations that came as often share one."""
        complete, total = self._complete(rates), 0.0
        for count, alike in groupby(self.observations.most_common(), itemgetter(1)):
            for batch in batched(alike, _BATCH):
                product = reduce(mul, (self.likelihood.probability(complete, seen) for seen, _ in batch))
                total = total + count * np.log(product + 1e-300)
        return total

    def each_trial(self, rates: Rates) -> Iterator[tuple[list[int], Array]]:
        """Trials that look alike, and the log probability of one, given the rates and the other trials."""
        for trial, numbers in self.trials.items():
            yield numbers, np.asarray(sum(self._log(rates, observation) for observation in trial))

    def rows(self) -> list[tuple[float, ...]]:
        """This person's part of the table that PyMC takes."""
        return [(count, *observation) for observation, count in self.observations.items()]

    def of_table(
        self, rates: Rates, columns: Sequence[Tensor], by_member: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """The log likelihood of many members' `rows`, with rates for each row. `by_member` sums rows."""
        return (columns[0] * self._log(rates, columns[1:])).sum()

    def _log(self, rates: Rates, observation: Sequence[Tensor]) -> Tensor:
        return np.log(self.likelihood.probability(self._complete(rates), observation) + 1e-300)

    def _complete(self, rates: Rates) -> Rates:
        """With values for the rates that are left out: those that are fixed, or that change nothing."""
        return {rate.name: (rate.low + rate.high) / 2 for rate in self.likelihood.rates} | dict(rates)


def free_rates(members: Sequence[Member]) -> tuple[Rate, ...]:
    """The rates on which these people's data depend. Any other integrates to 1, and is left out."""
    return tuple(
        rate
        for rate in members[0].likelihood.rates
        if not rate.fixed and any(member.degrees[rate.name] for member in members)
    )
