"""The section on each group as a whole: hierarchical fits of the two published mixtures, and of toolboxes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from cuesearch_modeling.figures.study import group_posterior_figure
from cuesearch_modeling.groups.analysis import GroupAnalysis
from cuesearch_modeling.groups.failures import NOT_CONVERGED
from cuesearch_modeling.report.analyses import QUICK_REPORT_REASON
from cuesearch_modeling.report.formatting import (
    MISSING_MARK,
    format_decimal,
    format_estimate,
    format_probability,
    in_quotes,
    join_words,
    not_drawn_note,
)
from cuesearch_modeling.report.group_fits import CLICKS_PREFIX, PUBLISHED_MIXTURES, STOPPING_MODELS, GroupFits
from cuesearch_modeling.report.parts import Figure, LeftOut, ReportPart, ReportTable
from cuesearch_modeling.report.question import any_forced_stopping
from cuesearch_modeling.report.sections.search_and_stop import FORCED_STOPPING_NOTE
from cuesearch_modeling.report.sections.toolboxes import TOOLBOX, TOOLBOX_PAPER
from cuesearch_modeling.results.bounded_estimate import estimate_in_row
from cuesearch_modeling.results.parameter_words import parameter_meaning
from cuesearch_modeling.results.weights_check import (
    CAUTION_COLUMN,
    WRONG_WEIGHTS,
    marked_name,
    weights_cautions,
)
from cuesearch_shared.protocol.labels import CANNOT_TELL
from cuesearch_shared.strategies import built_in

type _FrameRow = dict[Any, Any]  # a row of one of a `GroupAnalysis`'s frames, by column

_PARAMETERS = ("beta", "phi_a", "phi_w", "s", "gamma", "order_slip", "stop_slip")  # in the tables' order


def groups_section(
    fits: GroupFits, *, quick: bool, within_factor_names: str, group_order: Sequence[str]
) -> Iterator[ReportPart]:
    """Yield what was left out of the group fits, and then their results.

    `quick` says whether the report skips all sampling. The fits pool the levels of the factors that vary
    within people, so a caution names those factors. `group_order` has the groups with the reference first.
    """
    yield from _omissions(fits, quick=quick)
    mixture_rows, toolbox_rows = _fitted_rows(fits.mixtures), _fitted_rows(fits.toolboxes)
    if mixture_rows or toolbox_rows:
        yield (
            "These are the two papers' models. Each divides the trials among its own two or three "
            "strategies, so its shares are not those at the top of this report."
        )
    yield from dict.fromkeys(
        note for analysis in fits.analyses for note in weights_cautions(analysis.better_weights)
    )
    if within_factor_names and (mixture_rows or toolbox_rows):
        yield (
            f"These fits pool the levels of {within_factor_names}. A share between 0 and 1 may "
            "be one strategy at one level and another at the next: see the top of this report."
        )

    published_rows = [row for row in mixture_rows if row["model"] not in STOPPING_MODELS]
    if published_rows:
        yield _mixtures_table(published_rows, _published_mixture_notes(fits.mixtures))
    if toolbox_rows:
        yield _toolboxes_table(toolbox_rows)
        yield _toolbox_figure(fits.toolboxes)

    difference_rows = _all_rows(analysis.differences for analysis in fits.analyses)
    difference_rows = [
        _minus_reference(row, group_order) for row in difference_rows if row["model"] not in STOPPING_MODELS
    ]
    if difference_rows:
        yield _differences_table(difference_rows)

    mixture_shares = _all_rows(analysis.shares for analysis in fits.mixtures)
    share_rows = [row for row in mixture_shares if row["model"] in STOPPING_MODELS]
    share_rows += _all_rows(analysis.shares for analysis in fits.toolboxes)
    if share_rows:
        yield _people_shares_table(share_rows)


def _all_rows(frames: Iterable[pd.DataFrame]) -> list[_FrameRow]:
    return [row for frame in frames for row in frame.to_dict("records")]


def _marked(name: str, row: _FrameRow) -> str:
    """Return a name in a row, with a mark if the row rests on refuted weights."""
    return marked_name(name, row.get(CAUTION_COLUMN) == WRONG_WEIGHTS)


def _has_problem(row: _FrameRow) -> bool:
    """Return whether a model has no result. Its column `problem` then says why, and is otherwise missing."""
    return isinstance(row["problem"], str)


def _fitted_rows(analyses: Sequence[GroupAnalysis]) -> list[_FrameRow]:
    """Return a row for each group and model that has a result."""
    return [row for row in _all_rows(analysis.table for analysis in analyses) if not _has_problem(row)]


def _omissions(fits: GroupFits, *, quick: bool) -> Iterator[ReportPart]:
    """Yield a notice of the people, the groups and the models that have no result, and why."""
    if fits.switchers:
        who = "; ".join(f"{join_words(ids)} in {in_quotes(group)}" for group, ids in fits.switchers.items())
        yield (
            "These models know no switch, and would take one strategy and then another for a mixture. So "
            f"those who switched are left out of this section: {who}. Its results are about the others. "
            "To keep more people, score only the trials on one side of the switches, with --trials."
        )
    if fits.too_small:
        reason = "A group needs at least two participants"
        if fits.switchers:
            reason += " who did not switch"
        names = join_words([in_quotes(group) for group in fits.too_small])
        yield LeftOut(f"Group results for {names}", f"{reason}.")
    if quick and any(_has_free_stopping(analysis) for analysis in fits.mixtures):
        yield LeftOut("The hierarchical Search and Stop model", QUICK_REPORT_REASON)
    yield from _models_without_result(fits.analyses)


def _has_free_stopping(analysis: GroupAnalysis) -> bool:
    return not any(any_forced_stopping(people) for people in analysis.groups.values())


def _models_without_result(analyses: Sequence[GroupAnalysis]) -> Iterator[LeftOut]:
    """Yield one notice for the models that have the same problem in the same group."""
    models_by_problem: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in _all_rows(analysis.table for analysis in analyses):
        if _has_problem(row):
            models = models_by_problem[row["condition"], row["problem"]]
            if row["model"] not in models:
                models.append(row["model"])
    for (group, problem), models in models_by_problem.items():
        is_failure = problem.startswith(NOT_CONVERGED)  # or else the model does not apply
        subject = "Each" if len(models) > 1 else "It"
        reason = f"{subject} {problem}." if is_failure else f"{subject} was {problem}."
        yield LeftOut(f"{join_words(models)} for {in_quotes(group)}", reason, is_failure=is_failure)


def _published_mixture_notes(analyses: Sequence[GroupAnalysis]) -> list[str]:
    """Return the cautions on the comparison of the published mixtures."""
    models = [prefix + model for model in PUBLISHED_MIXTURES for prefix in ("", CLICKS_PREFIX)]
    return [note for analysis in analyses for note in analysis.comparison_notes(models)]


def _format_estimate(row: _FrameRow, column: str) -> str:
    """Return a column's value with its interval, or "cannot tell", or a dash if the model lacks it."""
    unidentified_columns = str(row.get("cannot_tell")).split(";")  # an empty entry matches no column
    if column in unidentified_columns:
        return CANNOT_TELL
    if column not in row:
        return MISSING_MARK
    return format_estimate(estimate_in_row(row, column))


