"""The sentences with which `group` ends."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cuesearch.cli.terminal.model_tables import split_by_data
from cuesearch_modeling.effects.on_parameters.analysis import ModelEffects
from cuesearch_modeling.effects.t_tests import ALPHA
from cuesearch_modeling.groups.analysis import GroupAnalysis
from cuesearch_modeling.report.formatting import (
    capitalized,
    format_probability,
    format_share,
    in_quotes,
    join_words,
)
from cuesearch_modeling.report.prose.outcomes import parameter_outcome
from cuesearch_modeling.report.prose.sentences import count_comparisons, effect_sentence, on_ranges
from cuesearch_modeling.report.prose.summaries import summarize_model
from cuesearch_modeling.results.bounded_estimate import estimate_in_row, quote
from cuesearch_modeling.results.parameter_words import is_error_parameter
from cuesearch_modeling.results.weights_check import CAUTION_COLUMN, BetterWeights, has_weighted_sum
from cuesearch_shared.protocol.labels import DECISIVE

type _Row = dict[Any, Any]

_NO_RESULT = "No model has a result from which to conclude anything."


def conclude_effects(analysis: ModelEffects) -> list[str]:
    """Return a sentence for each term's effect on each parameter that says how people decide."""
    summaries = [
        (model, summary)
        for (group, model), fit in analysis.fits.items()
        if not fit.problem and not (group in analysis.better_weights and has_weighted_sum(model))
        for summary in summarize_model(group, analysis.designs[group], model, fit)
    ]
    comparison_count = max(count_comparisons([summary for _, summary in summaries]), 1)
    sentences = list(_ask_for_weights(analysis.better_weights, len(analysis.designs)))
    for model, summary in summaries:
        context = [f"in {in_quotes(summary.group)}"] if len(analysis.designs) > 1 else []
        context += [f"under {model}"] if len(analysis.models) > 1 else []
        prefix = capitalized(f"{', '.join(context)}: ") if context else ""
        sentences.append(prefix + effect_sentence(summary, comparison_count))
    return sentences or [_NO_RESULT]


def conclude_groups(analysis: GroupAnalysis) -> list[str]:
    """Return which model is best in each condition, and then how the conditions differ under those models.

    A model that has no rival, and no other condition to be compared with, has its estimates instead.
    """
    refuted = analysis.better_weights
    sentences = list(_ask_for_weights(refuted, len(analysis.groups)))
    leading_models, without_rival = set(), []
    for data, rows in split_by_data(analysis.table):
        for condition, rivals in rows.groupby("condition", sort=False):
            if condition in refuted and rivals["model"].map(has_weighted_sum).any():
                continue
            where = f"in {in_quotes(str(condition))}, " if len(analysis.groups) > 1 else ""
            fitted = rivals[rivals["problem"].isna()]
            leaders, comparison = _compare_models(fitted, data)
            leading_models.update(leaders)
            clauses = [f"{comparison} when everybody is given the same model"] if comparison else []
            clauses += _most_followed(analysis.shares, rivals)
            if clauses:
                sentences.append(capitalized(f"{where}{'; '.join(clauses)}."))
            if not comparison:
                without_rival += [(where, row) for row in fitted.to_dict("records")]
    differences = analysis.differences
    of_leaders = differences[differences["model"].isin(leading_models)]
    if refuted:
        of_leaders = of_leaders[of_leaders[CAUTION_COLUMN].isna()]
    sentences += _describe_differences(analysis.table, of_leaders)
    for where, row in without_rival:
        if row["model"] not in set(differences["model"]):
            sentences.append(capitalized(f"{where}{_describe_estimates(row)}."))
    return sentences or [_NO_RESULT]


def _ask_for_weights(better: BetterWeights, group_count: int) -> Iterator[str]:
    """Yield what stands in place of the conclusions on each group whose choices refute the weights."""
    for group, weights in better.items():
        where = f"in {in_quotes(group)}, " if group_count > 1 else ""
        purpose = "For that condition, run" if where else "Run"
        yield capitalized(
            f"{where}the weighted sum has the wrong weights, so these fits cannot tell how people chose. "
            f"{purpose} the command again with --weights {weights.value}."
        )


