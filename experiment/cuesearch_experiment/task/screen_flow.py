"""The screens of a session, from consent to goodbye, without I/O.

`SessionController` has the session's rules. This adds what only the window and the simulator need: which
screen is due, and what a press on it means. Where the session stands is read from the `Session` fold, so a
resumed session runs the same code as a new one. Only what lasts for moments is kept here: timers, and the
pages still to be read.

Whoever drives a course calls `tick` as time passes, `shown` after each refresh, `press` for each click, and
`point` when the pointer moves.
"""

import math
from collections.abc import Callable

from cuesearch_experiment.task import pages
from cuesearch_experiment.task.controller import SessionController
from cuesearch_experiment.task.introduction import IntroductionFlow
from cuesearch_experiment.task.questionnaire import QuestionnaireFlow
from cuesearch_experiment.task.score import VisibleScore
from cuesearch_experiment.task.screens import (
    BlankScreen,
    Button,
    ChooseOption,
    ImportancePage,
    OpenBox,
    ParticipantAction,
    PickAnswer,
    QuestionnairePage,
    RateConfidence,
    RateImportance,
    Screen,
    SetTypedText,
    TextPage,
    TrialScreen,
    TrialStage,
    trials_of_its_kind,
)
from cuesearch_shared.protocol.schema import OpeningMode
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

# Long enough for the service's advice to arrive, and for the second half of a double click to hit nothing.
GAP_SECONDS = 0.5
# A press this soon after the one that brought up a page or the rating scale was not meant for it.
DOUBLE_CLICK_SECONDS = 0.4
TIMEOUT_NOTICE_SECONDS = 1.0


