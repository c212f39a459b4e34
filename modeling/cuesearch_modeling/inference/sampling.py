"""Posteriors with too many parameters for a grid: sequential Monte Carlo, which reports its own error.

Particles drawn from the prior are tempered toward the posterior (Del Moral, Doucet & Jasra, 2006). The
seed is fixed, and the spread of independent runs gives the standard error of the log evidence.

A particle holds each parameter as the logit of its share of the range, so that no move can leave the range.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, softmax

from cuesearch_modeling.inference.posterior import JointPosterior, Marginal, Parameter, log_sum_exp
from cuesearch_shared.strategies.cue_arrays import Array

_RUNS = 12
_PARTICLES = 2000  # in each run
_METROPOLIS_STEPS = 10  # after each tempering step
_MIN_EFFECTIVE_SHARE = 0.7  # the effective sample size after each tempering step, over the particles

# From each parameter's values, shape (particle, 1), to the log likelihood, shape (particle,).
type ParticleLogLikelihood = Callable[[Mapping[str, Array]], Array]


class _TemperingRun(NamedTuple):
    """One run's estimate of the log evidence, and its final particles, shape (particle, parameter)."""

    log_evidence: float
    logits: Array


class SampledPosterior(JointPosterior):
    """A posterior as draws of equal weight. `particles` has each parameter's, in the shape (particle, 1)."""

    def __init__(self, parameters: Sequence[Parameter], log_likelihood: ParticleLogLikelihood) -> None:
        self._parameters = tuple(parameters)
        self._alphas, self._betas = np.array([parameter.prior for parameter in parameters]).T
        self._log_likelihood = log_likelihood
        runs = [self._temper(np.random.default_rng(seed)) for seed in range(_RUNS)]
        log_evidences = np.array([run.log_evidence for run in runs])
        self.log_evidence = float(log_sum_exp(log_evidences)) - math.log(_RUNS)
        self.log_evidence_error = float(log_evidences.std(ddof=1)) / math.sqrt(_RUNS)
        self.particles = self._values_at(np.concatenate([run.logits for run in runs]))

    def marginals(self) -> dict[str, Marginal]:
        return {
            parameter.name: marginal_from_draws(self.particles[parameter.name])
            for parameter in self._parameters
            if parameter.reported
        }

    def draws(self, count: int) -> dict[str, Array]:
        indexes = np.linspace(0, _RUNS * _PARTICLES - 1, count).astype(int)
        return {name: values[indexes] for name, values in self.particles.items()}

    def _temper(self, rng: np.random.Generator) -> _TemperingRun:
        """Carry particles through prior·likelihood^power, as the power rises from 0 to 1."""
        # The logit of a Beta variable is the log of a ratio of two Gamma variables.
        shape = (_PARTICLES, len(self._parameters))
        logits = np.log(rng.gamma(self._alphas, size=shape)) - np.log(rng.gamma(self._betas, size=shape))
        log_likelihoods = self._log_likelihood(self._values_at(logits))
        power = log_evidence = 0.0
        while power < 1:
            step = _tempering_step(log_likelihoods, at_most=1 - power)
            power = 1.0 if step == 1 - power else power + step  # so that rounding cannot miss 1
            log_weights = step * log_likelihoods
            log_evidence += float(log_sum_exp(log_weights)) - math.log(_PARTICLES)
            resampled = rng.choice(_PARTICLES, _PARTICLES, p=softmax(log_weights))
            logits, log_likelihoods = logits[resampled], log_likelihoods[resampled]
            for _ in range(_METROPOLIS_STEPS):
                self._move_particles(logits, log_likelihoods, power, rng)
        return _TemperingRun(log_evidence, logits)

    def _move_particles(
        self, logits: Array, log_likelihoods: Array, power: float, rng: np.random.Generator
    ) -> None:
        """Take one Metropolis step with every particle. Both arrays are changed in place."""
        # Differences between particles have the posterior's own scale and correlations.
        differences = logits[rng.permutation(_PARTICLES)] - logits[rng.permutation(_PARTICLES)]
        proposal = logits + differences * 1.5 / math.sqrt(len(self._parameters))
        proposed_log_likelihoods = self._log_likelihood(self._values_at(proposal))
        log_likelihood_ratio = power * (proposed_log_likelihoods - log_likelihoods)
        log_ratio = log_likelihood_ratio + self._log_prior(proposal) - self._log_prior(logits)
        log_uniform = -rng.exponential(size=_PARTICLES)
        accepted = log_uniform < log_ratio
        logits[accepted] = proposal[accepted]
        log_likelihoods[accepted] = proposed_log_likelihoods[accepted]

    def _values_at(self, logits: Array) -> dict[str, Array]:
        """Return each parameter's values, shape (particle, 1), from logits, shape (particle, parameter)."""
        shares = expit(logits)
        return {
            parameter.name: parameter.low + (parameter.high - parameter.low) * shares[:, [index]]
            for index, parameter in enumerate(self._parameters)
        }

    def _log_prior(self, logits: Array) -> Array:
        """Return each particle's log prior density on the logit scale, up to a constant."""
        log_prior: Array = log_expit(logits) @ self._alphas + log_expit(-logits) @ self._betas
        return log_prior


def _tempering_step(log_likelihoods: Array, at_most: float) -> float:
    """Return by how much the power can rise while the weights keep enough of an effective sample size."""
    step = at_most
    while True:
        weights = softmax(step * log_likelihoods)
        effective_size = 1 / np.sum(weights**2)
        if not effective_size < _MIN_EFFECTIVE_SHARE * _PARTICLES:  # a NaN ends the loop too
            return step
        step *= 0.8


def marginal_from_draws(draws: Array) -> Marginal:
    """Return the empirical distribution of draws, which may have any shape."""
    return Marginal(float(draws.mean()), np.sort(draws, axis=None), np.linspace(0, 1, draws.size))
