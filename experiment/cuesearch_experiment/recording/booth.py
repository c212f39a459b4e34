"""A booth at work: a session's log, its link to the service, and what the experimenter is told."""

import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.recording.recorder import Recorder
from cuesearch_experiment.recording.transfer import release_session
from cuesearch_experiment.task.controller import SessionController
from cuesearch_experiment.threads import printing_in_background
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, StorageError, quoted
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import component_headline, decisive_switch, strategy_headline


def _discard_message(_: str) -> None:
    pass


def computer_name() -> str:
    name = "".join(filter(str.isprintable, socket.gethostname().partition(".")[0]))
    return name[: limits.MAX_ID_CHARACTERS] or "booth"


@dataclass(frozen=True, kw_only=True)
class Booth:
    """`say` takes messages, and `show` a line for each classification. Setting `stop` ends the session.

    `again` is how its user resumes a session that has just stopped, and `ask_to_resume` how they ask for that
    in place of a new one.
    """

    folder: Path
    service: ServiceAddress = field(default_factory=ServiceAddress)
    name: str = field(default_factory=computer_name)
    resume_advice: str = "run the same command with --resume"
    resume_option_advice: str = "Add --resume"
    say: Callable[[str], None] = _discard_message
    show_classification: Callable[[str], None] = _discard_message
    stop: Event = field(default_factory=Event)

    def __post_init__(self) -> None:
        if not (0 < len(self.name) <= limits.MAX_ID_CHARACTERS and self.name.isprintable()):
            raise CuesearchError(
                f"{quoted(self.name)} cannot be a booth's name. "
                f"Use 1 to {limits.MAX_ID_CHARACTERS} visible characters."
            )

    def sleep(self, seconds: float) -> None:
        """Cut short by `stop`. `Event.wait` takes a lock, which a signal handler that sets it would need."""
        until = time.monotonic() + seconds
        while not self.stop.is_set() and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))


@dataclass(frozen=True)
class ActiveRecording:
    """What the player of a session needs from the booth."""

    booth: Booth
    recorder: Recorder
    link: ServiceLink

    def check_can_continue(self, controller: SessionController, seconds: float) -> bool:
        """Pass on the latest advice, end the session if it cannot go on, and return whether it can."""
        controller.advice = self.link.advice
        if self.recorder.failure is not None:
            controller.fail("the log could not be written", seconds)
        elif self.link.sender.transfer_line:
            controller.end(seconds, "taken over by another booth")
        elif self.booth.stop.is_set():
            controller.end(seconds, "told to stop")
        else:
            return True
        return False


@contextmanager
def record_session(booth: Booth, session_log: log.Log) -> Iterator[ActiveRecording]:
    """Record and deliver whatever is logged inside. On the way out, wait for both and say what came of it."""
    session = session_log.session
    log.prepare_for_appending(session_log)
    with printing_in_background() as print_soon:

        def tell(news: messages.Classified | str) -> None:
            if isinstance(news, str):
                print_soon(partial(booth.say, news))
            elif not sender.blind:
                print_soon(partial(booth.show_classification, format_classification(news.classification)))

        sender = Sender(session.started.session)
        sender.add(
            session_log.lines
        )  # before the link starts, or a quick service would seem to be ahead of the log
        tell(f"Participant {session.started.participant} is recorded in {session_log.path}")
        link = ServiceLink(booth.service, sender, tell)
        recorder = Recorder(session_log.path, link.add)
        try:
            yield ActiveRecording(booth, recorder, link)
        finally:
            recorder.close()
            link.close(0 if recorder.failure else len(session.trials))
            path: Path | None = session_log.path
            if sender.transfer_line and not recorder.failure:
                left = release_session(booth.service, session_log.path, sender.lines, sender.transfer_line)
                tell(left.describe(blind=sender.blind))
                path = left.late_log
            elif not recorder.failure:
                tell(_describe_ending(session_log, booth.resume_advice, blind=sender.blind))
            if path:
                tell(delivery_report(booth.service, sender, path))
    if recorder.failure:
        raise StorageError(f"The session was stopped. {recorder.failure} Then {booth.resume_advice}.")


@contextmanager
def ending_the_log(controller: SessionController, clock: Callable[[], float]) -> Iterator[None]:
    """However the code inside is left, the log says how the session ended."""
    try:
        yield
    except Exception as error:
        controller.fail(type(error).__name__, clock())
        raise
    finally:
        controller.end(clock())


def format_classification(result: Classification) -> str:
    switch = decisive_switch(result)
    told = strategy_headline(result.strategy, switch)
    aside = told.detail if told.probability is None else f"{told.detail} {told.probability:.2f}".strip()
    parts = [f"Trial {result.trials}: {told.verdict}" + (f" ({aside})" if aside else "")]
    if result.now and result.now.best != told.verdict:
        parts.append(f"now: {result.now.best} ({result.now.probability:.2f})")
    if result.from_clicks:
        parts.append(f"choices alone: {component_headline(result.choices_only, switch).verdict}")
    if result.flags:
        parts.append(f"flags: {', '.join(result.flags)}")
    return " | ".join(parts)


def _describe_ending(session_log: log.Log, resume_advice: str, *, blind: bool) -> str:
    """How many trials there were, and why they ended, can give away the condition or the strategy."""
    session = session_log.session
    ending = session.ended and session.ended.ending
    if blind and ending and ending.is_complete:
        return "The session is complete."
    trials = f"{len(session.trials)} of {session.planned_trials} trials"
    match ending:
        case events.Ending.COMPLETED:
            return f"The session is complete, with {trials}."
        case events.Ending.SURE:
            return f"The session is complete: the classification was sure after {trials}."
        case events.Ending.DECLINED:
            return "The session is over: the participant did not consent."
    when = "early" if blind else f"after {trials}"
    return f"The session stopped {when}. To go on, {resume_advice}."


def delivery_report(service: ServiceAddress, sender: Sender, path: Path) -> str:
    """The number of events says how much someone searched, so a blinded experimenter is not told it."""
    total = len(sender.lines)
    if not sender.undelivered:
        return f"All {'the' if sender.blind else total} events were delivered to the service."
    count = "Some" if sender.blind else f"{sender.undelivered} of {total}"
    missing = f"{count} events are undelivered. They are safe in {path}"
    if sender.refusal is not None:
        return missing
    return f"{missing}\nTo deliver them later:\n  {send_command(service, path)}"


def send_command(service: ServiceAddress, path: Path) -> str:
    words = ["cuesearch", "send", str(path.absolute()), "--service", service.address.strip()]
    if service.lacks_key:
        words += ["--key", "LAB-KEY"]
    elif service.key and "CUESEARCH_KEY" not in os.environ:  # a key that was never on screen stays off it
        words += ["--key", service.key.text]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
