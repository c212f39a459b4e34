"""Whether people who are taken for guessers do choose without regard to the cues.

Guessing fits whatever no listed strategy predicts, including a strategy that is not listed. But guessers
cannot agree with other people on which option of an item to take, and users of an unlisted strategy can.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
from scipy.special import stdtr

from cuesearch_modeling.data.participant import Participant, item_key
from cuesearch_shared.strategies.cue_arrays import Array

GUESSING_REFUTED = (
    "Some people's choices look like guesses, but are not all guesses: those people agree with others on "
    "which options to choose more often than guessers could. So guessing and “none of these” count as one "
    "for them. At least some follow a strategy that was not considered, and the other strategies that were "
    "found may only resemble it. Check how the cues are described: which direction is better, and whether "
    "the options are gambles."
)
_MOST_TRIALS = 0.5  # someone who guesses on more of their trials is taken for a guesser
_ALPHA = 0.001  # strict, since people's scores rest on one another's choices and so are not independent

type _ChoiceCounts = dict[Hashable, Counter[tuple[float, ...]]]  # by item, and by the chosen option's values


def doubted_guessers(guessed_shares: Mapping[Participant, float]) -> set[Participant]:
    """Return the seeming guessers of each condition in which those agree with others more than they could.

    `guessed_shares` has the share of each person's trials that is put down to guessing. The test is of a
    condition's guessers together, so it cannot say which of them did guess.
    """
    by_condition = defaultdict(list)
    for person in guessed_shares:
        by_condition[person.kind, person.condition, tuple(person.levels.items())].append(person)
    doubted = set()
    for people in by_condition.values():
        guessers = [person for person in people if guessed_shares[person] > _MOST_TRIALS]
        excess = np.array(list(_excess_agreements(guessers, people, guessed_shares)))
        if len(excess) > 2 and excess.std() > 0:
            t = excess.mean() / excess.std(ddof=1) * np.sqrt(len(excess))
            if stdtr(len(excess) - 1, -t) < _ALPHA / len(by_condition):
                doubted.update(guessers)
    return doubted


def _excess_agreements(
    guessers: Sequence[Participant],
    people: Sequence[Participant],
    guessed_shares: Mapping[Participant, float],
) -> Iterator[float]:
    """Yield each guesser's mean agreement with the others, less the most that their other trials explain."""
    counts = _choice_counts(people) if guessers else {}
    for person in guessers:
        popularity, choices = _popularity_among_others(person, counts)
        if not choices:
            continue
        popularity -= popularity.mean(axis=0)  # so that a liking for one position gains nothing
        largest_first = np.sort(popularity.max(axis=1))[::-1]
        not_guessed = len(choices) * (1 - guessed_shares[person])
        explained = largest_first @ (not_guessed - np.arange(len(choices))).clip(0, 1)
        yield float(popularity[np.arange(len(choices)), choices].sum() - explained) / len(choices)


def _choice_counts(people: Sequence[Participant]) -> _ChoiceCounts:
    counts: _ChoiceCounts = defaultdict(Counter)
    for person in people:
        for trial in person.trials:
            if trial.choice_index is not None:
                counts[item_key(trial.item)][trial.item.options[trial.choice_index]] += 1
    return counts


def _popularity_among_others(person: Participant, counts: _ChoiceCounts) -> tuple[Array, list[int]]:
    """Return the share of the others' choices that each option has, (trial, option), and the own choices.

    Only trials count on which the person chose, and whose item somebody else has met.
    """
    own_counts = _choice_counts([person])
    shares, choices = [], []
    for trial in person.trials:
        item = item_key(trial.item)
        if trial.choice_index is not None and (of_others := counts[item] - own_counts[item]):
            shares.append([of_others[option] / of_others.total() for option in trial.item.options])
            choices.append(trial.choice_index)
    return np.array(shares), choices
