"""Search rules: which closed cue comes next?

The rules are the constants at the end. To add a fixed order, give `ranking_rule` a score for each cue.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cuesearch_shared.strategies.argmax import argmax_shares_among
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.counted_validities import is_ranking_unsettled, settled_precedence
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Mask
from cuesearch_shared.strategies.rules.experienced import (
    MEMORY_TRAITS,
    SHARP_SLOPE,
    pick_by_softmax,
    validities_at,
)
from cuesearch_shared.strategies.rules.habit import N_HABITS, pick_by_habit
from cuesearch_shared.strategies.rules.lexicographic import CuePicker
from cuesearch_shared.strategies.rules.rule import Rule, SearchRule, Setting, Trait, setting_grid
from cuesearch_shared.strategies.task_info import Validities

# The settings of the blend: the share of the trials on which the search goes by validity alone.
_BY_VALIDITY_SHARES = np.array([0.0, 0.3, 0.6])
_BLEND_SETTINGS = setting_grid([Trait(f"{share:g} by validity") for share in _BY_VALIDITY_SHARES])
HABIT_TRAITS = [Trait(f"habit {number + 1}", is_personal=True) for number in range(N_HABITS)]
# The settings of a search by experience. Each has a memory, a softmax slope and a weight for the habit.
_EXPERIENCE_SLOPES = np.array([SHARP_SLOPE, 40, 20, 10])
_INERTIAS = np.array([0.0, 0.5])
_EXPERIENCE_SETTINGS = setting_grid(
    [Trait("no inertia"), Trait("inertia")],
    [Trait("the most valid"), *(Trait(f"slope {slope:g}") for slope in _EXPERIENCE_SLOPES[1:])],
    MEMORY_TRAITS,
)
_RECENT_HABIT = 1  # the one that inertia keeps to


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
    if rule is BY_EXPERIENCE:
        return boards.task_info.validities is not Validities.KNOWN
    if rule is BY_UNSETTLED_VALIDITY:
        return is_ranking_unsettled(boards.cues)
    if not isinstance(rule, OrderRule) or rule.scores is None:
        return True
    first_order_scores = rule.scores(boards)[0]  # (moment or 1, cue)
    return bool(np.ptp(first_order_scores, axis=1).any())


def forms_of(rule: Rule, boards: BoardStates) -> list[Rule]:
    """Return the forms of a search rule that mean something on these boards.

    A search by validity has the `VALIDITY_FORMS`. Any other rule has one form.
    """
    forms = VALIDITY_FORMS if rule is BY_VALIDITY else [rule]
    return [form for form in forms if is_identifiable(form, boards)]


def is_ranking(rule: Rule, boards: BoardStates) -> bool:
    """Return whether a search rule is one order that a habit could follow. A researcher's function is."""
    if not isinstance(rule, OrderRule):
        return True
    return rule.scores is not None and len(rule.scores(boards)) == 1


def _single_order(_: BoardStates) -> Array:
    return np.eye(1)


def _order_rule(
    name: str,
    pick: CuePicker,
    settings: Sequence[Setting] = ((),),
    order_probabilities: Callable[[BoardStates], Array] = _single_order,
    scores: Callable[[BoardStates], Array] | None = None,
) -> OrderRule:
    """Return the rule that picks among the incomplete cues."""

    def apply(states: BoardStates) -> Array:
        return pick(states, states.is_incomplete, states.moments)

    return OrderRule(
        name, apply, lambda _: settings, pick=pick, scores=scores, order_probabilities=order_probabilities
    )


