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
    Open,
    Page,
    Rate,
    Screen,
    Stage,
    Target,
    TrialScreen,
    trial_ahead,
)
from cuesearch_experiment.view.board_layout import BoardLayout
from cuesearch_experiment.view.fonts import Typeface
from cuesearch_experiment.view.page_layout import page_pieces
from cuesearch_experiment.view.scene import Piece, Turn, target_at
from cuesearch_shared.protocol import OPTIONS

_STOP_NOTICE_SECONDS = 5.0
_ARROWS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Controls:
    """A press means what was on display when it was made: `pieces`, not what the course shows next."""

    def __init__(
        self, course: Course, clock: Callable[[], float], size: tuple[int, int], typeface: Typeface
    ) -> None:
        self.pieces: list[Piece] = []
        self._course, self._clock, self._size, self._typeface = course, clock, size, typeface
        self._board = BoardLayout(course.session.protocol, course.session.started.rows, size, typeface)
        self._screen: Screen | None = None
        self._laid_out: object = None
        self._sheet = 0
        self._settled_seconds = self._stop_notice_seconds = 0.0  # when each ends
        self._focus: Target | Turn | None = None  # nothing, until an arrow key is pressed

    def next_pieces(self) -> list[Piece] | None:
        """What to draw, or None if nothing has changed. Set `pieces` to it once it is on display."""
        screen = self._course.screen
        if _occasion(screen) != _occasion(self._screen):
            self._sheet, self._focus = 0, None
        openings = len(screen.trial.openings) if isinstance(screen, TrialScreen) else 0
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
        return [piece._replace(focused=True) if piece.target == self._focus else piece for piece in pieces]

    def lay_out(self, screen: Screen | None, sheet: int = 0) -> list[Piece]:
        if isinstance(screen, Page):
            return page_pieces(screen, sheet, self._course.session.protocol.text, self._size, self._typeface)
        return self._board.pieces(screen) if isinstance(screen, TrialScreen) else []

    def pieces_to_come(self) -> list[Piece]:
        """What is likely to be shown next, so that it can be painted while nothing else happens."""
        session = self._course.session
        pieces = [piece for page in pages_ahead(session) for piece in self.lay_out(page)]
        if not session.remaining:
            return pieces
        screen = trial_ahead(
            session, session.current.slot if session.current else next(iter(session.remaining))
        )
        trial, cues = screen.trial, range(len(screen.trial.protocol.cues))
        pieces += self._board.pieces(screen)
        for cue in cues:
            trial.open(cue, None, 0.0)
        pieces += self._board.pieces(screen)
        for side in OPTIONS[:2]:
            trial.choice = side
            pieces += self._board.pieces(replace(screen, stage=Stage.FEEDBACK))
        return list(dict.fromkeys(pieces))

    def ask_to_stop(self) -> None:
        """Escape or a closed window only says how to stop. The trial goes on, so its times stay true."""
        if self._course.session.ended is None:
            self._stop_notice_seconds = self._clock() + _STOP_NOTICE_SECONDS
        else:
            self._course.stop()

    def click(self, x: float, y: float) -> None:
        self._press(target_at(self.pieces, x, y))

    def key(self, name: str) -> None:
        """`name` is an arrow's direction, "enter", a digit or a letter."""
        pressable = sorted(
            (piece for piece in self.pieces if piece.target), key=lambda piece: piece.box[1::-1]
        )
        rows = [[piece.target for piece in row] for _, row in groupby(pressable, lambda piece: piece.box.top)]
        targets = [piece.target for piece in pressable]
        if name in _ARROWS and rows:
            self._move(rows, *_ARROWS[name])
        elif name == "enter":
            onward = (target for target in targets if target in (Button.NEXT, Button.FINISH, Turn(1)))
            self._press(self._focus if self._focus in targets else next(onward, None))
        elif name in ("a", "b"):
            choice = Choose("A" if name == "a" else "B")
            self._press(choice if choice in targets else None)
        elif name.isdecimal():
            numbered: list[Target] = [target for target in targets if isinstance(target, Rate | Answer)]
            numbered = numbered or [t for t in targets if isinstance(t, Open) and t.side is None]
            place = (int(name) - 1) % 10
            self._press(numbered[place] if place < len(numbered) else None)

    def _move(self, rows: list[list[Target | Turn | None]], down: int, right: int) -> None:
        if isinstance(rows[-1][0], Rate):
            rows = rows[-1:]
        row = next((place for place, targets in enumerate(rows) if self._focus in targets), None)
        if row is None:
            row, column = (0 if down > 0 else len(rows) - 1), (len(rows[-1]) - 1 if right > 0 else 0)
        else:
            row, column = (row + down) % len(rows), rows[row].index(self._focus) + right
        self._focus = rows[row][max(0, min(column, len(rows[row]) - 1))]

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
    return (screen.trial.slot, screen.stage) if isinstance(screen, TrialScreen) else screen
