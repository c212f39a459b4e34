"""A simulated participant, who goes through a session's screens on a simulated clock."""

from collections.abc import Callable, Iterator
from random import Random

from cuesearch_experiment.simulation.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.simulation.timing import PersonalTiming, TrialEffort, trial_effort
from cuesearch_experiment.simulation.trial_player import InspectedBox, SearchOutcome, TrialPlayer
from cuesearch_experiment.task.pages import next_comprehension_question
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.recall import answer_values
from cuesearch_experiment.task.screen_flow import ScreenFlow
from cuesearch_experiment.task.screens import (
    Button,
    ChooseOption,
    ImportancePage,
    OpenBox,
    ParticipantAction,
    PickAnswer,
    PressStart,
    QuestionnairePage,
    RateConfidence,
    RateImportance,
    RecallPage,
    RecallValue,
    SetTypedText,
    StartScreen,
    TextPage,
    TrialStage,
)
from cuesearch_shared.protocol.schema import OpeningMode, Protocol, Reveal, Side
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.recall_progress import ObjectCue
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.wire.messages import Classified

# The median times of a person at ease, and the standard deviation of their logarithms. The time of a trial
# on an open board comes from `timing`.
_CLICK_SECONDS = 0.7
_CHOICE_SECONDS = 1.0
_PAGE_SECONDS = 8.0
_REACH_SECONDS = 0.3  # from a box to a button
_LOG_TIME_SD = 0.3
_SKIP_PROBABILITY = 0.2  # of an optional question


