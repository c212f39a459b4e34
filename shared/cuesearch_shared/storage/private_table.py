"""The private table of a host's folder, which says whom each pseudonym stands for.

Logs and exports have only the pseudonym. A panel's ID can identify someone, so it is stored nowhere else.
"""

import csv
import io
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from cuesearch_shared.errors import InputError, Problem, quoted
from cuesearch_shared.files import atomic
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.files.locks import LockedError, locked
from cuesearch_shared.storage.default_folders import HOST_FOLDER
from cuesearch_shared.tables.table import read_table

PRIVATE_FOLDER = "private"
PRIVATE_TABLE = Path(PRIVATE_FOLDER, "panel-ids.csv")
_LOCK_ATTEMPTS = 25  # each waits a fifth of a second


@dataclass(frozen=True)
class PrivateRow:
    """One online participant.

    Attributes:
        pseudonym: Their ID in logs and exports.
        panel_id: Their ID at the panel. It is empty for a pilot, and in a study without a panel.
        browser: A digest of the key that their browser holds. Only that browser can continue the session.
        device_changes: How many links for a changed device they have used.
    """

    pseudonym: str
    panel_id: str
    browser: str
    device_changes: int = 0


_COLUMNS = [column.name for column in fields(PrivateRow)]


def read_private_table(folder: Path) -> list[PrivateRow]:
    """Return the rows of a host's table, oldest first. A folder without a table has none."""
    path = folder / PRIVATE_TABLE
    if not path.exists():
        return []
    table = read_table(path, _COLUMNS)
    rows = []
    for number, cells in table.rows:
        padded = [*cells, *[""] * len(table.columns)]
        pseudonym, panel_id, browser, changes = (padded[table.columns[name]] for name in _COLUMNS)
        if not changes.isdecimal():
            raise InputError(Problem(path, f"{quoted(changes)} is not a count", number, "device_changes"))
        rows.append(PrivateRow(pseudonym, panel_id, browser, int(changes)))
    return rows


def change_private_table(
    folder: Path, change: Callable[[list[PrivateRow]], Iterable[PrivateRow]]
) -> list[PrivateRow]:
    """Replace the table's rows with what `change` makes of them, and return those once they are on disk.

    A running host and `withdraw` may both do so, and take turns.
    """
    attempts_left = _LOCK_ATTEMPTS
    while True:
        try:
            with locked(folder, "private-table", busy_message=f"{folder / PRIVATE_TABLE} is in use."):
                rows = list(change(read_private_table(folder)))
                _write_rows(folder, rows)
                return rows
        except LockedError:
            attempts_left -= 1
            if not attempts_left:
                raise


def make_private_folder(folder: Path) -> None:
    """Create the private folder in a host's, for this user alone where the system has such permissions."""
    with atomic.storing(folder):
        (folder / PRIVATE_FOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.sync_folder(folder)


def _write_rows(folder: Path, rows: Iterable[PrivateRow]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_COLUMNS, *map(astuple, rows)])
    with atomic.storing(folder / PRIVATE_TABLE):
        atomic.write_atomically(folder / PRIVATE_TABLE, [text.getvalue().encode()])


def host_folders_under(folder: Path) -> list[Path]:
    """Return the folders with a private table: this one, and those below it."""
    return _host_folders_among(scan_folder(folder).files)


def _host_folders_among(files: Iterable[Path]) -> list[Path]:
    return [path.parent.parent for path in files if path.match(PRIVATE_TABLE.as_posix())]


def nearby_host_folders(data: Path, files: Iterable[Path] | None = None) -> list[Path]:
    """Return the hosts' folders that may have recorded the logs at `data`, which is a log or a folder.

    They are that folder, those below it, and the one beside it where a host's is by default. A caller that
    has listed the `files` below that folder passes them, so that it is not searched again.
    """
    folder = data if data.is_dir() else data.parent
    beside = folder.resolve().parent / HOST_FOLDER.name
    below = host_folders_under(folder) if files is None else _host_folders_among(files)
    return [*([beside] if (beside / PRIVATE_TABLE).exists() else []), *below]


def find_panel_ids(data: Path, files: Iterable[Path] | None = None) -> dict[str, str]:
    """Return the panel's ID by pseudonym, from the tables of the `nearby_host_folders`."""
    rows = [row for host in nearby_host_folders(data, files) for row in read_private_table(host)]
    return {row.pseudonym: row.panel_id for row in rows if row.panel_id}
