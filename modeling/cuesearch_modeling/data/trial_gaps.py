"""Trials that are missing from a table, as the gaps in its trial numbers show.

A lab may have deleted its timeouts or its slow trials. So analyses treat a missing trial as a timeout of
which nothing is known.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_shared.errors import quoted
from cuesearch_shared.notes import caution, explanation
from cuesearch_shared.session.events import SessionKind

_MANY_MISSING_TRIALS = 0.05  # as a share of a condition's; fewer can move no strategy's share by more


def with_gaps(people: Sequence[Participant], first: float, last: float) -> list[Participant]:
    """Return the people with `Trial.gaps` filled in, for the numbers from `first` to `last`.

    A number that nobody has is no missing trial, since a table may skip its fillers or count in steps.
    """
    known: dict[tuple[str, SessionKind], set[int]] = defaultdict(set)
    for person in people:
        if not person.excluded:
            known[person.protocol, person.kind].update(trial.number for trial in person.history)
    marked = []
    for person in people:
        gaps = _gaps_by_trial(person, known[person.protocol, person.kind])
        if not gaps:
            marked.append(person)
            continue
        history = {
            trial.number: replace(
                trial, gaps=tuple(number for number in gaps[trial.number] if first <= number <= last)
            )
            for trial in person.history
        }
        trials = tuple(history[trial.number] for trial in person.trials)
        marked.append(replace(person, trials=trials, history=tuple(history.values())))
    return marked


def _gaps_by_trial(person: Participant, known: set[int]) -> dict[int, list[int]]:
    """Return the missing numbers next to each trial, by its number. It is empty if none is missing.

    Sessions differ in length, so a gap at either end counts only if one between two trials is as long.
    """
    own = {trial.number for trial in person.all_trials}
    runs = [list(run) for _, run in groupby(sorted(known | own), own.__contains__)]
    longest = max((len(run) for run in runs[1:-1] if run[0] not in own), default=0)
    gaps: dict[int, list[int]] = defaultdict(list)
    for before, run, after in zip([[], *runs], runs, [*runs[1:], []], strict=False):
        if run[0] not in own and len(run) <= longest:
            for neighbour in (*before[-1:], *after[:1]):
                gaps[neighbour] += run
    return gaps


def count_missing(trials: Iterable[Trial]) -> int:
    """Return how many trials are missing next to these, which are one person's."""
    return len({number for trial in trials for number in trial.gaps})


def missing_share(missing_count: int, present_count: int) -> float:
    """Return the share of all trials that are missing."""
    return missing_count / max(missing_count + present_count, 1)


def notes_on_gaps(people: Sequence[Participant]) -> Iterator[str]:
    """Yield a note if trials are missing. It is a caution if they are many."""
    missing, present = Counter[str](), Counter[str]()
    for person in people:
        missing[person.condition] += count_missing(person.trials)
        present[person.condition] += len(person.trials)
    if not missing.total():
        return
    shares = {name: missing_share(missing[name], count) for name, count in present.items()}
    amounts = [f"{share:.0%}" + (f" in {quoted(name)}" if name else "") for name, share in shares.items()]
    note = caution if max(shares.values()) >= _MANY_MISSING_TRIALS else explanation
    yield note(
        f"By their numbers, {missing.total():,} of the trials are missing from the table: "
        f"{', '.join(amounts)}. They may have been the slow ones, so intervals allow for them as for trials "
        "that timed out. If the gaps are only fillers or other tasks, add --ignore-gaps."
    )
