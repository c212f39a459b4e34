"""What stands in each part of the board at one moment."""

from collections.abc import Iterator

from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.layout import board_words
from cuesearch_experiment.display.layout.grid import BoardGrid
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import PLAIN, Rect, Style, Widget
from cuesearch_experiment.task.screens import (
    ChooseOption,
    OpenBox,
    RateConfidence,
    Screen,
    TrialScreen,
    TrialStage,
)
from cuesearch_shared.protocol.schema import OpeningMode, Reveal, Side
from cuesearch_shared.protocol.standard_texts import has_points
from cuesearch_shared.protocol.texts import fill_placeholders
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

_COVERED = Style((150, 159, 173), (236, 239, 244), bold=True)
_VALUE = Style(widgets.TEXT_COLOUR, (255, 246, 219), bold=True)
_SPENT = Style((165, 173, 186), widgets.WHITE, bold=True)


class BoardLayout:
    def __init__(self, session: Session, size: tuple[int, int], typeface: Typeface) -> None:
        self._session, self._size, self._typeface = session, size, typeface
        self._protocol = protocol = session.protocol
        self._text = protocol.text
        self._cues = [session.cue_index[name] for name in session.started.rows]
        self._grid = BoardGrid(protocol, self._cues, size, typeface)
        self._reminder, self._has_points = board_words.reminder(protocol), has_points(protocol)
        self._fixed = list(self._fixed_pieces())
        self._value_sizes = dict.fromkeys(self._cues, self._grid.font)
        for cue in self._cues:
            self._value_sizes[cue] = typeface.in_one_size(self.longest_values(cue))[0].font_size

    def widgets(self, screen: TrialScreen) -> list[Widget]:
        moving = self._status(screen), self._trial_facts(screen), self._cells(screen), self._choice(screen)
        return [*self._fixed, *(piece for part in moving for piece in part)]

    def values(self, trial: TrialState) -> list[Widget]:
        """Every cell as it looks when open."""
        options = list(zip(trial.item.sides, trial.item.options, strict=True))
        return [self._value(cue, side, values[cue]) for cue in self._cues for side, values in options]

    def longest_values(self, cue: int) -> list[Widget]:
        return [self._value(cue, "A", value) for value in board_words.longest_values(self._protocol, cue)]

    def pictures(self) -> list[Widget]:
        """Every picture that the session's boards have, in each size in which it is shown."""
        protocol, pieces = self._protocol, list(self._fixed)
        digests = {each for block in protocol.blocks for item in block.items for each in item.pictures}
        for side in protocol.sides:
            pieces += [piece for digest in digests for piece in self._option_picture(side, digest)]
            for cue in self._cues:
                levels = range(len(protocol.cues[cue].level_pictures))
                pieces += [self._value(cue, side, level) for level in levels]
        return [piece for piece in pieces if piece.picture]

    def stop_notice(self, screen: Screen | None) -> Widget:
        """Along the top of any screen, where nothing can be pressed. It leaves a countdown in view."""
        counting = isinstance(screen, TrialScreen) and screen.seconds_left is not None
        box = self._status_box(0, thirds=1 if counting else 3)
        return Widget(box, self._text.confirm_stop, round(16 * self._grid.u), widgets.BAD)

    def _status_box(self, place: int, thirds: int = 1) -> Rect:
        u = self._grid.u
        third = (self._size[0] - 48 * u) / 3
        return Rect.rounded(24 * u + place * third, 6 * u, thirds * third, 34 * self._grid.v)

    def _cell(self, box: Rect, text: str, look: Style = PLAIN, target: OpenBox | None = None) -> Widget:
        return Widget(box, text, self._grid.font, look, "centre", widgets.WHITE, self._grid.margin, target)

    def _target(self, cue: int, side: Side) -> OpenBox | None:
        """What pressing or pointing at a value's cell opens."""
        board = self._protocol.board
        if board.reveal is Reveal.CELL:
            return OpenBox(cue, side)
        return OpenBox(cue) if board.opening is OpeningMode.HOVER else None

    def _value(self, cue: int, side: Side, value: float) -> Widget:
        """All of a cue's values have one size, so that none stands out."""
        grid, record = self._grid, self._protocol.cues[cue]
        picture = self._session.pictures.get(record.value_picture(value))
        words = "" if picture else record.value_text(value, self._text)
        piece = self._cell(grid.box(side, cue), words, _VALUE, self._target(cue, side))
        return piece._replace(font_size=self._value_sizes[cue], picture=picture)

    def _option_picture(self, side: Side, digest: str) -> list[Widget]:
        box, _ = self._grid.heading(side)
        picture = self._session.pictures.get(digest)
        return [Widget(box, margin=round(4 * self._grid.u), picture=picture)] if box and picture else []

    def _fixed_pieces(self) -> Iterator[Widget]:
        text, grid, cues = self._text, self._grid, self._protocol.cues
        yield Widget(grid.question, text.question, round(27 * grid.v), widgets.HEADING)
        labels = []
        for cue in self._cues:
            beside, box = grid.label(cue)
            if beside:
                yield self._cell(beside, "")._replace(picture=self._session.pictures.get(cues[cue].picture))
            label = self._cell(box, cues[cue].label)
            indent = round(min(14 * grid.u, box.width / 16))
            labels.append(label._replace(align="start", margin=indent) if grid.in_columns else label)
        yield from self._typeface.in_one_size(labels)
        for fact in [fact for fact in grid.facts if fact in ("validity", "discrimination", "weight")]:
            box, size = grid.box(fact, "head"), round(15 * grid.u)
            if grid.in_columns:
                box = box._replace(top=(name := grid.heading("A")[1]).top, height=name.height)
            yield Widget(box, getattr(text, fact), size, widgets.QUIET, margin=round(2 * grid.u))
            if fact != "weight":
                rates = board_words.percentages([getattr(cue, fact) for cue in cues], text)
                yield from (self._cell(grid.box(fact, cue), rates[cue]) for cue in self._cues)

    def _status(self, screen: TrialScreen) -> Iterator[Widget]:
        text, trial, u = self._text, screen.trial, self._grid.u
        done = round(self._size[0] * (trial.number - 1) / screen.trials)
        if done:
            yield Widget(Rect.rounded(0, 0, done, 5 * u), background=widgets.ACCENT)
        yield Widget(Rect.rounded(done, 0, self._size[0] - done, 5 * u), background=widgets.FAINT)
        left, middle, right = map(self._status_box, range(3))
        progress = text.practice_progress if trial.block.practice else text.progress
        size = round(16 * u)
        yield Widget(
            left,
            fill_placeholders(progress, trial=trial.number, trials=screen.trials),
            size,
            widgets.QUIET,
            "left",
        )
        if screen.seconds_left is not None:
            yield Widget(
                middle, fill_placeholders(text.time_left, seconds=screen.seconds_left), size, widgets.HEADING
            )
        if self._has_points:
            yield Widget(
                right,
                fill_placeholders(text.points, points=text.format_number(screen.points)),
                size,
                widgets.HEADING,
                "right",
            )
        if self._protocol.board.max_openings:
            words = fill_placeholders(text.openings_left, openings=trial.openings_left)
            box = self._grid.box("label", "head")
            yield Widget(box, words, size, widgets.HEADING, margin=round(4 * u))

    def _trial_facts(self, screen: TrialScreen) -> Iterator[Widget]:
        text, trial, grid = self._text, screen.trial, self._grid
        if "weight" in grid.facts:
            weights = trial.item.weights or [cue.weight or 0.0 for cue in self._session.cues]
            yield from (
                self._cell(grid.box("weight", cue), text.format_number(weights[cue])) for cue in self._cues
            )
        if "cost" in grid.facts:
            for cue in self._cues:
                words = fill_placeholders(text.cost, cost=text.format_number(trial.cost(cue)))
                yield self._cell(grid.box("cost", cue), words, widgets.QUIET)

    def _cells(self, screen: TrialScreen) -> Iterator[Widget]:
        trial, board, grid = screen.trial, self._protocol.board, self._grid
        searching = screen.stage is TrialStage.SEARCH and screen.opening is None and trial.openings_left != 0
        may_open_more = board.stopping.may_open(discriminated=trial.discriminated)
        cover = (
            self._text.reveal
            if board.reveal is Reveal.CELL and board.opening is not OpeningMode.HOVER
            else "?"
        )

        def closed(cue: int, side: Side) -> Style:
            may_open = searching and (may_open_more or trial.was_opened(cue, side))
            return widgets.SECONDARY if may_open else _COVERED

        for cue in self._cues:
            if "reveal" in grid.facts:
                look = _SPENT if trial.is_open(cue, "A") else closed(cue, "A")
                yield self._cell(grid.box("reveal", cue), self._text.reveal, look, OpenBox(cue))
            for side, values in zip(trial.item.sides, trial.item.options, strict=True):
                box, target = grid.box(side, cue), self._target(cue, side)
                if screen.opening and screen.opening.cue == cue and screen.opening.side in (None, side):
                    yield self._cell(box, "…", _VALUE, target)
                elif trial.is_open(cue, side):
                    yield self._value(cue, side, values[cue])
                else:
                    yield self._cell(box, cover, closed(cue, side) if target else _COVERED, target)

    def _choice(self, screen: TrialScreen) -> Iterator[Widget]:
        trial, grid, u = screen.trial, self._grid, self._grid.u
        size, margin = round(19 * u), round(4 * u)
        ready = screen.stage is TrialStage.SEARCH and screen.opening is None and trial.may_choose()
        names, buttons = [], []
        for place, side in enumerate(trial.item.sides):
            yield from self._option_picture(side, trial.item.option_picture(place))
            name, label = board_words.option_name(trial, side), board_words.choice_label(trial, side)
            names.append(Widget(grid.heading(side)[1], name, size, widgets.HEADING, margin=margin))
            look = widgets.PRIMARY if ready else widgets.CHOSEN if trial.choice == side else widgets.DISABLED
            box = grid.box(side, "choice")
            buttons.append(Widget(box, label, size, look, margin=margin, target=ChooseOption(side)))
        yield from self._typeface.in_one_size(names)
        yield from self._typeface.in_one_size([self._unbroken(button) for button in buttons])
        if screen.stage is TrialStage.CONFIDENCE:
            yield Widget(grid.message, self._text.confidence, round(21 * u), widgets.HEADING)
            yield from self._scale()
            return
        words, look = board_words.message(screen)
        if words:
            yield Widget(grid.message, words, round((21 if look.fill else 17) * u), look, margin=margin)
        if self._reminder:
            yield Widget(grid.foot, self._reminder, round(15 * u), widgets.QUIET)

    def _unbroken(self, piece: Widget) -> Widget:
        """A little smaller, if that keeps it on one line."""
        for size in range(piece.font_size, round(0.8 * piece.font_size), -1):
            if (
                self._typeface.fitting_size(piece.text, size, piece.text_area[0], 2 * size, piece.style.bold)
                == size
            ):
                return piece._replace(font_size=size)
        return piece

    def _scale(self) -> Iterator[Widget]:
        u, top, height = self._grid.u, self._grid.foot.top, 68 * self._grid.v
        levels = self._protocol.board.confidence_levels
        step, size = 68 * u, round(17 * u)
        left = (self._size[0] - levels * step) / 2
        yield Widget(
            Rect.rounded(left - 180 * u, top, 168 * u, height),
            self._text.unsure,
            size,
            widgets.QUIET,
            "right",
        )
        for level in range(1, levels + 1):
            box = Rect.rounded(left + (level - 1) * step, top, step, height)
            yield Widget(
                box,
                str(level),
                round(22 * u),
                widgets.PRIMARY,
                margin=round(4 * u),
                target=RateConfidence(level),
            )
        box = Rect.rounded(left + levels * step + 12 * u, top, 168 * u, height)
        yield Widget(box, self._text.sure, size, widgets.QUIET, "left")