class ScreenFlow:
    """Leads a participant from screen to screen, and passes what they do to its `controller`.

    `clock` gives the seconds since the session started or resumed, and is read once for each input. `record`
    takes each new entry.
    """

    def __init__(
        self,
        session: Session,
        clock: Callable[[], float],
        record: Callable[[ev.Entry], None],
        *,
        resumed: bool = False,
    ) -> None:
        self.session = session
        self.controller = SessionController(session, record)
        self.wake_seconds = math.inf  # when the feedback, the gap or an opening delay ends
        self.hover_due_seconds = math.inf  # when the pointer will have been on a box for long enough
        self._clock = clock
        self._now = clock()  # the time of the input that is being handled
        self._text = session.protocol.text
        self._pages: list[TextPage] = []
        self._preamble = IntroductionFlow(session, self._log)
        self._questionnaire = QuestionnaireFlow(session, self._log)
        self._ticked: tuple[PickAnswer, float] | None = (
            None  # and until when a second press is a double click
        )
        self._hovers = session.protocol.board.opening is OpeningMode.HOVER
        self._pointed: OpenBox | None = None
        self._stage: TrialStage | BlankScreen | None = None  # None while pages are read
        self._opening: OpenBox | None = None
        self._unshown: list[ev.Shown] = []
        self._settled_seconds = 0.0
        self._introduced = 0  # how many trials remained when a block's opening pages were last shown
        if resumed:
            self.controller.resume(self._now)
            if session.latest_trial and self._text.resumed:
                self._pages.append(TextPage(self._text.resumed))
        self._score = VisibleScore(session)
        self._go_on()

    @property
    def screen(self) -> Screen | None:
        """What should be on display now; None once the last page has been left."""
        session, trial = self.session, self.session.latest_trial
        if isinstance(self._stage, BlankScreen):
            return self._stage
        if self._stage is None or trial is None:
            return self._page()
        left = None
        if self._stage is TrialStage.SEARCH and (allowed := trial.block.rules.deadline_seconds):
            left = math.ceil(min(allowed, max(0.0, self.controller.deadline_seconds - self._clock())))
        trials = trials_of_its_kind(session, trial)
        points = self._score.on_display(trial, told=self._stage is TrialStage.FEEDBACK)
        return TrialScreen(trial, self._stage, trials, points, self._opening, left)

    def tick(self) -> None:
        self._keep_time()
        # Only here, when all input has been taken, is it sure that the pointer is still on the box.
        if self._pointed is not None and self._now >= self.hover_due_seconds:
            self.hover_due_seconds = math.inf
            trial, box = self.session.current_trial, self._pointed
            if trial and trial.may_open(box.cue, box.side):  # to rest on a barred box is no click
                self._open(trial, box)

    def mark_shown(self) -> None:
        """The screen has just been refreshed. Deadlines and feedback run from here."""
        self._now, trial = self._clock(), self.session.latest_trial
        if trial is None:
            return
        for event in self._unshown:
            if event.what == "board":
                self.controller.board_shown(self._now)
            else:
                self._log(event)
            if event.what == "feedback":
                least = TIMEOUT_NOTICE_SECONDS if trial.timed_out else 0.0
                self.wake_seconds = self._now + max(trial.block.rules.feedback_seconds, least)
        self._unshown.clear()
        self._leave_finished_search()

    def press(self, target: ParticipantAction) -> None:
        """Where boxes open by hovering, to press one is to point at it."""
        self._keep_time()
        trial = self.session.latest_trial
        if isinstance(target, PickAnswer | Button | RateImportance | SetTypedText):
            is_meant = isinstance(target, SetTypedText) or self._now >= self._settled_seconds
            if self._stage is None and self._page() is not None and is_meant:
                self._press_page(target)
        elif isinstance(target, OpenBox) and self._hovers:
            self.point_at(target)
        elif trial is not None and self.session.ended is None:
            self._press_board(trial, target)

    def point_at(self, box: OpenBox | None) -> None:
        """The pointer is now on this box, or on none. Lying still as a board appears, it opens nothing."""
        if not self._hovers or box == self._pointed:
            return
        self._keep_time()
        if self._stage is not TrialStage.SEARCH or self.session.ended is not None:
            return
        if self.controller.close_cue(self._now):
            self._opening, self.wake_seconds = None, math.inf
            self._unshown = [event for event in self._unshown if event.what != "cue"]
        self._pointed = box
        self.hover_due_seconds = self._now + self.session.protocol.board.hover_seconds if box else math.inf

    def stop(self, reason: str = "") -> None:
        """End the log here, unless it has ended, and show nothing more."""
        self.controller.end(self._clock(), reason)
        self._stage, self._pages, self._unshown = None, [], []
        self.wake_seconds = self.hover_due_seconds = math.inf

    def _log(self, event: ev.Event) -> None:
        self.controller.log(event, self._now)

    def _keep_time(self) -> None:
        self._now = self._clock()
        self.controller.advance(self._now)
        self._leave_finished_search()
        if self._now >= self.wake_seconds:
            self.wake_seconds = math.inf
            if self._stage is TrialStage.FEEDBACK:
                self._pause()
            elif self._opening is not None:
                self._uncover(self._opening)
            else:
                self._after_gap()

    def _page(self) -> TextPage | ImportancePage | QuestionnairePage | None:
        if self._pages:
            return self._pages[0]
        return (self._questionnaire.page or self._preamble.page) if self.session.ended is None else None

    def _press_page(self, target: PickAnswer | Button | RateImportance | SetTypedText) -> None:
        if self._pages:
            if turned := target in self._pages[0].buttons:
                del self._pages[0]
        elif self._questionnaire.page:
            turned = not isinstance(target, RateImportance) and self._press_question(target)
        else:
            turned = not isinstance(target, SetTypedText) and self._preamble.press(target)
        if turned:
            self._settled_seconds = self._now + DOUBLE_CLICK_SECONDS
            self._go_on()

    def _press_question(self, target: PickAnswer | Button | SetTypedText) -> bool:
        """A double click on an answer must not take it back again."""
        if isinstance(target, PickAnswer):
            if self._ticked and self._ticked[0] == target and self._now < self._ticked[1]:
                return False
            self._ticked = target, self._now + DOUBLE_CLICK_SECONDS
        return self._questionnaire.press(target)

    def _go_on(self) -> None:
        """Once there is nothing more to read, take up the session wherever its log stands."""
        session = self.session
        if self._page() is not None or session.ended is not None:
            return
        if session.consent is False:
            self._close()
        elif session.awaits_confidence:
            self._stage = TrialStage.CONFIDENCE
        else:
            self._pause()

    def _pause(self) -> None:
        self._stage, self._opening, self.wake_seconds = BlankScreen(), None, self._now + GAP_SECONDS

    def _after_gap(self) -> None:
        session = self.session
        if session.current_trial is None:
            trial = self.controller.next_trial(self._now)
            if session.unanswered_questions:
                self._stage = None
                return
            if trial is None:
                self._close()
                return
            if self._introduced != len(session.remaining_slots) and (opening := pages.block_pages(session)):
                self._stage, self._pages, self._introduced = None, opening, len(session.remaining_slots)
                return
            self.controller.start_trial(trial, self._now)
        self._stage = TrialStage.SEARCH
        self._unshown.append(ev.Shown(what="board"))

    def _close(self) -> None:
        """The log ends before the closing pages, so it is whole even if nobody presses Finish."""
        session, advice = self.session, self.controller.advice
        if session.protocol.steering.show_strategy and session.consent is not False:
            self._log(ev.StrategyShown(strategy=pages.strategy_to_show(session, advice)))
        self.controller.end(self._now)
        self._stage, self._pages = None, pages.closing_pages(session, advice)

    def _press_board(self, trial: TrialState, target: OpenBox | ChooseOption | RateConfidence) -> None:
        is_searching = self._stage is TrialStage.SEARCH
        is_rating = self._stage is TrialStage.CONFIDENCE and self._now >= self._settled_seconds
        if isinstance(target, OpenBox) and is_searching:
            self._open(trial, target)
        elif isinstance(target, ChooseOption) and is_searching:
            self.controller.choose(target.side, self._now)
            self._leave_finished_search()
        elif isinstance(target, RateConfidence) and is_rating:
            self.controller.rate_confidence(target.level, self._now)
            self._give_feedback(trial)
        else:  # it was aimed at a screen that is no longer there
            self.controller.ignore(target, self._now)

    def _open(self, trial: TrialState, box: OpenBox) -> None:
        if self.controller.open_cue(box, self._now):
            if delay := trial.delay_seconds(box.cue):
                self._opening, self.wake_seconds = box, self._now + delay
            else:
                self._uncover(box)

    def _uncover(self, target: OpenBox) -> None:
        self._opening = None
        self._unshown.append(ev.Shown(what="cue", cue=self.session.protocol.cues[target.cue].name))

    def _leave_finished_search(self) -> None:
        """Go on from the board if a choice or the deadline has just ended its trial."""
        trial = self.session.latest_trial
        if self._stage is not TrialStage.SEARCH or trial is None or not trial.finished:
            return
        self.wake_seconds = math.inf  # a cue that is still opening stays covered
        self._pointed, self.hover_due_seconds = None, math.inf
        if self.session.awaits_confidence:
            self._stage, self._settled_seconds = TrialStage.CONFIDENCE, self._now + DOUBLE_CLICK_SECONDS
        else:
            self._give_feedback(trial)

    def _give_feedback(self, trial: TrialState) -> None:
        if trial.timed_out or (trial.block.rules.feedback and trial.is_correct is not None):
            self._stage = TrialStage.FEEDBACK
            self._unshown.append(ev.Shown(what="feedback"))
        else:
            self._unshown.clear()  # a cue opened in the same frame as the choice is never seen
            self._pause()
