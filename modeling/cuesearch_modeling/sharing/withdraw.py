"""Finding every copy of one participant's sessions under a folder, and removing them."""

import re
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.data import live_strategies
from cuesearch_modeling.data.table_files import DESCRIPTION_FILE, exported_name, is_exported
from cuesearch_shared import log
from cuesearch_shared.contents import contents_of, placeholder_for
from cuesearch_shared.errors import CuesearchError, InputError, quoted
from cuesearch_shared.locks import LOCKS_FOLDER
from cuesearch_shared.moves import is_late
from cuesearch_shared.names import likeness
from cuesearch_shared.records import RECORDS_FOLDER, read_records, records_among
from cuesearch_shared.table import read_table
from cuesearch_shared.withdrawals import WITHDRAWN_FOLDER, marker_name, record_withdrawal, sessions_listed

_COPY = re.compile(rf"\.jsonl(\.new|\.bak|~|(\.\d+)?{re.escape(log.DAMAGED_SUFFIX)})?$", re.IGNORECASE)
_SESSION = re.compile(rf"\.?([0-9a-f]{{{log.SHORT_ID}}})")
_BESIDE = {RECORDS_FOLDER, log.CACHE_FOLDER, live_strategies.FOLDER}
_EXPORTED = {
    Path(exported_name(name)).stem for name in ("trials", "clicks", "participants", "unplayed", "text")
}
_OWN_TABLES = {"trials", "participants"}


@dataclass(frozen=True)
class Copies:
    """`folders` are all those in which a booth or a service keeps anyone's logs.

    `beside` has the participant's notes, marks of payment and cached results. `unreadable` are the logs that
    name nobody and the folders that cannot be opened. `files` are all under `root`, and `others` has the
    logs of everyone else. With `only`, they are those of that one session.
    """

    root: Path
    participant: str
    only: str
    logs: list[Path]
    beside: list[Path]
    sessions: set[str]
    folders: list[Path]
    unreadable: list[Path]
    files: list[Path]
    others: dict[str, list[Path]]

    @property
    def exports(self) -> list[Path]:
        """Those that have the ID in them. This reads their tables."""
        return list(dict.fromkeys(map(_whole_export, self._holding(_EXPORTED))))

    @property
    def tables(self) -> list[Path]:
        """The same, of the lab's own."""
        return self._holding(_OWN_TABLES)

    def _holding(self, stems: set[str]) -> list[Path]:
        return [
            path for path in self.files if path.stem.casefold() in stems and _names(path, self.participant)
        ]


def session_named(typed: str) -> str:
    """From a session's ID or its start, the part that is in its logs' names."""
    session = typed.strip().lower()[: log.SHORT_ID]
    if not _SESSION.fullmatch(session):
        raise CuesearchError(
            f"{quoted(typed)} names no session. Give the {log.SHORT_ID} characters that follow the ID in "
            "the name of its log."
        )
    return session


def find_copies(folder: Path, participant: str, only: str = "") -> Copies:
    """Bins are looked in too: a log that was deleted into one is still there."""
    if not folder.is_dir():
        raise CuesearchError(f"{folder} is not a folder. Name the folder that holds the session logs.")
    contents = contents_of(folder)
    in_use, everything = [*contents.files, *contents.in_cloud], [*contents.files, *contents.discarded]
    owners = {path: log.read_owner(path) for path in [*in_use, *contents.discarded] if _is_copy(path)}
    logs = [path for path in log.logs_of(participant, owners) if only in ("", owners[path].short_session)]
    others: dict[str, list[Path]] = {}
    for path, owner in owners.items():
        if owner.participant not in ("", participant):
            others.setdefault(owner.participant, []).append(path)
    with_logs = [path.parents[1] if is_late(path) else path.parent for path in in_use if path in owners]
    marker = f"{WITHDRAWN_FOLDER}/{marker_name(participant, only)}"
    markers = [path for path in everything if path.match(marker)]
    sessions = {owners[path].short_session for path in logs} - {""}
    sessions |= {each for each in _sessions_in_records(participant, everything) if only in ("", each)}
    with_logs += [path.parents[1] for path in records_among(contents.files)]
    ever = sessions.union(*map(sessions_listed, markers))
    with_locks = [path.parents[1] for path in contents.discarded if path.parent.name == LOCKS_FOLDER]
    nameless = [path for path, owner in owners.items() if not owner.participant and path not in logs]
    return Copies(
        root=folder,
        participant=participant,
        only=only,
        logs=logs,
        beside=[path for path in everything if _session_beside(path) in ever],
        sessions=sessions,
        folders=list({each.resolve(): each for each in sorted({folder, *with_logs, *with_locks})}.values()),
        unreadable=[*nameless, *contents.unreachable],
        files=everything,
        others=others,
    )


def remove(copies: Copies) -> None:
    """The withdrawal is recorded first, so that nothing can deliver a log again once it is gone."""
    for folder in copies.folders:
        record_withdrawal(folder, copies.participant, sorted(copies.sessions), copies.only)
    failures = []
    # A running service may have cached results or taken a note since the copies were listed.
    newer = find_copies(copies.root, copies.participant, copies.only).beside
    for path in dict.fromkeys([*copies.beside, *newer, *copies.logs]):
        try:
            for each in (path.resolve(), path, placeholder_for(path)):  # the first, where it is a link
                each.unlink(missing_ok=True)
        except OSError as error:
            failures.append(f"{path} ({error.strerror})")
    if failures:
        raise CuesearchError("\n".join(["The withdrawal is recorded, but these files remain:", *failures]))


def _sessions_in_records(participant: str, paths: list[Path]) -> set[str]:
    """A note may be where its session's log is not."""
    found = read_records(paths, [])
    return {session[: log.SHORT_ID] for session, its in found.items() if its[0].participant == participant}


def _session_beside(path: Path) -> str | None:
    """The session to which a file in one of our own folders belongs, drafts and damaged ones too."""
    named = _SESSION.match(path.name) if path.parent.name in _BESIDE else None
    return named[1] if named else None


def _is_copy(path: Path) -> bool:
    """Also a draft that a crash left, a damaged log that was kept, or an editor's backup.

    `._name` is only what macOS knows of a file.
    """
    return bool(_COPY.search(path.name)) and path.name[:2] != "._"


def _whole_export(table: Path) -> Path:
    """The export's folder, unless the table was copied out of it."""
    folder = table.parent.parent
    return folder if table.parent.name == "data" and (folder / DESCRIPTION_FILE).is_file() else table


def _names(path: Path, participant: str) -> bool:
    """Also in the form that a spreadsheet may have given the ID."""
    try:
        table = read_table(path, ["participant"])
    except InputError:
        return is_exported(path)  # it may, and can be made again
    at = table.columns["participant"]
    names = {name for _, cells in table.rows for name in cells[at : at + 1]}
    return likeness(participant) in {likeness(each) for n in names for each in (n, n.rpartition(" [")[0])}
