"""The service's answer to each message. No sockets and no models, and the time is passed in."""

from msgspec.structs import replace

from cuesearch_modeling.service.enrolment import EnrolmentRegister
from cuesearch_modeling.service.store import SessionStore
from cuesearch_modeling.service.stored_session import SILENT_SECONDS, StoredSession
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, InputError, StorageError, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.session import events
from cuesearch_shared.storage.transfers import missed_transfer, parse_transfer
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire import messages


class RequestHandler:
    def __init__(self, store: SessionStore) -> None:
        self.store = store
        self._register = EnrolmentRegister(store.sessions)

    def handle(self, request: messages.Request, now: float) -> messages.Reply:
        try:
            return self._answer(request, now)
        except (EventError, InputError) as error:
            return messages.Refused(session=request.session, reason=str(error), final=True)
        except StorageError as error:
            self.store.disk_problem = f"{error} The booths keep their own copies, and will send them again."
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
            case messages.ShareAnnotations():
                self.store.annotation_store.merge(session, request.records)
                return messages.AnnotationsHeld(
                    session=session, records=self.store.annotation_store.annotations(session)
                )
            case messages.SharePicks():
                return self._share_picks(request, now)

    def _fetch(self, request: messages.Fetch) -> messages.Fetched:
        copy = self.store.find_session(request.session)
        if copy and request.version:
            wanted = [each for each in copy.all_versions().versions if each.code == request.version]
            copy = copy.holder_of(wanted[0]) if wanted else None
        lines = copy.lines(request.first) if copy and request.first < copy.session.entry_count else ()
        return messages.Fetched(
            session=request.session, first=request.first, lines=messages.first_batch(lines)
        )

    def _share_picks(self, request: messages.SharePicks, now: float) -> messages.VersionsHeld:
        copy = self.store.find_session(request.session)
        if copy is None or copy.path is None:
            return messages.VersionsHeld(session=request.session, codes=(), picks=())
        self.store.add_picks(copy, request.picks)
        return messages.VersionsHeld(
            session=request.session, codes=_codes(copy, now), picks=tuple(copy.picks)
        )

    def _deliver(self, message: messages.Deliver, now: float) -> messages.Stored:
        copy = self.store.find_session(message.session)
        if copy is None and message.first == 0 and message.lines:
            copy = self.store.start_session(message.session, message.lines[0])
        if copy is None:
            return messages.Stored(session=message.session, events=0, checksum=0)
        if (
            copy.path
            and (move := missed_transfer(message.moves, copy.session.transfer_entry_numbers)) is not None
        ):
            return self._deliver_late(copy, move, message, now)
        move = missed_transfer(copy.session.transfer_entry_numbers, message.moves)
        if copy.path and move is not None and move < copy.session.entry_count:
            line = dict(enumerate(message.lines, start=message.first)).get(move)
            if line is None:
                return _position(copy, move)
            if not parse_transfer(line):
                raise EventError(f"event {move} is listed in `moves`, and is no session_moved")
            copy = self.store.replace_with_transfer(copy, move, line)
        copy.heard_at, copy.awaited_until = now, 0.0
        gap = message.first > copy.session.entry_count
        copy.catching_up = gap or len(message.lines) == limits.MAX_EVENTS_PER_MESSAGE
        self._store_lines(copy, message)
        return _position(copy, copy.session.entry_count)

    def _deliver_late(
        self, copy: StoredSession, move: int, message: messages.Deliver, now: float
    ) -> messages.Stored:
        """Store what comes from a booth that the session has left.

        If the move has led to no trial, it was a mistake, and this booth may still have the participant.
        """
        copy.sync()  # a booth must never hear of a move that a crash could undo
        line = dict(enumerate(message.lines, start=message.first)).get(move)
        if line == copy.transfer_lines[move]:
            raise EventError(f"event {move} is a session_moved, and is not listed in `moves`")
        may_go_on = copy.has_stopped_without_trial(move, now)
        late = self.store.late_log(copy, move, begin=line is not None)
        if late is None:
            position = _position(copy, move)
        else:
            self._store_lines(late, message)
            position = _position(late, late.session.entry_count)
            if may_go_on:
                late.heard_at = now
        return replace(position, move=copy.transfer_lines[move], may_go_on=may_go_on)

    def _store_lines(self, copy: StoredSession, message: messages.Deliver) -> None:
        try:
            if message.first <= copy.session.entry_count:
                for number, line in enumerate(message.lines, start=message.first):
                    copy.add_line(number, line)
        finally:
            if copy.sync():
                self.store.disk_problem = None

    def _take_over(self, request: messages.TakeOver, now: float) -> messages.Stored:
        copy, entry = self.store.find_session(request.session), events.decode(request.line)
        if copy is None or copy.path is None or not isinstance(entry.event, events.SessionMoved):
            raise EventError("the service has no such session to hand over")
        copy.sync()
        if not copy.has_line(entry.number, request.line):
            session = copy.session
            if (counted := copy.counted_session(now)).version.is_over:
                raise EventError(f"it has finished, at {quoted(counted.session.booth or 'another booth')}")
            if copy.stage(now) is not messages.RosterStage.RESUMABLE or entry.number != session.entry_count:
                raise EventError(
                    f"the session has just gone on at {quoted(session.booth or 'another booth')}"
                )
            if len(session.pictures) < len(session.protocol.picture_digests):
                raise EventError("the session's pictures never reached the service")
            copy.add_transfer(request.line)
            copy.awaited_until = now + SILENT_SECONDS
        return _position(copy, entry.number + 1)

    def _roster(self, request: messages.AskRoster, now: float) -> messages.Roster:
        def is_wanted(participant: str) -> bool:
            return request.participant is None or loose_key(request.participant) == loose_key(participant)

        copies = [
            c for c in self.store.sessions.values() if c.path and is_wanted(c.session.started.participant)
        ]
        copies.sort(key=lambda copy: copy.session.started.started_utc)
        starting = [
            messages.RosterEntry(
                session=each.session,
                participant=each.participant,
                kind=each.kind,
                protocol=each.protocol,
                booth=each.booth,
                stage=messages.RosterStage.STARTING,
            )
            for each in self._register.pending_enrolments(now)
            if is_wanted(each.participant)
        ]
        return messages.Roster(
            session=request.session,
            sessions=(*(self._on_roster(copy, now) for copy in copies), *starting),
            withdrawn=tuple(self.store.withdrawn),
        )

    def _on_roster(self, copy: StoredSession, now: float) -> messages.RosterEntry:
        started = copy.session.started
        return messages.RosterEntry(
            session=started.session,
            participant=started.participant,
            kind=started.kind,
            protocol=started.protocol.name,
            booth=copy.session.booth,
            stage=copy.stage(now),
            started_utc=started.started_utc,
            checksum=copy.checksums[-1],
            moves=tuple(copy.session.transfer_entry_numbers),
            records=tuple(record.id for record in self.store.annotation_store.annotations(started.session)),
            versions=(*_codes(copy, now), *sorted(pick.id for pick in copy.picks)),
        )


def _codes(copy: StoredSession, now: float) -> tuple[str, ...]:
    """Return the codes of the versions that a booth may fetch: none if there is only one."""
    versions = copy.all_versions().versions
    if len(versions) == 1:
        return ()
    return tuple(each.code for each in versions if not copy.holder_of(each).is_running(now))


def _position(copy: StoredSession, count: int) -> messages.Stored:
    session = copy.session.started.session
    return messages.Stored(session=session, events=count, checksum=copy.checksums[count])
