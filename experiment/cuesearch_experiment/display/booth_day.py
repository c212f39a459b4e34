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
_REFRESH_SECONDS = 2.0  # between one reading of the service and the folder, and the next


def legible_typefaces(protocols: Sequence[Protocol]) -> dict[str, Typeface]:
    """Return each condition's typeface, or raise a `CuesearchError` if some screen would be illegible."""
    typefaces = {protocol.condition: Typeface.for_protocol(protocol) for protocol in protocols}
    for protocol in protocols:
        require_legible(protocol, typefaces[protocol.condition])
    return typefaces


def run_booth_window(booth: Booth, protocols: Sequence[Protocol], *, pilot: bool, windowed: bool) -> None:
    """Show the desk until the assistant closes it or `booth.stop` is set. Call this on the main thread."""
    legible_typefaces(protocols)  # only to refuse an illegible protocol before the window opens
    # The window says what matters. A launcher keeps what is printed, where a withdrawal would not find it.
    booth = replace(booth.silenced(), resume_advice="resume it from the list")
    roster = SessionRoster(booth, protocols)
    with ThreadPoolExecutor(1, "desk-worker") as worker:
        first_overview = worker.submit(roster.refresh)
        with closing(Window(full_screen=not windowed)) as window:
            desk = DeskController(f"{protocols[0].name} · {booth.name}", first_overview.result(), pilot=pilot)
            _DeskLoop(booth, protocols, roster, desk, window, worker).run()


def show_failure(message: str) -> None:
    """Show a message in a window until it is dismissed, for someone who has no terminal."""
    with closing(Window(full_screen=False)) as window:
        controls = FailureControls(message, window.size)
        window.attach(controls, Typeface(""))
        while not controls.is_dismissed:
            window.step()
            time.sleep(_POLL_SECONDS)


