"""What the information board shows and what may be pressed on it, without pixels.

A `BoardModel` is plain data that can be sent as JSON. It never holds a closed value, and it says nothing of
the right answer until `BoardPresenter.with_feedback` adds that. Whatever draws it therefore cannot give
either away. The window draws the whole model. The monitor draws its `BoardTable`, with additions for the
experimenter.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cuesearch_shared.protocol.choice_keys import key_symbol
from cuesearch_shared.protocol.gambles import outcome_unit
from cuesearch_shared.protocol.number_format import common_format
from cuesearch_shared.protocol.schema import (
    Board,
    Cue,
    Item,
    OpeningMode,
    OptionsIn,
    Protocol,
    Reveal,
    Side,
    Stopping,
)
from cuesearch_shared.protocol.standard_texts import REMINDER_FOR_MANY_OPTIONS, has_costs, has_points
from cuesearch_shared.protocol.texts import Texts, fill_placeholders
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

type CueFactKind = Literal["validity", "discrimination", "weight", "cost"]
type CellOpens = Literal["cell", "row"] | None


class BoxState(StrEnum):
    """The state of a cell, or of the button that opens a cue's row."""

    CLOSED = "closed"  # and pressing it would open nothing
    OPENABLE = "openable"
    WAITING = "waiting"  # opened and paid for, but its delay is not over
    OPEN = "open"


class BoardLabel(Struct, frozen=True):
    """The words and the picture that stand for an option, a cue or a value.

    `picture` is a picture's digest, or empty.
    """

    words: str
    picture: str = ""


class BoardCell(Struct, frozen=True):
    """One cue of one option. `content` is the value if the cell is open, and otherwise what covers it."""

    state: BoxState
    content: BoardLabel


class BoardCueRow(Struct, frozen=True):
    """One cue with a cell for each option. `cue` is its index in the protocol's cues."""

    cue: int
    label: BoardLabel
    cells: tuple[BoardCell, ...]


class BoardTable(Struct, frozen=True):
    """The options, cues and cells of a board, in the order of the screen.

    There is a row for each cue whichever way the board lies. `options_in` says how it is to be drawn.
    """

    options_in: OptionsIn
    options: tuple[BoardLabel, ...]
    rows: tuple[BoardCueRow, ...]


class CueFact(Struct, frozen=True):
    """A number that is stated beside every cue. `words` has an entry for each row of the table."""

    kind: CueFactKind
    heading: str
    words: tuple[str, ...]


class ChoiceButton(Struct, frozen=True):
    """`key` chooses this option too. It is a small letter, a digit, or the direction of an arrow key."""

    side: Side
    label: str
    state: Literal["enabled", "disabled", "chosen"]
    key: str


class BoardMessage(Struct, frozen=True):
    """The line that goes with the choice buttons: a hint during the search, or feedback after it."""

    words: str = ""
    tone: Literal["hint", "good", "bad"] = "hint"


class ConfidenceScale(Struct, frozen=True):
    """A question with buttons from 1 to `levels`, and the words at the two ends."""

    question: str
    levels: int
    low_label: str
    high_label: str


class ConfidenceSlider(Struct, frozen=True):
    """A question with a slider, which has no handle until it is touched, and a button that confirms it.

    Attributes:
        lowest: the percentage at its low end. Each step adds 1.
        step_labels: the words for each step, from "50%" to "100%".
    """

    question: str
    lowest: int
    step_labels: tuple[str, ...]
    low_label: str
    high_label: str
    confirm_label: str

    @property
    def percentages(self) -> range:
        return range(self.lowest, self.lowest + len(self.step_labels))


class BoardModel(Struct, frozen=True, kw_only=True):
    """Everything on a trial's screen at one moment. A text that is empty is not shown.

    Attributes:
        trials_done, trial_count: for the progress bar. Practice, training and other trials are counted apart.
        progress, time_left, points, openings_left: the status, in the protocol's words.
        countdown_at_table: whether `time_left` stands just above the options, and not in the status line.
        cell_opens: what opens when a cell is pressed or pointed at, if anything does.
        reveal_buttons: the state of each row's Reveal button. It is empty on a board without such buttons.
        reminder: the explanation of the facts, at the foot of the screen.
    """

    trials_done: int
    trial_count: int
    progress: str
    time_left: str
    countdown_at_table: bool
    points: str
    openings_left: str
    question: str
    table: BoardTable
    facts: tuple[CueFact, ...]
    cell_opens: CellOpens
    reveal_label: str
    reveal_buttons: tuple[BoxState, ...]
    choice_buttons: tuple[ChoiceButton, ...]
    message: BoardMessage
    reminder: str
    confidence_scale: ConfidenceScale | None = None
    confidence_slider: ConfidenceSlider | None = None


