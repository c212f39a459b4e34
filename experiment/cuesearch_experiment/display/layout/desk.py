"""The layout of the assistant's screens.

They are designed on a canvas of a fixed size in units, which is centred in the window. Positions and font
sizes in this module are in those units.
"""

from cuesearch_experiment.desk.controller import ROWS_PER_PAGE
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
from cuesearch_experiment.display import styles
from cuesearch_experiment.display.layout.page import page_widgets
from cuesearch_experiment.display.styles import Style
from cuesearch_experiment.display.text.editing import EditableText
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import CheckMark, FocusTextBox, Rect, Widget, unit_pixels
from cuesearch_shared.protocol.texts import Texts

_WIDTH, _HEIGHT = 960, 768
_MESSAGES_TOP, _MESSAGES_HEIGHT = 194.0, 110.0
_LISTS_TOP = 308
_LIST_HEADING_HEIGHT = 44
_ROW_HEIGHT = 46
_MAX_MESSAGES = 3
# A longer message would shrink until none of it could be read.
_MAX_MESSAGE_CHARACTERS = 900
_MAX_MESSAGE_LINES = 14
_CHARACTERS_PER_LINE = 110  # roughly

_BANNER_STYLES = {
    MessageTone.PLAIN: Style(styles.TEXT_COLOUR, styles.FAINT),
    MessageTone.GOOD: styles.GOOD,
    MessageTone.BAD: styles.BAD,
}
_NOTE_STYLES = {MessageTone.PLAIN: styles.QUIET, MessageTone.BAD: Style(styles.BAD.text_colour, bold=True)}
_HEADINGS = {SessionList.UNFINISHED: "Unfinished sessions", SessionList.FINISHED: "Finished at this booth"}


