"""The section that answers the study's question: a figure and sentences for each effect."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.quality_checks import timeout_warnings
from cuesearch_modeling.report.analyses import DESIGN_EFFECTS_TITLE, AnalysisResult
from cuesearch_modeling.report.classified_people import ClassificationByPerson
from cuesearch_modeling.report.formatting import format_count, in_quotes, join_words
from cuesearch_modeling.report.parts import Figure, Finding, Heading, LeftOut, ReportPart
from cuesearch_modeling.report.prose.sentences import (
    ALPHA,
    EvidenceStrength,
    effect_sentence,
    inconclusive_sentence,
    strongest_evidence,
)
from cuesearch_modeling.report.prose.summaries import TermSummary
from cuesearch_modeling.report.question import any_forced_stopping, default_model
from cuesearch_modeling.report.sections.effect_plots import draw_term, figure_note
from cuesearch_modeling.results.fits import CHOICES_UNDER_A_DEADLINE
from cuesearch_shared.strategies.built_in import STRATEGIES

# A model of two strategies gets a caution if the classification finds others on this share of the trials.
_OTHER_STRATEGIES_CAUTION_SHARE = 1 / 3
_NO_QUESTION_REASON = (
    "These data have one condition and no declared factor. Name what varied with --within, --between, "
    "--covariate or --formula; --blocks-of N --within block shows a change over time."
)


@dataclass(frozen=True)
class ComparisonCounts:
    """How many comparisons the report puts into words: of the model's parameters, and of measures."""

    parameters: int
    measures: int

    @classmethod
    def from_results(cls, analyses: Sequence[AnalysisResult]) -> "ComparisonCounts":
        """Count the contrasts that have an estimate."""
        model_count = measure_count = 0
        for analysis in analyses:
            for summary in analysis.summaries:
                count = sum(estimate.effect is not None for estimate in summary.estimates)
                if summary.is_from_model:
                    model_count += count
                else:
                    measure_count += count
        return cls(model_count, measure_count)

    def count_for(self, summary: TermSummary) -> int:
        """Return the number of comparisons of the summary's kind, for which its claims are corrected."""
        return max(self.parameters if summary.is_from_model else self.measures, 1)

    def __str__(self) -> str:
        count_by_kind = {"of the model's rates": self.parameters, "of what people did": self.measures}
        return join_words(
            [f"{format_count(count, 'comparison')} {kind}" for kind, count in count_by_kind.items() if count]
        )


def effects_section(
    analyses: Sequence[AnalysisResult],
    not_planned: Sequence[LeftOut],
    classifications: ClassificationByPerson,
) -> Iterator[ReportPart]:
    """Yield what is left out, then each term's sentences and figure, and then how to read them."""
    yield from not_planned
    if not analyses and not any(part.what == DESIGN_EFFECTS_TITLE for part in not_planned):
        yield LeftOut("Effects", _NO_QUESTION_REASON)
    yield from dict.fromkeys(part for analysis in analyses for part in analysis.left_out)

    counts = ComparisonCounts.from_results(analyses)
    figure_numbers = itertools.count(1)
    for analysis in analyses:
        summaries_by_term = defaultdict(list)
        for summary in analysis.summaries:
            summaries_by_term[summary.variable_names].append(summary)
        for summaries in summaries_by_term.values():
            yield from _term_parts(summaries, analysis, counts, figure_numbers)

    for model, people in _people_by_model(analyses).items():
        yield " ".join(_model_cautions(model, people, classifications))
    if counts.parameters or counts.measures:
        yield (
            f"This section makes {counts}. An effect is stated only where its interval would still exclude "
            "0 if it were widened for all the comparisons of its kind. “May” means that only the plain 95% "
            "interval excludes 0, which one in twenty does by chance. “Cannot tell” is no evidence that "
            "there is no effect."
        )


def _term_parts(
    summaries: Sequence[TermSummary],
    analysis: AnalysisResult,
    counts: ComparisonCounts,
    figure_numbers: Iterator[int],
) -> Iterator[ReportPart]:
    """Yield one term's heading, findings and figure.

    The model's findings stand above the figure, and the others below it. Without a model all stand above.
    """
    names = summaries[0].variable_names
    title = f"{'Interaction' if len(names) > 1 else 'Effect'} of {join_words(names)}"
    findings = list(_findings(summaries, analysis, counts))
    above = [finding for finding in findings if finding.leads]
    below = [finding for finding in findings if not finding.leads]
    if not above:
        above, below = below, []
    yield Heading(title)
    yield from above
    drawing = draw_term(summaries)
    if drawing is not None:
        yield Figure(f"effect-{next(figure_numbers)}", title, drawing, figure_note(summaries, analysis.plan))
    yield from below


