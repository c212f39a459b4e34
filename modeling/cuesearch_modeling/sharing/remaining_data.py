"""Recognising a participant's data in a file by its content, whatever the file is called.

Sessions go by their short IDs here, which are the starts of their full ones.
"""

import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cuesearch_modeling.data.tables.files import DESCRIPTION_FILE, exported_name, without_session_suffix
from cuesearch_shared import limits
from cuesearch_shared.errors import InputError
from cuesearch_shared.ids import loose_key, visible_text
from cuesearch_shared.storage import log
from cuesearch_shared.tables.table import NoHeaderError, read_table
from cuesearch_shared.warnings import collect_warnings

_START_BYTES = 4096
_LOG_START = re.compile(rb'\W*\{[^\n]*"type"\s*:\s*"session_started"')
_SESSION_ID = re.compile(rb'"session"\s*:\s*"([0-9a-f]{32})"')
_ZIP_SIGNATURE = b"PK\x03\x04"
_EXPORTED_STEMS = {
    Path(exported_name(table)).stem
    for table in ("trials", "clicks", "participants", "unplayed", "practice", "recall", "text")
}
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_LIST_SUFFIXES = {".csv", ".tsv", ".txt", ""}
# Reports and saved fits hold results without naming everyone. The rest cannot be looked into.
_UNCHECKED_SUFFIXES = {
    *(".html", ".htm", ".nc"),
    *(".xls", ".xlsm", ".ods", ".numbers", ".sav", ".rds", ".rdata"),
    *(".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz"),
}


@dataclass(frozen=True)
class RemainingData:
    """Files that `withdraw` does not delete, since they hold other people's data too.

    Attributes:
        exports: the exports and zip archives that have the participant.
        tables: other tables with the participant's ID.
        panel_lists: files with a cell that is their ID at the panel, such as a list of bonuses.
        others: other files with one of their sessions, such as several logs that were joined into one.
        unchecked: files that may have either, and cannot be looked into.
    """

    exports: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    panel_lists: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    unchecked: list[Path] = field(default_factory=list)


def may_be_log(path: Path) -> bool:
    """Return whether a file begins as a log does or, for damaged ones, is named as a log or a copy of one."""
    if path.name.startswith("._") or _is_archive(path):  # `._name` is only what macOS knows of a file
        return False
    return ".jsonl" in path.name.lower() or _LOG_START.match(_read_start(path, _START_BYTES)) is not None


def holds_only_sessions(path: Path, sessions: Collection[str]) -> bool:
    """Return whether a log holds nothing but these sessions.

    Several people's logs that were joined into one file do not, and nor do another program's JSON Lines.
    """
    full_ids = _SESSION_ID.findall(_read_start(path, limits.MAX_LOG_BYTES))
    short_ids = {full_id.decode()[: log.SHORT_ID_LENGTH] for full_id in full_ids}
    return short_ids.issubset(sessions) and names_session(path, sessions)


def names_session(path: Path, sessions: Collection[str]) -> bool:
    """Return whether a file's name or its start has one of these sessions' IDs."""
    is_in_name = any(session in path.name for session in sessions)
    return is_in_name or _has_session(_read_start(path, _START_BYTES), sessions)


def find_remaining_data(paths: Iterable[Path], participant: str, sessions: Collection[str]) -> RemainingData:
    """Return those of the files that hold, or may hold, something of a participant or their sessions."""
    remaining = RemainingData()
    for path in paths:
        if may_be_log(path):
            content = _read_start(path, limits.MAX_LOG_BYTES)
            if _has_session(content, sessions) or _json_names_participant(content, participant):
                remaining.others.append(path)
            continue
        is_archive = _is_archive(path)
        # True, False, or None where that cannot be known.
        has_participant = (
            _archive_holds(path, participant, sessions) if is_archive else _table_holds(path, participant)
        )
        if path.stem.casefold() in _EXPORTED_STEMS and has_participant is not False:
            export = _export_folder(path) or path
            if export not in remaining.exports:
                remaining.exports.append(export)
        elif has_participant and is_archive:
            remaining.exports.append(path)
        elif has_participant:
            remaining.tables.append(path)
        elif _has_session(_read_start(path, limits.MAX_TABLE_BYTES), sessions):
            remaining.others.append(path)
        elif has_participant is None:
            remaining.unchecked.append(path)
    return remaining


