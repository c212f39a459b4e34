"""Finding and reading the files to import, with the rows and columns that the user asks for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.tables.practice_marks import find_named_values
from cuesearch_modeling.importing.wide_table import WideColumns, stack_trials
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted
from cuesearch_shared.ids import natural_sort_key
from cuesearch_shared.tables.cells import TableReader, raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.tables.table import NoHeaderError, Table, read_table
from cuesearch_shared.warnings import warn

# Eye trackers give their text reports the suffix .xls.
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".xls", ".xlsx"}


@dataclass(frozen=True, kw_only=True)
class DataFiles:
    """The data as the command line names them. Columns go by their `column_key`.

    Attributes:
        paths: files and folders.
        other_tables: the tables of cues, boxes and items, which may lie among the data.
        dropped: columns to treat as absent.
        renamed: the new name of each column that gets one.
        missing: the declared codes for missing values.
        only: columns and values. A row is read if, in each of these columns, it has one of the values.
        renamed_in_items: those of the `renamed` that the table of items has, so that the data need not.
        wide: the columns of each trial, if the files have a row for each person.
    """

    paths: Sequence[Path]
    other_tables: Collection[Path]
    dropped: Collection[str]
    renamed: Mapping[str, str]
    missing: MissingCodes
    only: Sequence[tuple[str, str]] = ()
    renamed_in_items: Collection[str] = ()
    wide: WideColumns | None = None

    def read(
        self,
        required: Sequence[str],
        *,
        coded_columns: Collection[str],
        header_advice: str,
        repair: Callable[[str], str] | None = None,
    ) -> list[TableReader]:
        """Read each file's table. One in a folder that has none of the `required` columns is passed over.

        A code for missing values that was declared without a column applies to the `coded_columns`. `repair`
        mends a file's text before it is parsed. `header_advice` is for a file without the first required
        column.
        """
        old_names = {new: old for old, new in self.renamed.items()}
        headings = [old_names.get(column, column) for column in required]

        def has_trials(table: Table) -> bool:
            """Return whether a workbook's sheet could have trials, unlike one that only lists people."""
            return bool(self.wide) or any(heading in table.columns for heading in headings[1:])

        readers, header_errors = [], []
        for file in self._list_files():
            try:
                table = read_table(file, headings[:1], repair=repair, could_be_meant=has_trials)
                readers.append(TableReader(stack_trials(table, self.wide) if self.wide else table))
            except NoHeaderError as error:
                was_named_by_user = file in self.paths
                has_some_required = set(headings) & set(error.headings)
                if was_named_by_user or has_some_required:
                    raise error.with_advice(header_advice) from error
                header_errors.append(error)
        if not readers:
            if header_errors:
                raise header_errors[0].with_advice(header_advice)
            raise CuesearchError(f"{self.paths[0]} has no table to import.")
        if header_errors:
            names = [error.problems[0].file.name for error in header_errors]
            warn(f"Not read, since they have none of the columns {listed(headings)}: {listed(names)}.")
        self._refuse_unknown_columns(readers)
        if self.only:
            readers = self._select_rows(readers)
        readers = [
            without_codes(self._drop_and_rename(reader), self.missing, coded_columns) for reader in readers
        ]
        raise_problems(readers)
        return readers

    def _list_files(self) -> list[Path]:
        """Return each file once, however often it was named."""
        by_real_path: dict[Path, Path] = {}
        for path in self.paths:
            files = self._list_tables(path) if path.is_dir() else [path]
            by_real_path |= {file.resolve(): file for file in files}
        return list(by_real_path.values())

    def _list_tables(self, folder: Path) -> list[Path]:
        """Return a folder's tables, and warn of what else it holds.

        Subfolders are not searched, since they may hold pilots or people who were set aside.
        """
        named_elsewhere = {path.resolve() for path in (*self.other_tables, *self.paths)}
        tables, subfolders, others = [], [], []
        for path in sorted(folder.iterdir(), key=lambda path: natural_sort_key(path.name)):
            if path.name.startswith((".", "~$")) or path.resolve() in named_elsewhere:
                continue
            if path.is_dir():
                subfolders.append(path)
            elif path.suffix.lower() in _TABLE_SUFFIXES and path.is_file() and path.stat().st_size:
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

    def _refuse_unknown_columns(self, readers: Iterable[TableReader]) -> None:
        present = dict.fromkeys(column for reader in readers for column in reader.table.columns)
        renamed = [column for column in self.renamed if column not in self.renamed_in_items]
        for option, columns in (("--drop", self.dropped), ("--rename", renamed)):
            for column in columns:
                if column not in present:
                    advice = did_you_mean(column, present)
                    raise CuesearchError(f"{option} names {quoted(column)}, which no file has. {advice}")

    def _select_rows(self, readers: Sequence[TableReader]) -> list[TableReader]:
        """Return the tables with the rows that `only` asks for, and warn of the others."""
        wanted = find_named_values(readers, self.only, "--only")
        selected = []
        for reader in readers:
            reader.require_columns(list(wanted))
            reader.raise_problems()
            rows: list[tuple[int, Sequence[str]]] = [
                (row.number, row.cells)
                for row in reader
                if all(row.value(column) in values for column, values in wanted.items())
            ]
            selected.append(TableReader(replace(reader.table, rows=rows)))
        n_selected, n_all = (sum(len(one.table.rows) for one in tables) for tables in (selected, readers))
        warn(f"--only selected {n_selected:,} of {n_all:,} rows.")
        if empty := [reader.table.path.name for reader in selected if not reader.table.rows]:
            warn(f"--only selected no row of {listed(empty)}.")
        return selected

    def _drop_and_rename(self, reader: TableReader) -> TableReader:
        indexes: dict[str, int] = {}
        for column, index in reader.table.columns.items():
            if column in self.dropped:
                continue
            name = self.renamed.get(column, column)
            if indexes.setdefault(name, index) != index:
                raise CuesearchError(f"With --rename, {reader.table.path} has two columns {quoted(name)}.")
        return TableReader(replace(reader.table, columns=indexes))
