"""The course of the assistant's day, without I/O.

Whoever drives it keeps `view` and `pay` up to date, carries out the order that a press returns,
and says what came of it with `failed` or `ended`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_experiment.desk.accounts import DeskAccount, SessionPay, local_time
from cuesearch_experiment.desk.roster import Finished, Listed, Overview
from cuesearch_experiment.desk.screens import (
    Action,
    Browse,
    Command,
    DeskScreen,
    HandOver,
    Message,
    OpenAccount,
    Query,
    Resume,
    Row,
    Sheet,
    Shelf,
    Tone,
)
from cuesearch_experiment.recording.enrolment import participant_id
from cuesearch_experiment.task import pages
from cuesearch_experiment.task.screens import Page
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.ids import twins
from cuesearch_shared.session.events import Ending, Kind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.annotations import AddPayment, Remarks, TakeBack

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
    change: AddPayment | TakeBack


@dataclass(frozen=True)
class Close:
    pass


type Order = Begin | RecordPay | Close


@dataclass(frozen=True)
class _PayNews:
    """The news of a finished session. Its balance is worked out when shown, as payments may arrive later."""

    words: str
    participant: str
    session: str
    pay: SessionPay


class DeskCourse:
    def __init__(self, title: str, view: Overview, *, pilot: bool = False) -> None:
        self.view = view
        self.pay: dict[str, SessionPay] = {}  # by session
        self._title = title
        self._pilot = self._usually_pilot = pilot
        self._typed: str | None = None  # None while the next free ID is on offer
        self._sheets = dict.fromkeys(Shelf, 0)
        self._news: list[Message | _PayNews] = []
        self._cover: Query | HandOver | None = None
        self._orders: dict[Action, Order] = {}  # what each button of the query asks for
        self._own_unfinished = _own_unfinished(view)

    @property
    def screen(self) -> DeskScreen | Query | HandOver:
        if self._cover is not None:
            return self._cover
        about_id = self._about_id()
        news = [self._with_pay(each) if isinstance(each, _PayNews) else each for each in self._news]
        return DeskScreen(
            title=self._title,
            service=self._about_service(),
            participant=self._participant,
            about_id=about_id,
            may_start=about_id.tone is not Tone.BAD and bool(self._participant.strip()),
            pilot=self._pilot,
            messages=(*news, *self._notices()),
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
            case OpenAccount(session):
                self._open_account(session)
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
        who = session.started.participant
        self._own_unfinished = _own_unfinished(self.view)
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
            self._news = [_PayNews(f"{who} {how}.", who, session.started.session, SessionPay.of(session))]
            page = Page(pages.closing_pages(session)[-1].text, ())
        self._cover = None if attended else HandOver(page)

    def _with_pay(self, news: _PayNews) -> Message:
        """Return the news of a finished session, with what is to be handed over."""
        entry = self._entry(news.session)
        remarks = entry.remarks if entry else Remarks()
        account = DeskAccount(news.participant, news.pay, remarks)
        if account.earned and remarks.payments:
            return Message(f"{news.words} Pay: {account.earned} in all. {account.balance()}", Tone.BAD)
        return Message(f"{news.words} Pay: {account.earned}" if account.earned else news.words, Tone.GOOD)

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
        if any(each.participant == participant for each in self._resumable()):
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
            return self._ask(Query(words, "Yes, start", "Go back"), {Command.CONFIRM: begin})
        return begin

    def _resume(self, session: str) -> Order | None:
        found = next((each for each in self._resumable() if each.session == session), None)
        if found is None:
            self.failed("That session has just gone on at another booth.")
            return None
        begin = Begin(found.participant, session=session)
        if found.is_here:
            return begin
        words = (
            f"The session of {found.participant} was last at {found.booth or 'another booth'}. "
            "Move it here only if the participant is here, and no longer at work there. If they went on "
            "there while the service was away, open that booth's window first, so that it sends the rest."
        )
        return self._ask(Query(words, "Resume here", "Go back"), {Command.CONFIRM: begin})

    def _open_account(self, session: str) -> None:
        entry = self._entry(session)
        shown = entry and self._account(entry)
        if not shown:
            return
        payments, orders = shown.account.payments, dict[Action, Order]()
        if not shown.account.is_settled:
            seen = tuple(payment.id for payment in payments)
            orders[Command.CONFIRM] = RecordPay(session, AddPayment(shown.owed, seen))
        if payments:
            orders[Command.TAKE_BACK] = RecordPay(session, TakeBack(payments[-1].id))
        self._ask(shown.query(service_reached=self.view.reached), orders)

    def _ask(self, query: Query, orders: dict[Action, Order]) -> Order | None:
        self._cover, self._orders = query, orders
        return None

    def _answer(self, action: Action) -> Order | None:
        if not isinstance(self._cover, Query) or action not in (*self._orders, Command.CANCEL):
            return None
        self._cover, order = None, self._orders.get(action)
        if isinstance(order, RecordPay):
            self._news = []  # which has been acted on
        return order

    def _turn_to(self, participant: str) -> None:
        for shelf in Shelf:
            ids = [each.participant for each in self._shelf(shelf)]
            if participant in ids:
                self._sheets[shelf] = ids.index(participant) // ROWS[shelf]

    def _resumable(self) -> list[Listed]:
        return [each for each in self.view.resumable if not each.is_running]

    def _unfinished(self) -> list[Listed]:
        """Return the rows of unfinished sessions, with this booth's own first.

        Those keep their places until the next session ends, even if one goes on elsewhere. So what other
        booths do never moves a button that acts on this booth's sessions under the pointer.
        """
        resumable = {each.session: each for each in self._resumable()}
        own = [
            resumable.pop(each.session, replace(each, is_here=False, is_running=True, path=None))
            for each in self._own_unfinished
        ]
        return [*own, *resumable.values()]

    def _entry(self, session: str) -> Listed | Finished | None:
        """Return a session as it stands, and never a row that only keeps its place in the list."""
        entries: list[Listed | Finished] = [*self.view.resumable, *self.view.finished]
        return next((each for each in entries if each.session == session), None)

    def _account(self, entry: Listed | Finished) -> DeskAccount | None:
        """Return a session's account, if its log is at this booth and its protocol has `[pay]`."""
        pay = self.pay.get(entry.session)
        if entry.path is None or pay is None or pay.earnings.pay is None:
            return None
        return DeskAccount(entry.participant, pay, entry.remarks)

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

    def _row(self, entry: Listed | Finished) -> Row:
        shown = self._account(entry)
        return Row(
            session=entry.session,
            participant=entry.participant,
            details=(shown and shown.warning()) or Message(_details(entry)),
            pay=shown.earned if shown else "",
            paid=shown.account.is_settled if shown else None,
            can_resume=isinstance(entry, Listed) and not entry.is_running,
        )


def _own_unfinished(view: Overview) -> list[Listed]:
    return [each for each in view.resumable if each.is_here and not each.is_running]


def _details(entry: Listed | Finished) -> str:
    details = [local_time(entry.started_utc)]
    if isinstance(entry, Listed):
        if entry.is_running:
            details.append("no longer at this booth")
        elif not entry.is_here:
            details.append(f"at {entry.booth or 'another booth'}")
        if entry.kind is not Kind.REAL:
            details.append(entry.kind)
    return " · ".join(details)
