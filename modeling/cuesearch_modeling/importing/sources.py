"""The trials as they are found in another program's files, with the table cells that they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cuesearch_modeling.importing.board_names import Box
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.cells import TableReader, TableRow

MAX_TRIALS_NAMED = 3  # in one warning


@dataclass(frozen=True, slots=True)
class TableCell:
    """Some text, and the row and column that a message about it should name."""

    row: TableRow
    column: str
    text: str

    def add_problem(self, message: str) -> None:
        self.row.add_problem(self.column, message)

    def error(self, message: str) -> InputError:
        """Return an error to raise at once, for a fault that would recur in every trial."""
        return InputError(Problem(self.row.reader.table.path, message, self.row.number, self.column))


@dataclass(frozen=True, slots=True)
class SourceOpening:
    """One opening of a box, how long it lasted if that is known, and the table cell that names it."""

    box: Box
    seconds: float | None
    source: TableCell


@dataclass
class SourceTrial:
    """One trial in another program's data, which an importer fills in step by step.

    Options go by their order in the tables of boxes and items, and not by their positions on the screen.

    Attributes:
        name: what the file calls the trial, for messages.
        rows: all its rows, which are in one file.
        choice: the table cell that names the chosen option.
        choice_rows: the rows that hold the choice.
        number: its number in the new trials table.
        order_unknown: whether that number only counts the rows, which may have been sorted.
        displayed: the text of the boxes that were opened.
        option_order, cue_order: those on the screen from the first position to the last. Empty if not known.
    """

    participant: str
    name: str
    rows: list[TableRow]
    choice: TableCell | None = None
    choice_rows: list[TableRow] = field(default_factory=list)
    timed_out: bool = False
    number: int = 0
    order_unknown: bool = False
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

    @property
    def is_played(self) -> bool:
        """Whether it has a choice or timed out. Only such trials are imported."""
        return self.choice is not None or self.timed_out

    @property
    def has_moved_options(self) -> bool:
        """Whether the options stood on the screen in another order than in the tables."""
        return list(self.option_order) != sorted(self.option_order)

    def option_at(self, place: int) -> int:
        """Return the option at a place on the screen. A place that did not exist keeps its index."""
        return self.option_order[place] if place < len(self.option_order) else place

    def problem(self, message: str) -> Problem:
        """Return a problem with the trial as a whole, which names its first row."""
        return Problem(self.reader.table.path, message, self.rows[0].number)

    def add_displayed_text(self, box: Box, cell: TableCell) -> None:
        """Keep the text that a box showed. Another text for the same box is a problem."""
        first = self.displayed.setdefault(box, cell)
        if loose_key(first.text) != loose_key(cell.text):
            cell.add_problem(
                f"{quoted(cell.text)} differs from {quoted(first.text)} in row {first.row.number}, "
                "for the same box of the same trial"
            )

    def outcome_cell(self, column: str) -> TableCell | None:
        """Return a column's cell from the rows that hold the choice or, if it is empty there, from any row.

        The choice's rows go first, since other rows may use the column for other clicks.
        """
        return trial_wide_cell(self.choice_rows or self.rows, column) or trial_wide_cell(self.rows, column)


def source_tables(trials: Iterable[SourceTrial]) -> list[TableReader]:
    """Return the tables that these trials are from, each once."""
    return list(dict.fromkeys(trial.reader for trial in trials))


def list_trials(trials: Sequence[SourceTrial]) -> str:
    """Return a few trials with their files and rows, for a warning. Many are counted instead."""
    names = [
        f"{trial} ({trial.reader.table.path.name}, row {trial.rows[0].number})"
        for trial in trials[:MAX_TRIALS_NAMED]
    ]
    if len(names) == len(trials):
        return ", ".join(names)
    ids = list(dict.fromkeys(trial.participant for trial in trials))
    whose = listed(ids) if len(ids) <= MAX_TRIALS_NAMED else f"{len(ids):,} people"
    return f"{len(trials):,} trials of {whose}, such as {' and '.join(names[:2])}"


def distinct_cells(rows: Sequence[TableRow], column: str) -> list[TableCell]:
    """Return the first cell with each value that a column has in these rows of one table."""
    index = rows[0].reader.table.columns.get(column) if rows else None
    if index is None:
        return []
    # Backwards, so that the first row with each text is the one that stays.
    first_rows = {row.cells[index]: row for row in reversed(rows) if index < len(row.cells)}
    in_order = sorted(first_rows.values(), key=lambda row: row.number)
    cells = (TableCell(row, column, row.value(column)) for row in in_order)
    return [cell for cell in cells if cell.text]


def trial_wide_cell(rows: Sequence[TableRow], column: str, advice: str = "") -> TableCell | None:
    """Return the cell of a value that holds for a whole trial, and may stand in any of its rows or in all.

    The result is None if no row has a value. Rows that disagree add a problem, which ends in `advice`.
    """
    return agreeing_cell(distinct_cells(rows, column), advice)


def trial_wide_cell_or_empty(rows: Sequence[TableRow], column: str) -> TableCell:
    """Return the `trial_wide_cell` or, if no row has a value, the first row's empty cell."""
    return trial_wide_cell(rows, column) or TableCell(rows[0], column, "")


def agreeing_cell(cells: Sequence[TableCell], advice: str = "") -> TableCell | None:
    """Return the first of a trial's cells, if any. One that disagrees adds a problem, ending in `advice`."""
    if not cells:
        return None
    first = cells[0]
    if other := first_disagreeing_cell(cells):
        other.add_problem(
            f"{quoted(other.text)} differs from {quoted(first.text)} in row {first.row.number} "
            f"of the same trial{advice}"
        )
    return first


def first_disagreeing_cell(cells: Sequence[TableCell]) -> TableCell | None:
    """Return the first cell that says something else than `cells[0]`, if any does."""
    return next((cell for cell in cells[1:] if loose_key(cell.text) != loose_key(cells[0].text)), None)
