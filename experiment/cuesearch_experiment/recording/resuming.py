"""Finding the session that a participant is to go on with: in this booth's folder, or at the service."""

import time
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.requests import fetch_log, fetch_roster
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.other_versions import share_versions, versions_in
from cuesearch_experiment.recording.repair import find_log_after_transfer, repair_log
from cuesearch_experiment.recording.transfer import refresh_transferred_log, release_session
from cuesearch_experiment.recording.upload import deliver_batches
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.files.folder_contents import not_downloaded_message
from cuesearch_shared.ids import lookalike_ids
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import is_transferred_log, missed_transfer, transferred_log_path
from cuesearch_shared.storage.versions import LogVersion
from cuesearch_shared.wire import messages

_PATIENCE_SECONDS = 5.0  # for a booth that has just crashed to count as silent


@dataclass(frozen=True)
class EarlierSession:
    """Where it `is_elsewhere`, the log is the service's copy and is still to be taken over."""

    log: log.Log
    is_elsewhere: bool = False

    @property
    def is_over(self) -> bool:
        ended = self.log.session.ended
        return ended is not None and not ended.ending.is_resumable


def find_earlier_session(booth: Booth, participant: str, session: str = "") -> EarlierSession:
    """`session`, an ID or its start, picks among several. The caller has claimed the participant."""
    earlier = _latest_log(booth, participant, session)
    if earlier.is_over:
        return earlier
    session_id = earlier.log.session.started.session
    share_versions(booth.service, booth.folder, session_id)
    versions = versions_in(booth.folder, session_id)
    counted = versions.counted if versions else None
    if counted and counted.is_over:
        return EarlierSession(log.read_log(counted.path), is_elsewhere=True)
    if counted and counted.trials_beyond(LogVersion.from_log(earlier.log)):
        booth.say(
            f"The session goes on from {earlier.log.path.name}, so the participant repeats the trials that "
            f"only booth {quoted(counted.session.booth)} recorded."
        )
    return earlier


def _latest_log(booth: Booth, participant: str, session: str) -> EarlierSession:
    """Return the log that booths may add to, whether or not another version counts."""
    here = enrolment.find_session_logs(booth.folder, participant, session)
    if here and not here[0].exists():
        raise CuesearchError(not_downloaded_message(here[0]))
    if here and enrolment.is_booth_log(here[0]):
        return _resume_from_booth_log(booth, repair_log(here[0], booth.folder, booth.service, booth.say))
    if there := _find_roster_entry(booth, participant, log.read_owner(here[0]).session if here else session):
        return _resume_from_service(booth, there, None)
    if not here:
        raise _no_session_error(booth, participant)
    copy = log.read_log(here[0])
    if is_transferred_log(copy.path):
        return _finished_elsewhere(copy)
    own = booth.folder / log.log_name(copy.session.started)
    log.write_whole(own, copy.lines)
    booth.say(f"The booth's log was missing, and has been made again from {copy.path}.")
    return _resume_from_booth_log(booth, repair_log(own, booth.folder, booth.service, booth.say))


def _resume_from_booth_log(booth: Booth, found: log.Log) -> EarlierSession:
    session, started = found.session, found.session.started
    there = _find_roster_entry(booth, started.participant, started.session)
    if there is None:
        if later := find_log_after_transfer(found, booth.folder):
            raise _service_needed_error(later.session)
        return EarlierSession(found)
    has_left = missed_transfer(session.transfer_entry_numbers, there.moves) is not None
    # In a folder that booths share, the log is at hand and the move only puts the booth's name right.
    if not has_left and (session.booth in ("", booth.name) or EarlierSession(found).is_over):
        return EarlierSession(found)
    sender = deliver_batches(booth.service, started.session, [found.lines], lambda _: None)
    if sender.transfer_line:
        booth.say(
            release_session(booth.service, found.path, found.lines, sender.transfer_line).describe(
                blind=sender.blind
            )
        )
        if sender.undelivered:
            booth.say("The service has not got that yet.")
        return _resume_from_service(booth, there, None)
    if has_left:
        if sender.undelivered:
            raise _service_needed_error(session)
        return EarlierSession(found)  # the other booth added no trial, so the service lets this one go on
    return EarlierSession(found) if sender.undelivered else _resume_from_service(booth, there, found.path)


def _resume_from_service(booth: Booth, there: messages.RosterEntry, path: Path | None) -> EarlierSession:
    name, until = quoted(there.participant), time.monotonic() + _PATIENCE_SECONDS
    while (
        now := _find_roster_entry(booth, there.participant, there.session)
    ) and now.stage is messages.RosterStage.RUNNING:
        if time.monotonic() > until:
            raise CuesearchError(
                f"The session of {name} is running at {quoted(now.booth or 'another booth')}. Stop it there "
                "with Shift+Esc, or switch that computer off, and try again."
            )
        time.sleep(0.2)
    lines = fetch_log(booth.service, there.session)
    if not lines:
        raise CuesearchError(f"The service did not send the session of {name}. Try again.")
    session = Session.from_entries(map(events.decode, lines))
    found = EarlierSession(
        log.Log(path or booth.folder / log.log_name(session.started), lines, session, b""), True
    )
    copy = transferred_log_path(booth.folder, session.started)
    if not found.is_over:
        if there.stage is messages.RosterStage.OVER and not copy.exists():  # another version counts
            raise CuesearchError(f"The session of {name} has finished, at another booth.")
        return found
    if not copy.exists():
        raise CuesearchError(
            f"The session of {name} has finished, at {quoted(session.booth or 'another booth')}."
        )
    refresh_transferred_log(booth.service, copy)
    return _finished_elsewhere(log.read_log(copy))


def _finished_elsewhere(copy: log.Log) -> EarlierSession:
    found = EarlierSession(copy, is_elsewhere=True)
    if not found.is_over:
        raise _service_needed_error(copy.session)
    return found


def _find_roster_entry(booth: Booth, participant: str, session: str) -> messages.RosterEntry | None:
    roster = fetch_roster(booth.service, participant)
    found = [
        each
        for each in (roster.sessions if roster else ())
        if each.participant == participant
        and each.session.startswith(session)
        and each.stage is not messages.RosterStage.STARTING
    ]
    found = [each for each in found if each.stage is not messages.RosterStage.OVER] or found[:1]
    if len(found) > 1:
        choices = [
            f"  {e.session[: log.SHORT_ID_LENGTH]}: started {e.started_utc} at {quoted(e.booth)}"
            for e in found
        ]
        raise CuesearchError(
            "\n".join(
                [f"{quoted(participant)} has {len(found)} sessions. Name one with --session:", *choices]
            )
        )
    return found[0] if found else None


def _service_needed_error(session: Session) -> CuesearchError:
    return CuesearchError(
        f"The session of {quoted(session.started.participant)} has gone on at {quoted(session.booth)}. "
        "Resume it there, or here once the service is reached and has it."
    )


def _no_session_error(booth: Booth, participant: str) -> CuesearchError:
    roster = fetch_roster(booth.service, participant)
    there = {each.participant for each in (roster.sessions if roster else ())}
    if alike := lookalike_ids(participant, enrolment.participant_ids_in(booth.folder) | there):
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
