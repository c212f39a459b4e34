"""A day at a booth: one window, which shows the assistant's desk and each session in turn."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from cuesearch_experiment.desk.accounts import SessionPay
from cuesearch_experiment.desk.controller import BeginSession, ChangePayment, CloseDesk, DeskController
from cuesearch_experiment.desk.roster import DeskOverview, SessionRoster
from cuesearch_experiment.desk.screens import DeskDialog
from cuesearch_experiment.display.input.desk_controls import DeskControls, FailureControls
from cuesearch_experiment.display.input.input_handler import InputHandler
from cuesearch_experiment.display.layout.desk import DeskLayout
from cuesearch_experiment.display.layout.legibility import require_legible
from cuesearch_experiment.display.psychopy.window import Window
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.open_session import OpenSession, open_session
from cuesearch_experiment.recording.starting import IdInUseError
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.storage.log import read_log

_POLL_SECONDS = 0.02  # nothing is timed at the desk
_LOOK_SECONDS = 2.0  # between looks at the service and the folder


def legible_typefaces(protocols: Sequence[Protocol]) -> dict[str, Typeface]:
    """By condition. Raises a `CuesearchError` if some screen could not be read."""
    typefaces = {protocol.condition: Typeface.for_protocol(protocol) for protocol in protocols}
    for protocol in protocols:
        require_legible(protocol, typefaces[protocol.condition])
    return typefaces


def run_booth_window(booth: Booth, protocols: Sequence[Protocol], *, pilot: bool, windowed: bool) -> None:
    """Until the assistant closes the window or `booth.stop` is set. Call it on the main thread."""
    legible_typefaces(protocols)
    # The window says what matters. A launcher keeps what is printed, where a withdrawal would not find it.
    booth = replace(
        booth, resume_advice="resume it from the list", say=lambda _: None, show_classification=lambda _: None
    )
    reception = SessionRoster(booth, protocols)
    with ThreadPoolExecutor(1, "errands") as worker:
        first_look = worker.submit(reception.refresh)
        with closing(Window(full_screen=not windowed)) as window:
            course = DeskController(f"{protocols[0].name} · {booth.name}", first_look.result(), pilot=pilot)
            _Day(booth, protocols, reception, course, window, worker).run()


def show_failure(words: str) -> None:
    """In a window of its own, for someone who has no terminal."""
    with closing(Window(full_screen=False)) as window:
        controls = FailureControls(words, window.size)
        window.attach(controls, Typeface(""))
        while not controls.is_read:
            window.step()
            time.sleep(_POLL_SECONDS)


class _Day:
    """The `worker` does whatever waits for the service, in turn, so that the window keeps answering."""

    def __init__(
        self,
        booth: Booth,
        protocols: Sequence[Protocol],
        reception: SessionRoster,
        course: DeskController,
        window: Window,
        worker: ThreadPoolExecutor,
    ) -> None:
        self._booth, self._protocols, self._reception, self._course = booth, protocols, reception, course
        self._window, self._worker = window, worker
        self._typeface = Typeface("")
        self._errands = deque[Future[DeskOverview | None]]([worker.submit(reception.catch_up)])
        self._look_at = 0.0
        self._priced: dict[str, Path] = {}

    def run(self) -> None:
        controls = self._take_desk()
        while not self._booth.stop.is_set():
            self._keep_up()
            if not self._window.step():
                time.sleep(_POLL_SECONDS)
            order, controls.request = controls.request, None
            match order:
                case CloseDesk():
                    return
                case BeginSession():
                    self._hold_session(order)
                    controls = self._take_desk()
                case ChangePayment():
                    self._record_pay(order)
                    controls = self._take_desk()

    def _take_desk(self) -> DeskControls:
        controls = DeskControls(self._course, time.perf_counter, self._window.size, self._typeface)
        self._window.attach(controls, self._typeface)
        return controls

    def _look(self) -> Future[DeskOverview | None]:
        """Start a look at the folder and the service, after which the service is sent whatever it lacks."""
        look: Future[DeskOverview | None] = self._worker.submit(self._reception.refresh)
        self._errands += [look, self._worker.submit(self._reception.catch_up)]
        return look

    def _refresh(self) -> None:
        """Wait until the desk shows how things stand."""
        self._wait_for(self._look())
        self._keep_up()

    def _record_pay(self, order: ChangePayment) -> None:
        """Store a payment or a take-back. The desk shows it only once it is on the disk."""
        try:
            self._meanwhile(lambda: self._reception.annotate(order.session, order.change))
        except Exception as error:
            self._course.show_failure(f"The mark was not kept. {_words_for(error)}")
        self._refresh()

    def _keep_up(self) -> None:
        course = self._course
        while self._errands and self._errands[0].done():
            try:
                course.overview = self._errands.popleft().result() or course.overview
            except Exception as error:
                course.show_failure(_words_for(error))
            self._look_at, self._priced = time.monotonic() + _LOOK_SECONDS, {}
        if not self._errands and time.monotonic() >= self._look_at:
            self._look()
        if (logs := course.logs_in_view()) != self._priced:
            self._priced = logs
            for session, path in logs.items():
                try:
                    course.pay[session] = _pay_in(path, path.stat().st_size)
                except (CuesearchError, OSError) as error:
                    course.pay.pop(session, None)
                    course.show_failure(f"A session's pay is not known. {_words_for(error)}")

    def _hold_session(self, order: BeginSession) -> None:
        """However the session goes, the day goes on."""
        typefaces: dict[str, Typeface] = {}

        def prepare(protocols: Sequence[Protocol], _resumed: bool) -> None:
            typefaces.update({each.condition: Typeface.for_protocol(each) for each in protocols})

        protocols = None if order.session else self._protocols
        seating = open_session(
            self._booth,
            protocols,
            order.participant,
            pilot=order.pilot,
            session=order.session,
            prepare=prepare,
        )
        seat: OpenSession | None = None
        attended, failure, stack = True, "", ExitStack()
        try:
            seat = self._meanwhile(lambda: stack.enter_context(seating))
            if seat.recording:
                attended, session = False, seat.log.session
                typeface = typefaces[session.protocol.condition]
                attended = self._window.run_session(session, typeface, seat.recording, resumed=seat.resumed)
        except Exception as error:
            failure = _words_for(error)
        try:
            self._meanwhile(stack.close)
        except Exception as error:
            failure = _words_for(error)
        self._refresh()  # or the desk would offer the same ID again
        if seat is None:
            self._course.show_failure(failure)
        else:
            self._course.show_session_end(
                seat.log.session, failure, transferred_to=seat.transferred_to, attended=attended
            )
            self._course.show_notes(seat.notes)

    def _meanwhile[T](self, work: Callable[[], T]) -> T:
        done = self._worker.submit(work)
        self._wait_for(done)
        return done.result()

    def _wait_for[T](self, done: Future[T]) -> None:
        self._window.attach(
            InputHandler(DeskLayout(self._window.size).dialog_widgets(DeskDialog("…"))), self._typeface
        )
        while not done.done():
            self._window.step()
            time.sleep(_POLL_SECONDS)


@lru_cache(1_000)
def _pay_in(path: Path, _bytes: int) -> SessionPay:
    """Return what a log has earned. One that has grown is read again."""
    return SessionPay.from_session(read_log(path).session)


def _words_for(error: Exception) -> str:
    if isinstance(error, IdInUseError):
        return error.fact
    if isinstance(error, CuesearchError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'The system'}: {error.strerror or error}"
    traceback.print_exception(error)
    return f"Please tell the researcher of this fault in cuesearch: {type(error).__name__}: {error}"
