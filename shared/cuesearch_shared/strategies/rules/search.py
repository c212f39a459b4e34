"""Search rules: which closed cue comes next?

The rules are the constants at the end. To add a fixed order, give `ranking_rule` a score for each cue.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates, number_clicks
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, Mask, argmax_shares_among
from cuesearch_shared.strategies.rules.lexicographic import CuePicker
from cuesearch_shared.strategies.rules.rule import Rule, SearchRule

# The settings of a habit: the share of its counts that is left after one more trial.
HABIT_RETENTIONS = np.array([0.95, 0.7, 0.3])
_HABIT_PSEUDOCOUNT = 0.05  # added in both directions, for cues that have not been compared yet
# The settings of the blend: the share of the trials on which the search goes by validity alone.
_BY_VALIDITY_SHARES = np.array([0.0, 0.3, 0.6])


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderRule(SearchRule):
    """A search rule that does not depend on the values that it finds.

    It has one or more orders, of which one is drawn for each trial. So the first axis of `apply` is the
    order here, and not the setting.

    Attributes:
        pick: picks the next cue from any set of candidates, and not only from all the closed ones.
        scores: for a ranking, gives the cues' scores, shape (order, moment or 1, cue). Otherwise it is None.
        order_probabilities: gives each order's probability under each setting, shape (setting, order).
    """

    pick: CuePicker
    scores: Callable[[BoardStates], Array] | None
    order_probabilities: Callable[[BoardStates], Array]


def is_identifiable(rule: Rule, boards: BoardStates) -> bool:
    """Return whether a search rule means anything on these boards. A ranking in which all tie does not."""
    if not isinstance(rule, OrderRule) or rule.scores is None:
        return True
    first_order_scores = rule.scores(boards)[0]  # (moment or 1, cue)
    return bool(np.ptp(first_order_scores, axis=1).any())


def _single_order(_: BoardStates) -> Array:
    return np.eye(1)


def _order_rule(
    name: str,
    pick: CuePicker,
    order_probabilities: Callable[[BoardStates], Array] = _single_order,
    scores: Callable[[BoardStates], Array] | None = None,
) -> OrderRule:
    """Return the rule that picks among the incomplete cues, and whose settings are equally likely."""

    def apply(states: BoardStates) -> Array:
        return pick(states, ~states.is_complete)

    def setting_weights(boards: BoardStates) -> Array:
        return np.ones(len(order_probabilities(boards)))

    return OrderRule(
        name, apply, setting_weights, pick=pick, scores=scores, order_probabilities=order_probabilities
    )


def ranking_rule(
    name: str,
    scores: Callable[[BoardStates], Array],
    order_probabilities: Callable[[BoardStates], Array] = _single_order,
) -> OrderRule:
    """Return the rule that opens the cue with the highest score first, and cues that tie equally often.

    `scores` gives an array of shape (order, moment or 1, cue), which for one fixed order is (1, 1, cue).
    """

    def pick(states: BoardStates, candidates: Mask) -> Array:
        cue_scores = scores(states)
        if candidates.ndim > 2:  # a scan has candidates for each level of cutoffs
            cue_scores = cue_scores[:, None]
        return argmax_shares_among(cue_scores, candidates)

    return _order_rule(name, pick, order_probabilities, scores)


def fixed_rankings(boards: BoardStates, rules: Iterable[Rule]) -> dict[Rule, Array]:
    """Return the scores, shape (order, cue), of those rules that rank the cues alike on every trial."""
    rankings: dict[Rule, Array] = {}
    for rule in rules:
        if isinstance(rule, OrderRule) and rule.scores is not None:
            scores = rule.scores(boards)  # (order, board or 1, cue)
            is_same_on_all_boards = (scores == scores[:, :1]).all()
            if is_same_on_all_boards:
                rankings[rule] = scores[:, 0]
    return rankings


def merge_fixed_rankings(rules: Sequence[Rule], boards: BoardStates) -> list[Rule]:
    """Return fewer rules that give the same orders in the same sequence, and so are quicker to apply.

    Neighbouring rules whose rankings are the same on every trial become one rule with all their orders.
    """
    if boards.weights is not None:  # the weights, and with them the rankings, change by trial
        return list(rules)
    merged: list[Rule] = []
    rankings = fixed_rankings(boards, rules)
    for is_fixed, neighbours in groupby(rules, lambda rule: rule in rankings):
        if is_fixed:
            merged.append(_fixed_ranking_rule(np.vstack([rankings[rule] for rule in neighbours])))
        else:
            merged.extend(neighbours)
    return merged


def _fixed_ranking_rule(scores: Array) -> OrderRule:
    """Return a nameless rule that ranks the cues by these scores, shape (order, cue), on every trial."""
    return ranking_rule("", lambda _: scores[:, None])


def _validity_scores(states: BoardStates) -> Array:
    return states.importance[None]


def _screen_scores(states: BoardStates) -> Array:
    """Return scores that fall from the top of the screen down, or all tie if the screen is not known."""
    rows = states.task_info.rows
    if rows is None:
        return np.zeros((1, 1, len(states.cues)))
    return -np.argsort(rows).astype(float)[None, None]


def _discrimination_scores(states: BoardStates) -> Array:
    """Return the discrimination rates, or ties if there is no right answer, since then nobody uses them."""
    cues = states.cues
    return cues.discrimination[None, None] if cues.has_validities else np.zeros((1, 1, len(cues)))


@lru_cache(maxsize=64)
def _blend_scores(cues: CueArrays) -> Array:
    """Return the scores of the order by validity, and then of each order that a blend can give."""
    _, scores = cues.blend_intervals
    return np.vstack([cues.validity, scores])[:, None]


def _blend_probabilities(states: BoardStates) -> Array:
    """Return the probabilities of the orders of `_blend_scores`, shape (setting, order).

    As in the Search Only model, a share of the trials goes by validity, and each other one by a blend of
    validity and discrimination rate with a new, uniformly drawn weight.
    """
    lengths, _ = states.cues.blend_intervals
    by_validity = _BY_VALIDITY_SHARES[:, None]
    return np.hstack([by_validity, (1 - by_validity) * lengths])


def precedence_matrix(searched: Sequence[int], n_cues: int) -> Mask:
    """Return for each two cues whether the first was opened while the second was closed, (cue, cue)."""
    click_numbers = number_clicks(searched, n_cues)
    return click_numbers[:, None] < click_numbers


def habits_from_counts(counts: Array) -> Array:
    """Return `PersonalParameters.habits`, from how often each cue came before each, (retention, cue, cue)."""
    before = counts + _HABIT_PSEUDOCOUNT
    after = before.swapaxes(1, 2)
    return np.log(after / (before + after))


def _pick_by_habit(states: BoardStates, candidates: Mask) -> Array:
    """A `CuePicker` that weighs a cue by its probability of coming before each of the other candidates."""
    habits = states.personal.habits
    if habits is None:
        habits = np.zeros((len(HABIT_RETENTIONS), len(states.cues), len(states.cues)))
    if candidates.ndim > 2:  # a scan has candidates for each level of cutoffs
        habits = habits[:, None]
    # Habits are log probabilities, so the matrix product multiplies the probabilities over the candidates.
    return normalize_weights(np.exp(candidates @ habits) * candidates)


def _pick_at_random(_: BoardStates, candidates: Mask) -> Array:
    return normalize_weights(candidates[None])


def normalize_weights(weights: Array | Mask) -> Array:
    """Return the weights as probabilities along the last axis, which are equal where all weights are 0."""
    positive = weights + 1e-300
    return np.asarray(positive / positive.sum(axis=-1, keepdims=True))


BY_VALIDITY = ranking_rule("validity", _validity_scores)  # or by weight, where cues have no validities
BY_DISCRIMINATION = ranking_rule("discrimination", _discrimination_scores)
BY_BLEND = ranking_rule("weighted", lambda states: _blend_scores(states.cues), _blend_probabilities)
BY_SCREEN = ranking_rule("screen", _screen_scores)
# In the order of the person's earlier searches, with one order and one setting for each retention.
BY_HABIT = _order_rule("own", _pick_by_habit, lambda _: np.eye(len(HABIT_RETENTIONS)))
AT_RANDOM = _order_rule("random", _pick_at_random)
