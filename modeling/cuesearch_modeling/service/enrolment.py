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

_RESERVED_SECONDS = 120  # how long an ID and a design cell are kept for a session that has not started
# Ties are drawn independently of anything that a blinded experimenter can see, such as the session's ID.
_RNG = secrets.SystemRandom()


@dataclass(frozen=True)
class _Reservation:
    """An ID and a design cell that are kept for a session until its first event comes."""

    request: messages.Enrol
    design_cell: messages.DesignCell
    expires_at: float


class EnrolmentRegister:
    """Reserves an ID and a design cell for each session that is about to start.

    `sessions` is the store's mapping by session ID, which the register reads as it changes.
    """

    def __init__(self, sessions: Mapping[str, StoredSession]) -> None:
        self._sessions = sessions
        self._reservations: dict[str, _Reservation] = {}  # by session

    def enrol(self, request: messages.Enrol, now: float) -> messages.DesignCell:
        """Reserve the participant's ID, and return their design cell. A repeated request gets the same.

        Raises an `EventError` if another session has the ID.
        """
        self._drop_finished_reservations(now)
        self._require_free_id(request)
        if earlier := self._reservations.get(request.session):
            return earlier.design_cell
        filled = self._filled_design_cells(request.protocol, request.kind, now)
        design_cell = emptiest_design_cell(request.cells, filled, _RNG)
        if len(self._reservations) < limits.MAX_SESSIONS:
            self._reservations[request.session] = _Reservation(request, design_cell, now + _RESERVED_SECONDS)
        return design_cell

    def pending_enrolments(self, now: float) -> list[messages.Enrol]:
        """Return the requests of the sessions that have a reservation and have not started yet."""
        self._drop_finished_reservations(now)
        return [reservation.request for reservation in self._reservations.values()]

    def _drop_finished_reservations(self, now: float) -> None:
        """Forget the reservations that have expired, and those whose sessions have started."""
        self._reservations = {
            session: reservation
            for session, reservation in self._reservations.items()
            if reservation.expires_at > now and session not in self._sessions
        }

    def _require_free_id(self, request: messages.Enrol) -> None:
        """Refuse an ID that another session has or has reserved.

        A reservation from the same booth folder is left from a failed start, and is dropped instead.
        """
        name = quoted(request.participant)
        for session, stored in self._sessions.items():
            has_same_id = stored.session.started.participant == request.participant
            is_replay = stored.path is None
            if not is_replay and has_same_id and session != request.session:
                raise EventError(f"Participant {name} already has a session at another booth.")
        for reservation in list(self._reservations.values()):
            other = reservation.request
            if other.participant == request.participant and other.session != request.session:
                if other.folder != request.folder:
                    raise EventError(f"Participant {name} is just being started at {quoted(other.booth)}.")
                # A folder's lock allows one start of an ID at a time, so the earlier one has failed.
                del self._reservations[other.session]

    def _filled_design_cells(
        self, protocol: str, kind: SessionKind, now: float
    ) -> Iterator[messages.DesignCell]:
        """Yield the design cell of each reserved, running or complete session of this protocol and kind.

        Someone who dropped out or is excluded does not count, so the next person replaces them.
        """
        for reservation in self._reservations.values():
            if reservation.request.protocol == protocol and reservation.request.kind == kind:
                yield reservation.design_cell
        for stored in self._sessions.values():
            started = stored.session.started
            is_same_study = started.protocol.name == protocol and started.kind == kind
            if is_same_study and stored.balance_status(now) in (
                BalanceStatus.COMPLETE,
                BalanceStatus.RUNNING,
            ):
                yield design_cell_of(started.protocol)
