"""Search rules: which closed cue comes next?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from cuesearch_shared.strategies.board_states import View, click_numbers
from cuesearch_shared.strategies.cue_arrays import Array, Cues, Mask, best_among
from cuesearch_shared.strategies.rules.lexicographic import Pick
from cuesearch_shared.strategies.rules.rule import Rule, Search

# The share of a habit that is left after one more trial.
MEMORIES = np.array([0.95, 0.7, 0.3])
_HABIT_DOUBT = 0.05  # counts that are added each way, for cues that have not met yet
_BY_VALIDITY_SHARES = np.array([0.0, 0.3, 0.6])


@dataclass(frozen=True, eq=False, kw_only=True)
class Order(Search):
    """A search that does not depend on what it finds, so that it can `pick` among any cues.

    `apply` gives several orders, of which one is drawn for each trial, and `draws` is (setting, order). A
    ranking has `scores`, shape (order, moment or 1, cue).
    """

    pick: Pick
    scores: Callable[[View], Array] | None
    draws: Callable[[View], Array]


def is_offered(rule: Rule, view: View) -> bool:
    """A ranking in which all cues tie is no order at all."""
    if not isinstance(rule, Order) or rule.scores is None:
        return True
    return bool(np.ptp(rule.scores(view)[0], axis=1).any())


def _order(
    name: str,
    pick: Pick,
    draws: Callable[[View], Array] = lambda _: np.eye(1),
    scores: Callable[[View], Array] | None = None,
) -> Order:
    def apply(view: View) -> Array:
        return pick(view, ~view.complete)

    return Order(name, apply, lambda view: np.ones(len(draws(view))), pick=pick, scores=scores, draws=draws)


def ranking(
    name: str, scores: Callable[[View], Array], draws: Callable[[View], Array] = lambda _: np.eye(1)
) -> Order:
    """The best-scored cue comes first, and cues that tie share."""

    def pick(view: View, among: Mask) -> Array:
        return best_among(scores(view) if among.ndim == 2 else scores(view)[:, None], among)

    return _order(name, pick, draws, scores)


def together(rules: Sequence[Rule], design: View) -> list[Rule]:
    """The same orders from fewer rules: neighbours that rank the cues alike on every trial become one."""
    if design.weights is not None:
        return list(rules)
    fewer: list[Rule] = []
    lasting = lasting_rankings(design, rules)
    for is_lasting, neighbours in groupby(rules, lambda rule: rule in lasting):
        if is_lasting:
            fewer.append(_fixed(np.vstack([lasting[rule] for rule in neighbours])))
        else:
            fewer.extend(neighbours)
    return fewer


def _fixed(scores: Array) -> Order:
    return ranking("", lambda _: scores[:, None])


def lasting_rankings(design: View, rules: Iterable[Rule]) -> dict[Rule, Array]:
    """The scores, (order, cue), of those rules that rank the cues alike on every trial."""
    scores = {rule: rule.scores(design) for rule in rules if isinstance(rule, Order) and rule.scores}
    return {rule: each[:, 0] for rule, each in scores.items() if (each == each[:, :1]).all()}


def _screen(view: View) -> Array:
    rows = view.scene.rows
    return np.zeros((1, 1, len(view.cues))) if rows is None else -np.argsort([[rows]]).astype(float)


def _discrimination(view: View) -> Array:
    """Nobody goes by it where there is nothing to be right about."""
    cues = view.cues
    return cues.discrimination[None, None] if cues.has_validities else np.zeros((1, 1, len(cues)))


@lru_cache(maxsize=64)
def _blends(cues: Cues) -> Array:
    return np.vstack([cues.validity, cues.stretches[1]])[:, None]


def _blend_draws(view: View) -> Array:
    """As in Search Only: by validity on a share of the trials, and otherwise with a new uniform w."""
    by_validity = _BY_VALIDITY_SHARES[:, None]
    return np.hstack([by_validity, (1 - by_validity) * view.cues.stretches[0]])


def habits_from(counts: Array) -> Array:
    """From how often one cue was put before another, (memory, cue, cue), to `Personal.habits`."""
    before = counts + _HABIT_DOUBT
    after = before.swapaxes(1, 2)
    return np.log(after / (before + after))


def _by_habit(view: View, among: Mask) -> Array:
    """A cue comes next in proportion to its chances of coming before each of the others."""
    habits, cues = view.personal.habits, len(view.cues)
    if habits is None:
        habits = np.zeros((len(MEMORIES), cues, cues))
    logs = among @ (habits if among.ndim == 2 else habits[:, None])
    return in_proportion(np.exp(logs) * among)


def in_proportion(weights: Array | Mask) -> Array:
    """Shares along the last axis, which are even where there is no weight at all."""
    chances = weights + 1e-300
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def put_first(searched: Sequence[int], cues: int) -> Mask:
    """(cue, cue): the first was opened while the second was closed."""
    clicks = click_numbers(searched, cues)
    return clicks[:, None] < clicks


BY_VALIDITY = ranking("validity", lambda view: view.importance[None])
BY_DISCRIMINATION = ranking("discrimination", _discrimination)
BY_BLEND = ranking("weighted", lambda view: _blends(view.cues), _blend_draws)
BY_SCREEN = ranking("screen", _screen)
BY_HABIT = _order("own", _by_habit, lambda _: np.eye(len(MEMORIES)))
AT_RANDOM = _order("random", lambda _, among: in_proportion(among[None]))
