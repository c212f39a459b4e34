"""A likelihood over rates, and its posterior as observations come in."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cuesearch_modeling.inference.posterior import Array, JointPosterior, Parameter
from cuesearch_modeling.inference.quadrature import AdaptiveQuadrature, GridPosterior, ParameterGrid
from cuesearch_modeling.inference.sampling import SampledPosterior

MAX_GRID_PARAMETERS = 4

type Observation = tuple[float, ...]
type Tensor = Any  # a float, a NumPy array or a PyTensor variable


class Likelihood(ABC):
    """The one definition of a model's likelihood, for quadrature, sampling and PyMC alike."""

    parameters: tuple[Parameter, ...]

    @abstractmethod
    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        """The probability of one observation, with every latent summed out.

        Only arithmetic is allowed here, and no branching on the arguments, so that they can be arrays of
        either library. All of a likelihood's observations have the same length.
        """

    def degrees(self, observation: Observation) -> Sequence[float]:
        """The degree of `probability` as a polynomial in each rate. 0 promises that it is constant."""
        return [1] * len(self.parameters)


class PosteriorUpdater:
    """Bayes' rule on a grid: each new observation multiplies the posterior by its probability."""

    def __init__(self, likelihood: Likelihood, observations: Iterable[Observation] = ()) -> None:
        self.likelihood = likelihood
        self.counts: Counter[Observation] = Counter()
        self._pending: defaultdict[Observation, int] = defaultdict(int)
        self._degrees = [0.0] * len(likelihood.parameters)
        self._free_rates = sum(not rate.is_fixed for rate in likelihood.parameters)
        self._quadrature = AdaptiveQuadrature(likelihood.parameters, roomy=self._free_rates <= 2)
        self._latest: GridPosterior | None = None
        self._on_grid: dict[Observation, Array] = {}  # the probabilities that came one by one, which recur
        self.add(observations)

    def add(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            self._pending[observation] += 1

    def posterior(self) -> JointPosterior:
        if self._free_rates <= MAX_GRID_PARAMETERS:
            return self.grid_posterior()
        self._take_pending()
        columns = np.array(list(self.counts)).T
        counts = np.array(list(self.counts.values()))

        def log_likelihood(rates: Mapping[str, Array]) -> Array:
            if not self.counts:
                return np.zeros(len(next(iter(rates.values()))))
            total: Array = _log(self.likelihood.probability(rates, list(columns))) @ counts
            return total

        return SampledPosterior(self.likelihood.parameters, log_likelihood)

    def grid_posterior(self) -> GridPosterior:
        self._take_pending()
        return self._quadrature.integrate(self._degrees, self._on)

    def _take_pending(self) -> None:
        pending, self._pending = self._pending, defaultdict(int)
        for observation, count in pending.items():
            self.counts[observation] += count
            for index, degree in enumerate(self.likelihood.degrees(observation)):
                self._degrees[index] += count * degree
            # One observation multiplies the posterior. Many could underflow that way, so they start afresh.
            if self._latest is None or count * len(pending) > 1:
                self._latest = None
                continue
            if (probability := self._on_grid.get(observation)) is None:
                probability = self._on_grid[observation] = self._probability(self._latest.grid, observation)
            self._latest = self._latest.updated(probability)

    def _on(self, grid: ParameterGrid) -> GridPosterior:
        if self._latest is None or grid is not self._latest.grid:
            log_likelihood, self._on_grid = np.zeros(grid.shape), {}
            for observation, count in self.counts.items():
                log_likelihood += count * _log(self._probability(grid, observation))
            self._latest = GridPosterior.from_log_likelihood(grid, log_likelihood)
        return self._latest

    def _probability(self, grid: ParameterGrid, observation: Observation) -> Array:
        # Most observations do not depend on every rate, and any one value stands in for those.
        degrees = self.likelihood.degrees(observation)
        rates = {
            name: values if degree else values.flat[0]
            for (name, values), degree in zip(grid.values.items(), degrees, strict=True)
        }
        return np.asarray(self.likelihood.probability(rates, observation))


def _log(probability: Array) -> Array:
    return np.log(probability + 1e-300)
