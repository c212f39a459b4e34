"""Session logs on disk: their names, reading them, and appending so that a crash loses nothing synced."""

import codecs
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import FileIO
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, InputError, Problem, StorageError
from cuesearch_shared.files import atomic
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session

SERVICE_SUFFIX = ".service.jsonl"
DAMAGED_SUFFIX = ".damaged"
CACHE_FOLDER = ".cuesearch-cache"  # beside logs; each file's name begins with its session's ID
SHORT_ID_LENGTH = 12  # how much of a session's ID is in its log's name

_PARTICIPANT_FIELD = re.compile(rb'"participant"\s*:\s*("(?:[^"\\\n]|\\.)*")')
_SESSION_FIELD = re.compile(rb'"session"\s*:\s*"([0-9a-f]{32})"')
_LOG_NAME = re.compile(rf"\.?(\w+)-([0-9a-f]{{{SHORT_ID_LENGTH}}})\b")
_BLOCK_BYTES = 4096


def log_name(started: events.SessionStarted, *, service: bool = False) -> str:
    """A file name that is safe on every system, whatever the participant's ID.

    The session's ID keeps apart participants whose IDs differ only in case or punctuation. The service's
    copy has its own ending, so that a booth and a service can share a folder.
    """
    readable = re.sub(r"[^A-Za-z0-9]+", "_", started.participant).strip("_")[:40] or "participant"
    return f"{readable}-{started.session[:SHORT_ID_LENGTH]}{SERVICE_SUFFIX if service else '.jsonl'}"


def logs_among(paths: Iterable[Path]) -> list[Path]:
    """Less hidden files, such as the `._name` that macOS leaves."""
    return [path for path in paths if path.suffix.lower() == ".jsonl" and path.name[0] != "."]


def find_logs(folder: Path) -> list[Path]:
    """The logs in a folder and below it."""
    return logs_among(scan_folder(folder).files)


@dataclass(frozen=True)
class Log:
    """A log's whole lines, as the booth wrote them, and their fold.

    `torn` is a last line that a crash cut short. A `resaved` file has what an editor adds: blank lines,
    other line ends or a byte-order mark.
    """

    path: Path
    lines: list[bytes]
    session: Session
    torn_line: bytes
    resaved: bool = False


def read_log(path: Path) -> Log:
    """Read and check a log. An event that is malformed or out of place is an error that names the line."""
    lines: list[bytes] = []
    session: Session | None = None
    torn, resaved = b"", False
    for row, saved in enumerate(_saved_lines(path), start=1):
        if _is_torn(saved):
            torn = saved
            break
        line = _undo_editor_changes(saved)
        resaved |= line != saved
        if not line:
            continue
        try:
            if session is None:
                session = Session(events.decode(line))
            else:
                session.apply(events.decode(line))
        except EventError as error:
            raise InputError(Problem(path, str(error), row=row)) from error
        lines.append(line)
    if session is None:
        raise InputError(Problem(path, "the log holds no whole event"))
    return Log(path, lines, session, torn, resaved)


def unchecked_lines(path: Path) -> Iterator[bytes]:
    """A log's whole lines, whether or not they are events."""
    return filter(None, (_undo_editor_changes(saved) for saved in _saved_lines(path) if not _is_torn(saved)))


def read_start(path: Path) -> events.SessionStarted:
    """A log's first event, without reading the rest."""
    try:
        return Session(events.decode(next(unchecked_lines(path), b""))).started
    except EventError as error:
        raise InputError(Problem(path, str(error), row=1)) from error


def read_ending(path: Path) -> events.Ending | None:
    """How a session ended, from its last line alone."""
    with suppress(OSError, EventError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _BLOCK_BYTES))
        event = events.decode(file.read().rstrip().rpartition(b"\n")[2] + b"\n").event
        return event.ending if isinstance(event, events.SessionEnded) else None
    return None


@dataclass(frozen=True)
class LogOwner:
    """Whose log a file is. What is not known is empty.

    `in_name` is what the file's name has of the participant's ID. `session` is the whole ID or its start.
    """

    participant: str
    participant_in_name: str
    session: str

    @property
    def short_session(self) -> str:
        return self.session[:SHORT_ID_LENGTH]