class BoardPresenter:
    """Makes the `BoardModel` of any trial of one session."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._protocol = session.protocol
        self._text = session.protocol.text
        self._screen_order = session.screen_order
        boards = session.protocol.boards
        self._fact_kinds = {settings: shown_facts(session.protocol, settings) for settings in boards}
        self._has_points = has_points(session.protocol)
        self._rate_facts = {
            kind: self._rate_fact(kind)
            for settings in boards
            for kind in _stated_facts(session.protocol, settings)
            if kind in ("validity", "discrimination")
        }

    def board(
        self,
        trial: TrialState,
        *,
        points: float,
        seconds_left: int | None = None,
        is_value_delayed: bool = False,
    ) -> BoardModel:
        """Return the board of a trial as it stands, without feedback.

        `points` is the score that the participant may know. `is_value_delayed` says that the box opened last
        has not shown its value yet. Until it does, nothing looks ready and there is no hint, because either
        could give away whether the cue discriminates.
        """
        protocol, text, settings = self._protocol, self._text, trial.board
        is_ready = not trial.finished and not is_value_delayed
        cell_state = partial(self._cell_state, trial, is_value_delayed)
        rows = shown_cues(self._session, settings)
        table = board_table(trial.item, protocol.cues, rows, settings, text, cell_state)

        trial_count = self._session.shown_trial_count(trial.block)
        progress = text.training_progress if trial.block.training else text.progress
        if trial.block.practice:
            progress = text.practice_progress
        time_left = points_text = openings_left = ""
        if seconds_left is not None:
            time_left = fill_placeholders(text.time_left, seconds=seconds_left)
        if self._has_points:
            points_text = fill_placeholders(text.points, points=text.format_number(points))
        if settings.max_openings:
            openings_left = fill_placeholders(text.openings_left, openings=trial.openings_left)

        return BoardModel(
            trials_done=trial.shown_number - 1,
            trial_count=trial_count,
            progress=fill_placeholders(progress, trial=trial.shown_number, trials=trial_count),
            time_left=time_left,
            countdown_at_table=has_countdown_at_table(protocol),
            points=points_text,
            openings_left=openings_left,
            question=text.question,
            table=table,
            facts=tuple(self._fact(kind, trial) for kind in self._fact_kinds[settings]),
            cell_opens=_what_a_cell_opens(settings),
            reveal_label=text.reveal,
            reveal_buttons=self._reveal_buttons(trial, is_ready),
            choice_buttons=self._choice_buttons(trial, table.options, is_ready),
            message=BoardMessage(self._hint(trial) if is_ready else ""),
            reminder=reminder_text(text, settings),
        )

    def cue_list(self, trial: TrialState) -> str:
        """Return a line for each cue, with its best value and the facts that participants are told of it.

        The cues are ranked by their validities or weights if those are stated, and else in their usual order.
        """
        cues, text, memory = self._session.cues, self._text, self._protocol.memory
        options = [option for item in self._protocol.main_items for option in item.options]
        options += [one.values for one in memory.objects] if memory else []
        facts = [self._fact(kind, trial) for kind in _stated_facts(self._protocol, trial.board)]
        lines = {}
        for row, index in enumerate(self._screen_order):
            cue, values = cues[index], [option[index] for option in options]
            best_value = cue.value_text(min(values) if cue.lower_is_better else max(values), text)
            stated = ", ".join(f"{fact.heading} {fact.words[row]}" for fact in facts)
            lines[index] = f"{cue.label}: {best_value}" + (f" ({stated})" if stated else "")
        order = list(lines)
        if trial.board.show_validities:
            order.sort(key=lambda index: -(cues[index].validity or 0.0))
        elif trial.board.show_weights:
            order.sort(key=lambda index: -(cues[index].weight or 0.0))
        return "\n".join(lines[index] for index in order)

    def with_confidence_scale(self, board: BoardModel) -> BoardModel:
        """Return the board with the confidence scale or slider, which takes the reminder's room."""
        text, ratings = self._text, self._protocol.confidence_ratings
        if self._protocol.board.confidence_slider:
            steps = tuple(f"{percentage}%" for percentage in ratings)
            slider = ConfidenceSlider(text.confidence, ratings[0], steps, text.unsure, text.sure, text.next)
            return replace(board, confidence_slider=slider, reminder="")
        scale = ConfidenceScale(text.confidence, len(ratings), text.unsure, text.sure)
        return replace(board, confidence_scale=scale, reminder="")

    def with_feedback(self, board: BoardModel, trial: TrialState) -> BoardModel:
        """Return the board with the feedback on a finished trial, which may name the right answer."""
        text, correct = self._text, trial.item.correct
        if (outcome := trial.gamble_outcome) is not None:
            message = self._outcome_message(outcome)
        elif trial.timed_out or correct is None:  # without a right answer, only a timeout gets feedback
            message = BoardMessage(text.too_slow, "bad")
        elif trial.is_correct:
            message = BoardMessage(text.right, "good")
        else:
            correct_option = board.table.options[trial.item.sides.index(correct)]
            message = BoardMessage(fill_placeholders(text.wrong, option=correct_option.words), "bad")
        return replace(board, message=message)

    def _outcome_message(self, outcome: float) -> BoardMessage:
        """Return the feedback on a gamble that has been played."""
        text, size = self._text, abs(outcome)
        unit = outcome_unit(self._protocol.cues)
        amount = common_format([size], unit).apply(size, unit, text)
        if outcome < 0:
            return BoardMessage(fill_placeholders(text.lost, amount=amount), "bad")
        return BoardMessage(fill_placeholders(text.won, amount=amount), "good" if outcome else "hint")

    def _cell_state(self, trial: TrialState, is_value_delayed: bool, cue: int, side: Side) -> BoxState:
        if is_value_delayed and trial.openings[-1].covers(cue, side):
            return BoxState.WAITING
        if trial.is_open(cue, side):
            return BoxState.OPEN
        cell_opens = _what_a_cell_opens(trial.board)
        if is_value_delayed or cell_opens is None:
            return BoxState.CLOSED
        box_side = side if cell_opens == "cell" else None
        return BoxState.OPENABLE if trial.may_open(cue, box_side) else BoxState.CLOSED

    def _reveal_buttons(self, trial: TrialState, is_ready: bool) -> tuple[BoxState, ...]:
        if not has_reveal_buttons(trial.board):
            return ()
        states = []
        for cue in self._screen_order:
            if trial.is_open(cue, None):
                states.append(BoxState.OPEN)
            elif is_ready and trial.may_open(cue, None):
                states.append(BoxState.OPENABLE)
            else:
                states.append(BoxState.CLOSED)
        return tuple(states)

    def _choice_buttons(
        self, trial: TrialState, options: Sequence[BoardLabel], is_ready: bool
    ) -> tuple[ChoiceButton, ...]:
        may_choose = is_ready and trial.may_choose()
        user_keys = self._protocol.board.choice_keys
        keys = user_keys or [side.lower() for side in trial.item.sides]
        buttons = []
        for side, option, key in zip(trial.item.sides, options, keys, strict=True):
            label = _choice_label(side, option.words, self._text)
            if user_keys:
                label += f" [{key_symbol(key)}]"
            if may_choose:
                buttons.append(ChoiceButton(side, label, "enabled", key))
            else:
                state: Literal["chosen", "disabled"] = "chosen" if side == trial.choice else "disabled"
                buttons.append(ChoiceButton(side, label, state, key))
        return tuple(buttons)

    def _hint(self, trial: TrialState) -> str:
        """Return what the stopping rule or the limit on openings asks for, if anything."""
        if not trial.may_choose():
            return self._text.keep_looking
        if trial.board.stopping is Stopping.FORCED and trial.discriminated:
            return self._text.choose_now
        if trial.openings_left == 0:
            return self._text.no_openings_left
        return ""

    def _fact(self, kind: CueFactKind, trial: TrialState) -> CueFact:
        text = self._text
        if kind == "weight":
            weights = trial.item.weights or [cue.weight or 0.0 for cue in self._session.cues]
            return CueFact(kind, text.weight, self._numbers([weights[cue] for cue in self._screen_order]))
        if kind == "cost":  # each entry says that it is a cost, so there is no heading
            costs = self._numbers([trial.cost(cue) for cue in self._screen_order])
            return CueFact(kind, "", tuple(fill_placeholders(text.cost, cost=cost) for cost in costs))
        return self._rate_facts[kind]

    def _numbers(self, numbers: Sequence[float]) -> tuple[str, ...]:
        """Return numbers that stand in one column, as the participant reads them."""
        if not self._protocol.has_format_3_defaults:
            return tuple(map(self._text.format_number, numbers))
        shared_format = common_format(numbers)
        return tuple(shared_format.apply(number, "", self._text) for number in numbers)

    def _rate_fact(self, kind: CueFactKind) -> CueFact:
        """Return the fact for the `kind` "validity" or "discrimination".

        Both words are also the names of a field of `Cue`, for the rate, and of `Texts`, for the heading.
        """
        rates = [getattr(self._protocol.cues[cue], kind) for cue in self._screen_order]
        return CueFact(kind, getattr(self._text, kind), tuple(format_percentages(rates, self._text)))