class SimulatedParticipant:
    """Presses what a person with this behaviour would, and logs plausible times however fast it runs.

    `record` is given each entry for the log. With `trials`, the session is stopped after so many that are
    classified.
    """

    def __init__(
        self,
        session: Session,
        behaviour: Behaviour,
        record: Callable[[ev.Entry], None],
        *,
        trials: int | None = None,
        resumed: bool = False,
    ) -> None:
        self._session = session
        self._seconds = 0.0
        planned = session.planned_classified_trials
        self._n_trials = planned if trials is None else min(trials, planned)
        self._player = TrialPlayer(session, behaviour, self._n_trials)
        self._is_cut_short = trials is not None and trials < planned
        self._timing = PersonalTiming(behaviour.timing, Random(f"{session.started.seed} timing"))
        self.flow = ScreenFlow(session, self.clock, record, resumed=resumed)

    def clock(self) -> float:
        """Return the simulated seconds since the session started or resumed."""
        return self._seconds

    def play(self) -> Iterator[float]:
        """Go through the session, and yield at each step of a trial the share of its time that it takes.

        A caller that keeps to a pace sleeps for that share. Half of each trial's time comes after the choice,
        so that the service's advice can arrive before the next trial.
        """
        flow, session = self.flow, self._session
        # A trial's board is slow to build, and its stage is all that is needed here.
        while (screen := flow.trial_stage or flow.screen) is not None:
            flow.mark_shown()
            if isinstance(screen, TextPage):
                self._seconds += _PAGE_SECONDS
                flow.press(self._respond_to_page(screen))
            elif isinstance(screen, QuestionnairePage):
                for action in self._answer_question(screen):
                    self._seconds += _CHOICE_SECONDS
                    flow.press(action)
            elif isinstance(screen, RecallPage):
                self._seconds += _CHOICE_SECONDS
                flow.press(Button.NEXT if screen.buttons else self._recall_next_value(screen))
            elif isinstance(screen, ImportancePage):
                self._seconds += _CHOICE_SECONDS
                unrated = session.unrated_cues
                flow.press(self._rate_importance(unrated[0]) if unrated else Button.NEXT)
            elif screen is TrialStage.SEARCH:
                has_boxes = self._current_trial().board.reveal.has_boxes
                play_trial = self._click_and_choose if has_boxes else self._look_and_choose
                yield from play_trial(self._current_trial())
                yield 0.5  # the half that comes after the choice
            elif screen is TrialStage.CONFIDENCE:
                self._seconds += _CHOICE_SECONDS
                flow.press(self._rate_confidence(self._current_trial()))
            elif session.remaining_slots and self._has_played_its_trials:
                flow.stop("the simulation had played its trials")
            elif isinstance(screen, StartScreen):
                self._seconds += _CLICK_SECONDS
                flow.press(PressStart())
            else:  # feedback, the blank screen or the fixation cross, which ends by itself
                self._wait(0.0, until=flow.wake_seconds)

    @property
    def _has_played_its_trials(self) -> bool:
        return self._is_cut_short and len(self._session.classified_trials) >= self._n_trials

    def _current_trial(self) -> TrialState:
        """Return the trial that is on the screen."""
        trial = self._session.latest_trial
        assert trial is not None
        return trial

    def _respond_to_page(self, page: TextPage) -> ParticipantAction:
        """Return the right answer to a comprehension question, and on any other page its last button."""
        question = next_comprehension_question(self._session) if page.answers else None
        if question is None:
            return page.buttons[-1]
        return PickAnswer(page.answers.index(self._session.protocol.questions[question].correct))

    def _answer_question(self, page: QuestionnairePage) -> list[ParticipantAction]:
        """Return the actions that give a random valid answer, whatever the strategy, and leave the page."""
        session = self._session
        question = session.scheduled_questions[page.name].question
        rng = Random(f"{session.started.seed} {page.name} response")
        if not question.required and rng.random() < _SKIP_PROBABILITY:
            return [Button.NEXT]
        draft = question.simulate_draft(rng, session.protocol.text)
        actions: list[ParticipantAction] = [PickAnswer(index) for index in sorted(draft.chosen)]
        if draft.typed:
            actions.append(SetTypedText(draft.typed))
        return [*actions, Button.NEXT]

    def _recall_next_value(self, page: RecallPage) -> RecallValue:
        """Return what the person believes of the first cue that they have not answered."""
        recall, memory = self._session.recall, self._player.memory
        assert recall is not None
        assert memory is not None
        cue = next(row.cue for row in page.rows if row.answers[0].state == "enabled")
        value = memory.believed_value(ObjectCue(recall.object_index[page.object.words], cue))
        return RecallValue(cue, answer_values(self._session, recall, cue).index(value))

    def _rate_importance(self, cue: int) -> RateImportance:
        """Return a cue's rating. A person ranks the cues at random, with as few ties as the scale allows."""
        session = self._session
        names = sorted(session.cue_index)
        Random(f"{session.started.seed} importance").shuffle(names)
        rank = names.index(session.protocol.cues[cue].name)
        n_levels = session.protocol.board.importance_levels
        return RateImportance(cue, 1 + round(rank * (n_levels - 1) / (len(names) - 1)))

    def _rate_confidence(self, trial: TrialState) -> RateConfidence:
        """Return the rating of a trial. Its search is played again, since a resume may have come between."""
        effort = self._effort(self._player.search(trial, self._rng_for(trial, "search")))
        ratings = trial.protocol.confidence_ratings
        level = self._timing.draw_confidence(effort, len(ratings), self._rng_for(trial, "rating"))
        return RateConfidence(ratings[level - 1])

    def _choice(self, side: Side) -> ChooseOption:
        """Return the press that chooses an option, which is its key where the protocol names keys."""
        return ChooseOption(side, by_key=bool(self._session.protocol.board.choice_keys))

    def _effort(self, search: SearchOutcome) -> TrialEffort:
        return trial_effort(search.strategy, search.seen, self._player.all_boards)

    def _look_and_choose(self, trial: TrialState) -> Iterator[float]:
        """Choose on an open board, after yielding half of a trial's time."""
        search, choice = self._player.decide(trial, self._rng_for(trial, "search"))
        number = len(self._session.practice_trials) + len(self._session.trials) + 1
        seconds = self._timing.draw_seconds(number, self._effort(search), self._rng_for(trial, "time"))
        yield 0.5
        # People hurry by what they usually need, so a deadline cuts off the items that take them longest.
        self._wait(seconds * _time_factor(trial, self._timing.usual_seconds(number)))
        if not trial.finished:
            self.flow.press(self._choice(choice))

    def _click_and_choose(self, trial: TrialState) -> Iterator[float]:
        """Open boxes and choose, yielding before each action. The yields sum to half of a trial's time.

        A resumed trial is decided again from its start, so that it ends as it would have.
        """
        flow, board = self.flow, trial.board
        opens_by_hover = board.opening is OpeningMode.HOVER
        rng = self._rng_for(trial, "search")
        search, choice = self._player.decide(trial, rng)
        clicks = _clicks_on(search.boxes, trial)
        time_factor = _time_factor(trial, _CLICK_SECONDS * len(clicks) + _CHOICE_SECONDS)
        share_per_action = 0.5 / (len(clicks) + 1)

        for click in clicks:
            yield share_per_action
            self._wait(time_factor * _CLICK_SECONDS * rng.lognormvariate(0, _LOG_TIME_SD))
            if not trial.was_opened(click.cue, click.side or "A") and not trial.finished:
                flow.press(click)
            if opens_by_hover:
                self._wait(board.hover_seconds)
            self._wait(trial.delay_seconds(click.cue))
            if trial.finished:  # it has timed out
                return
            flow.mark_shown()

        yield share_per_action
        self._wait(time_factor * _CHOICE_SECONDS * rng.lognormvariate(0, _LOG_TIME_SD))
        if opens_by_hover:
            flow.point_at(None)
            self._wait(time_factor * _REACH_SECONDS)
        if not trial.finished:
            flow.press(self._choice(choice))

    def _wait(self, seconds: float, *, until: float = 0.0) -> None:
        """Advance the clock by `seconds`, and at least to `until`, but never past a trial's deadline."""
        self._seconds = min(max(self._seconds + seconds, until), self.flow.controller.deadline_seconds)
        self.flow.tick()

    def _rng_for(self, trial: TrialState, purpose: str) -> Random:
        """Return a generator that depends only on the session's seed, the trial's slot and the purpose."""
        return Random(f"{self._session.started.seed} {trial.slot} {purpose}")


