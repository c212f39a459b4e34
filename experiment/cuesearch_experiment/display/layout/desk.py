"""Where the parts of the assistant's screens go."""

from cuesearch_experiment.desk.controller import ROWS
from cuesearch_experiment.desk.screens import (
    Action,
    Browse,
    Command,
    DeskScreen,
    HandOver,
    OpenAccount,
    Query,
    Resume,
    Row,
    Sheet,
    Shelf,
    Tone,
)
from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.layout.page import page_pieces
from cuesearch_experiment.display.text.editing import Typed
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Box, Look, Mark, Piece, TextBox
from cuesearch_shared.protocol.texts import Texts

_WIDTH, _HEIGHT, _ROW = 960, 768, 46  # in units
_MOST_MESSAGES = 3
_MOST_CHARACTERS = 900  # of a message, which would otherwise shrink until none of it could be read
_MOST_LINES = 14
_LOOKS = {Tone.PLAIN: Look(widgets.INK, widgets.FAINT), Tone.GOOD: widgets.GOOD, Tone.BAD: widgets.BAD}
_INKS = {Tone.PLAIN: widgets.QUIET, Tone.BAD: Look(widgets.BAD.ink, bold=True)}
_HEADINGS = {Shelf.UNFINISHED: "Unfinished sessions", Shelf.FINISHED: "Finished at this booth"}


