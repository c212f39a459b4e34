"""Which screen of a session is due, from consent to goodbye, and what a press on it means.

The session's rules are in `SessionController`. This module adds what only the window and the simulator need.
Where the session stands is read from the `Session`, so a resumed session runs the same code as a new one.
Only what lasts for moments is kept here: timers, and the pages that are still to be read.
"""

import math
from collections.abc import Callable, Sequence

from cuesearch_experiment.task import pages
from cuesearch_experiment.task.controller import SessionController
from cuesearch_experiment.task.introduction import IntroductionFlow
from cuesearch_experiment.task.questionnaire import QuestionnaireFlow
from cuesearch_experiment.task.recall import RecallFlow
from cuesearch_experiment.task.score import VisibleScore
from cuesearch_experiment.task.screens import (
    BlankScreen,
    BoardAction,
    ChooseOption,
    FixationScreen,
    ImportancePage,
    LeadInScreen,
    OpenBox,
    PageAction,
    ParticipantAction,
    PickAnswer,
    PressStart,
    QuestionnairePage,
    RateConfidence,
    RecallPage,
    Screen,
    SetTypedText,
    StartScreen,
    TextPage,
    TrialScreen,
    TrialStage,
)
from cuesearch_shared.protocol.schema import OpeningMode, TrialRules
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.board_model import BoardPresenter
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

# Long enough for the service's advice to arrive, and for the second half of a double click to hit nothing.
BLANK_SECONDS = 0.5
# A press this soon after the one that brought up a page or the rating scale was not meant for it.
DOUBLE_CLICK_SECONDS = 0.4
TIMEOUT_NOTICE_SECONDS = 1.0


