"""A finished trial as a series of decisions: what was seen, what was allowed, and what was done."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import IndexArray, Mask


class TrialDecisions(NamedTuple):
    """The decisions that a person made on one trial.

    Attributes:
        states: the moment before each box was first opened, and then the last moment of the trial.
        searched: the boxes in the order in which they were first opened.
        clicks: those of them that were a decision. Opening the only closed box is none.
        stop_points: the moments at which the person could both choose and search on.
        stopped: for each stop point, whether they chose there.
        choice: the index of the chosen option, or None after a timeout.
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
        """Replay a trial on a single board. `at_limit` says that no more openings were allowed at its end."""
        states = board.replay_clicks(searched)
        is_stop_point = may_stop(states, stopping)
        if choice is None or at_limit:  # the person passed the earlier stop points, but did not pick the end
            is_stop_point[-1] = False
        (stop_points,) = is_stop_point.nonzero()
        stopped = stop_points == len(searched)  # true only at the moment after the last click
        clicks = np.array(searched[: states.n_boxes - 1], dtype=np.intp)  # the only box left is no decision
        return cls(states, searched, clicks, stop_points, stopped, choice)

    def for_person(self, personal: PersonalParameters) -> "TrialDecisions":
        """Return the same trial, with this person's parameters in its states."""
        return self._replace(states=self.states.for_person(personal))


def may_stop(states: BoardStates, stopping: Stopping) -> Mask:
    """Return for each moment whether the person is free both to choose and to search on."""
    is_ever_free = stopping.may_open(discriminated=True)  # forced stopping always allows only one of the two
    needs_difference = not stopping.may_choose(discriminated=False, all_open=False)
    is_free = (states.n_open < states.n_boxes) & is_ever_free
    if needs_difference:
        is_free &= states.has_found_difference
    return np.asarray(is_free)


def must_stop(states: BoardStates, stopping: Stopping) -> Mask:
    """Return for each moment whether the person can open nothing more."""
    is_forced = not stopping.may_open(discriminated=True)
    return np.asarray((states.has_found_difference & is_forced) | (states.n_open == states.n_boxes))
