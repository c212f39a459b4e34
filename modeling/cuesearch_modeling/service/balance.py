"""Assigning conditions so that they fill evenly, across all booths."""

import secrets
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass

from cuesearch_shared import limits, wire
from cuesearch_shared.session import Session

_RESERVED_SECONDS = 120  # how long an assigned condition counts before its session has started


@dataclass(frozen=True)
class _Place:
    protocol: str
    kind: str
    condition: str


@dataclass(frozen=True)
class _Reservation:
    place: _Place
    until: float


class Balance:
    def __init__(self) -> None:
        self._reserved: dict[str, _Reservation] = {}  # by session

    def assign(
        self, request: wire.AskCondition, placed: Iterable[Session], *, started: Container[str], now: float
    ) -> str:
        """One of the emptiest conditions, given the sessions that fill a place. A repeat changes nothing."""
        self._reserved = {
            session: reservation
            for session, reservation in self._reserved.items()
            if reservation.until > now and session not in started
        }
        if earlier := self._reserved.get(request.session):
            return earlier.place.condition
        filled = Counter(reservation.place for reservation in self._reserved.values())
        filled.update(_Place(s.protocol.name, s.started.kind.value, s.protocol.condition) for s in placed)
        places = [_Place(request.protocol, request.kind, condition) for condition in request.conditions]
        fewest = min(filled[place] for place in places)
        # Drawn apart from anything that a blinded experimenter can see, such as the session's ID.
        place = secrets.choice([place for place in places if filled[place] == fewest])
        if len(self._reserved) < limits.MAX_SESSIONS:
            self._reserved[request.session] = _Reservation(place, now + _RESERVED_SECONDS)
        return place.condition
