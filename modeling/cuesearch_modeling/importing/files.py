"""Finds and reads the files to import, with the columns dropped, renamed and emptied as the user asks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.ids import natural_sort_key
from cuesearch_shared.tables.cells import TableReader, raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.tables.table import NoHeaderError, read_table
from cuesearch_shared.warnings import warn

# Eye trackers give their text reports the ending .xls.
_TABLE_ENDINGS = {".csv", ".tsv", ".tab", ".txt", ".dat", ".xls", ".xlsx"}


@dataclass(frozen=True, kw_only=True)
class DataFiles:
    """The data as the command line names them. Columns go by their `column_key`.

    Attributes:
        paths: files and folders.
        other_tables: the tables of cues, boxes and items, which may lie among the data.
        dropped: columns to treat as absent.
        renamed: the new name of each column that gets one.
    """

    paths: Sequence[Path]
    other_tables: Collection[Path]
    dropped: Collection[str]
    renamed: Mapping[str, str]
    missing: MissingCodes

    def read(
        self,
        required: Sequence[str],
        *,
        coded_columns: Collection[str],
        repair: Callable[[str], str] | None = None,
    ) -> list[TableReader]:
        """Each file's table, which has the `required` columns.

        A code for missing values that was declared without a column applies to the columns `coded`.
        """
        old_names = {new: old for old, new in self.renamed.items()}
        headings = [old_names.get(column, column) for column in required]
        tables, unrelated = [], []
        for file in self._files():
            try:
                tables.append(TableReader(read_table(file, headings[:1], repair=repair)))
            except NoHeaderError as error:
                if file in self.paths or set(headings) & set(error.headings):
                    raise
                unrelated.append(error)
        if not tables:
            raise unrelated[0] if unrelated else CuesearchError(f"{self.paths[0]} has no table to import.")
        if unrelated:
            names = [error.problems[0].file.name for error in unrelated]
            warn(f"Not read, since they have none of the columns {listed(headings)}: {listed(names)}.")
        self._refuse_unknown_columns(tables)
        tables = [
            without_codes(self._with_columns_changed(cells), self.missing, coded_columns) for cells in tables
        ]
        raise_problems(tables)
        return tables

    def _files(self) -> list[Path]:
        """Each file once, however often it was named."""
        files: dict[Path, Path] = {}
        for path in self.paths:
            found = self._tables_in(path) if path.is_dir() else [path]
            files |= {file.resolve(): file for file in found}
        return list(files.values())

    def _tables_in(self, folder: Path) -> list[Path]:
        """Subfolders are named and not read, since they may hold pilots or people who were set aside."""
        named_elsewhere = {path.resolve() for path in (*self.other_tables, *self.paths)}
        tables, subfolders, others = list[Path](), list[Path](), list[Path]()
        for path in sorted(folder.iterdir(), key=lambda path: natural_sort_key(path.name)):
            if path.name.startswith((".", "~$")) or path.resolve() in named_elsewhere:
                continue
            if path.is_dir():
                subfolders.append(path)
            elif path.suffix.lower() in _TABLE_ENDINGS and path.is_file() and path.stat().st_size:
                tables.append(path)
            else:
                others.append(path)
        for kind, paths in (("Subfolders", subfolders), ("Empty files, and files of other types,", others)):
            if paths:
                warn(
                    f"{kind} in {folder} were not read: {listed(path.name for path in paths)}. "
                    "To import one, name it in the command."
                )
        return tables

    def _refuse_unknown_columns(self, tables: Iterable[TableReader]) -> None:
        present = dict.fromkeys(column for cells in tables for column in cells.table.columns)
        for option, columns in (("--drop", self.dropped), ("--rename", self.renamed)):
            for column in columns:
                if column not in present:
                    advice = did_you_mean(column, present)
                    raise CuesearchError(f"{option} names {quoted(column)}, which no file has. {advice}")

    def _with_columns_changed(self, cells: TableReader) -> TableReader:
        columns: dict[str, int] = {}
        for column, index in cells.table.columns.items():
            name = self.renamed.get(column, column)
            if column not in self.dropped and columns.setdefault(name, index) != index:
                raise CuesearchError(f"With --rename, {cells.table.path} has two columns {quoted(name)}.")
        return TableReader(replace(cells.table, columns=columns))
