"""An effect in words that claim no more than the data do.

`comparison_count` is everywhere the number of comparisons of the same kind that the report makes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum

from cuesearch_modeling.effects.estimates import EffectEstimate, MissingData
from cuesearch_modeling.effects.t_tests import ALPHA
from cuesearch_modeling.report.formatting import (
    capitalized,
    format_count,
    format_decimal,
    join_words,
)
from cuesearch_modeling.report.prose.levels import at_levels, at_value, name_levels
from cuesearch_modeling.report.prose.outcomes import Unit
from cuesearch_modeling.report.prose.summaries import TermSummary
from cuesearch_modeling.results.bounded_estimate import UNANSWERED_TRIALS, is_range, quote
from cuesearch_shared.wire.classification import ParameterEstimate

_MAX_DECIMALS = 4


class EvidenceStrength(IntEnum):
    """How firmly an effect may be stated."""

    INCONCLUSIVE = 0
    POSSIBLE = 1  # the interval excludes 0
    CLEAR = 2  # it would exclude 0 even if it were widened for all comparisons (Bonferroni)


def evidence_strength(estimate: EffectEstimate, comparison_count: int) -> EvidenceStrength:
    """Return how firmly one estimate may be stated. Without an interval, its p value alone decides."""
    effect = estimate.effect
    if effect is None or estimate.confounds or effect.low <= 0 <= effect.high:
        return EvidenceStrength.INCONCLUSIVE
    if not estimate.has_interval and estimate.p_value >= ALPHA:
        return EvidenceStrength.INCONCLUSIVE
    if estimate.p_value < ALPHA / comparison_count:
        return EvidenceStrength.CLEAR
    return EvidenceStrength.POSSIBLE


def strongest_evidence(summary: TermSummary, comparison_count: int) -> EvidenceStrength:
    """Return the strength of the firmest of a term's estimates."""
    return max(evidence_strength(estimate, comparison_count) for estimate in summary.pairwise_estimates)


def count_comparisons(summaries: Sequence[TermSummary]) -> int:
    """Return the number of contrasts that can be tested, and are not confounded.

    There is no test where everybody's difference is 0.
    """
    estimates = [estimate for summary in summaries for estimate in summary.pairwise_estimates]
    return sum(
        estimate.effect is not None and (estimate.has_interval or estimate.effect.mean != 0)
        for estimate in estimates
        if not estimate.confounds
    )


def term_sentences(
    summaries: Sequence[TermSummary], others: Sequence[TermSummary], comparison_count: int
) -> Iterator[str]:
    """Yield the sentences on one term in one group. Its inconclusive measures share one for each reason.

    `others` are all summaries of the same analysis, among which are the term's interactions. Confounded
    estimates are no findings, and are left to `confound_sentences`.
    """
    comparison_count = max(comparison_count, 1)
    constant = []
    inconclusive: dict[tuple[MissingData, ...], list[TermSummary]] = defaultdict(list)
    for summary in filter(None, map(TermSummary.unconfounded, summaries)):
        strength = strongest_evidence(summary, comparison_count)
        moderators = _moderators(summary, others, comparison_count)
        if strength is EvidenceStrength.INCONCLUSIVE and not summary.is_from_model and not moderators:
            if summary.constant is None:
                inconclusive[_explanations(summary.pairwise_estimates)].append(summary)
            else:
                constant.append(
                    f"{summary.outcome.subject} was {summary.outcome.format_value(summary.constant)}"
                )
            continue
        words = effect_sentence(summary, comparison_count)
        if moderators:
            # An average effect misleads where the effect differs.
            words += f" That is an average over {join_words(moderators)}, on which it depends."
        yield words
    if constant:
        yield f"For everybody, and throughout, {join_words(constant)}."
    for explanations, alike in inconclusive.items():
        yield _inconclusive_sentence(alike, explanations)


def _moderators(summary: TermSummary, others: Sequence[TermSummary], comparison_count: int) -> list[str]:
    """Return the names of the variables on which a term's effect clearly depends."""
    names = []
    for other in others:
        is_same_outcome = other.group == summary.group and other.outcome == summary.outcome
        is_interaction_with_term = set(other.term) > set(summary.term)
        if not (is_same_outcome and is_interaction_with_term):
            continue
        if strongest_evidence(other, comparison_count) is EvidenceStrength.CLEAR:
            names += [name for name in other.variable_names if name not in summary.variable_names]
    corrected_alpha = ALPHA / comparison_count
    names += [name for name, p_value in summary.interaction_p_values.items() if p_value < corrected_alpha]
    return list(dict.fromkeys(names))


def on_ranges(estimates: Iterable[ParameterEstimate]) -> str:
    """Return a space and a sentence that explains the ranges among these estimates, or "" if none is one."""
    words = f" Ranges cover what people might have done on {UNANSWERED_TRIALS}."
    return words if any(map(is_range, estimates)) else ""


