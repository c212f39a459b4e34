"""The section with the numbers behind the effects, for every rate and measure."""

import math
from collections.abc import Iterator, Sequence

from cuesearch_modeling.report.answers import AnalysisResult
from cuesearch_modeling.report.parts import (
    MISSING_MARK,
    Notes,
    ReportPart,
    Table,
    format_decimal,
    format_probability,
    format_with_interval,
)
from cuesearch_shared.wire.classification import CANNOT_TELL


def effect_tables_section(answers: Sequence[AnalysisResult], told: Sequence[str]) -> Iterator[ReportPart]:
    """`told` are the notes that the reader has elsewhere."""
    if rows := [row for answer in answers for row in _model_rows(answer)]:
        yield Table(
            f"Effects on the rates of {answers[0].plan.model}",
            ["Group", "Rate", "Term", "Minus", "Effect", "P(> 0)"],
            rows,
            words=4,
            note="Posterior means with 95% intervals, on the probit scale, or as log-ratios for the shares "
            "of three or more tools. No interval is widened for the number of effects.",
        )
    if rows := [row for answer in answers for row in _measure_rows(answer)]:
        yield Table(
            "Effects on what people did",
            ["Group", "Measure", "Term", "n", "Effect", "t", "df", "p"],
            rows,
            words=3,
            note="A level minus its reference, or the slope for one standard deviation, with the person as "
            "the unit and a 95% interval. No interval or p is corrected for the number of effects. A "
            "strategy's used_ share is left out if it stays under 5% at every level.",
            is_folded=True,
        )
    notes = [note for answer in answers for note in (answer.effects or answer.plan).notes]
    for answer in answers:
        several = len(answer.measures) > 1
        for name, own in answer.measures.items():
            notes += [f"{name}: {note}" if several else note for note in own.notes]
    if notes := [note for note in dict.fromkeys(notes) if note not in told]:
        yield Notes(notes)


def _model_rows(answer: AnalysisResult) -> Iterator[list[str]]:
    for row in answer.effects.effects.to_dict("records") if answer.effects else ():
        if not isinstance(row["problem"], str):
            effect = format_with_interval(row["effect"], row["effect_low"], row["effect_high"])
            yield [
                row["condition"],
                row["parameter"],
                row["term"],
                row["minus"] if isinstance(row["minus"], str) else MISSING_MARK,
                CANNOT_TELL if math.isnan(row["effect"]) else effect,
                format_probability(row["probability_above_0"]),
            ]


def _measure_rows(answer: AnalysisResult) -> Iterator[list[str]]:
    for group, measures in answer.measures.items():
        rare = measures.rare_shares
        for row in measures.effects.to_dict("records"):
            if row["measure"] not in rare:
                effect = format_with_interval(row["effect"], row["effect_low"], row["effect_high"])
                numbers = [
                    format_decimal(row["t"]),
                    format_decimal(row["df"], 1),
                    format_probability(row["p"]),
                ]
                yield [group, row["measure"], row["term"], str(row["people"]), effect, *numbers]
