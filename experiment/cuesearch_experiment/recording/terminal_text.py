"""What a booth tells the experimenter about a classification, a session's end and its delivery."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.sender import Sender
from cuesearch_shared.session.events import Ending
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import (
    choices_only_headline,
    latest_trial_headline,
    strategy_headline,
)


def format_classification(result: Classification, session: Session) -> str:
    """Return one line, such as "Trial 12: ttb (0.97) | choices alone: undecided (ttb? 0.55)"."""
    trials = session.classified_trials[: result.trials]  # their numbers count any training too
    parts = [f"Trial {trials[-1].number if trials else 0}: {strategy_headline(result).with_probability()}"]
    if (now := latest_trial_headline(result)) and now.verdict != result.strategy.verdict:
        parts.append(f"now: {now.with_probability()}")
    if result.goes_beyond_choices:
        parts.append(f"choices alone: {choices_only_headline(result).with_probability()}")
    if result.flags:
        parts.append(f"flags: {', '.join(result.flags)}")
    return " | ".join(parts)


def describe_ending(session: Session, resume_advice: str, *, blind: bool) -> str:
    """Return a message on how a session ended.

    A `blind` experimenter is not told how many trials there were or why they ended, since that can give away
    the condition or the strategy.
    """
    ending = session.ended.ending if session.ended else None
    if blind and ending and ending.is_complete:
        return "The session is complete."
    trials = f"{len(session.trials)} of {session.planned_trials} trials"
    match ending:
        case Ending.COMPLETED:
            return f"The session is complete, with {trials}."
        case Ending.SURE:
            return f"The session is complete: the classification was sure after {trials}."
        case Ending.DECLINED:
            return "The session is over: the participant did not consent."
        case Ending.SCREENED_OUT:
            return "The session is over: the participant was screened out."
    when = "early" if blind else f"after {trials}"
    return f"The session stopped {when}. To go on, {resume_advice}."


def delivery_report(service: ServiceAddress, sender: Sender, path: Path) -> str:
    """Return a message on whether the log at `path` was delivered. Further lines say how to send it later.

    The number of events shows how much someone searched, so a blinded experimenter is not told it.
    """
    total = len(sender.lines)
    if not sender.undelivered:
        return f"All {'the' if sender.blind else total} events were delivered to the service."
    count = "Some" if sender.blind else f"{sender.undelivered} of {total}"
    missing = f"{count} events are undelivered. They are safe in {path}"
    if sender.refusal is not None:
        return missing
    return f"{missing}\nTo deliver them later:\n  {send_command(service, path)}"


def send_command(service: ServiceAddress, path: Path) -> str:
    """Return the `cuesearch send` command for a log, quoted for this system's shell."""
    arguments = ["cuesearch", "send", str(path.absolute()), "--service", service.address.strip()]
    if service.lacks_key:
        arguments += ["--key", "LAB-KEY"]
    elif service.key and "CUESEARCH_KEY" not in os.environ:  # a key that was never on screen stays off it
        arguments += ["--key", service.key.text]
    return subprocess.list2cmdline(arguments) if sys.platform == "win32" else shlex.join(arguments)
