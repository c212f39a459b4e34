"""Where the parts of the assistant's screens go."""

from cuesearch_experiment.desk.controller import ROWS_PER_PAGE
from cuesearch_experiment.desk.screens import (
    DeskAction,
    DeskButton,
    DeskDialog,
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
from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.layout.page import page_widgets
from cuesearch_experiment.display.text.editing import EditableText
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import CheckMark, FocusTextBox, Rect, Style, Widget
from cuesearch_shared.protocol.texts import Texts

_WIDTH, _HEIGHT, _ROW = 960, 768, 46  # in units
_MOST_MESSAGES = 3
_MOST_CHARACTERS = 900  # of a message, which would otherwise shrink until none of it could be read
_MOST_LINES = 14
_LOOKS = {
    MessageTone.PLAIN: Style(widgets.TEXT_COLOUR, widgets.FAINT),
    MessageTone.GOOD: widgets.GOOD,
    MessageTone.BAD: widgets.BAD,
}
_INKS = {MessageTone.PLAIN: widgets.QUIET, MessageTone.BAD: Style(widgets.BAD.text_colour, bold=True)}
_HEADINGS = {SessionList.UNFINISHED: "Unfinished sessions", SessionList.FINISHED: "Finished at this booth"}


class DeskLayout:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._u = size, widgets.unit_pixels(size)

    @property
    def id_rect(self) -> Rect:
        return self._box(150, 84, 330, 60)

    def desk_widgets(self, screen: DeskScreen, typed: EditableText) -> list[Widget]:
        about, u = screen.id_message, self._u
        start = self._button(
            self._box(490, 84, 250, 60), "Start session", DeskButton.START, widgets.PRIMARY, 20
        )
        pilot = self._button(self._box(750, 84, 210, 60), "Pilot session", DeskButton.PILOT)
        pieces = [
            self._words(self._box(0, 16, 500, 48), screen.title, 22, widgets.HEADING),
            Widget(
                self._box(510, 16, 290, 48),
                screen.service_message.text,
                round(16 * u),
                _LOOKS[screen.service_message.tone],
                margin=round(4 * u),
            ),
            self._button(self._box(810, 16, 150, 48), "Close booth", DeskButton.CLOSE),
            self._words(self._box(0, 84, 150, 60), "Participant ID", 18),
            Widget(self.id_rect, "", round(24 * u), margin=round(4 * u), target=FocusTextBox(), typed=typed),
            start if screen.may_start else start._replace(style=widgets.DISABLED, target=None),
            pilot._replace(
                style=widgets.CHOSEN if screen.pilot else pilot.style, mark=CheckMark(True, screen.pilot)
            ),
            self._words(self._box(150, 144, 810, 48), _cut(about.text), 15, _INKS[about.tone]),
        ]
        messages = screen.messages[:_MOST_MESSAGES]
        room, weights = 110.0, [1 + min(len(each.text), _MOST_CHARACTERS) // 110 for each in messages]
        top = 194.0
        for message, weight in zip(messages, weights, strict=True):
            height = min(room * weight / sum(weights), 36 + 24 * weight)
            box, look = self._box(0, top, _WIDTH, height), _LOOKS[message.tone]
            pieces.append(Widget(box, _cut(message.text), round(18 * u), look, margin=round(3 * u)))
            top += height
        top = 308
        for sheet in screen.lists:
            pieces += self._sheet(sheet, top)
            top += 44 + ROWS_PER_PAGE[sheet.session_list] * _ROW + 6
        hint = "Shift+Esc stops a session, and brings you back here when it has ended."
        return [*pieces, self._words(self._box(0, 730, _WIDTH, 32), hint, 15, widgets.QUIET)]

    def dialog_widgets(self, query: DeskDialog) -> list[Widget]:
        pieces = [Widget(self._box(70, 60, 820, 520), _cut(query.text), round(22 * self._u))]
        buttons = [
            (query.take_back, DeskButton.TAKE_BACK, widgets.SECONDARY),
            (query.no, DeskButton.CANCEL, widgets.SECONDARY),
            (query.yes, DeskButton.CONFIRM, widgets.PRIMARY),
        ]
        buttons = [button for button in buttons if button[0]]
        for place, (label, command, look) in enumerate(buttons):
            left = _WIDTH / 2 + 300 * (place - len(buttons) / 2)
            pieces.append(self._button(self._box(left, 600, 300, 64), label, command, look, 20))
        return pieces

    def hand_over_widgets(self, screen: HandOverScreen, typeface: Typeface) -> list[Widget]:
        """`typeface` is the session's."""
        pieces = page_widgets(screen.page, -1, Texts(), self._size, typeface)
        height = 96 * self._u
        foot = Rect.rounded(0, self._size[1] - height, self._size[0], height)
        hint = Widget(foot, "For the experimenter: Shift+Esc", round(16 * self._u), widgets.QUIET)
        return [*(piece for piece in pieces if not piece.rect.overlaps(foot)), hint]

    def _sheet(self, sheet: ListPage, top: float) -> list[Widget]:
        pieces = [self._words(self._box(0, top, 500, 44), _HEADINGS[sheet.session_list], 18, widgets.HEADING)]
        if sheet.page_count > 1:
            count = f"{sheet.number + 1} / {sheet.page_count}"
            pieces.append(
                self._words(self._box(640, top, 96, 44), count, 15, widgets.QUIET)._replace(align="right")
            )
            for left, label, step in [(740, "Newer", -1), (850, "Older", 1)]:
                button = self._button(
                    self._box(left, top, 110, 44), label, TurnPage(sheet.session_list, step)
                )
                is_possible = 0 <= sheet.number + step < sheet.page_count
                pieces.append(button if is_possible else button._replace(style=widgets.DISABLED, target=None))
        if not sheet.rows:
            pieces.append(self._words(self._box(0, top + 44, 500, _ROW), "None", 16, widgets.QUIET))
        for place, row in enumerate(sheet.rows):
            cells = self._row(row, top + 44 + place * _ROW)
            pieces += [cell._replace(background=widgets.WHITE) for cell in cells]
        return pieces

    def _row(self, row: SessionRow, top: float) -> list[Widget]:
        def box(left: float, right: float) -> Rect:
            return self._box(left, top, right - left, _ROW - 2)

        margin = round(12 * self._u)
        cells = [
            self._words(box(0, 220), row.participant, 18, widgets.HEADING)._replace(margin=margin),
            self._words(box(220, 510), row.details.text, 15, _INKS[row.details.tone]),
            self._words(box(510, 660), row.pay, 18, widgets.HEADING)._replace(align="right", margin=margin),
        ]
        if row.paid is None:
            cells.append(Widget(box(660, 830)))
        else:
            label, look = ("Paid", widgets.GOOD) if row.paid else ("Mark as paid", widgets.SECONDARY)
            button = self._button(box(660, 830), label, OpenAccount(row.session), look, 15)
            cells.append(button._replace(mark=CheckMark(True, row.paid), align="start"))
        if not row.can_resume:
            return [*cells, Widget(box(830, _WIDTH))]
        return [*cells, self._button(box(830, _WIDTH), "Resume", ResumeSession(row.session))]

    def _box(self, left: float, top: float, width: float, height: float) -> Rect:
        u = self._u
        x, y = (self._size[0] - _WIDTH * u) / 2, (self._size[1] - _HEIGHT * u) / 2
        return Rect.rounded(x + left * u, y + top * u, width * u, height * u)

    def _words(self, box: Rect, text: str, points: int, look: Style = widgets.PLAIN) -> Widget:
        return Widget(box, text, round(points * self._u), look, "left", margin=round(4 * self._u))

    def _button(
        self, box: Rect, label: str, action: DeskAction, look: Style = widgets.SECONDARY, points: int = 16
    ) -> Widget:
        return Widget(box, label, round(points * self._u), look, margin=round(4 * self._u), target=action)


def _cut(text: str) -> str:
    short = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    return text if short == text else f"{short}…"
