"""The trials as they are found in another program's files, with the cells that they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cuesearch_modeling.importing.layout import Box
from cuesearch_shared.errors import InputError, Problem, quoted
from cuesearch_shared.ids import likeness
from cuesearch_shared.tables.cells import Cells, Row

_TRIALS_IN_A_NOTE = 20


@dataclass(frozen=True, slots=True)
class Cell:
    """Some text, and the place that a message about it should name."""

    row: Row
    column: str
    text: str

    def note(self, message: str) -> None:
        self.row.note(self.column, message)

    def error(self, message: str) -> InputError:
        """For a fault that would recur in every trial, and is better named once."""
        return InputError(Problem(self.row.owner.table.path, message, self.row.number, self.column))


@dataclass(frozen=True, slots=True)
class Look:
    """One opening of a box, and how long it lasted."""

    box: Box
    seconds: float | None
    source: Cell


@dataclass
class FoundTrial:
    """One trial, with the options lettered as in the tables of boxes and items.

    Attributes:
        name: what the file calls the trial, for messages.
        rows: all its rows, which are in one file.
        choice_rows: those that hold the choice.
        displayed: the text of the boxes that were opened.
        option_order, cue_order: those on the screen from the first place to the last, or empty if not known.
    """

    participant: str
    name: str
    rows: list[Row]
    choice: Cell | None = None
    choice_rows: list[Row] = field(default_factory=list)
    timed_out: bool = False
    number: int = 0
    looks: list[Look] = field(default_factory=list)
    displayed: dict[Box, Cell] = field(default_factory=dict)
    response_seconds: float | None = None
    option_order: tuple[int, ...] = ()
    cue_order: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} of {quoted(self.participant)}"

    @property
    def table(self) -> Cells:
        return self.rows[0].owner

    def display(self, box: Box, cell: Cell) -> None:
        first = self.displayed.setdefault(box, cell)
        if likeness(first.text) != likeness(cell.text):
            cell.note(
                f"{quoted(cell.text)} differs from {quoted(first.text)} in row {first.row.number}, "
                "for the same box of the same trial"
            )

    def outcome(self, column: str) -> Cell | None:
        """The cell of a column that describes the choice. Other rows may say the same of other clicks."""
        return one_value(self.choice_rows or self.rows, column) or one_value(self.rows, column)


def tables_of(trials: Iterable[FoundTrial]) -> list[Cells]:
    return list(dict.fromkeys(trial.table for trial in trials))


def list_trials(trials: Sequence[FoundTrial]) -> str:
    """The first few trials with their places, for a note."""
    names = [
        f"{trial} ({trial.table.table.path.name}, row {trial.rows[0].number})"
        for trial in trials[:_TRIALS_IN_A_NOTE]
    ]
    more = len(trials) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def distinct_cells(rows: Sequence[Row], column: str) -> list[Cell]:
    """The first cell with each value that a column has in these rows of one table."""
    index = rows[0].owner.table.columns.get(column) if rows else None
    if index is None:
        return []
    first_with = {row.cells[index]: row for row in reversed(rows) if index < len(row.cells)}
    firsts = sorted(first_with.values(), key=lambda row: row.number)
    return [Cell(row, column, text) for row in firsts if (text := row.value(column))]


def one_value(rows: Sequence[Row], column: str, advice: str = "") -> Cell | None:
    """The cell of what holds for a whole trial, which may stand in any of its rows or in all."""
    return only_cell(distinct_cells(rows, column), advice)


def only_cell(cells: Sequence[Cell], advice: str = "") -> Cell | None:
    """The first of one trial's cells, if any. Another that says something else is noted as a fault."""
    if not cells:
        return None
    first = cells[0]
    if other := next((cell for cell in cells[1:] if likeness(cell.text) != likeness(first.text)), None):
        other.note(
            f"{quoted(other.text)} differs from {quoted(first.text)} in row {first.row.number} "
            f"of the same trial{advice}"
        )
    return first
