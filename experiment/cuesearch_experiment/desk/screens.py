"""What the assistant can see and press between sessions. Nothing here has a condition or a strategy."""

from dataclasses import dataclass
from enum import Enum, auto

from cuesearch_experiment.task.screens import Page


class Command(Enum):
    START = auto()
    PILOT = auto()
    CLOSE = auto()
    CONFIRM = auto()
    CANCEL = auto()
    TAKE_BACK = auto()


class Shelf(Enum):
    UNFINISHED = auto()
    FINISHED = auto()


@dataclass(frozen=True)
class Resume:
    session: str


@dataclass(frozen=True)
class OpenAccount:
    session: str


@dataclass(frozen=True)
class Browse:
    shelf: Shelf
    sheets: int


type Action = Command | Resume | OpenAccount | Browse


class Tone(Enum):
    PLAIN = auto()
    GOOD = auto()
    BAD = auto()


@dataclass(frozen=True)
class Message:
    text: str
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Row:
    """One session in a list. `pay` is what it has earned, and is empty where there is none to show.

    `paid` says whether its account is settled, and is None where no payment can be marked.
    """

    session: str
    participant: str
    details: Message
    pay: str
    paid: bool | None
    can_resume: bool


@dataclass(frozen=True)
class Sheet:
    """The part of a list that is in view. `number` counts from 0."""

    shelf: Shelf
    rows: tuple[Row, ...]
    number: int
    sheets: int


@dataclass(frozen=True)
class DeskScreen:
    title: str
    service: Message
    participant: str
    about_id: Message
    may_start: bool
    pilot: bool
    messages: tuple[Message, ...]
    lists: tuple[Sheet, ...]


@dataclass(frozen=True)
class Query:
    """A question with the labels of Confirm, Cancel and Take back. An empty label has no button."""

    text: str
    yes: str = ""
    no: str = ""
    take_back: str = ""


@dataclass(frozen=True)
class HandOver:
    """Covers the desk, which has other people's IDs and pay, until the assistant is back."""

    page: Page
