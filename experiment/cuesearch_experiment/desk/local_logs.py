"""What the desk needs to know of the logs in a booth's folder, read again only when their files change."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.recording.other_versions import versions_in
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.storage.file_stamp import FileStamp
from cuesearch_shared.storage.picks import VERSIONS_FOLDER
from cuesearch_shared.storage.transfers import is_late_log, parse_transfer
from cuesearch_shared.storage.versions import SessionVersions


@dataclass(frozen=True)
class LocalLog:
    """A summary of one log in the booth's folder, as it was when its file had this `stamp`.

    `checksum` is the CRC-32 of all its lines, and `transfers` has the number of each transfer in it.
    """

    path: Path
    stamp: FileStamp
    started: events.SessionStarted
    ending: events.Ending | None
    checksum: int
    transfers: tuple[int, ...]

    @classmethod
    def read(cls, path: Path, stamp: FileStamp) -> "LocalLog":
        checksum = 0
        transfers: list[int] = []
        for number, line in enumerate(log.unchecked_lines(path)):
            checksum = log.extend_checksum(checksum, line)
            if parse_transfer(line):
                transfers.append(number)
        return cls(path, stamp, log.read_start(path), log.read_ending(path), checksum, tuple(transfers))

    @property
    def session(self) -> str:
        return self.started.session

    @property
    def participant(self) -> str:
        return self.started.participant


@dataclass(frozen=True)
class _CachedVersions:
    """A session's versions, as they were with these files in the folder `versions` and these logs."""

    version_file_names: list[str]
    log_stamps: dict[Path, FileStamp]
    versions: SessionVersions | None


class LocalLogIndex:
    """The `logs` in a booth's folder, by path, and the versions of sessions that have several."""

    def __init__(self, folder: Path) -> None:
        self.logs: dict[Path, LocalLog] = {}
        self._folder = folder
        self._versions: dict[str, _CachedVersions] = {}  # by session

    def read_logs(self, problems: list[str]) -> None:
        """Bring `logs` up to date. A log that cannot be read adds a line to `problems`."""
        previous = self.logs
        self.logs = {}
        for path in log.find_logs(self._folder):
            try:
                stamp = FileStamp.read(path)
                is_unchanged = path in previous and previous[path].stamp == stamp
                self.logs[path] = previous[path] if is_unchanged else LocalLog.read(path, stamp)
            except (OSError, CuesearchError):
                problems.append(f"{path.name} cannot be read. Tell the researcher.")

    def compare_versions(self, local_logs: Iterable[LocalLog]) -> None:
        """Bring the versions of these logs' sessions up to date.

        Comparing reads whole logs, so it is done only for a session with a late log or a file in `versions`.
        """
        previous = self._versions
        self._versions = {}
        all_names = sorted(path.name for path in (self._folder / VERSIONS_FOLDER).glob("*"))
        stamps_by_session: dict[str, dict[Path, FileStamp]] = defaultdict(dict)
        for local in local_logs:
            stamps_by_session[local.session][local.path] = local.stamp
        for session, log_stamps in stamps_by_session.items():
            names = [name for name in all_names if log.short_session_id(session) in name]
            if not names and not any(map(is_late_log, log_stamps)):
                continue
            cached = previous.get(session)
            if cached is None or cached.version_file_names != names or cached.log_stamps != log_stamps:
                cached = _CachedVersions(names, log_stamps, versions_in(self._folder, session))
            self._versions[session] = cached

    def versions(self, session: str) -> SessionVersions | None:
        """Return a session's versions, or None if nothing in the folder suggests that it has several."""
        return self._versions[session].versions if session in self._versions else None

    def counted_path(self, local: LocalLog) -> Path | None:
        """Return the path of the log that counts for `local`'s session, or None if someone must pick."""
        versions = self.versions(local.session)
        if versions is None:
            return local.path
        return versions.counted.path if versions.counted else None

    def is_over_in_counted_version(self, session: str) -> bool:
        """Return whether a session with several versions has ended for good in the one that counts."""
        versions = self.versions(session)
        return versions is not None and versions.counted is not None and versions.counted.is_over
