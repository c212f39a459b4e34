"""Finding the session that a participant is to go on with: in this booth's folder, or at the service."""

import time
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.requests import service_copy, sessions_of
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.other_versions import share_versions, versions_in
from cuesearch_experiment.recording.repair import mended, moved_according_to_disk
from cuesearch_experiment.recording.transfer import let_go, refresh
from cuesearch_experiment.recording.upload import feed
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.files.folder_contents import not_downloaded
from cuesearch_shared.ids import twins
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import has_moved, missed_move, moved_path
from cuesearch_shared.storage.versions import Version
from cuesearch_shared.wire import messages

_PATIENCE_SECONDS = 5.0  # for a booth that has just crashed to count as silent


@dataclass(frozen=True)
class Earlier:
    """Where it `is_elsewhere`, the log is the service's copy and is still to be taken over."""

    log: log.Log
    is_elsewhere: bool = False

    @property
    def is_over(self) -> bool:
        ended = self.log.session.ended
        return ended is not None and not ended.ending.resumable


def earlier_session(booth: Booth, participant: str, session: str = "") -> Earlier:
    """`session`, an ID or its start, picks among several. The caller has claimed the participant."""
    earlier = _latest_log(booth, participant, session)
    if earlier.is_over:
        return earlier
    session_id = earlier.log.session.started.session
    share_versions(booth.service, booth.folder, session_id)
    versions = versions_in(booth.folder, session_id)
    counted = versions.counted if versions else None
    if counted and counted.is_over:
        return Earlier(log.read_log(counted.path), is_elsewhere=True)
    if counted and counted.trials_beyond(Version.from_log(earlier.log)):
        booth.say(
            f"The session goes on from {earlier.log.path.name}, so the participant repeats the trials that "
            f"only booth {quoted(counted.session.booth)} recorded."
        )
    return earlier


def _latest_log(booth: Booth, participant: str, session: str) -> Earlier:
    """Return the log that booths may add to, whether or not another version counts."""
    here = enrolment.copies_of(booth.folder, participant, session)
    if here and not here[0].exists():
        raise CuesearchError(not_downloaded(here[0]))
    if here and enrolment.is_booth_log(here[0]):
        return _from_own_log(booth, mended(here[0], booth.folder, booth.service, booth.say))
    if there := _at_service(booth, participant, log.read_owner(here[0]).session if here else session):
        return _from_service(booth, there, None)
    if not here:
        raise _none_found(booth, participant)
    copy = log.read_log(here[0])
    if has_moved(copy.path):
        return _finished_elsewhere(copy)
    own = booth.folder / log.log_name(copy.session.started)
    log.write_whole(own, copy.lines)
    booth.say(f"The booth's log was missing, and has been made again from {copy.path}.")
    return _from_own_log(booth, mended(own, booth.folder, booth.service, booth.say))


def _from_own_log(booth: Booth, found: log.Log) -> Earlier:
    session, started = found.session, found.session.started
    there = _at_service(booth, started.participant, started.session)
    if there is None:
        if later := moved_according_to_disk(found, booth.folder):
            raise _needs_the_service(later.session)
        return Earlier(found)
    has_left = missed_move(session.moves, there.moves) is not None
    # In a folder that booths share, the log is at hand and the move only puts the booth's name right.
    if not has_left and (session.booth in ("", booth.name) or Earlier(found).is_over):
        return Earlier(found)
    sender = feed(booth.service, started.session, [found.lines], lambda _: None)
    if sender.move:
        booth.say(let_go(booth.service, found.path, found.lines, sender.move).told(blind=sender.blind))
        if sender.undelivered:
            booth.say("The service has not got that yet.")
        return _from_service(booth, there, None)
    if has_left:
        if sender.undelivered:
            raise _needs_the_service(session)
        return Earlier(found)  # the other booth added no trial, so the service lets this one go on
    return Earlier(found) if sender.undelivered else _from_service(booth, there, found.path)


def _from_service(booth: Booth, there: messages.OnRoster, path: Path | None) -> Earlier:
    name, until = quoted(there.participant), time.monotonic() + _PATIENCE_SECONDS
    while (
        now := _at_service(booth, there.participant, there.session)
    ) and now.stage is messages.Stage.RUNNING:
        if time.monotonic() > until:
            raise CuesearchError(
                f"The session of {name} is running at {quoted(now.booth or 'another booth')}. Stop it there "
                "with Shift+Esc, or switch that computer off, and try again."
            )
        time.sleep(0.2)
    lines = service_copy(booth.service, there.session)
    if not lines:
        raise CuesearchError(f"The service did not send the session of {name}. Try again.")
    session = Session.of(map(events.decode, lines))
    found = Earlier(log.Log(path or booth.folder / log.log_name(session.started), lines, session, b""), True)
    copy = moved_path(booth.folder, session.started)
    if not found.is_over:
        if there.stage is messages.Stage.OVER and not copy.exists():  # another version counts
            raise CuesearchError(f"The session of {name} has finished, at another booth.")
        return found
    if not copy.exists():
        raise CuesearchError(
            f"The session of {name} has finished, at {quoted(session.booth or 'another booth')}."
        )
    refresh(booth.service, copy)
    return _finished_elsewhere(log.read_log(copy))


def _finished_elsewhere(copy: log.Log) -> Earlier:
    found = Earlier(copy, is_elsewhere=True)
    if not found.is_over:
        raise _needs_the_service(copy.session)
    return found


def _at_service(booth: Booth, participant: str, session: str) -> messages.OnRoster | None:
    roster = sessions_of(booth.service, participant)
    found = [
        each
        for each in (roster.sessions if roster else ())
        if each.participant == participant
        and each.session.startswith(session)
        and each.stage is not messages.Stage.STARTING
    ]
    found = [each for each in found if each.stage is not messages.Stage.OVER] or found[:1]
    if len(found) > 1:
        choices = [
            f"  {e.session[: log.SHORT_ID]}: started {e.started_utc} at {quoted(e.booth)}" for e in found
        ]
        raise CuesearchError(
            "\n".join(
                [f"{quoted(participant)} has {len(found)} sessions. Name one with --session:", *choices]
            )
        )
    return found[0] if found else None


def _needs_the_service(session: Session) -> CuesearchError:
    return CuesearchError(
        f"The session of {quoted(session.started.participant)} has gone on at {quoted(session.booth)}. "
        "Resume it there, or here once the service is reached and has it."
    )


def _none_found(booth: Booth, participant: str) -> CuesearchError:
    roster = sessions_of(booth.service, participant)
    there = {each.participant for each in (roster.sessions if roster else ())}
    if alike := twins(participant, enrolment.ids_in(booth.folder) | there):
        advice = f"Did you mean {listed(alike)}?"
    elif roster:
        advice = "The service has none either. Check the ID and --out (out= in a script)."
    else:
        advice = (
            "Check the ID and --out (out= in a script). One from another booth needs the service, which does "
            "not answer."
        )
    return CuesearchError(
        f"There is no readable session of {quoted(participant)} in {booth.folder}. {advice}"
    )
