"""Predicting a strategy's choices where nobody saw the search: the strategy is run on each board."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_shared.compiled import compiled
from cuesearch_shared.strategies.board_states import CLOSED, BoardStates
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, WEIGHTED_ADDITIVE, is_user_strategy
from cuesearch_shared.strategies.counted_validities import SETTLED, plausible_validities
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.item_set import item_set
from cuesearch_shared.strategies.rules.choose import (
    BY_BEST_CUE,
    BY_FIRST_CUE,
    EXPERIENCED_BEST_CUE_SETTINGS,
    EXPERIENCED_SUM_SETTINGS,
    PLAUSIBLE_VALIDITIES,
    SUM_SLOPES,
    choices_by_experienced_best_cue,
    choices_by_experienced_sum,
    choices_by_personal_weights,
)
from cuesearch_shared.strategies.rules.lexicographic import (
    CuePriority,
    lexicographic_choice,
    semiorder_search,
    semiorder_traits,
    survival_probabilities,
)
from cuesearch_shared.strategies.rules.rule import (
    Rule,
    Setting,
    Trait,
    default_rule,
    named_settings,
    setting_grid,
    setting_prior,
    weighted_settings,
)
from cuesearch_shared.strategies.rules.search import (
    BY_EXPERIENCE,
    BY_HABIT,
    BY_SCREEN,
    BY_VALIDITY,
    HABIT_TRAITS,
    OrderRule,
    forms_of,
    is_identifiable,
    order_probabilities,
)
from cuesearch_shared.strategies.rules.stop import AT_FIRST_DIFFERENCE, NEVER
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.task_info import Validities

# A search is followed into every order that is at least this probable, and beyond that into one of them.
_MIN_BRANCH_PROBABILITY = 1 / 121
_VALUES_PER_BATCH = 2000  # boards are run in batches with about this many cells, which bounds the memory
_MAX_FIRST_CUES = 12
_MAX_TIE_ORDERS = 120


class ChoicePredictions(NamedTuple):
    """A strategy's choices on a task's boards, under each of its settings.

    Attributes:
        choices: each option's probability, shape (setting, board, option).
        settings: the settings, whose traits have their full IDs.
        prior: their probabilities, by the traits' own weights.
    """

    choices: Array
    settings: list[Setting]
    prior: Array

    @property
    def default_choices(self) -> Array:
        """The choices under the first setting, shape (board, option)."""
        return np.asarray(self.choices[0])


class PersonalChoices(NamedTuple):
    """Those settings of `ChoicePredictions` that depend on the person's habits, weights or experience.

    Attributes:
        settings: their indexes.
        sources: for each, its index in the result of `on_boards`.
    """

    settings: IndexArray
    sources: IndexArray

    @classmethod
    def from_settings(cls, settings: Sequence[Setting]) -> "PersonalChoices":
        """Find the personal ones among these settings."""
        indexes, sources = [], []
        for index, setting in enumerate(settings):
            if any(trait.is_personal for trait in setting):
                indexes.append(index)
                sources.append(_personal_source(setting))
        return cls(np.array(indexes, dtype=np.intp), np.array(sources, dtype=np.intp))

    def fill_in(self, choices: Array, by_source: Array) -> None:
        """Replace the personal settings' `choices` with theirs from the result of `on_boards`."""
        _copy_settings(by_source, self.sources, choices, self.settings)

    @staticmethod
    def on_boards(boards: BoardStates) -> Array:
        """Return the choices by each habit, by the weights and by any experience, (source, board, option)."""
        choices = [survival_probabilities(boards, BY_HABIT.pick), choices_by_personal_weights(boards)]
        if boards.task_info.validities is not Validities.KNOWN:
            choices += [choices_by_experienced_best_cue(boards), choices_by_experienced_sum(boards)]
        return np.concatenate(choices)


@compiled
def _copy_settings(by_source: Array, sources: IndexArray, choices: Array, settings: IndexArray) -> None:
    for index in range(len(settings)):
        for board in range(choices.shape[1]):
            for option in range(choices.shape[2]):
                choices[settings[index], board, option] = by_source[sources[index], board, option]


