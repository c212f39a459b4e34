"""What needs a person now. An alarm stands until its cause is gone, or someone has marked it as seen.

The guessing alarm ends only when it is seen, since guessed trials stay in the data.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from cuesearch_modeling.monitor.overview.accounts import FETCH_ADVICE
from cuesearch_modeling.service.service import ActivityState, SessionStatus
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.wire.headline import signs_of_guessing

ID_CLASH_MESSAGE = "Another session has this ID, or one that looks the same. Both are kept."
NEEDS_PICK_MESSAGE = "Its logs disagree, so none counts and its pay is open. Decide with `cuesearch pick`."


@dataclass(frozen=True)
class Alarm:
    """`occasion` tells a second silence from the first. It counts clicks, so it is never sent to a page."""

    name: str
    advice: str
    occasion: int = 0

    @property
    def dismissal_key(self) -> str:
        """How the session's records say that it has been seen."""
        return f"{self.name} {self.occasion}"


def active_alarms(booth: SessionStatus, *, blind: bool) -> list[Alarm]:
    """The most urgent first. A replay has nobody in a booth, and so has none."""
    if booth.session.started.kind is SessionKind.REPLAY:
        return []
    raised = [*_session_alarms(booth), *(() if blind else _model_alarms(booth))]
    return [alarm for alarm in raised if alarm.dismissal_key not in booth.annotations.dismissed_alarms]


def _session_alarms(booth: SessionStatus) -> Iterator[Alarm]:
    session = booth.session
    if booth.delivery is ActivityState.SILENT:
        yield Alarm(
            "silent",
            "Look at the booth. If it is running, it keeps recording. If not, it may hold more than has "
            f"arrived here, even the whole session. {FETCH_ADVICE} Resume only if it is still unfinished.",
            session.entry_count,
        )
    if session.ended and session.ended.ending is Ending.FAILED:
        yield Alarm("failed", "The booth met an error. Resume the session at any booth.", session.entry_count)
    if booth.needs_pick:
        yield Alarm("two versions", NEEDS_PICK_MESSAGE, session.entry_count + booth.late_events)
    if booth.has_id_clash:
        yield Alarm("ID clash", f"{ID_CLASH_MESSAGE} Add a note on who was who.")
    if booth.annotations.paid_twice:
        yield Alarm(
            "paid twice",
            "Two places marked a payment, and both count. If the money was handed over once, take one back.",
            booth.annotations.payments[-1].step,
        )


def _model_alarms(booth: SessionStatus) -> Iterator[Alarm]:
    guessed = [trial for trial, label in enumerate(booth.results.labels[:], 1) if label.seemed_to_guess]
    if booth.verdict and guessed:
        earlier = f"There were signs of guessing from trial {guessed[0]} to {guessed[-1]}, and not since."
        yield Alarm("guessing", " ".join(signs_of_guessing(booth.verdict)) or earlier)
    if booth.results.failure and not booth.session.ended and booth.delivery is not ActivityState.SILENT:
        yield Alarm("model error", "This session is no longer classified. Its data are still being stored.")
