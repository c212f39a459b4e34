"""Checks of data quality: blind choices, timeouts, and the rules that exclude a participant from groups."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from cuesearch_modeling.data.exclusion_reasons import (
    MISSED_CRITERION,
    UNFINISHED,
    BrokenLimit,
    parse_broken_limit,
)
from cuesearch_modeling.data.participant import Participant, Task, Trial, protocol_name
from cuesearch_shared.notes import caution
from cuesearch_shared.session.session_state import Session

_TIMEOUT_SHARE_TO_WARN_OF = 0.02


class RunningShare:
    """The share of True among some answers, to which more can be added. None does not count."""

    def __init__(self, *answers: bool | None) -> None:
        self.yes = self.known = 0  # the numbers of answers that are True, and that are not None
        for answer in answers:
            self.add(answer)

    def add(self, answer: bool | None) -> None:
        if answer is not None:
            self.known += 1
            if answer:
                self.yes += 1

    @property
    def value(self) -> float | None:
        """The share, or None while no answer is known."""
        return self.yes / self.known if self.known else None


def is_blind(task: Task, trial: Trial) -> bool | None:
    """Return whether a trial ended in a choice with nothing seen that bears on it.

    A whole cue bears on it if it discriminates. A part of any cue does too, since whoever reads cell by cell
    holds a value against a cutoff, or against what the cue usually is. The result is None without known
    clicks, or where no cue discriminates.

    A timeout counts as not blind. Long searches time out, so the choices alone overstate the blind ones.
    """
    if trial.searched is None:
        return None
    for cue in trial.searched:
        if task.discriminates(trial.item, cue):
            return False
    if not any(task.discriminates(trial.item, cue) for cue in range(len(task.cues))):
        return None
    partly_opened = {opening.cue for opening in trial.openings or ()}.difference(trial.searched)
    return trial.choice is not None and not partly_opened


def accuracy(trials: Iterable[Trial]) -> float | None:
    """Return the share of right choices, among the trials with a choice and a right answer."""
    return RunningShare(*(trial.right for trial in trials)).value


def blind_share(task: Task, trials: Iterable[Trial]) -> float | None:
    """Return the share of trials with a blind choice, among those for which `is_blind` can tell."""
    return RunningShare(*(is_blind(task, trial) for trial in trials)).value


def median_response_seconds(trials: Iterable[Trial]) -> float | None:
    seconds = [
        trial.response_seconds for trial in trials if trial.choice and trial.response_seconds is not None
    ]
    return statistics.median(seconds) if seconds else None


def _median_seconds_with_timeouts(trials: Iterable[Trial]) -> float | None:
    """Return the median response time without waits, if a timeout counts as slower than any choice."""
    seconds = [math.inf if trial.choice is None else trial.seconds_without_waits for trial in trials]
    known = [value for value in seconds if value is not None]
    return statistics.median(known) if known else None


def timeout_warnings(people: Iterable[Participant], consequence: str) -> list[str]:
    """Return a warning with each protocol's share of timeouts, or none where hardly any trial timed out.

    `consequence` is a sentence on what timeouts do to the analysis at hand.
    """
    shares: dict[str, RunningShare] = defaultdict(RunningShare)
    for person in people:
        share = shares[protocol_name(person)]
        for trial in person.trials:
            share.add(trial.choice is None)
    phrases = []
    for protocol, share in shares.items():
        if (share.value or 0) >= _TIMEOUT_SHARE_TO_WARN_OF:
            of_protocol = f" of {protocol}" if len(shares) > 1 else ""
            phrases.append(f"{share.value:.0%} of the trials{of_protocol}")
    if not phrases:
        return []
    how_many = " and ".join(phrases)
    return [caution(f"{how_many} timed out. {consequence} A deadline alone can then look like an effect.")]


def broken_exclusion_rules(participant: Participant) -> tuple[str, ...]:
    """Return the protocol's exclusion rules that this participant's whole session breaks, in words."""
    if participant.session is None:
        return ()
    trials, session = participant.history, participant.session
    numbers = {trial.number for trial in trials}
    scored_states = [state for state in session.trials if state.number in numbers]
    measures: dict[str, Callable[[], float | None]] = {  # by the rule's key in the protocol's [exclude]
        "min_trials": lambda: len(trials),
        "min_accuracy": lambda: accuracy(trials),
        "max_blind_share": lambda: blind_share(participant.task, trials),
        "max_timeout_share": lambda: RunningShare(*(trial.choice is None for trial in trials)).value,
        "min_median_seconds": lambda: _median_seconds_with_timeouts(trials),
        "max_wrong_answers": lambda: session.wrong_answers,
        "max_focus_losses": lambda: session.focus.losses,
        "max_untimed_share": lambda: RunningShare(*(not trial.is_timed for trial in scored_states)).value,
    }
    broken = []
    for rule, measure in measures.items():
        limit = getattr(session.protocol.exclude, rule)
        if limit is None or (value := measure()) is None:
            continue
        is_broken = value < limit if rule.startswith("min") else value > limit
        if is_broken:
            broken.append(BrokenLimit(rule, value, limit).reason)
    if session.protocol.exclude.missed_criterion and session.met_criteria is False:
        broken.append(MISSED_CRITERION)
    return tuple(broken)


def is_unfinished(session: Session) -> bool:
    """Return whether a session broke off, or is still running, before its last trial."""
    is_complete = session.ended is not None and session.ended.ending.is_complete
    return not is_complete and len(session.trials) < session.planned_trials


def apply_min_trials(
    reasons: Sequence[str], n_trials: int, min_trials: int | None, *, unfinished: bool
) -> tuple[str, ...]:
    """Return a person's reasons for exclusion, with the one that follows from their number of trials.

    The rule is the same for logs and for tables. A stated `min_trials` decides alone, and replaces what an
    earlier rule on trials said. Without one, an unfinished session is excluded, unless it has no trial and
    so is in no result anyway.
    """
    if min_trials is None:
        if unfinished and n_trials:
            reasons = [UNFINISHED, *reasons]
        return tuple(dict.fromkeys(reasons))
    other_reasons = tuple(reason for reason in reasons if not _concerns_number_of_trials(reason))
    if n_trials < min_trials:
        return (BrokenLimit("min_trials", n_trials, min_trials).reason, *other_reasons)
    return other_reasons


def _concerns_number_of_trials(reason: str) -> bool:
    broken = parse_broken_limit(reason)
    return broken.key == "min_trials" if broken else reason == UNFINISHED
