"""An effect in words that claim no more than the data do."""

import math
from collections.abc import Sequence
from enum import Enum

from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES
from cuesearch_modeling.report.parts import (
    collapse_number_runs,
    format_count,
    format_decimal,
    in_quotes,
    join_words,
)
from cuesearch_modeling.report.prose.outcomes import Unit
from cuesearch_modeling.report.prose.readings import ContrastSummary, TermSummary

ALPHA = 1 - (INTERVAL_QUANTILES[1] - INTERVAL_QUANTILES[0])


class EvidenceStrength(Enum):
    """`POSSIBLE`: the interval excludes 0. `CLEAR`: it would even if widened for all the comparisons made."""

    INCONCLUSIVE = 0
    POSSIBLE = 1
    CLEAR = 2


def evidence_strength(comparison: ContrastSummary, comparison_count: int) -> EvidenceStrength:
    effect = comparison.effect
    if effect is None or effect.low <= 0 <= effect.high:
        return EvidenceStrength.INCONCLUSIVE
    if math.isnan(effect.low) and comparison.p_value >= ALPHA:
        return EvidenceStrength.INCONCLUSIVE
    return (
        EvidenceStrength.CLEAR if comparison.p_value < ALPHA / comparison_count else EvidenceStrength.POSSIBLE
    )


def strongest_evidence(reading: TermSummary, comparison_count: int) -> EvidenceStrength:
    return max(
        (evidence_strength(each, comparison_count) for each in reading.contrasts), key=lambda each: each.value
    )


def effect_sentence(reading: TermSummary, comparison_count: int) -> str:
    """`among` is the number of comparisons of its kind in the report."""
    variable, subject = reading.term[0], reading.outcome.subject
    if all(each.effect is None for each in reading.contrasts):
        return f"These data say nothing about how {subject} goes with {_names(reading)}."
    if len(reading.term) > 1:
        words = _of_interaction(reading, comparison_count)
    elif not variable.levels:
        words = _of_covariate(reading, comparison_count)
    elif len(variable.levels) == 2:
        words = _of_two_levels(reading, comparison_count)
    else:
        words = _of_many_levels(reading, comparison_count)
    if reading.adjusted_for:
        words = f"adjusted for {join_words(reading.adjusted_for)}, {words}"
    if reading.unbalanced_factors:
        words += f" The levels of {join_words(reading.unbalanced_factors)} count alike, however many people each has."
    return words[0].upper() + words[1:]


def inconclusive_sentence(readings: Sequence[TermSummary]) -> str:
    """One sentence for the measures on which one term has no interval that excludes 0."""
    subjects = join_words([each.outcome.subject for each in readings], "or")
    what = "an interaction in" if len(readings[0].term) > 1 else "an effect on"
    return f"These data cannot tell whether there is {what} {subjects}."


def _names(reading: TermSummary) -> str:
    return join_words([each.name for each in reading.term])


def _at(variable: Variable, *levels: str) -> str:
    return f"{variable.name} {join_words(collapse_number_runs(list(map(in_quotes, levels))))}"


def _is_up(comparison: ContrastSummary) -> bool:
    return comparison.effect is not None and comparison.effect.mean > 0


def _claim(comparison: ContrastSummary, among: int) -> str:
    verb = "was" if evidence_strength(comparison, among) is EvidenceStrength.CLEAR else "may have been"
    return f"{verb} {'higher' if _is_up(comparison) else 'lower'}"


def _size(reading: TermSummary, comparison: ContrastSummary) -> str:
    """Such as "0.61 on the probit scale, 95% interval 0.40 to 0.82"."""
    effect, unit = comparison.effect, reading.outcome.unit
    assert effect is not None
    times, places = 1, 2
    words = " s" if unit is Unit.SECONDS else ""
    if reading.scale:
        words = f" on the {reading.scale} scale"
    elif unit is Unit.SHARE:
        times, places, words = 100, 1, " percentage points"
    # An end that would be rounded to 0 could not show on which side it lies.
    while places < 4 and any(0 < abs(times * end) < 0.5 / 10**places for end in (effect.low, effect.high)):
        places += 1
    mean, low, high = (
        format_decimal(times * each, places) for each in (effect.mean, effect.low, effect.high)
    )
    people = f", from {format_count(comparison.people, 'participant')}" if comparison.people else ""
    if math.isnan(effect.low):
        return f"{mean}{words}, with no spread among participants{people}"
    return f"{mean}{words}, {1 - ALPHA:.0%} interval {low} to {high}{people}"


