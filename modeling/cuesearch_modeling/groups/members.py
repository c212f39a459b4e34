"""The people of a group, each reduced to a likelihood and the trials that it has to explain."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.inference.likelihood import Likelihood, Observation, Tensor
from cuesearch_modeling.inference.posterior import Array, Rate
from cuesearch_modeling.models.catalog import Options, make_model
from cuesearch_modeling.models.fit import Model, NotApplicableError


class NoHierarchyError(NotApplicableError):
    """The model fits each person, but has no group version."""


@dataclass(frozen=True, eq=False)
class Member:
    """`trials` counts the trials that look alike to the model. Each is the tuple of its observations.

    `by_number` has the same trials one by one.
    """

    id: str
    likelihood: Likelihood
    trials: Mapping[tuple[Observation, ...], int]
    cannot_tell: frozenset[str] = frozenset()
    by_number: Mapping[int, tuple[Observation, ...]] = field(default_factory=dict)

    @classmethod
    def of_all(cls, name: str, people: Sequence[Participant], options: Options) -> list["Member"]:
        """Raises `NotApplicableError` unless the model applies to everyone."""
        members = []
        for person, model in [(person, make_model(name, person, options)) for person in people]:
            if not isinstance(model, Model):
                raise NoHierarchyError("it has no group version, only a share of the people")
            trials = [
                (trial.number, seen) for trial in person.trials if (seen := tuple(model.observations(trial)))
            ]
            counts = Counter(seen for _, seen in trials)
            members.append(cls(person.id, model, counts, model.cannot_tell, dict(trials)))
        return members

    @cached_property
    def observations(self) -> Counter[Observation]:
        counts: Counter[Observation] = Counter()
        for trial, count in self.trials.items():
            for observation in trial:
                counts[observation] += count
        return counts

    @cached_property
    def degrees(self) -> dict[str, float]:
        """How many observations' worth of data bear on each rate, at most."""
        degrees = np.zeros(len(self.likelihood.rates))
        for observation, count in self.observations.items():
            degrees += count * np.array(self.likelihood.degrees(observation), dtype=float)
        return {rate.name: degree for rate, degree in zip(self.likelihood.rates, degrees, strict=True)}

    def log_probability(self, rates: Mapping[str, Tensor], observation: Observation) -> Array:
        log_probability: Array = np.log(
            self.likelihood.probability(self.complete(rates), observation) + 1e-300
        )
        return log_probability

    def complete(self, rates: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """With values for the rates that are left out: those that are fixed, or that change nothing."""
        return {rate.name: (rate.low + rate.high) / 2 for rate in self.likelihood.rates} | dict(rates)


def free_rates(members: Sequence[Member]) -> tuple[Rate, ...]:
    """The rates on which these people's data depend. Any other integrates to 1, and is left out."""
    return tuple(
        rate
        for rate in members[0].likelihood.rates
        if not rate.fixed and any(member.degrees[rate.name] for member in members)
    )