class DeskLayout:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size, self._u = size, widgets.unit_pixels(size)

    @property
    def id_box(self) -> Box:
        return self._box(150, 84, 330, 60)

    def desk(self, screen: DeskScreen, typed: Typed) -> list[Piece]:
        about, u = screen.about_id, self._u
        start = self._button(self._box(490, 84, 250, 60), "Start session", Command.START, widgets.PRIMARY, 20)
        pilot = self._button(self._box(750, 84, 210, 60), "Pilot session", Command.PILOT)
        pieces = [
            self._words(self._box(0, 16, 500, 48), screen.title, 22, widgets.HEADING),
            Piece(
                self._box(510, 16, 290, 48),
                screen.service.text,
                round(16 * u),
                _LOOKS[screen.service.tone],
                margin=round(4 * u),
            ),
            self._button(self._box(810, 16, 150, 48), "Close booth", Command.CLOSE),
            self._words(self._box(0, 84, 150, 60), "Participant ID", 18),
            Piece(self.id_box, "", round(24 * u), margin=round(4 * u), target=TextBox(), typed=typed),
            start if screen.may_start else start._replace(look=widgets.DISABLED, target=None),
            pilot._replace(
                look=widgets.CHOSEN if screen.pilot else pilot.look, mark=Mark(True, screen.pilot)
            ),
            self._words(self._box(150, 144, 810, 48), _cut(about.text), 15, _INKS[about.tone]),
        ]
        messages = screen.messages[:_MOST_MESSAGES]
        room, weights = 110.0, [1 + min(len(each.text), _MOST_CHARACTERS) // 110 for each in messages]
        top = 194.0
        for message, weight in zip(messages, weights, strict=True):
            height = min(room * weight / sum(weights), 36 + 24 * weight)
            box, look = self._box(0, top, _WIDTH, height), _LOOKS[message.tone]
            pieces.append(Piece(box, _cut(message.text), round(18 * u), look, margin=round(3 * u)))
            top += height
        top = 308
        for sheet in screen.lists:
            pieces += self._sheet(sheet, top)
            top += 44 + ROWS[sheet.shelf] * _ROW + 6
        hint = "Shift+Esc stops a session, and brings you back here when it has ended."
        return [*pieces, self._words(self._box(0, 730, _WIDTH, 32), hint, 15, widgets.QUIET)]

    def query(self, query: Query) -> list[Piece]:
        pieces = [Piece(self._box(70, 60, 820, 520), _cut(query.text), round(22 * self._u))]
        buttons = [
            (query.take_back, Command.TAKE_BACK, widgets.SECONDARY),
            (query.no, Command.CANCEL, widgets.SECONDARY),
            (query.yes, Command.CONFIRM, widgets.PRIMARY),
        ]
        buttons = [button for button in buttons if button[0]]
        for place, (label, command, look) in enumerate(buttons):
            left = _WIDTH / 2 + 300 * (place - len(buttons) / 2)
            pieces.append(self._button(self._box(left, 600, 300, 64), label, command, look, 20))
        return pieces

    def hand_over(self, screen: HandOver, typeface: Typeface) -> list[Piece]:
        """`typeface` is the session's."""
        pieces = page_pieces(screen.page, -1, Texts(), self._size, typeface)
        height = 96 * self._u
        foot = Box.of(0, self._size[1] - height, self._size[0], height)
        hint = Piece(foot, "For the experimenter: Shift+Esc", round(16 * self._u), widgets.QUIET)
        return [*(piece for piece in pieces if not piece.box.overlaps(foot)), hint]

    def _sheet(self, sheet: Sheet, top: float) -> list[Piece]:
        pieces = [self._words(self._box(0, top, 500, 44), _HEADINGS[sheet.shelf], 18, widgets.HEADING)]
        if sheet.sheets > 1:
            count = f"{sheet.number + 1} / {sheet.sheets}"
            pieces.append(
                self._words(self._box(640, top, 96, 44), count, 15, widgets.QUIET)._replace(align="right")
            )
            for left, label, step in [(740, "Newer", -1), (850, "Older", 1)]:
                button = self._button(self._box(left, top, 110, 44), label, Browse(sheet.shelf, step))
                is_possible = 0 <= sheet.number + step < sheet.sheets
                pieces.append(button if is_possible else button._replace(look=widgets.DISABLED, target=None))
        if not sheet.rows:
            pieces.append(self._words(self._box(0, top + 44, 500, _ROW), "None", 16, widgets.QUIET))
        for place, row in enumerate(sheet.rows):
            cells = self._row(row, top + 44 + place * _ROW)
            pieces += [cell._replace(behind=widgets.WHITE) for cell in cells]
        return pieces

    def _row(self, row: Row, top: float) -> list[Piece]:
        def box(left: float, right: float) -> Box:
            return self._box(left, top, right - left, _ROW - 2)

        margin = round(12 * self._u)
        cells = [
            self._words(box(0, 220), row.participant, 18, widgets.HEADING)._replace(margin=margin),
            self._words(box(220, 510), row.details.text, 15, _INKS[row.details.tone]),
            self._words(box(510, 660), row.pay, 18, widgets.HEADING)._replace(align="right", margin=margin),
        ]
        if row.paid is None:
            cells.append(Piece(box(660, 830)))
        else:
            label, look = ("Paid", widgets.GOOD) if row.paid else ("Mark as paid", widgets.SECONDARY)
            button = self._button(box(660, 830), label, OpenAccount(row.session), look, 15)
            cells.append(button._replace(mark=Mark(True, row.paid), align="start"))
        if not row.can_resume:
            return [*cells, Piece(box(830, _WIDTH))]
        return [*cells, self._button(box(830, _WIDTH), "Resume", Resume(row.session))]

    def _box(self, left: float, top: float, width: float, height: float) -> Box:
        u = self._u
        x, y = (self._size[0] - _WIDTH * u) / 2, (self._size[1] - _HEIGHT * u) / 2
        return Box.of(x + left * u, y + top * u, width * u, height * u)

    def _words(self, box: Box, text: str, points: int, look: Look = widgets.PLAIN) -> Piece:
        return Piece(box, text, round(points * self._u), look, "left", margin=round(4 * self._u))

    def _button(
        self, box: Box, label: str, action: Action, look: Look = widgets.SECONDARY, points: int = 16
    ) -> Piece:
        return Piece(box, label, round(points * self._u), look, margin=round(4 * self._u), target=action)


def _cut(text: str) -> str:
    short = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    return text if short == text else f"{short}…"