def _numbers(reading: TermSummary, comparison: ContrastSummary) -> str:
    size = f"{'effect' if reading.scale else 'difference'} {_size(reading, comparison)}"
    one, other = (reading.means.get((at,)) for at in (*comparison.levels, reading.term[0].reference))
    if one is None or other is None:
        return f"{'higher' if _is_up(comparison) else 'lower'} by {_size(reading, comparison)}"
    whose = " for the median person" if reading.scale else ""
    if comparison.paired_means:
        people, one, other = comparison.paired_means
        whose = f" in the {format_count(people, 'participant')} with both"
    if reading.adjusted_for:
        whose, size = f"{whose} before that adjustment", f"adjusted {size}"
    return f"{reading.outcome.format_value(one.mean)} against {reading.outcome.format_value(other.mean)}{whose} ({size})"


def _of_two_levels(reading: TermSummary, among: int) -> str:
    [factor], [comparison], subject = reading.term, reading.contrasts, reading.outcome.subject
    levels = f"for {_at(factor, *comparison.levels)} than for {in_quotes(factor.reference)}"
    if evidence_strength(comparison, among) is EvidenceStrength.INCONCLUSIVE:
        words = f"these data cannot tell whether {subject} was higher or lower {levels}"
    else:
        words = f"{subject} {_claim(comparison, among)} {levels}"
    return f"{words}: {_numbers(reading, comparison)}."


def _of_many_levels(reading: TermSummary, among: int) -> str:
    """The numbers are those of the last level that is claimed, if any is. Those of the largest effect would
    overstate it.
    """
    [factor], subject = reading.term, reading.outcome.subject
    reference = _at(factor, factor.reference)
    claims: dict[str, list[str]] = {}
    unclear: list[str] = []
    for comparison in reading.contrasts:
        if evidence_strength(comparison, among) is EvidenceStrength.INCONCLUSIVE:
            unclear += comparison.levels
        else:
            claims.setdefault(_claim(comparison, among), []).extend(comparison.levels)
    if claims:
        ordered = sorted(claims, key=lambda claim: claim.startswith("may"))
        parts = [f"{claim} for {_at(factor, *claims[claim])}" for claim in ordered]
        words = f"compared with {reference}, {subject} {', and '.join(parts)}."
        words += f" For {_at(factor, *unclear)} these data cannot tell." if unclear else ""
    else:
        words = f"these data cannot tell whether {subject} differed between {reference} and any other."
    told = [each for each in reading.contrasts if each.effect]
    last = ([each for each in told if each.levels[0] not in unclear] or told)[-1]
    return f"{words} For {_at(factor, *last.levels)} it was {_numbers(reading, last)}."


def _of_covariate(reading: TermSummary, among: int) -> str:
    [covariate], [comparison], subject = reading.term, reading.contrasts, reading.outcome.subject
    size = f"for each standard deviation of {covariate.name} ({reading.sd:.3g}), {_size(reading, comparison)}"
    if evidence_strength(comparison, among) is EvidenceStrength.INCONCLUSIVE:
        return f"these data cannot tell whether {subject} rose or fell with {covariate.name}: {size}."
    return f"{subject} {_claim(comparison, among)} where {covariate.name} was higher: {size}."


def _of_interaction(reading: TermSummary, among: int) -> str:
    first, *others = reading.term
    effect, on = (
        f"the effect of {first.name} on {reading.outcome.subject}",
        join_words([v.name for v in others]),
    )
    if len(others) > 1:
        on += " together"
    words = {
        EvidenceStrength.CLEAR: f"{effect} depended on {on}",
        EvidenceStrength.POSSIBLE: f"{effect} may have depended on {on}",
        EvidenceStrength.INCONCLUSIVE: f"these data cannot tell whether {effect} depended on {on}",
    }[strongest_evidence(reading, among)]
    if len(reading.contrasts) == 1:
        return f"{words} (interaction {_size(reading, reading.contrasts[0])})."
    found = sum(
        evidence_strength(each, among) is not EvidenceStrength.INCONCLUSIVE for each in reading.contrasts
    )
    return f"{words}. The interval excludes 0 for {found} of the {len(reading.contrasts)} terms."
