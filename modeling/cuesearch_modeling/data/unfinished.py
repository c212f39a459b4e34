"""Who has done enough trials to count in group results. The rule is the same for logs and for tables."""

from collections.abc import Sequence

from cuesearch_modeling.data.conduct import describe_broken_rule, without_measured_value
from cuesearch_shared.session.session_state import Session

UNFINISHED = "unfinished session"


def is_unfinished(session: Session) -> bool:
    """Whether a session broke off, or is still running, before its last trial."""
    is_complete = session.ended is not None and session.ended.ending.is_complete
    return not is_complete and len(session.trials) < session.planned_trials


def apply_min_trials(
    reasons: Sequence[str], trials: int, min_trials: int | None, *, unfinished: bool
) -> tuple[str, ...]:
    """A person's reasons for exclusion, with the one that follows from their number of trials.

    A stated `min_trials` decides alone, and replaces what an earlier rule said. Without one, an unfinished
    session is excluded. Someone without any trial is in no result anyway.
    """
    if min_trials is None:
        return tuple(dict.fromkeys([UNFINISHED, *reasons] if unfinished and trials else reasons))
    others = [
        each
        for each in reasons
        if each != UNFINISHED and not without_measured_value(each).startswith("trials below ")
    ]
    too_few = [describe_broken_rule("min_trials", trials, min_trials)] if trials < min_trials else []
    return (*too_few, *others)
