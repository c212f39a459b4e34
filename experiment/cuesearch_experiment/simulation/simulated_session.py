"""Running a simulated participant's session at a booth, which logs and delivers it like a person's."""

from collections.abc import Sequence
from functools import partial

from cuesearch_experiment.recording.booth import Booth, ending_the_log
from cuesearch_experiment.recording.open_session import OpenSession, open_session
from cuesearch_experiment.recording.resume_checks import require_same_enrolment
from cuesearch_experiment.recording.starting import StartOptions
from cuesearch_experiment.simulation.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.simulation.participant import SimulatedParticipant
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.log import Log


def run_simulated(
    booth: Booth,
    protocols: Sequence[Protocol] | None,
    participant: str,
    strategy: str,
    *,
    behaviour: Behaviour | None = None,
    seed: int | None = None,
    pace_seconds: float = 0.0,
    session: str = "",
    condition: str | None = None,
) -> Log:
    """Run a simulated participant's session, on any thread, and return its log.

    With `protocols` the session is new. With None the participant's earlier session is resumed, which must
    be in `condition` if that is given. If `behaviour` is given, `strategy` is only its name in the log.
    """
    behaviour = behaviour or behaviour_named(strategy)
    start = StartOptions(SessionKind.SIMULATED, seed, simulated_as=strategy)
    check_resumed = partial(require_same_enrolment, condition=condition, pilot=None)
    with open_session(
        booth, protocols, participant, session=session, start=start, check_resumed=check_resumed
    ) as opened:
        play_simulated(opened, behaviour, pace_seconds)
    return opened.log


def play_simulated(opened: OpenSession, behaviour: Behaviour, pace_seconds: float) -> None:
    """Play what is left of an open session, taking `pace_seconds` of real time for each trial."""
    recording = opened.recording
    if recording is None:  # the session had already finished
        return
    player = SimulatedParticipant(
        opened.log.session, behaviour, recording.recorder.record, resumed=opened.resumed
    )
    controller = player.flow.controller
    with ending_the_log(controller, player.clock):
        for share_of_trial in player.play():
            recording.booth.sleep(share_of_trial * pace_seconds)
            if not recording.check_can_continue(controller, player.clock()):
                break
