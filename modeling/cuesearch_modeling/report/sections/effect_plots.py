"""The figure of one term's effects, with a panel for each outcome, and the note under it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from cuesearch_modeling.effects.terms import Term
from cuesearch_modeling.figures.effects import EffectAxis, EffectPanel, EffectSeries, effect_figure
from cuesearch_modeling.figures.files import DrawFigure
from cuesearch_modeling.report.analyses import PlannedAnalysis
from cuesearch_modeling.report.formatting import format_range, join_words
from cuesearch_modeling.report.prose.levels import format_value
from cuesearch_modeling.report.prose.outcomes import Outcome, Unit
from cuesearch_modeling.report.prose.summaries import LevelValues, TermSummary
from cuesearch_modeling.results.bounded_estimate import UNANSWERED_TRIALS, is_range, quoted_values
from cuesearch_shared.wire.classification import ParameterEstimate


def draw_term(summaries: Sequence[TermSummary]) -> DrawFigure | None:
    """Return what draws one term's summaries in all groups, or None if none of them has means."""
    axis_index = _axis_index(summaries[0].term)
    axis = _horizontal_axis(summaries, axis_index)
    series_by_outcome: dict[Outcome, dict[str, EffectSeries]] = {}
    for summary in summaries:
        if summary.means:
            series = _labelled_series(summary, axis_index, axis)
            series_by_outcome.setdefault(summary.outcome, {}).update(series)
    panels = [
        EffectPanel(outcome.title, series, outcome.axis_range, outcome.unit is Unit.SHARE)
        for outcome, series in series_by_outcome.items()
    ]
    return partial(effect_figure, axis, panels) if panels else None


def _axis_index(term: Term) -> int:
    """Return the index in the term of the variable that goes on the horizontal axis.

    That is a covariate, or else the factor with the most levels. In a tie, one within people is preferred.
    """
    ranks = [(not variable.is_factor, len(variable.levels), variable.within) for variable in term]
    return ranks.index(max(ranks))


def _horizontal_axis(summaries: Sequence[TermSummary], axis_index: int) -> EffectAxis:
    """Return an axis with the levels of all groups, in the order of the group that has the most."""
    variable_by_group = [summary.term[axis_index] for summary in summaries]
    fullest = max(variable_by_group, key=lambda variable: len(variable.levels))
    all_levels = [level for variable in (fullest, *variable_by_group) for level in variable.levels]
    is_interaction = len(summaries[0].term) > 1
    is_connected = fullest.within or not fullest.is_factor or is_interaction
    return EffectAxis(fullest.name, tuple(dict.fromkeys(all_levels)), is_connected=is_connected)


def _labelled_series(summary: TermSummary, axis_index: int, axis: EffectAxis) -> dict[str, EffectSeries]:
    """Return a series for each combination of the variables that are not on the axis, by its label."""
    other_names = _without_index(summary.variable_names, axis_index)
    by_label = {}
    for other_values in dict.fromkeys(_without_index(values, axis_index) for values in summary.means):
        labels = [summary.group] if summary.group else []
        labels += [
            f"{name} {format_value(value)}" for name, value in zip(other_names, other_values, strict=True)
        ]
        means = _along_axis(summary.means, other_values, axis_index, axis)
        by_label[", ".join(labels)] = EffectSeries(
            {x: _with_drawable_interval(mean) for x, mean in means.items()},
            [_along_axis(values, other_values, axis_index, axis) for values in summary.person_values],
        )
    return by_label


def _along_axis[Entry](
    entries: Mapping[LevelValues, Entry], other_values: LevelValues, axis_index: int, axis: EffectAxis
) -> dict[float, Entry]:
    """Return one series' entries by their x on the axis, which is a level's index or a covariate's value.

    `entries` are by the values of all the term's variables. The series has those in which the variables that
    are not on the axis have `other_values`.
    """
    by_x = {}
    for values, entry in entries.items():
        if _without_index(values, axis_index) == other_values:
            value = values[axis_index]
            x = axis.levels.index(str(value)) if axis.levels else float(value)
            by_x[x] = entry
    return by_x


def _with_drawable_interval(mean: ParameterEstimate) -> ParameterEstimate:
    """Return the mean with an interval that adds nothing to it if it has none, as for a single person."""
    if not math.isnan(mean.low):
        return mean
    return replace(mean, low=min(quoted_values(mean)), high=max(quoted_values(mean)))


def _without_index[Element](elements: tuple[Element, ...], index: int) -> tuple[Element, ...]:
    return elements[:index] + elements[index + 1 :]


def figure_note(summaries: Sequence[TermSummary], plan: PlannedAnalysis) -> str:
    """Return the note under a term's figure, which explains only what is drawn in it."""
    return " ".join(_note_sentences(summaries, plan))


def _note_sentences(summaries: Sequence[TermSummary], plan: PlannedAnalysis) -> Iterator[str]:
    term = summaries[0].term
    drawn = [summary for summary in summaries if summary.means]
    drawn_measures = [summary for summary in drawn if not summary.is_from_model]
    if any(summary.is_from_model for summary in drawn):
        yield f"The median person's parameter under {plan.model}, with its 95% interval."
    if not term[_axis_index(term)].is_factor:
        yield "Lines run from one standard deviation below the mean to one above."
        if drawn_measures:
            yield "The slope with its 95% interval. Dots are people."
    elif _has_any_interval(drawn_measures):
        yield "Means over people with 95% intervals. Faint marks are people."
    elif drawn_measures:
        yield "Means, which have no interval without spread among people."
    yield from describe_ranges(mean for summary in drawn for mean in summary.means.values())
    yield from describe_uneven_levels(term, [summary.person_values for summary in drawn_measures])
    if _has_any_interval(drawn) and any(variable.within and variable.is_factor for variable in term):
        yield "Two levels' intervals may overlap although the change within people is clear."
    if any(summary.outcome.name == "timed_out" for summary in drawn):
        yield "Times and right choices are of the trials that did not time out."
    if any(len(design.variables) > len(term) for design in plan.designs.values()):
        yield "Other factors are averaged over, with every level counting alike."
    covariates = list(dict.fromkeys(name for summary in drawn for name in summary.adjusted_for))
    if covariates:
        yield f"The means are not adjusted for {join_words(covariates)}."


def describe_ranges(estimates: Iterable[ParameterEstimate]) -> Iterator[str]:
    """Yield a sentence on the marks for ranges in a term's figure, if it has any."""
    if any(map(is_range, estimates)):
        yield f"A thick bar is the range that {UNANSWERED_TRIALS} leave open."


def describe_uneven_levels(term: Term, series: Iterable[Sequence[Collection[LevelValues]]]) -> Iterator[str]:
    """Yield a sentence if the means at levels within people are not all of the same people.

    Each of `series` is one outcome in one group, and has for each person the levels at which they count.
    """
    if not all(variable.is_factor for variable in term):
        return
    within = [index for index, variable in enumerate(term) if variable.within]
    head_counts: list[int] = []
    for levels_by_person in series:
        own_levels = {
            frozenset(tuple(levels[index] for index in within) for levels in own)
            for own in levels_by_person
            if own
        }
        if len(own_levels) > 1:
            head_counts += Counter(levels for own in levels_by_person for levels in own).values()
    if head_counts:
        yield (
            "Not everybody has every level, so the means are of different people "
            f"({format_range(head_counts)} at a level), and can differ even if nobody changed. An effect "
            "compares only those who have both of its levels."
        )


def _has_any_interval(summaries: Sequence[TermSummary]) -> bool:
    return any(not math.isnan(mean.low) for summary in summaries for mean in summary.means.values())
