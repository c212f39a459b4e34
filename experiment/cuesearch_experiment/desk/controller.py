"""The course of the assistant's day, without I/O.

Whoever drives it keeps `view` and `pay` up to date, carries out the order that a press returns,
and says what came of it with `failed` or `ended`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_experiment.desk.accounts import DeskAccount, SessionPay, format_local_time
from cuesearch_experiment.desk.roster import DeskOverview, FinishedSession, UnfinishedSession
from cuesearch_experiment.desk.screens import (
    DeskAction,
    DeskButton,
    DeskDialog,
    DeskMessage,
    DeskScreen,
    HandOverScreen,
    ListPage,
    MessageTone,
    OpenAccount,
    ResumeSession,
    SessionList,
    SessionRow,
    TurnPage,
)
from cuesearch_experiment.recording.enrolment import normalize_participant_id
from cuesearch_experiment.task import pages
from cuesearch_experiment.task.screens import TextPage
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.ids import lookalike_ids
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.annotations import AddPayment, SessionAnnotations, TakeBack

ROWS_PER_PAGE = {SessionList.UNFINISHED: 3, SessionList.FINISHED: 4}


@dataclass(frozen=True)
class BeginSession:
    """A new session or, given its `session`, an earlier one."""

    participant: str
    pilot: bool = False
    session: str = ""


@dataclass(frozen=True)
class ChangePayment:
    session: str
    change: AddPayment | TakeBack


@dataclass(frozen=True)
class CloseDesk:
    pass


type DeskRequest = BeginSession | ChangePayment | CloseDesk


@dataclass(frozen=True)
class _FinishedMessage:
    """The news of a finished session. Its balance is worked out when shown, as payments may arrive later."""

    text: str
    participant: str
    session: str
    pay: SessionPay


class DeskController:
    def __init__(self, title: str, overview: DeskOverview, *, pilot: bool = False) -> None:
        self.overview = overview
        self.pay: dict[str, SessionPay] = {}  # by session
        self._title = title
        self._pilot = self._default_pilot = pilot
        self._typed_id: str | None = None  # None while the next free ID is on offer
        self._page_numbers = dict.fromkeys(SessionList, 0)
        self._messages: list[DeskMessage | _FinishedMessage] = []
        self._overlay: DeskDialog | HandOverScreen | None = None
        self._dialog_requests: dict[DeskAction, DeskRequest] = {}  # what each button of the query asks for
        self._pinned_unfinished = _resumable_at_this_booth(overview)

    @property
    def screen(self) -> DeskScreen | DeskDialog | HandOverScreen:
        if self._overlay is not None:
            return self._overlay
        about_id = self._id_message()
        news = [
            self._message_with_pay(each) if isinstance(each, _FinishedMessage) else each
            for each in self._messages
        ]
        return DeskScreen(
            title=self._title,
            service_message=self._service_message(),
            participant=self._participant,
            id_message=about_id,
            may_start=about_id.tone is not MessageTone.BAD and bool(self._participant.strip()),
            pilot=self._pilot,
            messages=(*news, *self._notices()),
            lists=tuple(map(self._list_page, SessionList)),
        )

    def logs_in_view(self) -> dict[str, Path]:
        """By session: those whose pay is wanted."""
        return {
            each.session: each.path
            for shelf in SessionList
            for each in self._entries_in_view(shelf)
            if each.path
        }

    def type_id(self, typed: str) -> None:
        self._typed_id = typed
        self._show_page_with(typed.strip())

    def escape(self) -> None:
        if self._overlay is None:
            self._typed_id, self._messages = None, []
        else:
            self.press(DeskButton.CANCEL)

    def dismiss_handover(self) -> None:
        if isinstance(self._overlay, HandOverScreen):
            self._overlay = None

    def press(self, action: DeskAction) -> DeskRequest | None:
        if self._overlay is not None:
            return self._answer_dialog(action)
        match action:
            case DeskButton.START:
                return self._start()
            case DeskButton.PILOT:
                self._pilot = not self._pilot
            case DeskButton.CLOSE:
                return CloseDesk()
            case TurnPage(shelf, sheets):
                self._page_numbers[shelf] = self._list_page(shelf).number + sheets
            case ResumeSession(session):
                return self._resume(session)
            case OpenAccount(session):
                self._open_account(session)
        return None

    def show_failure(self, text: str) -> None:
        self._messages = [DeskMessage(text, MessageTone.BAD)]

    def show_notes(self, notes: Sequence[str]) -> None:
        """Under the news of the session that has just ended."""
        if notes:
            self._messages.append(DeskMessage(" ".join(notes)))

    def show_session_end(
        self, session: Session, failure: str = "", *, transferred_to: str | None = None, attended: bool
    ) -> None:
        """Unless the assistant is known to be there, the participant keeps their last page."""
        self._typed_id, self._pilot, self._page_numbers = (
            None,
            self._default_pilot,
            dict.fromkeys(SessionList, 0),
        )
        ending = session.ended.ending if session.ended else None
        who = session.started.participant
        self._pinned_unfinished = _resumable_at_this_booth(self.overview)
        self._show_page_with(who)
        page = TextPage(session.protocol.text.stopped, ())
        if transferred_to is not None:
            self._messages = [DeskMessage(f"The session of {who} has gone on at {transferred_to}.")]
        elif failure:
            self._messages = [DeskMessage(f"{who}: {failure}", MessageTone.BAD)]
        elif ending is None or ending.is_resumable:
            self._messages = [
                DeskMessage(f"The session of {who} stopped early. It can be resumed from the list.")
            ]
        else:
            how = "did not consent" if ending is Ending.DECLINED else "has finished"
            self._messages = [
                _FinishedMessage(
                    f"{who} {how}.", who, session.started.session, SessionPay.from_session(session)
                )
            ]
            page = TextPage(pages.closing_pages(session)[-1].text, ())
        self._overlay = None if attended else HandOverScreen(page)

    def _message_with_pay(self, news: _FinishedMessage) -> DeskMessage:
        """Return the news of a finished session, with what is to be handed over."""
        entry = self._find_entry(news.session)
        remarks = entry.annotations if entry else SessionAnnotations()
        account = DeskAccount(news.participant, news.pay, remarks)
        if account.earned and remarks.payments:
            return DeskMessage(
                f"{news.text} Pay: {account.earned} in all. {account.describe_balance()}", MessageTone.BAD
            )
        return DeskMessage(
            f"{news.text} Pay: {account.earned}" if account.earned else news.text, MessageTone.GOOD
        )

    @property
    def _participant(self) -> str:
        if self._typed_id is not None:
            return self._typed_id
        return self.overview.next_pilot_id if self._pilot else self.overview.next_id

    def _notices(self) -> list[DeskMessage]:
        waiting = [f"Sessions still to be sent to the service: {self.overview.undelivered}"]
        notices = [
            self.overview.connection_problem,
            *self.overview.notices,
            *(waiting if self.overview.undelivered else []),
        ]
        return [DeskMessage(words) for words in notices if words]

    def _service_message(self) -> DeskMessage:
        if self.overview.service_reached:
            return DeskMessage("The service is reached", MessageTone.GOOD)
        return DeskMessage("The service is not reached", MessageTone.BAD)

    def _id_message(self) -> DeskMessage:
        if not self._participant.strip():
            return DeskMessage("Type an ID, or press Esc for the next free one.")
        try:
            participant = normalize_participant_id(self._participant)
        except CuesearchError as error:
            return DeskMessage(str(error), MessageTone.BAD)
        if any(each.participant == participant for each in self._resumable()):
            return DeskMessage(
                f"{participant} has an unfinished session. Resume it from the list.", MessageTone.BAD
            )
        if participant in self.overview.ids:
            return DeskMessage(
                f"{participant} has been used. Esc brings back the next free ID.", MessageTone.BAD
            )
        if not self.overview.service_reached:
            return DeskMessage(
                "Sessions are kept here and sent later. Make sure that no other booth has used this ID."
            )
        return DeskMessage("This is the next free ID. Type to change it." if self._typed_id is None else "")

    def _start(self) -> DeskRequest | None:
        if self._id_message().tone is MessageTone.BAD or not self._participant.strip():
            return None
        begin = BeginSession(normalize_participant_id(self._participant), self._pilot)
        if alike := lookalike_ids(begin.participant, self.overview.ids):
            words = f"There is already {listed(alike)}. Is {quoted(begin.participant)} another person?"
            return self._open_dialog(DeskDialog(words, "Yes, start", "Go back"), {DeskButton.CONFIRM: begin})
        return begin

    def _resume(self, session: str) -> DeskRequest | None:
        found = next((each for each in self._resumable() if each.session == session), None)
        if found is None:
            self.show_failure("That session has just gone on at another booth.")
            return None
        begin = BeginSession(found.participant, session=session)
        if found.is_here:
            return begin
        words = (
            f"The session of {found.participant} was last at {found.booth or 'another booth'}. "
            "Move it here only if the participant is here, and no longer at work there. If they went on "
            "there while the service was away, open that booth's window first, so that it sends the rest."
        )
        return self._open_dialog(DeskDialog(words, "Resume here", "Go back"), {DeskButton.CONFIRM: begin})

    def _open_account(self, session: str) -> None:
        entry = self._find_entry(session)
        shown = entry and self._account(entry)
        if not shown:
            return
        payments, orders = shown.account.payments, dict[DeskAction, DeskRequest]()
        if not shown.account.is_settled:
            seen = tuple(payment.id for payment in payments)
            orders[DeskButton.CONFIRM] = ChangePayment(session, AddPayment(shown.owed, seen))
        if payments:
            orders[DeskButton.TAKE_BACK] = ChangePayment(session, TakeBack(payments[-1].id))
        self._open_dialog(shown.dialog(service_reached=self.overview.service_reached), orders)

    def _open_dialog(self, query: DeskDialog, orders: dict[DeskAction, DeskRequest]) -> DeskRequest | None:
        self._overlay, self._dialog_requests = query, orders
        return None

    def _answer_dialog(self, action: DeskAction) -> DeskRequest | None:
        if not isinstance(self._overlay, DeskDialog) or action not in (
            *self._dialog_requests,
            DeskButton.CANCEL,
        ):
            return None
        self._overlay, order = None, self._dialog_requests.get(action)
        if isinstance(order, ChangePayment):
            self._messages = []  # which has been acted on
        return order

    def _show_page_with(self, participant: str) -> None:
        for shelf in SessionList:
            ids = [each.participant for each in self._list_entries(shelf)]
            if participant in ids:
                self._page_numbers[shelf] = ids.index(participant) // ROWS_PER_PAGE[shelf]

    def _resumable(self) -> list[UnfinishedSession]:
        return [each for each in self.overview.resumable if not each.is_running]

    def _unfinished(self) -> list[UnfinishedSession]:
        """Return the rows of unfinished sessions, with this booth's own first.

        Those keep their places until the next session ends, even if one goes on elsewhere. So what other
        booths do never moves a button that acts on this booth's sessions under the pointer.
        """
        resumable = {each.session: each for each in self._resumable()}
        own = [
            resumable.pop(each.session, replace(each, is_here=False, is_running=True, path=None))
            for each in self._pinned_unfinished
        ]
        return [*own, *resumable.values()]

    def _find_entry(self, session: str) -> UnfinishedSession | FinishedSession | None:
        """Return a session as it stands, and never a row that only keeps its place in the list."""
        entries: list[UnfinishedSession | FinishedSession] = [
            *self.overview.resumable,
            *self.overview.finished,
        ]
        return next((each for each in entries if each.session == session), None)

    def _account(self, entry: UnfinishedSession | FinishedSession) -> DeskAccount | None:
        """Return a session's account, if its log is at this booth and its protocol has `[pay]`."""
        pay = self.pay.get(entry.session)
        if entry.path is None or pay is None or pay.earnings.pay is None:
            return None
        return DeskAccount(entry.participant, pay, entry.annotations)

    def _list_entries(self, shelf: SessionList) -> Sequence[UnfinishedSession | FinishedSession]:
        if shelf is SessionList.UNFINISHED:
            return self._unfinished()
        resumable = {each.session for each in self.overview.resumable}
        return [each for each in self.overview.finished if each.session not in resumable]

    def _page_count(self, shelf: SessionList) -> int:
        return max(1, math.ceil(len(self._list_entries(shelf)) / ROWS_PER_PAGE[shelf]))

    def _page_number(self, shelf: SessionList) -> int:
        return max(0, min(self._page_numbers[shelf], self._page_count(shelf) - 1))

    def _entries_in_view(self, shelf: SessionList) -> Sequence[UnfinishedSession | FinishedSession]:
        first = self._page_number(shelf) * ROWS_PER_PAGE[shelf]
        return self._list_entries(shelf)[first : first + ROWS_PER_PAGE[shelf]]

    def _list_page(self, shelf: SessionList) -> ListPage:
        rows = tuple(map(self._row, self._entries_in_view(shelf)))
        return ListPage(shelf, rows, self._page_number(shelf), self._page_count(shelf))

    def _row(self, entry: UnfinishedSession | FinishedSession) -> SessionRow:
        shown = self._account(entry)
        return SessionRow(
            session=entry.session,
            participant=entry.participant,
            details=(shown and shown.warning()) or DeskMessage(_details(entry)),
            pay=shown.earned if shown else "",
            paid=shown.account.is_settled if shown else None,
            can_resume=isinstance(entry, UnfinishedSession) and not entry.is_running,
        )


def _resumable_at_this_booth(view: DeskOverview) -> list[UnfinishedSession]:
    return [each for each in view.resumable if each.is_here and not each.is_running]


def _details(entry: UnfinishedSession | FinishedSession) -> str:
    details = [format_local_time(entry.started_utc)]
    if isinstance(entry, UnfinishedSession):
        if entry.is_running:
            details.append("no longer at this booth")
        elif not entry.is_here:
            details.append(f"at {entry.booth or 'another booth'}")
        if entry.kind is not SessionKind.REAL:
            details.append(entry.kind)
    return " · ".join(details)
