"""Lee's (2009) trimming bounds, where levels have lost unequal shares of their people.

The level that has lost fewer still has people of the kind that the other has lost. Nobody knows which they
are, so it is trimmed by the same share: once of its highest scores, and once of its lowest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from cuesearch_modeling.groups.fit import GroupDraws
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters
from cuesearch_modeling.groups.timeouts import BoundedDraws
from cuesearch_shared.strategies.cue_arrays import Array


@dataclass(frozen=True)
class LevelTrimming:
    """The trimming of a level that has lost fewer of its people than one with which it is compared.

    Attributes:
        kept: the share of its people that trimming keeps. It is itself an estimate.
        other_size: the number of people who are left at the other level.
    """

    kept: float
    other_size: int

    @classmethod
    def to_match(
        cls, retained: Fraction, other_retained: Fraction, other_size: int
    ) -> "LevelTrimming | None":
        """Return the trimming down to the other level's retained share, or None if that is no smaller."""
        return cls(float(other_retained / retained), other_size) if other_retained < retained else None

    @property
    def _log_variance(self) -> float:
        """The sampling variance of the logarithm of `kept`."""
        return (1 - self.kept) / self.other_size

    def without_highest(self, scores: Array) -> tuple[Array, Array]:
        """Return scores for a t-test of the lowest mean, and the variance from not knowing `kept` exactly.

        `scores` has the person as its last axis. Nobody is dropped. The scores are winsorized and stretched,
        so that their mean is the trimmed mean and their spread gives its standard error.
        """
        parts = _kept_parts(scores, np.asarray(scores.shape[-1] * self.kept))
        cutoff = np.max(scores, axis=-1, where=parts > 0, initial=-np.inf, keepdims=True)
        below_cutoff = parts * (scores - cutoff) / self.kept
        return cutoff + below_cutoff, below_cutoff.mean(axis=-1) ** 2 * self._log_variance

    def weight_changes(self, scores: Array) -> Array:
        """Return how trimming changes each person's weight in the lowest mean, and in the highest.

        `scores` are posterior draws, with shape (chain, draw, person), and `kept` varies over the draws too.
        The result has shape (2, chain, draw, person).
        """
        people = scores.shape[-1]
        log_errors = np.random.default_rng(0).normal(size=(*scores.shape[:-1], 1))
        kept_count = (people * self.kept * np.exp(log_errors * np.sqrt(self._log_variance))).clip(1, people)
        return np.asarray(_kept_parts(np.array([scores, -scores]), kept_count) / kept_count - 1 / people)


def _kept_parts(scores: Array, kept_count: Array) -> Array:
    """Return 1 for the `kept_count` lowest scores, and 0 for the others. One person may count in part."""
    return np.asarray((kept_count.round(9) - scores.argsort().argsort()).clip(0, 1))


def trimming_moves(
    draws: GroupDraws, trimming: LevelTrimming, quantiles: Array
) -> Iterator[tuple[str, BoundedDraws]]:
    """Yield each reported parameter's name, with how far trimming moves these quantiles of its centre."""
    personal_z = draws.personal_z()
    centres = reported_parameters(draws.members, draws.mu)
    for name, scores in on_linear_scale(draws.members, personal_z).items():
        weights = trimming.weight_changes(scores)
        trimmed_mu = {free: mu + (weights * personal_z[free]).sum(axis=-1) for free, mu in draws.mu.items()}
        centre, trimmed = centres[name], reported_parameters(draws.members, trimmed_mu)[name]
        assert centre is not None
        assert trimmed is not None
        lowest, highest = (
            np.quantile(bound, quantiles) - np.quantile(centre, quantiles) for bound in trimmed
        )
        yield name, BoundedDraws(lowest.clip(max=0), highest.clip(min=0))
