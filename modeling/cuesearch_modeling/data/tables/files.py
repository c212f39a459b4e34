"""Which files make up a study that is kept in tables: its trials, its cues and the tables beside them."""

import re
from dataclasses import replace
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, listed
from cuesearch_shared.ids import visible_text
from cuesearch_shared.loading.protocol_tables import table_path
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.tables.cells import TableReader, TableRow, word_key
from cuesearch_shared.tables.table import NoHeaderError, read_table
from cuesearch_shared.warnings import warn

DESCRIPTION_FILE = "dataset_description.json"
_REQUIRED = ["participant", "choice"]
_SESSION = re.compile(r" \[([0-9a-f]{12})\]$")
_READABLE = {".csv", ".tsv", ".txt", ".dat", ".xlsx"}
_UNREADABLE = {".xls", ".xlsm", ".ods", ".numbers", ".sav"}


def exported_name(table: str) -> str:
    """Psych-DS wants `keyword-value` pairs and then `_data.csv`. "description" is one of its keywords."""
    return f"description-{table}_data.csv"


def is_exported(trials: Path) -> bool:
    return trials.stem.casefold() == Path(exported_name("trials")).stem


def find_trials_table(folder: Path) -> Path | None:
    """The folder's trials.csv or exported trials table, or the workbook that was saved in its place."""
    exported = exported_name("trials")
    tables = (table_path(folder, name) for name in ("trials.csv", exported, f"data/{exported}"))
    return next((table for table in tables if table.is_file()), None)


def read_participant_rows(path: Path, id_column: str = "participant") -> TableReader:
    """A table with a column of IDs, less those who have withdrawn since it was written."""
    return _less_withdrawn(TableReader(read_table(path, [id_column])), id_column)


def _less_withdrawn(cells: TableReader, id_column: str = "participant") -> TableReader:
    folder = cells.table.path.parent
    ids = [row.text(id_column) for row in cells]
    gone = {name for name in set(ids) if _has_withdrawn(folder, visible_text(name))}
    if gone and cells.has_column("choice"):
        whom = f"{len(gone)} of the table's participants"
        warn(f"Left out, because they have withdrawn: {whom}. Delete their rows.")
    rows = [row for row, name in zip(cells.table.rows, ids, strict=True) if name not in gone]
    return TableReader(replace(cells.table, rows=rows))


def _has_withdrawn(folder: Path, name: str) -> bool:
    return has_withdrawn(folder, without_session_suffix(name), session_suffix(name))


def read_trial_files(path: Path, cues: Path | None = None) -> list[TableReader]:
    """A trials table, or those of a folder."""
    if table := find_trials_table(path) if path.is_dir() else path:
        return [_less_withdrawn(TableReader(read_table(table, _REQUIRED)))]
    files: list[TableReader] = []
    others: list[str] = []
    # By length first, so that p2 comes before p10.
    for file in sorted(path.iterdir(), key=lambda file: (len(file.stem), file.name.casefold())):
        if not _is_table(file) or _is_beside(file) or (cues and file.resolve() == cues.resolve()):
            continue
        if cells := _if_trials(file):
            if not cells.table.rows:
                warn(f"{file.name} has no trials.")
            files.append(_less_withdrawn(cells))
        else:
            others.append(file.name)
        if sum(len(cells.table.rows) for cells in files) > limits.MAX_TABLE_ROWS:
            raise InputError(
                Problem(path, f"its tables have more than the limit of {limits.MAX_TABLE_ROWS:,} rows")
            )
    if others:
        warn(f"Left out, as no CSV or .xlsx table with the columns participant and choice: {listed(others)}.")
    if not files:
        raise CuesearchError(f"The folder {path} has no session log (*.jsonl) and no trials table.")
    return files


def _is_table(file: Path) -> bool:
    """Not the hidden files that macOS and an open spreadsheet keep beside it."""
    is_shown = not file.name.startswith((".", "~$"))
    return is_shown and file.suffix.lower() in _READABLE | _UNREADABLE and file.is_file()


def _is_beside(file: Path) -> bool:
    return file.stem.casefold() in {"cues", "participants", Path(exported_name("cues")).stem}


def _if_trials(file: Path) -> TableReader | None:
    if file.suffix.lower() in _UNREADABLE or not file.stat().st_size:
        return None
    try:
        return TableReader(read_table(file, _REQUIRED))
    except NoHeaderError as error:
        has_values = any(heading.startswith("a_") for heading in error.headings)
        if has_values and set(_REQUIRED) & set(error.headings):
            raise  # someone's trials, with a column missing
        return None


def find_cues_table(trials: Path) -> Path:
    exported = table_path(trials.parent, exported_name("cues"))
    plain = table_path(trials.parent, "cues.csv")
    if exported.is_file() and (is_exported(trials) or not plain.is_file()):
        return exported
    if not plain.is_file():
        raise CuesearchError(f"There is no cues.csv beside {trials}. Name the table of cues with --cues.")
    return plain


def find_exported_table(trials: Path, table: str) -> Path | None:
    """Another table of the export that `trials` belongs to."""
    path = table_path(trials.parent, exported_name(table))
    return path if is_exported(trials) and path.is_file() else None


def find_participants_table(trials: Path) -> Path | None:
    """The table of participants. An exclusion may have been saved in a copy of it, so copies are named."""
    exported = exported_name("participants")
    path = table_path(trials.parent, exported if is_exported(trials) else "participants.csv")
    unread = [
        file.name
        for file in sorted(trials.parent.iterdir())
        if file.name.casefold().startswith(("participants", Path(exported).stem))
        and file not in (path, trials)
        and _is_table(file)
    ]
    if unread:
        warn(f"Exclusions come from {path.name} and the trials table. Not read: {listed(unread)}.")
    return path if path.is_file() and path != trials else None


def has_no_trials(row: TableRow) -> bool:
    """An export has such people in its table of participants alone."""
    return word_key(row.text("trials")) == "0"


def without_session_suffix(name: str) -> str:
    """Where two sessions claimed one ID, each has had its session's own added."""
    return _SESSION.sub("", name)


def session_suffix(name: str) -> str:
    added = _SESSION.search(name)
    return added[1] if added else ""
