"""Who takes part: each ID once across all booths, and the cells of the design filled evenly."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cuesearch_modeling.service.stored_session import Copy, Standing
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, quoted
from cuesearch_shared.session.events import Kind
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.cell_balance import cell_of, emptiest

_RESERVED_SECONDS = 120  # how long an ID and a cell are kept for a session that has not started
# Drawn apart from anything that a blinded experimenter can see, such as the session's ID.
_CHANCE = secrets.SystemRandom()


@dataclass(frozen=True)
class _Reservation:
    request: messages.Enrol | messages.AskCondition
    cell: messages.Cell
    until: float


class Register:
    """`copies` is the store's. A request that is repeated gets the same answer."""

    def __init__(self, copies: Mapping[str, Copy]) -> None:
        self._copies = copies
        self._reserved: dict[str, _Reservation] = {}  # by session

    def enrol(self, request: messages.Enrol, now: float) -> messages.Cell:
        name = quoted(request.participant)
        for session, copy in self._copies.items():
            if (
                copy.path
                and copy.session.started.participant == request.participant
                and session != request.session
            ):
                raise EventError(f"Participant {name} already has a session at another booth.")
        for other in list(self.starting(now)):
            if other.participant == request.participant and other.session != request.session:
                if other.folder != request.folder:
                    raise EventError(f"Participant {name} is just being started at {quoted(other.booth)}.")
                del self._reserved[other.session]  # the folder's lock shows that this start has failed
        return self._reserve(request, request.cells, now)

    def assign_condition(self, request: messages.AskCondition, now: float) -> str:
        return self._reserve(request, tuple(map(messages.Cell, request.conditions)), now).condition

    def starting(self, now: float) -> Iterator[messages.Enrol]:
        return (each.request for each in self._reservations(now) if isinstance(each.request, messages.Enrol))

    def _reservations(self, now: float) -> list[_Reservation]:
        self._reserved = {
            session: reservation
            for session, reservation in self._reserved.items()
            if reservation.until > now and session not in self._copies
        }
        return list(self._reserved.values())

    def _reserve(
        self, request: messages.Enrol | messages.AskCondition, cells: tuple[messages.Cell, ...], now: float
    ) -> messages.Cell:
        filled = list(self._filled(request.protocol, request.kind, now))
        if earlier := self._reserved.get(request.session):
            return earlier.cell
        if isinstance(request, messages.AskCondition):
            filled = [messages.Cell(cell.condition) for cell in filled]
        cell = emptiest(cells, filled, _CHANCE)
        if len(self._reserved) < limits.MAX_SESSIONS:
            self._reserved[request.session] = _Reservation(request, cell, now + _RESERVED_SECONDS)
        return cell

    def _filled(self, protocol: str, kind: Kind | str, now: float) -> Iterator[messages.Cell]:
        """Someone who dropped out or is excluded leaves their place to the next person."""
        for reservation in self._reservations(now):
            if (reservation.request.protocol, reservation.request.kind) == (protocol, kind):
                yield reservation.cell
        for copy in self._copies.values():
            started = copy.session.started
            alike = (started.protocol.name, started.kind) == (protocol, kind)
            if alike and copy.standing(now) in (Standing.COMPLETE, Standing.RUNNING):
                yield cell_of(started.protocol)
