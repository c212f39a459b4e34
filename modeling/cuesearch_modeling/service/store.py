"""The service's copies of the session logs: which there are, and what has happened to their files."""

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
from cuesearch_shared.files import atomic
from cuesearch_shared.files.folder_contents import icloud_original, icloud_placeholder, not_downloaded_message
from cuesearch_shared.session import events
from cuesearch_shared.session.events import SessionKind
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

_LOGS = f"[!.]*{SERVICE_SUFFIX}"
_RECENT_SECONDS = 3600  # a log that nobody wrote to for longer is not one that a booth has open


class SessionStore:
    """Where it is `blind`, no problem quotes a log."""

    def __init__(self, folder: Path, *, blind: bool = False) -> None:
        self.folder = folder
        self.sessions: dict[str, StoredSession] = {}
        self.annotation_store = AnnotationStore(folder, blind=blind)
        self.withdrawn: set[str] = set()  # the markers' names
        self.disk_problem: str | None = None
        self._blind = blind
        self._unreadable: dict[Path, str] = {}
        self._lost: dict[str, str] = {}  # the participant of each session whose log is gone
        self._withdrawals: dict[Path, list[str]] = {}  # the folder's own markers, and what they list
        self._arrivals = NewFileWatcher()
        self._version_files: list[Path] = []  # in the folder `versions`, when it was last read
        self._version_copies: dict[str, list[StoredSession]] = {}  # by session
        self._picks: dict[str, set[Pick]] = {}  # by session
        self._damaged_versions: list[str] = []
        shutil.rmtree(folder / DRAFTS_FOLDER, ignore_errors=True)  # which a killed service may have left
        for path in sorted(folder.glob(_LOGS)):
            self._load(path)
        for path in filter(None, map(icloud_original, folder.glob(f".*{SERVICE_SUFFIX}.*"))):
            self._unreadable[icloud_placeholder(path)] = (
                f"{not_downloaded_message(path)} Then start the service again."
            )
        self.sweep()

    def await_booths(self, now: float) -> None:
        """After a restart, a booth at work keeps its session and its place until it could be heard."""
        for copy in self.sessions.values():
            if copy.session.ended is None and time.time() - copy.written_at < _RECENT_SECONDS:
                copy.awaited_until = now + SILENT_SECONDS

    def problems(self) -> list[str]:
        """What the experimenter should know: damaged and deleted logs, and a disk that takes no more."""
        problems = [
            *self._unreadable.copy().values(),
            *(f"{each} Move it out of {self.folder}." for each in self.annotation_store.damaged),
            *self._damaged_versions,
            *filter(None, [self.disk_problem]),
        ]
        if lost := sorted(map(quoted, self._lost.copy().values())):
            problems.append(
                f"The service's logs of {', '.join(lost)} are gone from {self.folder}. To get them back, run "
                "`cuesearch send` on the folder of each booth."
            )
        return problems

    def find_session(self, session: str) -> StoredSession | None:
        """The session as its file has it now, in case someone has moved or changed that."""
        copy = self.sessions.get(session)
        if copy and copy.path and not copy.is_as_written:
            del self.sessions[session]
            if file_size(copy.path):
                self._load(copy.path)
            elif not has_withdrawn(self.folder, participant := copy.session.started.participant, session):
                self._lost[session] = participant
        return self.sessions.get(session)

    def start_session(self, session: str, line: bytes) -> StoredSession:
        copy = StoredSession.from_lines([line], None)
        started = copy.session.started
        if started.session != session:
            raise EventError("the log belongs to another session than the message")
        if has_withdrawn(self.folder, started.participant, session):
            raise EventError("this participant has withdrawn from the study")
        if len(self.sessions) >= limits.MAX_SESSIONS:  # the oldest replay makes room
            self.sessions.pop(
                next((name for name, copy in self.sessions.items() if copy.path is None), ""), None
            )
        if len(self.sessions) >= limits.MAX_SESSIONS:
            raise EventError(f"the service holds its limit of {limits.MAX_SESSIONS:,} sessions")
        if started.kind is not SessionKind.REPLAY:
            copy.path = self._free_path(started)
        copy.sync()
        copy.written_at = time.time()
        self._hold(copy)
        return copy

    def late_log(self, copy: StoredSession, move: int, *, begin: bool) -> StoredSession | None:
        """That of the booth which the session left at this event. `begin` makes one if there is none."""
        path = late_log_path(self.folder, copy.session.started, move, service=True)
        if move in copy.late_logs and copy.late_logs[move].stored.is_as_written:
            return copy.late_logs[move].stored
        self._load_late(copy, move)
        if move not in copy.late_logs and begin:
            copy.late_logs[move] = LateLog(StoredSession.from_lines(list(copy.lines(end=move)), path), move)
        return copy.late_logs[move].stored if move in copy.late_logs else None

    def replace_with_transfer(self, copy: StoredSession, move: int, line: bytes) -> StoredSession:
        """The service had lost this session, and got it back from the booth that it had left.

        That copy becomes the late log, and the session goes on with the move on `line`.
        """
        assert copy.path is not None
        copy.sync()
        lines = list(copy.lines())
        StoredSession.from_lines([*lines[:move], line], None)  # nothing unchecked may replace a log
        log.write_whole(late_log_path(self.folder, copy.session.started, move, service=True), lines)
        log.write_whole(copy.path, [*lines[:move], line])
        del self.sessions[copy.session.started.session]
        self._hold(fresh := StoredSession.read(copy.path))
        return fresh

    def add_picks(self, copy: StoredSession, picks: Iterable[Pick]) -> None:
        """Store those of a booth's picks that are new here."""
        started = copy.session.started
        for pick in set(picks) - copy.picks:
            if (pick.session, pick.participant) != (started.session, started.participant):
                raise EventError("a pick belongs to another session than the message")
            if len(copy.picks) >= limits.MAX_ANNOTATIONS:
                raise EventError(f"a session can have at most {limits.MAX_ANNOTATIONS} picks")
            write_pick(self.folder, pick)
            copy.picks |= {pick}

    def sweep(self) -> None:
        """Forget those who have withdrawn, and notice the logs and picks that have gone or come."""
        with suppress(OSError):  # the drive may come back
            self._keep_withdrawals()
        try:
            names = {path.name for path in self.folder.glob("*")}
            self.withdrawn = {
                marker.name for marker in (*applicable_markers(self.folder), *self._withdrawals)
            }
        except OSError:
            return
        for session, copy in list(self.sessions.items()):
            if self.withdrawn and marker_names(copy.session.started.participant, session) & self.withdrawn:
                del self.sessions[session]
            elif copy.path and copy.path.name not in names:
                self.find_session(session)
        for session, participant in list(self._lost.items()):
            if marker_names(participant, session) & self.withdrawn:
                del self._lost[session]
        with suppress(OSError):
            self._load_arrivals()
            self._read_versions_folder()
        self._unreadable = {path: words for path, words in self._unreadable.items() if path.name in names}
        with suppress(StorageError, OSError):
            self.annotation_store.sweep(self.withdrawn)

    def _load_arrivals(self) -> None:
        """Take in the logs and late logs that someone has put here, and forget late logs that are gone."""
        held = {copy.path for copy in self.sessions.values()}
        late_files = set((self.folder / LATE_FOLDER).glob(_LOGS))
        absent: dict[
            Path, tuple[StoredSession, int]
        ] = {}  # where a late log would be, with its session and move
        for copy in self.sessions.values():
            for move in copy.session.transfer_entry_numbers if copy.path else ():
                path = late_log_path(self.folder, copy.session.started, move, service=True)
                if path not in late_files:
                    copy.late_logs.pop(move, None)
                if move not in copy.late_logs:
                    absent[path] = copy, move
        for path in self._arrivals.ready_files({*self.folder.glob(_LOGS), *absent} - held):
            if path in absent:
                with suppress(StorageError):  # tried again when that booth delivers
                    self._load_late(*absent[path])
            else:
                self._load(path)

    def _read_versions_folder(self) -> None:
        """Read it again if its files have changed, as they do when someone runs `pick`."""
        files = sorted((self.folder / VERSIONS_FOLDER).glob("[!.]*"))
        if files == self._version_files:
            return
        damaged: list[str] = []
        self._version_files, self._version_copies = files, {}
        self._picks = read_picks(files, damaged)
        for path in version_copies_among(files):
            try:
                version = StoredSession.read(path)
            except (InputError, StorageError):
                damaged.append(f"{path} cannot be used. Delete it, and run `cuesearch pick` again.")
            else:
                self._version_copies.setdefault(version.session.started.session, []).append(version)
        self._damaged_versions = damaged
        for copy in self.sessions.values():
            self._attach_versions(copy)

    def _attach_versions(self, copy: StoredSession) -> None:
        session = copy.session.started.session
        copy.version_copies = self._version_copies.get(session, [])
        copy.picks = frozenset(self._picks.get(session, ()))

    def _keep_withdrawals(self) -> None:
        """They outlive a deleted folder, so that sending the logs again brings back nobody who has left."""
        markers = self.folder / WITHDRAWN_FOLDER
        if not markers.exists():
            for marker, sessions in self._withdrawals.items():
                write_marker(marker, sessions)
        known = self._withdrawals
        self._withdrawals = {
            marker: known.get(marker) or read_marker(marker) for marker in markers_in(self.folder)
        }

    def _load(self, path: Path) -> None:
        try:
            copy = StoredSession.read(path)
        except (InputError, StorageError) as error:
            trouble = f"{path} cannot be used" if self._blind else str(error).rstrip(".")
            self._unreadable[path] = (
                f"{trouble}. The file is left as it is. To get the session back, run `cuesearch send` on "
                f"the folder of its booth. Then move this file out of {self.folder}."
            )
            return
        self._unreadable.pop(path, None)
        started = copy.session.started
        if marker_names(started.participant, started.session) & self.withdrawn:
            return
        known = self.sessions.get(started.session)
        if known is None or known.session.entry_count < copy.session.entry_count:
            self._hold(copy)

    def _load_late(self, copy: StoredSession, move: int) -> None:
        """A damaged one is put aside, to make room for the booth's."""
        copy.late_logs.pop(move, None)
        path = late_log_path(self.folder, copy.session.started, move, service=True)
        if path.exists():
            try:
                copy.late_logs[move] = LateLog(StoredSession.read(path), move)
            except InputError:
                log.back_up_damaged(path)
                with log.storing(path):
                    atomic.delete_file(path)

    def _hold(self, copy: StoredSession) -> None:
        for move in copy.session.transfer_entry_numbers:
            with suppress(StorageError):  # tried again when that booth delivers
                self._load_late(copy, move)
        self._attach_versions(copy)
        self.sessions[copy.session.started.session] = copy
        self._lost.pop(copy.session.started.session, None)

    def _free_path(self, started: events.SessionStarted) -> Path:
        """A damaged copy stays where it is, and the booth's is taken in beside it."""
        stem = log.log_name(started, service=True).removesuffix(SERVICE_SUFFIX)
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(path for name in names if not (path := self.folder / (name + SERVICE_SUFFIX)).exists())
