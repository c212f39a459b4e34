"""The course of a session, from consent to goodbye, without I/O.

Where the session stands is read from the `Session` fold, so a resumed session runs the same code as a new
one. Only what lasts for moments is kept here: timers, and the pages still to be read.

Whoever drives a course calls `tick` as time passes, `shown` after each refresh, `press` for each click, and
`point` when the pointer moves.
"""

import math
from collections.abc import Callable

from cuesearch_experiment import pages, steering
from cuesearch_experiment.plan import software, utc_now
from cuesearch_experiment.preamble import Preamble
from cuesearch_experiment.questionnaire import Questionnaire
from cuesearch_experiment.score import Score
from cuesearch_experiment.screens import (
    Answer,
    Button,
    Choose,
    Gap,
    ImportancePage,
    Open,
    Page,
    QuestionnairePage,
    Rate,
    Screen,
    Stage,
    Target,
    TrialScreen,
    Weigh,
    Write,
    trials_of_its_kind,
)
from cuesearch_shared import events as ev
from cuesearch_shared.protocol import Way
from cuesearch_shared.session import Session
from cuesearch_shared.trial import TrialState
from cuesearch_shared.wire import Classified

# Long enough for the service's advice to arrive, and for the second half of a double click to hit nothing.
GAP_SECONDS = 0.5
# A press this soon after the one that brought up a page or the rating scale was not meant for it.
DOUBLE_CLICK_SECONDS = 0.4
TIMEOUT_NOTICE_SECONDS = 1.0


