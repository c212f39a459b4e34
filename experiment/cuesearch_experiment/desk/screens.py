"""What the assistant can see and press between sessions. Nothing here has a condition or a strategy."""

from dataclasses import dataclass
from enum import Enum, auto

from cuesearch_experiment.task.screens import TextPage


class DeskButton(Enum):
    """The buttons that concern no row of a list."""

    START = auto()  # starts a session with the ID that is shown
    PILOT = auto()  # switches between a real session and a pilot
    CLOSE = auto()  # closes the window
    # The buttons of a dialog.
    CONFIRM = auto()
    CANCEL = auto()
    TAKE_BACK = auto()


class SessionList(Enum):
    """The desk's two lists of sessions."""

    UNFINISHED = auto()
    FINISHED = auto()


@dataclass(frozen=True)
class ResumeSession:
    """A press on a row's button to resume the session with this ID."""

    session: str


@dataclass(frozen=True)
class OpenAccount:
    """A press on a row's button to see or mark the payments of the session with this ID."""

    session: str


@dataclass(frozen=True)
class TurnPage:
    """A press that turns a list by `step` pages, or back if that is negative."""

    session_list: SessionList
    step: int


type DeskAction = DeskButton | ResumeSession | OpenAccount | TurnPage


class MessageTone(Enum):
    """Whether a message is good news, bad news or neither. This decides its colour."""

    PLAIN = auto()
    GOOD = auto()
    BAD = auto()


@dataclass(frozen=True)
class DeskMessage:
    text: str
    tone: MessageTone = MessageTone.PLAIN


@dataclass(frozen=True)
class SessionRow:
    """One session in a list.

    Attributes:
        details: When and where it began, or a warning about its payments.
        pay: What it has earned, or nothing where there is no pay to show.
        paid: Whether its account is settled, or None where no payment can be marked.
    """

    session: str
    participant: str
    details: DeskMessage
    pay: str
    paid: bool | None
    can_resume: bool


@dataclass(frozen=True)
class ListPage:
    """The page of a list that is in view. Its `number` counts from 0."""

    session_list: SessionList
    rows: tuple[SessionRow, ...]
    number: int
    page_count: int


@dataclass(frozen=True)
class DeskScreen:
    """The desk's main screen.

    Attributes:
        service_message: Whether the service is reached.
        participant: The ID in the text field, which was either typed or offered.
        id_message: What is said about that ID, such as that it has been used.
        may_start: Whether a session can start with that ID.
        pilot: Whether it would be a pilot.
        messages: What came of the last session, and then any problems.
        lists: The page in view of each list of sessions.
    """

    title: str
    service_message: DeskMessage
    participant: str
    id_message: DeskMessage
    may_start: bool
    pilot: bool
    messages: tuple[DeskMessage, ...]
    lists: tuple[ListPage, ...]


@dataclass(frozen=True)
class DeskDialog:
    """A question, with labels for CONFIRM, CANCEL and TAKE_BACK. An empty label has no button."""

    text: str
    yes: str = ""
    no: str = ""
    take_back: str = ""


@dataclass(frozen=True)
class HandOverScreen:
    """The participant's last page, which stays until the assistant is back.

    It covers the desk, which shows other people's IDs and pay.
    """

    page: TextPage
