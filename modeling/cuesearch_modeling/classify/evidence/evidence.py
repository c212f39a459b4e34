"""What the evidence from clicks and that from choices share: each feeds a filter over the strategies."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.evidence.trial_batch import TrialBatch
from cuesearch_modeling.classify.filter.forward import IN_LAPSE, ChannelGrids, ForwardFilter
from cuesearch_modeling.classify.hypotheses.labels import Hypotheses
from cuesearch_modeling.classify.learning.personal_estimate import PersonalEstimate
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.compiled import compiled
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Surprise


class Likelihoods(NamedTuple):
    """Trials' probabilities in each channel.

    Attributes:
        by_channel: arrays of shape (trial, state), which together have the states of `Evidence.channels`.
        is_scored: for each part of a `Surprise` that is in use, whether each trial has it.
        log_search_scale: the log of a factor that has been taken out of each trial's search.
    """

    by_channel: list[Array]
    is_scored: dict[str, list[bool]]
    log_search_scale: Sequence[float]


class TrialForecast(NamedTuple):
    """A prediction of the next trial, on each board that it could have."""

    weights: Array  # each strategy's probability, shape (strategy,)
    outcomes: Array  # the probability of each outcome under it, shape (strategy, board, outcome)


class Evidence(ABC):
    """One person's filter over the strategies, with the channels that feed it.

    The first channel is that of an own order that is still hidden. It weighs the strategies before the trial,
    and so is no part of a surprise.
    """

    def __init__(self, hypotheses: Hypotheses, channels: Sequence[ChannelGrids], priors: BoardPriors) -> None:
        self.hypotheses = hypotheses
        self.channels = channels
        self.filter = ForwardFilter(hypotheses.prior, channels, priors)
        self._parts = [
            "search" if channel.name in ("order", "scan") else channel.name for channel in channels[1:]
        ]

    @abstractmethod
    def likelihoods(self, batch: TrialBatch) -> Likelihoods:
        """Return the probabilities of the next trials, and learn habits and weights from them."""

    @abstractmethod
    def forecast(self) -> TrialForecast:
        """Return what the person would do on each item under each strategy."""

    @abstractmethod
    def personal_estimates(self) -> list[PersonalEstimate]:
        """Return what has been learned of the person's values that have a fitted normal prior."""

    @property
    def forecast_rows(self) -> IndexArray:
        """Each strategy's row in a `forecast`. Strategies that would do the same may share one."""
        return np.arange(len(self.hypotheses.strategies))

    def in_other_orders(self, strategy: Strategy) -> list[Strategy]:
        """Return a strategy, and the others that differ from it only in their order of search."""
        strategies, rows = self.hypotheses.strategies, self.forecast_rows
        own_row = rows[strategies.index(strategy)]
        return [other for other, row in zip(strategies, rows, strict=True) if row == own_row]

    def filters(self) -> list[ForwardFilter]:
        """Return the filter over the strategies, and any that a channel has of its own."""
        return [self.filter]

    def update(self, likelihoods: Likelihoods) -> Array:
        """Pass trials to the filter, and return what `ForwardFilter.update` does."""
        return self.filter.update(np.concatenate(likelihoods.by_channel, axis=1))

    def observe(self, batch: TrialBatch) -> list[Surprise]:
        """Take in the person's next trials, and return how surprising each was."""
        likelihoods = self.likelihoods(batch)
        surprises = []
        for trial, nats in enumerate(_nats_by_channel(self.update(likelihoods)).tolist()):
            by_part = {"search": -likelihoods.log_search_scale[trial]}
            for channel, part in enumerate(self._parts, start=1):
                by_part[part] = by_part.get(part, 0.0) + nats[channel]
            scored = {part: by_part[part] for part, has in likelihoods.is_scored.items() if has[trial]}
            surprises.append(Surprise(**scored))
        return surprises

    def posteriors(self, channel: ChannelGrids) -> list[Array]:
        """Return the posterior of each of a channel's grids, shape (setting, noise level)."""
        names = [one.name for one in self.channels]
        first_grid = sum(len(earlier.grids) for earlier in self.channels[: names.index(channel.name)])
        return [self.filter.grid_posterior(first_grid + grid)[IN_LAPSE] for grid in range(len(channel.grids))]


@compiled
def _nats_by_channel(joint: Array) -> Array:
    """Return each channel's surprise, (trial, channel), given what `ForwardFilter.update` returned."""
    n_trials, n_steps, n_strategies = joint.shape
    nats = np.empty((n_trials, n_steps - 1))
    for trial in range(n_trials):
        for channel in range(n_steps - 1):
            before = after = 0.0
            for strategy in range(n_strategies):
                before += joint[trial, channel, strategy]
                after += joint[trial, channel + 1, strategy]
            nats[trial, channel] = math.log(before / after)
    return nats
