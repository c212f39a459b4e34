"""The section on each group as a whole: the two published mixtures, and toolboxes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from cuesearch_modeling.figures.study import group_posterior_figure
from cuesearch_modeling.groups.analysis import GroupAnalysis
from cuesearch_modeling.report.answers import QUICK_REPORT_REASON
from cuesearch_modeling.report.group_fits import STOPPING_MODELS, GroupFits
from cuesearch_modeling.report.parts import (
    MISSING_MARK,
    Figure,
    LeftOut,
    ReportPart,
    Table,
    format_decimal,
    format_probability,
    format_with_interval,
    in_quotes,
    join_words,
    not_drawn_note,
)
from cuesearch_modeling.report.question import any_forced_stopping
from cuesearch_modeling.report.sections.search_and_stop import FORCED_STOPPING_NOTE
from cuesearch_modeling.report.sections.toolboxes import TOOLBOX, TOOLBOX_PAPER
from cuesearch_shared.strategies import built_in
from cuesearch_shared.wire.classification import CANNOT_TELL

type _FrameRow = dict[Any, Any]

_MEANINGS = {
    "beta": "the share of trials decided by take-the-best",
    "phi_a": "the share of trials decided by one reason",
    "phi_w": "the share of trials searched by validity",
    "s": "the factor by which each cue that differs lowers the similarity of two pairs",
    "gamma": "how often a choice of two would follow the rule",
    "order_slip": "how often a click is at random",
    "stop_slip": "how often stopping is at random",
}
_CENTRES = "Parameters are the group's centre Φ(μ), as posterior means with 95% intervals."


def groups_section(fits: GroupFits, *, quick: bool, within: Sequence[str]) -> Iterator[ReportPart]:
    """`within` names the factors that vary within people."""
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
        yield LeftOut(
            f"Group results for {join_words([in_quotes(group) for group in fits.too_small])}", f"{reason}."
        )
    free = [each for each in fits.mixtures if not any(map(any_forced_stopping, each.groups.values()))]
    if quick and free:
        yield LeftOut("The hierarchical Search and Stop model", QUICK_REPORT_REASON)
    yield from _without_result(_rows(fits.analyses, "table"))
    mixtures, toolboxes = (_fitted(analyses) for analyses in (fits.mixtures, fits.toolboxes))
    if within and (mixtures or toolboxes):
        yield (
            f"These fits pool the levels of {join_words(within)}. A share between 0 and 1 may be one strategy at "
            "one level and another at the next: see the effects above."
        )
    if published := [row for row in mixtures if row["model"] not in STOPPING_MODELS]:
        yield _mixtures(published, _doubts(fits.mixtures))
    if toolboxes:
        yield _toolboxes(toolboxes)
        yield _toolbox_figure(fits.toolboxes)
    if differences := [
        row for row in _rows(fits.analyses, "differences") if row["model"] not in STOPPING_MODELS
    ]:
        yield _differences(differences)
    by_clicks = [row for row in _rows(fits.mixtures, "shares") if row["model"] in STOPPING_MODELS]
    if shares := [*by_clicks, *_rows(fits.toolboxes, "shares")]:
        yield _shares(shares)


def _rows(analyses: Sequence[GroupAnalysis], frame: str) -> list[_FrameRow]:
    return [row for analysis in analyses for row in getattr(analysis, frame).to_dict("records")]


def _fitted(analyses: Sequence[GroupAnalysis]) -> list[_FrameRow]:
    return [row for row in _rows(analyses, "table") if not isinstance(row["problem"], str)]


def _doubts(analyses: Sequence[GroupAnalysis]) -> list[str]:
    notes = [note for each in analyses for note in each.table.attrs["notes"] if note not in each.notes]
    return [note for note in notes if not any(model in note for model in STOPPING_MODELS)]


def _without_result(rows: Sequence[_FrameRow]) -> Iterator[LeftOut]:
    models: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row in rows:
        if isinstance(row["problem"], str):
            models[row["condition"], row["problem"]][row["model"]] = None
    for (group, problem), names in models.items():
        failed = problem.startswith("did not converge")
        reason = f"{'Each' if len(names) > 1 else 'It'} {'' if failed else 'was '}{problem}."
        yield LeftOut(f"{join_words(list(names))} for {in_quotes(group)}", reason, is_failure=failed)


def _estimate(row: _FrameRow, name: str) -> str:
    if name in str(row.get("cannot_tell")).split(";"):
        return CANNOT_TELL
    return (
        format_with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
        if name in row
        else MISSING_MARK
    )


def _rates(rows: Sequence[_FrameRow]) -> list[str]:
    return [rate for rate in _MEANINGS if any(_estimate(row, rate) != MISSING_MARK for row in rows)]


def _meanings(rates: Sequence[str]) -> str:
    return " ".join(f"{rate}: {_MEANINGS[rate]}." for rate in rates)


def _mixtures(rows: Sequence[_FrameRow], doubts: Sequence[str]) -> Table:
    rates, lines = _rates(rows), []
    models = {"Search Only": "search-only", "Search and Stop": "search-and-stop"}
    models = {title: name for title, name in models.items() if any(r["model"].endswith(name) for r in rows)}
    for group in dict.fromkeys(row["condition"] for row in rows):
        own = {row["model"].removeprefix("clicks:"): row for row in rows if row["condition"] == group}
        columns, first = [own.get(name, {}) for name in models.values()], next(iter(own.values()))
        name = (
            f"{group} (n = {first['people']}, from {'clicks' if 'clicks:' in first['model'] else 'choices'})"
        )
        cells = {rate: [_estimate(row, rate) for row in columns] for rate in rates}
        if len(own) > 1:
            cells["Probability"] = [format_probability(row["probability"]) for row in columns]
            cells["Prediction"] = list(map(_behind, columns))
        lines += [[name, what, *each] for what, each in cells.items() if set(each) != {MISSING_MARK}]
    note = f"The models of van Ravenzwaaij et al. (2014). {_CENTRES} {_meanings(rates)}"
    if any(line[1] == "Prediction" for line in lines):
        note += (
            " Prediction is how far a model is behind the better one when each trial is left out in turn "
            "(elpd, with its standard error). Less than two standard errors tells little."
        )
    title = "The two published mixtures in each group"
    return Table(title, ["Group", "", *models], lines, words=2, note=" ".join([note, *doubts]))


def _behind(row: _FrameRow) -> str:
    behind = row.get("elpd_diff", math.nan)
    if math.isnan(behind):
        return MISSING_MARK
    return f"{format_decimal(behind, 1)} ({format_decimal(row['elpd_diff_se'], 1)})" if behind else "better"


def _toolboxes(rows: Sequence[_FrameRow]) -> Table:
    rates = _rates(rows)
    return Table(
        "Hierarchical models of each group's choices",
        ["Group", "Model", "n", "Log evidence", "Probability", *rates],
        [
            [
                row["condition"],
                row["model"],
                str(row["people"]),
                format_decimal(row["log_evidence"], 1),
                format_probability(row["probability"]),
                *(_estimate(row, rate) for rate in rates),
            ]
            for row in rows
        ],
        words=2,
        note=f"From choices alone, as in {TOOLBOX_PAPER}. Probabilities are among a group's models, supposing that "
        f"everyone in it follows the same one. {_CENTRES} {_meanings(rates)}",
    )


def _differences(rows: Sequence[_FrameRow]) -> Table:
    lines = [
        (
            row["model"],
            row["parameter"],
            f"{row['condition']} − {row['minus']}",
            _estimate(row, "difference"),
            format_probability(row["probability_above_0"]),
        )
        for row in rows
    ]
    return Table(
        "Differences between groups",
        ["Model", "Parameter", "Difference", "Estimate", "P(> 0)"],
        list(dict.fromkeys(lines)),
        words=3,
        note="Differences between the groups' centres, as posterior means with 95% intervals. None is "
        "widened for their number.",
    )


def _shares(rows: Sequence[_FrameRow]) -> Table:
    lines = [
        [
            row["condition"],
            "clicks" if row["model"] in STOPPING_MODELS else "choices",
            row["model"],
            CANNOT_TELL if math.isnan(row["share"]) else _estimate(row, "share"),
        ]
        for row in sorted(rows, key=lambda row: row["condition"])
    ]
    note = (
        "Posterior means with 95% intervals, with each person in one class for the whole session. How "
        "many people use a strategy is another question than how far one person mixes."
    )
    if any(row["model"] in STOPPING_MODELS for row in rows):
        note += " stop:first stops at one reason, stop:all opens all cues, and stop:mixed does both."
    return Table("Share of people who follow each model", ["Group", "From", "Model", "Share"], lines, 3, note)


def _toolbox_figure(analyses: Sequence[GroupAnalysis]) -> ReportPart:
    title = f"Each group's share of take-the-best in the toolbox {TOOLBOX}"
    centres, missing = {}, defaultdict(list)
    for analysis in analyses:
        for group in analysis.groups:
            fit = analysis.fits.get((group, TOOLBOX))
            if reason := analysis.not_fitted.get((group, TOOLBOX)):
                missing[f"It cannot be fitted: {reason}."].append(group)
            elif fit is None:
                missing[FORCED_STOPPING_NOTE].append(group)
            elif fit.problem:
                missing["The fit did not converge."].append(group)
            elif centre := fit.centres.get("beta"):
                centres[group] = centre
            else:
                missing["These data cannot tell how the two tools are shared."].append(group)
    if not centres:
        return LeftOut(f"{title} (Figure 12 of {TOOLBOX_PAPER})", " ".join(missing))
    return Figure(
        "group-shares",
        title,
        group_posterior_figure(centres, "Share of take-the-best, Φ(μ)", built_in.TAKE_THE_BEST.label),
        f"After Figure 12 of {TOOLBOX_PAPER}. The posterior of the group's centre, darker within its 95% interval."
        + not_drawn_note(missing),
    )
