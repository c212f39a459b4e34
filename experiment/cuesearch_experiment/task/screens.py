"""What a participant can see and press, with nothing about pixels."""

import math
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.protocol.schema import Side
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState


@dataclass(frozen=True)
class OpenBox:
    """A row's Reveal button or, where `side` is set, one cell. `cue` indexes `Protocol.cues`."""

    cue: int
    side: Side | None = None


@dataclass(frozen=True)
class ChooseOption:
    side: Side


@dataclass(frozen=True)
class RateConfidence:
    level: int


@dataclass(frozen=True)
class RateImportance:
    """One level of a cue's importance."""

    cue: int
    level: int


@dataclass(frozen=True)
class PickAnswer:
    index: int


@dataclass(frozen=True)
class SetTypedText:
    """All that the box for a typed answer should now hold."""

    text: str


class Button(StrEnum):
    """Each is named after its label in `Texts`."""

    NEXT = "next"
    BACK = "back"
    AGREE = "agree"
    DECLINE = "decline"
    FINISH = "finish"


type ParticipantAction = (
    OpenBox | ChooseOption | RateConfidence | RateImportance | PickAnswer | SetTypedText | Button
)


@dataclass(frozen=True)
class TextPage:
    """Text with buttons beneath it, or a question with its answers."""

    text: str
    buttons: tuple[Button, ...] = (Button.NEXT,)
    answers: tuple[str, ...] = ()
    notice: str = ""
    picture: Picture | None = None


@dataclass(frozen=True)
class ImportancePage:
    """`ratings` has each cue's index and its level so far, in the order of the screen."""

    text: str
    ratings: tuple[tuple[int, int | None], ...]


@dataclass(frozen=True, kw_only=True)
class QuestionnairePage:
    """One question, with `choices` to press or else a box that holds what has been `typed`.

    A scale has `scale_labels`, one for each choice and most of them empty. A `long` answer may have several
    lines. `notice` says why Continue did nothing.
    """

    name: str
    text: str
    hint: str
    notice: str
    required: bool
    buttons: tuple[Button, ...]
    choices: tuple[str, ...]
    chosen: frozenset[int]
    allows_several: bool
    scale_labels: tuple[str, ...]
    typed: str | None
    is_multiline: bool


class TrialStage(Enum):
    SEARCH = auto()
    CONFIDENCE = auto()
    FEEDBACK = auto()


@dataclass(frozen=True)
class TrialScreen:
    """The board. `opening` has been paid for and waits out its delay; `trials` is the total for progress."""

    trial: TrialState
    stage: TrialStage
    trials: int
    points: float
    opening: OpenBox | None = None
    seconds_left: int | None = None


@dataclass(frozen=True)
class BlankScreen:
    """The empty screen before each trial."""


type Screen = TextPage | ImportancePage | QuestionnairePage | TrialScreen | BlankScreen


def trials_of_its_kind(session: Session, trial: TrialState) -> int:
    """Practice and main trials are counted apart."""
    practice = len(session.started.plan) - session.planned_trials
    return practice if trial.block.practice else session.planned_trials


def preview_trial(session: Session, slot: int) -> TrialScreen:
    """How a planned trial would look if it came next. The session is not touched."""
    place = session.started.plan[slot].block
    block = session.protocol.blocks[place]
    number = len(session.practice_trials if block.practice else session.trials) + 1
    trial = TrialState(
        session.protocol,
        slot,
        number,
        block,
        session.item_as_shown(slot),
        False,
        0.0,
        session.block_positions[place],
    )
    seconds = math.ceil(block.rules.deadline_seconds) or None
    return TrialScreen(
        trial, TrialStage.SEARCH, trials_of_its_kind(session, trial), session.points, None, seconds
    )
