"""Recognising a participant's data in a file by its content, whatever the file is called."""

import json
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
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
_EXPORTED = {
    Path(exported_name(name)).stem for name in ("trials", "clicks", "participants", "unplayed", "text")
}
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
# Reports and saved fits hold results without naming everyone. The rest cannot be looked into.
_UNCHECKED_SUFFIXES = {
    *(".html", ".htm", ".nc"),
    *(".xls", ".xlsm", ".ods", ".numbers", ".sav", ".rds", ".rdata"),
    *(".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz"),
}


@dataclass(frozen=True)
class RemainingData:
    """Files that `withdraw` does not delete, since they hold other people's data too.

    `exports` and `tables` have the participant's ID, and `others` one of their sessions. `unchecked` may have
    either.
    """

    exports: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    unchecked: list[Path] = field(default_factory=list)


def may_be_log(path: Path) -> bool:
    """Return whether a file begins as a log does or, for damaged ones, is named as a log or a copy of one."""
    if path.name.startswith("._") or _is_archive(path):  # `._name` is only what macOS knows of a file
        return False
    return ".jsonl" in path.name.lower() or _LOG_START.match(_read(path, _START_BYTES)) is not None


def holds_only_sessions(path: Path, sessions: Collection[str]) -> bool:
    """Return whether a log holds nothing but these sessions, by the starts of their IDs.

    Several people's logs that were joined into one file do not, and nor do another program's JSON Lines.
    """
    inside = {
        each.decode()[: log.SHORT_ID_LENGTH]
        for each in _SESSION_ID.findall(_read(path, limits.MAX_LOG_BYTES))
    }
    return inside.issubset(sessions) and names_session(path, sessions)


def names_session(path: Path, sessions: Collection[str]) -> bool:
    """Return whether a file's name or its start has one of these sessions' IDs."""
    start = _read(path, _START_BYTES)
    return any(session in path.name or session.encode() in start for session in sessions)


def find_remaining_data(paths: Iterable[Path], participant: str, sessions: Collection[str]) -> RemainingData:
    """Sort the files that hold something of a participant. `sessions` are the starts of sessions' IDs."""
    traces = RemainingData()
    for path in paths:
        if may_be_log(path):
            content = _read(path, limits.MAX_LOG_BYTES)
            if _has_session(content, sessions) or _json_names(content, participant):
                traces.others.append(path)
            continue
        is_exported = path.stem.casefold() in _EXPORTED
        if _is_archive(path):
            holds, certain = _archive_holds(path, participant, sessions), traces.exports
        else:
            holds, certain = _table_holds(path, participant), traces.tables
        if is_exported and holds is not False:
            if (export := _whole_export(path)) not in traces.exports:
                traces.exports.append(export)
        elif holds:
            certain.append(path)
        elif _has_session(_read(path, limits.MAX_TABLE_BYTES), sessions):
            traces.others.append(path)
        elif holds is None:
            traces.unchecked.append(path)
    return traces


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() != ".xlsx" and _read(path, 4) == b"PK\x03\x04"


def _json_names(content: bytes, participant: str) -> bool:
    written = {json.dumps(participant, ensure_ascii=escaped).encode() for escaped in (True, False)}
    return any(re.search(rb'"participant"\s*:\s*' + re.escape(each), content) for each in written)


def _table_holds(path: Path, participant: str) -> bool | None:
    """Return whether a file is a table with the ID, even as a spreadsheet changed it. None if unknown."""
    suffix = path.suffix.lower()
    if suffix in _UNCHECKED_SUFFIXES:
        return None
    if suffix not in _TABLE_SUFFIXES and b"participant" not in _read(path, _START_BYTES).lower():
        return False
    try:
        with collect_warnings():  # on how the table was read, which is of no interest here
            table = read_table(path, ["participant"])
    except NoHeaderError:  # the IDs may be under another heading, as in a panel's file
        in_any_cell = re.search(rb"(?m)(^|[,;\t])" + _cell(participant), _read(path, limits.MAX_TABLE_BYTES))
        return None if in_any_cell or suffix == ".xlsx" else False
    except InputError:
        return None if suffix in _TABLE_SUFFIXES else False
    column = table.columns["participant"]
    names = {visible_text(name) for _, cells in table.rows for name in cells[column : column + 1]}
    return loose_key(participant) in {loose_key(without_session_suffix(name)) for name in names}


def _archive_holds(path: Path, participant: str, sessions: Collection[str]) -> bool | None:
    """Return whether a zip has a session, or a table with a row that begins with the ID. None if unknown."""
    row = re.compile(b"(?m)^" + _cell(participant))
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > limits.MAX_TABLE_BYTES:
                return None
            for content in map(archive.read, members):
                if _has_session(content, sessions) or row.search(content):
                    return True
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):  # RuntimeError: a password
        return None
    names = [Path(member.filename) for member in members]
    if any(name.name == DESCRIPTION_FILE for name in names):  # whose tables all begin with the ID
        return False
    opaque = {*_UNCHECKED_SUFFIXES, *_TABLE_SUFFIXES, ".zip"}
    return None if any(name.suffix.lower() in opaque for name in names) else False


def _cell(participant: str) -> bytes:
    """Return the pattern of a CSV cell with this ID, and of what ends it. A session's ID may be added."""
    written = re.escape(participant.replace('"', '""').encode())
    return rb"""["']*%b( \[[0-9a-f]+\])?"?([,;\t\r]|$)""" % written


def _has_session(content: bytes, sessions: Collection[str]) -> bool:
    return any(session.encode() in content for session in sessions)


def _read(path: Path, most_bytes: int) -> bytes:
    """Return a file's start without zero bytes, so that ASCII reads the same in UTF-16. Empty on failure."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(min(most_bytes, path.stat().st_size)).replace(b"\0", b"")
    return b""


def _whole_export(table: Path) -> Path:
    """Return the export's folder, unless the table was copied out of it."""
    folder = table.parent.parent
    return folder if table.parent.name == "data" and (folder / DESCRIPTION_FILE).is_file() else table
