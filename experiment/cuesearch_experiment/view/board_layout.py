"""Where the parts of the board go."""

from collections.abc import Iterator

from cuesearch_experiment.score import has_points
from cuesearch_experiment.screens import Choose, Open, Rate, Screen, Stage, TrialScreen
from cuesearch_experiment.view import board_words, scene
from cuesearch_experiment.view.fonts import LETTER_HEIGHT, Typeface
from cuesearch_experiment.view.scene import Box, Look, Piece
from cuesearch_shared.protocol import Protocol, Reveal, Side
from cuesearch_shared.texts import fill

_COVERED = Look((150, 159, 173), (236, 239, 244), bold=True)
_VALUE = Look(scene.INK, (255, 246, 219), bold=True)
_SPENT = Look((165, 173, 186), scene.WHITE, bold=True)


class BoardLayout:
    """The geometry, which holds for a whole session. `rows` names the cues from the top down."""

    def __init__(
        self, protocol: Protocol, rows: tuple[str, ...], size: tuple[int, int], typeface: Typeface
    ) -> None:
        self._protocol, self._text, self._size, self._typeface = protocol, protocol.text, size, typeface
        self._u = u = scene.unit_pixels(size)
        names = [cue.name for cue in protocol.cues]
        self._cues = [names.index(name) for name in rows]
        self._reminder, self._has_points = board_words.reminder(protocol), has_points(protocol)
        # With many cues, everything around the rows gives up some of its height.
        self._v = v = u * (1.0 if len(rows) <= 14 else 0.72 if len(rows) <= 24 else 0.64)
        self._columns = self._place_columns()
        self._row_height = int(min(60 * u, (size[1] - 336 * v) / len(rows)))
        spare = size[1] - 336 * v - self._row_height * len(rows)
        self._top = round(152 * v + 0.4 * spare)
        self._bottom = self._top + self._row_height * len(rows)
        self._gap = max(1, round(self._row_height / 22))
        self._margin = self._row_height // 12 if self._row_height > 20 else 0
        self._font = int(min(19 * u, (self._row_height - self._gap - 2 * self._margin) / LETTER_HEIGHT))
        self._fixed = list(self._fixed_pieces())

    def pieces(self, screen: TrialScreen) -> list[Piece]:
        return [*self._fixed, *self._status(screen), *self._cells(screen), *self._choice(screen)]

    def stop_notice(self, screen: Screen | None) -> Piece:
        """Along the top of any screen, where nothing can be pressed. It leaves a countdown in view."""
        counting = isinstance(screen, TrialScreen) and screen.seconds_left is not None
        box = self._status_box(0, thirds=1 if counting else 3)
        return Piece(box, self._text.confirm_stop, round(16 * self._u), scene.BAD)

    def _status_box(self, place: int, thirds: int = 1) -> Box:
        u = self._u
        third = (self._size[0] - 48 * u) / 3
        return Box.of(24 * u + place * third, 6 * u, thirds * third, 34 * self._v)

    def _place_columns(self) -> dict[str, tuple[float, float]]:
        """Each column's left edge and width. Long labels take what the screen can spare."""
        protocol, board, u = self._protocol, self._protocol.board, self._u
        costs = any(cue.cost for cue in protocol.cues) or any(
            block.rules.cue_cost for block in protocol.blocks
        )
        widths = {
            "validity": 88 * u * board.show_validities,
            "discrimination": 120 * u * board.show_discrimination,
            "cost": 96 * u * (costs and board.reveal is not Reveal.OPEN),
            "reveal": 108 * u * (board.reveal is Reveal.ROW),
        }
        if len(protocol.cues) > 24:  # thin rows have small type
            widths = {name: 0.8 * width for name, width in widths.items()}
        free = min(self._size[0] - 48 * u, 1320 * u) - sum(widths.values())
        longest = max(self._typeface.width(cue.label, round(19 * u), False) for cue in protocol.cues) + 40 * u
        option = min(200 * u, max(128 * u, (free - longest) / 2))
        widths = {"label": min(free - 2 * option, max(longest, 260 * u)), **widths, "A": option, "B": option}
        self._width = sum(widths.values())
        self._left = left = (self._size[0] - self._width) / 2
        columns = {}
        for name, width in widths.items():
            if width:
                columns[name], left = (left, width), left + width
        return columns

    def _box(self, column: str, top: float, height: float) -> Box:
        return Box.of(self._columns[column][0], top, self._columns[column][1], height)

    def _cell(
        self, column: str, row: int, text: str, look: Look = scene.PLAIN, target: Open | None = None
    ) -> Piece:
        box = self._box(column, self._top + row * self._row_height, self._row_height - self._gap)
        return Piece(box, text, self._font, look, "centre", scene.WHITE, self._margin, target)

    def _fixed_pieces(self) -> Iterator[Piece]:
        text, u, v = self._text, self._u, self._v
        cues = [self._protocol.cues[cue] for cue in self._cues]
        box = Box.of(self._left, self._top - 108 * v, self._width, 56 * v)
        yield Piece(box, text.question, round(27 * v), scene.HEADING)
        labels = [
            self._cell("label", row, cue.label)._replace(align="start", margin=round(14 * u))
            for row, cue in enumerate(cues)
        ]
        yield from self._in_one_size(labels)
        for column in self._columns.keys() & {"validity", "discrimination"}:
            box = self._box(column, self._top - 50 * v, 46 * v)
            yield Piece(box, getattr(text, column), round(15 * u), scene.QUIET, margin=round(2 * u))
            for row, rate in enumerate(board_words.percentages([getattr(cue, column) for cue in cues], text)):
                yield self._cell(column, row, rate)

    def _in_one_size(self, pieces: list[Piece]) -> list[Piece]:
        """So that no cue or option looks more important than another."""
        size = pieces[0].size
        for piece in pieces:
            size = self._typeface.fitting_size(piece.text, size, *piece.room, piece.look.bold)
        return [piece._replace(size=size) for piece in pieces]

    def _status(self, screen: TrialScreen) -> Iterator[Piece]:
        text, trial, u = self._text, screen.trial, self._u
        done = round(self._size[0] * (trial.number - 1) / screen.trials)
        if done:
            yield Piece(Box.of(0, 0, done, 5 * u), behind=scene.ACCENT)
        yield Piece(Box.of(done, 0, self._size[0] - done, 5 * u), behind=scene.FAINT)
        left, middle, right = map(self._status_box, range(3))
        progress = text.practice_progress if trial.block.practice else text.progress
        size = round(16 * u)
        yield Piece(left, fill(progress, trial=trial.number, trials=screen.trials), size, scene.QUIET, "left")
        if screen.seconds_left is not None:
            yield Piece(middle, fill(text.time_left, seconds=screen.seconds_left), size, scene.HEADING)
        if self._has_points:
            yield Piece(
                right, fill(text.points, points=text.written(screen.points)), size, scene.HEADING, "right"
            )

    def _cells(self, screen: TrialScreen) -> Iterator[Piece]:
        text, trial, board = self._text, screen.trial, self._protocol.board
        searching = screen.stage is Stage.SEARCH and screen.opening is None
        button = (
            scene.SECONDARY
            if searching and board.stopping.may_open(discriminated=trial.discriminated)
            else _COVERED
        )
        values: dict[Side, tuple[float, ...]] = {"A": trial.item.a, "B": trial.item.b}
        for row, cue in enumerate(self._cues):
            if "cost" in self._columns:
                yield self._cell(
                    "cost", row, fill(text.cost, cost=text.written(trial.cost(cue))), scene.QUIET
                )
            if "reveal" in self._columns:
                yield self._cell(
                    "reveal", row, text.reveal, _SPENT if trial.is_open(cue, "A") else button, Open(cue)
                )
            for side in trial.item.sides:
                target = Open(cue, side) if board.reveal is Reveal.CELL else None
                if screen.opening in (Open(cue), Open(cue, side)):
                    words, look = "…", _VALUE
                elif trial.is_open(cue, side):
                    words, look = (
                        self._protocol.cues[cue].words(values[side][cue], text),
                        _VALUE,
                    )
                else:
                    words, look = (text.reveal, button) if target else ("?", _COVERED)
                yield self._cell(side, row, words, look, target)

    def _choice(self, screen: TrialScreen) -> Iterator[Piece]:
        text, trial, u, v = self._text, screen.trial, self._u, self._v
        top, margin = self._bottom + 10 * v, round(4 * u)
        ready = screen.stage is Stage.SEARCH and screen.opening is None and trial.may_choose()
        names = [
            (self._box(s, self._top - 50 * v, 46 * v), board_words.option_name(trial, s))
            for s in trial.item.sides
        ]
        yield from self._in_one_size(
            [Piece(*name, round(19 * u), scene.HEADING, margin=margin) for name in names]
        )
        buttons = []
        for side in trial.item.sides:
            look = scene.PRIMARY if ready else scene.CHOSEN if trial.choice == side else scene.DISABLED
            box, label = self._box(side, top, 64 * v), board_words.choice_label(trial, side)
            buttons.append(Piece(box, label, round(19 * u), look, margin=margin, target=Choose(side)))
        yield from self._in_one_size(buttons)
        box = Box.of(self._left, top, self._columns["A"][0] - self._left, 64 * v)
        if screen.stage is Stage.CONFIDENCE:
            yield Piece(box, text.confidence, round(21 * u), scene.HEADING)
            yield from self._scale(top + 76 * v)
            return
        words, look = board_words.message(screen)
        if words:
            yield Piece(box, words, round((21 if look.fill else 17) * u), look, margin=margin)
        if self._reminder:
            box = Box.of(self._left, top + 76 * v, self._width, 88 * v)
            yield Piece(box, self._reminder, round(15 * u), scene.QUIET)

    def _scale(self, top: float) -> Iterator[Piece]:
        u, height = self._u, 68 * self._v
        levels = self._protocol.board.confidence_levels
        step, size = 68 * u, round(17 * u)
        left = (self._size[0] - levels * step) / 2
        yield Piece(
            Box.of(left - 180 * u, top, 168 * u, height), self._text.unsure, size, scene.QUIET, "right"
        )
        for level in range(1, levels + 1):
            box = Box.of(left + (level - 1) * step, top, step, height)
            yield Piece(
                box, str(level), round(22 * u), scene.PRIMARY, margin=round(4 * u), target=Rate(level)
            )
        box = Box.of(left + levels * step + 12 * u, top, 168 * u, height)
        yield Piece(box, self._text.sure, size, scene.QUIET, "left")
