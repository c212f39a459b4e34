"""Running one person's session in a window that is opened for it."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from cuesearch_experiment.display.layout.legibility import require_legible
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import open_session
from cuesearch_experiment.recording.resume_checks import require_same_enrolment
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.storage.log import Log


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
    """Run a person's session in a window, and return its log.

    With `protocols` the session is new. With None the participant's earlier session is resumed, and it must
    agree with `pilot` and `condition` where they are given. Call this on the main thread, because macOS lets
    no other thread open a window.
    """
    # Imported late, so that importing this module does not load PsychoPy.
    from cuesearch_experiment.display.psychopy.window import Window

    typefaces: dict[str, Typeface] = {}  # by condition
    window: Window | None = None

    def open_window(candidates: Sequence[Protocol], resumed: bool) -> None:
        """Load the typeface of each possible condition, and open the window."""
        nonlocal window
        for protocol in candidates:
            typefaces[protocol.condition] = Typeface.for_protocol(protocol)
            if not resumed:  # a session that has begun can always be finished
                require_legible(protocol, typefaces[protocol.condition])
        window = on_failure.enter_context(closing(Window(full_screen=not windowed)))

    with (
        ExitStack() as on_failure,
        open_session(
            booth,
            protocols,
            participant,
            pilot=pilot,
            seed=seed,
            session=session,
            prepare=open_window,
            check_resumed=partial(require_same_enrolment, condition=condition, pilot=pilot or None),
        ) as opened,
    ):
        if opened.recording:
            assert window is not None
            with closing(window):  # before the wait for the service, which comes on leaving the session
                typeface = typefaces[opened.log.session.protocol.condition]
                window.run_session(opened.log.session, typeface, opened.recording, resumed=opened.resumed)
    return opened.log