def _clicks_on(boxes: list[InspectedBox], trial: TrialState) -> list[OpenBox]:
    """Return the clicks that it takes to inspect these boxes."""
    if trial.board.reveal is Reveal.ROW:
        return [OpenBox(box.cue, None) for box in boxes]
    return [OpenBox(box.cue, trial.item.sides[box.option]) for box in boxes]


def _time_factor(trial: TrialState, seconds_at_ease: float) -> float:
    """Return what a person's times are multiplied by, which is from 0.5 to 1.

    Under a deadline they hurry so as to need only 80% of it, but at most to twice their speed.
    """
    deadline_seconds = trial.block.rules.deadline_seconds
    if not deadline_seconds:
        return 1.0
    return min(1.0, max(0.5, 0.8 * deadline_seconds / seconds_at_ease))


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
    """Play a whole session in memory, and return it.

    Args:
        behaviour: a behaviour, or a name for `behaviour_named`.
        trials: stops the session after so many classified trials.
        classify: is called after each classified trial, and steers the session if the protocol says so.
        record: is given every entry of the log, the first included.
    """
    name = "custom"
    if isinstance(behaviour, str):
        name, behaviour = behaviour, behaviour_named(behaviour)
    entries = first_entries(protocol, participant, ev.SessionKind.SIMULATED, seed, simulated_as=name)
    for entry in entries:
        record(entry)
    session = Session.from_entries(entries)
    player = SimulatedParticipant(session, behaviour, record, trials=trials)
    n_classified = 0
    for _ in player.play():
        if classify is not None and len(session.classified_trials) > n_classified:
            player.flow.controller.advice = classify(session)
            n_classified = len(session.classified_trials)
    return session
