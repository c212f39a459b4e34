"""The sentences on differences that the task could have made by itself. They claim no change in people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cuesearch_modeling.report.formatting import join_words
from cuesearch_modeling.report.prose.levels import at_value
from cuesearch_modeling.report.prose.summaries import TermSummary


def confound_sentences(summaries: Sequence[TermSummary]) -> Iterator[str]:
    """Yield the sentences on one term's confounded effects. Measures with the same confounds share one."""
    by_confounds: dict[tuple[str, ...], list[TermSummary]] = defaultdict(list)
    for summary in summaries:
        if confounds := dict.fromkeys(words for each in summary.estimates for words in each.confounds):
            by_confounds[tuple(confounds)].append(summary)
    for confounds_in_common, alike in by_confounds.items():
        [variable, *others] = alike[0].term
        names = join_words(alike[0].variable_names)
        causes = join_words(confounds_in_common)
        subjects = join_words([summary.outcome.subject for summary in alike])
        if variable.is_factor and not others:
            measures = join_words(
                [_with_means(summary, name_levels=summary is alike[0]) for summary in alike]
            )
            yield (
                f"These data cannot tell whether people changed in {measures}, because the levels of {names} "
                f"differ in {causes}, and that alone can make such a difference."
            )
        else:
            relation = f"the interaction of {names} in" if others else f"the slope of {names} in"
            yield (
                f"These data cannot tell whether {relation} {subjects} comes from people, because the trials "
                f"that it compares differ in {causes}, and that alone can make one."
            )


def _with_means(summary: TermSummary, *, name_levels: bool) -> str:
    """Return a measure with its means at the confounded levels, and last at the reference.

    `name_levels` is false where an earlier measure of the sentence has named the levels.
    """
    [factor] = summary.term
    confounded = [estimate.contrast.levels[0] for estimate in summary.estimates if estimate.confounds]
    levels = [level for level in [*confounded, factor.reference] if (level,) in summary.means]
    means = [summary.outcome.format_value(summary.means[level,].mean) for level in levels]
    if name_levels or len(factor.levels) > 2:
        means = [
            f"{mean} {at_value(factor, level, again=level != levels[0])}"
            for mean, level in zip(means, levels, strict=True)
        ]
    return f"{summary.outcome.subject} ({join_words(means)})" if means else summary.outcome.subject
