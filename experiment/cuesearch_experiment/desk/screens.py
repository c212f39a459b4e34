"""What the assistant can see and press between sessions. Nothing here has a condition or a strategy."""

from dataclasses import dataclass
from enum import Enum, auto

from cuesearch_experiment.task.screens import TextPage


class DeskButton(Enum):
    START = auto()
    PILOT = auto()
    CLOSE = auto()
    CONFIRM = auto()
    CANCEL = auto()
    TAKE_BACK = auto()


class SessionList(Enum):
    UNFINISHED = auto()
    FINISHED = auto()


@dataclass(frozen=True)
class ResumeSession:
    session: str


@dataclass(frozen=True)
class OpenAccount:
    session: str


@dataclass(frozen=True)
class TurnPage:
    session_list: SessionList
    step: int


type DeskAction = DeskButton | ResumeSession | OpenAccount | TurnPage


class MessageTone(Enum):
    PLAIN = auto()
    GOOD = auto()
    BAD = auto()


@dataclass(frozen=True)
class DeskMessage:
    text: str
    tone: MessageTone = MessageTone.PLAIN


@dataclass(frozen=True)
class SessionRow:
    """One session in a list. `pay` is what it has earned, and is empty where there is none to show.

    `paid` says whether its account is settled, and is None where no payment can be marked.
    """

    session: str
    participant: str
    details: DeskMessage
    pay: str
    paid: bool | None
    can_resume: bool


@dataclass(frozen=True)
class ListPage:
    """The part of a list that is in view. `number` counts from 0."""

    session_list: SessionList
    rows: tuple[SessionRow, ...]
    number: int
    page_count: int


@dataclass(frozen=True)
class DeskScreen:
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
    """A question with the labels of Confirm, Cancel and Take back. An empty label has no button."""

    text: str
    yes: str = ""
    no: str = ""
    take_back: str = ""


@dataclass(frozen=True)
class HandOverScreen:
    """Covers the desk, which has other people's IDs and pay, until the assistant is back."""

    page: TextPage
