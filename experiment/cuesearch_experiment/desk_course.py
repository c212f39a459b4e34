"""The course of the assistant's day, without I/O.

Whoever drives it keeps `view`, `pay` and `marking` up to date, carries out the order that a press returns,
and says what came of it with `failed` or `ended`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cuesearch_experiment import pages
from cuesearch_experiment.desk_screens import (
    Action,
    Browse,
    Command,
    DeskScreen,
    HandOver,
    MarkPaid,
    Message,
    Query,
    Resume,
    Row,
    Sheet,
    Shelf,
    Tone,
)
from cuesearch_experiment.enrolment import participant_id
from cuesearch_experiment.reception import Finished, Listed, Overview
from cuesearch_experiment.screens import Page
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.events import Ending, Kind
from cuesearch_shared.names import twins
from cuesearch_shared.pay import payment
from cuesearch_shared.session import Session

ROWS = {Shelf.UNFINISHED: 3, Shelf.FINISHED: 4}


@dataclass(frozen=True)
class Begin:
    """A new session or, given its `session`, an earlier one."""

    participant: str
    pilot: bool = False
    session: str = ""


@dataclass(frozen=True)
class RecordPay:
    session: str
    paid: bool
    amount: str


@dataclass(frozen=True)
class Close:
    pass


type Order = Begin | RecordPay | Close


def pay_words(session: Session) -> str:
    """As the participant's last page has it."""
    return payment(session).words(session.protocol.text)


