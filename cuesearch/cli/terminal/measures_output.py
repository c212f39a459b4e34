"""What `measures` prints: its tables, cut down to what reads well in a terminal, and its conclusion."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from cuesearch.cli.terminal.readable import with_levels
from cuesearch_modeling.effects.on_measures.analysis import MeasureAnalysis
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison
from cuesearch_modeling.effects.on_measures.tables import effect_remark
from cuesearch_modeling.effects.on_shares.analysis import ShareAnalysis
from cuesearch_modeling.report.prose.confounds import confound_sentences
from cuesearch_modeling.report.prose.outcomes import named_measure_outcome
from cuesearch_modeling.report.prose.sentences import count_comparisons, term_sentences
from cuesearch_modeling.report.prose.share_findings import Conclusion, find_shares, overall_shares
from cuesearch_modeling.report.prose.share_sentences import (
    describe_stand_ins,
    finding_paragraph,
    headline_sentences,
    subject_for,
    usage_sentence,
)
from cuesearch_modeling.report.prose.strategy_names import StrategyNames
from cuesearch_modeling.report.prose.summaries import TermSummary, summarize_measures
from cuesearch_modeling.results.bounded_estimate import estimate_in_row, quote
from cuesearch_modeling.results.frames import without_level_columns
from cuesearch_shared.wire.classification import ParameterEstimate


def readable_measures(frame: pd.DataFrame, hidden: Collection[str]) -> pd.DataFrame:
    """Return a frame of `measures` with each estimate and its interval in one column.

    It has no rows for the measures named in `hidden`.
    """
    short = without_level_columns(frame).drop(columns=["t", "df"], errors="ignore")
    short = short[~short["measure"].isin(hidden)].reset_index(drop=True)
    if set(short["group"]) == {"all"}:
        short = short.drop(columns="group")
    for name in [name for name in ("mean", "effect") if name in short]:
        entries = [_estimate_with_interval(estimate_in_row(row, name)) for row in short.to_dict("records")]
        ends = [f"{name}_{end}" for end in ("low", "high", "least", "most")]
        short = short.drop(columns=ends, errors="ignore").assign(**{name: entries})
    if "p" in short:
        short["p"] = ["" if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in short["p"]]
    if "term" in short:
        short["remark"] = list(map(effect_remark, short.pop("capped_at"), short.pop("confounded_with")))
        short = short.drop(columns=[name for name in ("minus", "remark") if not short[name].fillna("").any()])
    first = [name for name in ("group", "measure", "term", "minus") if name in short]
    short = short[[*first, *short.columns.drop(first)]]
    return with_levels(short)


def _estimate_with_interval(estimate: ParameterEstimate) -> str:
    value = quote(estimate, "{:.3f}".format)
    return value if pd.isna(estimate.low) else f"{value} [{estimate.low:.3f}, {estimate.high:.3f}]"


def conclude_measures(analysis: MeasureAnalysis, *, named: bool) -> list[str]:
    """Return each group's sentences on the measures, and last those on strategy, in the report's words.

    `named` says that the researcher picked the measures. Otherwise the sentences are on the report's few.
    """
    summaries = {group: _summaries(group, each, named=named) for group, each in analysis.by_group.items()}
    comparison_count = count_comparisons([summary for each in summaries.values() for summary in each])
    names = StrategyNames()
    lines = []
    for group, comparison in analysis.by_group.items():
        sentences: list[str] = []
        for term in comparison.design.terms:
            of_term = [summary for summary in summaries[group] if summary.term == term]
            sentences += term_sentences(of_term, summaries[group], comparison_count)
            sentences += confound_sentences(of_term)
        if comparison.shares:
            sentences += _conclude_shares(group, comparison.shares, names)
        if len(analysis.by_group) > 1:
            sentences = [f"{group}: {sentence}" for sentence in sentences]
        lines += sentences
    if not any(comparison.design.terms for comparison in analysis.by_group.values()):
        lines.append("To test an effect as well, add --within, --between or --covariate.")
    return lines or ["These data have too few values to compare."]


def _summaries(group: str, comparison: GroupComparison, *, named: bool) -> Sequence[TermSummary]:
    outcomes = [named_measure_outcome(name) for name in comparison.scores] if named else []
    return list(summarize_measures(group, comparison.design, comparison, outcomes))


def _conclude_shares(group: str, shares: ShareAnalysis, names: StrategyNames) -> Iterator[str]:
    """Yield a paragraph for each term with the changes last or, without a term, the most used strategies."""
    findings = find_shares(group, shares, shares.design.terms)
    if not findings:
        overall = overall_shares(shares)
        usage = usage_sentence(overall, names, subject_for(len(shares.design.people)))
        yield " ".join([usage, *describe_stand_ins([overall], shares.same_as, names)])
    findings.sort(key=lambda finding: finding.conclusion is Conclusion.CHANGED)
    for finding in findings:
        [headline] = headline_sentences([finding])
        yield f"{headline} {finding_paragraph(finding, names, with_usage=finding is findings[-1])}"
