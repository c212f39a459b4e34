"""Notes on whom and what one group's comparison of measures leaves out, and on what may bias it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cuesearch_modeling.effects.attrition import unequal_losses
from cuesearch_modeling.effects.design_notes import design_notes
from cuesearch_modeling.effects.estimates import MissingData
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison, contrasts_in_table_order
from cuesearch_modeling.effects.terms import term_name
from cuesearch_shared.errors import listed
from cuesearch_shared.notes import caution, explanation, omission


def comparison_notes(comparison: GroupComparison) -> Iterator[str]:
    """Yield the notes that belong beside one group's levels and effects."""
    if comparison.shares:
        yield from comparison.shares.notes
    yield from _notes_on_confounds(comparison)
    yield from design_notes(comparison.design)
    yield from _notes_on_timeouts(comparison)
    for losses in unequal_losses(comparison.design):
        yield omission(f"{losses} The effects on measures and strategies allow for that.")
    yield from _notes_on_items(comparison)
    people = comparison.design.people
    trial_counts = comparison.trial_counts
    incomplete_ids = [
        person.id for person, counts in zip(people, trial_counts, strict=True) if not counts.all()
    ]
    if incomplete_ids:
        yield omission(
            f"Not every level has a value for {listed(incomplete_ids)}. "
            "An effect leaves out whoever lacks a level that it needs."
        )
        yield caution(
            "The levels' means are of different people, so they can differ even if nobody changed. "
            "Compare levels by the effects, and not by the means."
        )
    yield from _notes_on_people_left_out(comparison, already_named=incomplete_ids)
    yield from _notes_on_missing_effects(comparison)
    if _has_empty_interval(comparison):
        yield explanation("An interval is empty where there are too few people, or all have the same value.")


def _notes_on_confounds(comparison: GroupComparison) -> Iterator[str]:
    """Yield a caution for each term that is confounded, with the measures that this concerns."""
    measures_by_cause: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for estimate in comparison.effects:
        if estimate.confounds:
            measures_by_cause[term_name(estimate.contrast.term), estimate.confound_list][estimate.outcome] = (
                None
            )
    for (term, confounds), measures in measures_by_cause.items():
        yield caution(
            f"The effect of {term} on {listed(measures)} is confounded with {confounds}, so "
            "it cannot tell whether people changed."
        )


def _notes_on_timeouts(comparison: GroupComparison) -> Iterator[str]:
    widened = [estimate for estimate in comparison.effects if MissingData.TIMEOUTS in estimate.allows_for]
    if widened:
        measures = dict.fromkeys(estimate.outcome for estimate in widened)
        yield explanation(
            f"The effects on {listed(measures)} allow for how the trials that timed out might have ended. "
            "The means are as observed."
        )
    for cap in sorted({estimate.cap for estimate in widened if estimate.cap}):
        yield explanation(
            f"An effect that is capped at {cap:g} s counts each timeout as {cap:g} s, and each longer time "
            "too. So it is not the difference between the means, which leave the timeouts out."
        )


def _notes_on_items(comparison: GroupComparison) -> Iterator[str]:
    design = comparison.design
    names = [variable.name for variable in design.variables if design.describes_items(variable)]
    if names:
        yield explanation(
            f"An effect of {listed(names)} compares items, which may differ in other ways too. "
            "Its interval generalises to other people, but not to other items."
        )


def _notes_on_people_left_out(comparison: GroupComparison, already_named: Sequence[str]) -> Iterator[str]:
    """Yield notes on the people whom an effect leaves out, though they have trials at every level."""
    design = comparison.design
    measures_by_ids: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for measure, scores in comparison.scores.items():
        has_gap = np.isnan(scores.coefficients).any(axis=1)  # for each person: a mean or a slope is missing
        with_gaps = itertools.compress(design.people, has_gap)
        ids = tuple(person.id for person in with_gaps if person.id not in already_named)
        if ids and not has_gap.all():  # what nobody has is named with the missing effects
            measures_by_ids[ids].append(measure)
    reason = "lack a value at some level"
    covariates = [variable.name for variable in design.within_variables if not variable.is_factor]
    if covariates:
        reason += f", or whose {listed(covariates)} does not vary enough"
    for ids, measures in measures_by_ids.items():
        yield omission(f"Effects on {listed(measures)} leave out those who {reason}: {listed(ids)}.")


def _notes_on_missing_effects(comparison: GroupComparison) -> Iterator[str]:
    """Yield notes that name each effect without an estimate, and any levels at which nobody has a value."""
    estimated = {(estimate.outcome, estimate.contrast) for estimate in comparison.effects}
    contrasts = contrasts_in_table_order(comparison.design)
    measures_by_gap: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for measure in comparison.scores:
        if names := tuple(each.name for each in contrasts if (measure, each) not in estimated):
            measures_by_gap[names, _empty_levels(comparison, measure)].append(measure)
    for (names, empty_levels), measures in measures_by_gap.items():
        reason = "nobody has all the values that it needs"
        if empty_levels:
            reason = f"nobody has a value at {listed(empty_levels)}"
        yield omission(f"There is no effect of {listed(names)} on {listed(measures)} to show: {reason}.")


def _empty_levels(comparison: GroupComparison, measure: str) -> tuple[str, ...]:
    """Return the names, such as "board[open]", of the levels at which nobody has a value of a measure."""
    filled = {pair for level in comparison.levels if level.outcome == measure for pair in level.point.items()}
    return tuple(
        f"{factor.name}[{level}]"
        for factor in comparison.design.variables
        for level in factor.levels
        if (factor.name, level) not in filled
    )


def _has_empty_interval(comparison: GroupComparison) -> bool:
    if any(level.value is None or math.isnan(level.value.low) for level in comparison.levels):
        return True
    return not all(estimate.has_interval for estimate in comparison.effects)