def effect_sentence(summary: TermSummary, comparison_count: int) -> str:
    """Return the words for one term's effect on one outcome, with its numbers."""
    if all(estimate.effect is None for estimate in summary.pairwise_estimates):
        names = join_words(summary.variable_names)
        return f"These data say nothing about how {summary.outcome.subject} goes with {names}."
    variable = summary.term[0]
    if len(summary.term) > 1:
        words = _describe_interaction(summary, comparison_count)
    elif not variable.is_factor:
        words = _describe_slope(summary, comparison_count)
    elif len(variable.levels) == 2:
        words = _describe_two_levels(summary, comparison_count)
    else:
        words = _describe_many_levels(_from_firmest_reference(summary, comparison_count), comparison_count)
    if summary.adjusted_for:
        words = f"adjusted for {join_words(summary.adjusted_for)}, {words}"
    if summary.unbalanced_factors:
        factors = join_words(summary.unbalanced_factors)
        words += f" The levels of {factors} count alike, however many people each has."
    effects = [estimate.effect for estimate in summary.estimates if estimate.effect]
    words += on_ranges([*effects, *summary.means.values()])
    return capitalized(words)


def _explanations(estimates: Sequence[EffectEstimate]) -> tuple[MissingData, ...]:
    """Return what could explain any of these effects, which the data would otherwise show."""
    return tuple(each for each in MissingData if any(each is estimate.explained_by for estimate in estimates))


def _inconclusive_sentence(summaries: Sequence[TermSummary], explanations: Sequence[MissingData]) -> str:
    """Return one sentence for several measures on which one term has no interval that excludes 0."""
    subjects = join_words([summary.outcome.subject for summary in summaries], "or")
    names = join_words(summaries[0].variable_names)
    relation = f"an interaction of {names} in" if len(summaries[0].term) > 1 else f"an effect of {names} on"
    words = f"These data cannot tell whether there is {relation} {subjects}"
    if explanations:
        causes = join_words([missing.value for missing in explanations], "or")
        words += f", because {causes} could have produced what was observed"
    return f"{words}."


def _describe_two_levels(summary: TermSummary, comparison_count: int) -> str:
    [factor] = summary.term
    [estimate] = summary.estimates
    subject = summary.outcome.subject
    at_reference = at_value(factor, factor.reference, again=True)
    levels = f"{at_levels(factor.name, estimate.contrast.levels)} than {at_reference}"
    numbers = _means_and_size(summary, estimate)
    if _is_inconclusive(estimate, comparison_count):
        return f"these data cannot tell whether {subject} was higher or lower {levels}: {numbers}."
    return f"{subject} {_claim(estimate, comparison_count)} {levels}: {numbers}."


def _from_firmest_reference(summary: TermSummary, comparison_count: int) -> TermSummary:
    """Return a factor's summary with the estimates against the first level that has the firmest claim.

    That is the reference, unless two other levels differ more clearly than any does from it.
    """
    with_values = [estimate for estimate in summary.pairwise_estimates if estimate.effect]
    firmest = max(with_values, key=lambda each: evidence_strength(each, comparison_count))
    references = firmest.contrast.references
    estimates = [each for each in summary.pairwise_estimates if each.contrast.references == references]
    return replace(summary, estimates=estimates, other_pairs=())


def _describe_many_levels(summary: TermSummary, comparison_count: int) -> str:
    """Return the claims on all levels of a factor, followed by the numbers for one of them.

    The numbers are those of the last level with the firmest claim or, with no claim, of the last that has an
    estimate. The level is not picked by size, since the largest effect would be overstated.
    """
    [factor] = summary.term
    subject = summary.outcome.subject
    reference = name_levels(factor.name, summary.estimates[0].contrast.references)
    claimed: list[EffectEstimate] = []
    levels_by_claim: dict[str, list[str]] = defaultdict(list)
    inconclusive_levels: list[str] = []
    for estimate in summary.estimates:
        if _is_inconclusive(estimate, comparison_count):
            inconclusive_levels += estimate.contrast.levels
        else:
            claimed.append(estimate)
            levels_by_claim[_claim(estimate, comparison_count)] += estimate.contrast.levels

    if claimed:
        firm_first = sorted(levels_by_claim, key=lambda claim: claim.startswith("may"))
        clauses = [f"{claim} for {name_levels(factor.name, levels_by_claim[claim])}" for claim in firm_first]
        words = f"compared with {reference}, {subject} {', and '.join(clauses)}."
        if inconclusive_levels:
            words += f" For {name_levels(factor.name, inconclusive_levels)} these data cannot tell."
        example = max(reversed(claimed), key=lambda each: evidence_strength(each, comparison_count))
    else:
        words = f"these data cannot tell whether {subject} differed between {reference} and any other."
        with_values = [estimate for estimate in summary.estimates if estimate.effect]
        example = with_values[-1]
    level = name_levels(factor.name, example.contrast.levels)
    return f"{words} For {level} it was {_means_and_size(summary, example)}."


