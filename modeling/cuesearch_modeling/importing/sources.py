"""The files to import, and the trials that are found in them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cuesearch_modeling.importing.layout import Box
from cuesearch_shared.cells import Row
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.names import likeness, natural_order

_TABLES = {".csv", ".tsv", ".txt", ".xlsx"}


@dataclass(frozen=True)
class Cell:
    """Some text, and the place that a message about it should name."""

    row: Row
    column: str
    text: str

    def note(self, message: str) -> None:
        self.row.note(self.column, message)


@dataclass(frozen=True)
class Look:
    """One opening of a box, and how long it lasted."""

    box: Box
    seconds: float | None
    source: Cell


@dataclass
class FoundTrial:
    """`name` is what the file calls the trial. `displayed` has the text of the boxes that were opened."""

    participant: str
    name: str
    rows: list[Row]
    choice: Cell | None
    number: int = 0
    looks: list[Look] = field(default_factory=list)
    displayed: dict[Box, Cell] = field(default_factory=dict)
    response_seconds: float | None = None

    def __str__(self) -> str:
        return f"{self.name} of {quoted(self.participant)}"

    def display(self, box: Box, cell: Cell) -> None:
        first = self.displayed.setdefault(box, cell)
        if likeness(first.text) != likeness(cell.text):
            cell.note(
                f"{quoted(cell.text)} differs from {quoted(first.text)} in row {first.row.number}, "
                "for the same box of the same trial"
            )


def source_files(paths: Sequence[Path], others: Iterable[Path | None]) -> list[Path]:
    """The files, and the tables in the folders less the `others`, each once."""
    taken = {path.resolve() for path in others if path}
    files: dict[Path, Path] = {}
    for path in paths:
        found = (
            [file for file in _tables_in(path) if file.resolve() not in taken] if path.is_dir() else [path]
        )
        if not found:
            raise CuesearchError(f"The folder {path} has no CSV or .xlsx table to import.")
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _tables_in(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.iterdir(), key=lambda file: natural_order(file.name)):
        if file.suffix.lower() in _TABLES and not file.name.startswith((".", "~$")) and file.is_file():
            yield file


def one_value(rows: Sequence[Row], column: str, advice: str = "") -> Cell | None:
    """What holds for a whole trial may stand in any of its rows, or in all. It is None where none has it."""
    index = rows[0].owner.table.columns.get(column)
    if index is None:
        return None
    first_with = {row.cells[index]: row for row in reversed(rows) if index < len(row.cells)}
    filled = sorted((row for row in first_with.values() if row.value(column)), key=lambda row: row.number)
    if len(filled) > 1:
        first, other = filled[:2]
        other.note(
            column,
            f"{quoted(other.text(column))} differs from {quoted(first.text(column))} in row {first.number} "
            f"of the same trial{advice}",
        )
    return Cell(filled[0], column, filled[0].value(column)) if filled else None