class DeskLayout:
    """Lays out the desk, its dialogs and the hand-over screen, in a window of `size` pixels."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._unit = unit_pixels(size)

    @property
    def id_rect(self) -> Rect:
        """The box in which the participant's ID is typed."""
        return self._rect(150, 84, 330, 60)

    def desk_widgets(self, screen: DeskScreen, typed: EditableText) -> list[Widget]:
        """Return the desk. `typed` goes in the box for the ID."""
        widgets = self._header_widgets(screen) + self._start_widgets(screen, typed)
        widgets += self._message_widgets(screen.messages[:_MAX_MESSAGES])
        top = _LISTS_TOP
        for list_page in screen.lists:
            widgets += self._list_widgets(list_page, top)
            top += _LIST_HEADING_HEIGHT + ROWS_PER_PAGE[list_page.session_list] * _ROW_HEIGHT + 6
        hint = "Shift+Esc stops a session, and brings you back here when it has ended."
        return [*widgets, self._label(self._rect(0, 730, _WIDTH, 32), hint, 15, styles.QUIET)]

    def dialog_widgets(self, dialog: DeskDialog) -> list[Widget]:
        """Return a dialog's text, and a centred row of those of its buttons that have a label."""
        widgets = [Widget(self._rect(70, 60, 820, 520), _shorten(dialog.text), self._pixels(22))]
        labels = {
            DeskButton.TAKE_BACK: dialog.take_back,
            DeskButton.CANCEL: dialog.no,
            DeskButton.CONFIRM: dialog.yes,
        }
        buttons = [button for button, label in labels.items() if label]
        for index, button in enumerate(buttons):
            left = _WIDTH / 2 + 300 * (index - len(buttons) / 2)
            style = styles.PRIMARY if button is DeskButton.CONFIRM else styles.SECONDARY
            widgets.append(self._button(self._rect(left, 600, 300, 64), labels[button], button, style, 20))
        return widgets

    def hand_over_widgets(self, screen: HandOverScreen, typeface: Typeface) -> list[Widget]:
        """Return the last sheet of a session's last page, with a hint for the experimenter at its foot."""
        widgets = page_widgets(screen.page, sheet=-1, text=Texts(), size=self._size, typeface=typeface)
        window_width, window_height = self._size
        footer_height = 96 * self._unit
        footer = Rect.rounded(0, window_height - footer_height, window_width, footer_height)
        hint = Widget(footer, "For the experimenter: Shift+Esc", self._pixels(16), styles.QUIET)
        return [*(widget for widget in widgets if not widget.rect.overlaps(footer)), hint]

    def _header_widgets(self, screen: DeskScreen) -> list[Widget]:
        """Return the title, the state of the service, and the button that closes the booth."""
        service = screen.service_message
        service_rect, service_style = self._rect(510, 16, 290, 48), _BANNER_STYLES[service.tone]
        return [
            self._label(self._rect(0, 16, 500, 48), screen.title, 22, styles.HEADING),
            Widget(service_rect, service.text, self._pixels(16), service_style, margin=self._pixels(4)),
            self._button(self._rect(810, 16, 150, 48), "Close booth", DeskButton.CLOSE),
        ]

    def _start_widgets(self, screen: DeskScreen, typed: EditableText) -> list[Widget]:
        """Return what starts a session: the ID with the note on it, Start, and the switch for a pilot."""
        id_box = Widget(
            self.id_rect, "", self._pixels(24), margin=self._pixels(4), target=FocusTextBox(), typed=typed
        )
        start = self._button(
            self._rect(490, 84, 250, 60), "Start session", DeskButton.START, styles.PRIMARY, 20
        )
        pilot_style = styles.CHOSEN if screen.pilot else styles.SECONDARY
        pilot = self._button(self._rect(750, 84, 210, 60), "Pilot session", DeskButton.PILOT, pilot_style)
        note = screen.id_message
        return [
            self._label(self._rect(0, 84, 150, 60), "Participant ID", 18),
            id_box,
            start if screen.may_start else start.disabled(),
            pilot._replace(mark=CheckMark(square=True, ticked=screen.pilot)),
            self._label(self._rect(150, 144, 810, 48), _shorten(note.text), 15, _NOTE_STYLES[note.tone]),
        ]

    def _message_widgets(self, messages: tuple[DeskMessage, ...]) -> list[Widget]:
        """Return a banner for each message. They share their room in proportion to their lines."""
        line_counts = [
            1 + min(len(message.text), _MAX_MESSAGE_CHARACTERS) // _CHARACTERS_PER_LINE
            for message in messages
        ]
        widgets = []
        top = _MESSAGES_TOP
        for message, line_count in zip(messages, line_counts, strict=True):
            height = min(_MESSAGES_HEIGHT * line_count / sum(line_counts), 36 + 24 * line_count)
            rect, style = self._rect(0, top, _WIDTH, height), _BANNER_STYLES[message.tone]
            widgets.append(
                Widget(rect, _shorten(message.text), self._pixels(18), style, margin=self._pixels(3))
            )
            top += height
        return widgets

    def _list_widgets(self, page: ListPage, top: float) -> list[Widget]:
        """Return one page of a list of sessions, under its heading."""
        heading_rect = self._rect(0, top, 500, _LIST_HEADING_HEIGHT)
        widgets = [self._label(heading_rect, _HEADINGS[page.session_list], 18, styles.HEADING)]
        if page.page_count > 1:
            widgets += self._paging_widgets(page, top)
        rows_top = top + _LIST_HEADING_HEIGHT
        if not page.rows:
            widgets.append(self._label(self._rect(0, rows_top, 500, _ROW_HEIGHT), "None", 16, styles.QUIET))
        for index, row in enumerate(page.rows):
            widgets += self._row_widgets(row, rows_top + index * _ROW_HEIGHT)
        return widgets

    def _paging_widgets(self, page: ListPage, top: float) -> list[Widget]:
        """Return the number of a list's page, and the buttons that turn it."""
        number_rect = self._rect(640, top, 96, _LIST_HEADING_HEIGHT)
        number = self._label(number_rect, f"{page.number + 1} / {page.page_count}", 15, styles.QUIET)
        widgets = [number._replace(align="right")]
        for left, label, step in [(740, "Newer", -1), (850, "Older", 1)]:
            rect = self._rect(left, top, 110, _LIST_HEADING_HEIGHT)
            button = self._button(rect, label, TurnPage(page.session_list, step))
            has_such_page = 0 <= page.number + step < page.page_count
            widgets.append(button if has_such_page else button.disabled())
        return widgets

    def _row_widgets(self, row: SessionRow, top: float) -> list[Widget]:
        """Return one session's row. Where it lacks a button, a blank keeps the row whole."""

        def column(left: float, right: float) -> Rect:
            return self._rect(left, top, right - left, _ROW_HEIGHT - 2)

        margin = self._pixels(12)
        participant = self._label(column(0, 220), row.participant, 18, styles.HEADING)._replace(margin=margin)
        details = self._label(column(220, 510), row.details.text, 15, _NOTE_STYLES[row.details.tone])
        pay = self._label(column(510, 660), row.pay, 18, styles.HEADING)._replace(
            align="right", margin=margin
        )
        paid = Widget(column(660, 830))
        if row.paid is not None:
            label, style = ("Paid", styles.GOOD) if row.paid else ("Mark as paid", styles.SECONDARY)
            paid = self._button(paid.rect, label, OpenAccount(row.session), style, 15)
            paid = paid._replace(mark=CheckMark(square=True, ticked=row.paid), align="start")
        resume = Widget(column(830, _WIDTH))
        if row.can_resume:
            resume = self._button(resume.rect, "Resume", ResumeSession(row.session))
        return [
            widget._replace(background=styles.WHITE) for widget in (participant, details, pay, paid, resume)
        ]

    def _pixels(self, units: float) -> int:
        return round(units * self._unit)

    def _rect(self, left: float, top: float, width: float, height: float) -> Rect:
        """Return a rectangle on the canvas as pixels in the window."""
        unit = self._unit
        canvas_left, canvas_top = (self._size[0] - _WIDTH * unit) / 2, (self._size[1] - _HEIGHT * unit) / 2
        return Rect.rounded(canvas_left + left * unit, canvas_top + top * unit, width * unit, height * unit)

    def _label(self, rect: Rect, text: str, font_units: int, style: Style = styles.PLAIN) -> Widget:
        return Widget(rect, text, self._pixels(font_units), style, "left", margin=self._pixels(4))

    def _button(
        self,
        rect: Rect,
        label: str,
        action: DeskAction,
        style: Style = styles.SECONDARY,
        font_units: int = 16,
    ) -> Widget:
        return Widget(rect, label, self._pixels(font_units), style, margin=self._pixels(4), target=action)


def _shorten(text: str) -> str:
    """Return a message cut to the limits, with an ellipsis if anything was cut."""
    lines = text[:_MAX_MESSAGE_CHARACTERS].split("\n")
    shortened = "\n".join(lines[:_MAX_MESSAGE_LINES])
    return text if shortened == text else f"{shortened}…"
