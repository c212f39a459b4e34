"""What a design's trials say of each label, as arrays for the mixture."""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.trial_likelihoods import state_likelihoods
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.group_likelihoods import LabelsInUse, group_likelihoods
from cuesearch_modeling.effects.on_shares.mixture import MixtureData
from cuesearch_modeling.effects.on_shares.personal_settings import PersonalSettings
from cuesearch_modeling.effects.terms import column_count
from cuesearch_modeling.effects.variables import DesignPoint
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.strategies.cue_arrays import Array, Mask

_LEAST_LIKELIHOOD = 1e-12  # as a share of a trial's largest
# A larger study is scored in random parts of about so many trials, which take 20 to 40 kB each meanwhile.
_TRIALS_AT_ONCE = 20_000
_SHORTEST_RUN = 10  # of trials from which a person's habits and weights are learned
# Noise may differ between so many bands of a covariate, as between the levels of a factor.
_COVARIATE_BANDS = 3

type CellLevels = tuple[tuple[str, str], ...]  # a design cell: each factor's name with its level


class PlacedTrial(NamedTuple):
    """A trial with its place in the design. `bands` says in which band of each covariate's values it lies."""

    cell: CellLevels
    bands: tuple[int, ...]
    point: DesignPoint
    trial: Trial


@dataclass(frozen=True, eq=False)
class TrialEvidence:
    """A design's trials, person by person. Arrays are padded to the longest session.

    Attributes:
        labels: those that anybody's trials could have, in the order of tables.
        is_in_use: whether the trials need each of them.
        replaced, imitated: as in `LabelsInUse`.
        likelihoods: shape (person, trial, label), scaled so that each trial's largest is 1.
        data: for the mixture, which has only the labels in use.
        timed_out: 1 for a trial without a choice, shape (person, trial).
        may_be_threshold: as in `GroupLikelihoods`, in that shape.
        trials: each person's, in the order of the arrays.
        same_as: for each person and label, the others that the items of their session cannot tell from it.
    """

    labels: tuple[str, ...]
    is_in_use: Mask
    replaced: Mapping[str, str]
    imitated: Mapping[str, str]
    likelihoods: Array
    data: MixtureData
    timed_out: Array
    may_be_threshold: Array
    trials: Sequence[Sequence[PlacedTrial]]
    same_as: Sequence[Mapping[str, tuple[str, ...]]]


class _ScoredPerson(NamedTuple):
    """The likelihoods of one person's trials by label, with the labels of their own and those `in_use`."""

    by_label: Mapping[str, Array]
    labels: Sequence[str]
    in_use: LabelsInUse
    same_as: Mapping[str, tuple[str, ...]]
    may_be_threshold: Array


def gather_evidence(design: EffectsDesign, progress: Progress = iter) -> TrialEvidence:
    """Return each label's likelihood on each of the design's trials, with the design's matrices."""
    trials = _placed_trials(design)
    scored = dict(_score_people(design.people, trials, progress))
    possible = {label for person in scored.values() for label in person.labels}
    in_use = {label for person in scored.values() for label in person.in_use.labels}
    replaced = {label: by for person in scored.values() for label, by in person.in_use.replaced.items()}
    imitated = {label: by for person in scored.values() for label, by in person.in_use.imitated.items()}
    labels = tuple(
        label for label in verdict_words(design.people[0].task.user_strategies) if label in possible
    )

    shape = (len(design.people), max(map(len, trials)))
    likelihoods = np.ones((*shape, len(labels)))
    within = np.zeros((*shape, sum(map(column_count, design.personal_terms))))
    timed_out, may_be_threshold = np.zeros(shape), np.zeros(shape)
    for index, person in scored.items():
        own = trials[index]
        impossible = np.zeros(len(own))  # on the person's board
        likelihoods[index, : len(own)] = np.column_stack(
            [person.by_label.get(label, impossible) for label in labels]
        )
        within[index, : len(own)] = design.personal_matrix([placed.point for placed in own])
        timed_out[index, : len(own)] = [placed.trial.choice is None for placed in own]
        may_be_threshold[index, : len(own)] = person.may_be_threshold
    is_in_use = np.array([label in in_use for label in labels])
    data = MixtureData(_relative(likelihoods[..., is_in_use]), within, design.personal_means())
    same_as = [scored[index].same_as if index in scored else {} for index in range(len(design.people))]
    return TrialEvidence(
        labels,
        is_in_use,
        replaced,
        imitated,
        _relative(likelihoods),
        data,
        timed_out,
        may_be_threshold,
        trials,
        same_as,
    )


def _placed_trials(design: EffectsDesign) -> list[list[PlacedTrial]]:
    """Return each person's trials, design cell by design cell, and within those band by band."""
    factors = [variable.name for variable in design.variables if variable.is_factor]
    quantiles = np.arange(1, _COVARIATE_BANDS) / _COVARIATE_BANDS
    limits_by_covariate = {
        variable.name: _band_limits(design.covariate_values(variable), quantiles)
        for variable in design.variables
        if not variable.is_factor
    }
    by_person: list[dict[CellLevels, list[PlacedTrial]]] = [defaultdict(list) for _ in design.people]
    for group in design.trial_groups:
        cell = tuple((name, str(group.point[name])) for name in factors)
        bands = tuple(
            bisect(limits, float(group.point[name])) for name, limits in limits_by_covariate.items()
        )
        by_person[group.person_index][cell] += [
            PlacedTrial(cell, bands, group.point, trial) for trial in group.trials
        ]
    return [
        [placed for own in by_cell.values() for placed in sorted(own, key=lambda each: each.bands)]
        for by_cell in by_person
    ]


