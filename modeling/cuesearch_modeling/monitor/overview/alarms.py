"""The alarms of a session: troubles that need a person's attention now.

An alarm stands until its cause is gone, or someone has marked it as seen. The guessing alarm ends only when
it is seen, since guessed trials stay in the data.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from cuesearch_modeling.monitor.overview.accounts import FETCH_ADVICE
from cuesearch_modeling.service.service import ActivityState, SessionStatus
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.wire.headline import signs_of_guessing

ID_CLASH_MESSAGE = "Another session has this ID, or one that looks the same. Both are kept."
NEEDS_PICK_MESSAGE = "Its logs disagree, so none counts and its pay is open. Decide with `cuesearch pick`."
_SILENT_HOST_ADVICE = (
    "Check that `cuesearch host` is running and reaches this service. If it has been restarted, the session "
    "goes on when the participant's page connects again."
)
_FAILED_HOST_ADVICE = "The host met an error, which its terminal shows. The participant's page tries again."


@dataclass(frozen=True)
class Alarm:
    """A trouble with a session, and what to do about it.

    Attributes:
        occasion: a number that tells a recurrence, such as a second silence, from one that has been seen.
            It is often the count of the session's events, which betrays its clicks, so no page is sent it.
            It must stay the same while one occurrence lasts, or the alarm returns after it has been seen.
    """

    name: str
    advice: str
    occasion: int = 0

    @property
    def dismissal_key(self) -> str:
        """The text by which the session's annotations say that this alarm has been seen."""
        return f"{self.name} {self.occasion}"


def active_alarms(status: SessionStatus, *, blind: bool) -> list[Alarm]:
    """Return the session's alarms that nobody has marked as seen, the most urgent first.

    A blinded page gets none that comes from the models. A replay has nobody in a booth, and so has none.
    """
    if status.session.started.kind is SessionKind.REPLAY:
        return []
    alarms = list(_session_alarms(status))
    if not blind:
        alarms += _model_alarms(status)
    return [alarm for alarm in alarms if alarm.dismissal_key not in status.annotations.dismissed_alarms]


def _session_alarms(status: SessionStatus) -> Iterator[Alarm]:
    """Yield the alarms about the booth, the logs and the pay.

    Blinded pages show these too, so none may depend on a condition or a strategy.
    """
    session = status.session
    is_online = session.started.online
    if status.delivery is ActivityState.SILENT:
        advice = (
            "Look at the booth. If it is running, it keeps recording. If not, it may hold more than has "
            f"arrived here, even the whole session. {FETCH_ADVICE} Resume only if it is still unfinished."
        )
        yield Alarm("silent", _SILENT_HOST_ADVICE if is_online else advice, occasion=session.entry_count)
    if session.ended and session.ended.ending is Ending.FAILED:
        advice = "The booth met an error. Resume the session at any booth."
        yield Alarm("failed", _FAILED_HOST_ADVICE if is_online else advice, occasion=session.entry_count)
    if status.needs_pick:
        yield Alarm("two versions", NEEDS_PICK_MESSAGE, occasion=session.entry_count + status.late_events)
    if status.has_id_clash:
        yield Alarm("ID clash", f"{ID_CLASH_MESSAGE} Add a note on who was who.")
    if status.annotations.paid_twice:
        yield Alarm(
            "paid twice",
            "Two places marked a payment, and both count. If the money was handed over once, take one back.",
            occasion=status.annotations.payments[-1].step,
        )


def _model_alarms(status: SessionStatus) -> Iterator[Alarm]:
    """Yield the alarms that come from classifying the session."""
    labels = status.results.labels[:]  # a copy, since another thread appends to it
    guessed_trials = [trial for trial, label in enumerate(labels, start=1) if label.seemed_to_guess]
    if status.verdict and guessed_trials:
        if current_signs := signs_of_guessing(status.verdict):
            yield Alarm("guessing", " ".join(current_signs))
        else:
            first, last = guessed_trials[0], guessed_trials[-1]
            when = f"on trial {first}" if first == last else f"from trial {first} to {last}"
            yield Alarm("guessing", f"There were signs of guessing {when}, and not since.")
    if status.results.failure and not status.session.ended and status.delivery is not ActivityState.SILENT:
        yield Alarm("model error", "This session is no longer classified. Its data are still being stored.")
