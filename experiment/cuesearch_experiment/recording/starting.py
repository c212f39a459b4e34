"""Starting a session: an ID that no booth has used, a cell of the design, and the log's first lines."""

import hashlib
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from cuesearch_experiment.network.requests import ask, fetch_roster
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.task import randomization
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.ids import lookalike_ids
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.cell_balance import emptiest_design_cell, protocols_by_design_cell


class IdInUseError(CuesearchError):
    """`fact` is the message without its advice, which is for someone at a terminal."""

    def __init__(self, fact: str, advice: str = "Use another ID.") -> None:
        super().__init__(f"{fact} {advice}".strip())
        self.fact = fact


@dataclass(frozen=True)
class StartOptions:
    """Without a `cell`, one is assigned. `arrange` may change the first event before it is written."""

    kind: events.SessionKind
    seed: int | None = None
    simulated_as: str = ""
    design_cell: messages.DesignCell | None = None
    arrange: Callable[[events.SessionStarted], events.SessionStarted] = lambda started: started


def require_unused_id(booth: Booth, participant: str) -> None:
    """Refuse an ID that the folder or the service already has, and name those that look like it."""
    name, advice = quoted(participant), f"{booth.resume_option_advice} to continue it, or use another ID."
    owners = enrolment.log_owners_in(booth.folder)
    if paths := enrolment.find_participant_logs(participant, owners):
        raise IdInUseError(f"Participant {name} already has a session: {paths[0]}.", advice)
    roster = fetch_roster(booth.service, participant)
    started = [
        each
        for each in (roster.sessions if roster else ())
        if each.stage is not messages.RosterStage.STARTING
    ]
    if other := next((each for each in started if each.participant == participant), None):
        where = quoted(other.booth) if other.booth else "another booth"
        fact = f"Participant {name} already has a session, at {where}."
        raise IdInUseError(
            fact, advice if other.stage is messages.RosterStage.RESUMABLE else "Use another ID."
        )
    known = [owner.participant for owner in owners.values()] + [each.participant for each in started]
    if alike := lookalike_ids(participant, known):
        booth.say(f"Note: the study already has {listed(alike)}. {name} counts as another person.")


def start_log(booth: Booth, protocols: Sequence[Protocol], participant: str, start: StartOptions) -> log.Log:
    session = randomization.new_session_id()
    seed = randomization.new_seed() if start.seed is None else start.seed
    protocol_of = protocols_by_design_cell(protocols)
    cells = (start.design_cell,) if start.design_cell else tuple(protocol_of)
    cell = _enrol(booth, session, participant, protocols[0].name, start.kind, cells)
    if cell is None:
        filled = (
            enrolment.filled_design_cells(booth.folder, protocols[0].name, start.kind)
            if len(cells) > 1
            else []
        )
        cell = emptiest_design_cell(cells, filled, Random(f"{seed} condition"))
        balanced = " and conditions are balanced" if len(cells) > 1 else ""
        booth.say(f"The service did not answer, so the ID is checked{balanced} within {booth.folder} only.")
    first = randomization.first_entries(
        protocol_of[cell], participant, start.kind, seed, session=session, simulated_as=start.simulated_as
    )
    assert isinstance(first[0].event, events.SessionStarted)
    started = start.arrange(replace(first[0].event, booth=booth.name))
    path = booth.folder / log.log_name(started)
    log.create_log(path, *map(events.encode, [replace(first[0], event=started), *first[1:]]))
    return log.read_log(path)


def _enrol(
    booth: Booth,
    session: str,
    participant: str,
    protocol: str,
    kind: events.SessionKind,
    cells: tuple[messages.DesignCell, ...],
) -> messages.DesignCell | None:
    """The service answers one booth at a time, so of two that ask for an ID at once only one gets it."""
    folder = hashlib.sha256(socket.gethostname().encode(errors="replace") + bytes(booth.folder.resolve()))
    question = messages.Enrol(
        session=session,
        participant=participant,
        booth=booth.name,
        folder=folder.hexdigest(),
        protocol=protocol,
        kind=kind,
        cells=cells,
    )
    reply = ask(booth.service, question, messages.Enrolled)
    if isinstance(reply, messages.Refused):
        raise IdInUseError(reply.reason)
    return reply.cell if reply and reply.cell in cells else None
