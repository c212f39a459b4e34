"""The sessions in a folder of logs: each once, and a note for whatever is left out.

Notes end up in reports that are shared, so they name no folder above the one that is read.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

from cuesearch_shared import log
from cuesearch_shared.contents import Contents, not_downloaded
from cuesearch_shared.errors import InputError, quoted
from cuesearch_shared.moves import missed_move, trials_in
from cuesearch_shared.session import Session
from cuesearch_shared.withdrawals import (
    WITHDRAWN_FOLDER,
    has_withdrawn,
    marker_name,
    sessions_listed,
)

_DATA_SUFFIXES = {".jsonl", ".csv", ".tsv", ".txt", ".xlsx"}


@dataclass(frozen=True)
class Logged:
    """A log with a hash for each line, since with their pictures a study's lines need not fit in memory."""

    path: Path
    session: Session
    hashes: list[int]


def notes_on_missing(folder: Path, contents: Contents) -> Iterator[str]:
    """What seems to be in a folder, and is not read."""
    for path in contents.in_cloud:
        if path.suffix.lower() in _DATA_SUFFIXES:
            yield f"Left out: {not_downloaded(_within(folder, path))}"
    for path in contents.unreachable:
        yield f"Left out: {_within(folder, path)} is a broken link, or a folder that cannot be opened."
    bins = [_within(folder, path.parent) for path in log.logs_among(contents.discarded)]
    for name in dict.fromkeys(bins):
        yield f"Left out: the logs in {name}, which is a bin or a hidden folder."


def read_sessions(folder: Path, files: Sequence[Path], notes: list[str]) -> list[Logged]:
    """Where the booth's and the service's copies are both among `files`, the longer."""
    owners = {path: log.read_owner(path) for path in log.logs_among(files)}
    withdrawn = _withdrawn(folder, files, owners, notes)
    copies: dict[str, list[Logged]] = defaultdict(list)
    damaged: dict[Path, InputError] = {}
    for path in (path for path in owners if path not in withdrawn):
        try:
            found = log.read_log(path)
        except InputError as error:
            if len(owners) == 1:
                raise
            damaged[path] = error
        else:
            hashes = list(map(hash, found.lines))
            _add_copy(copies[found.session.started.session], Logged(path, found.session, hashes))
    copies = {session: _less_late(folder, versions, notes) for session, versions in copies.items()}
    read = {session[: log.SHORT_ID] for session, versions in copies.items() if len(versions) == 1}
    for path, damage in damaged.items():
        problem = replace(damage.problems[0], file=Path(path.name))
        instead = " Another copy of that session is used." if owners[path].short_session in read else ""
        notes.append(f"Left out, because it cannot be read: {str(problem).rstrip('.')}.{instead}")
    for first, *others in copies.values():
        if others:
            names = " and ".join(_within(folder, each.path) for each in (first, *others))
            notes.append(
                f"{quoted(first.session.started.participant)} is left out: {names} are the same session with "
                "different events. Keep the right one here, and move the other away."
            )
    return [versions[0] for versions in copies.values() if len(versions) == 1]


def _add_copy(versions: list[Logged], found: Logged) -> None:
    """`versions` are the copies of one session that disagree with each other."""
    for place, known in enumerate(versions):
        if all(ours == theirs for ours, theirs in zip(found.hashes, known.hashes, strict=False)):
            versions[place] = max(known, found, key=lambda each: len(each.hashes))
            return
    versions.append(found)


def _less_late(folder: Path, versions: list[Logged], notes: list[str]) -> list[Logged]:
    """Without the logs of booths that the session had left."""
    late = [each for each in versions if any(_parts_at_move(each, other) for other in versions)]
    kept = [each for each in versions if each not in late]
    for each in late if len(kept) == 1 else ():
        shared = _shared_events(each, kept[0])
        trials = trials_in(islice(log.unchecked_lines(each.path), shared, None))
        notes.append(
            f"{quoted(each.session.started.participant)} went on at another booth from the service's copy, "
            f"which lacked the first booth's last events (events: {len(each.hashes) - shared}, finished "
            f"trials: {trials}). These do not count, and the participant may have seen those trials twice. "
            f"They are kept in {_within(folder, each.path)}."
        )
        if _is_complete(each.session) and not _is_complete(kept[0].session):
            notes[-1] += (
                " That log is complete, and the session as it went on is not. If it was resumed by mistake, "
                "analyse a copy of the folder in which that log is the participant's only one."
            )
    return kept


def _is_complete(session: Session) -> bool:
    return session.ended is not None and session.ended.ending.complete


def _parts_at_move(late: Logged, other: Logged) -> bool:
    return missed_move(late.session.moves, other.session.moves) == _shared_events(late, other)


def _shared_events(one: Logged, other: Logged) -> int:
    pairs = zip(one.hashes, other.hashes, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _withdrawn(
    folder: Path, files: Sequence[Path], owners: dict[Path, log.Owner], notes: list[str]
) -> set[Path]:
    """A withdrawal in a folder beside a log counts too, unless it was of other sessions.

    Two studies may use the same IDs.
    """
    markers: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        if path.parent.name == WITHDRAWN_FOLDER:
            markers[path.name].append(path)
    left_out: set[Path] = set()
    for path, owner in owners.items():
        beside = {marker: sessions_listed(marker) for marker in markers[marker_name(owner.participant)]}
        if (
            has_withdrawn(path.parent, owner.participant, owner.session)
            or any(not sessions or owner.short_session in sessions for sessions in beside.values())
            or markers[marker_name(owner.participant, owner.session)]
        ):
            left_out.update(log.logs_of(owner.participant, _of_session(owner, owners)))
            notes.append(
                f"Session {owner.short_session} is left out: its participant has withdrawn. To delete its "
                f"logs, run `withdraw --session {owner.short_session}` on this whole folder."
            )
        elif beside:
            place = _within(folder, next(iter(beside)).parents[1])
            notes.append(
                f"{quoted(owner.participant)} is included, although another session with that ID was "
                f"withdrawn in {place}. If they are one person, run `withdraw` on this whole folder."
            )
    return left_out


def _of_session(owner: log.Owner, owners: dict[Path, log.Owner]) -> dict[Path, log.Owner]:
    return {path: other for path, other in owners.items() if other.short_session == owner.short_session}


def _within(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()
