"""The service's answer to each message. No sockets and no models, and the time is passed in."""

from msgspec.structs import replace

from cuesearch_modeling.service.enrolment import Register
from cuesearch_modeling.service.store import Store
from cuesearch_modeling.service.stored_session import SILENT_SECONDS, Copy
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, InputError, StorageError, quoted
from cuesearch_shared.ids import likeness
from cuesearch_shared.session import events
from cuesearch_shared.storage.transfers import missed_move, move_in
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire import messages


class Clerk:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._register = Register(store.copies)

    def handle(self, request: messages.Request, now: float) -> messages.Reply:
        try:
            return self._answer(request, now)
        except (EventError, InputError) as error:
            return messages.Refused(session=request.session, reason=str(error), final=True)
        except StorageError as error:
            self.store.disk_trouble = f"{error} The booths keep their own copies, and will send them again."
            return messages.Refused(session=request.session, reason=str(error), final=False)

    def _answer(self, request: messages.Request, now: float) -> messages.Reply:
        session = request.session
        match request:
            case messages.Deliver():
                return self._deliver(request, now)
            case messages.Enrol():
                if has_withdrawn(self.store.folder, request.participant):
                    raise EventError(f"Participant {quoted(request.participant)} has withdrawn.")
                return messages.Enrolled(session=session, cell=self._register.enrol(request, now))
            case messages.AskCondition():
                condition = self._register.assign_condition(request, now)
                return messages.ConditionAssigned(session=session, condition=condition)
            case messages.AskRoster():
                return self._roster(request, now)
            case messages.Fetch():
                return self._fetch(request)
            case messages.TakeOver():
                return self._take_over(request, now)
            case messages.ShareRecords():
                self.store.ledger.merge(session, request.records)
                return messages.RecordsHeld(session=session, records=self.store.ledger.records(session))
            case messages.SharePicks():
                return self._share_picks(request, now)

    def _fetch(self, request: messages.Fetch) -> messages.Fetched:
        copy = self.store.copy(request.session)
        if copy and request.version:
            wanted = [each for each in copy.compare().versions if each.code == request.version]
            copy = copy.copy_of(wanted[0]) if wanted else None
        lines = copy.lines(request.first) if copy and request.first < copy.session.entries else ()
        return messages.Fetched(session=request.session, first=request.first, lines=messages.batch(lines))

    def _share_picks(self, request: messages.SharePicks, now: float) -> messages.VersionsHeld:
        copy = self.store.copy(request.session)
        if copy is None or copy.path is None:
            return messages.VersionsHeld(session=request.session, codes=(), picks=())
        self.store.add_picks(copy, request.picks)
        return messages.VersionsHeld(
            session=request.session, codes=_codes(copy, now), picks=tuple(copy.picks)
        )

    def _deliver(self, message: messages.Deliver, now: float) -> messages.Stored:
        copy = self.store.copy(message.session)
        if copy is None and message.first == 0 and message.lines:
            copy = self.store.start(message.session, message.lines[0])
        if copy is None:
            return messages.Stored(session=message.session, events=0, checksum=0)
        if copy.path and (move := missed_move(message.moves, copy.session.moves)) is not None:
            return self._deliver_late(copy, move, message, now)
        move = missed_move(copy.session.moves, message.moves)
        if copy.path and move is not None and move < copy.session.entries:
            line = dict(enumerate(message.lines, start=message.first)).get(move)
            if line is None:
                return _position(copy, move)
            if not move_in(line):
                raise EventError(f"event {move} is listed in `moves`, and is no session_moved")
            copy = self.store.give_way(copy, move, line)
        copy.heard_at, copy.awaited_until = now, 0.0
        gap = message.first > copy.session.entries
        copy.catching_up = gap or len(message.lines) == limits.MAX_EVENTS_A_MESSAGE
        self._store_lines(copy, message)
        return _position(copy, copy.session.entries)

    def _deliver_late(self, copy: Copy, move: int, message: messages.Deliver, now: float) -> messages.Stored:
        """Store what comes from a booth that the session has left.

        If the move has led to no trial, it was a mistake, and this booth may still have the participant.
        """
        copy.sync()  # a booth must never hear of a move that a crash could undo
        line = dict(enumerate(message.lines, start=message.first)).get(move)
        if line == copy.move_lines[move]:
            raise EventError(f"event {move} is a session_moved, and is not listed in `moves`")
        may_go_on = copy.has_stopped_without_trial(move, now)
        late = self.store.late_log(copy, move, begin=line is not None)
        if late is None:
            position = _position(copy, move)
        else:
            self._store_lines(late, message)
            position = _position(late, late.session.entries)
            if may_go_on:
                late.heard_at = now
        return replace(position, move=copy.move_lines[move], may_go_on=may_go_on)

    def _store_lines(self, copy: Copy, message: messages.Deliver) -> None:
        try:
            if message.first <= copy.session.entries:
                for number, line in enumerate(message.lines, start=message.first):
                    copy.take(number, line)
        finally:
            if copy.sync():
                self.store.disk_trouble = None

    def _take_over(self, request: messages.TakeOver, now: float) -> messages.Stored:
        copy, entry = self.store.copy(request.session), events.decode(request.line)
        if copy is None or copy.path is None or not isinstance(entry.event, events.SessionMoved):
            raise EventError("the service has no such session to hand over")
        copy.sync()
        if not copy.has(entry.number, request.line):
            session = copy.session
            if (counted := copy.counted(now)).version.is_over:
                raise EventError(f"it has finished, at {quoted(counted.session.booth or 'another booth')}")
            if copy.stage(now) is not messages.Stage.RESUMABLE or entry.number != session.entries:
                raise EventError(
                    f"the session has just gone on at {quoted(session.booth or 'another booth')}"
                )
            if len(session.pictures) < len(session.protocol.picture_digests):
                raise EventError("the session's pictures never reached the service")
            copy.add_move(request.line)
            copy.awaited_until = now + SILENT_SECONDS
        return _position(copy, entry.number + 1)

    def _roster(self, request: messages.AskRoster, now: float) -> messages.Roster:
        def is_wanted(participant: str) -> bool:
            return request.participant is None or likeness(request.participant) == likeness(participant)

        copies = [
            c for c in self.store.copies.values() if c.path and is_wanted(c.session.started.participant)
        ]
        copies.sort(key=lambda copy: copy.session.started.started_utc)
        starting = [
            messages.OnRoster(
                session=each.session,
                participant=each.participant,
                kind=each.kind,
                protocol=each.protocol,
                booth=each.booth,
                stage=messages.Stage.STARTING,
            )
            for each in self._register.starting(now)
            if is_wanted(each.participant)
        ]
        return messages.Roster(
            session=request.session,
            sessions=(*(self._on_roster(copy, now) for copy in copies), *starting),
            withdrawn=tuple(self.store.withdrawn),
        )

    def _on_roster(self, copy: Copy, now: float) -> messages.OnRoster:
        started = copy.session.started
        return messages.OnRoster(
            session=started.session,
            participant=started.participant,
            kind=started.kind,
            protocol=started.protocol.name,
            booth=copy.session.booth,
            stage=copy.stage(now),
            started_utc=started.started_utc,
            checksum=copy.checksums[-1],
            moves=tuple(copy.session.moves),
            records=tuple(record.id for record in self.store.ledger.records(started.session)),
            versions=(*_codes(copy, now), *sorted(pick.id for pick in copy.picks)),
        )


def _codes(copy: Copy, now: float) -> tuple[str, ...]:
    """Return the codes of the versions that a booth may fetch: none if there is only one."""
    versions = copy.compare().versions
    if len(versions) == 1:
        return ()
    return tuple(each.code for each in versions if not copy.copy_of(each).is_running(now))


def _position(copy: Copy, count: int) -> messages.Stored:
    session = copy.session.started.session
    return messages.Stored(session=session, events=count, checksum=copy.checksums[count])
