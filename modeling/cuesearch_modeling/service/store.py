"""The service's session logs: which there are, and what has happened to their files."""

import itertools
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cuesearch_modeling.service.annotation_store import AnnotationStore
from cuesearch_modeling.service.arrivals import NewFileWatcher
from cuesearch_modeling.service.stored_session import SILENT_SECONDS, LateLog, StoredSession, file_size
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, InputError, StorageError, quoted
from cuesearch_shared.files.folder_contents import icloud_original, icloud_placeholder, not_downloaded_message
from cuesearch_shared.session import events
from cuesearch_shared.session.events import SessionKind, SessionStarted
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.log import SERVICE_SUFFIX
from cuesearch_shared.storage.picks import VERSIONS_FOLDER, Pick, read_picks, version_copies_among, write_pick
from cuesearch_shared.storage.transfers import LATE_FOLDER, late_log_path
from cuesearch_shared.storage.withdrawals import (
    DRAFTS_FOLDER,
    WITHDRAWN_FOLDER,
    applicable_markers,
    has_withdrawn,
    marker_names,
    markers_in,
    read_marker,
    write_marker,
)

_LOG_PATTERN = f"[!.]*{SERVICE_SUFFIX}"
_RECENT_SECONDS = 3600  # a log that nobody wrote to for longer is not one that a booth has open


