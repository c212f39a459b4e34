"""Everyone who has begun a host's study, and the places that they hold in its design."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.recording.enrolment import is_booth_log, log_owners_in
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, listed, quoted
from cuesearch_shared.protocol.online import Online
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.storage import log
from cuesearch_shared.storage.private_table import PRIVATE_TABLE, PrivateRow, read_private_table
from cuesearch_shared.storage.withdrawals import applicable_markers, has_withdrawn, marker_names
from cuesearch_shared.wire.cell_balance import design_cell_of, emptiest_design_cell, protocols_by_design_cell
from cuesearch_shared.wire.messages import DesignCell

AWAY_REASON = "the participant was away"
_PSEUDONYM_PREFIXES = {SessionKind.REAL: "web-", SessionKind.PILOT: "pilot-"}
_PSEUDONYM_CHARACTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another
_RNG = secrets.SystemRandom()


@dataclass(eq=False)
class OnlinePerson:
    """Someone who has begun the study.

    Attributes:
        row: Their row of the private table. `stored_row` is what the disk has, which may be behind.
        path, session: Their log and its session's ID, once it exists.
        ending: How their log ends on the disk, while their session is not open.
        sign_at: When they last did something, on the host's clock.
        closing_text: Their last pages, once those are known.
    """

    row: PrivateRow
    stored_row: PrivateRow | None = None
    design_cell: DesignCell | None = None
    path: Path | None = None
    session: str = ""
    ending: Ending | None = None
    sign_at: float = -math.inf
    closing_text: str | None = None

    @property
    def kind(self) -> SessionKind:
        is_pilot = self.row.pseudonym.startswith(_PSEUDONYM_PREFIXES[SessionKind.PILOT])
        return SessionKind.PILOT if is_pilot else SessionKind.REAL

    @property
    def is_over(self) -> bool:
        """Whether their session has ended for good."""
        return self.ending is not None and not self.ending.is_resumable

    @property
    def is_complete(self) -> bool:
        return self.ending is not None and self.ending.is_complete


class Register:
    """The `people` of a host's folder by pseudonym, oldest first. Times are seconds on the host's clock."""

    def __init__(self, protocols: Sequence[Protocol], online: Online, people: Iterable[OnlinePerson]) -> None:
        self.people = {person.row.pseudonym: person for person in people}
        self.protocols_by_cell = protocols_by_design_cell(protocols)
        self._online = online

    def find(self, kind: SessionKind, panel_id: str, browser: str) -> OnlinePerson | None:
        """Return the person with this ID or, without an ID, the latest who began in this browser."""
        wanted_id = panel_id.casefold()
        for person in reversed(self.people.values()):
            row = person.row
            is_same = row.panel_id.casefold() == wanted_id and (panel_id or row.browser == browser)
            if is_same and person.kind is kind:
                return person
        return None

    def add(self, kind: SessionKind, panel_id: str, browser: str) -> OnlinePerson:
        """Return a new person under a random pseudonym, who is not stored yet."""
        while True:
            pseudonym = _PSEUDONYM_PREFIXES[kind] + "".join(_RNG.choices(_PSEUDONYM_CHARACTERS, k=8))
            if pseudonym not in self.people:
                self.people[pseudonym] = OnlinePerson(PrivateRow(pseudonym, panel_id, browser))
                return self.people[pseudonym]

    def is_away(self, person: OnlinePerson, now: float) -> bool:
        """Return whether someone has given no sign for so long that their place is free."""
        return now - person.sign_at > 60 * self._online.away_minutes

    def free_design_cell(self, kind: SessionKind, now: float) -> DesignCell | None:
        """Return the emptiest design cell, or None if the study is full. Pilots take nobody's place."""
        filled = [
            person.design_cell
            for person in self.people.values()
            if person.kind is kind and person.design_cell and self._holds_place(person, now)
        ]
        places = self._online.places_per_cell if kind is SessionKind.REAL else None
        counts = Counter(filled)
        free = [cell for cell in self.protocols_by_cell if places is None or counts[cell] < places]
        if not free or len(self.people) >= limits.MAX_SESSIONS:
            return None
        return emptiest_design_cell(free, filled, _RNG)

    def summary(self, now: float) -> str:
        """Return how far the study is, such as "12 finished and 3 under way, for 40 places"."""
        real = [person for person in self.people.values() if person.kind is SessionKind.REAL]
        finished = sum(person.is_complete for person in real)
        under_way = sum(self._holds_place(person, now) for person in real) - finished
        per_cell = self._online.places_per_cell
        places = f", for {per_cell * len(self.protocols_by_cell)} places" if per_cell else ""
        return f"{finished} finished and {under_way} under way{places}"

    def forget_withdrawn(self, markers: set[str]) -> None:
        """Drop the people whom any of these markers withdraws, which frees their places."""
        self.people = {
            pseudonym: person
            for pseudonym, person in self.people.items()
            if markers.isdisjoint(marker_names(pseudonym, person.session))
        }

    def _holds_place(self, person: OnlinePerson, now: float) -> bool:
        return person.is_complete if person.is_over else not self.is_away(person, now)


def is_real_pseudonym(participant: str) -> bool:
    """Return whether an ID is one that a host gives to someone who is no pilot."""
    return participant.startswith(_PSEUDONYM_PREFIXES[SessionKind.REAL])


def withdrawal_markers(folder: Path) -> set[str]:
    """Return the names of the markers that hold for a folder."""
    return {marker.name for marker in applicable_markers(folder)}


def read_people(folder: Path, protocol_name: str, now: float) -> list[OnlinePerson]:
    """Return the people in a host's folder, as their logs leave them.

    Raises an error if the folder has another study, or sessions that its private table lacks.
    """
    people = {row.pseudonym: OnlinePerson(row, stored_row=row) for row in read_private_table(folder)}
    unlisted = set()
    for path, owner in log_owners_in(folder).items():
        pseudonym = owner.participant or owner.participant_in_name.replace("_", "-")
        if path.parent != folder or not is_booth_log(path):
            continue
        person = people.get(pseudonym)
        # A backup has a longer name than its original.
        if person and (person.path is None or len(path.name) < len(person.path.name)):
            person.path, person.session = path, owner.session
        elif not person and is_real_pseudonym(pseudonym) and not has_withdrawn(folder, pseudonym):
            unlisted.add(pseudonym)
    if unlisted:
        raise CuesearchError(
            f"{folder} has the sessions of {listed(sorted(unlisted))}, but not their rows of "
            f"{PRIVATE_TABLE}, so these people could begin again. Put the latest table back, or move their "
            "logs elsewhere."
        )
    for person in people.values():
        with suppress(InputError, OSError):  # a damaged log is repaired when its participant returns
            _read_standing(person, protocol_name, now)
    return list(people.values())


def _read_standing(person: OnlinePerson, protocol_name: str, now: float) -> None:
    """Fill in a person's design cell, ending and last sign from their log, if they have one."""
    if person.path is None:
        return
    protocol = log.read_start(person.path).protocol
    if protocol.name != protocol_name:
        raise CuesearchError(
            f"{person.path.parent} has the online study {quoted(protocol.name)}. Give each study its own "
            "folder, with --out."
        )
    person.design_cell = design_cell_of(protocol)
    ended = log.read_end(person.path)
    person.ending = ended.ending if ended else None
    if not ended or ended.detail != AWAY_REASON:
        person.sign_at = now - max(0.0, time.time() - person.path.stat().st_mtime)