def _describe_slope(summary: TermSummary, comparison_count: int) -> str:
    [name] = summary.variable_names
    [estimate] = summary.estimates
    subject = summary.outcome.subject
    size = f"for each standard deviation of {name} ({summary.sd:.3g}), {_size(summary, estimate)}"
    if _is_inconclusive(estimate, comparison_count):
        return f"these data cannot tell whether {subject} rose or fell with {name}: {size}."
    return f"{subject} {_claim(estimate, comparison_count)} where {name} was higher: {size}."


def _describe_interaction(summary: TermSummary, comparison_count: int) -> str:
    first_name, *other_names = summary.variable_names
    effect = f"the effect of {first_name} on {summary.outcome.subject}"
    moderators = join_words(other_names)
    if len(other_names) > 1:
        moderators += " together"
    words_by_strength = {
        EvidenceStrength.CLEAR: f"{effect} depended on {moderators}",
        EvidenceStrength.POSSIBLE: f"{effect} may have depended on {moderators}",
        EvidenceStrength.INCONCLUSIVE: f"these data cannot tell whether {effect} depended on {moderators}",
    }
    words = words_by_strength[strongest_evidence(summary, comparison_count)]
    estimates = summary.pairwise_estimates
    if len(estimates) == 1:
        return f"{words} (interaction {_size(summary, estimates[0])})."
    excluding_zero = sum(not _is_inconclusive(estimate, comparison_count) for estimate in estimates)
    return f"{words}. The interval excludes 0 for {excluding_zero} of the {len(estimates)} terms."


def _is_inconclusive(estimate: EffectEstimate, comparison_count: int) -> bool:
    return evidence_strength(estimate, comparison_count) is EvidenceStrength.INCONCLUSIVE


def _direction(estimate: EffectEstimate) -> str:
    return "higher" if estimate.effect is not None and estimate.effect.mean > 0 else "lower"


def _claim(estimate: EffectEstimate, comparison_count: int) -> str:
    """Return words such as "was higher" or "may have been lower"."""
    is_clear = evidence_strength(estimate, comparison_count) is EvidenceStrength.CLEAR
    verb = "was" if is_clear else "may have been"
    return f"{verb} {_direction(estimate)}"


def _means_and_size(summary: TermSummary, estimate: EffectEstimate) -> str:
    """Return words such as "4.20 s against 3.00 s (difference 1.20 s, 95% interval 1.00 to 1.40)"."""
    size = _size(summary, estimate)
    at_level = summary.means.get(estimate.contrast.levels)
    at_reference = summary.means.get(estimate.contrast.references)
    if at_level is None or at_reference is None:
        return f"{_direction(estimate)} by {size}"
    size_name = "effect" if summary.is_from_model else "difference"
    qualifier = " for the median person" if summary.is_from_model else ""
    if paired := summary.paired_means.get(estimate.contrast):
        at_level, at_reference = paired.at_level, paired.at_reference
        qualifier = f" in the {format_count(paired.people, 'participant')} with both"
    if estimate.cap:
        qualifier += " on finished trials"
    if summary.adjusted_for:
        qualifier += " before that adjustment"
        size_name = f"adjusted {size_name}"
    level_mean = quote(at_level, summary.outcome.format_value)
    reference_mean = quote(at_reference, summary.outcome.format_value)
    return f"{level_mean} against {reference_mean}{qualifier} ({size_name} {size})"


def _size(summary: TermSummary, estimate: EffectEstimate) -> str:
    """Return words such as "0.61 on the probit scale, 95% interval 0.40 to 0.82"."""
    effect = estimate.effect
    assert effect is not None
    multiplier, decimals, unit = 1, summary.outcome.decimals, ""
    if summary.is_from_model:
        unit = f" on the {summary.scale} scale"
    elif summary.outcome.unit is Unit.SHARE:
        multiplier, decimals, unit = 100, 1, " percentage points"
    elif summary.outcome.unit is Unit.SECONDS:
        unit = " s"
    low, high = multiplier * effect.low, multiplier * effect.high
    # Add decimals while an end of the interval would be rounded to 0, and so not show on which side it lies.
    while decimals < _MAX_DECIMALS and any(0 < abs(end) < 0.5 / 10**decimals for end in (low, high)):
        decimals += 1

    words = quote(effect, lambda value: format_decimal(multiplier * value, decimals)) + unit
    if estimate.cap:
        words += f" with all times capped at the deadline of {estimate.cap:g} s"
    if estimate.has_interval:
        words += (
            f", {1 - ALPHA:.0%} interval {format_decimal(low, decimals)} to {format_decimal(high, decimals)}"
        )
    else:
        words += ", with no spread among participants"
    # A cap has said how timeouts are allowed for.
    allowed = [
        each.value for each in estimate.allows_for if not (estimate.cap and each is MissingData.TIMEOUTS)
    ]
    if allowed:
        words += f", allowing for {join_words(allowed)}"
    if people := summary.reduced_samples.get(estimate.contrast):
        words += f", from {format_count(people, 'participant')}"
    return words
