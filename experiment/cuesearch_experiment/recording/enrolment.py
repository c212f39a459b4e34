"""The participants in a booth's folder: their IDs, their logs, and the places that they fill."""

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
from cuesearch_shared.storage.transfers import TRANSFERRED_SUFFIX, is_late_log, is_transferred_log
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire.cell_balance import design_cell_of
from cuesearch_shared.wire.messages import DesignCell


def normalize_participant_id(typed: str) -> str:
    """The ID as it is logged. It is text: `007` and `7` are two people."""
    participant = unicodedata.normalize("NFC", typed.strip())
    if not 0 < len(participant) <= limits.MAX_ID_CHARACTERS or not participant.isprintable():
        raise CuesearchError(
            f"{quoted(typed)} cannot be an ID. Use 1 to {limits.MAX_ID_CHARACTERS} visible characters."
        )
    return participant


@contextmanager
def lock_participant(folder: Path, participant: str) -> Iterator[None]:
    """Be the only booth that has this participant's session open in the folder."""
    if has_withdrawn(folder, participant):
        raise CuesearchError(
            f"Participant {quoted(participant)} has withdrawn, so this ID cannot be used again."
        )
    otherwise = f"The session of {quoted(participant)} is open in another booth."
    with locked(folder, _lock_name(participant), busy_message=otherwise):
        yield


def _lock_name(participant: str) -> str:
    return hashlib.sha256(participant.encode()).hexdigest()[:32]


def is_session_open(folder: Path, participant: str) -> bool:
    return is_locked(folder, _lock_name(participant))


def is_booth_log(path: Path) -> bool:
    """As against a copy of the service's."""
    return not path.name.endswith((log.SERVICE_SUFFIX, TRANSFERRED_SUFFIX))


def session_starts_in(folder: Path) -> Iterator[tuple[Path, SessionStarted]]:
    """One damaged log must not keep everyone else from taking part; reading the data will name it."""
    for path in log.find_logs(folder):
        with suppress(InputError):
            yield path, log.read_start(path)


def participant_ids_in(folder: Path) -> set[str]:
    return {owner.participant for owner in log_owners_in(folder).values()}


def find_session_logs(folder: Path, participant: str, session: str = "") -> list[Path]:
    """The copies of the participant's one session, with the booth's own log first. Late logs are none."""
    owners = log_owners_in(folder)
    paths = [
        path
        for path in find_participant_logs(participant, owners)
        if owners[path].short_session.startswith(session[: log.SHORT_ID_LENGTH]) and not is_late_log(path)
    ]
    # A backup is further down, or has more to its name.
    paths = list(filter(is_booth_log, paths)) or list(filter(is_transferred_log, paths)) or paths
    paths.sort(key=lambda path: (len(path.parts), len(path.name)))
    for other in paths:
        if owners[other].short_session != owners[paths[0]].short_session:
            raise CuesearchError(
                f"Both {paths[0]} and {other} belong to {quoted(participant)}. Move one away."
            )
    return paths


def log_owners_in(folder: Path) -> dict[Path, log.LogOwner]:
    contents = scan_folder(folder)
    return {path: log.read_owner(path) for path in log.logs_among([*contents.files, *contents.in_cloud])}


def find_participant_logs(participant: str, owners: Mapping[Path, log.LogOwner]) -> list[Path]:
    by_name = [
        p for p, owner in owners.items() if not owner.participant and owner.participant_in_name == participant
    ]
    return log.logs_of_participant(participant, owners) or by_name


def condition_named(protocols: Sequence[Protocol], name: str) -> Protocol:
    by_name = {protocol.condition.casefold(): protocol for protocol in protocols if protocol.condition}
    if not by_name:
        raise CuesearchError(
            "This protocol has no conditions. Leave out --condition (condition= in a script)."
        )
    if name.strip().casefold() not in by_name:
        known = [protocol.condition for protocol in protocols]
        raise CuesearchError(f"There is no condition {quoted(name)}. {did_you_mean(name, known)}")
    return by_name[name.strip().casefold()]


def conditions_named(protocols: Sequence[Protocol], name: str) -> tuple[Protocol, ...]:
    """One condition, or all that have this level of a factor which is given and not assigned, such as age."""
    wanted = name.strip().casefold()
    factors = {
        factor for each in protocols for factor, level in each.levels.items() if level.casefold() == wanted
    }
    if not factors or any(each.condition.casefold() == wanted for each in protocols):
        return (condition_named(protocols, name),)
    if len(factors) > 1:
        raise CuesearchError(
            f"{quoted(name)} is a level of {listed(sorted(factors))}. Name a whole condition, such as "
            f"{quoted(protocols[0].condition)}."
        )
    (factor,) = factors
    return tuple(each for each in protocols if each.levels[factor].casefold() == wanted)


def filled_design_cells(folder: Path, protocol: str, kind: SessionKind) -> list[DesignCell]:
    """Return the cell of each session in the folder that fills a place."""
    other_versions = " ".join(path.name for path in (folder / VERSIONS_FOLDER).glob("*"))
    cells: dict[str, DesignCell] = {}  # by session, so that a service's copy counts once
    logs = [
        each
        for each in session_starts_in(folder)
        if (each[1].protocol.name, each[1].kind) == (protocol, kind)
    ]
    with_late_log = {started.session for path, started in logs if is_late_log(path)}
    for path, started in logs:
        counted: Path | None = path
        if started.session in with_late_log or started.session[: log.SHORT_ID_LENGTH] in other_versions:
            versions = versions_in(folder, started.session)
            counted = versions.counted.path if versions and versions.counted else None
        if counted and _counts_towards_balance(counted, started):
            cells[started.session] = design_cell_of(started.protocol)
    return list(cells.values())


def _counts_towards_balance(path: Path, started: SessionStarted) -> bool:
    """A session does if it is complete, or open in a booth."""
    if ending := log.read_ending(path):
        return ending.is_complete
    return is_session_open(path.parent, started.participant)