class Course:
    """`clock` gives the seconds since the session started or resumed; `record` takes each new entry."""

    def __init__(
        self,
        session: Session,
        clock: Callable[[], float],
        record: Callable[[ev.Entry], None],
        *,
        resumed: bool = False,
    ) -> None:
        self.session = session
        self.advice: Classified | None = None  # the latest classification, set by the driver
        self.wake_seconds = math.inf  # when the feedback, the gap or an opening delay ends
        self.deadline_seconds = math.inf
        self.rested_seconds = math.inf  # when the pointer will have been on a box for long enough
        self._clock, self._record = clock, record
        self._text = session.protocol.text
        self._pages: list[Page] = []
        self._preamble = Preamble(session, self.log)
        self._questionnaire = Questionnaire(session, self.log)
        self._ticked: tuple[Answer, float] | None = None  # and until when a second press is a double click
        self._hovers = session.protocol.board.opening is Way.HOVER
        self._pointed: Open | None = None
        self._stage: Stage | Gap | None = None  # None while pages are read
        self._opening: Open | None = None
        self._unshown: list[ev.Shown] = []
        self._settled_seconds = 0.0
        self._introduced = 0  # how many trials remained when a block's opening pages were last shown
        if resumed:
            interrupted = session.current.slot if session.current else None
            self.log(
                ev.SessionResumed(resumed_utc=utc_now(), software=software(), interrupted_slot=interrupted)
            )
            if session.latest and self._text.resumed:
                self._pages.append(Page(self._text.resumed))
        self._score = Score(session)
        self._go_on()

    @property
    def screen(self) -> Screen | None:
        """What should be on display now; None once the last page has been left."""
        session, trial = self.session, self.session.latest
        if isinstance(self._stage, Gap):
            return self._stage
        if self._stage is None or trial is None:
            return self._page()
        left = None
        if self._stage is Stage.SEARCH and (allowed := trial.block.rules.deadline_seconds):
            left = math.ceil(min(allowed, max(0.0, self.deadline_seconds - self._clock())))
        trials = trials_of_its_kind(session, trial)
        points = self._score.on_display(trial, told=self._stage is Stage.FEEDBACK)
        return TrialScreen(trial, self._stage, trials, points, self._opening, left)

    def log(self, event: ev.Event) -> None:
        entry = ev.Entry(number=self.session.entries, seconds=round(self._clock(), 6), event=event)
        self.session.apply(entry)
        self._record(entry)

    def tick(self) -> None:
        self._keep_time()
        # Only here, when all input has been taken, is it sure that the pointer is still on the box.
        if self._pointed is not None and self._clock() >= self.rested_seconds:
            self.rested_seconds = math.inf
            if trial := self.session.current:
                self._press_board(trial, self._pointed)

    def shown(self) -> None:
        """The screen has just been refreshed. Deadlines and feedback run from here."""
        trial = self.session.latest
        if trial is None:
            return
        for event in self._unshown:
            self.log(event)
            rules = trial.block.rules
            if event.what == "board" and rules.deadline_seconds:
                self.deadline_seconds = self._clock() + rules.deadline_seconds
            elif event.what == "feedback":
                least = TIMEOUT_NOTICE_SECONDS if trial.timed_out else 0.0
                self.wake_seconds = self._clock() + max(rules.feedback_seconds, least)
        self._unshown.clear()

    def press(self, target: Target) -> None:
        """Where boxes open by hovering, to press one is to point at it."""
        self._keep_time()
        trial = self.session.latest
        if isinstance(target, Answer | Button | Weigh | Write):
            is_meant = isinstance(target, Write) or self._clock() >= self._settled_seconds
            if self._stage is None and self._page() is not None and is_meant:
                self._press_page(target)
        elif isinstance(target, Open) and self._hovers:
            self.point(target)
        elif trial is not None and self.session.ended is None and not self._press_board(trial, target):
            self.log(ev.ClickIgnored(target=self._name(target)))

    def point(self, box: Open | None) -> None:
        """The pointer is now on this box, or on none. Lying still as a board appears, it opens nothing."""
        if not self._hovers or box == self._pointed:
            return
        self._keep_time()
        trial = self.session.current
        if trial is None or self._stage is not Stage.SEARCH or self.session.ended is not None:
            return
        if trial.may_close():
            self.log(ev.CueClosed())
            self._opening, self.wake_seconds = None, math.inf
            self._unshown = [event for event in self._unshown if event.what != "cue"]
        self._pointed = box
        self.rested_seconds = self._clock() + trial.protocol.board.hover_seconds if box else math.inf

    def stop(self, ending: ev.Ending = ev.Ending.STOPPED, detail: str = "") -> None:
        """End the log here, unless it has ended. A session with nothing left to do counts as completed."""
        session = self.session
        if session.ended is None:
            done = not (
                session.remaining or session.current or session.awaits_confidence or session.unanswered
            )
            if done and ending is ev.Ending.STOPPED:
                ending, detail = ev.Ending.COMPLETED, ""
            self.log(ev.SessionEnded(ending=ending, detail=detail))
        self._stage, self._pages, self._unshown = None, [], []
        self.wake_seconds = self.deadline_seconds = self.rested_seconds = math.inf

    def _keep_time(self) -> None:
        now = self._clock()
        if now >= self.deadline_seconds:
            self.log(ev.TimedOut())
            self._leave_search()
        elif now >= self.wake_seconds:
            self.wake_seconds = math.inf
            if self._stage is Stage.FEEDBACK:
                self._pause()
            elif self._opening is not None:
                self._uncover(self._opening)
            else:
                self._after_gap()

    def _page(self) -> Page | ImportancePage | QuestionnairePage | None:
        if self._pages:
            return self._pages[0]
        return (self._questionnaire.page or self._preamble.page) if self.session.ended is None else None

    def _press_page(self, target: Answer | Button | Weigh | Write) -> None:
        if self._pages:
            if turned := target in self._pages[0].buttons:
                del self._pages[0]
        elif self._questionnaire.page:
            turned = not isinstance(target, Weigh) and self._press_question(target)
        else:
            turned = not isinstance(target, Write) and self._preamble.press(target)
        if turned:
            self._settled_seconds = self._clock() + DOUBLE_CLICK_SECONDS
            self._go_on()

    def _press_question(self, target: Answer | Button | Write) -> bool:
        """A double click on an answer must not take it back again."""
        if isinstance(target, Answer):
            if self._ticked and self._ticked[0] == target and self._clock() < self._ticked[1]:
                return False
            self._ticked = target, self._clock() + DOUBLE_CLICK_SECONDS
        return self._questionnaire.press(target)

    def _go_on(self) -> None:
        """Once there is nothing more to read, take up the session wherever its log stands."""
        session = self.session
        if self._page() is not None or session.ended is not None:
            return
        if session.consent is False:
            self._close(ev.Ending.DECLINED)
        elif session.awaits_confidence:
            self._stage = Stage.CONFIDENCE
        else:
            self._pause()

    def _pause(self) -> None:
        self._stage, self._opening, self.wake_seconds = Gap(), None, self._clock() + GAP_SECONDS

    def _after_gap(self) -> None:
        session = self.session
        if session.current is None:
            if (
                session.remaining
                and not session.sure
                and (sure := steering.sure_enough(session, self.advice))
            ):
                self.log(sure)
            if session.unanswered:
                self._stage = None
                return
            if session.sure or not session.remaining:
                self._close(ev.Ending.SURE if session.sure else ev.Ending.COMPLETED)
                return
            if self._introduced != len(session.remaining) and (opening := pages.block_pages(session)):
                self._stage, self._pages, self._introduced = None, opening, len(session.remaining)
                return
            self.log(steering.next_trial(session, self.advice))
        self._stage = Stage.SEARCH
        self._unshown.append(ev.Shown(what="board"))

    def _close(self, ending: ev.Ending) -> None:
        """The log ends before the closing pages, so it is whole even if nobody presses Finish."""
        session = self.session
        if session.protocol.steering.show_strategy and ending is not ev.Ending.DECLINED:
            self.log(ev.StrategyShown(strategy=pages.strategy_to_show(session, self.advice)))
        self.log(ev.SessionEnded(ending=ending))
        self._stage, self._pages = None, pages.closing_pages(session, self.advice)

    def _press_board(self, trial: TrialState, target: Open | Choose | Rate) -> bool:
        """Whether the press could act."""
        searching = self._stage is Stage.SEARCH and self._opening is None
        if isinstance(target, Open) and searching and trial.may_open(target.cue, target.side):
            self.log(ev.CueOpened(cue=trial.protocol.cues[target.cue].name, side=target.side))
            if delay := trial.delay_seconds(target.cue):
                self._opening, self.wake_seconds = target, self._clock() + delay
            else:
                self._uncover(target)
        elif isinstance(target, Choose) and searching and trial.may_choose():
            self.log(ev.ChoiceMade(choice=target.side))
            self._leave_search()
        elif isinstance(target, Rate) and self._stage is Stage.CONFIDENCE:
            if self._clock() < self._settled_seconds:
                return False
            self.log(ev.ConfidenceRated(level=target.level))
            self._give_feedback(trial)
        else:
            return False
        return True

    def _uncover(self, target: Open) -> None:
        self._opening = None
        self._unshown.append(ev.Shown(what="cue", cue=self.session.protocol.cues[target.cue].name))

    def _leave_search(self) -> None:
        self.wake_seconds = self.deadline_seconds = math.inf  # a cue that is still opening stays covered
        self._pointed, self.rested_seconds = None, math.inf
        if self.session.awaits_confidence:
            self._stage, self._settled_seconds = Stage.CONFIDENCE, self._clock() + DOUBLE_CLICK_SECONDS
        elif self.session.latest is not None:
            self._give_feedback(self.session.latest)

    def _give_feedback(self, trial: TrialState) -> None:
        if trial.timed_out or (trial.block.rules.feedback and trial.right is not None):
            self._stage = Stage.FEEDBACK
            self._unshown.append(ev.Shown(what="feedback"))
        else:
            self._unshown.clear()  # a cue opened in the same frame as the choice is never seen
            self._pause()

    def _name(self, target: Open | Choose | Rate) -> str:
        match target:
            case Open(cue, side):
                return f"open {self.session.protocol.cues[cue].name} {side or ''}".rstrip()
            case Choose(side):
                return f"choose {side}"
            case Rate(level):
                return f"rate {level}"
