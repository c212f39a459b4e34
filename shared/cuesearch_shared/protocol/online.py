"""The section `[online]` of a protocol: how participants arrive from a panel, and how they go back to it.

It is no part of `Protocol`. Whoever has a completion code can claim the pay, so no log may hold one.
"""

from enum import StrEnum
from typing import Annotated, NamedTuple
from urllib.parse import parse_qs, quote, urlsplit

from msgspec import Meta, Struct, field

from cuesearch_shared import limits
from cuesearch_shared.protocol.texts import fill_placeholders

# The parameters of the links that a host issues, which no panel's parameter may share a name with.
PILOT_PARAMETER = "pilot"
DEVICE_PARAMETER = "new_device"
_PROLIFIC_CODE_PARAMETER = "cc"


class Outcome(StrEnum):
    """An ending for which a panel can have a code. Each is a key of `[online]`."""

    COMPLETED = "completed"
    DECLINED = "declined"
    SCREENED_OUT = "screened_out"
    UNSUITABLE_DEVICE = "unsuitable_device"
    STUDY_FULL = "study_full"


class Completion(NamedTuple):
    """What takes a participant back to the panel. Either part may be empty."""

    code: str = ""
    return_address: str = ""


class NoticeTexts(Struct, frozen=True, kw_only=True):
    """What an online participant reads before and after the session, with a field for each key.

    Attributes:
        language: The code of the study's language, by which a screen reader picks its voice.
        title: The title on the browser's tab.
        welcome, begin: The first page, and its button.
        completed, declined, screened_out, study_full: The last page, for each way in which a session can end.
        code, return_link, pseudonym: The lines below that, with the completion code, the way back to the
            panel and the participant's pseudonym.
        unsuitable_device, screen_too_small, needs_pointer: The page for a device that cannot run the study,
            and its two reasons.
        enlarge_window, reconnecting: The messages for a window that is too small, and for a lost connection.
        other_tab, paused, go_on: The pages for a session that is open elsewhere or has paused, and the button
            that goes on with it.
        other_device, bad_link, no_storage, closed, busy, try_again: The pages for someone who cannot get in,
            and the button that tries again.
    """

    language: str = "en"
    title: str = "Study"
    welcome: str = "Welcome. Please take part in one sitting, and stay in this browser until the end."
    begin: str = "Begin"
    completed: str = "You have finished, and your answers are saved."
    declined: str = "You have chosen not to take part."
    screened_out: str = "There are no further tasks or questions."
    unsuitable_device: str = "This study cannot be done on this device."
    screen_too_small: str = "Its screen is too small. Please use a computer or a larger screen."
    needs_pointer: str = "The study needs a mouse or a touchpad."
    enlarge_window: str = "Please make this window larger, or turn your device, so that the whole task fits."
    reconnecting: str = "Waiting for the connection…"
    try_again: str = "Try again"
    study_full: str = "This study is full. Thank you for your interest."
    code: str = "Your code:"
    return_link: str = "Go back to the site that sent you"
    pseudonym: str = "If you write to the researcher, give this participant ID: {participant}"
    other_tab: str = "The study is now open in another tab or window."
    paused: str = "The study has paused, because nothing happened for a while. Your answers are saved."
    go_on: str = "Continue here"
    other_device: str = (
        "This study was begun with your ID in another browser. Please continue there. If you cannot, ask "
        "the researcher for a new link."
    )
    bad_link: str = "This link is incomplete or no longer valid. Please use the link that you were given."
    no_storage: str = (
        "Your browser does not let this page remember your place. Please allow it to store site data, and "
        "load the page again."
    )
    closed: str = "This session cannot go on. Please write to the researcher."
    busy: str = "The study cannot be reached just now. This page will try again by itself."


class Online(Struct, frozen=True, kw_only=True):
    """The settings of `cuesearch host`.

    Attributes:
        id_parameter: The name under which the study's link carries a participant's ID at the panel, such as
            `"PROLIFIC_PID"`. Without it, each browser counts as one person.
        completed, declined, screened_out, unsuitable_device, study_full: What a participant gets for each way
            in which a session can end. Write a completion code, or the web address that takes them back to
            the panel. In an address, `{id}` stands for their ID at the panel.
        return_address: The web address that takes people back after an ending that has a code. In it,
            `{code}` stands for that code.
        places_per_cell: How many people each design cell takes before the study is full. By default there is
            no limit.
        away_minutes: If nothing is heard of a participant for this long, their session is paused and their
            place goes to someone else.
        text: The section `[online.text]`, which has the wording before and after the session.
    """

    id_parameter: str = ""
    completed: str = ""
    declined: str = ""
    screened_out: str = ""
    unsuitable_device: str = ""
    study_full: str = ""
    return_address: str = ""
    places_per_cell: Annotated[int, Meta(ge=1, le=limits.MAX_SESSIONS)] | None = None
    away_minutes: Annotated[float, Meta(gt=0, le=limits.MAX_AWAY_MINUTES)] = 30.0
    text: NoticeTexts = field(default_factory=NoticeTexts)

    @property
    def has_panel(self) -> bool:
        """Whether participants come from a panel, which pays its reward to all who complete the study."""
        return bool(self.id_parameter or self.completed)

    def completion(self, outcome: Outcome, panel_id: str) -> Completion:
        """Return the code and the address for a participant's ending.

        Prolific's addresses hold their code, which is then shown as text too.
        """
        written: str = getattr(self, outcome.value)
        if not written:
            return Completion()
        if is_address(written):
            address = written
            code = parse_qs(urlsplit(written).query).get(_PROLIFIC_CODE_PARAMETER, [""])[0]
        else:
            address, code = self.return_address, written
        escaped = {"id": quote(panel_id, safe=""), "code": quote(code, safe="")}
        return Completion(code, fill_placeholders(address, **escaped))


def is_address(text: str) -> bool:
    """Return whether a setting is a web address, and not a code."""
    return text.lower().startswith(("https://", "http://"))
