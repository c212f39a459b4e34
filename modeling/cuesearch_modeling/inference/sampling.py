"""Posteriors with too many rates for a grid: sequential Monte Carlo, which reports its own error.

Particles drawn from the prior are tempered toward the posterior (Del Moral, Doucet & Jasra, 2006). The
seed is fixed, and the spread of independent runs gives the standard error of the log evidence.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cuesearch_modeling.inference.posterior import (
    Array,
    JointPosterior,
    Marginal,
    Parameter,
    log_sum_exp,
    probabilities_from_logs,
)

_RUNS = 12
_PARTICLES = 2000
_MOVES = 10
_KEPT_SHARE = 0.7  # effective sample size after each tempering step

type LogLikelihood = Callable[[Mapping[str, Array]], Array]


class SampledPosterior(JointPosterior):
    """`log_likelihood` takes each rate as (particle, 1) and returns (particle,)."""

    def __init__(self, rates: Sequence[Parameter], log_likelihood: LogLikelihood) -> None:
        self._rates = tuple(rates)
        self._prior = np.array([rate.prior for rate in rates]).T
        self._of_values = log_likelihood
        runs = [self._run(np.random.default_rng(seed)) for seed in range(_RUNS)]
        logs = np.array([log_evidence for log_evidence, _ in runs])
        self.log_evidence = float(log_sum_exp(logs)) - math.log(_RUNS)
        self.log_evidence_error = float(logs.std(ddof=1)) / math.sqrt(_RUNS)
        self.particles = self._values(np.concatenate([logits for _, logits in runs]))

    def marginals(self) -> dict[str, Marginal]:
        return {
            rate.name: marginal_from_draws(self.particles[rate.name]) for rate in self._rates if rate.reported
        }

    def draws(self, count: int) -> dict[str, Array]:
        picks = np.linspace(0, _RUNS * _PARTICLES - 1, count).astype(int)
        return {name: values[picks] for name, values in self.particles.items()}

    def _values(self, logits: Array) -> dict[str, Array]:
        units = (1 + np.tanh(logits / 2)) / 2
        return {r.name: r.low + (r.high - r.low) * units[:, [i]] for i, r in enumerate(self._rates)}

    def _log_likelihood(self, logits: Array) -> Array:
        return self._of_values(self._values(logits))

    def _log_prior(self, logits: Array) -> Array:
        log_prior: Array = (
            -np.logaddexp(0, -logits) @ self._prior[0] - np.logaddexp(0, logits) @ self._prior[1]
        )
        return log_prior

    def _run(self, rng: np.random.Generator) -> tuple[float, Array]:
        shape = (_PARTICLES, len(self._rates))
        logits = np.log(rng.gamma(self._prior[0], size=shape)) - np.log(rng.gamma(self._prior[1], size=shape))
        fit = self._log_likelihood(logits)
        heat = log_evidence = 0.0
        while heat < 1:
            step = 1 - heat
            while 1 / np.sum(probabilities_from_logs(step * fit) ** 2) < _KEPT_SHARE * _PARTICLES:
                step *= 0.8
            heat = 1.0 if step == 1 - heat else heat + step
            log_evidence += float(log_sum_exp(step * fit)) - math.log(_PARTICLES)
            kept = rng.choice(_PARTICLES, _PARTICLES, p=probabilities_from_logs(step * fit))
            logits, fit = logits[kept], fit[kept]
            for _ in range(_MOVES):
                # Differences between particles have the posterior's own scale and correlations.
                apart = logits[rng.permutation(_PARTICLES)] - logits[rng.permutation(_PARTICLES)]
                proposal = logits + apart * 1.5 / math.sqrt(shape[1])
                proposed_fit = self._log_likelihood(proposal)
                gain = heat * (proposed_fit - fit) + self._log_prior(proposal) - self._log_prior(logits)
                taken = -rng.exponential(size=_PARTICLES) < gain
                logits[taken], fit[taken] = proposal[taken], proposed_fit[taken]
        return log_evidence, logits


def marginal_from_draws(values: Array) -> Marginal:
    return Marginal(float(values.mean()), np.sort(values, axis=None), np.linspace(0, 1, values.size))
