"""What a booth can be asked to do: run a person's session or a simulated one, from the start or resumed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import ActiveRecording, Booth, ending_the_log, record_session
from cuesearch_experiment.recording.resume_checks import require_same_enrolment
from cuesearch_experiment.recording.resuming import find_earlier_session
from cuesearch_experiment.recording.starting import StartOptions, require_unused_id, start_log
from cuesearch_experiment.recording.transfer import take_over
from cuesearch_experiment.simulation.behaviour import Behaviour, behaviour_named
from cuesearch_experiment.simulation.participant import SimulatedParticipant
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.log import Log


@dataclass(frozen=True)
class OpenSession:
    """A session that is open at this booth. There is no `recording` of one that had already finished.

    `notes` are what the booth has said about getting the log back.
    """

    log: Log
    resumed: bool
    recording: ActiveRecording | None
    notes: Sequence[str] = ()

    @property
    def has_undelivered_events(self) -> bool:
        """Once the seat has been left."""
        return self.recording is not None and self.recording.link.sender.undelivered > 0

    @property
    def transferred_to(self) -> str | None:
        """The booth that took the session over while it was open here."""
        return self.recording.link.transferred_to if self.recording else None


@contextmanager
def open_session(
    booth: Booth,
    protocols: Sequence[Protocol] | None,
    participant: str,
    *,
    pilot: bool = False,
    seed: int | None = None,
    session: str = "",
    prepare: Callable[[Sequence[Protocol], bool], None] = lambda protocols, resumed: None,
    start: StartOptions | None = None,
    check_resumed: Callable[[Session], None] = lambda session: None,
) -> Iterator[OpenSession]:
    """A new session in one of `protocols`; with None, the participant's own, from whichever booth has it.

    `prepare` is told the protocols and whether the session is resumed. It is for all that can fail, and comes
    before a log is made or taken over, so that a failure uses up no ID. `start` replaces `pilot` and `seed`.
    `check_resumed` is given a session that is about to be resumed, and may refuse it by raising an error.
    """
    participant = enrolment.normalize_participant_id(participant)
    start = start or StartOptions(SessionKind.PILOT if pilot else SessionKind.REAL, seed)
    notes: list[str] = []

    def note(words: str) -> None:
        notes.append(words)
        booth.say(words)

    with enrolment.lock_participant(booth.folder, participant):
        if protocols is not None:
            require_unused_id(booth, participant)
            prepare(protocols, False)
            opened = start_log(booth, protocols, participant, start)
        else:
            earlier = find_earlier_session(replace(booth, say=note), participant, session)
            opened = earlier.log
            _require_same_participant_kind(opened, start)
            if earlier.is_over:
                booth.say("This session has already finished, so it is only delivered.")
                if not earlier.is_elsewhere:
                    with record_session(booth, opened):
                        pass
                yield OpenSession(opened, resumed=True, recording=None, notes=notes)
                return
            if (began_as := opened.session.started.simulated_as) != start.simulated_as:
                raise CuesearchError(
                    f"This session began with --strategy {began_as}. Resume it with the same."
                )
            check_resumed(opened.session)
            prepare([opened.session.protocol], True)
            if earlier.is_elsewhere:
                opened = take_over(booth.service, opened, booth.name)
        with record_session(booth, opened) as taken:
            yield OpenSession(opened, protocols is None, taken, notes)


def _require_same_participant_kind(session_log: Log, start: StartOptions) -> None:
    simulated = start.kind is SessionKind.SIMULATED
    if (session_log.session.started.kind is SessionKind.SIMULATED) != simulated:
        was, command = ("a person's", "run") if simulated else ("simulated", "simulate")
        raise CuesearchError(
            f"The session in {session_log.path} is {was}. Resume it with `cuesearch {command}`."
        )


def run_in_window(
    booth: Booth,
    protocols: Sequence[Protocol] | None,
    participant: str,
    *,
    pilot: bool = False,
    windowed: bool = False,
    seed: int | None = None,
    session: str = "",
    condition: str | None = None,
) -> Log:
    """A person's session. Call it on the main thread: on macOS no other may open a window.

    A session that is resumed must agree with `pilot` and `condition`, where they are given.
    """
    from cuesearch_experiment.display.layout.legibility import require_legible
    from cuesearch_experiment.display.psychopy.window import Window
    from cuesearch_experiment.display.text.typeface import Typeface

    typefaces: dict[str, Typeface] = {}
    windows: list[Window] = []

    def prepare(protocols: Sequence[Protocol], resumed: bool) -> None:
        for protocol in protocols:
            typefaces[protocol.condition] = Typeface.for_protocol(protocol)
            if not resumed:  # a session that has begun can always be finished
                require_legible(protocol, typefaces[protocol.condition])
        windows.append(on_failure.enter_context(closing(Window(full_screen=not windowed))))

    with (
        ExitStack() as on_failure,
        open_session(
            booth,
            protocols,
            participant,
            pilot=pilot,
            seed=seed,
            session=session,
            prepare=prepare,
            check_resumed=partial(require_same_enrolment, condition=condition, pilot=pilot or None),
        ) as seat,
    ):
        if seat.recording:
            with closing(windows[0]) as window:
                typeface = typefaces[seat.log.session.protocol.condition]
                window.run_session(seat.log.session, typeface, seat.recording, resumed=seat.resumed)
    return seat.log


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
) -> Log:
    """The same with a simulated participant, on any thread. With `behaviour`, `strategy` only names it."""
    behaviour = behaviour or behaviour_named(strategy)
    start = StartOptions(SessionKind.SIMULATED, seed, simulated_as=strategy)
    with open_session(booth, protocols, participant, session=session, start=start) as seat:
        play_simulated(seat, behaviour, pace_seconds)
    return seat.log


def play_simulated(opened: OpenSession, behaviour: Behaviour, pace_seconds: float) -> None:
    if taken := opened.recording:
        player = SimulatedParticipant(
            opened.log.session, behaviour, taken.recorder.record, resumed=opened.resumed
        )
        controller = player.flow.controller
        with ending_the_log(controller, player.clock):
            for share in player.play():
                taken.booth.sleep(share * pace_seconds)
                if not taken.check_can_continue(controller, player.clock()):
                    break
