"""Finding the rules that do the same on a study's items. Of those, each counts as the simplest."""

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

NEARLY_ALWAYS = 0.9  # two orders count as one if they give the same search on this share of the items
SAME_STOPS = 0.8  # two stop settings count as one if they agree on this share, since slips blur them
# But a fixed number of cues is plain to see. So unless it differs from a simpler setting on just a few
# trials, it stays, with this part of its prior.
_FEW_TRIALS, _SIMILAR_COUNT_PRIOR = 2, 0.05
# Two choice settings count as one if the evidence that is expected to separate them is below both of these,
# in nats. A setting that leaves some choices to chance is more flexible, and must differ by a factor more.
_SAME_IN_A_SESSION, _SAME_IN_A_TRIAL, _SOFT_RULE_FACTOR = 2.0, 0.04, 3.0
_TYPICAL_ERROR_RATE = 0.1
_EVEN_SPLITS = 840  # with up to 8 tied options, each one's share is a whole number of 840ths
# Rules are compared on samples of about this size.
_ENOUGH_BOARDS, _ENOUGH_MOMENTS = 150, 1500
FEW_MOMENTS = 400  # for a researcher's functions, which are asked one moment at a time


def sample_board_indexes(boards: BoardStates, size: int = _ENOUGH_BOARDS) -> IndexArray:
    """Return the indexes of a seeded sample of the boards, or of all if there are no more."""
    return np.random.default_rng(0).permutation(len(boards.values))[:size]


