"""Search rules: which closed cue comes next?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates, number_clicks
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, Mask, argmax_shares_among
from cuesearch_shared.strategies.rules.lexicographic import CuePicker
from cuesearch_shared.strategies.rules.rule import Rule, SearchRule

# The share of a habit that is left after one more trial.
HABIT_RETENTIONS = np.array([0.95, 0.7, 0.3])
_HABIT_PSEUDOCOUNT = 0.05  # counts that are added each way, for cues that have not met yet
_BY_VALIDITY_SHARES = np.array([0.0, 0.3, 0.6])


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderRule(SearchRule):
    """A search that does not depend on what it finds, so that it can `pick` among any cues.

    `apply` gives several orders, of which one is drawn for each trial, and `draws` is (setting, order). A
    ranking has `scores`, shape (order, moment or 1, cue).
    """

    pick: CuePicker
    scores: Callable[[BoardStates], Array] | None
    order_probabilities: Callable[[BoardStates], Array]


def is_identifiable(rule: Rule, view: BoardStates) -> bool:
    """A ranking in which all cues tie is no order at all."""
    if not isinstance(rule, OrderRule) or rule.scores is None:
        return True
    return bool(np.ptp(rule.scores(view)[0], axis=1).any())


def _order_rule(
    name: str,
    pick: CuePicker,
    draws: Callable[[BoardStates], Array] = lambda _: np.eye(1),
    scores: Callable[[BoardStates], Array] | None = None,
) -> OrderRule:
    def apply(view: BoardStates) -> Array:
        return pick(view, ~view.is_complete)

    return OrderRule(
        name,
        apply,
        lambda view: np.ones(len(draws(view))),
        pick=pick,
        scores=scores,
        order_probabilities=draws,
    )


def ranking_rule(
    name: str,
    scores: Callable[[BoardStates], Array],
    draws: Callable[[BoardStates], Array] = lambda _: np.eye(1),
) -> OrderRule:
    """The best-scored cue comes first, and cues that tie share."""

    def pick(view: BoardStates, among: Mask) -> Array:
        return argmax_shares_among(scores(view) if among.ndim == 2 else scores(view)[:, None], among)

    return _order_rule(name, pick, draws, scores)


def merge_fixed_rankings(rules: Sequence[Rule], design: BoardStates) -> list[Rule]:
    """The same orders from fewer rules: neighbours that rank the cues alike on every trial become one."""
    if design.weights is not None:
        return list(rules)
    fewer: list[Rule] = []
    lasting = fixed_rankings(design, rules)
    for is_lasting, neighbours in groupby(rules, lambda rule: rule in lasting):
        if is_lasting:
            fewer.append(_fixed_ranking_rule(np.vstack([lasting[rule] for rule in neighbours])))
        else:
            fewer.extend(neighbours)
    return fewer


def _fixed_ranking_rule(scores: Array) -> OrderRule:
    return ranking_rule("", lambda _: scores[:, None])


def fixed_rankings(design: BoardStates, rules: Iterable[Rule]) -> dict[Rule, Array]:
    """The scores, (order, cue), of those rules that rank the cues alike on every trial."""
    scores = {rule: rule.scores(design) for rule in rules if isinstance(rule, OrderRule) and rule.scores}
    return {rule: each[:, 0] for rule, each in scores.items() if (each == each[:, :1]).all()}


def _screen_scores(view: BoardStates) -> Array:
    rows = view.task_info.rows
    return np.zeros((1, 1, len(view.cues))) if rows is None else -np.argsort([[rows]]).astype(float)


def _discrimination_scores(view: BoardStates) -> Array:
    """Nobody goes by it where there is nothing to be right about."""
    cues = view.cues
    return cues.discrimination[None, None] if cues.has_validities else np.zeros((1, 1, len(cues)))


@lru_cache(maxsize=64)
def _blend_scores(cues: CueArrays) -> Array:
    return np.vstack([cues.validity, cues.blend_intervals[1]])[:, None]


def _blend_probabilities(view: BoardStates) -> Array:
    """As in Search Only: by validity on a share of the trials, and otherwise with a new uniform w."""
    by_validity = _BY_VALIDITY_SHARES[:, None]
    return np.hstack([by_validity, (1 - by_validity) * view.cues.blend_intervals[0]])


def habits_from_counts(counts: Array) -> Array:
    """From how often one cue was put before another, (memory, cue, cue), to `Personal.habits`."""
    before = counts + _HABIT_PSEUDOCOUNT
    after = before.swapaxes(1, 2)
    return np.log(after / (before + after))


def _pick_by_habit(view: BoardStates, among: Mask) -> Array:
    """A cue comes next in proportion to its chances of coming before each of the others."""
    habits, cues = view.personal.habits, len(view.cues)
    if habits is None:
        habits = np.zeros((len(HABIT_RETENTIONS), cues, cues))
    logs = among @ (habits if among.ndim == 2 else habits[:, None])
    return normalize_weights(np.exp(logs) * among)


def normalize_weights(weights: Array | Mask) -> Array:
    """Shares along the last axis, which are even where there is no weight at all."""
    chances = weights + 1e-300
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def precedence_matrix(searched: Sequence[int], cues: int) -> Mask:
    """(cue, cue): the first was opened while the second was closed."""
    clicks = number_clicks(searched, cues)
    return clicks[:, None] < clicks


BY_VALIDITY = ranking_rule("validity", lambda view: view.importance[None])
BY_DISCRIMINATION = ranking_rule("discrimination", _discrimination_scores)
BY_BLEND = ranking_rule("weighted", lambda view: _blend_scores(view.cues), _blend_probabilities)
BY_SCREEN = ranking_rule("screen", _screen_scores)
BY_HABIT = _order_rule("own", _pick_by_habit, lambda _: np.eye(len(HABIT_RETENTIONS)))
AT_RANDOM = _order_rule("random", lambda _, among: normalize_weights(among[None]))