class SessionStore:
    """The sessions in a service's folder, kept in step with files that people add, move or delete.

    Only the receiver's thread changes it. If it is `blind`, no problem that it reports quotes a log.

    Attributes:
        sessions: For each session ID, the log that booths may add to.
        withdrawn: The names of the withdrawal markers that apply to the folder.
        disk_problem: Why the last write failed, until a later one succeeds.
    """

    def __init__(self, folder: Path, *, blind: bool = False) -> None:
        self.folder = folder
        self.sessions: dict[str, StoredSession] = {}
        self.annotation_store = AnnotationStore(folder, blind=blind)
        self.withdrawn: set[str] = set()
        self.disk_problem: str | None = None
        self._blind = blind
        self._unreadable: dict[Path, str] = {}  # a message for each log that cannot be used
        self._lost: dict[str, str] = {}  # the participant of each session whose log is gone
        self._markers: dict[Path, list[str]] = {}  # this folder's withdrawal markers, and what each lists
        self._new_files = NewFileWatcher()
        self._protocols = log.SharedProtocols()
        self._version_files: list[Path] = []  # what the folder `versions` held when it was last read
        self._version_copies: dict[str, list[StoredSession]] = {}  # by session
        self._picks: dict[str, set[Pick]] = {}  # by session
        self._version_problems: list[str] = []

        shutil.rmtree(folder / DRAFTS_FOLDER, ignore_errors=True)  # a killed service may have left it
        for path in sorted(folder.glob(_LOG_PATTERN)):
            self._load_log(path)
        for hidden_file in folder.glob(f".*{SERVICE_SUFFIX}.*"):
            if original := icloud_original(hidden_file):
                message = f"{not_downloaded_message(original)} Then start the service again."
                self._unreadable[icloud_placeholder(original)] = message
        self.sweep()

    def await_booths(self, now: float) -> None:
        """Count recent, unended sessions as running until their booths have had time to be heard.

        So after a restart, a booth at work keeps its session, which still counts towards its design cell.
        """
        for stored in self.sessions.values():
            if stored.session.ended is None and time.time() - stored.written_at < _RECENT_SECONDS:
                stored.awaited_until = now + SILENT_SECONDS

    def problems(self) -> list[str]:
        """Return messages about damaged or deleted files and a failing disk. Any thread may call this."""
        problems = list(self._unreadable.copy().values())
        problems += [f"{damage} Move it out of {self.folder}." for damage in self.annotation_store.damaged]
        problems += self._version_problems
        if disk_problem := self.disk_problem:
            problems.append(disk_problem)
        if lost := sorted(map(quoted, self._lost.copy().values())):
            problems.append(
                f"The service's logs of {', '.join(lost)} are gone from {self.folder}. To get them back, run "
                "`cuesearch send` on the folder of each booth."
            )
        return problems

    def find_session(self, session: str) -> StoredSession | None:
        """Return the session with this ID as its file has it now, or None.

        A file that someone has changed is read again. A session whose file is gone is dropped and, unless its
        participant has withdrawn, noted as lost.
        """
        stored = self.sessions.get(session)
        if stored and stored.path and not stored.is_as_written:
            del self.sessions[session]
            participant = stored.session.started.participant
            if file_size(stored.path):
                self._load_log(stored.path)
            elif not has_withdrawn(self.folder, participant, session):
                self._lost[session] = participant
        return self.sessions.get(session)

    def start_session(self, session: str, line: bytes) -> StoredSession:
        """Begin a session's log with its first line, and return it. A replay gets no file."""
        stored = StoredSession(Session(self._protocols.intern(events.decode(line))), [line], path=None)
        started = stored.session.started
        if started.session != session:
            raise EventError("the log belongs to another session than the message")
        if has_withdrawn(self.folder, started.participant, session):
            raise EventError("this participant has withdrawn from the study")
        if len(self.sessions) >= limits.MAX_SESSIONS:
            self._drop_oldest_replay()
        if len(self.sessions) >= limits.MAX_SESSIONS:
            raise EventError(f"the service holds its limit of {limits.MAX_SESSIONS:,} sessions")
        if started.kind is not SessionKind.REPLAY:
            stored.path = self._free_path(started)
        stored.sync()
        stored.written_at = time.time()
        self._add_session(stored)
        return stored

    def late_log(self, stored: StoredSession, transfer: int, *, begin: bool) -> StoredSession | None:
        """Return the late log of the booth that the session left at event `transfer`.

        If there is none, `begin` says whether to begin one with the events from before the transfer.
        """
        late_logs = stored.late_logs
        if transfer not in late_logs or not late_logs[transfer].stored.is_as_written:
            self._load_late_log(stored, transfer)
        if transfer not in late_logs and begin:
            shared_lines = list(stored.lines(end=transfer))
            late = StoredSession.from_lines(shared_lines, self._late_path(stored, transfer))
            late_logs[transfer] = LateLog(late, transfer)
        return late_logs[transfer].stored if transfer in late_logs else None

    def replace_with_transfer(self, stored: StoredSession, transfer: int, line: bytes) -> StoredSession:
        """Turn a log into a late log, and return the session as it went on with the transfer on `line`.

        This is needed if the service lost a session, and got it back first from the booth that it had left.
        """
        assert stored.path is not None
        stored.sync()
        late_lines = list(stored.lines())
        new_lines = [*late_lines[:transfer], line]
        log.parse_session(new_lines)  # nothing unchecked may replace a log
        log.write_whole(self._late_path(stored, transfer), late_lines)
        log.write_whole(stored.path, new_lines)
        del self.sessions[stored.session.started.session]
        replacement = StoredSession.read(stored.path)
        self._add_session(replacement)
        return replacement

    def add_picks(self, stored: StoredSession, picks: Iterable[Pick]) -> None:
        """Store those of a booth's picks that are new here."""
        started = stored.session.started
        for pick in set(picks) - stored.picks:
            if pick.session != started.session or pick.participant != started.participant:
                raise EventError("a pick belongs to another session than the message")
            if len(stored.picks) >= limits.MAX_PICKS:
                raise EventError(f"a session can have at most {limits.MAX_PICKS} picks")
            write_pick(self.folder, pick)
            stored.picks |= {pick}

    def sweep(self) -> None:
        """Forget those who have withdrawn, and notice the logs and picks that have gone or come.

        What fails because the drive is away is done at a later call.
        """
        with suppress(OSError):
            self._refresh_markers()
        try:
            file_names = {path.name for path in self.folder.glob("*")}
            self.withdrawn = {marker.name for marker in (*applicable_markers(self.folder), *self._markers)}
        except OSError:
            return
        for session, stored in list(self.sessions.items()):
            if self._is_withdrawn(stored.session.started.participant, session):
                del self.sessions[session]
            elif stored.path and stored.path.name not in file_names:
                self.find_session(session)  # which notes that the log is lost
        for session, participant in list(self._lost.items()):
            if self._is_withdrawn(participant, session):
                del self._lost[session]
        with suppress(OSError):
            self._load_new_files()
            self._read_versions_folder()
        self._unreadable = {
            path: message for path, message in self._unreadable.items() if path.name in file_names
        }
        with suppress(StorageError, OSError):
            self.annotation_store.sweep(self.withdrawn)

    def _is_withdrawn(self, participant: str, session: str) -> bool:
        """Return whether the last sweep found a withdrawal that covers this session."""
        if not self.withdrawn:  # the usual case, which needs no hashing
            return False
        return not self.withdrawn.isdisjoint(marker_names(participant, session))

    def _refresh_markers(self) -> None:
        """Remember the folder's withdrawal markers, and write them again if their folder was deleted.

        So sending the logs again to an emptied service brings back nobody who has withdrawn.
        """
        if not (self.folder / WITHDRAWN_FOLDER).exists():
            for marker, sessions in self._markers.items():
                write_marker(marker, sessions)
        known = self._markers
        self._markers = {
            marker: known.get(marker) or read_marker(marker) for marker in markers_in(self.folder)
        }

    def _load_new_files(self) -> None:
        """Take in the logs and late logs that someone has put here, and forget late logs that are gone."""
        late_files = set((self.folder / LATE_FOLDER).glob(_LOG_PATTERN))
        # For each path at which a late log could appear: its session, and the number of the transfer.
        possible_late_logs: dict[Path, tuple[StoredSession, int]] = {}
        for stored in self.sessions.values():
            if stored.path is None:
                continue
            for transfer in stored.session.transfer_entry_numbers:
                path = self._late_path(stored, transfer)
                if path not in late_files:
                    stored.late_logs.pop(transfer, None)
                if transfer not in stored.late_logs:
                    possible_late_logs[path] = stored, transfer

        loaded = {stored.path for stored in self.sessions.values()}
        candidates = {*self.folder.glob(_LOG_PATTERN), *possible_late_logs} - loaded
        for path in self._new_files.ready_files(candidates):
            if path in possible_late_logs:
                stored, transfer = possible_late_logs[path]
                with suppress(StorageError):  # tried again when that booth delivers
                    self._load_late_log(stored, transfer)
            else:
                self._load_log(path)

    def _read_versions_folder(self) -> None:
        """Read the folder `versions` again if its files have changed, as they do when someone runs `pick`."""
        files = sorted((self.folder / VERSIONS_FOLDER).glob("[!.]*"))
        if files == self._version_files:
            return
        problems: list[str] = []
        self._version_files = files
        self._version_copies = {}
        self._picks = read_picks(files, problems)
        for path in version_copies_among(files):
            try:
                version = StoredSession.read(path)
            except (InputError, StorageError):
                problems.append(f"{path} cannot be used. Delete it, and run `cuesearch pick` again.")
            else:
                self._version_copies.setdefault(version.session.started.session, []).append(version)
        self._version_problems = problems
        for stored in self.sessions.values():
            self._attach_versions(stored)

    def _attach_versions(self, stored: StoredSession) -> None:
        """Give a session its copies of other versions and its picks, from the folder `versions`."""
        session = stored.session.started.session
        stored.version_copies = self._version_copies.get(session, [])
        stored.picks = frozenset(self._picks.get(session, ()))

    def _load_log(self, path: Path) -> None:
        """Take in a log file, unless it is unusable, withdrawn, or no longer than its session's log."""
        try:
            stored = StoredSession.read(path, self._protocols)
        except (InputError, StorageError) as error:
            cause = f"{path} cannot be used" if self._blind else str(error).rstrip(".")
            self._unreadable[path] = (
                f"{cause}. The file is left as it is. To get the session back, run `cuesearch send` on "
                f"the folder of its booth. Then move this file out of {self.folder}."
            )
            return
        self._unreadable.pop(path, None)
        started = stored.session.started
        if self._is_withdrawn(started.participant, started.session):
            return
        known = self.sessions.get(started.session)
        if known is None or known.session.entry_count < stored.session.entry_count:
            self._add_session(stored)

    def _load_late_log(self, stored: StoredSession, transfer: int) -> None:
        """Read a late log from its file, if any. A damaged one is put aside, to make room for the booth's."""
        stored.late_logs.pop(transfer, None)
        path = self._late_path(stored, transfer)
        if path.exists():
            try:
                stored.late_logs[transfer] = LateLog(StoredSession.read(path), transfer)
            except InputError:
                log.back_up_damaged(path)
                log.delete_log(path)

    def _add_session(self, stored: StoredSession) -> None:
        """Make this the log that booths add to, and attach the session's other versions to it."""
        for transfer in stored.session.transfer_entry_numbers:
            with suppress(StorageError):  # tried again when that booth delivers
                self._load_late_log(stored, transfer)
        self._attach_versions(stored)
        session = stored.session.started.session
        self.sessions[session] = stored
        self._lost.pop(session, None)

    def _drop_oldest_replay(self) -> None:
        """Forget the replay that came first, if there is any. Only replays have no file."""
        replays = [session for session, stored in self.sessions.items() if stored.path is None]
        if replays:
            del self.sessions[replays[0]]

    def _late_path(self, stored: StoredSession, transfer: int) -> Path:
        return late_log_path(self.folder, stored.session.started, transfer, service=True)

    def _free_path(self, started: SessionStarted) -> Path:
        """Return an unused path for a new log. A damaged one keeps its name, and the new one is numbered."""
        stem = log.log_stem(started)
        path = self.folder / f"{stem}{SERVICE_SUFFIX}"
        numbers = itertools.count(2)
        while path.exists():
            path = self.folder / f"{stem}-{next(numbers)}{SERVICE_SUFFIX}"
        return path
