"""Who takes part: each ID once across all booths, and the cells of the design filled evenly."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cuesearch_modeling.service.stored_session import BalanceStatus, StoredSession
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, quoted
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.cell_balance import design_cell_of, emptiest_design_cell

_RESERVED_SECONDS = 120  # how long an ID and a cell are kept for a session that has not started
# Drawn apart from anything that a blinded experimenter can see, such as the session's ID.
_CHANCE = secrets.SystemRandom()


@dataclass(frozen=True)
class _Reservation:
    request: messages.Enrol | messages.AskCondition
    cell: messages.DesignCell
    until: float


class EnrolmentRegister:
    """`copies` is the store's. A request that is repeated gets the same answer."""

    def __init__(self, copies: Mapping[str, StoredSession]) -> None:
        self._copies = copies
        self._reserved: dict[str, _Reservation] = {}  # by session

    def enrol(self, request: messages.Enrol, now: float) -> messages.DesignCell:
        name = quoted(request.participant)
        for session, copy in self._copies.items():
            if (
                copy.path
                and copy.session.started.participant == request.participant
                and session != request.session
            ):
                raise EventError(f"Participant {name} already has a session at another booth.")
        for other in list(self.pending_enrolments(now)):
            if other.participant == request.participant and other.session != request.session:
                if other.folder != request.folder:
                    raise EventError(f"Participant {name} is just being started at {quoted(other.booth)}.")
                del self._reserved[other.session]  # the folder's lock shows that this start has failed
        return self._reserve(request, request.cells, now)

    def assign_condition(self, request: messages.AskCondition, now: float) -> str:
        return self._reserve(request, tuple(map(messages.DesignCell, request.conditions)), now).condition

    def pending_enrolments(self, now: float) -> Iterator[messages.Enrol]:
        return (each.request for each in self._reservations(now) if isinstance(each.request, messages.Enrol))

    def _reservations(self, now: float) -> list[_Reservation]:
        self._reserved = {
            session: reservation
            for session, reservation in self._reserved.items()
            if reservation.until > now and session not in self._copies
        }
        return list(self._reserved.values())

    def _reserve(
        self,
        request: messages.Enrol | messages.AskCondition,
        cells: tuple[messages.DesignCell, ...],
        now: float,
    ) -> messages.DesignCell:
        filled = list(self._filled(request.protocol, request.kind, now))
        if earlier := self._reserved.get(request.session):
            return earlier.cell
        if isinstance(request, messages.AskCondition):
            filled = [messages.DesignCell(cell.condition) for cell in filled]
        cell = emptiest_design_cell(cells, filled, _CHANCE)
        if len(self._reserved) < limits.MAX_SESSIONS:
            self._reserved[request.session] = _Reservation(request, cell, now + _RESERVED_SECONDS)
        return cell

    def _filled(self, protocol: str, kind: SessionKind | str, now: float) -> Iterator[messages.DesignCell]:
        """Someone who dropped out or is excluded leaves their place to the next person."""
        for reservation in self._reservations(now):
            if (reservation.request.protocol, reservation.request.kind) == (protocol, kind):
                yield reservation.cell
        for copy in self._copies.values():
            started = copy.session.started
            alike = (started.protocol.name, started.kind) == (protocol, kind)
            if alike and copy.balance_status(now) in (BalanceStatus.COMPLETE, BalanceStatus.RUNNING):
                yield design_cell_of(started.protocol)
