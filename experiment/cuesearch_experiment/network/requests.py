"""A booth's questions to the service, outside a session. None stands for a service that does not answer."""

from pathlib import Path

from cuesearch_experiment.network.connection import Connection, ServiceAddress
from cuesearch_experiment.task.randomization import new_session_id
from cuesearch_shared.storage.annotations import annotations_in, write_annotation
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire import messages


def ask[R: messages.Reply](
    service: ServiceAddress, question: messages.Request, answer: type[R]
) -> R | messages.Refused | None:
    with Connection(service) as connection:
        return connection.ask(question, answer)


def fetch_roster(service: ServiceAddress, participant: str | None) -> messages.Roster | None:
    """Also of IDs that look alike. With None, everyone's."""
    reply = ask(
        service, messages.AskRoster(session=new_session_id(), participant=participant), messages.Roster
    )
    return reply if isinstance(reply, messages.Roster) else None


def fetch_log(service: ServiceAddress, session: str, version: str = "") -> list[bytes] | None:
    """Return the unchecked lines of the service's log, or of the version with this code. It may have none."""
    lines: list[bytes] = []
    with Connection(service) as connection:
        while True:
            question = messages.Fetch(session=session, first=len(lines), version=version)
            reply = connection.ask(question, messages.Fetched)
            if not isinstance(reply, messages.Fetched):
                return None
            if not reply.lines:
                return lines
            lines += reply.lines


def share_annotations(service: ServiceAddress, folder: Path, session: str) -> bool:
    """Give the service this folder's notes and marks of a session, and take the service's."""
    ours = annotations_in(folder, [], session=session).get(session, [])
    reply = ask(
        service, messages.ShareAnnotations(session=session, records=tuple(ours)), messages.AnnotationsHeld
    )
    if not isinstance(reply, messages.AnnotationsHeld):
        return False
    known = {record.id for record in ours}
    for record in reply.records:
        if record.id not in known and not has_withdrawn(folder, record.participant, session):
            write_annotation(folder, record)
    return True
