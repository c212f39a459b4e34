"""The participants in a booth's folder: their IDs, their logs, their conditions and their design cells."""

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cuesearch_experiment.recording.other_versions import versions_in
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, listed, quoted
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.files.locks import is_locked, locked
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import SessionKind, SessionStarted
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import VERSIONS_FOLDER
from cuesearch_shared.storage.transfers import is_late_log, is_transferred_log
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire.cell_balance import design_cell_of
from cuesearch_shared.wire.messages import DesignCell


def normalize_participant_id(typed: str) -> str:
    """Return a typed ID as it is logged, or refuse it. An ID is text, so `007` and `7` are two people."""
    participant = unicodedata.normalize("NFC", typed.strip())
    if not 0 < len(participant) <= limits.MAX_ID_CHARACTERS or not participant.isprintable():
        raise CuesearchError(
            f"{quoted(typed)} cannot be an ID. Use 1 to {limits.MAX_ID_CHARACTERS} visible characters."
        )
    return participant


@contextmanager
def lock_participant(folder: Path, participant: str) -> Iterator[None]:
    """Keep other booths that share the folder from opening this participant's session.

    Raises an error if another booth has it open, or if the participant has withdrawn.
    """
    if has_withdrawn(folder, participant):
        raise CuesearchError(
            f"Participant {quoted(participant)} has withdrawn, so this ID cannot be used again."
        )
    busy_message = f"The session of {quoted(participant)} is open in another booth."
    with locked(folder, _lock_name(participant), busy_message=busy_message):
        yield


def is_session_open(folder: Path, participant: str) -> bool:
    """Return whether a booth holds this participant's lock in the folder."""
    return is_locked(folder, _lock_name(participant))


def _lock_name(participant: str) -> str:
    """Return a name that is safe for a file, whatever the ID."""
    return hashlib.sha256(participant.encode()).hexdigest()[:32]


def is_booth_log(path: Path) -> bool:
    """Return whether a booth recorded this log: it is neither the service's nor a transferred log."""
    return not log.is_service_log(path) and not is_transferred_log(path)


def session_starts_in(folder: Path) -> Iterator[tuple[Path, SessionStarted]]:
    """Yield the path and the first event of each readable log in a folder and below it.

    One damaged log must not keep everyone else from taking part. Reading the data will name it.
    """
    for path in log.find_logs(folder):
        with suppress(InputError):
            yield path, log.read_start(path)


def log_owners_in(folder: Path) -> dict[Path, log.LogOwner]:
    """Return the owner of each log in a folder and below it, including logs that are only in the cloud."""
    contents = scan_folder(folder)
    return {path: log.read_owner(path) for path in log.logs_among([*contents.files, *contents.in_cloud])}


def participant_ids_in(folder: Path) -> set[str]:
    return {owner.participant for owner in log_owners_in(folder).values()}


def find_participant_logs(participant: str, owners: Mapping[Path, log.LogOwner]) -> list[Path]:
    """Return a participant's logs. If no log's content names them, go by the names of unreadable logs."""
    if paths := log.logs_of_participant(participant, owners):
        return paths
    return [
        path
        for path, owner in owners.items()
        if not owner.participant and owner.participant_in_name == participant
    ]


def find_session_logs(folder: Path, participant: str, session: str = "") -> list[Path]:
    """Return the logs from which a participant's session could be resumed, with the best first.

    Those are the booth's logs, or failing that its transferred logs, or else the service's; never late logs.
    `session` is an ID or its start. Raises an error if the logs are of more than one session.
    """
    owners = log_owners_in(folder)
    candidates = [
        path
        for path in find_participant_logs(participant, owners)
        if owners[path].short_session.startswith(log.short_session_id(session)) and not is_late_log(path)
    ]
    booth_logs = [path for path in candidates if is_booth_log(path)]
    transferred_logs = [path for path in candidates if is_transferred_log(path)]
    paths = booth_logs or transferred_logs or candidates
    # The original goes first: a backup is further down in the folder, or has a longer name.
    paths.sort(key=lambda path: (len(path.parts), len(path.name)))
    for other in paths:
        if owners[other].short_session != owners[paths[0]].short_session:
            raise CuesearchError(
                f"Both {paths[0]} and {other} belong to {quoted(participant)}. Move one away."
            )
    return paths


def condition_named(protocols: Sequence[Protocol], name: str) -> Protocol:
    """Return the protocol of the condition with this name, whatever its letter case."""
    by_name = {protocol.condition.casefold(): protocol for protocol in protocols if protocol.condition}
    if not by_name:
        raise CuesearchError(
            "This protocol has no conditions. Leave out --condition (condition= in a script)."
        )
    wanted = name.strip().casefold()
    if wanted not in by_name:
        known = [protocol.condition for protocol in protocols]
        raise CuesearchError(f"There is no condition {quoted(name)}. {did_you_mean(name, known)}")
    return by_name[wanted]


def conditions_named(protocols: Sequence[Protocol], name: str) -> tuple[Protocol, ...]:
    """Return the condition with this name or, if it names a factor's level, all that have the level.

    A level is for a factor that a person brings along and that cannot be assigned, such as age.
    """
    wanted = name.strip().casefold()
    is_condition = any(protocol.condition.casefold() == wanted for protocol in protocols)
    factors = {
        factor
        for protocol in protocols
        for factor, level in protocol.levels.items()
        if level.casefold() == wanted
    }
    if is_condition or not factors:
        return (condition_named(protocols, name),)
    if len(factors) > 1:
        raise CuesearchError(
            f"{quoted(name)} is a level of {listed(sorted(factors))}. Name a whole condition, such as "
            f"{quoted(protocols[0].condition)}."
        )
    (factor,) = factors
    return tuple(protocol for protocol in protocols if protocol.levels[factor].casefold() == wanted)


def filled_design_cells(folder: Path, protocol: str, kind: SessionKind) -> list[DesignCell]:
    """Return the design cell of each complete or open session of this protocol and kind in the folder."""
    logs = [
        (path, started)
        for path, started in session_starts_in(folder)
        if started.protocol.name == protocol and started.kind == kind
    ]
    sessions_with_late_log = {started.session for path, started in logs if is_late_log(path)}
    version_file_names = " ".join(path.name for path in (folder / VERSIONS_FOLDER).glob("*"))
    design_cells: dict[str, DesignCell] = {}  # by session, so that the service's copy does not count again
    for path, started in logs:
        counted_path: Path | None = path
        has_version_file = log.short_session_id(started.session) in version_file_names
        if started.session in sessions_with_late_log or has_version_file:
            versions = versions_in(folder, started.session)
            counted_path = versions.counted.path if versions and versions.counted else None
        if counted_path and _counts_towards_balance(counted_path, started):
            design_cells[started.session] = design_cell_of(started.protocol)
    return list(design_cells.values())


def _counts_towards_balance(path: Path, started: SessionStarted) -> bool:
    """Return whether a session is complete, or is open in a booth."""
    if ending := log.read_ending(path):
        return ending.is_complete
    return is_session_open(path.parent, started.participant)
