"""The hypotheses for a task with clicks: each strategy's search orders, and its stop and choice settings."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.prior import Prior, fitted_prior
from cuesearch_modeling.classify.hypotheses.labels import (
    Candidate,
    Hypotheses,
    assemble_hypotheses,
    for_contrary_person,
    simplest_first,
)
from cuesearch_modeling.classify.hypotheses.orders import (
    SearchOrders,
    begins_with_one_outcome,
    is_own_order,
    search_orders,
)
from cuesearch_modeling.classify.hypotheses.overlap import Conduct, Moved, find_overlaps, least_agreement
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.decisions import complete_searches, depth_distribution
from cuesearch_shared.strategies.item_set import item_set
from cuesearch_shared.strategies.rules.rule import Rule, default_rule, weighted_settings
from cuesearch_shared.strategies.rules.search import forms_of
from cuesearch_shared.strategies.strategy import Strategy

_ENOUGH_MOMENTS = 1500  # rules are compared on a sample of the items, whose searches have about so many


class RuleSettings(NamedTuple):
    """The settings that remain of some rules: each one's rule, its index in that rule, and their prior."""

    rules: list[Rule]
    indexes: IndexArray
    prior: Prior


class StopAndChoice(NamedTuple):
    """A way of stopping and choosing, and the strategies that have it, which differ in how they search.

    `moved` has the share of their prior that counts as each simpler one, by its index.
    """

    members: list[Candidate]
    stops: RuleSettings
    choices: RuleSettings
    moved: dict[int, Moved]


class ClickHypotheses(NamedTuple):
    """The hypotheses for a task with clicks.

    Attributes:
        order_matrix: 1 where a strategy may search by one of `orders.rules`, shape (order, strategy).
        stops_and_choices: those that remain.
        stop_and_choice_of: for each strategy, the index of its own.
    """

    hypotheses: Hypotheses
    orders: SearchOrders
    order_matrix: Array
    stops_and_choices: list[StopAndChoice]
    stop_and_choice_of: list[int]


def click_hypotheses(
    boards: BoardStates,
    candidates: Sequence[Candidate],
    stopping: Stopping,
    priors: BoardPriors,
    *,
    has_cells: bool,
    keeps_soft_forms: bool,
) -> ClickHypotheses:
    """Return the hypotheses for these items, which are given with every row open."""
    candidates = tuple(
        candidate for candidate in candidates if has_cells or not candidate.strategy.needs_cells
    )
    named_first = sorted(candidates, key=lambda candidate: candidate.label == NONE_OF_THESE)
    threshold = least_agreement(len(boards.values))
    orders = search_orders(boards, [strategy for strategy, _ in named_first], threshold, priors)
    candidates = tuple(
        candidate
        for candidate in candidates
        if not candidate.strategy.requires_order or forms_of(candidate.strategy.search_rule, boards)
    )
    groups = _stops_and_choices(
        item_set(boards).boards, candidates, stopping, priors, has_cells, keeps_soft_forms
    )

    allowed: dict[Strategy, list[Rule]] = {}
    moved: dict[Strategy, dict[Strategy, Moved]] = {}
    remaining = [group for group in groups if len(group.stops.rules)]
    gamble_orders = {
        strategy.search_rule: strategy
        for strategy, label in (group.members[0] for group in remaining)
        if begins_with_one_outcome(strategy, boards) and label != NONE_OF_THESE
    }
    for group in remaining:
        _share_out_orders(group, orders, boards, gamble_orders, allowed, moved)
    for group in groups:
        for strategy, _ in group.members:
            if strategy not in moved:
                moved[strategy] = {
                    _heir(strategy, groups[index], orders, allowed): share
                    for index, share in group.moved.items()
                }
    hypotheses = assemble_hypotheses(candidates, allowed, moved, priors)
    index_by_strategy = {
        strategy: index for index, group in enumerate(remaining) for strategy, _ in group.members
    }
    return ClickHypotheses(
        hypotheses,
        orders,
        np.array(
            [[rule in allowed[one] for one in hypotheses.strategies] for rule in orders.rules], dtype=float
        ),
        remaining,
        [index_by_strategy[strategy] for strategy in hypotheses.strategies],
    )


def _share_out_orders(
    group: StopAndChoice,
    orders: SearchOrders,
    boards: BoardStates,
    gamble_orders: Mapping[Rule, Strategy],
    allowed: dict[Strategy, list[Rule]],
    moved: dict[Strategy, dict[Strategy, Moved]],
) -> None:
    """Give each search rule to one of a group's members in `allowed`. A member that gets none has `moved`.

    A rule goes to the simplest member that requires it, or else to the simplest that may search in any order.
    But one reason in one of the `gamble_orders` is that order's strategy: to let the worst outcome decide is
    minimax.
    """
    members = [strategy for strategy, _ in group.members]
    in_any_order = [member for member in members if _searches_in_any_order(member, boards)]
    required = {
        member: [
            orders.counts_as[form] for form in forms_of(member.search_rule, boards) if member.requires_order
        ]
        for member in members
    }
    taken = gamble_orders if members[0].is_one_reason and members[0].requires_order else {}
    for rule in orders.rules:
        if rule in taken:
            continue
        owners = [member for member in members if rule in required[member]]
        for owner in [*owners, *in_any_order][:1]:
            allowed.setdefault(owner, []).append(rule)
    for member in members:
        if member not in allowed:
            heir = next((taken[rule] for rule in required[member] if rule in taken), None)
            moved[member] = {heir or _heir(member, group, orders, allowed): Moved(1.0, has_standard=True)}


