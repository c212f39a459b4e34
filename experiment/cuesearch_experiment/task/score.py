"""The score that a participant sees on the board."""

from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState


class VisibleScore:
    """The running score, without the rewards and penalties that no feedback has announced.

    Those would give away whether an answer was right. Practice has a score of its own.
    """

    def __init__(self, session: Session) -> None:
        starting_points = session.protocol.board.starting_points
        self._practice = _RunningTotal(session.practice_trials, starting_points)
        self._main = _RunningTotal(session.trials, starting_points)

    def points_during(self, trial: TrialState, *, is_outcome_known: bool) -> float:
        """Return the score during the session's latest trial."""
        total = self._practice if trial.block.practice else self._main
        return total.points_before(trial) + _known_points(trial, is_outcome_known=is_outcome_known)


class _RunningTotal:
    """The known points of a growing list of finished trials, each of which is added only once."""

    def __init__(self, finished_trials: list[TrialState], starting_points: float) -> None:
        self._finished_trials = finished_trials
        self._points = starting_points
        self._added_count = 0

    def points_before(self, trial: TrialState) -> float:
        """Return the score at the start of a trial, which must not be earlier than the last one asked for."""
        earlier_count = trial.number - 1
        for earlier in self._finished_trials[self._added_count : earlier_count]:
            self._points += _known_points(earlier, is_outcome_known=earlier.block.rules.feedback)
        self._added_count = earlier_count
        return self._points


def _known_points(trial: TrialState, *, is_outcome_known: bool) -> float:
    """Return a trial's points or, while its outcome is not known, only what its openings have cost."""
    return trial.points if is_outcome_known else -trial.spent_points
