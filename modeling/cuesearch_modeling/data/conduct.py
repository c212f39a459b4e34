"""Plain counts of how a participant behaved, and the exclusion rules that rest on them."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterable

from cuesearch_modeling.data.participant import Participant, Task, Trial, protocol_name

_TIMEOUTS_THAT_MATTER = 0.02  # of the trials


def is_blind(task: Task, trial: Trial) -> bool | None:
    """Whether a choice was made with nothing seen that bears on it. None where there was nothing to find.

    That is a whole cue that discriminates, or a part of any cue: whoever reads cell by cell holds a value
    against a cutoff, or against what the cue usually is.
    """
    if trial.searched is None or trial.choice is None:
        return None
    cues, item = task.cues.definitions, trial.item
    if any(cues[index].differs(item.values(index)) for index in trial.searched):
        return False
    if not any(cue.differs(item.values(index)) for index, cue in enumerate(cues)):
        return None
    return not {opening.cue for opening in trial.openings or ()}.difference(trial.searched)


class RunningShare:
    """A running share of yes among the answers that are known."""

    def __init__(self, *answers: bool | None) -> None:
        self.yes = self.known = 0
        for answer in answers:
            self.add(answer)

    def add(self, answer: bool | None) -> None:
        self.yes += bool(answer)
        self.known += answer is not None

    @property
    def value(self) -> float | None:
        return self.yes / self.known if self.known else None


def timeout_warnings(people: Iterable[Participant], consequence: str) -> list[str]:
    """Each protocol has its own share. Nothing where hardly any trial timed out."""
    timed_out: dict[str, RunningShare] = defaultdict(RunningShare)
    for person in people:
        share = timed_out[protocol_name(person)]
        for trial in person.trials:
            share.add(trial.choice is None)
    shares = [
        f"{share.value:.0%} of the trials" + (f" of {protocol}" if len(timed_out) > 1 else "")
        for protocol, share in timed_out.items()
        if (share.value or 0) >= _TIMEOUTS_THAT_MATTER
    ]
    if not shares:
        return []
    how_many = " and ".join(shares)
    return [f"{how_many} timed out. {consequence} A deadline alone can then look like an effect."]


def without_measured_value(reason: str) -> str:
    """A reason from `broken_rules` without the person's own value. Any other stays as it is."""
    return re.sub(r" [\d.e+-]+( (?:above|below) [\d.e+-]+)$", r"\1", reason)


def broken_exclusion_rules(participant: Participant) -> tuple[str, ...]:
    """The protocol's exclusion rules that this participant's whole session breaks, in words."""
    if participant.session is None:
        return ()
    rules, trials = participant.session.protocol.exclude, participant.history
    seconds = [trial.response_seconds for trial in trials if trial.response_seconds is not None]
    measured = {
        "min_trials": len(trials),
        "min_accuracy": RunningShare(*(trial.right for trial in trials)).value,
        "max_blind_share": RunningShare(*(is_blind(participant.task, trial) for trial in trials)).value,
        "max_timeout_share": RunningShare(*(trial.choice is None for trial in trials)).value,
        "min_median_seconds": statistics.median(seconds) if seconds else None,
        "max_wrong_answers": participant.session.wrong_answers,
    }
    broken = []
    for rule, value in measured.items():
        limit, is_minimum = getattr(rules, rule), rule.startswith("min")
        if limit is not None and value is not None and (value < limit if is_minimum else value > limit):
            broken.append(describe_broken_rule(rule, value, limit))
    return tuple(broken)


def describe_broken_rule(rule: str, value: float, limit: float) -> str:
    """A broken rule in words, such as "trials 3 below 10"."""
    side = "below" if rule.startswith("min") else "above"
    return f"{rule[4:].replace('_', ' ')} {value:.4g} {side} {limit:g}"