# The sources of `PersonalChoices`, by the names of the traits with which a setting ends.
_PERSONAL_SOURCES = {
    tuple(trait.name for trait in ending): index
    for index, ending in enumerate(
        [
            *setting_grid([*HABIT_TRAITS, *SUM_SLOPES]),
            *EXPERIENCED_BEST_CUE_SETTINGS,
            *EXPERIENCED_SUM_SETTINGS,
        ]
    )
}


def _personal_source(setting: Setting) -> int:
    """Return the index of a personal setting's source: the one that has the longest of its endings."""
    names = tuple(trait.name.rpartition("/")[2] for trait in setting)
    endings = (names[start:] for start in range(len(names)))
    return next(_PERSONAL_SOURCES[ending] for ending in endings if ending in _PERSONAL_SOURCES)


def predict_choices(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return what a strategy chooses on each of these fully open boards.

    People who saw the same items, in any order and on any sides, share the work where the strategy allows.
    """
    knows_the_person = any(parameter is not None for parameter in boards.personal)
    if goes_by_layout(strategy) or knows_the_person:
        return run_strategy(boards, strategy)
    items = item_set(boards)
    predictions = _run_strategy_once(items.boards, strategy)
    return predictions._replace(choices=items.as_shown(predictions.choices))


def are_predictions_settled(boards: BoardStates) -> Mask:
    """Return whether the validities settle what take-the-best and weighted additive choose on each board.

    Stated validities always do. Counted ones do if nearly all plausible validities lead to the same choices.
    """
    is_settled = np.ones(len(boards.values), dtype=bool)
    if not len(plausible_validities(boards.cues)):
        return is_settled
    for strategy in (TAKE_THE_BEST, WEIGHTED_ADDITIVE):
        predictions = predict_choices(boards, strategy)
        agrees = np.isclose(_by_draw(predictions), predictions.default_choices).all(axis=2)  # (draw, board)
        is_settled &= agrees.mean(axis=0) >= SETTLED
    return is_settled


def plausible_choices(boards: BoardStates, strategy: Strategy) -> Array:
    """Return a strategy's choices under each draw of plausible validities, shape (draw, board, option).

    Stated validities are a single draw.
    """
    return _by_draw(predict_choices(boards, strategy))


def _by_draw(predictions: ChoicePredictions) -> Array:
    is_drawn = [_is_by_plausible_validities(setting) for setting in predictions.settings]
    return predictions.choices[is_drawn] if any(is_drawn) else predictions.choices[:1]


def _is_by_plausible_validities(setting: Setting) -> bool:
    """Return whether a setting follows one draw of plausible validities, without a softmax."""
    is_drawn = any(trait.name.endswith(PLAUSIBLE_VALIDITIES.name) for trait in setting)
    return is_drawn and not any(trait.is_soft for trait in setting)


def goes_by_layout(strategy: Strategy) -> bool:
    """Return whether what a strategy does may depend on where the options and the cues are shown."""
    has_positions = strategy.needs_cells or strategy.search_rule is BY_SCREEN or not strategy.uses_cues
    return has_positions or is_user_strategy(strategy)


def run_strategy(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return what a strategy chooses on any fully open boards, with the settings that their task has."""
    search = strategy.search_rule
    stop = default_rule(strategy.stop_rules)
    choose = default_rule(strategy.choice_rules)
    # These two kinds choose on the whole board as they would have where their search ends.
    if strategy.needs_cells:
        return _predict_by_cutoffs(boards, strategy)
    if (stop is NEVER and search is BY_VALIDITY) or strategy.needs_gambles or not strategy.uses_cues:
        return _predict_with_all_open(boards, strategy)

    cells_per_board = boards.values[:1].size
    size = max(_VALUES_PER_BATCH // cells_per_board, 1)
    batches = [boards.select(slice(start, start + size)) for start in range(0, len(boards.values), size)]
    if stop is AT_FIRST_DIFFERENCE and choose is BY_FIRST_CUE and isinstance(search, OrderRule):
        # Cues that do not discriminate change nothing, so there is no need to go through them.
        by_order = np.hstack([survival_probabilities(batch, search.pick) for batch in batches])
        by_setting = np.tensordot(search.order_probabilities(boards), by_order, 1)
        predictions = _with_other_orders(boards, search, by_setting)
        return (
            _with_experience(boards, predictions)
            if BY_EXPERIENCE in forms_of(search, boards)
            else predictions
        )
    # Paths are followed once for a session, so they cannot go by experience, which changes with each trial.
    batches = [batch.with_validities(Validities.KNOWN) for batch in batches]
    by_setting = np.hstack([choices_over_search_paths(search, stop, choose, batch) for batch in batches])
    settings = named_settings(stop, batches[0])
    return ChoicePredictions(by_setting, settings, setting_prior(settings))


_run_strategy_once = lru_cache(maxsize=128)(run_strategy)


def _with_other_orders(boards: BoardStates, search: OrderRule, by_setting: Array) -> ChoicePredictions:
    """Return a one-reason strategy's choices under its search rule's settings, and then under further ones.

    Whoever goes by validity may give up early, take cues that tie in one fixed order, ignore small
    differences, or know other validities than were counted. An own order may give up after its first cue.
    Where nothing ranks the cues and values seldom tie, an own order is just its first cue, and needs no
    learning.
    """
    further: dict[Trait, list[Array]] = {}
    if search is BY_VALIDITY:
        # Giving up has little weight, since a fixed number of cues chooses much the same.
        further[Trait("search/validity/gives up", 0.15)] = _choices_when_giving_up(boards)
        further[Trait("search/validity/ties in a fixed order")] = _choices_by_tie_order(boards)
        plausible_orders = np.argsort(-plausible_validities(boards.cues))
        further[_of_validity_search(PLAUSIBLE_VALIDITIES)] = choices_in_orders(boards, plausible_orders)
        by_semiorder = semiorder_search(boards, CuePriority.BEST).choices
        for trait, of_one in zip(semiorder_traits(boards.cues), by_semiorder, strict=True):
            further.setdefault(_of_validity_search(trait), []).append(of_one)
    if search is BY_HABIT:
        further[Trait("search/own/one cue", 0.5, is_unusual=True)] = _choices_by_one_cue(boards)
    if search is BY_HABIT and not is_identifiable(BY_VALIDITY, boards):
        by_first_cue = [lexicographic_choice(states) for states in _with_each_first_cue(boards)]
        further[Trait("search/own/first cue", 1.5)] = by_first_cue
    settings = named_settings(search, boards)
    settings += setting_grid([trait for trait, choices in further.items() for _ in choices])
    choices = np.array([*by_setting, *(setting for choices in further.values() for setting in choices)])
    return ChoicePredictions(choices, settings, setting_prior(settings))


def _of_validity_search(trait: Trait) -> Trait:
    """Return a trait with its full ID as a setting of the search by validity."""
    return trait._replace(name=f"search/validity/{trait.name}")


def _with_experience(boards: BoardStates, known: ChoicePredictions) -> ChoicePredictions:
    """Return take-the-best's choices by the study's validities, if those rank the cues, and by experience."""
    settings = named_settings(BY_BEST_CUE, boards)[-len(EXPERIENCED_BEST_CUE_SETTINGS) :]
    choices = choices_by_experienced_best_cue(boards)
    if is_identifiable(BY_VALIDITY, boards):
        settings, choices = known.settings + settings, np.concatenate([known.choices, choices])
    return ChoicePredictions(choices, settings, setting_prior(settings))


def _choices_when_giving_up(boards: BoardStates) -> list[Array]:
    """Return take-the-best's choices, (board, option), if it gives up after one cue, two, and so on."""
    choices = []
    for depth in range(1, len(boards.cues)):
        click_numbers = np.where(boards.click_numbers < depth, boards.click_numbers, CLOSED)
        choices.append(lexicographic_choice(replace(boards, click_numbers=click_numbers), CuePriority.BEST))
    return choices


def _choices_by_one_cue(boards: BoardStates) -> list[Array]:
    """Return the choices, (board, option), of someone who goes by a single cue, for each cue."""
    return list((boards.is_best / boards.is_best.sum(axis=1, keepdims=True)).transpose(2, 0, 1))


def _choices_by_tie_order(boards: BoardStates) -> list[Array]:
    """Return take-the-best's choices, (board, option), for each fixed order of the cues that rank equally.

    The orders are a seeded sample. The list is empty if no cues tie, or if their weights change by trial.
    """
    ranked = np.array(boards.cues.by_validity)
    importance = boards.cues.importance[ranked]
    if boards.weights is not None or len(set(importance)) == len(ranked):
        return []
    tie_breaks = np.random.default_rng(0).random((10 * _MAX_TIE_ORDERS, len(ranked)))
    orders = dict.fromkeys(tuple(ranked[np.lexsort((tie_break, -importance))]) for tie_break in tie_breaks)
    return choices_in_orders(boards, list(orders)[:_MAX_TIE_ORDERS])


def choices_in_orders(boards: BoardStates, orders: Iterable[Sequence[int]]) -> list[Array]:
    """Return the choices, (board, option), of someone who goes by one reason, in each of these cue orders."""
    choices = []
    for order in orders:
        click_numbers = np.tile(np.argsort(order), (len(boards.values), 1, 1))
        choices.append(lexicographic_choice(replace(boards, click_numbers=click_numbers)))
    return choices


def _with_each_first_cue(boards: BoardStates) -> list[BoardStates]:
    """Return the boards as they are or, where nothing ranks the cues, with each cue opened first in turn."""
    if is_identifiable(BY_VALIDITY, boards):
        return [boards]
    n_cues = len(boards.cues)
    shifts = range(min(n_cues, _MAX_FIRST_CUES))
    return [replace(boards, click_numbers=(boards.click_numbers + shift) % n_cues) for shift in shifts]


def _predict_by_cutoffs(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return the choices of a strategy for cell boards, with the options taken from the left or the right."""
    variants = []
    for in_one_order in _with_each_first_cue(boards):
        from_the_left = in_one_order.as_cell_boards()
        from_the_right = replace(from_the_left, click_numbers=from_the_left.click_numbers[:, ::-1].copy())
        variants.append(_predict_with_all_open(from_the_left, strategy))
        variants.append(_predict_with_all_open(from_the_right, strategy))
    choices = np.concatenate([variant.choices for variant in variants])
    # Choices alone do not show a person's own cutoffs, so that setting stays at the middling ones.
    settings = [tuple(trait._replace(is_personal=False) for trait in one) for one in variants[0].settings]
    prior = np.tile(variants[0].prior, len(variants)) / len(variants)
    return ChoicePredictions(choices, settings * len(variants), prior)


def _predict_with_all_open(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return what each setting of a strategy's choice rules chooses on the whole board, without a search."""
    settings, prior = weighted_settings(strategy.choice_rules, boards, strategy.name)
    choices = np.concatenate([rule.apply(boards) for rule in strategy.choice_rules])
    return ChoicePredictions(choices, settings, prior)


def choices_over_search_paths(search: Rule, stop: Rule, choose: Rule, boards: BoardStates) -> Array:
    """Return the choices, summed over the paths that a search may take, shape (stop setting, board, option).

    All paths are extended together, one cue at a time. The search and choice rules have their default
    settings.
    """
    n_cues, n_settings = len(boards.cues), len(stop.settings(boards))
    choices = np.zeros((len(boards.values), n_settings, boards.n_options))
    ranked = np.array(boards.cues.by_validity)

    # At first there is a path for each board and each order that the search may draw. `states` has a moment
    # for each path, and `still_searching` the probability of not having stopped, shape (stop setting, path).
    order_prior = order_probabilities(search, boards)[0]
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
