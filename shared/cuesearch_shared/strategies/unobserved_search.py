"""Predicting a strategy's choices where nobody saw the search: the strategy is run on each board."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import CLOSED, BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.rules.choose import BY_A_COIN, BY_FIRST_CUE, personal_setting_mask
from cuesearch_shared.strategies.rules.lexicographic import (
    CuePriority,
    lexicographic_choice,
    survival_probabilities,
)
from cuesearch_shared.strategies.rules.rule import Rule, default_rule, setting_priors
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, OrderRule, is_identifiable
from cuesearch_shared.strategies.rules.stop import AT_FIRST_DIFFERENCE, NEVER
from cuesearch_shared.strategies.strategy import Strategy

# A search is followed into every order that is at least this probable, and beyond that into one of them.
_MIN_BRANCH_PROBABILITY = 1 / 121
_VALUES_PER_BATCH = 2000  # boards are run in batches with about this many cells, which bounds the memory
_MAX_FIRST_CUES = 12
_MAX_TIE_ORDERS = 120


class ChoicePredictions(NamedTuple):
    """A strategy's choices on a task's boards, under each of its settings.

    Attributes:
        choices: each option's probability, shape (setting, board, option).
        prior: the settings' prior weights.
        is_personal: marks the settings that use the person's learned weights. In `choices` those are equal.
    """

    choices: Array
    prior: Array
    is_personal: Mask

    @classmethod
    def from_fixed_settings(cls, choices: Array, prior: Array) -> "ChoicePredictions":
        """Return predictions of which none depends on the person."""
        return cls(choices, prior, np.zeros(len(prior), dtype=bool))

    def with_more_settings(self, choices: Array, prior: Array) -> "ChoicePredictions":
        """Return these predictions followed by further ones, which do not depend on the person."""
        return ChoicePredictions(
            np.concatenate([self.choices, choices]),
            np.append(self.prior, prior),
            np.pad(self.is_personal, (0, len(prior))),
        )

    @property
    def default_choices(self) -> Array:
        """The choices under the first setting, shape (board, option)."""
        return np.asarray(self.choices[0])


def predict_choices(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return what a strategy chooses on each of these fully open boards."""
    search = strategy.search_rule
    stop = default_rule(strategy.stop_rules)
    choose = default_rule(strategy.choice_rules)
    # These two kinds choose on the whole board as they would have where their search ends.
    if strategy.needs_cells:
        return _predict_by_cutoffs(boards, strategy)
    if (stop is NEVER and search is BY_VALIDITY) or choose is BY_A_COIN:
        return _predict_with_all_open(boards, strategy)

    cells_per_board = boards.values[:1].size
    size = max(_VALUES_PER_BATCH // cells_per_board, 1)
    batches = [boards.select(slice(start, start + size)) for start in range(0, len(boards.values), size)]
    if stop is AT_FIRST_DIFFERENCE and choose is BY_FIRST_CUE and isinstance(search, OrderRule):
        # Cues that do not discriminate change nothing, so there is no need to go through them.
        by_order = np.hstack([survival_probabilities(batch, search.pick) for batch in batches])
        by_setting = np.tensordot(search.order_probabilities(boards), by_order, 1)
        return ChoicePredictions.from_fixed_settings(by_setting, search.setting_prior(boards))
    by_setting = np.hstack([choices_over_search_paths(search, stop, choose, batch) for batch in batches])
    return ChoicePredictions.from_fixed_settings(by_setting, stop.setting_prior(boards))


def choices_when_giving_up(boards: BoardStates) -> Array:
    """Return take-the-best's choices if it gives up after one cue, two, and so on, (depth, board, option)."""
    choices = []
    for depth in range(1, len(boards.cues)):
        click_numbers = np.where(boards.click_numbers < depth, boards.click_numbers, CLOSED)
        choices.append(lexicographic_choice(replace(boards, click_numbers=click_numbers), CuePriority.BEST))
    return np.array(choices)


def choices_by_tie_order(boards: BoardStates) -> list[Array]:
    """Return take-the-best's choices, (board, option), for each fixed order of the cues that rank equally.

    The orders are a seeded sample. The list is empty if no cues tie, or if their weights change by trial.
    """
    ranked = np.array(boards.cues.by_validity)
    importance = boards.cues.importance[ranked]
    if boards.weights is not None or len(set(importance)) == len(ranked):
        return []
    tie_breaks = np.random.default_rng(0).random((10 * _MAX_TIE_ORDERS, len(ranked)))
    orders = dict.fromkeys(tuple(ranked[np.lexsort((tie_break, -importance))]) for tie_break in tie_breaks)
    choices = []
    for order in list(orders)[:_MAX_TIE_ORDERS]:
        click_numbers = np.tile(np.argsort(order), (len(boards.values), 1, 1))
        choices.append(lexicographic_choice(replace(boards, click_numbers=click_numbers)))
    return choices


def with_each_first_cue(boards: BoardStates) -> list[BoardStates]:
    """Return the boards as they are or, where nothing ranks the cues, with each cue opened first in turn."""
    if is_identifiable(BY_VALIDITY, boards):
        return [boards]
    n_cues = len(boards.cues)
    shifts = range(min(n_cues, _MAX_FIRST_CUES))
    return [replace(boards, click_numbers=(boards.click_numbers + shift) % n_cues) for shift in shifts]


def _predict_by_cutoffs(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return the choices of a strategy for cell boards, with the options taken from the left or the right."""
    variants = []
    for in_one_order in with_each_first_cue(boards):
        from_the_left = in_one_order.as_cell_boards()
        from_the_right = replace(from_the_left, click_numbers=from_the_left.click_numbers[:, ::-1])
        variants.append(_predict_with_all_open(from_the_left, strategy))
        variants.append(_predict_with_all_open(from_the_right, strategy))
    choices = np.concatenate([variant.choices for variant in variants])
    prior = np.concatenate([variant.prior for variant in variants]) / len(variants)
    return ChoicePredictions.from_fixed_settings(choices, prior)


def _predict_with_all_open(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return what each setting of a strategy's choice rules chooses on the whole board, without a search."""
    priors = setting_priors(strategy.choice_rules, boards)
    choices = np.concatenate([rule.apply(boards) for rule in priors])
    is_personal = np.concatenate([personal_setting_mask(rule, boards) for rule in priors])
    return ChoicePredictions(choices, np.concatenate(list(priors.values())), is_personal)


def choices_over_search_paths(search: Rule, stop: Rule, choose: Rule, boards: BoardStates) -> Array:
    """Return the choices, summed over the paths that a search may take, shape (stop setting, board, option).

    All paths are extended together, one cue at a time. The search and choice rules have their default
    settings.
    """
    n_cues, n_settings = len(boards.cues), len(stop.setting_prior(boards))
    choices = np.zeros((len(boards.values), n_settings, boards.n_options))
    ranked = np.array(boards.cues.by_validity)

    # At first there is a path for each board and each order that the search may draw. `states` has a moment
    # for each path, and `still_searching` the probability of not having stopped, shape (stop setting, path).
    order_prior = search.order_probabilities(boards)[0] if isinstance(search, OrderRule) else np.ones(1)
    path_board, path_order = np.tile(order_prior, (len(boards.values), 1)).nonzero()
    path_probability = order_prior[path_order]
    closed_boards = boards.replay_clicks([])
    states = closed_boards.select(path_board)
    still_searching = np.ones((n_settings, len(path_board)))

    for depth in range(n_cues + 1):
        stops = stop.apply(states) if depth < n_cues else np.ones(1)
        ends_here = (path_probability * still_searching * stops).T  # (path, stop setting)
        choice_here = choose.apply(states)[0]  # (path, option), under the default setting
        np.add.at(choices, path_board, ends_here[:, :, None] * choice_here[:, None])
        still_searching = still_searching * (1 - stops)
        if not still_searching.any():
            break

        # Each path branches into the cues that may come next, which are indexed by their rank here.
        next_cue = search.apply(states)[path_order, np.arange(len(path_order))][:, ranked]
        next_cue[~still_searching.any(axis=0)] = 0
        next_cue = _prune_branches(next_cue, path_probability, states.click_numbers[:, 0, ranked])
        parent, rank = next_cue.nonzero()
        click_numbers = states.click_numbers[parent]
        click_numbers[np.arange(len(parent)), 0, ranked[rank]] = depth
        states = replace(states.select(parent), click_numbers=click_numbers)
        path_board, path_order = path_board[parent], path_order[parent]
        still_searching = still_searching[:, parent]
        path_probability = path_probability[parent] * next_cue[parent, rank]
    return choices.swapaxes(0, 1)


def _prune_branches(next_cue: Array, path_probability: Array, click_numbers: IndexArray) -> Array:
    """Return the probabilities of the next cue, (path, cue), with only one cue for each improbable path.

    That cue is drawn by a hash of the path's clicks, so the result is the same on every run.
    """
    n_branches = (next_cue > 0).sum(axis=1)
    is_improbable = path_probability < _MIN_BRANCH_PROBABILITY * n_branches
    # The constants are arbitrary. They scatter different clicks over the numbers from 0 to 1.
    multipliers = np.arange(1, click_numbers.shape[1] + 1) ** 2.5
    uniform_hash = (np.sqrt(click_numbers + 2) @ multipliers) % 1
    # The drawn cue is the first at which the cumulative probability passes the hash.
    is_drawn = np.diff(next_cue.cumsum(axis=1) > uniform_hash[:, None], axis=1, prepend=False)
    return np.where(is_improbable[:, None], is_drawn, next_cue)
