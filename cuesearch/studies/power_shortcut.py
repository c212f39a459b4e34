"""Power in seconds, where sampling every simulated study would take hours.

What a person does on a trial depends on them only through the strategy that they use. So a few sessions of
each strategy are played, and each trial is scored by how well the analysis model recognises the strategy.
A new person draws a strategy for each trial, and takes the score of one who played that trial so. Their mean
score estimates their share, and a t interval of those shares stands in for the hierarchical model's.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cuesearch_experiment.simulation.population import Population, SimulatedEffect, trial_levels
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES
from cuesearch_modeling.models.fit import Model
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.protocol.design import Factor
from cuesearch_shared.strategies.cue_arrays import Array

type Levels = Mapping[str, str]  # by factor

_LEAST_TELLING = 0.01  # the mean scores of the two strategies must be this far apart


@dataclass(frozen=True)
class ScoredSession:
    """A session's trials in the protocol's order, whatever the order in which they came."""

    levels: list[Levels]
    scores: list[float]

    @classmethod
    def from_participant(
        cls, person: Participant, model: Model, rate: str, errors: Mapping[str, float]
    ) -> "ScoredSession":
        """A score is the probability of the side that `rate` is the share of, or NaN after a timeout."""
        session = person.session
        assert session is not None
        others = {each.name: (each.low + each.high) / 2 for each in model.parameters}
        others |= {each.name: errors[each.name] for each in model.parameters if each.name in errors}
        plan = session.started.plan
        pairs = sorted(
            zip(session.trials, person.trials, strict=True),
            key=lambda pair: (plan[pair[0].slot].block, plan[pair[0].slot].item),
        )
        scores = []
        for _, trial in pairs:
            seen = list(model.observations(trial))
            first, second = (
                math.prod(float(model.probability(others | {rate: share}, each)) for each in seen)
                for share in (1.0, 0.0)
            )
            scores.append(first / (first + second) if seen else math.nan)
        return cls([trial_levels(state) for state, _ in pairs], scores)


@dataclass(frozen=True)
class ScorePool:
    """The trials of a condition that have the same levels. `scores` has shape (strategy, session, trial)."""

    levels: Levels
    scores: Array

    @property
    def separation(self) -> float:
        """Negative where the model's rate is the share of the second strategy."""
        return float(np.nanmean(self.scores[0]) - np.nanmean(self.scores[1]))

    def estimate_shares(self, scores: Array) -> Array:
        """From a row of scores for each person.

        The scale is set by the played sessions, so that luck in those few does not pass for an effect.
        Someone who timed out on every trial gets the mean.
        """
        seen = ~np.isnan(scores)
        totals = np.where(seen, scores, 0.0).sum(axis=1)
        means = np.where(seen.any(axis=1), totals / np.maximum(seen.sum(axis=1), 1), np.nanmean(self.scores))
        return np.asarray((means - np.nanmean(self.scores[1])) / self.separation)

    def draw_scores(self, shares: Array, rng: np.random.Generator) -> Array:
        """The scores of new people with these true shares."""
        _, sessions, trials = self.scores.shape
        shape = (len(shares), trials)
        strategy = (rng.random(shape) >= shares[:, None]).astype(int)
        return np.asarray(self.scores[strategy, rng.integers(sessions, size=shape), np.arange(trials)])


def score_pools(played: Sequence[Sequence[ScoredSession]], factors: Sequence[Factor]) -> list[ScorePool]:
    """`played` has one condition's sessions of the first strategy, and of the second."""
    scores = np.array([[session.scores for session in sessions] for sessions in played])
    places: dict[tuple[str, ...], list[int]] = {}
    for place, levels in enumerate(played[0][0].levels):
        places.setdefault(tuple(levels.get(factor.name, "") for factor in factors), []).append(place)
    cells = []
    for key, own in places.items():
        cell = ScorePool(
            {factor.name: level for factor, level in zip(factors, key, strict=True)}, scores[:, :, own]
        )
        if np.isnan(cell.scores).all(axis=(1, 2)).any() or abs(cell.separation) < _LEAST_TELLING:
            raise CuesearchError(
                f"The trials of {listed(key)} cannot tell the two strategies apart, so no number of people "
                "would do. `cuesearch check` shows which strategies the items separate."
            )
        cells.append(cell)
    return cells


def simulate_estimated_shares(
    population: Population, cells: Sequence[ScorePool], studies: int, rng: np.random.Generator
) -> Array:
    """Shape (cell, study): the shares that are estimated for one more person in each study."""
    intercepts = rng.normal(0, population.spread, studies)
    departures = {
        (factor.name, level): rng.normal(0, population.level_spread, studies)
        for factor in population.within_factors
        for level in factor.levels
    }
    estimates = []
    for cell in cells:
        own = intercepts + sum(departures.get(level, 0.0) for level in cell.levels.items())
        estimates.append(
            cell.estimate_shares(cell.draw_scores(special.ndtr(population.probit(cell.levels) + own), rng))
        )
    return np.array(estimates)


def effect_in_half_widths(
    effect: SimulatedEffect, factors: Sequence[Factor], people: Sequence[tuple[Sequence[ScorePool], Array]]
) -> Array:
    """For each study, the estimate in half-widths of its interval, which excludes 0 from ±1 on.

    Each of the `people` comes with their cells, and with their shares in those.
    """
    alike = [factor for factor in factors if factor.within == effect.factor.within]
    if effect.factor.within:
        own = [_weights(effect, [cell.levels for cell in cells], alike) @ shares for cells, shares in people]
        values, design = np.array(own), np.ones((len(people), 1))
        weights = np.full(len(people), 1 / len(people))
    else:
        rows = [cells[0].levels for cells, _ in people]
        values, design = np.array([shares.mean(axis=0) for _, shares in people]), _design(rows, alike)
        weights = _weights(effect, rows, alike)
    freedom = len(people) - design.shape[1]
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    error = np.sqrt((weights @ weights) * (residuals**2).sum(axis=0) / freedom)
    return np.asarray(
        weights @ values / np.maximum(special.stdtrit(freedom, INTERVAL_QUANTILES[1]) * error, 1e-12)
    )


def _terms(factors: Sequence[Factor]) -> list[tuple[str, str]]:
    return [(factor.name, level) for factor in factors for level in factor.levels[1:]]


def _design(rows: Sequence[Levels], factors: Sequence[Factor]) -> Array:
    return np.array([[1.0, *(row[name] == level for name, level in _terms(factors))] for row in rows])


def _weights(effect: SimulatedEffect, rows: Sequence[Levels], factors: Sequence[Factor]) -> Array:
    """Those that make the least-squares estimate of the effect from a value for each row."""
    design = _design(rows, factors)
    if np.linalg.matrix_rank(design) < design.shape[1]:
        names = listed(factor.name for factor in factors)
        raise CuesearchError(f"This design cannot separate the levels of {names}.")
    return np.asarray(np.linalg.pinv(design)[1 + _terms(factors).index((effect.factor.name, effect.level))])