def _band_limits(values: Array, quantiles: Array) -> list[float]:
    """Return the lowest value of each band but the first. A covariate of two values has a band for each."""
    second_lowest = values[values > values.min()].min(initial=values.max())
    return list(np.quantile(values, quantiles).clip(min=second_lowest))


def _score_people(
    people: Sequence[Participant], trials: Sequence[Sequence[PlacedTrial]], progress: Progress
) -> Iterator[tuple[int, _ScoredPerson]]:
    """Yield the index and the likelihoods of each person who has trials in the design."""
    with_trials = [index for index, own in enumerate(trials) if own]
    run_length = _run_length(people, trials)
    part_count = min(math.ceil(sum(map(len, trials)) / _TRIALS_AT_ONCE), len(with_trials))
    shuffled = np.random.default_rng(0).permutation(with_trials)
    for part in np.array_split(shuffled, part_count):
        # Each part's large arrays are freed on return, before those of the next are made.
        yield from _score_part(people, trials, sorted(part.tolist()), run_length, progress).items()


def _score_part(
    people: Sequence[Participant],
    trials: Sequence[Sequence[PlacedTrial]],
    indexes: Sequence[int],
    run_length: float,
    progress: Progress,
) -> dict[int, _ScoredPerson]:
    """Return the likelihoods of the people with these indexes, who are scored together."""
    shown = progress([people[index] for index in indexes])
    on_boards = {
        index: list(_settings_by_board(person, trials[index], run_length, seed=index))
        for person, index in zip(shown, indexes, strict=True)
    }
    in_use, by_board, may_be_threshold = group_likelihoods(
        [one.settings for own in on_boards.values() for one in own]
    )
    upcoming = zip(by_board, may_be_threshold, strict=True)
    return {
        index: _joined_boards(own, [next(upcoming) for _ in own], in_use) for index, own in on_boards.items()
    }


class _BoardSettings(NamedTuple):
    """What is to be learned of a person on one board, with the indexes of its trials among all of theirs."""

    rows: list[int]
    settings: PersonalSettings


def _settings_by_board(
    person: Participant, trials: Sequence[PlacedTrial], run_length: float, seed: int
) -> Iterator[_BoardSettings]:
    """Yield a person's settings for each board. Its trials are compared only with what it allowed."""
    for on_board in person.split_by_board():
        rows = [
            row for row, placed in enumerate(trials) if person.task.for_trial(placed.trial) is on_board.task
        ]
        if rows:
            yield _BoardSettings(
                rows, _personal_settings(on_board, [trials[row] for row in rows], run_length, seed)
            )


def _joined_boards(
    boards: Sequence[_BoardSettings], scores: Sequence[tuple[Mapping[str, Array], Array]], in_use: LabelsInUse
) -> _ScoredPerson:
    """Return a person's likelihoods on all their boards. A label that a board cannot have gets 0 there.

    `scores` has each board's likelihoods by label, with its part of `may_be_threshold`.
    """
    trial_count = sum(len(board.rows) for board in boards)
    by_label: dict[str, Array] = defaultdict(lambda: np.zeros(trial_count))
    may_be_threshold = np.zeros(trial_count)
    for board, (on_board, probabilities) in zip(boards, scores, strict=True):
        may_be_threshold[board.rows] = probabilities
        for label, values in on_board.items():
            by_label[label][board.rows] = values
    states = [board.settings.states for board in boards]
    labels = [label for one in states for label in one.strategy_labels]
    most_discerning = max(states, key=lambda one: len(one.strategies))
    return _ScoredPerson(dict(by_label), labels, in_use, most_discerning.same_as, may_be_threshold)


def _run_length(people: Sequence[Participant], trials: Sequence[Sequence[PlacedTrial]]) -> float:
    """Return after how many trials the learning of a person's habits and weights starts again.

    That is the mean length of a session at the level where it is shortest, but at least `_SHORTEST_RUN`.
    """
    lengths_by_level = defaultdict(list)
    for person, own in zip(people, trials, strict=True):
        for level in {level for placed in own for level in placed.cell}:
            lengths_by_level[level].append(len(person.trials))
    return max(min(map(fmean, lengths_by_level.values()), default=math.inf), _SHORTEST_RUN)


def _personal_settings(
    person: Participant, trials: Sequence[PlacedTrial], run_length: float, seed: int
) -> PersonalSettings:
    """Return what is to be learned of a person. Their habits and weights come from all their trials."""
    states = state_likelihoods(person.task, person.trials, run_length, seed)
    row_by_trial = {id(trial): row for row, trial in enumerate(person.trials)}
    by_state = states.by_state[[row_by_trial[id(placed.trial)] for placed in trials]]
    trial_counts = Counter[tuple[Hashable, Hashable]]((placed.cell, placed.bands) for placed in trials)
    return PersonalSettings(states._replace(by_state=by_state), trial_counts)


def _relative(likelihoods: Array) -> Array:
    """Return the likelihoods scaled so that each trial's largest is 1."""
    return np.asarray((likelihoods / likelihoods.max(axis=-1, keepdims=True)).clip(min=_LEAST_LIKELIHOOD))
