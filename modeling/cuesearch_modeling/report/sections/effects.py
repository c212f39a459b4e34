"""The sections with a figure and sentences for each effect: on what people did, and on a named model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cuesearch_modeling.report.analyses import AnalysisResult
from cuesearch_modeling.report.formatting import format_count, join_words
from cuesearch_modeling.report.parts import Figure, Finding, Heading, ReportPart
from cuesearch_modeling.report.prose.confounds import confound_sentences
from cuesearch_modeling.report.prose.sentences import count_comparisons, term_sentences
from cuesearch_modeling.report.prose.summaries import TermSummary
from cuesearch_modeling.report.sections.effect_plots import draw_term, figure_note


def measures_section(
    analyses: Sequence[AnalysisResult], figure_numbers: Iterator[int]
) -> Iterator[ReportPart]:
    """Yield each term's sentences and figure on search, times and accuracy, and then how to read them."""
    yield from _effects([(analysis, analysis.measure_summaries) for analysis in analyses], figure_numbers)


def model_section(
    model: str, analyses: Sequence[AnalysisResult], figure_numbers: Iterator[int]
) -> Iterator[ReportPart]:
    """Yield the effects on the rates of the model that the researcher named, or why there are none."""
    yield from dict.fromkeys(part for analysis in analyses for part in analysis.model_left_out)
    if any(analysis.model_summaries for analysis in analyses):
        yield (
            f"The model {model} divides every trial among its own few strategies, whatever else people did, "
            "and its parameters are those of the median person. So they differ from the shares at the top of "
            "this report. They count trials, and do not say that anybody mixed strategies."
        )
    yield from _effects([(analysis, analysis.model_summaries) for analysis in analyses], figure_numbers)


def _effects(
    results: Sequence[tuple[AnalysisResult, Sequence[TermSummary]]], figure_numbers: Iterator[int]
) -> Iterator[ReportPart]:
    """Yield a heading, sentences and a figure for each term of each analysis's summaries."""
    everything = [summary for _, summaries in results for summary in summaries]
    comparison_count = count_comparisons(everything)
    is_one_group = len({summary.group for summary in everything}) == 1
    for analysis, summaries in results:
        by_term = defaultdict(list)
        for summary in summaries:
            by_term[summary.variable_names].append(summary)
        for names, term_summaries in by_term.items():
            title = f"{'Interaction' if len(names) > 1 else 'Effect'} of {join_words(names)}"
            yield Heading(title)
            for group in dict.fromkeys(summary.group for summary in term_summaries):
                of_group = [summary for summary in term_summaries if summary.group == group]
                for words in term_sentences(of_group, summaries, comparison_count):
                    yield Finding("" if is_one_group else group, words)
                for words in confound_sentences(of_group):
                    yield words if is_one_group or not group else f"{group}: {words}"
            if draw := draw_term(term_summaries):
                note = figure_note(term_summaries, analysis.plan)
                yield Figure(f"effect-{next(figure_numbers)}", title, draw, note)
    if comparison_count:
        yield (
            f"This section makes {format_count(comparison_count, 'comparison')}. An effect is stated only "
            "where its interval would still exclude 0 if it were widened for all of them. “May” means that "
            "only the plain 95% interval excludes 0, which one in twenty does by chance. “Cannot tell” is no "
            "evidence that there is no effect."
        )
