"""One replay of a trial: what was seen at each moment, what was allowed, and what was done."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import IndexArray, Mask


class TrialDecisions(NamedTuple):
    """`view` has the moment before each box was first opened, and the last. After a timeout `choice` is None.

    `clicks` are the boxes that were a decision: opening the last closed one is none. `stop_points` are the
    moments at which the person could both choose and search on, and `stopped` is what they did at each.
    """

    states: BoardStates
    searched: Sequence[int]
    clicks: IndexArray
    stop_points: IndexArray
    stopped: Mask
    choice: int | None

    @classmethod
    def from_clicks(
        cls,
        board: BoardStates,
        stopping: Stopping,
        searched: Sequence[int],
        choice: int | None,
        at_limit: bool = False,
    ) -> "TrialDecisions":
        """`at_limit`: no more openings were allowed."""
        view = board.replay_clicks(searched)
        free = may_stop(view, stopping)
        # A timeout keeps the stop points that it passed, and lacks only the last one.
        free[-1] &= choice is not None and not at_limit
        points = free.nonzero()[0]
        clicks = np.array(searched[: view.n_boxes - 1], dtype=np.intp)
        return cls(view, searched, clicks, points, points == len(searched), choice)

    def for_person(self, personal: PersonalParameters) -> "TrialDecisions":
        return self._replace(states=self.states.for_person(personal))


def may_stop(view: BoardStates, stopping: Stopping) -> Mask:
    """For each moment, whether it is a stop point."""
    is_free = (view.n_open < view.n_boxes) & stopping.may_open(discriminated=True)
    if not stopping.may_choose(discriminated=False, all_open=False):
        is_free &= view.has_found_difference
    return np.asarray(is_free)


def must_stop(view: BoardStates, stopping: Stopping) -> Mask:
    is_forced = not stopping.may_open(discriminated=True)
    return np.asarray((view.has_found_difference & is_forced) | (view.n_open == view.n_boxes))
