"""A booth's single requests to the service, outside a session. Each makes a connection of its own."""

from pathlib import Path

from cuesearch_experiment.network.connection import Connection, ServiceAddress
from cuesearch_experiment.task.randomization import new_session_id
from cuesearch_shared.storage.annotations import annotations_in, write_annotation
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire import messages


def ask[R: messages.Reply](
    service: ServiceAddress, request: messages.Request, reply_type: type[R]
) -> R | messages.Refused | None:
    """Return the service's reply to a request, or its refusal, or None if it does not answer."""
    with Connection(service) as connection:
        return connection.ask(request, reply_type)


def fetch_roster(service: ServiceAddress, participant: str | None) -> messages.Roster | None:
    """Return the service's sessions with this ID or one that looks alike, or None if it does not answer.

    If `participant` is None, the roster has everyone's sessions.
    """
    request = messages.AskRoster(session=new_session_id(), participant=participant)
    reply = ask(service, request, messages.Roster)
    return reply if isinstance(reply, messages.Roster) else None


def fetch_log(service: ServiceAddress, session: str, version: str = "") -> list[bytes] | None:
    """Return the unchecked lines of the service's log, or of the version with this code.

    The list is empty if the service has no such log, and None stands for a service that does not answer.
    """
    lines: list[bytes] = []
    with Connection(service) as connection:
        while True:
            request = messages.Fetch(session=session, first=len(lines), version=version)
            reply = connection.ask(request, messages.Fetched)
            if not isinstance(reply, messages.Fetched):
                return None
            if not reply.lines:
                return lines
            lines += reply.lines


def share_annotations(service: ServiceAddress, folder: Path, session: str) -> bool:
    """Exchange a session's annotations between a folder and the service, and return whether that worked."""
    local = annotations_in(folder, problems=[], session=session).get(session, [])
    request = messages.ShareAnnotations(session=session, records=tuple(local))
    reply = ask(service, request, messages.AnnotationsHeld)
    if not isinstance(reply, messages.AnnotationsHeld):
        return False
    local_ids = {annotation.id for annotation in local}
    for annotation in reply.records:
        if annotation.id not in local_ids and not has_withdrawn(folder, annotation.participant, session):
            write_annotation(folder, annotation)
    return True
