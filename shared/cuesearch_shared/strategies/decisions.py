"""One replay of a trial: what was seen at each moment, what was allowed, and what was done."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import Personal, View
from cuesearch_shared.strategies.cue_arrays import Mask, Places


class Decisions(NamedTuple):
    """`view` has the moment before each box was first opened, and the last. After a timeout `choice` is None.

    `clicks` are the boxes that were a decision: opening the last closed one is none. `stop_points` are the
    moments at which the person could both choose and search on, and `stopped` is what they did at each.
    """

    view: View
    searched: Sequence[int]
    clicks: Places
    stop_points: Places
    stopped: Mask
    choice: int | None

    @classmethod
    def of(
        cls,
        board: View,
        stopping: Stopping,
        searched: Sequence[int],
        choice: int | None,
        at_limit: bool = False,
    ) -> "Decisions":
        """`at_limit`: no more openings were allowed."""
        view = board.along(searched)
        free = may_stop(view, stopping)
        # A timeout keeps the stop points that it passed, and lacks only the last one.
        free[-1] &= choice is not None and not at_limit
        points = free.nonzero()[0]
        clicks = np.array(searched[: view.boxes - 1], dtype=np.intp)
        return cls(view, searched, clicks, points, points == len(searched), choice)

    def of_someone(self, personal: Personal) -> "Decisions":
        return self._replace(view=self.view.of_someone(personal))


def may_stop(view: View, stopping: Stopping) -> Mask:
    """For each moment, whether it is a stop point."""
    is_free = (view.opened < view.boxes) & stopping.may_open(discriminated=True)
    if not stopping.may_choose(discriminated=False, all_open=False):
        is_free &= view.discriminated
    return np.asarray(is_free)


def must_stop(view: View, stopping: Stopping) -> Mask:
    is_forced = not stopping.may_open(discriminated=True)
    return np.asarray((view.discriminated & is_forced) | (view.opened == view.boxes))
