"""What the desk shows, and what each of the assistant's presses does. There is no I/O here."""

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
    """A request to start a new session or, if `session` has an ID, to resume that one."""

    participant: str
    pilot: bool = False
    session: str = ""


@dataclass(frozen=True)
class ChangePayment:
    """A request to store a payment or a take-back for the session with this ID."""

    session: str
    change: AddPayment | TakeBack


@dataclass(frozen=True)
class CloseDesk:
    """A request to close the window."""


type DeskRequest = BeginSession | ChangePayment | CloseDesk
type _ListedSession = UnfinishedSession | FinishedSession


@dataclass(frozen=True)
class _FinishedMessage:
    """The message that a session has finished. The balance is added when shown, since payments may follow."""

    text: str
    participant: str
    session: str
    pay: SessionPay


class DeskController:
    """The state of the desk: the typed ID, the pages in view, the messages, and any open dialog.

    The caller shows `screen`, passes on what the assistant does, and carries out each request that `press`
    returns. It reports the outcome with `show_failure` or `show_session_end`.

    Attributes:
        overview: The sessions to list. The caller keeps this up to date.
        pay: The earnings of the sessions in `logs_in_view`, by session. The caller fills this in.
    """

    def __init__(self, title: str, overview: DeskOverview, *, pilot: bool = False) -> None:
        self.overview = overview
        self.pay: dict[str, SessionPay] = {}
        self._title = title
        self._default_pilot = pilot
        self._pilot = pilot
        self._typed_id: str | None = None  # None while the next free ID is on offer
        self._page_numbers = dict.fromkeys(SessionList, 0)
        self._messages: list[DeskMessage | _FinishedMessage] = []
        self._overlay: DeskDialog | HandOverScreen | None = None  # what covers the main screen
        self._dialog_requests: dict[DeskAction, DeskRequest] = {}  # what each button of the dialog asks for
        self._pinned_unfinished = _resumable_at_this_booth(overview)  # see `_unfinished_entries`

    @property
    def screen(self) -> DeskScreen | DeskDialog | HandOverScreen:
        """What the window should show at present."""
        if self._overlay is not None:
            return self._overlay
        messages = [
            self._message_with_pay(message) if isinstance(message, _FinishedMessage) else message
            for message in self._messages
        ]
        return DeskScreen(
            title=self._title,
            service_message=self._service_message(),
            participant=self._shown_id,
            id_message=self._id_message(),
            may_start=self._may_start(),
            pilot=self._pilot,
            messages=(*messages, *self._notices()),
            lists=tuple(self._list_page(session_list) for session_list in SessionList),
        )

    def logs_in_view(self) -> dict[str, Path]:
        """Return the log of each session on the pages in view, by session. Their `pay` is needed."""
        return {
            entry.session: entry.path
            for session_list in SessionList
            for entry in self._entries_in_view(session_list)
            if entry.path
        }

    def type_id(self, typed: str) -> None:
        """Set the text of the ID field, and turn to that participant's row if they have one."""
        self._typed_id = typed
        self._show_page_with(typed.strip())

    def escape(self) -> None:
        """Cancel the open dialog or, on the main screen, clear the typed ID and the messages."""
        if self._overlay is None:
            self._typed_id = None
            self._messages = []
        else:
            self.press(DeskButton.CANCEL)

    def dismiss_handover(self) -> None:
        """Remove the participant's last page, because the assistant is back."""
        if isinstance(self._overlay, HandOverScreen):
            self._overlay = None

    def press(self, action: DeskAction) -> DeskRequest | None:
        """Handle a press, and return what the caller has to do about it, if anything."""
        if self._overlay is not None:
            return self._answer_dialog(action)
        match action:
            case DeskButton.START:
                return self._start()
            case DeskButton.PILOT:
                self._pilot = not self._pilot
            case DeskButton.CLOSE:
                return CloseDesk()
            case TurnPage(session_list, step):
                self._page_numbers[session_list] = self._page_number(session_list) + step
            case ResumeSession(session):
                return self._resume(session)
            case OpenAccount(session):
                self._open_account(session)
        return None

    def show_failure(self, text: str) -> None:
        self._messages = [DeskMessage(text, MessageTone.BAD)]

    def show_notes(self, notes: Sequence[str]) -> None:
        """Add notes under the message about the session that has just ended."""
        if notes:
            self._messages.append(DeskMessage(" ".join(notes)))

    def show_session_end(
        self, session: Session, failure: str = "", *, transferred_to: str | None = None, attended: bool
    ) -> None:
        """Say what came of a session, and make the desk ready for the next.

        Unless the assistant is known to be there (`attended`), the participant's last page covers the desk.
        """
        participant = session.started.participant
        self._typed_id = None
        self._pilot = self._default_pilot
        self._page_numbers = dict.fromkeys(SessionList, 0)
        self._pinned_unfinished = _resumable_at_this_booth(self.overview)
        self._show_page_with(participant)

        ending = session.ended.ending if session.ended else None
        last_page_text = session.protocol.text.stopped
        message: DeskMessage | _FinishedMessage
        if transferred_to is not None:
            message = DeskMessage(f"The session of {participant} has gone on at {transferred_to}.")
        elif failure:
            message = DeskMessage(f"{participant}: {failure}", MessageTone.BAD)
        elif ending is None or ending.is_resumable:
            message = DeskMessage(
                f"The session of {participant} stopped early. It can be resumed from the list."
            )
        else:
            dismissals = {Ending.DECLINED: "did not consent", Ending.SCREENED_OUT: "was screened out"}
            outcome = dismissals.get(ending, "has finished")
            pay = SessionPay.from_session(session)
            message = _FinishedMessage(f"{participant} {outcome}.", participant, session.started.session, pay)
            last_page_text = pages.closing_pages(session)[-1].text
        self._messages = [message]
        self._overlay = None if attended else HandOverScreen(TextPage(last_page_text, ()))

    def _message_with_pay(self, message: _FinishedMessage) -> DeskMessage:
        """Return the message about a finished session, with what is to be handed over."""
        entry = self._find_entry(message.session)
        annotations = entry.annotations if entry else SessionAnnotations()
        account = DeskAccount(message.participant, message.pay, annotations)
        if not account.earned:
            return DeskMessage(message.text, MessageTone.GOOD)
        if annotations.payments:  # a warning, so that the whole amount is not handed over again
            text = f"{message.text} Pay: {account.earned} in all. {account.describe_balance()}"
            return DeskMessage(text, MessageTone.BAD)
        return DeskMessage(f"{message.text} Pay: {account.earned}", MessageTone.GOOD)

    @property
    def _shown_id(self) -> str:
        """The text of the ID field: what was typed, or else the next free ID."""
        if self._typed_id is not None:
            return self._typed_id
        return self.overview.next_pilot_id if self._pilot else self.overview.next_id

    def _notices(self) -> list[DeskMessage]:
        texts = [self.overview.connection_problem, *self.overview.notices]
        if self.overview.undelivered:
            texts.append(f"Sessions still to be sent to the service: {self.overview.undelivered}")
        return [DeskMessage(text) for text in texts if text]

    def _service_message(self) -> DeskMessage:
        if self.overview.service_reached:
            return DeskMessage("The service is reached", MessageTone.GOOD)
        return DeskMessage("The service is not reached", MessageTone.BAD)

    def _id_message(self) -> DeskMessage:
        """Return what to say about the ID in the field. Its tone is BAD if the ID cannot be used."""
        if not self._shown_id.strip():
            return DeskMessage("Type an ID, or press Esc for the next free one.")
        try:
            participant = normalize_participant_id(self._shown_id)
        except CuesearchError as error:
            return DeskMessage(str(error), MessageTone.BAD)
        if any(entry.participant == participant for entry in self._resumable_now()):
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

    def _may_start(self) -> bool:
        return bool(self._shown_id.strip()) and self._id_message().tone is not MessageTone.BAD

    def _start(self) -> BeginSession | None:
        """Return the request for a new session, or first ask if its ID looks like one that is in use."""
        if not self._may_start():
            return None
        begin = BeginSession(normalize_participant_id(self._shown_id), self._pilot)
        lookalikes = lookalike_ids(begin.participant, self.overview.ids)
        if not lookalikes:
            return begin
        question = f"There is already {listed(lookalikes)}. Is {quoted(begin.participant)} another person?"
        self._open_dialog(DeskDialog(question, "Yes, start", "Go back"), {DeskButton.CONFIRM: begin})
        return None

    def _resume(self, session: str) -> BeginSession | None:
        """Return the request to resume a session, or first ask if it was last at another booth."""
        entry = next((entry for entry in self._resumable_now() if entry.session == session), None)
        if entry is None:
            self.show_failure("That session has just gone on at another booth.")
            return None
        begin = BeginSession(entry.participant, session=session)
        if entry.is_here:
            return begin
        question = (
            f"The session of {entry.participant} was last at {entry.booth or 'another booth'}. "
            "Move it here only if the participant is here, and no longer at work there. If they went on "
            "there while the service was away, open that booth's window first, so that it sends the rest."
        )
        self._open_dialog(DeskDialog(question, "Resume here", "Go back"), {DeskButton.CONFIRM: begin})
        return None

    def _open_account(self, session: str) -> None:
        """Open the dialog in which what is owed can be paid, or the latest payment taken back."""
        entry = self._find_entry(session)
        desk_account = self._desk_account(entry) if entry else None
        if desk_account is None:
            return
        payments = desk_account.account.payments
        requests: dict[DeskAction, DeskRequest] = {}
        if not desk_account.account.is_settled:
            seen_ids = tuple(payment.id for payment in payments)
            payment = AddPayment(desk_account.account.payment_text(desk_account.account.owed), seen_ids)
            requests[DeskButton.CONFIRM] = ChangePayment(session, payment)
        if payments:
            requests[DeskButton.TAKE_BACK] = ChangePayment(session, TakeBack(payments[-1].id))
        self._open_dialog(desk_account.dialog(service_reached=self.overview.service_reached), requests)

    def _open_dialog(self, dialog: DeskDialog, requests: dict[DeskAction, DeskRequest]) -> None:
        self._overlay = dialog
        self._dialog_requests = requests

    def _answer_dialog(self, action: DeskAction) -> DeskRequest | None:
        """Close the dialog if one of its buttons was pressed, and return that button's request."""
        is_dialog_button = action is DeskButton.CANCEL or action in self._dialog_requests
        if not isinstance(self._overlay, DeskDialog) or not is_dialog_button:
            return None
        self._overlay = None
        request = self._dialog_requests.get(action)
        if isinstance(request, ChangePayment):
            self._messages = []  # the message about the pay has been acted on
        return request

    def _show_page_with(self, participant: str) -> None:
        """Turn each list that has a row for this participant to that row's page."""
        for session_list in SessionList:
            ids = [entry.participant for entry in self._list_entries(session_list)]
            if participant in ids:
                self._page_numbers[session_list] = ids.index(participant) // ROWS_PER_PAGE[session_list]

    def _resumable_now(self) -> list[UnfinishedSession]:
        return [entry for entry in self.overview.resumable if not entry.is_running]

    def _unfinished_entries(self) -> list[UnfinishedSession]:
        """Return the list of unfinished sessions, with this booth's first.

        This booth's sessions are pinned: they keep their rows until the next session ends. One that can no
        longer be resumed leaves a placeholder without buttons. So nothing that another booth does can shift
        the buttons of this booth's sessions while the assistant aims at one.
        """
        resumable = {entry.session: entry for entry in self._resumable_now()}
        entries: list[UnfinishedSession] = []
        for pinned in self._pinned_unfinished:
            placeholder = replace(pinned, is_here=False, is_running=True, path=None)
            entries.append(resumable.pop(pinned.session, placeholder))
        return [*entries, *resumable.values()]

    def _find_entry(self, session: str) -> _ListedSession | None:
        """Return a session as the overview has it, and never a placeholder that only keeps its row."""
        entries: list[_ListedSession] = [*self.overview.resumable, *self.overview.finished]
        return next((entry for entry in entries if entry.session == session), None)

    def _desk_account(self, entry: _ListedSession) -> DeskAccount | None:
        """Return a session's account, if its log is at this booth and its protocol has `[pay]`."""
        pay = self.pay.get(entry.session)
        if entry.path is None or pay is None or pay.earnings.pay is None:
            return None
        return DeskAccount(entry.participant, pay, entry.annotations)

    def _list_entries(self, session_list: SessionList) -> Sequence[_ListedSession]:
        """Return all of a list's sessions. One that has ended and can be resumed is listed as unfinished."""
        if session_list is SessionList.UNFINISHED:
            return self._unfinished_entries()
        resumable = {entry.session for entry in self.overview.resumable}
        return [entry for entry in self.overview.finished if entry.session not in resumable]

    def _page_count(self, session_list: SessionList) -> int:
        return max(1, math.ceil(len(self._list_entries(session_list)) / ROWS_PER_PAGE[session_list]))

    def _page_number(self, session_list: SessionList) -> int:
        """Return the number of the page in view, kept within the pages that the list has at present."""
        return max(0, min(self._page_numbers[session_list], self._page_count(session_list) - 1))

    def _entries_in_view(self, session_list: SessionList) -> Sequence[_ListedSession]:
        first = self._page_number(session_list) * ROWS_PER_PAGE[session_list]
        return self._list_entries(session_list)[first : first + ROWS_PER_PAGE[session_list]]

    def _list_page(self, session_list: SessionList) -> ListPage:
        rows = tuple(self._session_row(entry) for entry in self._entries_in_view(session_list))
        return ListPage(session_list, rows, self._page_number(session_list), self._page_count(session_list))

    def _session_row(self, entry: _ListedSession) -> SessionRow:
        desk_account = self._desk_account(entry)
        warning = desk_account.warning() if desk_account else None
        return SessionRow(
            session=entry.session,
            participant=entry.participant,
            details=warning or DeskMessage(_describe_entry(entry)),
            pay=desk_account.earned if desk_account else "",
            paid=desk_account.account.is_settled if desk_account and not desk_account.is_empty else None,
            can_resume=isinstance(entry, UnfinishedSession) and not entry.is_running,
        )


def _resumable_at_this_booth(overview: DeskOverview) -> list[UnfinishedSession]:
    return [entry for entry in overview.resumable if entry.is_here and not entry.is_running]


def _describe_entry(entry: _ListedSession) -> str:
    """Return when a session began and, if it is unfinished, where it is and whether it is a pilot."""
    details = [format_local_time(entry.started_utc)]
    if isinstance(entry, UnfinishedSession):
        if entry.is_running:
            details.append("no longer at this booth")
        elif not entry.is_here:
            details.append(f"at {entry.booth or 'another booth'}")
        if entry.kind is not SessionKind.REAL:
            details.append(entry.kind)
    return " · ".join(details)
