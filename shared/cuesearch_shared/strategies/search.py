"""Search rules: which closed cue comes next?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cuesearch_shared.cues import Array, Cues, Mask, best_among
from cuesearch_shared.strategies.rule import Rule
from cuesearch_shared.strategies.view import Pick, View, click_numbers

# The share of a habit that is left after one more trial.
MEMORIES = np.array([0.95, 0.7, 0.3])
_HABIT_DOUBT = 0.05  # counts that are added each way, for cues that have not met yet
_BY_VALIDITY_SHARES = np.array([0.0, 0.3, 0.6])


@dataclass(frozen=True, eq=False, kw_only=True)
class Order(Rule):
    """A search that does not depend on what it finds, so that it can `pick` among any cues.

    With `draws`, one of the orders that `apply` gives is drawn for each trial. It is (setting, order).
    """

    pick: Pick
    scores: Callable[[View], Array] | None = None
    draws: Callable[[Cues], Array] | None = None

    def exists(self, view: View) -> bool:
        """A ranking in which all cues tie is no order at all."""
        return self.scores is None or bool(np.ptp(self.scores(view)[0]) > 0)


def _order(name: str, pick: Pick, settings: int = 1, **more: Callable[..., Array] | None) -> Order:
    return Order(name, lambda view: pick(view, ~view.open), lambda _: np.ones(settings), pick=pick, **more)


def ranking(
    name: str,
    scores: Callable[[View], Array],
    settings: int = 1,
    draws: Callable[[Cues], Array] | None = None,
) -> Order:
    """The best-scored cue comes first, and cues that tie share. `scores` gives (order, cue)."""

    def pick(view: View, among: Mask) -> Array:
        return best_among(scores(view)[:, None], among)

    return _order(name, pick, settings, scores=scores, draws=draws)


def _screen(view: View) -> Array:
    return np.zeros((1, len(view.cues))) if view.rows is None else -np.argsort([view.rows]).astype(float)


@lru_cache(maxsize=64)
def _blends(cues: Cues) -> Array:
    return np.vstack([cues.validity, cues.stretches[1]])


@lru_cache(maxsize=64)
def _blend_draws(cues: Cues) -> Array:
    """As in Search Only: by validity on a share of the trials, and otherwise with a new uniform w."""
    by_validity = _BY_VALIDITY_SHARES[:, None]
    return np.hstack([by_validity, (1 - by_validity) * cues.stretches[0]])


def _by_habit(view: View, among: Mask) -> Array:
    """A cue comes next in proportion to its chances of coming before each of the others."""
    before = (new_habits(view.cues) if view.habits is None else view.habits) + _HABIT_DOUBT
    log_chances = np.log(before / (before + before.swapaxes(1, 2)))
    chances = np.exp(among @ log_chances.swapaxes(1, 2)) * (among + 1e-300)
    shares: Array = chances / chances.sum(axis=2, keepdims=True)
    return shares


def _evenly(among: Mask) -> Array:
    chances = among[None] + 1e-300
    return np.asarray(chances / chances.sum(axis=2, keepdims=True))


def new_habits(cues: Cues) -> Array:
    return np.zeros((len(MEMORIES), len(cues), len(cues)))


def put_first(searched: Sequence[int], cues: int) -> Mask:
    """(cue, cue): the first was opened while the second was closed."""
    clicks = click_numbers(searched, cues)
    return clicks[:, None] < clicks


BY_VALIDITY = ranking("validity", lambda view: view.cues.validity[None])
BY_DISCRIMINATION = ranking("discrimination", lambda view: view.cues.discrimination[None])
BY_BLEND = ranking("weighted", lambda view: _blends(view.cues), len(_BY_VALIDITY_SHARES), _blend_draws)
BY_SCREEN = ranking("screen", _screen)
BY_HABIT = _order("own", _by_habit, len(MEMORIES))
AT_RANDOM = _order("random", lambda _, among: _evenly(among))