def _compare_models(rivals: pd.DataFrame, data: str) -> tuple[list[str], str]:
    """Return the models that the data leave in the lead, and a clause on them, or "" without a comparison."""
    if rivals["probability"].count() > 1:
        ranked = rivals.sort_values("probability", ascending=False)
        # The fewest models that are decisive together, with any that ties with the last of them.
        needed = ranked[ranked["probability"].cumsum().shift(fill_value=0) < DECISIVE]
        leaders = ranked[ranked["probability"].round(9) >= round(needed["probability"].min(), 9)]
        models = list(leaders["model"])
        numbers = join_words([format_probability(value) for value in leaders["probability"]])
        if len(models) == 1:
            return models, f"{models[0]} is the best model of {data} (probability {numbers})"
        return models, f"the data do not decide between {join_words(models)} (probabilities {numbers})"
    if "elpd_diff" in rivals and rivals["elpd_diff"].count() > 1:
        scored = rivals.dropna(subset="elpd_diff")
        models = list(scored.loc[~(scored["elpd_diff"] < -2 * scored["elpd_diff_se"]), "model"])
        if len(models) == 1:
            return models, f"{models[0]} predicts {data} best, by more than two standard errors"
        return models, f"{join_words(models)} predict {data} about equally well"
    return list(rivals["model"]), ""


def _most_followed(shares: pd.DataFrame, rivals: pd.DataFrame) -> Iterator[str]:
    """Yield a clause on the rival that most people follow, unless some share is unknown."""
    rows = shares.merge(rivals[["condition", "model"]])
    if not rows.empty and rows["share"].notna().all():
        top = rows.to_dict("records")[int(rows["share"].argmax())]
        share, low, high = (format_share(top[name]) for name in ("share", "share_low", "share_high"))
        yield (
            f"when each person may have their own model, {share} of the people follow {top['model']} "
            f"(95% interval {low} to {high})"
        )


def _describe_differences(table: pd.DataFrame, differences: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence for each difference whose interval excludes 0, and then one for all the others.

    Parameters of error are left to the table, unless there are no others.
    """
    rows = differences.to_dict("records")
    rows = [row for row in rows if not is_error_parameter(row["parameter"])] or rows
    centres = {(row["condition"], row["model"]): row for row in table.to_dict("records")}
    undecided, has_claim = [], False
    for row in rows:
        model, parameter = row["model"], row["parameter"]
        outcome = parameter_outcome(model, parameter)
        if row["difference_low"] <= 0 <= row["difference_high"]:
            undecided.append(outcome.subject)
            continue
        has_claim = True
        p_value = 2 * min(row["probability_above_0"], 1 - row["probability_above_0"])
        verb = "was" if p_value < ALPHA / len(rows) else "may have been"
        direction = "higher" if row["difference"] > 0 else "lower"
        groups = (row["condition"], row["minus"])
        estimates = [estimate_in_row(centres[group, model], parameter) for group in groups]
        one, other = (quote(estimate, outcome.format_value) for estimate in estimates)
        yield (
            f"Under {model}, {outcome.subject} {verb} {direction} in {in_quotes(groups[0])} than in "
            f"{in_quotes(groups[1])}: {one} against {other} for the median person.{on_ranges(estimates)}"
        )
    if undecided:
        subjects = join_words(list(dict.fromkeys(undecided)), "or")
        start = "Otherwise, these" if has_claim else "These"
        yield f"{start} data cannot tell whether the conditions differ in {subjects}."


def _describe_estimates(row: _Row) -> str:
    """Return a clause with the median person's parameters under one model."""
    estimated = [name for name in row if pd.notna(row.get(f"{name}_low")) and not name.endswith("_sigma")]
    clauses = []
    for name in [name for name in estimated if not is_error_parameter(name)] or estimated:
        outcome = parameter_outcome(row["model"], name)
        mean = quote(estimate_in_row(row, name), outcome.format_value)
        low, high = (outcome.format_value(row[name + end]) for end in ("_low", "_high"))
        clauses.append(f"{outcome.subject} was {mean} (95% interval {low} to {high})")
    if not clauses:
        return f"{row['model']} has no parameter that these data can tell, and no rival to be compared with"
    return f"for the median person under {row['model']}, {join_words(clauses)}"
