"""The search rules that a task's items can tell apart."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import StrategyPrior
from cuesearch_modeling.classify.filter.prior import prior_over_traits
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.item_set import item_set
from cuesearch_shared.strategies.rules.lexicographic import unbeaten_options
from cuesearch_shared.strategies.rules.rule import Rule, Trait
from cuesearch_shared.strategies.rules.search import (
    BY_SCREEN,
    VALIDITY_FORMS,
    OrderRule,
    forms_of,
    order_probabilities,
)
from cuesearch_shared.strategies.strategy import Strategy


class SearchOrders(NamedTuple):
    """The search rules that remain, with their prior, and the one that every possible rule counts as."""

    rules: list[Rule]
    prior: StrategyPrior
    counts_as: dict[Rule, Rule]


def is_own_order(rule: Rule, boards: BoardStates) -> bool:
    """Return whether a search rule goes by the order that the person has shown, whatever that is."""
    return rule not in VALIDITY_FORMS and _is_personal(rule, boards)


def _is_personal(rule: Rule, boards: BoardStates) -> bool:
    return any(trait.is_personal for trait in rule.settings(boards)[0])


def search_orders(
    boards: BoardStates, strategies: Iterable[Strategy], threshold: float, priors: BoardPriors
) -> SearchOrders:
    """Return the search rules of these strategies, which come simplest first, on boards that open by rows."""
    weights: dict[Rule, float] = {}
    for strategy in strategies:
        if strategy.requires_order or begins_with_one_outcome(strategy, boards):
            for rule in forms_of(strategy.search_rule, boards):
                weights.setdefault(rule, strategy.prior)
    counts_as: dict[Rule, Rule] = {}
    fixed: list[Rule] = []
    for rule in weights:
        counts_as[rule] = rule
        if not _is_personal(rule, boards):
            counts_as[rule] = next(
                (other for other in fixed if _search_alike(rule, other, boards, threshold)), rule
            )
            if counts_as[rule] is rule:
                fixed.append(rule)
    rules = [rule for rule in weights if counts_as[rule] is rule]
    prior = prior_over_traits([Trait(f"order/{rule.name}", weights[rule]) for rule in rules], priors)
    return SearchOrders(
        rules,
        StrategyPrior(prior, prior, np.eye(len(rules)), 1 - np.eye(len(rules)), prior.probabilities),
        counts_as,
    )


def begins_with_one_outcome(strategy: Strategy, boards: BoardStates) -> bool:
    """Return whether a strategy goes by one outcome of a gamble, and always finds that in the same cue.

    So do minimax and maximax where outcomes are sorted. To begin there is then no order of a person's own.
    """
    rule = strategy.search_rule
    goes_by_one_outcome = strategy.needs_gambles and not strategy.opens_everything
    if not goes_by_one_outcome or not isinstance(rule, OrderRule) or rule.scores is None:
        return False
    scores = rule.scores(boards)
    return bool(np.count_nonzero(scores == scores.max()) == 1)


def _search_alike(rule: Rule, simpler: Rule, boards: BoardStates, threshold: float) -> bool:
    """Return whether two rules open the same cues, as far as a search for one reason goes."""
    if all(isinstance(one, OrderRule) and one is not BY_SCREEN for one in (rule, simpler)):
        return _open_same_cues_once(rule, simpler, item_set(boards).boards, threshold)
    return _open_same_cues(rule, simpler, boards, threshold)


def _open_same_cues(rule: Rule, simpler: Rule, boards: BoardStates, threshold: float) -> bool:
    states = boards.replay_clicks([])
    agreement = np.ones(len(boards.values))
    is_searching = np.ones(len(boards.values), dtype=bool)
    for depth in range(len(boards.cues) - 1):
        ours, theirs = _next_cue(rule, states), _next_cue(simpler, states)
        agreement *= np.where(is_searching, np.sqrt(ours * theirs).sum(axis=1), 1)
        if agreement.mean() <= threshold:
            return False
        click_numbers = states.click_numbers.copy()
        click_numbers[range(len(theirs)), 0, theirs.argmax(axis=1)] = depth
        states = replace(states, click_numbers=click_numbers)
        is_searching = (unbeaten_options(states).sum(axis=1) > 1) & boards.discriminates.any(axis=1)
    return True


_open_same_cues_once = lru_cache(maxsize=64)(_open_same_cues)  # for people who have the same items


def _next_cue(rule: Rule, states: BoardStates) -> Array:
    """Return each cue's probability of being opened next under the default setting, shape (moment, cue)."""
    picks = rule.apply(states)
    mean: Array = order_probabilities(rule, states)[0].dot(picks.reshape(len(picks), -1))
    return mean.reshape(picks.shape[1:])
