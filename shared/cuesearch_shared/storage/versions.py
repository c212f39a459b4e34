"""Which version of a session counts, where its logs disagree.

Two logs of a session are one version if the shorter is the start of the longer. Otherwise they diverge: the
session was transferred to another booth while the first went on recording, or a folder was copied and both
copies were resumed. Analyses, pay, booths and the service all decide between versions here.
"""

import secrets
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import Pick, Rejection
from cuesearch_shared.storage.transfers import missed_transfer


@dataclass(frozen=True, eq=False)
class LogVersion:
    """One log of a session, in the form in which it is compared with the others.

    `checksums[n]` is the CRC-32 of its first n lines. They stand in for the lines, since with their pictures
    a study's lines need not fit in memory.
    """

    path: Path
    session: Session
    checksums: Sequence[int]

    @classmethod
    def from_log(cls, session_log: log.Log) -> "LogVersion":
        checksums = array("I", [0])
        for line in session_log.lines:
            checksums.append(log.extend_checksum(checksums[-1], line))
        return cls(session_log.path, session_log.session, checksums)

    @property
    def event_count(self) -> int:
        return len(self.checksums) - 1  # the first checksum is that of no lines

    @property
    def code(self) -> str:
        """The name by which a user picks this version. It is the same in every folder."""
        return f"{self.checksums[-1]:08x}"

    @property
    def is_complete(self) -> bool:
        return self.session.ended is not None and self.session.ended.ending.is_complete

    @property
    def is_over(self) -> bool:
        """Whether it cannot be resumed: it is complete, declined or screened out."""
        return log.is_over(self.session)

    @property
    def summary(self) -> str:
        """Its booth, trials and ending, such as "booth 'A', 2 of 10 trials, stopped"."""
        session = self.session
        booth = f"booth {quoted(session.booth)}, " if session.booth else ""
        ending = session.ended.ending.value if session.ended else "not ended"
        return f"{booth}{len(session.trials)} of {session.planned_trials} trials, {ending}"

    def shared_event_count(self, other: "LogVersion") -> int:
        """Return how many events both logs have before they diverge."""
        count = 0
        for checksum, other_checksum in zip(self.checksums[1:], other.checksums[1:], strict=False):
            if checksum != other_checksum:
                break
            count += 1
        return count

    def trials_beyond(self, other: "LogVersion") -> int:
        """Return how many main trials this log finished after it diverged from `other`."""
        shared_count = self.shared_event_count(other)
        return sum(trial_end >= shared_count for trial_end in self.session.trial_end_entry_numbers)

    def contains(self, other: "LogVersion") -> bool:
        """Return whether `other` is this log, or its start."""
        count = other.event_count  # read once, since the service's logs grow on another thread
        return count <= self.event_count and self.checksums[count] == other.checksums[count]


@dataclass(frozen=True)
class SessionVersions:
    """Every version of one session, and the one that counts.

    Attributes:
        versions: The versions, with the most trials first.
        counted: The one that counts, or None if only a person can decide.
        picks: All of the session's picks, including those that later ones have replaced.
        is_picked: Whether a pick has rejected one of the versions.
    """

    versions: tuple[LogVersion, ...]
    counted: LogVersion | None
    picks: frozenset[Pick]
    is_picked: bool

    @property
    def participant(self) -> str:
        return self.versions[0].session.started.participant

    @property
    def session_id(self) -> str:
        return self.versions[0].session.started.session

    def new_pick(self, chosen: LogVersion) -> Pick:
        """Return the pick that makes one of `versions` count."""
        if len(self.picks) >= limits.MAX_PICKS:
            raise CuesearchError(f"A session's version can be picked at most {limits.MAX_PICKS} times.")
        return Pick(
            id=secrets.token_hex(16),
            session=self.session_id,
            participant=self.participant,
            utc=datetime.now(UTC).isoformat(timespec="seconds"),
            step=1 + max((pick.step for pick in self.picks), default=0),
            rejected=tuple(self._rejection(version) for version in self.versions if version is not chosen),
        )

    def _rejection(self, version: LogVersion) -> Rejection:
        """Return a rejection that identifies a version by the shortest start that no other version has."""
        others = [other for other in self.versions if other is not version]
        event_count = 1 + max(version.shared_event_count(other) for other in others)
        return Rejection(event_count, version.checksums[event_count], len(version.session.trials))


def compare_versions(logs: Iterable[LogVersion], picks: Collection[Pick] = ()) -> SessionVersions:
    """Sort one session's logs into versions, and decide which counts. Of equal logs, the first is kept.

    The latest pick rules out the versions that it rejected. Of the rest, one counts if it supersedes all the
    others.
    """
    versions: list[LogVersion] = []
    for version in sorted(logs, key=lambda version: -version.event_count):
        if not any(longer.contains(version) for longer in versions):
            versions.append(version)
    versions.sort(key=lambda version: (-len(version.session.trials), version.code))

    latest_step = max((pick.step for pick in picks), default=0)
    rejections = [rejection for pick in picks if pick.step == latest_step for rejection in pick.rejected]
    candidates = [
        version
        for version in versions
        if not any(_is_rejected(version, rejection) for rejection in rejections)
    ]
    return SessionVersions(
        versions=tuple(versions),
        counted=_version_superseding_all(candidates),
        picks=frozenset(picks),
        is_picked=len(candidates) < len(versions),
    )


def _is_rejected(version: LogVersion, rejection: Rejection) -> bool:
    """Return whether a rejection applies to a version.

    It lapses if the version finishes further trials, which whoever picked could not know of.
    """
    return (
        version.event_count >= rejection.events
        and version.checksums[rejection.events] == rejection.checksum
        and len(version.session.trials) <= rejection.trials
    )


def _version_superseding_all(candidates: Sequence[LogVersion]) -> LogVersion | None:
    for candidate in candidates:
        if all(_is_superseded(other, by=candidate) for other in candidates if other is not candidate):
            return candidate
    return None


def _is_superseded(version: LogVersion, *, by: LogVersion) -> bool:
    """Return whether the version `by` counts instead of `version` without anybody's decision."""
    transfer = missed_transfer(version.session.transfer_entry_numbers, by.session.transfer_entry_numbers)
    # Whether the two diverge at a transfer that took the session away from the booth of `version`.
    was_left_behind = transfer == version.shared_event_count(by)
    if was_left_behind and by.is_complete and not version.is_complete:
        return True  # a booth failed, and the participant finished at another
    if version.trials_beyond(by):
        return False  # it has trials that would be lost
    if version.is_over:
        return was_left_behind and by.is_complete and version.session.responses == by.session.responses
    return was_left_behind or by.is_over or by.trials_beyond(version) > 0
