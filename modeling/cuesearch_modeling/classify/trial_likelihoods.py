"""Each trial's probability in every state of every strategy, for analyses that learn from a whole session.

Only clicks and choices count. A deadline, the stakes or practice move times and confidence directly, so
across the levels of a design those are no evidence of strategy.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.evidence.for_task import evidence_for_effects, trial_batches
from cuesearch_modeling.classify.evidence.from_clicks import ClickEvidence
from cuesearch_modeling.classify.filter.prior import SettingGrid
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.strategy import Strategy


class StateLikelihoods(NamedTuple):
    """One person's trials. Under a strategy, a trial's probability is a product over the channels.

    Attributes:
        by_state: shape (trial, state), up to a factor for each trial. The `grids`' states come in turn.
        grid_names: they mean the same for every person.
        grid_of: the index of each strategy's grid in each channel, shape (channel, strategy).
        stop_grids: the index of each strategy's grid for the stops. It is empty without clicks.
        click_grids: the indexes of the grids of every channel but the choice.
        strategy_labels, strategy_prior: one for each of the `strategies`.
        same_as: for a label, the others that the person's items cannot tell from it.
    """

    by_state: Array
    grids: Sequence[SettingGrid]
    grid_names: Sequence[Hashable]
    grid_of: IndexArray
    stop_grids: dict[Strategy, int]
    click_grids: IndexArray
    strategies: Sequence[Strategy]
    strategy_labels: Sequence[str]
    strategy_prior: Array
    same_as: dict[str, tuple[str, ...]]

    def in_grid(self, index: int) -> Array:
        """Return the part of `by_state` for one grid, shape (trial, setting, level of noise)."""
        first, grid = sum(len(grid.prior) for grid in self.grids[:index]), self.grids[index]
        states = self.by_state[:, first : first + len(grid.prior)]
        return states.reshape(len(states), len(grid.settings.traits), len(grid.noise.traits))


def state_likelihoods(task: Task, trials: Sequence[Trial], run_length: float, seed: int) -> StateLikelihoods:
    """Return the likelihoods of these trials. One that timed out has those of its clicks alone.

    What is learned of the person, such as their weights, fits better the more trials have gone before. So the
    trials are taken in a seeded random order, and learning starts again after about `run_length` of them.
    Otherwise the start of a session would seem to differ from its end, and a short session from a long one.
    """
    order = np.random.default_rng(seed).permutation(len(trials))
    by_batch = []
    for run in np.array_split(order, max(round(len(trials) / run_length), 1)):
        evidence = evidence_for_effects(task)
        batches = trial_batches(task, [trials[index] for index in run])
        by_batch += [np.hstack(evidence.likelihoods(batch).by_channel) for batch in batches]
    by_state = np.vstack([np.empty((0, evidence.filter.grid_starts[-1])), *by_batch], dtype=np.float32)
    hypotheses, grid_of = evidence.hypotheses, evidence.filter.grid_of
    names = [strategy.name for strategy in hypotheses.strategies]
    grids_by_channel = {
        each.name: grids for each, grids in zip(evidence.channels, grid_of.tolist(), strict=True)
    }
    name_by_grid: dict[int, Hashable] = {}
    for channel, grids in grids_by_channel.items():
        for name, grid in zip(names, grids, strict=True):
            name_by_grid.setdefault(grid, (channel, name))
    return StateLikelihoods(
        by_state=np.asarray(by_state[order.argsort()]),
        grids=evidence.filter.grids,
        grid_names=[name_by_grid.get(grid, grid) for grid in range(len(evidence.filter.grids))],
        grid_of=grid_of,
        stop_grids=dict(zip(hypotheses.strategies, grids_by_channel.get("stop", ()), strict=False)),
        click_grids=np.unique(grid_of[[channel.name != "choice" for channel in evidence.channels]]),
        strategies=hypotheses.strategies,
        strategy_labels=[hypotheses.labels[index] for index in hypotheses.label_of],
        strategy_prior=hypotheses.prior.first.probabilities @ hypotheses.prior.flows,
        same_as=hypotheses.same_as,
    )


def inseparable_labels(task: Task, items: Sequence[Item]) -> dict[str, tuple[str, ...]]:
    """Return, for a label, the others that a session of only these items could not tell from it."""
    return evidence_for_effects(replace(task, items=tuple(items))).hypotheses.same_as


def labels_confused_by_limit(task: Task, items: Sequence[Item]) -> set[frozenset[str]]:
    """Return the pairs of labels that can act alike on these items under the task's limit on openings."""
    evidence = evidence_for_effects(replace(task, items=tuple(items)))
    return evidence.labels_confused_by_limit() if isinstance(evidence, ClickEvidence) else set()
