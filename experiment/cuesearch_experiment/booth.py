"""A booth at work: a session's log, its link to the service, and what the experimenter is told."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from threading import Event

from msgspec.structs import replace

from cuesearch_experiment import enrolment, plan
from cuesearch_experiment.connection import Service, ask_condition
from cuesearch_experiment.course import Course
from cuesearch_experiment.link import Link
from cuesearch_experiment.recorder import Recorder
from cuesearch_experiment.sender import Sender
from cuesearch_shared import events, log, wire
from cuesearch_shared.classification import Classification
from cuesearch_shared.errors import StorageError
from cuesearch_shared.headline import headline, side_answer, sure_switch
from cuesearch_shared.protocol import Protocol


def _unheard(_: str) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Booth:
    """`say` takes messages, and `show` a line for each classification. Setting `stop` ends the session."""

    folder: Path
    service: Service = field(default_factory=Service)
    say: Callable[[str], None] = _unheard
    show: Callable[[str], None] = _unheard
    stop: Event = field(default_factory=Event)

    def sleep(self, seconds: float) -> None:
        """Cut short by `stop`. `Event.wait` takes a lock, which a signal handler that sets it would need."""
        until = time.monotonic() + seconds
        while not self.stop.is_set() and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))


@dataclass(frozen=True)
class Recording:
    """What the player of a session needs from the booth."""

    booth: Booth
    recorder: Recorder
    link: Link

    def attend(self, course: Course) -> bool:
        """Pass on the latest advice, and say whether the session may go on."""
        course.advice = self.link.advice
        if self.recorder.failure is not None:
            course.stop(events.Ending.FAILED, "the log could not be written")
        elif self.booth.stop.is_set():
            course.stop(detail="told to stop")
        else:
            return True
        return False


def start_log(
    booth: Booth,
    protocols: Sequence[Protocol],
    participant: str,
    kind: events.Kind,
    *,
    seed: int | None = None,
    simulated_as: str = "",
    arrange: Callable[[events.SessionStarted], events.SessionStarted] | None = None,
) -> log.Log:
    """Assign one of the conditions and write a new session's start, which `arrange` may change first."""
    session, protocol = plan.new_session_id(), protocols[0]
    seed = plan.new_seed() if seed is None else seed
    if len(protocols) > 1:
        conditions = tuple(protocol.condition for protocol in protocols)
        question = wire.AskCondition(
            session=session, protocol=protocol.name, kind=kind, conditions=conditions
        )
        if (assigned := ask_condition(booth.service, question)) is not None:
            protocol = protocols[conditions.index(assigned)]
        else:
            protocol = enrolment.rarest_condition(booth.folder, protocols, kind, Random(f"{seed} condition"))
            booth.say(
                f"The service assigned no condition, so conditions are balanced within {booth.folder} only."
            )
    first = plan.first_entries(protocol, participant, kind, seed, session=session, simulated_as=simulated_as)
    assert isinstance(first[0].event, events.SessionStarted)
    path = booth.folder / log.log_name(first[0].event)
    if arrange:
        first[0] = replace(first[0], event=arrange(first[0].event))
    log.create_log(path, *map(events.encode, first))
    return log.read_log(path)


@contextmanager
def recording(booth: Booth, opened: log.Log) -> Iterator[Recording]:
    """Record and deliver whatever is logged inside. On the way out, wait for both and say what came of it."""
    session = opened.session
    log.repair(opened)
    # A terminal can block, for one while text is selected in it, so printing has a thread of its own.
    with ThreadPoolExecutor(1, "terminal") as terminal:

        def tell(news: wire.Classified | str) -> None:
            if isinstance(news, str):
                terminal.submit(booth.say, news)
            elif not sender.blind:
                terminal.submit(booth.show, trial_line(news.classification))

        sender = Sender(session.started.session)
        sender.add(
            opened.lines
        )  # before the link starts, or a quick service would seem to be ahead of the log
        tell(f"Participant {session.started.participant} is recorded in {opened.path}")
        link = Link(booth.service, sender, tell)
        recorder = Recorder(opened.path, link.add)
        try:
            yield Recording(booth, recorder, link)
        finally:
            recorder.close()
            link.close(0 if recorder.failure else len(session.trials))
            if not recorder.failure:
                tell(_ending(opened, blind=sender.blind))
            tell(delivery_report(booth.service, link.sender, opened.path))
    if recorder.failure:
        raise StorageError(
            f"The session was stopped. {recorder.failure} Then run the same command with --resume."
        )


@contextmanager
def ended_on_error(course: Course) -> Iterator[None]:
    """However the player leaves, the log says how the session ended."""
    try:
        yield
    except Exception as error:
        course.stop(events.Ending.FAILED, type(error).__name__)
        raise
    finally:
        course.stop()


def trial_line(result: Classification) -> str:
    switch = sure_switch(result)
    told = headline(result.strategy, switch)
    aside = told.detail if told.probability is None else f"{told.detail} {told.probability:.2f}".strip()
    parts = [f"Trial {result.trials}: {told.verdict}" + (f" ({aside})" if aside else "")]
    if result.now and result.now.best != told.verdict:
        parts.append(f"now: {result.now.best} ({result.now.probability:.2f})")
    if result.from_clicks:
        parts.append(f"choices alone: {side_answer(result.choices_only, switch).verdict}")
    if result.flags:
        parts.append(f"flags: {', '.join(result.flags)}")
    return " | ".join(parts)


def _ending(opened: log.Log, *, blind: bool) -> str:
    """How many trials there were, and why they ended, can give away the condition or the strategy."""
    session = opened.session
    ending = session.ended and session.ended.ending
    if blind and ending and ending.complete:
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
    return f"The session stopped {when}. To go on, run the same command with --resume."


def delivery_report(service: Service, sender: Sender, path: Path) -> str:
    """The number of events says how much someone searched, so a blinded experimenter is not told it."""
    total = len(sender.lines)
    if not sender.undelivered:
        return f"All {'the' if sender.blind else total} events were delivered to the service."
    count = "Some" if sender.blind else f"{sender.undelivered} of {total}"
    missing = f"{count} events are undelivered. They are safe in {path}"
    if sender.refusal is not None:
        return missing
    return f"{missing}\nTo deliver them later:\n  {send_command(service, path)}"


def send_command(service: Service, path: Path) -> str:
    words = ["cuesearch", "send", str(path.absolute()), "--service", service.address.strip()]
    if service.lacks_key:
        words += ["--key", "LAB-KEY"]
    elif service.key and "CUESEARCH_KEY" not in os.environ:  # a key that was never on screen stays off it
        words += ["--key", service.key.text]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
