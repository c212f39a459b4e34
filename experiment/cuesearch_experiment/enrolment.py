"""Who may start or resume a session in a booth's folder, and in which condition."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

from cuesearch_shared import limits, log
from cuesearch_shared.contents import contents_of, not_downloaded
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, listed, quoted
from cuesearch_shared.events import Kind, SessionStarted
from cuesearch_shared.locks import is_locked, locked
from cuesearch_shared.names import twins
from cuesearch_shared.protocol import Protocol
from cuesearch_shared.withdrawals import has_withdrawn


def participant_id(typed: str) -> str:
    """The ID as it is logged. It is text: `007` and `7` are two people."""
    participant = unicodedata.normalize("NFC", typed.strip())
    if not 0 < len(participant) <= limits.MAX_ID_CHARACTERS or not participant.isprintable():
        raise CuesearchError(
            f"{quoted(typed)} cannot be an ID. Use 1 to {limits.MAX_ID_CHARACTERS} visible characters."
        )
    return participant


@contextmanager
def claimed(folder: Path, participant: str) -> Iterator[None]:
    """Be the only booth that has this participant's session open in the folder."""
    if has_withdrawn(folder, participant):
        raise CuesearchError(
            f"Participant {quoted(participant)} has withdrawn, so this ID cannot be used again."
        )
    otherwise = f"The session of {quoted(participant)} is open in another booth."
    with locked(folder, _lock_name(participant), otherwise=otherwise):
        yield


def _lock_name(participant: str) -> str:
    return hashlib.sha256(participant.encode()).hexdigest()[:32]


def is_booth_log(path: Path) -> bool:
    return not path.name.endswith(log.SERVICE_SUFFIX)


def sessions_in(folder: Path) -> Iterator[tuple[Path, SessionStarted]]:
    """One damaged log must not keep everyone else from taking part; reading the data will name it."""
    for path in log.find_logs(folder):
        with suppress(InputError):
            yield path, log.read_start(path)


def admit(folder: Path, participant: str, say: Callable[[str], None]) -> None:
    """Refuse an ID that the folder already has, and name those that look like it."""
    owners = _owners(folder)
    if paths := _logs_of(participant, owners):
        raise CuesearchError(
            f"Participant {quoted(participant)} already has a session: {paths[0]}. "
            "Add --resume to continue it, or use another ID."
        )
    if alike := twins(participant, (owner.participant for owner in owners.values())):
        say(f"Note: {folder} already has {listed(alike)}. {quoted(participant)} counts as another person.")


def log_to_resume(folder: Path, participant: str, say: Callable[[str], None]) -> Path:
    """The booth's own log. Where only the service's copy is here, the log is made from that."""
    owners = _owners(folder)
    copies = _logs_of(participant, owners)
    # A backup is further down, or has more to its name.
    paths = sorted(list(filter(is_booth_log, copies)) or copies, key=lambda p: (len(p.parts), len(p.name)))
    if not paths:
        alike = twins(participant, (owner.participant for owner in owners.values()))
        lost = "Check the ID and --out. If the log is lost, put the service's copy of it into that folder."
        advice = f"Did you mean {listed(alike)}?" if alike else lost
        raise CuesearchError(f"There is no readable session of {quoted(participant)} in {folder}. {advice}")
    path = paths[0]
    for other in paths:
        if owners[other].short_session != owners[path].short_session:
            raise CuesearchError(f"Both {path} and {other} belong to {quoted(participant)}. Move one away.")
    if not path.exists():
        raise CuesearchError(not_downloaded(path))
    if is_booth_log(path):
        return path
    copy = log.read_log(path)
    own = folder / log.log_name(copy.session.started)
    log.replace_log(own, copy.lines)
    say(f"The booth's log was missing, and has been made again from {path}.")
    return own


def refuse_other_player(found: log.Log, *, simulated: bool) -> None:
    if (found.session.started.kind is Kind.SIMULATED) != simulated:
        was, command = ("a person's", "run") if simulated else ("simulated", "simulate")
        raise CuesearchError(f"The session in {found.path} is {was}. Resume it with `cuesearch {command}`.")


def _owners(folder: Path) -> dict[Path, log.Owner]:
    contents = contents_of(folder)
    return {path: log.read_owner(path) for path in log.logs_among([*contents.files, *contents.in_cloud])}


def _logs_of(participant: str, owners: Mapping[Path, log.Owner]) -> list[Path]:
    by_name = [p for p, owner in owners.items() if not owner.participant and owner.in_name == participant]
    return log.logs_of(participant, owners) or by_name


def condition_named(protocols: Sequence[Protocol], name: str) -> Protocol:
    by_name = {protocol.condition.casefold(): protocol for protocol in protocols if protocol.condition}
    if not by_name:
        raise CuesearchError("This protocol has no conditions. Leave out --condition.")
    if name.strip().casefold() not in by_name:
        known = [protocol.condition for protocol in protocols]
        raise CuesearchError(f"There is no condition {quoted(name)}. {did_you_mean(name, known)}")
    return by_name[name.strip().casefold()]


def rarest_condition(folder: Path, protocols: Sequence[Protocol], kind: Kind, rng: Random) -> Protocol:
    """The condition with the fewest people of this kind in the folder. Chance settles a tie."""
    conditions = {
        started.session: started.protocol.condition  # a service's copy counts once
        for path, started in sessions_in(folder)
        if started.protocol.name == protocols[0].name
        and started.kind is kind
        and _fills_a_place(path, started)
    }
    counts = Counter(conditions.values())
    return min(rng.sample(protocols, len(protocols)), key=lambda protocol: counts[protocol.condition])


def _fills_a_place(path: Path, started: SessionStarted) -> bool:
    """A session does if it is complete, or open in a booth."""
    if ending := log.read_ending(path):
        return ending.complete
    return is_locked(path.parent, _lock_name(started.participant))
