"""The section with the numbers behind the effects, for every parameter and measure."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from cuesearch_modeling.effects.on_measures.tables import effect_remark
from cuesearch_modeling.effects.on_shares.analysis import SMALLEST_CHANGE
from cuesearch_modeling.effects.terms import Contrast
from cuesearch_modeling.effects.trial_measures import USED_PREFIX
from cuesearch_modeling.report.analyses import AnalysisResult
from cuesearch_modeling.report.formatting import (
    MISSING_MARK,
    format_decimal,
    format_estimate,
    format_probability,
)
from cuesearch_modeling.report.parts import ReportPart, ReportTable
from cuesearch_modeling.report.prose.share_findings import MIN_SHARE_SHOWN, ShareFinding, used_sets
from cuesearch_modeling.results.bounded_estimate import UNANSWERED_TRIALS, estimate_in_row, quote
from cuesearch_modeling.results.weights_check import CAUTION_COLUMN, WRONG_WEIGHTS, marked_name
from cuesearch_shared.protocol.labels import CANNOT_TELL

_TIMEOUTS_NOTE = (
    "Intervals, and any ranges in place of an effect, cover whatever people might have done on "
    f"{UNANSWERED_TRIALS}. "
)


def effect_tables_section(analyses: Sequence[AnalysisResult]) -> Iterator[ReportPart]:
    """Yield the tables of the effects on the strategies' shares, and on the measures."""
    if share_rows := [
        row for analysis in analyses for each in analysis.findings for row in _share_rows(each)
    ]:
        has_timeouts = any(each.timeout_share for analysis in analyses for each in analysis.findings)
        yield ReportTable(
            "Effects on the strategies' shares of the trials, in percentage points",
            ["Group", "Strategy", "Comparison", "n", "Effect", "Widened interval", "Change"],
            share_rows,
            text_columns=3,
            note="A level minus its reference, or the slope for one standard deviation, with its 95% "
            "interval. A change is stated where the interval that is widened for all strategies and "
            f"comparisons shows one clearly larger than {100 * SMALLEST_CHANGE:g} percentage points. "
            f"{_TIMEOUTS_NOTE if has_timeouts else ''}"
            f"Most strategies under {MIN_SHARE_SHOWN:.0%} are left out.",
            is_folded=True,
        )
    measure_rows = [row for analysis in analyses for row in _measure_rows(analysis)]
    if measure_rows:
        yield ReportTable(
            "Effects on what people did",
            ["Group", "Measure", "Term", "n", "Effect", "t", "df", "p"],
            measure_rows,
            text_columns=3,
            note="A level minus its reference, or the slope for one standard deviation, with the person as "
            "the unit and a 95% interval. Intervals and p allow for any timeouts and unequal exclusions, "
            "and are not corrected for the number of effects.",
            is_folded=True,
        )


def model_table(model: str, analyses: Sequence[AnalysisResult]) -> Iterator[ReportTable]:
    """Yield the table of the effects on the named model's rates, if any fit converged."""
    if rows := [row for analysis in analyses for row in _model_rows(analysis)]:
        yield ReportTable(
            f"Effects on the parameters of {model}",
            ["Group", "Rate", "Term", "Minus", "Effect", "P(> 0)"],
            rows,
            text_columns=4,
            note="Posterior means with 95% intervals, on the probit scale, or as log-ratios for the shares "
            "of three or more strategies. No interval is widened for the number of effects. A range stands "
            f"where an effect depends on what people might have done on {UNANSWERED_TRIALS}.",
        )


def _share_rows(finding: ShareFinding) -> Iterator[list[str]]:
    """Yield a row for each contrast in each strategy that was used, or that a sentence rests on.

    Two levels other than the reference have a row only if they may differ.
    """
    quoted_sets = finding.changed_sets
    for labels in dict.fromkeys([*used_sets(list(finding.shares.values())), *quoted_sets]):
        for effect in finding.effects:
            is_shown = effect.contrast.is_against_reference or effect.is_change_before_correction
            if effect.labels == labels and is_shown:
                size = effect.effect
                yield [
                    finding.group or "all",
                    " or ".join(labels),
                    _comparison(effect.contrast),
                    str(effect.people),
                    f"{quote(size, _points)} {_points_interval(size.low, size.high)}".rstrip(),
                    _points_interval(*effect.joint_interval) or MISSING_MARK,
                    "stated" if effect.is_change else "not stated",
                ]


def _points(share: float) -> str:
    return format_decimal(100 * share, 0)


def _points_interval(low: float, high: float) -> str:
    """Return an interval of shares in percentage points, or "" if there is none."""
    return "" if math.isnan(low) else f"[{_points(low)}, {_points(high)}]"


def _comparison(contrast: Contrast) -> str:
    """Return words such as "pressure: high − low", joined by × for an interaction."""
    parts = [
        f"{variable.name}: {level} − {reference}" if level else f"{variable.name}: 1 SD"
        for variable, level, reference in zip(
            contrast.term, contrast.levels, contrast.references, strict=True
        )
    ]
    return " × ".join(parts)


def _model_rows(analysis: AnalysisResult) -> Iterator[list[str]]:
    """Yield a row for each effect of the fits that converged."""
    if analysis.effects is None:
        return
    table = analysis.effects.effects
    for row in table[table["problem"].isna()].to_dict("records"):
        effect = format_estimate(estimate_in_row(row, "effect"))
        yield [
            marked_name(row["condition"], row.get(CAUTION_COLUMN) == WRONG_WEIGHTS),
            row["parameter"],
            row["term"],
            MISSING_MARK if pd.isna(row["minus"]) else row["minus"],
            CANNOT_TELL if math.isnan(row["effect"]) else effect,
            format_probability(row["probability_above_0"]),
        ]


def _measure_rows(analysis: AnalysisResult) -> Iterator[list[str]]:
    """Yield a row for each effect on a measure, other than the strategies' shares."""
    for group, tables in analysis.measures.items():
        for row in tables.effects.to_dict("records"):
            if not row["measure"].startswith(USED_PREFIX):
                term = row["term"] if pd.isna(row["minus"]) else f"{row['term']} − {row['minus']}"
                remark = effect_remark(row["capped_at"], row["confounded_with"])
                yield [
                    group,
                    row["measure"],
                    f"{term}; {remark}" if remark else term,
                    str(row["people"]),
                    format_estimate(estimate_in_row(row, "effect"), places=3),
                    format_decimal(row["t"]),
                    format_decimal(row["df"], 1),
                    format_probability(row["p"]),
                ]