def _parameters_in(rows: Sequence[_FrameRow]) -> list[str]:
    """Return the parameters that at least one of the rows' models has."""
    return [
        parameter
        for parameter in _PARAMETERS
        if any(_format_estimate(row, parameter) != MISSING_MARK for row in rows)
    ]


def _explain_parameters(parameters: Sequence[str]) -> str:
    meanings = " ".join(f"{parameter}: {parameter_meaning(TOOLBOX, parameter)}." for parameter in parameters)
    return f"Parameters are the group's centre Φ(μ), as posterior means with 95% intervals. {meanings}"


def _mixtures_table(rows: Sequence[_FrameRow], fit_notes: Sequence[str]) -> ReportTable:
    """Return a table with a column for each published mixture, and a row for each group and quantity."""
    parameters = _parameters_in(rows)
    fitted_models = {row["model"].removeprefix(CLICKS_PREFIX) for row in rows}
    models = [model for model in PUBLISHED_MIXTURES if model in fitted_models]
    rows_by_group: dict[str, dict[str, _FrameRow]] = defaultdict(dict)
    for row in rows:
        rows_by_group[row["condition"]][row["model"].removeprefix(CLICKS_PREFIX)] = row
    table_rows = []
    for group, row_by_model in rows_by_group.items():
        table_rows += _group_mixture_rows(group, row_by_model, models, parameters)

    sentences = ["The models of van Ravenzwaaij et al. (2014).", _explain_parameters(parameters)]
    if any(quantity == "Prediction" for _, quantity, *_ in table_rows):
        sentences.append(
            "Prediction is how far a model is behind the better one when each trial is left out in turn "
            "(elpd, with its standard error). Less than two standard errors tells little."
        )
    return ReportTable(
        "The two published models in each group",
        ["Group", "", *(PUBLISHED_MIXTURES[model] for model in models)],
        table_rows,
        text_columns=2,
        note=" ".join([*sentences, *fit_notes]),
    )


def _group_mixture_rows(
    group: str, row_by_model: Mapping[str, _FrameRow], models: Sequence[str], parameters: Sequence[str]
) -> list[list[str]]:
    """Return one group's rows of the table of mixtures: its parameters, and how the two models compare."""
    first_row = next(iter(row_by_model.values()))
    data = "clicks" if first_row["model"].startswith(CLICKS_PREFIX) else "choices"
    group_title = _marked(f"{group} (n = {first_row['people']}, from {data})", first_row)
    model_rows = [row_by_model.get(model, {}) for model in models]
    entries_by_quantity = {
        parameter: [_format_estimate(row, parameter) for row in model_rows] for parameter in parameters
    }
    if len(row_by_model) > 1:
        entries_by_quantity["Probability"] = [format_probability(row["probability"]) for row in model_rows]
        entries_by_quantity["Prediction"] = [_format_elpd_difference(row) for row in model_rows]
    return [
        [group_title, quantity, *entries]
        for quantity, entries in entries_by_quantity.items()
        if any(entry != MISSING_MARK for entry in entries)
    ]