def board_table(
    item: Item,
    cues: Sequence[Cue],
    screen_order: Sequence[int],
    settings: Board,
    text: Texts,
    cell_state: Callable[[int, Side], BoxState],
) -> BoardTable:
    """Return an item's table, in which only the open cells have their values.

    `screen_order` has the cues' indexes from the top down. `cell_state` is given a cue's index and an
    option's letter.
    """
    is_clicked_open = settings.reveal is Reveal.CELL and settings.opening is not OpeningMode.HOVER
    cover = BoardLabel(text.reveal if is_clicked_open else "?")
    sides = item.sides

    rows = []
    for index in screen_order:
        cue = cues[index]
        cells = []
        for side, values in zip(sides, item.options, strict=True):
            state = cell_state(index, side)
            if state is BoxState.OPEN:
                cells.append(BoardCell(state, value_label(cue, values[index], text)))
            else:
                cells.append(BoardCell(state, BoardLabel("…") if state is BoxState.WAITING else cover))
        rows.append(BoardCueRow(index, BoardLabel(cue.label, cue.picture), tuple(cells)))

    options = []
    for position, side in enumerate(sides):
        name = item.option_name(position) if settings.show_names else ""
        options.append(BoardLabel(name or text.option_heading(side), item.option_picture(position)))
    return BoardTable(settings.options_in, tuple(options), tuple(rows))


