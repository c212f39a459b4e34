"""Notes on whom and what one group's comparison of measures leaves out, and on what may bias it."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cuesearch_modeling.data.quality_checks import timeout_warnings
from cuesearch_modeling.effects.on_measures.coding import CellMeansCoding
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison
from cuesearch_modeling.effects.terms import column_count
from cuesearch_modeling.effects.trial_measures import USED_PREFIX
from cuesearch_shared.errors import listed
from cuesearch_shared.strategies.cue_arrays import Array

SHARES_TIMEOUT_CAUTION = "Without a choice, a trial cannot tell apart the strategies that search alike."
_MAX_TRIAL_RATIO = 1.25  # of two levels' numbers of trials; above it, the `used_` shares get a caution


def comparison_notes(comparison: GroupComparison) -> Iterator[str]:
    """Yield the notes that belong beside one group's levels and effects."""
    if not comparison.scores:
        return
    people = comparison.design.people
    # Shape (person, design cell): the most trials that any measure has there.
    trial_counts = np.stack([scores.trial_counts for scores in comparison.scores.values()]).max(axis=0)
    incomplete_ids = [
        person.id for person, counts in zip(people, trial_counts, strict=True) if not counts.all()
    ]
    if incomplete_ids:
        yield (
            f"Not every level has a value for {listed(incomplete_ids)}. "
            "An effect leaves out whoever lacks a level that it needs."
        )
    yield from _notes_on_people_left_out(comparison, already_named=incomplete_ids)
    yield from _notes_on_missing_effects(comparison)
    if any(measure.startswith(USED_PREFIX) for measure in comparison.scores):
        yield from _notes_on_uneven_levels(comparison, trial_counts)
        yield from timeout_warnings(people, SHARES_TIMEOUT_CAUTION)
    if _has_empty_interval(comparison):
        yield "An interval is empty where there are too few people, or where all have the same value."


def _notes_on_people_left_out(comparison: GroupComparison, already_named: Sequence[str]) -> Iterator[str]:
    """Yield notes on the people whom an effect leaves out, though they have trials at every level."""
    design = comparison.design
    measures_by_ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for measure, scores in comparison.scores.items():
        has_gap = np.isnan(scores.coefficients).any(axis=1)  # for each person: a mean or a slope is missing
        with_gaps = itertools.compress(design.people, has_gap)
        ids = tuple(person.id for person in with_gaps if person.id not in already_named)
        if ids:
            measures_by_ids[ids].append(measure)
    reason = "lack a value at some level"
    covariates = [variable.name for variable in design.within_variables if not variable.is_factor]
    if covariates:
        reason += f", or whose {listed(covariates)} does not vary enough"
    for ids, measures in measures_by_ids.items():
        yield f"Effects on {listed(measures)} leave out those who {reason}: {listed(ids)}."


def _notes_on_missing_effects(comparison: GroupComparison) -> Iterator[str]:
    contrast_count = sum(map(column_count, comparison.design.terms))
    estimate_counts = Counter(estimate.outcome for estimate in comparison.effects)
    measures = [measure for measure in comparison.scores if estimate_counts[measure] < contrast_count]
    if measures:
        yield f"Some effects on {listed(measures)} cannot be told: nobody has a value at all of their levels."


def _notes_on_uneven_levels(comparison: GroupComparison, trial_counts: Array) -> Iterator[str]:
    """Yield a caution if people have many more trials in one design cell than in another.

    `trial_counts` has shape (person, design cell within people). A design cell's mean count is over the
    people who have a trial in it.
    """
    design = comparison.design
    between = CellMeansCoding.from_variables(design.between_variables)
    mean_counts = []
    for is_member in between.indicators(design.person_points()).T == 1:  # of each design cell between people
        member_counts = trial_counts[is_member]
        mean_counts += [counts[counts > 0].mean() for counts in member_counts.T if counts.any()]
    fewest, most = min(mean_counts), max(mean_counts)
    if most > _MAX_TRIAL_RATIO * fewest:
        yield (
            f"The levels have from {fewest:.0f} to {most:.0f} trials a person. Fewer trials leave a "
            f"{USED_PREFIX} share nearer its prior, which alone can make a difference."
        )


def _has_empty_interval(comparison: GroupComparison) -> bool:
    if any(level.value is None or math.isnan(level.value.low) for level in comparison.levels):
        return True
    return not all(estimate.has_interval for estimate in comparison.effects)
