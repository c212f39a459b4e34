"""Power in seconds, where sampling every simulated study would take hours.

What a person does on a trial depends on them only through the strategy that they use. So a few sessions of
each strategy are played, and each trial is scored by how well the analysis model recognises the strategy.
A new person draws a strategy for each trial, and takes the score of one who played that trial so. Their mean
score estimates their share, and a t interval of those shares stands in for the hierarchical model's.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from cuesearch_experiment.simulation.population import Population, SimulatedEffect, trial_levels
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.effects.t_tests import t_test
from cuesearch_modeling.effects.terms import Contrast, design_matrix
from cuesearch_modeling.effects.variables import DesignPoint, Variable
from cuesearch_modeling.models.fit import Model
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.protocol.design import Factor
from cuesearch_shared.strategies.cue_arrays import Array

type LevelByFactor = Mapping[str, str]

_MIN_SEPARATION = 0.01  # the mean scores of the two strategies must be this far apart
_MIN_HALF_WIDTH = 1e-12  # so that an effect that is the same for everybody counts as found


@dataclass(frozen=True)
class ScoredSession:
    """A session's trials in the protocol's order, whatever the order in which they came.

    Attributes:
        levels: each trial's.
        scores: for each trial, the probability that it was played with the strategy whose share the model
            estimates, if either is as likely beforehand. It is NaN after a timeout.
    """

    levels: list[LevelByFactor]
    scores: list[float]

    @classmethod
    def from_participant(
        cls, person: Participant, model: Model, share_parameter: str, errors: Mapping[str, float]
    ) -> "ScoredSession":
        """Score a simulated session.

        The model's parameters of error have their true values, which `errors` gives by name. Any others
        are at the middle of their range.
        """
        session = person.session
        assert session is not None
        parameters = {
            parameter.name: errors.get(parameter.name, (parameter.low + parameter.high) / 2)
            for parameter in model.parameters
        }
        planned_trials = [session.started.plan[state.slot] for state in session.trials]
        sort_keys = [(planned.block, planned.item) for planned in planned_trials]
        order = sorted(range(len(sort_keys)), key=sort_keys.__getitem__)
        return cls(
            levels=[trial_levels(session.trials[index]) for index in order],
            scores=[
                _score_trial(person.trials[index], model, parameters, share_parameter) for index in order
            ],
        )


def _score_trial(trial: Trial, model: Model, parameters: Mapping[str, float], share_parameter: str) -> float:
    """Return the probability that a trial was played with the strategy whose share the model estimates.

    Either strategy is as likely beforehand. It is NaN if the model observes nothing, as after a timeout.
    """
    observations = list(model.observations(trial))
    if not observations:
        return math.nan

    def likelihood(share: float) -> float:
        values = {**parameters, share_parameter: share}
        return math.prod(float(model.probability(values, observation)) for observation in observations)

    with_strategy, with_other = likelihood(share=1.0), likelihood(share=0.0)
    return with_strategy / (with_strategy + with_other)


@dataclass(frozen=True, eq=False)
class ScorePool:
    """The played scores of those trials of one condition that have the same levels.

    Attributes:
        scores: shape (strategy, session, trial).
    """

    levels: LevelByFactor
    scores: Array

    @property
    def separation(self) -> float:
        """The first strategy's mean score minus the second's.

        It is negative where the model's parameter is the share of the second strategy.
        """
        first_scores, second_scores = self.scores
        return float(np.nanmean(first_scores) - np.nanmean(second_scores))

    def estimate_shares(self, scores: Array) -> Array:
        """Return each person's estimated share of the first strategy, from scores of shape (person, trial).

        The scale is set by the played sessions, so that luck in those few does not pass for an effect.
        Someone who timed out on every trial gets the mean.
        """
        counts = np.count_nonzero(~np.isnan(scores), axis=1)  # NaN marks a timeout
        means = np.full(len(scores), np.nanmean(self.scores))
        np.divide(np.nansum(scores, axis=1), counts, out=means, where=counts > 0)
        _, second_scores = self.scores  # their mean stands for a share of 0
        return np.asarray((means - np.nanmean(second_scores)) / self.separation)

    def draw_scores(self, shares: Array, rng: np.random.Generator) -> Array:
        """Return the scores of new people with these true shares, with shape (person, trial)."""
        _, session_count, trial_count = self.scores.shape
        shape = (len(shares), trial_count)
        strategies = (rng.random(shape) >= shares[:, None]).astype(int)  # 0 is the first, 1 the second
        sessions = rng.integers(session_count, size=shape)
        return np.asarray(self.scores[strategies, sessions, np.arange(trial_count)])


class EstimatedShares(NamedTuple):
    """One person's estimated `shares` in the `pools` of their condition, with shape (pool, study)."""

    pools: Sequence[ScorePool]
    shares: Array


