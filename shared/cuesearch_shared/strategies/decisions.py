"""One replay of a trial: what was seen at each moment, what was allowed, and what was done."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuesearch_shared.cues import Mask, Places
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.view import View


@dataclass(frozen=True)
class Decisions:
    """`view` has the moment before each click, and the last one. `choice` is None after a timeout.

    `clicks` are those that were a decision: opening the last closed cue is none. `stop_points` are the
    moments at which the person could both choose and search on, and `stopped` is what they did at each.
    """

    view: View
    searched: Sequence[int]
    clicks: Places
    stop_points: Places
    stopped: Mask
    choice: int | None

    @classmethod
    def of(cls, board: View, stopping: Stopping, searched: Sequence[int], choice: int | None) -> "Decisions":
        view = board.along(searched)
        free = may_stop(view, stopping)
        # A timeout keeps the stop points that it passed, and lacks only the last one.
        free[-1] &= choice is not None
        points = free.nonzero()[0]
        clicks = np.array(searched[: len(view.cues) - 1], dtype=np.intp)
        return cls(view, searched, clicks, points, points == len(searched), choice)


def may_stop(view: View, stopping: Stopping) -> Mask:
    """For each moment, whether it is a stop point."""
    before, after = (
        stopping.may_choose(discriminated=found, all_open=False) and stopping.may_open(discriminated=found)
        for found in (False, True)
    )
    free: Mask = np.where(view.differs.any(axis=1), after, before) & (view.depth < len(view.cues))
    return free


def must_stop(view: View, stopping: Stopping) -> Mask:
    closed = not stopping.may_open(discriminated=True)
    ended: Mask = (view.differs.any(axis=1) & closed) | (view.depth == len(view.cues))
    return ended