def ranking_rule(
    name: str,
    scores: Callable[[BoardStates], Array],
    settings: Sequence[Setting] = ((),),
    order_probabilities: Callable[[BoardStates], Array] = _single_order,
) -> OrderRule:
    """Return the rule that opens the cue with the highest score first, and cues that tie equally often.

    `scores` gives an array of shape (order, moment or 1, cue), which for one fixed order is (1, 1, cue).
    """

    def pick(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
        return argmax_shares_among(np.ascontiguousarray(scores(states), dtype=float), candidates, moments)

    return _order_rule(name, pick, settings, order_probabilities, scores)


def pick_cue(rule: Rule, states: BoardStates, candidates: Mask) -> Array:
    """Return each candidate's probability of coming next under any rule, shape (order, moment, cue)."""
    if isinstance(rule, OrderRule):
        return rule.pick(states, candidates, states.moments)
    # A researcher's function is not told the candidates, so its answer is restricted to them.
    weights = (rule.apply(states) + 1e-12) * candidates + 1e-300
    return np.asarray(weights / weights.sum(axis=2, keepdims=True))


def order_probabilities(rule: Rule, boards: BoardStates) -> Array:
    """Return the probability of each of a search rule's orders under each setting, shape (setting, order)."""
    return rule.order_probabilities(boards) if isinstance(rule, OrderRule) else _single_order(boards)


def _validity_scores(states: BoardStates) -> Array:
    return states.importance[None]


def _pick_by_validity(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    """A `CuePicker` that takes the most important cue, which for gambles is the likeliest outcome.

    Probabilities that stand in shared boxes are read in the order of the person's habit, and at least until
    they show which outcome that is.
    """
    scores = np.ascontiguousarray(_validity_scores(states), dtype=float)
    if not states.cues.shared:
        return argmax_shares_among(scores, candidates, moments)
    is_probability = states.cues.is_shared
    probabilities = candidates & is_probability
    must_read_on = probabilities.any(axis=1) & ~_shows_likeliest_outcome(states)[moments]
    by_habit = pick_by_habit(states, np.where(must_read_on[:, None], probabilities, candidates), moments)[:1]
    for_outcomes = (by_habit * ~is_probability).sum(axis=2, keepdims=True)
    by_rank = argmax_shares_among(scores, candidates & ~is_probability, moments)
    return np.asarray(by_habit * is_probability + for_outcomes * by_rank)


def _shows_likeliest_outcome(states: BoardStates) -> Mask:
    """Return whether one open shared probability is as large as all the rest, or only one is closed."""
    values, is_open = states.values[:, 0, states.cues.shared], states.is_complete[:, states.cues.shared]
    is_largest_open = (values * is_open).max(axis=1) >= (values * ~is_open).sum(axis=1)
    return np.asarray(is_largest_open | ((~is_open).sum(axis=1) <= 1))


def _screen_scores(states: BoardStates) -> Array:
    """Return scores that fall from the top of the screen down, or all tie if the screen is not known."""
    rows = states.task_info.rows
    if rows is None:
        return np.zeros((1, 1, len(states.cues)))
    return _falling_scores(rows)


@lru_cache(maxsize=64)
def _falling_scores(order: tuple[int, ...]) -> Array:
    return -np.argsort(order).astype(float)[None, None]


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


def _pick_at_random(_: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    return argmax_shares_among(np.zeros((1, 1, candidates.shape[1])), candidates, moments)


def _pick_by_experience(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    """A `CuePicker` with an order for each of the `_EXPERIENCE_SETTINGS`.

    With inertia, cues whose experienced validities are close keep the order of the person's recent searches.
    """
    by_validity = _EXPERIENCE_SLOPES[:, None, None, None] * validities_at(states, moments)
    by_habit = np.log(pick_by_habit(states, candidates, moments)[_RECENT_HABIT])
    return pick_by_softmax(by_validity + _INERTIAS[:, None, None, None, None] * by_habit, candidates)


def _pick_by_unsettled_validity(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    """A `CuePicker` that keeps to what counted validities settle, and otherwise to the person's habits."""
    is_outranked = candidates @ settled_precedence(states.cues)
    return pick_by_habit(states, candidates & ~is_outranked, moments)


# By weight, where cues have no validities.
BY_VALIDITY = _order_rule("validity", _pick_by_validity, scores=_validity_scores)
BY_EXPERIENCE = _order_rule(
    "experience", _pick_by_experience, _EXPERIENCE_SETTINGS, lambda _: np.eye(len(_EXPERIENCE_SETTINGS))
)
BY_UNSETTLED_VALIDITY = _order_rule(
    "validity", _pick_by_unsettled_validity, setting_grid(HABIT_TRAITS), lambda _: np.eye(N_HABITS)
)
# By the study's validities, by experienced ones, or by any that the count from the study's items allows.
VALIDITY_FORMS = (BY_VALIDITY, BY_EXPERIENCE, BY_UNSETTLED_VALIDITY)
BY_DISCRIMINATION = ranking_rule("discrimination", _discrimination_scores)
BY_BLEND = ranking_rule(
    "weighted", lambda states: _blend_scores(states.cues), _BLEND_SETTINGS, _blend_probabilities
)
BY_SCREEN = ranking_rule("screen", _screen_scores)
# In the order of the person's earlier searches, with one order and one setting for each habit.
BY_HABIT = _order_rule("own", pick_by_habit, setting_grid(HABIT_TRAITS), lambda _: np.eye(N_HABITS))
AT_RANDOM = _order_rule("random", _pick_at_random)
