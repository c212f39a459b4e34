"""What people choose when they misread a cue, where their search is not seen.

Such errors are not random, but are most common where the cues disagree. Take-the-best then errs where a
weighted sum disagrees with it, and would seem to be mixed with one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, TALLYING, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.cue_arrays import Array, Mask
from cuesearch_shared.strategies.rules.choose import SUM_SLOPES
from cuesearch_shared.strategies.rules.lexicographic import CuePriority, lexicographic_choice
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import predict_choices


class Misreading(NamedTuple):
    """What misreading does to a strategy.

    Attributes:
        n_cues: how many cues its choice rests on.
        choices: what is chosen if any of those is misread, shape (board, option).
    """

    n_cues: int
    choices: Array


def misreading(boards: BoardStates, strategy: Strategy) -> Misreading:
    """Return what misreading does to a strategy on these fully open boards.

    A sum is off by about one weight, which is the noise of its softest setting. Take-the-best goes on to the
    next cue. For other strategies it depends on the person which cue that is, so any cue may decide.
    """
    if strategy in (WEIGHTED_ADDITIVE, TALLYING):
        return Misreading(len(boards.cues), predict_choices(boards, strategy).choices[len(SUM_SLOPES) - 1])
    if strategy is TAKE_THE_BEST:
        return Misreading(1, _choices_by_next_cue(boards))
    return Misreading(1 if strategy.uses_cues else 0, _choices_by_any_cue(boards))


def _may_decide(boards: BoardStates) -> Mask:
    """Return the cues that discriminate, or all cues if none does, shape (board, cue)."""
    return np.asarray(boards.discriminates | ~boards.has_found_difference[:, None])


def _choices_by_any_cue(boards: BoardStates) -> Array:
    """Return the choices, (board, option), by a cue that is drawn from those that discriminate."""
    by_cue = boards.is_best / boards.is_best.sum(axis=1, keepdims=True)  # (board, option, cue)
    may_decide = _may_decide(boards)[:, None]
    return np.asarray((by_cue * may_decide).sum(axis=2) / may_decide.sum(axis=2))


def _choices_by_next_cue(boards: BoardStates) -> Array:
    """Return take-the-best's choices, (board, option), if it misses the first difference."""
    importance = np.where(_may_decide(boards), boards.importance, -np.inf)
    is_first = importance == importance.max(axis=1, keepdims=True)
    board, cue = is_first.nonzero()  # a board comes once for each of the cues that tie for first
    misread = boards.select(board)
    values = misread.values.copy()
    values[misread.moments, :, cue] = values[misread.moments, :1, cue]
    choices = np.zeros((len(boards.values), boards.n_options))
    np.add.at(choices, board, lexicographic_choice(replace(misread, values=values), CuePriority.BEST))
    return np.asarray(choices / is_first.sum(axis=1, keepdims=True))
