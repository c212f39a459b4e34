"""Lee's (2009) trimming bounds for posterior draws, where levels have lost unequal shares of their people.

The level that has lost fewer still has people of the kind that the other has lost. So in each draw it is
trimmed by the same share: once of the people with the highest parameter, and once of those with the lowest.
"""

from collections.abc import Iterator

import numpy as np

from cuesearch_modeling.groups.fit import GroupDraws
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters
from cuesearch_modeling.groups.timeouts import BoundedDraws
from cuesearch_shared.strategies.cue_arrays import Array


def trimming_weights(scores: Array, kept: float, strictest_size: int) -> Array:
    """Return how trimming changes each person's weight in a mean: for the lowest mean, and for the highest.

    The shape is (2, chain, draw, person). The share to keep is itself an estimate, so it varies over draws.

    Args:
        scores: shape (chain, draw, person).
        kept: the share of these people that trimming keeps.
        strictest_size: the number of people who are left at the level that has lost more.
    """
    people = scores.shape[-1]
    log_errors = np.random.default_rng(0).normal(size=(*scores.shape[:-1], 1))
    kept_count = (people * kept * np.exp(log_errors * np.sqrt((1 - kept) / strictest_size))).clip(1, people)
    ranks = scores.argsort().argsort()
    is_kept = (kept_count - np.array([ranks, people - 1 - ranks])).clip(0, 1)  # one person counts in part
    return np.asarray(is_kept / kept_count - 1 / people)


def trimming_moves(
    draws: GroupDraws, kept: float, strictest_size: int, quantiles: Array
) -> Iterator[tuple[str, BoundedDraws]]:
    """Yield each reported parameter's name, with how far trimming moves these quantiles of its centre."""
    personal_z = draws.personal_z()
    centres = reported_parameters(draws.members, draws.mu)
    for name, scores in on_linear_scale(draws.members, personal_z).items():
        weights = trimming_weights(scores, kept, strictest_size)
        trimmed_mu = {free: mu + (weights * personal_z[free]).sum(axis=-1) for free, mu in draws.mu.items()}
        centre, trimmed = centres[name], reported_parameters(draws.members, trimmed_mu)[name]
        assert centre is not None
        assert trimmed is not None
        lowest, highest = (
            np.quantile(bound, quantiles) - np.quantile(centre, quantiles) for bound in trimmed
        )
        yield name, BoundedDraws(lowest.clip(max=0), highest.clip(min=0))