def value_label(cue: Cue, value: float, text: Texts) -> BoardLabel:
    """Return what an open cell shows for one of a cue's values."""
    return BoardLabel(cue.value_text(value, text), cue.value_picture(value))


def shown_cues(session: Session, settings: Board) -> list[int]:
    """Return the indexes of the cues that a board shows, from the top down. From memory it shows none."""
    return [] if settings.reveal is Reveal.MEMORY else session.screen_order


def shown_facts(protocol: Protocol, settings: Board) -> list[CueFactKind]:
    """Return the facts that a board states beside each cue, in their order on the screen."""
    return [] if settings.reveal is Reveal.MEMORY else _stated_facts(protocol, settings)


def _stated_facts(protocol: Protocol, settings: Board) -> list[CueFactKind]:
    """Return the facts that participants are told of each cue, on the board or on a page before it."""
    is_shown: dict[CueFactKind, bool] = {
        "validity": settings.show_validities,
        "discrimination": settings.show_discrimination,
        "weight": settings.show_weights,
        "cost": settings.reveal.has_boxes and has_costs(protocol),
    }
    return [kind for kind in is_shown if is_shown[kind]]


def has_reveal_buttons(settings: Board) -> bool:
    """Return whether each cue's row has a button that opens it."""
    return settings.reveal is Reveal.ROW and settings.opening is not OpeningMode.HOVER


def has_countdown_at_table(protocol: Protocol) -> bool:
    """Return whether the board has a countdown in any block, and keeps a line for it above the options."""
    has_deadline = any(block.rules.deadline_seconds for block in protocol.blocks)
    return has_deadline and protocol.has_format_3_defaults


def reminder_text(text: Texts, settings: Board) -> str:
    """Return the reminder on a board. The standard one keeps only the lines about facts that are shown."""
    if settings.reveal is Reveal.MEMORY and text.reminder in (Texts().reminder, REMINDER_FOR_MANY_OPTIONS):
        return ""
    reminder = text.reminder
    if reminder not in (Texts().reminder, REMINDER_FOR_MANY_OPTIONS):
        return reminder
    about_validity, about_discrimination = reminder.split("\n")
    lines = []
    if settings.show_validities:
        lines.append(about_validity)
    if settings.show_discrimination:
        lines.append(about_discrimination)
    return "\n".join(lines)


def format_percentages(rates: Sequence[float], text: Texts) -> list[str]:
    """Return rates as percentages, with the fewest decimals, up to two, that tell different rates apart."""
    distinct_rates = {round(rate, 4) for rate in rates}
    for decimals in range(3):
        percentages = [f"{100 * rate:.{decimals}f}%".replace(".", text.decimal_mark) for rate in rates]
        if len(set(percentages)) == len(distinct_rates):
            break
    return percentages


def _what_a_cell_opens(settings: Board) -> CellOpens:
    """Return what pressing or pointing at a cell opens. It is None where cells do not respond."""
    if settings.reveal is Reveal.CELL:
        return "cell"
    return "row" if settings.opening is OpeningMode.HOVER else None


def _choice_label(side: Side, option_name: str, text: Texts) -> str:
    """Return the words on an option's button, which names the option as its heading does."""
    label = text.choose_label(side)
    has_item_name = option_name != text.option_heading(side)
    if has_item_name and "{option}" not in label:
        if label == f"Choose {side}":  # the standard wording, in which the name replaces the letter
            return f"Choose {option_name}"
        # In an author's own wording there is no telling where a name would go, so it goes beneath.
        label += "\n{option}"
    return fill_placeholders(label, option=option_name)
