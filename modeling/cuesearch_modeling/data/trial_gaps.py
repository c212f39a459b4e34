"""Trials that are missing from a table, as gaps in its trial numbers or unequal numbers of trials show.

A lab may have deleted its timeouts or its slow trials. So analyses treat a missing trial as a timeout of
which nothing is known.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import fmean, multimode

import numpy as np
from scipy import special

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_shared.errors import quoted
from cuesearch_shared.notes import caution, explanation
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.strategies.cue_arrays import Array

_TEST_LEVEL = 0.95
_MANY_MISSING_TRIALS = 0.05  # as a share of a condition's; fewer can move no strategy's share by more


def with_gaps(people: Sequence[Participant], first: float, last: float) -> list[Participant]:
    """Return the people with `may_lack_trials` set, and `Trial.gaps` for the numbers `first` to `last`.

    A number that nobody has is no missing trial, since a table may skip its fillers or count in steps.
    """
    sessions: dict[tuple[str, SessionKind], list[list[int]]] = defaultdict(list)
    for person in people:
        if not person.excluded:
            sessions[person.protocol, person.kind].append([trial.number for trial in person.history])
    known = {study: _shared_trial_numbers(numbers) for study, numbers in sessions.items()}
    marked = []
    for person in map(_with_may_lack_trials, people):
        gaps = _gaps_by_trial(person, known.get((person.protocol, person.kind), set()))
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


def _shared_trial_numbers(sessions: Sequence[Sequence[int]]) -> set[int]:
    """Return the numbers that stand for a trial in every session, given each session's numbers in order.

    Some programs count screens, as jsPsych does, so one more screen shifts all of a person's numbers. Numbers
    of different people then lie closer together than anybody's own, and none is shared.
    """
    numbers = {number for session in sessions for number in session}
    own_steps = {later - earlier for session in sessions for earlier, later in pairwise(session)}
    smallest_step = min((later - earlier for earlier, later in pairwise(sorted(numbers))), default=0)
    return numbers if smallest_step in own_steps else set()


def _with_may_lack_trials(person: Participant) -> Participant:
    """Mark a person, unless an export of their log says how long their session was meant to be."""
    return replace(person, may_lack_trials="planned_trials" not in person.columns)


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


def shares_missing_by_count(
    people: Sequence[Participant],
    groups: Sequence[Hashable],
    counts: Sequence[Mapping[Hashable, int]],
    covariates: Array | None = None,
) -> list[dict[Hashable, float]]:
    """Return the share of each person's trials that seems to be missing at each of their levels.

    This is for tables that may have been numbered anew, so all shares are 0 if any numbers have a gap.
    Levels may differ in length by design, but then their people agree in it. Where they do not, the level is
    taken to have been as long as the longest that anybody has. Levels that lost about equally many are
    taken to have lost the same kind of trials, so then all shares are 0 too.

    Args:
        groups: each person's levels of the factors between people.
        counts: each person's number of trials, by their levels of the factors within people.
        covariates: shape (person, column). Losses that go with one of them are unequal too.
    """
    if all(person.may_lack_trials and not count_missing(person.trials) for person in people):
        shares = _shortfalls(people, groups, counts)
        if _are_unequal(shares, groups, np.empty((len(people), 0)) if covariates is None else covariates):
            return shares
    return [dict.fromkeys(own, 0.0) for own in counts]


def _are_unequal(
    shares: Sequence[Mapping[Hashable, float]], groups: Sequence[Hashable], covariates: Array
) -> bool:
    """Return whether an F test finds that the shares go with the levels or the covariates."""
    rows = [(person, levels) for person, own in enumerate(shares) for levels in own]
    values = np.array([shares[person][levels] for person, levels in rows])
    if not values.any():
        return False
    cells = [(groups[person], levels) for person, levels in rows]
    indicators = np.array([[cell == other for other in dict.fromkeys(cells)] for cell in cells])
    matrix = np.hstack([indicators, covariates[[person for person, _ in rows]]])
    coefficients, _, rank, _ = np.linalg.lstsq(matrix, values)
    if not 1 < rank < len(values):
        return False
    fitted = matrix @ coefficients
    explained, residual = fitted.var() / (rank - 1), (values - fitted).var() / (len(values) - rank)
    return bool(explained > residual * special.fdtri(rank - 1, len(values) - rank, _TEST_LEVEL))


def _shortfalls(
    people: Sequence[Participant], groups: Sequence[Hashable], counts: Sequence[Mapping[Hashable, int]]
) -> list[dict[Hashable, float]]:
    """Return the share by which each person falls short of the planned number of trials at each level."""
    session_lengths: dict[Hashable, list[int]] = defaultdict(list)
    cell_lengths: dict[tuple[Hashable, Hashable], list[int]] = defaultdict(list)
    for person, group, own in zip(people, groups, counts, strict=True):
        session_lengths[group].append(len(person.trials))
        for levels, count in own.items():
            cell_lengths[group, levels].append(count)
    longest = max(map(max, cell_lengths.values()), default=0)
    planned = {cell: _usual_length(lengths) or longest for cell, lengths in cell_lengths.items()}
    usual_sessions = {group: _usual_length(lengths) for group, lengths in session_lengths.items()}
    shares = []
    for person, group, own in zip(people, groups, counts, strict=True):
        # Levels that were drawn at random differ in length too, but their sessions do not.
        usual = usual_sessions[group]
        at_most = usual - len(person.trials) if usual else longest
        missing = {levels: min(planned[group, levels] - count, at_most) for levels, count in own.items()}
        shares.append({levels: missing_share(max(missing[levels], 0), own[levels]) for levels in own})
    return shares


def _usual_length(lengths: Sequence[int]) -> int | None:
    """Return the number of trials that at least half of these people have, if there is one."""
    usual = max(multimode(lengths))
    return usual if 2 * lengths.count(usual) >= len(lengths) else None


def notes_on_unequal_counts(shares: Sequence[float]) -> Iterator[str]:
    """Yield a note if any of these results of `shares_missing_by_count` is above 0."""
    if any(shares):
        note = caution if fmean(shares) >= _MANY_MISSING_TRIALS else explanation
        yield note(
            f"People have unequal numbers of trials, as if {fmean(shares):.1%} had been deleted from the "
            "table. Those may have been the slow ones, so intervals allow for them as for trials that timed "
            "out. If no trials were deleted, add --ignore-gaps."
        )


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