class DeskCourse:
    def __init__(self, title: str, view: Overview, *, pilot: bool = False) -> None:
        self.view = view
        self.pay: dict[str, str] = {}  # by session, as it is shown; empty where the protocol has none
        self.marking: dict[str, bool] = {}  # paid or not, by session, until the view has it
        self._title = title
        self._pilot = self._usually_pilot = pilot
        self._typed: str | None = None  # None while the next free ID is on offer
        self._sheets = dict.fromkeys(Shelf, 0)
        self._news: list[Message] = []
        self._cover: Query | HandOver | None = None
        self._to_confirm: Order | None = None

    @property
    def screen(self) -> DeskScreen | Query | HandOver:
        if self._cover is not None:
            return self._cover
        about_id = self._about_id()
        return DeskScreen(
            title=self._title,
            service=self._about_service(),
            participant=self._participant,
            about_id=about_id,
            may_start=about_id.tone is not Tone.BAD and bool(self._participant.strip()),
            pilot=self._pilot,
            messages=(*self._news, *self._notices()),
            lists=tuple(map(self._sheet, Shelf)),
        )

    def logs_in_view(self) -> dict[str, Path]:
        """By session: those whose pay is wanted."""
        return {each.session: each.path for shelf in Shelf for each in self._in_view(shelf) if each.path}

    def enter(self, typed: str) -> None:
        self._typed = typed
        self._turn_to(typed.strip())

    def escape(self) -> None:
        if self._cover is None:
            self._typed, self._news = None, []
        else:
            self.press(Command.CANCEL)

    def uncover(self) -> None:
        if isinstance(self._cover, HandOver):
            self._cover = None

    def press(self, action: Action) -> Order | None:
        if self._cover is not None:
            return self._answer(action)
        match action:
            case Command.START:
                return self._start()
            case Command.PILOT:
                self._pilot = not self._pilot
            case Command.CLOSE:
                return Close()
            case Browse(shelf, sheets):
                self._sheets[shelf] = self._sheet(shelf).number + sheets
            case Resume(session):
                return self._resume(session)
            case MarkPaid(session, paid):
                self._news = [message for message in self._news if message.tone is Tone.BAD]
                self.marking[session] = paid
                return RecordPay(session, paid, self.pay.get(session, ""))
        return None

    def failed(self, words: str) -> None:
        self._news = [Message(words, Tone.BAD)]

    def note(self, notes: Sequence[str]) -> None:
        """Under the news of the session that has just ended."""
        if notes:
            self._news.append(Message(" ".join(notes)))

    def ended(
        self, session: Session, failure: str = "", *, moved_to: str | None = None, attended: bool
    ) -> None:
        """Unless the assistant is known to be there, the participant keeps their last page."""
        self._typed, self._pilot, self._sheets = None, self._usually_pilot, dict.fromkeys(Shelf, 0)
        ending = session.ended.ending if session.ended else None
        who, pay = session.started.participant, pay_words(session)
        self._turn_to(who)
        page = Page(session.protocol.text.stopped, ())
        if moved_to is not None:
            self._news = [Message(f"The session of {who} has gone on at {moved_to}.")]
        elif failure:
            self._news = [Message(f"{who}: {failure}", Tone.BAD)]
        elif ending is None or ending.resumable:
            self._news = [Message(f"The session of {who} stopped early. It can be resumed from the list.")]
        else:
            how = "did not consent" if ending is Ending.DECLINED else "has finished"
            self._news = [Message(f"{who} {how}." + (f" Pay: {pay}" if pay else ""), Tone.GOOD)]
            if earlier := self._paid_before(session):
                words = f"{who} {how}. Pay: {pay} in all. {earlier} was paid before it was resumed."
                self._news = [Message(words, Tone.BAD)]
            page = Page(pages.closing_pages(session)[-1].text, ())
        self._cover = None if attended else HandOver(page)

    def _paid_before(self, session: Session) -> str:
        rows = [each for each in self.view.finished if each.session == session.started.session]
        return next((each.remarks.paid.text or "Something" for each in rows if each.remarks.paid), "")

    @property
    def _participant(self) -> str:
        if self._typed is not None:
            return self._typed
        return self.view.next_pilot_id if self._pilot else self.view.next_id

    def _notices(self) -> list[Message]:
        waiting = [f"Sessions still to be sent to the service: {self.view.undelivered}"]
        notices = [self.view.trouble, *self.view.notices, *(waiting if self.view.undelivered else [])]
        return [Message(words) for words in notices if words]

    def _about_service(self) -> Message:
        if self.view.reached:
            return Message("The service is reached", Tone.GOOD)
        return Message("The service is not reached", Tone.BAD)

    def _about_id(self) -> Message:
        if not self._participant.strip():
            return Message("Type an ID, or press Esc for the next free one.")
        try:
            participant = participant_id(self._participant)
        except CuesearchError as error:
            return Message(str(error), Tone.BAD)
        if any(each.participant == participant for each in self._shelf(Shelf.UNFINISHED)):
            return Message(f"{participant} has an unfinished session. Resume it from the list.", Tone.BAD)
        if participant in self.view.ids:
            return Message(f"{participant} has been used. Esc brings back the next free ID.", Tone.BAD)
        if not self.view.reached:
            return Message(
                "Sessions are kept here and sent later. Make sure that no other booth has used this ID."
            )
        return Message("This is the next free ID. Type to change it." if self._typed is None else "")

    def _start(self) -> Order | None:
        if self._about_id().tone is Tone.BAD or not self._participant.strip():
            return None
        begin = Begin(participant_id(self._participant), self._pilot)
        if alike := twins(begin.participant, self.view.ids):
            words = f"There is already {listed(alike)}. Is {quoted(begin.participant)} another person?"
            return self._ask(Query(words, "Yes, start", "Go back"), begin)
        return begin

    def _resume(self, session: str) -> Order | None:
        found = next((each for each in self._unfinished() if each.session == session), None)
        if found is None:
            self.failed("That session has just gone on at another booth.")
            return None
        begin = Begin(found.participant, session=session)
        if found.is_here:
            return begin
        words = (
            f"The session of {found.participant} was last at {found.booth or 'another booth'}. "
            "Move it here only if the participant is here, and no longer at work there."
        )
        return self._ask(Query(words, "Resume here", "Go back"), begin)

    def _ask(self, query: Query, order: Order) -> Order | None:
        self._cover, self._to_confirm = query, order
        return None

    def _answer(self, action: Action) -> Order | None:
        if not isinstance(self._cover, Query) or action not in (Command.CONFIRM, Command.CANCEL):
            return None
        self._cover = None
        return self._to_confirm if action is Command.CONFIRM else None

    def _turn_to(self, participant: str) -> None:
        for shelf in Shelf:
            ids = [each.participant for each in self._shelf(shelf)]
            if participant in ids:
                self._sheets[shelf] = ids.index(participant) // ROWS[shelf]

    def _unfinished(self) -> list[Listed]:
        return [each for each in self.view.resumable if not each.is_running]

    def _shelf(self, shelf: Shelf) -> Sequence[Listed | Finished]:
        if shelf is Shelf.UNFINISHED:
            return self._unfinished()
        resumable = {each.session for each in self.view.resumable}
        return [each for each in self.view.finished if each.session not in resumable]

    def _sheet_count(self, shelf: Shelf) -> int:
        return max(1, math.ceil(len(self._shelf(shelf)) / ROWS[shelf]))

    def _sheet_number(self, shelf: Shelf) -> int:
        return max(0, min(self._sheets[shelf], self._sheet_count(shelf) - 1))

    def _in_view(self, shelf: Shelf) -> Sequence[Listed | Finished]:
        first = self._sheet_number(shelf) * ROWS[shelf]
        return self._shelf(shelf)[first : first + ROWS[shelf]]

    def _sheet(self, shelf: Shelf) -> Sheet:
        rows = tuple(map(self._row, self._in_view(shelf)))
        return Sheet(shelf, rows, self._sheet_number(shelf), self._sheet_count(shelf))

    def _row(self, each: Listed | Finished) -> Row:
        details = [f"{datetime.fromisoformat(each.started_utc).astimezone():%d %b, %H:%M}"]
        if isinstance(each, Listed):
            details += [] if each.is_here else [f"at {each.booth or 'another booth'}"]
            details += [] if each.kind is Kind.REAL else [each.kind]
        pay, paid = self.pay.get(each.session, "") if each.path else "", each.remarks.paid
        about = Message(" · ".join(details))
        if each.remarks.paid_twice:
            about = Message("Marked as paid in two places", Tone.BAD)
        elif paid and pay and paid.text and not _same_sum(paid.text, pay):  # paid, and then resumed
            about = Message(f"{paid.text} was paid so far", Tone.BAD)
        is_paid = self.marking.get(each.session, paid is not None)
        return Row(each.session, each.participant, about, pay, is_paid if pay else None)


def _same_sum(one: str, other: str) -> bool:
    """The monitor writes a decimal point where the protocol may have a comma."""
    return one.replace(",", ".") == other.replace(",", ".")
