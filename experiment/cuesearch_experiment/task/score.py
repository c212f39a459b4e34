"""The points and other numbers that a participant sees."""

from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState


class VisibleScore:
    """The running score, less the rewards that would give away an answer which feedback has not told."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._counted = {True: 0, False: 0}  # trials, keyed by whether they are practice
        self._points = dict.fromkeys(self._counted, session.protocol.board.starting_points)

    def on_display(self, trial: TrialState, *, told: bool) -> float:
        """The score during the latest trial. Practice has a score of its own."""
        practice = trial.block.practice
        finished = self._session.practice_trials if practice else self._session.trials
        for earlier in finished[self._counted[practice] : trial.number - 1]:
            self._points[practice] += _known_points(earlier, told=earlier.block.rules.feedback)
        self._counted[practice] = trial.number - 1
        return self._points[practice] + _known_points(trial, told=told)


def _known_points(trial: TrialState, *, told: bool) -> float:
    return trial.points if told else -sum(opening.cost for opening in trial.openings)