class _DeskLoop:
    """Shows the desk, keeps it up to date, and carries out the assistant's requests.

    Whatever waits for the service runs on the one `worker` thread, job after job, so that the window keeps
    responding.
    """

    def __init__(
        self,
        booth: Booth,
        protocols: Sequence[Protocol],
        roster: SessionRoster,
        desk: DeskController,
        window: Window,
        worker: ThreadPoolExecutor,
    ) -> None:
        self._booth = booth
        self._protocols = protocols
        self._roster = roster
        self._desk = desk
        self._window = window
        self._worker = worker
        self._typeface = Typeface("")
        # The worker's jobs whose results have not been taken. A refresh gives an overview, an upload None.
        self._jobs = deque[Future[DeskOverview | None]]([worker.submit(roster.catch_up)])
        self._next_refresh_at = 0.0
        self._logs_with_known_pay: dict[str, Path] = {}  # by session

    def run(self) -> None:
        controls = self._show_desk()
        while not self._booth.stop.is_set():
            self._update_desk()
            if not self._window.step():
                time.sleep(_POLL_SECONDS)
            request = controls.request
            controls.request = None
            match request:
                case CloseDesk():
                    return
                case BeginSession():
                    self._run_session(request)
                    controls = self._show_desk()
                case ChangePayment():
                    self._store_payment(request)
                    controls = self._show_desk()

    def _show_desk(self) -> DeskControls:
        controls = DeskControls(self._desk, time.perf_counter, self._window.size, self._typeface)
        self._window.attach(controls, self._typeface)
        return controls

    def _start_refresh(self) -> Future[DeskOverview | None]:
        """Start reading the folder and the service, after which the service is sent whatever it lacks."""
        refresh: Future[DeskOverview | None] = self._worker.submit(self._roster.refresh)
        self._jobs += [refresh, self._worker.submit(self._roster.catch_up)]
        return refresh

    def _refresh_and_wait(self) -> None:
        """Wait until the desk shows how things stand."""
        self._wait_for(self._start_refresh())
        self._update_desk()

    def _update_desk(self) -> None:
        """Give the desk the results of finished jobs, and start a refresh if one is due."""
        while self._jobs and self._jobs[0].done():
            try:
                overview = self._jobs.popleft().result()
                if overview is not None:
                    self._desk.overview = overview
            except Exception as error:
                self._desk.show_failure(_describe_error(error))
            self._next_refresh_at = time.monotonic() + _REFRESH_SECONDS
            self._logs_with_known_pay = {}  # the job may have changed a log
        if not self._jobs and time.monotonic() >= self._next_refresh_at:
            self._start_refresh()
        self._update_pay()

    def _update_pay(self) -> None:
        """Work out the pay of the sessions in view, unless that was done since the last job finished."""
        logs = self._desk.logs_in_view()
        if logs == self._logs_with_known_pay:
            return
        self._logs_with_known_pay = logs
        for session, path in logs.items():
            try:
                self._desk.pay[session] = _read_pay(path, path.stat().st_size)
            except (CuesearchError, OSError) as error:
                self._desk.pay.pop(session, None)
                self._desk.show_failure(f"A session's pay is not known. {_describe_error(error)}")

    def _store_payment(self, request: ChangePayment) -> None:
        """Store a payment or a take-back. The desk shows it only once it is on the disk."""
        try:
            self._run_on_worker(lambda: self._roster.annotate(request.session, request.change))
        except Exception as error:
            self._desk.show_failure(f"The mark was not kept. {_describe_error(error)}")
        self._refresh_and_wait()

    def _run_session(self, request: BeginSession) -> None:
        """Start or resume a session and show it. Any error becomes a message, so that the day goes on."""
        typefaces: dict[str, Typeface] = {}  # by condition

        def load_typefaces(protocols: Sequence[Protocol], _resumed: bool) -> None:
            for protocol in protocols:
                typefaces[protocol.condition] = Typeface.for_protocol(protocol)

        session_context = open_session(
            self._booth,
            None if request.session else self._protocols,
            request.participant,
            pilot=request.pilot,
            session=request.session,
            prepare=load_typefaces,
        )
        # Entering and leaving that context both wait for the service, so the worker does each.
        stack = ExitStack()
        opened: OpenSession | None = None
        is_assistant_present = True
        failure = ""
        try:
            opened = self._run_on_worker(lambda: stack.enter_context(session_context))
            if opened.recording:
                is_assistant_present = False  # stays so if the session fails
                session = opened.log.session
                is_assistant_present = self._window.run_session(
                    session, typefaces[session.protocol.condition], opened.recording, resumed=opened.resumed
                )
        except Exception as error:
            failure = _describe_error(error)
        try:
            self._run_on_worker(stack.close)
        except Exception as error:
            failure = _describe_error(error)

        self._refresh_and_wait()  # or the desk would offer the same ID again
        if opened is None:
            self._desk.show_failure(failure)
            return
        self._desk.show_session_end(
            opened.log.session, failure, transferred_to=opened.transferred_to, attended=is_assistant_present
        )
        self._desk.show_notes(opened.notes)

    def _run_on_worker[T](self, job: Callable[[], T]) -> T:
        """Return the result of a job, during which the window shows that it is waiting."""
        future = self._worker.submit(job)
        self._wait_for(future)
        return future.result()

    def _wait_for[T](self, future: Future[T]) -> None:
        """Show an ellipsis, and ignore all input, until a job is done."""
        widgets = DeskLayout(self._window.size).dialog_widgets(DeskDialog("…"))
        self._window.attach(InputHandler(widgets), self._typeface)
        while not future.done():
            self._window.step()
            time.sleep(_POLL_SECONDS)


@lru_cache(1_000)
def _read_pay(path: Path, _file_size: int) -> SessionPay:
    """Return what a log has earned. Its size is in the cache's key, so one that has grown is read again."""
    return SessionPay.from_session(read_log(path).session)


def _describe_error(error: Exception) -> str:
    """Return an error in words for the assistant. An unexpected one also has its traceback printed."""
    if isinstance(error, IdInUseError):
        return error.fact
    if isinstance(error, CuesearchError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'The system'}: {error.strerror or error}"
    traceback.print_exception(error)
    return f"Please tell the researcher of this fault in cuesearch: {type(error).__name__}: {error}"
