"""From a course to the pieces on display, and from clicks and keys back to the course."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from cuesearch_experiment.course import DOUBLE_CLICK_SECONDS, Course
from cuesearch_experiment.pages import pages_ahead
from cuesearch_experiment.screens import (
    Answer,
    Button,
    Choose,
    ImportancePage,
    Open,
    Page,
    Rate,
    Screen,
    Stage,
    Target,
    TrialScreen,
    Weigh,
    trial_ahead,
)
from cuesearch_experiment.view import photos
from cuesearch_experiment.view.board_layout import BoardLayout
from cuesearch_experiment.view.fonts import Typeface
from cuesearch_experiment.view.importance_layout import importance_pieces
from cuesearch_experiment.view.page_layout import page_pieces
from cuesearch_experiment.view.scene import Box, Piece, Turn, target_at
from cuesearch_shared.protocol import OPTIONS

_STOP_NOTICE_SECONDS = 5.0
_CHOICES = {side.lower(): Choose(side) for side in OPTIONS}
_ARROWS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Controls:
    """A press means what was on display when it was made: `pieces`, not what the course shows next."""

    def __init__(
        self, course: Course, clock: Callable[[], float], size: tuple[int, int], typeface: Typeface
    ) -> None:
        self.pieces: list[Piece] = []
        self._course, self._clock, self._size, self._typeface = course, clock, size, typeface
        self._board = BoardLayout(course.session, size, typeface)
        for piece in [*self._board.pictures(), *self._pages_to_come()]:
            if piece.picture:
                photos.fitted(piece.picture, *piece.picture_room)
        self._screen: Screen | None = None
        self._laid_out: object = None
        self._sheet = 0
        self._settled_seconds = self._stop_notice_seconds = 0.0  # when each ends
        self._focus: Box | None = None  # nothing, until an arrow key is pressed

    def next_pieces(self) -> list[Piece] | None:
        """What to draw, or None if nothing has changed. Set `pieces` to it once it is on display."""
        screen = self._course.screen
        if _occasion(screen) != _occasion(self._screen):
            self._sheet, self._focus = 0, None
        openings = (
            (len(screen.trial.openings), screen.trial.showing) if isinstance(screen, TrialScreen) else 0
        )
        stop_notice = self._clock() < self._stop_notice_seconds
        state = (screen, openings, self._sheet, self._focus, stop_notice)
        if state == self._laid_out:
            return None
        self._screen, self._laid_out = screen, state
        pieces = self.lay_out(screen, self._sheet)
        if stop_notice:
            notice = self._board.stop_notice(screen)
            pieces = [*(piece for piece in pieces if not piece.box.overlaps(notice.box)), notice]
        if self._focus is None:
            return pieces
        return [piece._replace(focused=True) if piece.box == self._focus else piece for piece in pieces]

    def lay_out(self, screen: Screen | None, sheet: int = 0) -> list[Piece]:
        if isinstance(screen, Page):
            return page_pieces(screen, sheet, self._course.session.protocol.text, self._size, self._typeface)
        if isinstance(screen, ImportancePage):
            return importance_pieces(screen, sheet, self._course.session, self._size, self._typeface)
        return self._board.pieces(screen) if isinstance(screen, TrialScreen) else []

    def pieces_to_come(self) -> list[Piece]:
        """What is likely to be shown next, so that it can be painted while nothing else happens."""
        session = self._course.session
        pieces = self._pages_to_come()
        if not session.remaining:
            return pieces
        screen = trial_ahead(
            session, session.current.slot if session.current else next(iter(session.remaining))
        )
        trial = screen.trial
        pieces += self._board.pieces(screen) + self._board.values(trial)
        for cue in range(len(trial.protocol.cues)):
            trial.open(cue, None, 0.0)
        pieces += self._board.pieces(screen)
        for side in trial.item.sides:
            trial.choice = side
            pieces += self._board.pieces(replace(screen, stage=Stage.FEEDBACK))
        return list(dict.fromkeys(pieces))

    def _pages_to_come(self) -> list[Piece]:
        return [piece for page in pages_ahead(self._course.session) for piece in self.lay_out(page)]

    def ask_to_stop(self) -> None:
        """Escape or a closed window only says how to stop. The trial goes on, so its times stay true."""
        if self._course.session.ended is None:
            self._stop_notice_seconds = self._clock() + _STOP_NOTICE_SECONDS
        else:
            self._course.stop()

    def click(self, x: float, y: float) -> None:
        self._press(target_at(self.pieces, x, y))

    def point(self, x: float, y: float) -> None:
        target = target_at(self.pieces, x, y)
        self._course.point(target if isinstance(target, Open) else None)

    def point_away(self) -> None:
        self._course.point(None)

    def key(self, name: str) -> None:
        """`name` is an arrow's direction, "enter", a digit or a letter."""
        pressable = sorted(
            (piece for piece in self.pieces if piece.target), key=lambda piece: piece.box[1::-1]
        )
        targets = list(dict.fromkeys(piece.target for piece in pressable))
        framed = self._framed(pressable)
        if name in _ARROWS and pressable:
            self._move(pressable, *_ARROWS[name])
            if self._framed(pressable) != framed:
                self.point_away()
        elif name == "enter":
            onward = (target for target in targets if target in (Button.NEXT, Button.FINISH, Turn(1)))
            self._press(framed or next(onward, None))
        elif name in _CHOICES:
            self._press(_CHOICES[name] if _CHOICES[name] in targets else None)
        elif name.isdecimal():
            numbered, place = self._numbered(targets, framed), (int(name) - 1) % 10
            self._press(numbered[place] if place < len(numbered) else None)

    def _framed(self, pieces: list[Piece]) -> Target | Turn | None:
        return next((piece.target for piece in pieces if piece.box == self._focus), None)

    def _numbered(self, targets: list[Target | Turn | None], framed: Target | Turn | None) -> list[Target]:
        """What the digits stand for. They rate the framed cue, or else the first that has no rating."""
        if levels := [target for target in targets if isinstance(target, Weigh)]:
            cues = [framed.cue] if isinstance(framed, Weigh) else self._course.session.unrated[:1]
            return [level for level in levels if level.cue in cues]
        numbered: list[Target] = [target for target in targets if isinstance(target, Rate | Answer)]
        return numbered or [target for target in targets if isinstance(target, Open) and target.side is None]

    def _move(self, pressable: list[Piece], down: int, right: int) -> None:
        pressable = [piece for piece in pressable if isinstance(piece.target, Rate)] or pressable
        rows = [[piece.box for piece in row] for _, row in groupby(pressable, lambda piece: piece.box.top)]
        row = next((place for place, boxes in enumerate(rows) if self._focus in boxes), None)
        if row is None or self._focus is None:
            self._focus = rows[0 if down > 0 else -1][-1 if right > 0 else 0]
        elif down:
            left = self._focus.left
            self._focus = min(rows[(row + down) % len(rows)], key=lambda box: abs(box.left - left))
        else:
            self._focus = rows[row][max(0, min(rows[row].index(self._focus) + right, len(rows[row]) - 1))]

    def _press(self, target: Target | Turn | None) -> None:
        if target is None or self._clock() < self._settled_seconds:
            return
        if isinstance(target, Turn):
            self._sheet, self._focus = self._sheet + target.sheets, None
        else:
            self._course.press(target)
        if isinstance(target, Turn | Button):
            self._settled_seconds = self._clock() + DOUBLE_CLICK_SECONDS


def _occasion(screen: Screen | None) -> object:
    """The keyboard's focus and the sheet last for as long as this stays the same."""
    if isinstance(screen, ImportancePage):
        return ImportancePage
    return (screen.trial.slot, screen.stage) if isinstance(screen, TrialScreen) else screen