def read_owner(path: Path) -> LogOwner:
    """By patterns, so that a damaged or newer log is recognised too, or else by the file's name."""
    start, participant = b"", ""
    with suppress(OSError, ValueError), path.open("rb") as file:
        start = file.read(_BLOCK_BYTES)
        if written := _PARTICIPANT_FIELD.search(start):
            participant = json.loads(written[1])
    name = _LOG_NAME.match(path.name)
    readable, session = name.groups() if name else ("", "")
    if written := _SESSION_FIELD.search(start):
        session = written[1].decode()
    return LogOwner(participant, readable, session)


def logs_of_participant(participant: str, owners: Mapping[Path, LogOwner]) -> list[Path]:
    """Those that name the participant, and those that name nobody and are copies of these."""
    sessions = {owner.short_session for owner in owners.values() if owner.participant == participant} - {""}
    return [
        path
        for path, owner in owners.items()
        if owner.participant == participant or (not owner.participant and owner.short_session in sessions)
    ]


def _saved_lines(path: Path) -> Iterator[bytes]:
    try:
        if path.stat().st_size > limits.MAX_LOG_BYTES:
            raise InputError(Problem(path, f"larger than the limit of {limits.MAX_LOG_BYTES:,} bytes"))
        with path.open("rb") as file:
            yield from iter(partial(file.readline, limits.MAX_EVENT_BYTES + 1), b"")
    except OSError as error:
        raise InputError(Problem(path, f"cannot be read ({error.strerror})")) from error


def _is_torn(saved: bytes) -> bool:
    return not saved.endswith(b"\n") and len(saved) <= limits.MAX_EVENT_BYTES


def _undo_editor_changes(saved: bytes) -> bytes:
    """Empty for a blank line."""
    if len(saved) > limits.MAX_EVENT_BYTES:
        return saved
    text = saved.removeprefix(codecs.BOM_UTF8).strip()
    return text and text + b"\n"


def create_log(path: Path, *first_lines: bytes) -> None:
    """Start a log. It appears with its first lines whole or not at all, and never replaces a file."""
    with storing(path):
        if path.exists():
            raise FileExistsError(0, "the file already exists")
    write_whole(path, first_lines)


def write_whole(path: Path, lines: Sequence[bytes]) -> None:
    """Create or replace a file atomically, with any folders that it needs. Raises a `StorageError`."""
    with storing(path):
        path = path.resolve()
        new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_atomically(path, lines)
    for folder in new_folders:
        atomic.sync_folder(folder.parent)


def back_up_damaged(path: Path) -> Path:
    """Copy a damaged log to a name that no analysis reads."""
    marks = itertools.chain([""], (f".{number}" for number in itertools.count(2)))
    names = (path.with_name(f"{path.name}{mark}{DAMAGED_SUFFIX}") for mark in marks)
    kept = next(name for name in names if not name.exists())
    with storing(kept):
        write_whole(kept, [path.read_bytes()])
    return kept


def append_lines(path: Path, lines: Sequence[bytes], *, wait_if_held: bool = False) -> None:
    """Add whole lines to an existing log and sync them. A write that fails is taken back.

    The service does not `wait_if_held` by another program: other booths would wait too, and this one sends
    the lines again.
    """

    def open_log() -> FileIO:
        return path.open("r+b", buffering=0)

    with storing(path), atomic.retry_while_held(open_log) if wait_if_held else open_log() as file:
        size = file.seek(0, os.SEEK_END)
        data = memoryview(b"".join(lines))
        try:
            while data:
                data = data[file.write(data) :]
            atomic.sync_file(file.fileno())
        except OSError:
            with suppress(OSError):
                file.truncate(size)
            raise


def prepare_for_appending(log: Log) -> None:
    """Make a log ready for appending: leave only its lines, and sync what a killed writer had not."""
    if log.resaved:
        write_whole(log.path, log.lines)
        return
    with storing(log.path), atomic.retry_while_held(lambda: log.path.open("r+b")) as file:
        if log.torn_line:
            file.truncate(sum(map(len, log.lines)))
        atomic.sync_file(file.fileno())
    atomic.sync_folder(log.path.parent)


@contextmanager
def storing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write to {path}: {error.strerror}. {atomic.write_advice(error)}"
        ) from error
