"""The section with the numbers behind the effects, for every parameter and measure."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from cuesearch_modeling.report.analyses import AnalysisResult
from cuesearch_modeling.report.formatting import (
    MISSING_MARK,
    format_decimal,
    format_probability,
    format_with_interval,
)
from cuesearch_modeling.report.parts import Notes, ReportPart, ReportTable
from cuesearch_shared.protocol.labels import CANNOT_TELL


def effect_tables_section(
    analyses: Sequence[AnalysisResult], notes_shown_elsewhere: Sequence[str]
) -> Iterator[ReportPart]:
    """Yield a table of effects for each model, the table of the measures' effects, and their notes."""
    rows_by_model: dict[str, list[list[str]]] = defaultdict(list)
    for analysis in analyses:
        for row in _model_rows(analysis):
            rows_by_model[analysis.plan.model].append(row)
    for model, model_rows in rows_by_model.items():
        yield ReportTable(
            f"Effects on the rates of {model}",
            ["Group", "Rate", "Term", "Minus", "Effect", "P(> 0)"],
            model_rows,
            text_columns=4,
            note="Posterior means with 95% intervals, on the probit scale, or as log-ratios for the shares "
            "of three or more tools. No interval is widened for the number of effects.",
        )
    measure_rows = [row for analysis in analyses for row in _measure_rows(analysis)]
    if measure_rows:
        yield ReportTable(
            "Effects on what people did",
            ["Group", "Measure", "Term", "n", "Effect", "t", "df", "p"],
            measure_rows,
            text_columns=3,
            note="A level minus its reference, or the slope for one standard deviation, with the person as "
            "the unit and a 95% interval. No interval or p is corrected for the number of effects. A "
            "strategy's used_ share is left out if it stays under 5% at every level.",
            is_folded=True,
        )
    notes = [note for note in dict.fromkeys(_all_notes(analyses)) if note not in notes_shown_elsewhere]
    if notes:
        yield Notes(notes)


def _all_notes(analyses: Sequence[AnalysisResult]) -> Iterator[str]:
    """Yield the notes on the designs and the model's fits, and then those on the measures."""
    for analysis in analyses:
        yield from analysis.effects.notes if analysis.effects else analysis.plan.study_designs.notes
    for analysis in analyses:
        for group, tables in analysis.measures.items():
            prefix = f"{group}: " if len(analysis.measures) > 1 else ""
            yield from (prefix + note for note in tables.notes)


def _model_rows(analysis: AnalysisResult) -> Iterator[list[str]]:
    """Yield a row for each effect of the fits that converged."""
    if analysis.effects is None:
        return
    table = analysis.effects.effects
    for row in table[table["problem"].isna()].to_dict("records"):
        effect = format_with_interval(row["effect"], row["effect_low"], row["effect_high"])
        yield [
            row["condition"],
            row["parameter"],
            row["term"],
            MISSING_MARK if pd.isna(row["minus"]) else row["minus"],
            CANNOT_TELL if math.isnan(row["effect"]) else effect,
            format_probability(row["probability_above_0"]),
        ]


def _measure_rows(analysis: AnalysisResult) -> Iterator[list[str]]:
    """Yield a row for each effect on a measure, except on the shares of strategies that are rare."""
    for group, tables in analysis.measures.items():
        rare_shares = tables.rare_shares
        for row in tables.effects.to_dict("records"):
            if row["measure"] not in rare_shares:
                yield [
                    group,
                    row["measure"],
                    row["term"],
                    str(row["people"]),
                    format_with_interval(row["effect"], row["effect_low"], row["effect_high"]),
                    format_decimal(row["t"]),
                    format_decimal(row["df"], 1),
                    format_probability(row["p"]),
                ]
