"""What a strategy chooses on a board whose search nobody saw: it is run on the board."""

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
_VALUES_PER_BATCH = 2000
_MAX_FIRST_CUES, _MAX_TIE_ORDERS = 12, 120


class ChoicePredictions(NamedTuple):
    """A strategy's `choices` under each of its settings, shape (setting, board, option), and their prior.

    Those that are `personal` go by the person's own weights, and so far have equal ones.
    """

    choices: Array
    prior: Array
    is_personal: Mask

    @classmethod
    def from_fixed_settings(cls, choices: Array, prior: Array) -> "ChoicePredictions":
        return cls(choices, prior, np.zeros(len(prior), dtype=bool))

    def with_more_settings(self, choices: Array, prior: Array) -> "ChoicePredictions":
        personal = np.pad(self.is_personal, (0, len(prior)))
        return ChoicePredictions(
            np.concatenate([self.choices, choices]), np.append(self.prior, prior), personal
        )

    @property
    def default_choices(self) -> Array:
        return np.asarray(self.choices[0])


def predict_choices(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    search, stop, choose = (
        strategy.search_rule,
        default_rule(strategy.stop_rules),
        default_rule(strategy.choice_rules),
    )
    # The first two choose on the whole board as they would have where their search ends.
    if strategy.needs_cells:
        return _predict_by_cutoffs(boards, strategy)
    if (stop is NEVER and search is BY_VALIDITY) or choose is BY_A_COIN:
        return _predict_with_all_open(boards, strategy)
    step = max(_VALUES_PER_BATCH // boards.values[:1].size, 1)
    parts = [boards.select(slice(at, at + step)) for at in range(0, len(boards.values), step)]
    if stop is AT_FIRST_DIFFERENCE and choose is BY_FIRST_CUE and isinstance(search, OrderRule):
        # Cues that do not differ change nothing, so there is no need to go through them.
        by_order = np.hstack([survival_probabilities(part, search.pick) for part in parts])
        return ChoicePredictions.from_fixed_settings(
            np.tensordot(search.order_probabilities(boards), by_order, 1), search.setting_prior(boards)
        )
    return ChoicePredictions.from_fixed_settings(
        np.hstack([choices_over_search_paths(search, stop, choose, part) for part in parts]),
        stop.setting_prior(boards),
    )


def choices_when_giving_up(boards: BoardStates) -> Array:
    """Take-the-best's choices if it gives up after one cue, two, and so on: (patience, board, option)."""
    choices = []
    for patience in range(1, len(boards.cues)):
        clicks = np.where(boards.click_numbers < patience, boards.click_numbers, CLOSED)
        choices.append(lexicographic_choice(replace(boards, click_numbers=clicks), CuePriority.BEST))
    return np.array(choices)


def choices_by_tie_order(boards: BoardStates) -> list[Array]:
    """Take-the-best's choices, (board, option), for each fixed order of the cues that rank equally."""
    ranked = np.array(boards.cues.by_validity)
    importance = boards.cues.importance[ranked]
    if boards.weights is not None or len(set(importance)) == len(ranked):
        return []
    lots = np.random.default_rng(0).random((10 * _MAX_TIE_ORDERS, len(ranked)))
    orders = dict.fromkeys(tuple(ranked[np.lexsort((lot, -importance))]) for lot in lots)
    return [
        lexicographic_choice(
            replace(boards, click_numbers=np.tile(np.argsort(order), (len(boards.values), 1, 1)))
        )
        for order in list(orders)[:_MAX_TIE_ORDERS]
    ]


def with_each_first_cue(boards: BoardStates) -> list[BoardStates]:
    """The boards as they are or, where nothing ranks the cues, with each cue first in turn."""
    if is_identifiable(BY_VALIDITY, boards):
        return [boards]
    cues = len(boards.cues)
    return [
        replace(boards, click_numbers=(boards.click_numbers + turn) % cues)
        for turn in range(min(cues, _MAX_FIRST_CUES))
    ]


def _predict_by_cutoffs(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """From the left, and from the right."""
    parts = []
    for cells in map(BoardStates.as_cell_boards, with_each_first_cue(boards)):
        parts.append(_predict_with_all_open(cells, strategy))
        parts.append(
            _predict_with_all_open(replace(cells, click_numbers=cells.click_numbers[:, ::-1]), strategy)
        )
    prior = np.concatenate([part.prior for part in parts]) / len(parts)
    return ChoicePredictions.from_fixed_settings(np.concatenate([part.choices for part in parts]), prior)


def _predict_with_all_open(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    priors = setting_priors(strategy.choice_rules, boards)
    choices = np.concatenate([rule.apply(boards) for rule in priors])
    personal = np.concatenate([personal_setting_mask(rule, boards) for rule in priors])
    return ChoicePredictions(choices, np.concatenate(list(priors.values())), personal)


def choices_over_search_paths(search: Rule, stop: Rule, choose: Rule, whole: BoardStates) -> Array:
    """Open cue after cue, down every path that the search may take. Shape (stop setting, board, option).

    The view has a moment for each path. A path is on a `board`, follows one `order` of the search, and has a
    `chance`. `going` is (stop setting, path): the probability that the person has not stopped on it.
    """
    cues, settings = len(whole.cues), len(stop.setting_prior(whole))
    chosen = np.zeros((len(whole.values), settings, whole.n_options))
    draws = search.order_probabilities(whole)[0] if isinstance(search, OrderRule) else np.ones(1)
    board, order = np.tile(draws, (len(whole.values), 1)).nonzero()
    view, chance, going = whole.replay_clicks([]).select(board), draws[order], np.ones((settings, len(board)))
    ranked = np.array(whole.cues.by_validity)
    for depth in range(cues + 1):
        stops = stop.apply(view) if depth < cues else np.ones(1)
        ends_here = (chance * going * stops).T
        np.add.at(chosen, board, ends_here[:, :, None] * choose.apply(view)[0][:, None])
        going = going * (1 - stops)
        if not going.any():
            break
        onward = search.apply(view)[order, np.arange(len(order))][:, ranked]
        onward[~going.any(axis=0)] = 0
        onward = _prune_branches(onward, chance, view.click_numbers[:, 0, ranked])
        path, rank = onward.nonzero()
        clicks = view.click_numbers[path]
        clicks[np.arange(len(path)), 0, ranked[rank]] = depth
        view = replace(view.select(path), click_numbers=clicks)
        board, order, going = board[path], order[path], going[:, path]
        chance = chance[path] * onward[path, rank]
    return chosen.swapaxes(0, 1)


def _prune_branches(onward: Array, chance: Array, clicks: IndexArray) -> Array:
    """A path that is too improbable to branch goes one way, drawn by a lot that its clicks determine."""
    is_thin = chance < _MIN_BRANCH_PROBABILITY * (onward > 0).sum(axis=1)
    lot = np.sqrt(clicks + 2) @ np.arange(1, clicks.shape[1] + 1) ** 2.5 % 1
    drawn = np.diff(onward.cumsum(axis=1) > lot[:, None], axis=1, prepend=False)
    return np.where(is_thin[:, None], drawn, onward)
