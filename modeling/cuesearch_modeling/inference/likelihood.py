"""A likelihood over bounded parameters, and its posterior as observations come in."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cuesearch_modeling.inference.posterior import JointPosterior, Parameter
from cuesearch_modeling.inference.quadrature import AdaptiveQuadrature, GridPosterior, ParameterGrid
from cuesearch_modeling.inference.sampling import SampledPosterior
from cuesearch_shared.strategies.cue_arrays import Array

MAX_GRID_PARAMETERS = 4  # with more free parameters, the posterior is sampled
TINY_PROBABILITY = 1e-300  # is added to a probability that may be 0, before its logarithm or a division

type Observation = tuple[float, ...]  # all that a likelihood needs to know of one response
type Tensor = Any  # a float, a NumPy array or a PyTensor variable
type ParameterValues = Mapping[str, Tensor]  # by the parameters' names


class Likelihood(ABC):
    """The one definition of a model's likelihood, for quadrature, sampling and PyMC alike."""

    parameters: tuple[Parameter, ...]

    @abstractmethod
    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        """Return p(observation | values), with every latent variable summed out.

        Only arithmetic is allowed here, and no branching on the arguments, so that they can be arrays of
        NumPy or of PyTensor, which broadcast. All of a likelihood's observations have the same length.
        """

    def degrees(self, observation: Observation) -> Sequence[float]:
        """Return the degree of `probability` as a polynomial in each parameter.

        The degrees set the number of quadrature nodes. 0 promises that the parameter changes nothing.
        """
        return [1] * len(self.parameters)


class PosteriorUpdater:
    """Bayes' rule on a grid: each new observation multiplies the posterior by its probability.

    `add` only collects observations. The work is done when a posterior is asked for, and `counts` says how
    often each observation had come by then.
    """

    def __init__(self, likelihood: Likelihood, observations: Iterable[Observation] = ()) -> None:
        self.likelihood = likelihood
        self.counts: Counter[Observation] = Counter()
        self._pending: defaultdict[Observation, int] = defaultdict(int)
        self._total_degrees = [0.0] * len(likelihood.parameters)
        self._n_free = sum(not parameter.is_fixed for parameter in likelihood.parameters)
        self._quadrature = AdaptiveQuadrature(likelihood.parameters, generous=self._n_free <= 2)
        self._latest: GridPosterior | None = None
        # On the latest grid, the probability of each observation that came alone, since such ones recur.
        self._cached_probabilities: dict[Observation, Array] = {}
        self.add(observations)

    def add(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            self._pending[observation] += 1

    def posterior(self) -> JointPosterior:
        """Return the posterior: on a grid or, with too many free parameters for that, sampled."""
        if self._n_free <= MAX_GRID_PARAMETERS:
            return self.grid_posterior()
        return self._sampled_posterior()

    def grid_posterior(self) -> GridPosterior:
        """Return the posterior on a grid, given all the observations that were added."""
        self._apply_pending()
        return self._quadrature.integrate(self._total_degrees, self._posterior_on)

    def _sampled_posterior(self) -> SampledPosterior:
        self._apply_pending()
        columns = list(np.array(list(self.counts)).T)  # each of shape (distinct observation,)
        counts = np.array(list(self.counts.values()))

        def log_likelihood(particles: Mapping[str, Array]) -> Array:
            if not self.counts:
                n_particles = len(next(iter(particles.values())))
                return np.zeros(n_particles)
            total: Array = floored_log(self.likelihood.probability(particles, columns)) @ counts
            return total

        return SampledPosterior(self.likelihood.parameters, log_likelihood)

    def _apply_pending(self) -> None:
        """Count the observations that were added since the last call.

        If there is just one, it updates the latest posterior. Several discard it, to be computed anew.
        """
        pending, self._pending = self._pending, defaultdict(int)
        for observation, count in pending.items():
            self.counts[observation] += count
            for index, degree in enumerate(self.likelihood.degrees(observation)):
                self._total_degrees[index] += count * degree
            # One observation multiplies the posterior. Many could underflow that way, so they start afresh.
            is_only_observation = count == 1 and len(pending) == 1
            if self._latest is None or not is_only_observation:
                self._latest = None
                continue
            probability = self._cached_probabilities.get(observation)
            if probability is None:
                probability = self._probability_on(self._latest.grid, observation)
                self._cached_probabilities[observation] = probability
            self._latest = self._latest.updated(probability)

    def _posterior_on(self, grid: ParameterGrid) -> GridPosterior:
        """Return the latest posterior if it is on this grid, and otherwise compute it from all the counts."""
        if self._latest is None or grid is not self._latest.grid:
            self._cached_probabilities = {}
            log_likelihood = np.zeros(grid.shape)
            for observation, count in self.counts.items():
                log_likelihood += count * floored_log(self._probability_on(grid, observation))
            self._latest = GridPosterior.from_log_likelihood(grid, log_likelihood)
        return self._latest

    def _probability_on(self, grid: ParameterGrid, observation: Observation) -> Array:
        """Return the observation's probability at each node, in a shape that broadcasts to the grid's."""
        # Most observations do not depend on every parameter, and any one value stands in for those.
        degrees = self.likelihood.degrees(observation)
        values = {
            name: nodes if degree else nodes.flat[0]
            for (name, nodes), degree in zip(grid.values.items(), degrees, strict=True)
        }
        return np.asarray(self.likelihood.probability(values, observation))


def floored_log(probability: Tensor) -> Tensor:
    """Return the logarithm of a probability, which stays finite where that is 0."""
    return np.log(probability + TINY_PROBABILITY)