def score_pools(
    sessions_by_strategy: Sequence[Sequence[ScoredSession]], factors: Sequence[Factor]
) -> list[ScorePool]:
    """Return a pool for each combination of levels, from one condition's sessions of the two strategies.

    Raises `CuesearchError` if the trials of a pool cannot tell the strategies apart.
    """
    # Shape (strategy, session, trial), with NaN for a timeout.
    scores = np.array([[session.scores for session in sessions] for sessions in sessions_by_strategy])
    names = [factor.name for factor in factors]
    trials_by_levels: dict[tuple[str, ...], list[int]] = defaultdict(list)
    any_session = sessions_by_strategy[0][0]  # all have the same trials in the same order
    for index, level_by_factor in enumerate(any_session.levels):
        trials_by_levels[tuple(level_by_factor.get(name, "") for name in names)].append(index)
    pools = []
    for levels, trial_indices in trials_by_levels.items():
        pool = ScorePool(dict(zip(names, levels, strict=True)), scores[:, :, trial_indices])
        one_always_times_out = np.isnan(pool.scores).all(axis=(1, 2)).any()
        if one_always_times_out or abs(pool.separation) < _MIN_SEPARATION:
            raise CuesearchError(
                f"The trials of {listed(levels)} cannot tell the two strategies apart, so no number of "
                "people would do. `cuesearch check` shows which strategies the items separate."
            )
        pools.append(pool)
    return pools


def simulate_estimated_shares(
    population: Population, pools: Sequence[ScorePool], studies: int, rng: np.random.Generator
) -> EstimatedShares:
    """Return the shares that are estimated for one more person in each of the studies."""
    intercepts = rng.normal(0, population.spread, studies)
    level_deviations = {
        (factor.name, level): rng.normal(0, population.level_spread, studies)
        for factor in population.within_factors
        for level in factor.levels
    }
    estimates = []
    for pool in pools:
        deviations = intercepts + sum(level_deviations.get(key, 0.0) for key in pool.levels.items())
        true_shares = special.ndtr(population.probit(pool.levels) + deviations)
        estimates.append(pool.estimate_shares(pool.draw_scores(true_shares, rng)))
    return EstimatedShares(pools, np.array(estimates))


def effect_in_half_widths(
    effect: SimulatedEffect, factors: Sequence[Factor], people: Sequence[EstimatedShares]
) -> Array:
    """Return each study's estimate of an effect, divided by the half-width of its interval.

    So the interval excludes 0 where the result is at least 1 or at most -1.
    An effect within people is tested on each person's least-squares estimate of it. An effect between
    people is tested in a regression of their mean shares, with a pooled variance.
    """
    if effect.factor.within:
        outcomes = _personal_effects(effect, factors, people)
        matrix, weights = np.ones((len(people), 1)), np.ones(1)
    else:
        outcomes = np.array([person.shares.mean(axis=0) for person in people])
        # A factor between people has the same level in all of a person's pools.
        levels_by_person = [person.pools[0].levels for person in people]
        matrix, weights = _main_effects_model(effect, factors, levels_by_person)
    intercept, regressors = matrix[:, :1], matrix[:, 1:]
    test = t_test(outcomes.T, intercept, regressors, weights, pooled=True)
    assert test is not None
    return np.asarray(test.estimate / np.maximum(test.half_width, _MIN_HALF_WIDTH))


def _personal_effects(
    effect: SimulatedEffect, factors: Sequence[Factor], people: Sequence[EstimatedShares]
) -> Array:
    """Return each person's estimate of an effect within people, with shape (person, study)."""
    # For each condition's pools: the weights that turn a person's shares into the least-squares effect.
    share_weights = {}
    for pools in {tuple(person.pools) for person in people}:
        matrix, weights = _main_effects_model(effect, factors, [pool.levels for pool in pools])
        share_weights[pools] = weights @ np.linalg.pinv(matrix)
    return np.array([share_weights[tuple(person.pools)] @ person.shares for person in people])


def _main_effects_model(
    effect: SimulatedEffect, factors: Sequence[Factor], points: Sequence[DesignPoint]
) -> tuple[Array, Array]:
    """Return a design matrix at these points, and the weights of its coefficients that make up the effect.

    It has the main effects of the factors that vary as the effect's does: within people, or between them.
    """
    variables = {
        factor.name: Variable(factor.name, factor.within, factor.levels)
        for factor in factors
        if factor.within == effect.factor.within
    }
    terms = [(variable,) for variable in variables.values()]
    matrix = design_matrix(terms, points)
    if np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        raise CuesearchError(f"This design cannot separate the levels of {listed(variables)}.")
    contrast = Contrast((variables[effect.factor.name],), (effect.level,))
    signs, contrast_points = zip(*contrast.signed_points(), strict=True)
    return matrix, np.array(signs) @ design_matrix(terms, contrast_points)
