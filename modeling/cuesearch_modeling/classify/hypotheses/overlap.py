"""Rules overlap, so one counts as the simplest that would do the same on the design's items."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from cuesearch_modeling.classify.hypotheses.choice_models import ERROR_RATES
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.decisions import may_stop, must_stop
from cuesearch_shared.strategies.rules.rule import Rule, with_slips
from cuesearch_shared.strategies.rules.search import OrderRule, fixed_rankings
from cuesearch_shared.strategies.rules.stop import AT_A_COUNT, AT_A_LEAD, AT_FIRST_DIFFERENCE, SIMPLEST_FIRST

NEARLY_ALWAYS = 0.9  # two orders are one where they give the same search on this share of the items
# Two ways of stopping are one where they agree on this share of the items, since slips blur them. But a
# fixed number is plain to see: unless it differs on just a few trials, it stays, with a part of its prior.
SAME_STOPS, _FEW_TRIALS, _LIKE_A_SIMPLER = 0.8, 2, 0.05
# Two ways of choosing are one where the whole session is expected to give less evidence than this, in nats,
# and so is a single trial. One that leaves some choices to chance is more pliable, and must differ by more.
_SAME_IN_A_SESSION, _SAME_IN_A_TRIAL, _SOFT_RULE_FACTOR = 2.0, 0.04, 3.0
_TYPICAL_ERROR = 0.1
_EVEN_SPLITS = 840  # parts of a whole, into which any of up to 8 tied options' shares go evenly
_ENOUGH_BOARDS, _ENOUGH_MOMENTS = 150, 1500
FEW_MOMENTS = 400  # for a researcher's functions, which are asked one moment at a time


def sample_board_indexes(design: BoardStates, most: int = _ENOUGH_BOARDS) -> IndexArray:
    return np.random.default_rng(0).permutation(len(design.values))[:most]


def _sample_to_search(design: BoardStates, moments: int = _ENOUGH_MOMENTS) -> BoardStates:
    return design.select(sample_board_indexes(design, max(moments // design.n_boxes, 1)))


def searches_in_three_orders(design: BoardStates, moments: int = _ENOUGH_MOMENTS) -> list[BoardStates]:
    """Whole searches of some boards, the first by validity."""
    order, sample = design.cues.by_validity, _sample_to_search(design, moments)
    return [complete_searches(sample, each) for each in (order, order[::-1], (*order[1::2], *order[::2]))]


def complete_searches(design: BoardStates, order: Sequence[int]) -> BoardStates:
    """Every moment of opening each board cue by cue."""
    return design.replay_clicks(
        [line * len(order) + cue for cue in order for line in range(design.click_numbers.shape[1])]
    )


def depth_distribution(hazards: Array, searches: BoardStates, stopping: Stopping) -> Array:
    """From the chance of stopping at each moment of whole searches, to (..., board, boxes opened)."""
    hazards = np.where(must_stop(searches, stopping), 1.0, hazards * may_stop(searches, stopping))
    hazards = hazards.reshape(*hazards.shape[:-1], -1, searches.n_boxes + 1)
    hazards[..., 1:] *= np.cumprod(1 - hazards[..., :-1], axis=-1)
    return hazards


def distinct_stops(design: BoardStates, stopping: Stopping, rules: Iterable[Rule]) -> dict[Rule, Array]:
    """For the built-in ones among these rules, what is left of each setting's prior, from 0 to 1.

    Each is held against the simpler ones, in three orders of search.
    """
    searches = searches_in_three_orders(design)
    boards = len(searches[0].values) // (design.n_boxes + 1)
    left, simpler = {}, np.empty((len(searches), 0, len(searches[0].values)))
    for rule in sorted(set(rules) & set(SIMPLEST_FIRST), key=SIMPLEST_FIRST.index):
        own = np.array([depth_distribution(rule.apply(each), each, stopping) for each in searches])
        own = own.reshape(*own.shape[:2], -1)
        by_order = own @ simpler.swapaxes(1, 2) / boards
        left[rule] = np.where(
            rule.setting_prior(design) > 0, _remaining_prior(rule, by_order, len(design.values)), 0
        )
        simpler = np.concatenate([simpler, own[:, left[rule] > 0]], axis=1)
    return left


def _remaining_prior(rule: Rule, by_order: Array, trials: int) -> Array:
    """`by_order` is (order, setting, simpler setting): the share of the items on which the two agree."""
    closest = by_order.mean(axis=0).max(axis=1, initial=0) + 1e-9
    left = np.where(closest < SAME_STOPS, 1.0, 0.0)
    if rule is AT_A_LEAD:  # a small lead is the first difference for the many who go by validity
        by_validity = by_order[0].max(axis=1, initial=0) + 1e-9
        left[by_validity >= NEARLY_ALWAYS] = 0
    if rule is AT_A_COUNT:
        left[(left == 0) & (closest < 1 - _FEW_TRIALS / trials)] = _LIKE_A_SIMPLER
    return left


def distinct_choices(design: BoardStates, choices: Array, simpler: Sequence[Array]) -> Mask:
    """The settings of `choices`, (setting, board, option), that none of the `simpler` ones matches."""
    boards, options, sample = len(design.values), design.n_options, sample_board_indexes(design)
    own = with_slips(choices[:, sample], _TYPICAL_ERROR, options).reshape(len(choices), -1)
    others = np.concatenate(simpler)[:, sample].reshape(-1, own.shape[1])
    errors = np.append(ERROR_RATES, _TYPICAL_ERROR)[:, None, None]
    closest = (np.log(with_slips(others, errors, options)) @ own.T).max(axis=(0, 1))
    divergence = ((own * np.log(own)).sum(axis=1) - closest) / len(sample)
    is_soft = (np.abs(choices * _EVEN_SPLITS - np.rint(choices * _EVEN_SPLITS)) > 1e-9).any(axis=(1, 2))
    limit = min(_SAME_IN_A_TRIAL, _SAME_IN_A_SESSION / boards) * np.where(is_soft, _SOFT_RULE_FACTOR, 1)
    return np.asarray(divergence > limit)


def usual_depth(design: BoardStates) -> int:
    """How many cues nearly all one-reason searches need."""
    searches = complete_searches(_sample_to_search(design), design.cues.by_validity)
    reached = depth_distribution(AT_FIRST_DIFFERENCE.apply(searches)[0], searches, Stopping.FREE)
    telling = searches.has_found_difference.reshape(reached.shape)[:, -1]
    opened = reached.argmax(axis=1)[telling] if telling.any() else np.ones(1)
    return math.ceil(
        float(np.quantile(opened, NEARLY_ALWAYS, method="higher") / design.click_numbers.shape[1])
    )


def simplest_orders(design: BoardStates, rules: Collection[Rule], depth: int) -> dict[Rule, Rule]:
    """Each ranking counts as the first that it follows for `depth` cues."""
    rankings = fixed_rankings(design, rules)
    simplest = {}
    for rule, scores in rankings.items():
        for other, by in rankings.items():
            if other is rule or (len(by) == 1 and _follows(scores, by[0], depth)):
                simplest[rule] = other
                break
    if not all(isinstance(rule, OrderRule) for rule in rules):
        for function, twin in _equivalents_of_user_rules(design, rules).items():
            simplest[function] = simplest.get(twin, twin)
    return simplest


def _equivalents_of_user_rules(design: BoardStates, rules: Collection[Rule]) -> dict[Rule, Rule]:
    """For each function of a researcher's, the first rule that searches as it does, which may be itself."""
    searches = [
        each.select(np.flatnonzero(~each.is_complete.all(axis=1)))
        for each in searches_in_three_orders(design, FEW_MOMENTS)
    ]
    clicks = {rule: np.hstack([rule.apply(each) for each in searches]) for rule in rules}
    single = {rule: made for rule, made in clicks.items() if len(made) == 1}
    return {
        function: next(rule for rule, made in single.items() if np.allclose(made, clicks[function]))
        for function in rules
        if not isinstance(function, OrderRule)
    }


def _follows(scores: Array, other: Array, depth: int) -> bool:
    """Whether a search by any of the rankings in `scores` never breaks `other` in its first clicks."""
    beats = scores[:, :, None] > scores[:, None, :]
    reached = beats.sum(axis=1, keepdims=True) < depth
    return not ((other[:, None] > other) & reached & ~beats).any()