def _sample_to_search(boards: BoardStates, n_moments: int = _ENOUGH_MOMENTS) -> BoardStates:
    """Return a sample of the boards whose complete searches have about so many moments."""
    return boards.select(sample_board_indexes(boards, max(n_moments // boards.n_boxes, 1)))


def searches_in_three_orders(boards: BoardStates, n_moments: int = _ENOUGH_MOMENTS) -> list[BoardStates]:
    """Return complete searches of a sample of the boards: by validity, in reverse, and every other cue."""
    by_validity = boards.cues.by_validity
    orders = by_validity, by_validity[::-1], (*by_validity[1::2], *by_validity[::2])
    sample = _sample_to_search(boards, n_moments)
    return [complete_searches(sample, order) for order in orders]


def complete_searches(boards: BoardStates, order: Sequence[int]) -> BoardStates:
    """Return every moment of opening each board completely, cue by cue in this order."""
    boxes_per_cue = boards.click_numbers.shape[1]
    return boards.replay_clicks([line * len(order) + cue for cue in order for line in range(boxes_per_cue)])


def depth_distribution(hazards: Array, searches: BoardStates, stopping: Stopping) -> Array:
    """Return the probability that a search ends after each number of boxes, shape (..., board, boxes opened).

    `hazards` are a rule's probabilities of stopping at each moment of complete `searches`, (..., moment).
    """
    hazards = np.where(must_stop(searches, stopping), 1.0, hazards * may_stop(searches, stopping))
    probabilities = hazards.reshape(*hazards.shape[:-1], -1, searches.n_boxes + 1)
    probabilities[..., 1:] *= np.cumprod(1 - probabilities[..., :-1], axis=-1)
    return probabilities


def distinct_stops(boards: BoardStates, stopping: Stopping, rules: Iterable[Rule]) -> dict[Rule, Array]:
    """Return the share of its prior that each setting keeps, for those rules that are in `SIMPLEST_FIRST`.

    Each setting is compared with those of the simpler rules, in three orders of search.
    """
    searches = searches_in_three_orders(boards)
    n_moments = len(searches[0].values)
    n_sampled = n_moments // (boards.n_boxes + 1)
    kept = {}
    simpler = np.empty((len(searches), 0, n_moments))  # the kept settings' depths: (order, setting, moment)
    for rule in sorted(set(rules) & set(SIMPLEST_FIRST), key=SIMPLEST_FIRST.index):
        depths = np.array([depth_distribution(rule.apply(search), search, stopping) for search in searches])
        depths = depths.reshape(*depths.shape[:2], -1)
        agreement = depths @ simpler.swapaxes(1, 2) / n_sampled
        remaining = _remaining_prior(rule, agreement, len(boards.values))
        kept[rule] = np.where(rule.setting_prior(boards) > 0, remaining, 0)
        simpler = np.concatenate([simpler, depths[:, kept[rule] > 0]], axis=1)
    return kept


def _remaining_prior(rule: Rule, agreement: Array, n_trials: int) -> Array:
    """Return the share of its prior that each of a stop rule's settings keeps.

    `agreement` is the share of the items on which two stop alike, shape (order, setting, simpler setting).
    """
    closest = agreement.mean(axis=0).max(axis=1, initial=0) + 1e-9
    remaining = np.where(closest < SAME_STOPS, 1.0, 0.0)
    if rule is AT_A_LEAD:  # a small lead is the first difference for the many who go by validity
        closest_by_validity = agreement[0].max(axis=1, initial=0) + 1e-9
        remaining[closest_by_validity >= NEARLY_ALWAYS] = 0
    if rule is AT_A_COUNT:
        differs_visibly = closest < 1 - _FEW_TRIALS / n_trials
        remaining[(remaining == 0) & differs_visibly] = _SIMILAR_COUNT_PRIOR
    return remaining


def distinct_choices(boards: BoardStates, choices: Array, simpler: Sequence[Array]) -> Mask:
    """Return for each setting whether its choices differ from those of all the `simpler` settings.

    All the arrays have the shape (setting, board, option). The measure is the Kullback-Leibler divergence
    on a trial, from the setting with typical errors to the closest simpler one with any rate of errors.
    """
    sample = sample_board_indexes(boards)
    predicted = with_slips(choices[:, sample], _TYPICAL_ERROR_RATE, boards.n_options).reshape(
        len(choices), -1
    )
    rivals = np.concatenate(simpler)[:, sample].reshape(-1, predicted.shape[1])
    error_rates = np.append(ERROR_RATES, _TYPICAL_ERROR_RATE)[:, None, None]
    log_rivals = np.log(with_slips(rivals, error_rates, boards.n_options))
    best_rival_fit = (log_rivals @ predicted.T).max(axis=(0, 1))
    divergence = ((predicted * np.log(predicted)).sum(axis=1) - best_rival_fit) / len(sample)
    # A setting is soft if some of its probabilities are no even split among tied options.
    is_soft = (np.abs(choices * _EVEN_SPLITS - np.rint(choices * _EVEN_SPLITS)) > 1e-9).any(axis=(1, 2))
    limit = min(_SAME_IN_A_TRIAL, _SAME_IN_A_SESSION / len(boards.values))
    return np.asarray(divergence > limit * np.where(is_soft, _SOFT_RULE_FACTOR, 1))


def usual_depth(boards: BoardStates) -> int:
    """Return the number of cues within which nearly all of take-the-best's searches find a difference."""
    searches = complete_searches(_sample_to_search(boards), boards.cues.by_validity)
    depths = depth_distribution(AT_FIRST_DIFFERENCE.apply(searches)[0], searches, Stopping.FREE)
    has_difference = searches.has_found_difference.reshape(depths.shape)[:, -1]
    boxes_opened = depths.argmax(axis=1)[has_difference] if has_difference.any() else np.ones(1)
    boxes_per_cue = boards.click_numbers.shape[1]
    return math.ceil(float(np.quantile(boxes_opened, NEARLY_ALWAYS, method="higher") / boxes_per_cue))


def simplest_orders(boards: BoardStates, rules: Collection[Rule], depth: int) -> dict[Rule, Rule]:
    """Return the rule that each fixed ranking and each researcher's search counts as, which may be itself.

    A ranking counts as the first that it follows for `depth` cues.
    """
    rankings = fixed_rankings(boards, rules)
    simplest = {}
    for rule, scores in rankings.items():
        for other, other_scores in rankings.items():
            if other is rule or (len(other_scores) == 1 and _follows(scores, other_scores[0], depth)):
                simplest[rule] = other
                break
    if not all(isinstance(rule, OrderRule) for rule in rules):
        for user_rule, equivalent in _equivalents_of_user_rules(boards, rules).items():
            simplest[user_rule] = simplest.get(equivalent, equivalent)
    return simplest


def _equivalents_of_user_rules(boards: BoardStates, rules: Collection[Rule]) -> dict[Rule, Rule]:
    """Return for each researcher's search function the first rule that searches alike, perhaps itself."""
    unfinished = [
        searches.select(np.flatnonzero(~searches.is_complete.all(axis=1)))
        for searches in searches_in_three_orders(boards, FEW_MOMENTS)
    ]
    next_cues = {rule: np.hstack([rule.apply(states) for states in unfinished]) for rule in rules}
    with_one_order = [rule for rule in rules if len(next_cues[rule]) == 1]
    return {
        user_rule: next(rule for rule in with_one_order if np.allclose(next_cues[rule], next_cues[user_rule]))
        for user_rule in rules
        if not isinstance(user_rule, OrderRule)
    }


def _follows(scores: Array, other_scores: Array, depth: int) -> bool:
    """Return whether every order in `scores`, (order, cue), keeps to another ranking for `depth` cues."""
    is_above = scores[:, :, None] > scores[:, None, :]
    is_reached = is_above.sum(axis=1, keepdims=True) < depth
    is_above_in_other = other_scores[:, None] > other_scores
    return not (is_above_in_other & is_reached & ~is_above).any()