def lists_panel_id(path: Path, panel_id: str) -> bool:
    """Return whether a text file has a cell with a panel's ID, in capitals or not, and under any heading."""
    if path.suffix.lower() not in _LIST_SUFFIXES:
        return False
    in_any_column = rb"(?im)(^(\xef\xbb\xbf|\xff\xfe)?|[,;\t])" + _csv_cell_pattern(panel_id)
    return re.search(in_any_column, _read_start(path, limits.MAX_TABLE_BYTES)) is not None


def _is_archive(path: Path) -> bool:
    """Return whether a file is a zip archive, other than a workbook."""
    return path.suffix.lower() != ".xlsx" and _read_start(path, len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE


def _json_names_participant(content: bytes, participant: str) -> bool:
    spellings = {json.dumps(participant, ensure_ascii=escaped).encode() for escaped in (True, False)}
    return any(re.search(rb'"participant"\s*:\s*' + re.escape(spelling), content) for spelling in spellings)


def _table_holds(path: Path, participant: str) -> bool | None:
    """Return whether a file is a table with the participant's ID, or None if that cannot be known.

    The ID counts also as a spreadsheet may have changed it, such as 7 for 007.
    """
    suffix = path.suffix.lower()
    if suffix in _UNCHECKED_SUFFIXES:
        return None
    if suffix not in _TABLE_SUFFIXES and b"participant" not in _read_start(path, _START_BYTES).lower():
        return False
    try:
        with collect_warnings():  # on how the table was read, which is of no interest here
            table = read_table(path, ["participant"])
    except NoHeaderError:  # the IDs may be under another heading, as in a panel's file
        in_any_column = rb"(?m)(^|[,;\t])" + _csv_cell_pattern(participant)
        may_hold = suffix == ".xlsx" or re.search(in_any_column, _read_start(path, limits.MAX_TABLE_BYTES))
        return None if may_hold else False
    except InputError:
        return None if suffix in _TABLE_SUFFIXES else False
    index = table.columns["participant"]
    ids = {visible_text(cells[index]) for _, cells in table.rows if index < len(cells)}
    return loose_key(participant) in {loose_key(without_session_suffix(person_id)) for person_id in ids}


def _archive_holds(path: Path, participant: str, sessions: Collection[str]) -> bool | None:
    """Return whether a zip has a session, or a table with a row that begins with the ID. None if unknown."""
    in_first_column = re.compile(b"(?m)^" + _csv_cell_pattern(participant))
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > limits.MAX_TABLE_BYTES:
                return None
            for content in map(archive.read, members):
                if _has_session(content, sessions) or in_first_column.search(content):
                    return True
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):  # RuntimeError: a password
        return None
    files = [Path(member.filename) for member in members]
    if any(file.name == DESCRIPTION_FILE for file in files):  # an export, whose tables all begin with the ID
        return False
    doubtful_suffixes = {*_UNCHECKED_SUFFIXES, *_TABLE_SUFFIXES, ".zip"}
    return None if any(file.suffix.lower() in doubtful_suffixes for file in files) else False


def _csv_cell_pattern(participant: str) -> bytes:
    """Return the pattern of a CSV cell with this ID, up to the separator or the end of the line.

    It allows for quotes, and for a session's ID in brackets after the participant's.
    """
    written = re.escape(participant.replace('"', '""').encode())
    return rb"""["']*%b( \[[0-9a-f]+\])?"?([,;\t\r]|$)""" % written


def _has_session(content: bytes, sessions: Collection[str]) -> bool:
    return any(session.encode() in content for session in sessions)


def _read_start(path: Path, max_bytes: int) -> bytes:
    """Return a file's start without zero bytes, so that ASCII reads the same in UTF-16. Empty on failure."""
    try:
        with path.open("rb") as file:
            return file.read(min(max_bytes, path.stat().st_size)).replace(b"\0", b"")
    except OSError:
        return b""


def _export_folder(table: Path) -> Path | None:
    """Return the folder of the export that a table is in, or None if the table was copied out of it."""
    folder = table.parent.parent
    return folder if table.parent.name == "data" and (folder / DESCRIPTION_FILE).is_file() else None
