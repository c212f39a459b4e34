"""A simulated participant going through a session's course, on a clock of their own."""

from collections.abc import Callable, Iterator
from random import Random

from cuesearch_experiment.simulation.answers import presses_for
from cuesearch_experiment.simulation.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.simulation.trial_player import Decider
from cuesearch_experiment.task.pages import open_question
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.screen_flow import Course
from cuesearch_experiment.task.screens import (
    Answer,
    Button,
    Choose,
    ImportancePage,
    Open,
    Page,
    QuestionnairePage,
    Rate,
    Stage,
    Target,
    TrialScreen,
    Weigh,
)
from cuesearch_shared.protocol.schema import Protocol, Reveal, Way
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
_SPREAD = 0.3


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
        self._decider = Decider(session, behaviour, self._trials)
        self.course = Course(session, self.clock, record, resumed=resumed)

    def clock(self) -> float:
        """Return the simulated seconds since the session started or resumed."""
        return self._seconds

    def play(self) -> Iterator[float]:
        """Go through the session, pausing at each step with the share of a trial's time that it takes.

        Half of each trial's share comes after the choice, so that advice can arrive before the next trial.
        """
        course, session = self.course, self.course.session
        while (screen := course.screen) is not None:
            course.shown()
            if isinstance(screen, Page):
                self._seconds += _PAGE_SECONDS
                course.press(self._read(screen))
            elif isinstance(screen, QuestionnairePage):
                rng = Random(f"{session.started.seed} {screen.name} response")
                for press in presses_for(session.askings[screen.name].question, session.protocol.text, rng):
                    self._seconds += _CHOICE_SECONDS
                    course.press(press)
            elif isinstance(screen, ImportancePage):
                self._seconds += _CHOICE_SECONDS
                course.press(self._weigh(session.unrated[0]) if session.unrated else Button.NEXT)
            elif isinstance(screen, TrialScreen) and screen.stage is Stage.SEARCH:
                yield from self._search(screen.trial)
                yield 0.5
            elif isinstance(screen, TrialScreen) and screen.stage is Stage.CONFIDENCE:
                self._seconds += _CHOICE_SECONDS
                levels = session.protocol.board.confidence_levels
                course.press(Rate(self._generator(screen.trial, "rating").randint(1, levels)))
            elif session.remaining and len(session.trials) >= self._trials:
                course.stop("the simulation had played its trials")
            else:
                self._wait(0.0, until=course.wake_seconds)

    def _read(self, page: Page) -> Target:
        session = self.course.session
        if page.answers and (question := open_question(session)) is not None:
            return Answer(page.answers.index(session.protocol.questions[question].correct))
        return page.buttons[-1]

    def _weigh(self, cue: int) -> Weigh:
        """Each person has tastes of their own, with as few ties as the scale allows."""
        session = self.course.session
        names, levels = sorted(session.cue_index), session.protocol.board.importance_levels
        Random(f"{session.started.seed} importance").shuffle(names)
        rank = names.index(session.protocol.cues[cue].name)
        return Weigh(cue, 1 + round(rank * (levels - 1) / (len(names) - 1)))

    def _search(self, trial: TrialState) -> Iterator[float]:
        """A resumed trial is thought through again from its start, so that it ends as it would have."""
        course, board = self.course, trial.protocol.board
        reveal, hovers = board.reveal, board.opening is Way.HOVER
        rng = self._generator(trial, "search")
        seen, choice = self._decider.decide(trial, rng)
        clicks: list[Open] = []
        if reveal is not Reveal.OPEN:
            clicks = [Open(cue, trial.item.sides[at] if reveal is Reveal.CELL else None) for at, cue in seen]
        thinking = _CHOICE_SECONDS + (_GLANCE_SECONDS * len(seen) if reveal is Reveal.OPEN else 0.0)
        haste = 1.0
        if deadline := trial.block.rules.deadline_seconds:
            haste = min(1.0, max(0.5, 0.8 * deadline / (_CLICK_SECONDS * len(clicks) + thinking)))
        share = 0.5 / (len(clicks) + 1)
        for click in clicks:
            yield share
            self._wait(haste * _CLICK_SECONDS * rng.lognormvariate(0, _SPREAD))
            if not trial.was_opened(click.cue, click.side or "A") and not trial.finished:
                course.press(click)
            if hovers:
                self._wait(board.hover_seconds)
            self._wait(trial.delay_seconds(click.cue))
            if trial.finished:
                return
            course.shown()
        yield share
        self._wait(haste * thinking * rng.lognormvariate(0, _SPREAD))
        if hovers:
            course.point(None)
            self._wait(haste * _REACH_SECONDS)
        if not trial.finished:
            course.press(Choose(choice))

    def _wait(self, seconds: float, *, until: float = 0.0) -> None:
        self._seconds = min(max(self._seconds + seconds, until), self.course.controller.deadline_seconds)
        self.course.tick()

    def _generator(self, trial: TrialState, purpose: str) -> Random:
        return Random(f"{self.course.session.started.seed} {trial.slot} {purpose}")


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
    first = first_entries(protocol, participant, ev.Kind.SIMULATED, seed, simulated_as=name)
    for entry in first:
        record(entry)
    session, classified = Session.of(first), 0
    player = SimulatedParticipant(session, behaviour, record, trials=trials)
    for _ in player.play():
        if classify is not None and len(session.trials) > classified:
            player.course.controller.advice, classified = classify(session), len(session.trials)
    return session
