"""Which version of a session counts, where its logs disagree.

Two logs of a session are one version if the shorter is the start of the longer. Otherwise they have parted:
the session moved to another booth while the first went on recording, or a folder was copied and both copies
were resumed. Analyses, pay, booths and the service all decide between versions here.
"""

import secrets
import zlib
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, takewhile
from pathlib import Path

from cuesearch_shared.errors import quoted
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import Pick, Rejection
from cuesearch_shared.storage.transfers import missed_transfer


@dataclass(frozen=True, eq=False)
class LogVersion:
    """One log of a session.

    `checksums[n]` is the CRC-32 of its first n lines. They stand in for the lines, since with their pictures
    a study's lines need not fit in memory.
    """

    path: Path
    session: Session
    checksums: Sequence[int]

    @classmethod
    def from_log(cls, session_log: log.Log) -> "LogVersion":
        checksums = accumulate(
            session_log.lines, lambda checksum, line: zlib.crc32(line, checksum), initial=0
        )
        return cls(session_log.path, session_log.session, array("L", checksums))

    @property
    def event_count(self) -> int:
        return len(self.checksums) - 1

    @property
    def code(self) -> str:
        """The name by which a user picks it. It is the same in every folder."""
        return f"{self.checksums[-1]:08x}"

    @property
    def is_complete(self) -> bool:
        return self.session.ended is not None and self.session.ended.ending.is_complete

    @property
    def is_over(self) -> bool:
        """Whether it cannot be resumed: it is complete, or consent was declined."""
        return self.session.ended is not None and not self.session.ended.ending.is_resumable

    @property
    def summary(self) -> str:
        """Its booth, trials and ending, such as "booth 'A', 2 of 10 trials, stopped"."""
        session = self.session
        booth = f"booth {quoted(session.booth)}, " if session.booth else ""
        ending = session.ended.ending.value if session.ended else "not ended"
        return f"{booth}{len(session.trials)} of {session.planned_trials} trials, {ending}"

    def shared_event_count(self, other: "LogVersion") -> int:
        """Return how many events both have before they part."""
        pairs = zip(self.checksums[1:], other.checksums[1:], strict=False)
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

    def trials_beyond(self, other: "LogVersion") -> int:
        """Return how many trials it finished after it parted from `other`, practice apart."""
        shared = self.shared_event_count(other)
        return sum(end >= shared for end in self.session.trial_end_entry_numbers)

    def contains(self, other: "LogVersion") -> bool:
        """Return whether `other` is this log, or its start."""
        events = other.event_count  # read once, since the service's logs grow on another thread
        return events <= self.event_count and self.checksums[events] == other.checksums[events]


@dataclass(frozen=True)
class SessionVersions:
    """Every version of one session, with the most trials first, and the one that counts.

    `counted` is None where only a person can decide. `is_picked` says that a pick has rejected a version.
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
        rejected = []
        for version in self.versions:
            if version is not chosen:
                others = (other for other in self.versions if other is not version)
                events = 1 + max(map(version.shared_event_count, others))
                rejected.append(Rejection(events, version.checksums[events], len(version.session.trials)))
        return Pick(
            id=secrets.token_hex(16),
            session=self.session_id,
            participant=self.participant,
            utc=datetime.now(UTC).isoformat(timespec="seconds"),
            step=1 + max((pick.step for pick in self.picks), default=0),
            rejected=tuple(rejected),
        )


def compare_versions(logs: Iterable[LogVersion], picks: Collection[Pick] = ()) -> SessionVersions:
    """Sort one session's logs into versions, and decide which counts. Of equal logs, the first is kept.

    The latest pick rules out the versions that it rejected. Of the rest, one counts if all yield to it.
    """
    versions: list[LogVersion] = []
    for version in sorted(logs, key=lambda each: -each.event_count):
        if not any(longer.contains(version) for longer in versions):
            versions.append(version)
    versions.sort(key=lambda each: (-len(each.session.trials), each.code))

    latest_step = max((pick.step for pick in picks), default=0)
    rejections = [each for pick in picks if pick.step == latest_step for each in pick.rejected]
    candidates = [each for each in versions if not any(_is_rejected(each, by) for by in rejections)]
    winners = (
        candidate
        for candidate in candidates
        if all(_yields_to(other, candidate) for other in candidates if other is not candidate)
    )
    return SessionVersions(
        versions=tuple(versions),
        counted=next(winners, None),
        picks=frozenset(picks),
        is_picked=len(candidates) < len(versions),
    )


def _is_rejected(version: LogVersion, rejection: Rejection) -> bool:
    """A rejection lapses if the version finishes further trials, which whoever picked could not know of."""
    return (
        version.event_count >= rejection.events
        and version.checksums[rejection.events] == rejection.checksum
        and len(version.session.trials) <= rejection.trials
    )


def _yields_to(version: LogVersion, other: LogVersion) -> bool:
    """Return whether `other` counts in place of `version` without anybody's decision."""
    was_left = missed_transfer(
        version.session.transfer_entry_numbers, other.session.transfer_entry_numbers
    ) == version.shared_event_count(other)
    if was_left and other.is_complete and not version.is_complete:
        return True  # a booth failed, and the participant finished at another
    if version.trials_beyond(other):
        return False
    if version.is_over:
        return was_left and other.is_complete and version.session.responses == other.session.responses
    return was_left or other.is_over or other.trials_beyond(version) > 0
