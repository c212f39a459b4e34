"""A simulated participant going through a session's course, on a clock of their own."""

from collections.abc import Callable, Iterator
from random import Random

from cuesearch_experiment.simulation.answers import presses_for
from cuesearch_experiment.simulation.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.simulation.trial_player import TrialPlayer
from cuesearch_experiment.task.pages import next_comprehension_question
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.screen_flow import ScreenFlow
from cuesearch_experiment.task.screens import (
    Button,
    ChooseOption,
    ImportancePage,
    OpenBox,
    ParticipantAction,
    PickAnswer,
    QuestionnairePage,
    RateConfidence,
    RateImportance,
    TextPage,
    TrialScreen,
    TrialStage,
)
from cuesearch_shared.protocol.schema import OpeningMode, Protocol, Reveal
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.wire.messages import Classified

# Median times of a person at ease, and the spread of their logarithms.
_CLICK_SECONDS = 0.7
_GLANCE_SECONDS = 0.35
_CHOICE_SECONDS = 1.0
_PAGE_SECONDS = 8.0
_REACH_SECONDS = 0.3  # from a box to a button
_LOG_TIME_SD = 0.3


class SimulatedParticipant:
    """Logs plausible times however fast the simulation runs. `trials` stops after that many main trials."""

    def __init__(
        self,
        session: Session,
        behaviour: Behaviour,
        record: Callable[[ev.Entry], None],
        *,
        trials: int | None = None,
        resumed: bool = False,
    ) -> None:
        self._seconds = 0.0
        self._trials = session.planned_trials if trials is None else min(trials, session.planned_trials)
        self._player = TrialPlayer(session, behaviour, self._trials)
        self.flow = ScreenFlow(session, self.clock, record, resumed=resumed)

    def clock(self) -> float:
        """Return the simulated seconds since the session started or resumed."""
        return self._seconds

    def play(self) -> Iterator[float]:
        """Go through the session, pausing at each step with the share of a trial's time that it takes.

        Half of each trial's share comes after the choice, so that advice can arrive before the next trial.
        """
        course, session = self.flow, self.flow.session
        while (screen := course.screen) is not None:
            course.mark_shown()
            if isinstance(screen, TextPage):
                self._seconds += _PAGE_SECONDS
                course.press(self._respond_to_page(screen))
            elif isinstance(screen, QuestionnairePage):
                rng = Random(f"{session.started.seed} {screen.name} response")
                for press in presses_for(
                    session.scheduled_questions[screen.name].question, session.protocol.text, rng
                ):
                    self._seconds += _CHOICE_SECONDS
                    course.press(press)
            elif isinstance(screen, ImportancePage):
                self._seconds += _CHOICE_SECONDS
                course.press(
                    self._rate_importance(session.unrated_cues[0]) if session.unrated_cues else Button.NEXT
                )
            elif isinstance(screen, TrialScreen) and screen.stage is TrialStage.SEARCH:
                yield from self._search(self._current_trial())
                yield 0.5
            elif isinstance(screen, TrialScreen) and screen.stage is TrialStage.CONFIDENCE:
                self._seconds += _CHOICE_SECONDS
                levels = session.protocol.board.confidence_levels
                course.press(
                    RateConfidence(self._generator(self._current_trial(), "rating").randint(1, levels))
                )
            elif session.remaining_slots and len(session.trials) >= self._trials:
                course.stop("the simulation had played its trials")
            else:
                self._wait(0.0, until=course.wake_seconds)

    def _current_trial(self) -> TrialState:
        """Return the trial that is on the screen."""
        trial = self.flow.session.latest_trial
        assert trial is not None
        return trial

    def _respond_to_page(self, page: TextPage) -> ParticipantAction:
        session = self.flow.session
        if page.answers and (question := next_comprehension_question(session)) is not None:
            return PickAnswer(page.answers.index(session.protocol.questions[question].correct))
        return page.buttons[-1]

    def _rate_importance(self, cue: int) -> RateImportance:
        """Each person has tastes of their own, with as few ties as the scale allows."""
        session = self.flow.session
        names, levels = sorted(session.cue_index), session.protocol.board.importance_levels
        Random(f"{session.started.seed} importance").shuffle(names)
        rank = names.index(session.protocol.cues[cue].name)
        return RateImportance(cue, 1 + round(rank * (levels - 1) / (len(names) - 1)))

    def _search(self, trial: TrialState) -> Iterator[float]:
        """A resumed trial is thought through again from its start, so that it ends as it would have."""
        course, board = self.flow, trial.protocol.board
        reveal, hovers = board.reveal, board.opening is OpeningMode.HOVER
        rng = self._generator(trial, "search")
        seen, choice = self._player.decide(trial, rng)
        clicks: list[OpenBox] = []
        if reveal is not Reveal.OPEN:
            clicks = [
                OpenBox(cue, trial.item.sides[at] if reveal is Reveal.CELL else None) for at, cue in seen
            ]
        thinking = _CHOICE_SECONDS + (_GLANCE_SECONDS * len(seen) if reveal is Reveal.OPEN else 0.0)
        haste = 1.0
        if deadline := trial.block.rules.deadline_seconds:
            haste = min(1.0, max(0.5, 0.8 * deadline / (_CLICK_SECONDS * len(clicks) + thinking)))
        share = 0.5 / (len(clicks) + 1)
        for click in clicks:
            yield share
            self._wait(haste * _CLICK_SECONDS * rng.lognormvariate(0, _LOG_TIME_SD))
            if not trial.was_opened(click.cue, click.side or "A") and not trial.finished:
                course.press(click)
            if hovers:
                self._wait(board.hover_seconds)
            self._wait(trial.delay_seconds(click.cue))
            if trial.finished:
                return
            course.mark_shown()
        yield share
        self._wait(haste * thinking * rng.lognormvariate(0, _LOG_TIME_SD))
        if hovers:
            course.point_at(None)
            self._wait(haste * _REACH_SECONDS)
        if not trial.finished:
            course.press(ChooseOption(choice))

    def _wait(self, seconds: float, *, until: float = 0.0) -> None:
        self._seconds = min(max(self._seconds + seconds, until), self.flow.controller.deadline_seconds)
        self.flow.tick()

    def _generator(self, trial: TrialState, purpose: str) -> Random:
        return Random(f"{self.flow.session.started.seed} {trial.slot} {purpose}")


def simulate_session(
    protocol: Protocol,
    behaviour: Behaviour | str,
    seed: int,
    *,
    trials: int | None = None,
    classify: Callable[[Session], Classified] | None = None,
    participant: str = "simulated",
    record: Callable[[ev.Entry], None] = lambda entry: None,
) -> Session:
    """A whole session in memory. `behaviour` may be a name.

    `classify` is called after each main trial, and steers the session where the protocol asks for that.
    `record` is given every entry of the log, the first included.
    """
    name = behaviour if isinstance(behaviour, str) else "custom"
    behaviour = behaviour_named(behaviour) if isinstance(behaviour, str) else behaviour
    first = first_entries(protocol, participant, ev.SessionKind.SIMULATED, seed, simulated_as=name)
    for entry in first:
        record(entry)
    session, classified = Session.from_entries(first), 0
    player = SimulatedParticipant(session, behaviour, record, trials=trials)
    for _ in player.play():
        if classify is not None and len(session.trials) > classified:
            player.flow.controller.advice, classified = classify(session), len(session.trials)
    return session
