"""The trials as they are found in another program's files, with the cells that they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cuesearch_modeling.importing.layout import Box
from cuesearch_shared.errors import InputError, Problem, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.cells import TableReader, TableRow

_TRIALS_IN_A_NOTE = 20


@dataclass(frozen=True, slots=True)
class TableCell:
    """Some text, and the place that a message about it should name."""

    row: TableRow
    column: str
    text: str

    def add_problem(self, message: str) -> None:
        self.row.add_problem(self.column, message)

    def error(self, message: str) -> InputError:
        """For a fault that would recur in every trial, and is better named once."""
        return InputError(Problem(self.row.reader.table.path, message, self.row.number, self.column))


@dataclass(frozen=True, slots=True)
class SourceOpening:
    """One opening of a box, and how long it lasted."""

    box: Box
    seconds: float | None
    source: TableCell


@dataclass
class SourceTrial:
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
    rows: list[TableRow]
    choice: TableCell | None = None
    choice_rows: list[TableRow] = field(default_factory=list)
    timed_out: bool = False
    number: int = 0
    openings: list[SourceOpening] = field(default_factory=list)
    displayed: dict[Box, TableCell] = field(default_factory=dict)
    response_seconds: float | None = None
    option_order: tuple[int, ...] = ()
    cue_order: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} of {quoted(self.participant)}"

    @property
    def reader(self) -> TableReader:
        return self.rows[0].reader

    def add_displayed_text(self, box: Box, cell: TableCell) -> None:
        first = self.displayed.setdefault(box, cell)
        if loose_key(first.text) != loose_key(cell.text):
            cell.add_problem(
                f"{quoted(cell.text)} differs from {quoted(first.text)} in row {first.row.number}, "
                "for the same box of the same trial"
            )

    def outcome_cell(self, column: str) -> TableCell | None:
        """The cell of a column that describes the choice. Other rows may say the same of other clicks."""
        return trial_wide_cell(self.choice_rows or self.rows, column) or trial_wide_cell(self.rows, column)


def source_tables(trials: Iterable[SourceTrial]) -> list[TableReader]:
    return list(dict.fromkeys(trial.reader for trial in trials))


def list_trials(trials: Sequence[SourceTrial]) -> str:
    """The first few trials with their places, for a note."""
    names = [
        f"{trial} ({trial.reader.table.path.name}, row {trial.rows[0].number})"
        for trial in trials[:_TRIALS_IN_A_NOTE]
    ]
    more = len(trials) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def distinct_cells(rows: Sequence[TableRow], column: str) -> list[TableCell]:
    """The first cell with each value that a column has in these rows of one table."""
    index = rows[0].reader.table.columns.get(column) if rows else None
    if index is None:
        return []
    first_with = {row.cells[index]: row for row in reversed(rows) if index < len(row.cells)}
    firsts = sorted(first_with.values(), key=lambda row: row.number)
    return [TableCell(row, column, text) for row in firsts if (text := row.value(column))]


def trial_wide_cell(rows: Sequence[TableRow], column: str, advice: str = "") -> TableCell | None:
    """The cell of what holds for a whole trial, which may stand in any of its rows or in all."""
    return agreeing_cell(distinct_cells(rows, column), advice)


def agreeing_cell(cells: Sequence[TableCell], advice: str = "") -> TableCell | None:
    """The first of one trial's cells, if any. Another that says something else is noted as a fault."""
    if not cells:
        return None
    first = cells[0]
    if other := next((cell for cell in cells[1:] if loose_key(cell.text) != loose_key(first.text)), None):
        other.add_problem(
            f"{quoted(other.text)} differs from {quoted(first.text)} in row {first.row.number} "
            f"of the same trial{advice}"
        )
    return first