def _searches_in_any_order(strategy: Strategy, boards: BoardStates) -> bool:
    return not strategy.requires_order or is_own_order(strategy.search_rule, boards)


def _heir(
    strategy: Strategy, group: StopAndChoice, orders: SearchOrders, allowed: dict[Strategy, list[Rule]]
) -> Strategy:
    """Return the member of a group who searches as a strategy does, or else its first that remains."""
    rule = orders.counts_as.get(strategy.search_rule)
    remaining = [member for member, _ in group.members if member in allowed]
    return next((member for member in remaining if rule in allowed[member]), remaining[0])


@lru_cache(maxsize=4)
def _stops_and_choices(
    boards: BoardStates,
    candidates: tuple[Candidate, ...],
    stopping: Stopping,
    priors: BoardPriors,
    has_cells: bool,
    keeps_soft_forms: bool,
) -> list[StopAndChoice]:
    """Return the strategies' ways of stopping and choosing, with the settings that these items tell apart.

    If all of one counts as a single simpler one, its members join that. Any other stays in the list, perhaps
    with no settings.
    """
    by_rules: dict[tuple[Rule, ...], list[Candidate]] = {}
    for candidate in candidates:
        strategy = candidate.strategy
        by_rules.setdefault((*strategy.stop_rules, default_rule(strategy.choice_rules)), []).append(candidate)
    groups = [sorted(group, key=lambda member: member.label == NONE_OF_THESE) for group in by_rules.values()]
    owners = [group[0].strategy for group in by_rules.values()]  # whose rules and priors a group has
    threshold = least_agreement(len(boards.values))
    boards = boards.as_cell_boards() if has_cells else boards
    searches = sample_searches(boards)
    apply = cache(lambda rule: np.concatenate([rule.apply(search) for search in searches], axis=1))
    all_moments = cache(lambda rule: np.hstack([_ends(rule, search, stopping) for search in searches]))

    conducts = []
    for owner, group in zip(owners, groups, strict=True):
        choice_settings, choice_prior = weighted_settings(owner.choice_rules, boards, owner.name)
        # A strategy that can mimic others counts as one of them if it does so in the usual order of search.
        n_compared = 1 if owner.flexible and not owner.scan.by_option else len(searches)
        conducts.append(
            Conduct(
                ends=np.concatenate([all_moments(rule) for rule in owner.stop_rules]),
                choices=np.concatenate([apply(rule) for rule in owner.choice_rules]),
                stop_prior=weighted_settings(owner.stop_rules, boards, owner.name)[1],
                choice_prior=choice_prior,
                choice_settings=choice_settings,
                compared_on=n_compared * len(searches[0].values),
                cues_are_ranked=boards.cues.are_ranked,
                takes_settings=any(_searches_in_any_order(strategy, boards) for strategy, _ in group),
            )
        )
    order = simplest_first([group[0] for group in groups], conducts, threshold)
    overlaps = find_overlaps(conducts, order, threshold, keeps_soft_forms=keeps_soft_forms)

    results = []
    for owner, group, overlap in zip(owners, groups, overlaps, strict=True):
        stops = _remaining_settings(owner.stop_rules, overlap.stops & overlap.remains, owner, boards, priors)
        choices = _remaining_settings(owner.choice_rules, overlap.choices, owner, boards, priors)
        results.append(StopAndChoice(group, stops, choices, overlap.moved))
    for index in order:
        if not overlaps[index].remains and len(overlaps[index].moved) == 1:
            (simpler,) = overlaps[index].moved
            results[simpler].members.extend(results[index].members)
            results[index].members.clear()
    return results


def sample_searches(boards: BoardStates) -> list[BoardStates]:
    """Return complete searches of a seeded sample of the boards, in several orders.

    They go cue by cue: by validity, in reverse, and every other cue. On cells, one goes option by option.
    """
    size = max(_ENOUGH_MOMENTS // boards.n_boxes, 1)
    sample = for_contrary_person(
        boards.select(np.random.default_rng(0).permutation(len(boards.values))[:size])
    )
    by_validity = boards.cues.by_validity
    orders = None, by_validity[::-1], (*by_validity[1::2], *by_validity[::2])
    searches = [complete_searches(sample, order) for order in orders]
    if boards.has_cells:
        searches.append(complete_searches(sample, None, by_option=True))
    return searches


def _ends(stop: Rule, searches: BoardStates, stopping: Stopping) -> Array:
    """Return the probability that a search ends at each moment, shape (setting, moment)."""
    hazards = stop.apply(searches)
    return depth_distribution(hazards, searches, stopping).reshape(len(hazards), -1)


def _remaining_settings(
    rules: dict[Rule, float], remains: Mask, owner: Strategy, boards: BoardStates, priors: BoardPriors
) -> RuleSettings:
    settings, unfitted = weighted_settings(rules, boards, owner.name)
    places = [(rule, index) for rule in rules for index in range(len(rule.settings(boards)))]
    kept = np.flatnonzero(remains)
    return RuleSettings(
        [places[index][0] for index in kept],
        np.array([places[index][1] for index in kept], dtype=np.intp),
        fitted_prior([settings[index] for index in kept], unfitted[kept], priors),
    )