def _findings(
    summaries: Sequence[TermSummary], analysis: AnalysisResult, counts: ComparisonCounts
) -> Iterator[Finding]:
    """Yield one term's sentences, group by group. A group's inconclusive measures share one sentence."""
    for group, design in analysis.plan.designs.items():
        group_label = _group_label(group, design.people)
        inconclusive = []
        for summary in summaries:
            if summary.group != group:
                continue
            comparison_count = counts.count_for(summary)
            strength = strongest_evidence(summary, comparison_count)
            if strength is EvidenceStrength.INCONCLUSIVE and not summary.is_from_model:
                inconclusive.append(summary)
                continue
            words = effect_sentence(summary, comparison_count)
            if moderators := _moderators(summary, analysis, counts):
                # An average effect misleads where the effect differs.
                words += f" That is an average over {join_words(moderators)}, on which it depends."
            yield Finding(group_label, words, leads=summary.is_from_model)
        if inconclusive:
            yield Finding(group_label, inconclusive_sentence(inconclusive))


def _group_label(group: str, people: Sequence[Participant]) -> str:
    """Return a group's name without the "all" that stands for everybody.

    So "all" becomes "", and "all (simulated)" becomes "simulated".
    """
    if all(person.condition == "all" for person in people):  # then it is the researcher's own word
        return group
    return re.sub(r"^all( \((.*)\))?$", r"\2", group)


def _moderators(summary: TermSummary, analysis: AnalysisResult, counts: ComparisonCounts) -> list[str]:
    """Return the names of the variables on which a term's effect clearly depends."""
    names = []
    for other in analysis.summaries:
        is_same_outcome = other.group == summary.group and other.outcome == summary.outcome
        is_interaction_with_term = set(other.term) > set(summary.term)
        if not (is_same_outcome and is_interaction_with_term):
            continue
        if strongest_evidence(other, counts.count_for(other)) is EvidenceStrength.CLEAR:
            names += [name for name in other.variable_names if name not in summary.variable_names]
    corrected_alpha = ALPHA / counts.count_for(summary)
    names += [name for name, p_value in summary.interaction_p_values.items() if p_value < corrected_alpha]
    return list(dict.fromkeys(names))


def _people_by_model(analyses: Sequence[AnalysisResult]) -> dict[str, list[Participant]]:
    """Return, for each model that has a result, the people of the analyses that use it, without repeats."""
    by_model: dict[str, list[Participant]] = defaultdict(list)
    for analysis in analyses:
        if any(summary.is_from_model for summary in analysis.summaries):
            for design in analysis.plan.designs.values():
                by_model[analysis.plan.model] += design.people
    return {model: list(dict.fromkeys(people)) for model, people in by_model.items()}


def _model_cautions(
    model: str, people: Sequence[Participant], classifications: ClassificationByPerson
) -> Iterator[str]:
    """Yield sentences on what the model's shares mean for these people, and where they may mislead."""
    protocols = list(dict.fromkeys(map(protocol_name, people)))
    has_other_protocols = any(protocol_name(person) not in protocols for person in classifications)
    where = f" in {join_words([in_quotes(name) for name in protocols])}" if has_other_protocols else ""
    yield (
        f"The model is {model}{where}. Its shares count trials: they include those who switched, and "
        "do not say that anybody mixed strategies."
    )
    goes_by_choices = ":" not in model  # a model of clicks has a name such as stop:mixed
    if goes_by_choices:
        yield from timeout_warnings(people, CHOICES_UNDER_A_DEADLINE)

    is_default = model in (
        default_model(clicks=True, forced=False),
        default_model(clicks=False, forced=False),
    )
    if is_default and not any_forced_stopping(people):
        other_share = _share_of_other_strategies(people, classifications)
        if other_share >= _OTHER_STRATEGIES_CAUTION_SHARE:
            yield (
                "It knows only one reason and all cues, while the classification finds something else on "
                f"{other_share:.0%} of the trials. So read its share together with what people did."
            )


def _share_of_other_strategies(
    people: Sequence[Participant], classifications: ClassificationByPerson
) -> float:
    """Return the mean share of trials on which people decided neither by one reason nor by all cues."""
    # "One reason" and "all cues" are the only families among the built-in strategies.
    labels = [strategy.label for strategy in STRATEGIES.values() if strategy.family]
    shares = [sum(classifications[person].used.get(label, 0.0) for label in labels) for person in people]
    return 1 - fmean(shares)