def _format_elpd_difference(row: _FrameRow) -> str:
    """Return how much worse a model predicts than the better one, with the standard error."""
    difference = row.get("elpd_diff", math.nan)
    if math.isnan(difference):
        return MISSING_MARK
    if difference == 0:
        return "better"
    return f"{format_decimal(difference, 1)} ({format_decimal(row['elpd_diff_se'], 1)})"


def _toolboxes_table(rows: Sequence[_FrameRow]) -> ReportTable:
    parameters = _parameters_in(rows)
    table_rows = [
        [
            _marked(row["condition"], row),
            row["model"],
            str(row["people"]),
            format_decimal(row["log_evidence"], 1),
            format_probability(row["probability"]),
            *(_format_estimate(row, parameter) for parameter in parameters),
        ]
        for row in rows
    ]
    return ReportTable(
        "Hierarchical models of each group's choices",
        ["Group", "Model", "n", "Log evidence", "Probability", *parameters],
        table_rows,
        text_columns=2,
        note=f"From choices alone, as in {TOOLBOX_PAPER}. Probabilities are among a group's models, "
        f"supposing that everyone in it follows the same one. {_explain_parameters(parameters)}",
    )


def _toolbox_figure(analyses: Sequence[GroupAnalysis]) -> Figure | LeftOut:
    """Return the posterior of each group's share of take-the-best in the toolbox."""
    title = f"Each group's share of take-the-best in the toolbox {TOOLBOX}"
    centres = {}
    missing_groups_by_reason = defaultdict(list)
    for analysis in analyses:
        for group in analysis.groups:
            fit = analysis.fits.get((group, TOOLBOX))
            if reason := analysis.not_fitted.get((group, TOOLBOX)):
                missing_groups_by_reason[f"It cannot be fitted: {reason}."].append(group)
            elif fit is None:
                missing_groups_by_reason[FORCED_STOPPING_NOTE].append(group)
            elif fit.problem:
                missing_groups_by_reason["The fit did not converge."].append(group)
            elif centre := fit.centres.get("beta"):
                centres[marked_name(group, group in analysis.better_weights)] = centre
            else:
                missing_groups_by_reason[
                    "These data cannot tell how often each of the two strategies was used."
                ].append(group)
    if not centres:
        return LeftOut(f"{title} (Figure 12 of {TOOLBOX_PAPER})", " ".join(missing_groups_by_reason))
    draw = partial(
        group_posterior_figure, centres, "Share of take-the-best, Φ(μ)", built_in.TAKE_THE_BEST.label
    )
    note = (
        f"After Figure 12 of {TOOLBOX_PAPER}. The posterior of the group's centre, darker within its 95% "
        "interval."
    )
    return Figure("group-shares", title, draw, note + not_drawn_note(missing_groups_by_reason))


def _minus_reference(row: _FrameRow, group_order: Sequence[str]) -> _FrameRow:
    """Return a difference as the later group minus the earlier, which is how the report's effects run."""
    if group_order.index(row["condition"]) > group_order.index(row["minus"]):
        return row
    return row | {
        "condition": row["minus"],
        "minus": row["condition"],
        "difference": -row["difference"],
        "difference_low": -row["difference_high"],
        "difference_high": -row["difference_low"],
        "difference_least": -row["difference_most"],
        "difference_most": -row["difference_least"],
        "probability_above_0": 1 - row["probability_above_0"],
    }


def _differences_table(rows: Sequence[_FrameRow]) -> ReportTable:
    table_rows = [
        (
            row["model"],
            row["parameter"],
            _marked(f"{row['condition']} − {row['minus']}", row),
            _format_estimate(row, "difference"),
            format_probability(row["probability_above_0"]),
        )
        for row in rows
    ]
    return ReportTable(
        "Differences between groups",
        ["Model", "Parameter", "Difference", "Estimate", "P(> 0)"],
        list(dict.fromkeys(table_rows)),  # a model may be among both the mixtures and the toolboxes
        text_columns=3,
        note="Differences between the groups' centres, as posterior means with 95% intervals. None is "
        "widened for their number.",
    )


def _people_shares_table(rows: Sequence[_FrameRow]) -> ReportTable:
    table_rows = [
        [
            _marked(row["condition"], row),
            "clicks" if row["model"] in STOPPING_MODELS else "choices",
            row["model"],
            CANNOT_TELL if math.isnan(row["share"]) else _format_estimate(row, "share"),
        ]
        for row in sorted(rows, key=lambda row: row["condition"])
    ]
    note = (
        "Posterior means with 95% intervals, with each person following one model throughout. How "
        "many people use a strategy is another question than how far one person mixes."
    )
    if any(row["model"] in STOPPING_MODELS for row in rows):
        note += " stop:first stops at one reason, stop:all opens all cues, and stop:mixed does both."
    title = "Share of people who follow each model"
    return ReportTable(title, ["Group", "From", "Model", "Share"], table_rows, text_columns=3, note=note)