class ScreenFlow:
    """Leads a participant from screen to screen, and passes what they do to its `controller`.

    Call `tick` as time passes, `mark_shown` after each refresh of the screen, `press` for each click, and
    `point_at` when the pointer moves. `clock` gives the seconds since the session started or resumed, and is
    read once for each input. `record` is given each new entry of the log.

    Attributes:
        wake_seconds: when the feedback, the blank screen, the fixation cross or an opening's delay ends.
            Infinite if none lasts.
        pending_shown: what is to be logged at the refresh that first shows it.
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
        self.wake_seconds = math.inf
        self._clock = clock
        self._now = clock()  # the time of the input that is being handled
        self._stage: TrialStage | LeadInScreen | None = None  # None while pages are read
        self._due_trial: ev.TrialStarted | None = None  # to be logged once its board is due
        self._accepts_presses_at = 0.0  # on a page or the rating scale; an earlier one is a double click

        self._queued_pages: list[TextPage] = []
        self._introduction = IntroductionFlow(session, self._log)
        self._questionnaire = QuestionnaireFlow(session, self._log)
        self._recall = RecallFlow(session, self._log)
        self._last_answer: PickAnswer | None = None  # in the questionnaire
        self._last_answer_seconds = 0.0
        # How many trials remained when a block's pages were last shown. It keeps them from showing twice.
        self._slots_left_at_block_pages = 0

        self._presenter = BoardPresenter(session)
        self._score = VisibleScore(session)
        self._hovered_box: OpenBox | None = None
        self._hover_due_seconds = math.inf  # when the pointer will have rested on that box for long enough
        self._delayed_box: OpenBox | None = None  # opened, but its value has not appeared
        self.pending_shown: list[ev.Shown] = []
        self._cached_screen: TrialScreen | None = None
        self._cache_key: object = None

        if resumed:
            self.controller.resume(self._now)
            has_begun = session.latest_trial or (session.recall and session.recall.repeats)
            if has_begun and session.protocol.text.resumed:
                self._queued_pages.append(TextPage(session.protocol.text.resumed))
        self._continue_after_pages()

    @property
    def screen(self) -> Screen | None:
        """The screen that should be on display now, or None once the last page has been left."""
        trial = self.session.latest_trial
        if isinstance(self._stage, BlankScreen | StartScreen | FixationScreen):
            return self._stage
        if self._stage is None or trial is None:
            return self._current_page()
        return self._trial_screen(trial, self._stage)

    @property
    def trial_stage(self) -> TrialStage | None:
        """The stage of the trial on display, if one is. Unlike `screen`, it builds no board."""
        return self._stage if isinstance(self._stage, TrialStage) else None

    def tick(self) -> None:
        """Let time pass. Call it after all waiting input has been passed on."""
        self.advance_clock()
        # Only now is it sure that the pointer is still on the box.
        if self._hovered_box is not None and self._now >= self._hover_due_seconds:
            self._hover_due_seconds = math.inf
            trial, box = self.session.current_trial, self._hovered_box
            if trial and trial.may_open(box.cue, box.side):  # resting on a barred box is not an ignored click
                self._open_box(trial, box)

    def mark_shown(self, shown: Sequence[ev.Shown] | None = None) -> None:
        """Note that the screen has just been refreshed. Whatever lasts a set time is timed from here.

        A browser's page lags behind the flow, so for it `shown` says which of `pending_shown` have appeared.
        """
        self._now = self._clock()
        trial = self.session.latest_trial
        for event in list(self.pending_shown if shown is None else shown):
            self.pending_shown.remove(event)
            if event.what == "board":
                self.controller.board_shown(self._now)
            else:
                self._log(event)
            if event.what == "fixation":
                self.wake_seconds = self._now + self._due_rules.fixation_seconds
            elif event.what == "feedback" and trial is not None:
                shortest_seconds = TIMEOUT_NOTICE_SECONDS if trial.timed_out else 0.0
                self.wake_seconds = self._now + max(trial.block.rules.feedback_seconds, shortest_seconds)
        self._leave_finished_search()

    def press(self, action: ParticipantAction) -> None:
        """Handle a click or a key. Where boxes open by hovering, to press one is to point at it."""
        self.advance_clock()
        trial = self.session.latest_trial
        if isinstance(action, PressStart):
            if isinstance(self._stage, StartScreen):
                self._show_fixation_if_due()
        elif not isinstance(action, OpenBox | ChooseOption | RateConfidence):
            self._press_on_page(action)
        elif isinstance(action, OpenBox) and self._opens_by_hover:
            self.point_at(action)
        elif trial is not None and self.session.ended is None:
            self._press_on_board(trial, action)

    def point_at(self, box: OpenBox | None) -> None:
        """Handle the pointer's move onto a box, or off all boxes.

        A pointer that lies still as a board appears opens nothing.
        """
        trial = self.session.latest_trial
        if trial is None or not self._opens_by_hover or box == self._hovered_box:
            return
        self.advance_clock()
        if self._stage is not TrialStage.SEARCH or self.session.ended is not None:
            return
        if self.controller.close_cue(self._now):
            self._delayed_box = None
            self.wake_seconds = math.inf
            self.pending_shown = [event for event in self.pending_shown if event.what != "cue"]
        self._hovered_box = box
        self._hover_due_seconds = self._now + trial.board.hover_seconds if box else math.inf

    def stop(self, reason: str = "") -> None:
        """End the log here, unless it has ended, and show nothing more."""
        self.controller.end(self._clock(), reason)
        self._stage = None
        self._queued_pages = []
        self.pending_shown = []
        self.wake_seconds = self._hover_due_seconds = math.inf

    @property
    def _opens_by_hover(self) -> bool:
        trial = self.session.latest_trial
        return trial is not None and trial.board.opening is OpeningMode.HOVER

    def advance_clock(self) -> None:
        """Read the clock, and let a deadline or a timer that has run out take effect."""
        self._now = self._clock()
        self.controller.advance(self._now)
        self._leave_finished_search()
        if self._now < self.wake_seconds:
            return
        self.wake_seconds = math.inf
        if self._stage is TrialStage.FEEDBACK:
            self._show_blank_screen()
        elif self._delayed_box is not None:
            self._show_value(self._delayed_box)
        elif isinstance(self._stage, FixationScreen):
            self._show_board()
        else:
            self._leave_blank_screen()

    def _log(self, event: ev.Event) -> None:
        self.controller.log(event, self._now)

    # Pages

    def _current_page(self) -> TextPage | ImportancePage | QuestionnairePage | RecallPage | None:
        if self._queued_pages:
            return self._queued_pages[0]
        if self.session.ended is not None:
            return None
        return self._questionnaire.page or self._introduction.page or self._recall.page

    def _press_on_page(self, action: PageAction) -> None:
        if self._stage is not None or self._current_page() is None:
            return
        if self._now < self._accepts_presses_at and not isinstance(action, SetTypedText):
            return
        if self._queued_pages:
            page_turned = action in self._queued_pages[0].buttons
            if page_turned:
                del self._queued_pages[0]
        elif self._questionnaire.page:
            page_turned = self._press_on_questionnaire(action)
        elif self._introduction.page:
            page_turned = self._introduction.press(action)
        else:
            page_turned = self._recall.press(action)
        if page_turned:
            self._accepts_presses_at = self._now + DOUBLE_CLICK_SECONDS
            self._continue_after_pages()

    def _press_on_questionnaire(self, action: PageAction) -> bool:
        """Return whether the press turned the page. A double click on an answer does not untick it again."""
        if isinstance(action, PickAnswer):
            if action == self._last_answer and self._now < self._last_answer_seconds + DOUBLE_CLICK_SECONDS:
                return False
            self._last_answer = action
            self._last_answer_seconds = self._now
        return self._questionnaire.press(action)

    def _continue_after_pages(self) -> None:
        """If there is nothing more to read, take up the session wherever its log stands."""
        session = self.session
        if self._current_page() is not None or session.ended is not None:
            return
        if session.is_dismissed:
            self._show_closing_pages()
        elif session.awaits_confidence:
            self._stage = TrialStage.CONFIDENCE
        else:
            self._show_blank_screen()

    def _show_closing_pages(self) -> None:
        """End the log first, so that it is whole even if nobody presses Finish."""
        session, advice = self.session, self.controller.advice
        if session.protocol.steering.show_strategy and not session.is_dismissed:
            self._log(ev.StrategyShown(strategy=pages.strategy_to_show(session, advice)))
        self.controller.end(self._now)
        self._stage = None
        self._queued_pages = pages.closing_pages(session, advice)

    # Between trials

    def _show_blank_screen(self) -> None:
        self._stage = BlankScreen()
        self._delayed_box = None
        self.wake_seconds = self._now + BLANK_SECONDS

    def _leave_blank_screen(self) -> None:
        """Go on to what is due: questions, recall, the closing pages, a block's first pages, or a trial."""
        session = self.session
        if session.current_trial is None:  # a resumed session may have one under way
            next_trial = self.controller.next_trial(self._now)
            if session.unanswered_questions or session.awaits_recall:
                self._stage = None  # so that `screen` gives their page
                return
            if next_trial is None:
                self._show_closing_pages()
                return
            slots_left = len(session.remaining_slots)
            has_read_block_pages = slots_left == self._slots_left_at_block_pages
            block_pages = [] if has_read_block_pages else pages.block_pages(session)
            if block_pages:
                self._stage = None
                self._queued_pages = block_pages
                self._slots_left_at_block_pages = slots_left
                return
            self._due_trial = next_trial
        if self._due_rules.start_button:
            self._stage = StartScreen(session.protocol.text.start)
            self.pending_shown.append(ev.Shown(what="start"))
        else:
            self._show_fixation_if_due()

    @property
    def _due_rules(self) -> TrialRules:
        """The rules of the trial whose board comes next: a new one, or one that was interrupted."""
        trial = self._due_trial or self.session.current_trial
        assert trial is not None
        return self.session.block_of(trial.slot).rules

    def _show_fixation_if_due(self) -> None:
        if self._due_rules.fixation_seconds:
            self._stage = FixationScreen()
            self.pending_shown.append(ev.Shown(what="fixation"))
        else:
            self._show_board()

    def _show_board(self) -> None:
        """Start the trial only now, so that a stop before its board does not interrupt it."""
        if self._due_trial is not None:
            self.controller.start_trial(self._due_trial, self._now)
            self._due_trial = None
        self._stage = TrialStage.SEARCH
        self.pending_shown.append(ev.Shown(what="board"))

    # The board

    def _trial_screen(self, trial: TrialState, stage: TrialStage) -> TrialScreen:
        """Return the trial's screen. The window asks every millisecond, so an unchanged one is reused."""
        seconds_left = self._seconds_left(trial) if stage is TrialStage.SEARCH else None
        is_value_delayed = self._delayed_box is not None
        search_state = (len(trial.openings), trial.current_opening, trial.finished, is_value_delayed)
        key = (trial.slot, stage, seconds_left, search_state)
        if self._cached_screen is not None and key == self._cache_key:
            return self._cached_screen

        points = self._score.points_during(trial, is_outcome_known=stage is TrialStage.FEEDBACK)
        board = self._presenter.board(
            trial, points=points, seconds_left=seconds_left, is_value_delayed=is_value_delayed
        )
        if stage is TrialStage.CONFIDENCE:
            board = self._presenter.with_confidence_scale(board)
        elif stage is TrialStage.FEEDBACK:
            board = self._presenter.with_feedback(board, trial)
        self._cached_screen = TrialScreen(trial.slot, stage, len(trial.openings), board)
        self._cache_key = key
        return self._cached_screen

    def _seconds_left(self, trial: TrialState) -> int | None:
        """Return the countdown, or None without a deadline. It stands still until the board has appeared."""
        allowed_seconds = trial.block.rules.deadline_seconds
        if not allowed_seconds:
            return None
        return math.ceil(min(allowed_seconds, self.controller.seconds_left(self._clock())))

    def _press_on_board(self, trial: TrialState, action: BoardAction) -> None:
        is_searching = self._stage is TrialStage.SEARCH
        is_rating = self._stage is TrialStage.CONFIDENCE and self._now >= self._accepts_presses_at
        if isinstance(action, OpenBox) and is_searching:
            self._open_box(trial, action)
        elif isinstance(action, ChooseOption) and is_searching:
            self.controller.choose(action.side, self._now, by_key=action.by_key)
            self._leave_finished_search()
        elif isinstance(action, RateConfidence) and is_rating:
            is_on_scale = action.level in trial.protocol.confidence_ratings  # a page may send any number
            if is_on_scale and self.controller.rate_confidence(action.level, self._now):
                self._show_feedback_if_due(trial)
        else:  # it was aimed at a screen that is no longer there
            self.controller.ignore(action, self._now)

    def _open_box(self, trial: TrialState, box: OpenBox) -> None:
        """Open a box if that is allowed, and show its value at once or after its delay."""
        if not self.controller.open_cue(box, self._now):
            return
        delay_seconds = trial.delay_seconds(box.cue)
        if delay_seconds:
            self._delayed_box = box
            self.wake_seconds = self._now + delay_seconds
        else:
            self._show_value(box)

    def _show_value(self, box: OpenBox) -> None:
        self._delayed_box = None
        self.pending_shown.append(ev.Shown(what="cue", cue=self.session.protocol.cues[box.cue].name))

    def _leave_finished_search(self) -> None:
        """Go on from the search if a choice or the deadline has just ended its trial."""
        trial = self.session.latest_trial
        if self._stage is not TrialStage.SEARCH or trial is None or not trial.finished:
            return
        self.wake_seconds = math.inf  # a box that is still in its delay stays covered
        self._hovered_box = None
        self._hover_due_seconds = math.inf
        if self.session.awaits_confidence:
            self._stage = TrialStage.CONFIDENCE
            self._accepts_presses_at = self._now + DOUBLE_CLICK_SECONDS
        else:
            self._show_feedback_if_due(trial)

    def _show_feedback_if_due(self, trial: TrialState) -> None:
        """Show the feedback or the notice of a timeout. Without either, go on to the blank screen."""
        if trial.timed_out or trial.has_feedback:
            self._stage = TrialStage.FEEDBACK
            self.pending_shown.append(ev.Shown(what="feedback"))
        else:
            self.pending_shown.clear()  # a cue opened in the same frame as the choice is never seen
            self._show_blank_screen()
