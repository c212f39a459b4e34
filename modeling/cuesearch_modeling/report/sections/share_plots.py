"""The figures of the strategies' shares: bars where there are few levels, and otherwise lines."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from cuesearch_modeling.effects.on_shares.label_sets import LabelSet
from cuesearch_modeling.figures.files import DrawFigure
from cuesearch_modeling.figures.shares import StrategyBars, share_bars_figure
from cuesearch_modeling.figures.style import Palette
from cuesearch_modeling.report.formatting import join_words
from cuesearch_modeling.report.prose.outcomes import share_outcome
from cuesearch_modeling.report.prose.share_findings import (
    MAX_SETS_NAMED,
    MIN_SHARE_SHOWN,
    Conclusion,
    ShareFinding,
    Shares,
    overall_shares,
    used_sets,
)
from cuesearch_modeling.report.prose.summaries import TermSummary
from cuesearch_modeling.report.sections.effect_plots import describe_ranges, describe_uneven_levels, draw_term
from cuesearch_shared.wire.label_titles import label_set_title

# These keep a figure within one screen, beside its text.
_WIDTH = 470  # pixels
_MAX_BARS_PER_STRATEGY = 4
_MAX_STRATEGIES = 4


class SharePlot(NamedTuple):
    """A figure of shares before it is numbered. `label_sets` are those that it shows."""

    title: str
    draw: DrawFigure
    note: str
    label_sets: Sequence[LabelSet]


class _RowName(NamedTuple):
    """Whose bar it is: a group, and words such as "pressure high". Either may be ""."""

    group: str
    levels: str


def plot_usage(shares_by_group: Mapping[str, Shares], palette: Palette) -> SharePlot | None:
    """Return the figure of each group's shares over all trials, or None if no group has any."""
    label_sets = used_sets(list(shares_by_group.values()))[: _MAX_STRATEGIES + 2]
    if not label_sets:
        return None
    note = _note(list(shares_by_group.values()), label_sets)
    rows = {_RowName(group, ""): shares for group, shares in shares_by_group.items()}
    return SharePlot("Strategies used", _bars(rows, label_sets, palette), note, label_sets)


def plot_findings(findings: Sequence[ShareFinding], palette: Palette) -> SharePlot | None:
    """Return the figure of one term in all groups.

    Where timeouts could be all that sets the levels apart, they are not drawn apart.
    """
    drawn = [each for each in findings if each.shares and each.conclusion is not Conclusion.TOO_MANY_TIMEOUTS]
    if not drawn:
        return plot_usage({each.group: overall_shares(each.analysis) for each in findings}, palette)
    all_shares = [shares for finding in drawn for shares in finding.shares.values()]
    changed = [labels for finding in drawn for labels in finding.changed_sets[:MAX_SETS_NAMED]]
    used = used_sets(all_shares)
    picked = list(dict.fromkeys([*used[:1], *changed, *used]))[:_MAX_STRATEGIES]
    label_sets = [labels for labels in dict.fromkeys([*used, *changed]) if labels in picked]
    term, note = drawn[0].term, _note(all_shares, label_sets)
    draw: DrawFigure | None
    if all(variable.is_factor for variable in term) and len(all_shares) <= _MAX_BARS_PER_STRATEGY:
        draw = _bars(_shares_by_row(drawn), label_sets, palette)
    else:
        draw = draw_term([_summary(each, labels) for labels in label_sets for each in drawn])
        marks = [shares[labels] for shares in all_shares for labels in label_sets if labels in shares]
        note = " ".join([note, *describe_ranges(marks)])
    if draw is None:
        return None
    note = " ".join([note, *describe_uneven_levels(term, [each.levels_by_person for each in drawn])])
    if not all(variable.is_factor for variable in term):
        note += " A covariate is shown from one standard deviation below its mean to one above."
    if any(finding.timeout_share for finding in drawn):
        note += " The intervals cover whatever people might have done on the trials that timed out."
    title = f"Strategies by {join_words(drawn[0].variable_names)}"
    return SharePlot(title, partial(draw, width=_WIDTH), note, label_sets)


def _bars(
    shares_by_row: Mapping[_RowName, Shares], label_sets: Sequence[LabelSet], palette: Palette
) -> DrawFigure:
    """Return what draws the bars. A group's name stands in each row or, if all have the same, below them."""
    first_group, *other_groups = {row.group for row in shares_by_row}
    names = {
        row: ", ".join(filter(None, [row.group if other_groups else "", row.levels])) for row in shares_by_row
    }
    strategies = [
        StrategyBars(
            label_set_title(labels),
            palette[labels[0]],
            {names[row]: shares[labels] for row, shares in shares_by_row.items() if labels in shares},
        )
        for labels in label_sets
    ]
    axis_title = f"Share of trials ({first_group})" if first_group and not other_groups else "Share of trials"
    return partial(share_bars_figure, strategies, axis_title, width=_WIDTH)


def _shares_by_row(findings: Sequence[ShareFinding]) -> dict[_RowName, Shares]:
    rows = {}
    for finding in findings:
        for levels, shares in finding.shares.items():
            names = [f"{name} {level}" for name, level in zip(finding.variable_names, levels, strict=True)]
            rows[_RowName(finding.group, ", ".join(name.removeprefix("condition ") for name in names))] = (
                shares
            )
    return rows


def _summary(finding: ShareFinding, labels: LabelSet) -> TermSummary:
    """Return a strategy's shares in the form in which the figures of effects take any outcome."""
    title = label_set_title(labels)
    means = {values: shares[labels] for values, shares in finding.shares.items() if labels in shares}
    return TermSummary(finding.group, finding.term, share_outcome(title, title, title), "", [], means)


def _note(all_shares: Sequence[Shares], label_sets: Sequence[LabelSet]) -> str:
    """Return what the marks are, and what is not drawn."""
    has_intervals = any(not math.isnan(share.low) for shares in all_shares for share in shares.values())
    marks = "Means over people, with 95% intervals." if has_intervals else "Estimated shares of the trials."
    if set(used_sets(all_shares)) - set(label_sets):
        return f"{marks} Only the most used strategies are drawn."
    return f"{marks} Strategies under {MIN_SHARE_SHOWN:.0%} are not drawn."
