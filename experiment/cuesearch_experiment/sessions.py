"""What a booth can be asked to do: run a person's session or a simulated one, from the start or resumed."""

from collections.abc import Sequence
from contextlib import closing

from cuesearch_experiment import enrolment
from cuesearch_experiment.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.booth import Booth, ended_on_error, recording, start_log
from cuesearch_experiment.mending import mended
from cuesearch_experiment.simulated import SimulatedParticipant
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.events import Kind
from cuesearch_shared.log import Log
from cuesearch_shared.protocol import Protocol


def run_in_window(
    booth: Booth,
    protocols: Sequence[Protocol] | None,
    participant: str,
    *,
    pilot: bool = False,
    windowed: bool = False,
    seed: int | None = None,
) -> Log:
    """A person's session, in one of the conditions in `protocols`; with None, their own is resumed.

    Call it on the main thread, which is the only one that may open a window on macOS.
    """
    from cuesearch_experiment.view.fonts import Typeface
    from cuesearch_experiment.view.legibility import require_legible
    from cuesearch_experiment.view.window import Window

    participant = enrolment.participant_id(participant)
    with enrolment.claimed(booth.folder, participant):
        earlier = earlier_log(booth, participant, resume=protocols is None, simulated=False)
        if earlier and _deliver_if_finished(booth, earlier):
            return earlier
        protocols = [earlier.session.protocol] if earlier else protocols or []
        # All that can fail comes before the log is made, so that a failure does not use up the ID.
        typefaces = {protocol.condition: Typeface.for_protocol(protocol) for protocol in protocols}
        if earlier is None:  # a session that has begun can always be finished
            for protocol in protocols:
                require_legible(protocol, typefaces[protocol.condition])
        with closing(Window(full_screen=not windowed)) as window:
            kind = Kind.PILOT if pilot else Kind.REAL
            opened = earlier or start_log(booth, protocols, participant, kind, seed=seed)
            with recording(booth, opened) as taken, closing(window):
                typeface = typefaces[opened.session.protocol.condition]
                window.play(opened.session, typeface, taken, resumed=earlier is not None)
    return opened


def run_simulated(
    booth: Booth,
    protocols: Sequence[Protocol] | None,
    participant: str,
    strategy: str,
    *,
    behaviour: Behaviour | None = None,
    seed: int | None = None,
    pace_seconds: float = 0.0,
) -> Log:
    """The same with a simulated participant, on any thread. With `behaviour`, `strategy` only names it."""
    participant, behaviour = enrolment.participant_id(participant), behaviour or behaviour_named(strategy)
    with enrolment.claimed(booth.folder, participant):
        earlier = earlier_log(booth, participant, resume=protocols is None, simulated=True)
        if earlier and _deliver_if_finished(booth, earlier):
            return earlier
        if earlier and (began_as := earlier.session.started.simulated_as) != strategy:
            raise CuesearchError(f"This session began with --strategy {began_as}. Resume it with the same.")
        opened = earlier or start_log(
            booth, protocols or [], participant, Kind.SIMULATED, seed=seed, simulated_as=strategy
        )
        with recording(booth, opened) as taken:
            player = SimulatedParticipant(
                opened.session, behaviour, taken.recorder.record, resumed=bool(earlier)
            )
            with ended_on_error(player.course):
                for share in player.play():
                    booth.sleep(share * pace_seconds)
                    if not taken.attend(player.course):
                        break
    return opened


def earlier_log(booth: Booth, participant: str, *, resume: bool, simulated: bool) -> Log | None:
    """The log to resume. For a new session there is none, and the ID must be unused."""
    if not resume:
        enrolment.admit(booth.folder, participant, booth.say)
        return None
    path = enrolment.log_to_resume(booth.folder, participant, booth.say)
    earlier = mended(path, booth.folder, booth.service, booth.say)
    enrolment.refuse_other_player(earlier, simulated=simulated)
    return earlier


def _deliver_if_finished(booth: Booth, earlier: Log) -> bool:
    ended = earlier.session.ended
    if ended is None or ended.ending.resumable:
        return False
    booth.say("This session has already finished, so it is only delivered.")
    with recording(booth, earlier):
        return True
