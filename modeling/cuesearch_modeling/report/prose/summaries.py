"""What the report says of one term's effect on one outcome in one group, from a model or from measures.

A sentence and a plot are made from the same summary, so they cannot disagree.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison
from cuesearch_modeling.effects.on_measures.estimator import clipped
from cuesearch_modeling.effects.on_measures.marginal_means import MarginalMeans, PairedMeans
from cuesearch_modeling.effects.on_parameters.fit import EffectsFit
from cuesearch_modeling.effects.terms import Contrast, Term, term_contrasts
from cuesearch_modeling.effects.variables import VariableValue
from cuesearch_modeling.report.prose.outcomes import (
    Outcome,
    measure_outcomes,
    parameter_outcome,
)
from cuesearch_modeling.results.parameter_words import is_error_parameter
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.classification import ParameterEstimate

type LevelValues = tuple[VariableValue, ...]  # a value of each of a term's variables


@dataclass(frozen=True, eq=False)
class TermSummary:
    """One term's effect on one outcome in one group, with all that its sentence and its plot need.

    Attributes:
        group: the group's name as `group_label` gives it.
        scale: the scale of a model's effects, or "" for a measure.
        estimates: the estimates of the term's contrasts.
        means: the outcome at the term's levels, or at three points along a covariate.
        person_values: the same for each person, as far as a measure has it.
        sd: the covariate's standard deviation, if that is the whole term.
        adjusted_for: covariates for which the estimates are adjusted, while the means are not.
        unbalanced_factors: other factors whose levels count alike, though they differ in their number of
            people.
        interaction_p_values: for each other factor, the smallest p value of its interaction with the term.
        paired_means: for a contrast whose two levels not everybody has, the means of those who do.
        reduced_samples: for a contrast from which a covariate leaves some people out, how many remain.
        constant: a measure's value, if everybody has the same at every level.
        other_pairs: the estimates between levels other than the reference.
    """

    group: str
    term: Term
    outcome: Outcome
    scale: str
    estimates: Sequence[EffectEstimate]
    means: Mapping[LevelValues, ParameterEstimate] = field(default_factory=dict)
    person_values: Sequence[Mapping[LevelValues, float]] = ()
    sd: float = math.nan
    adjusted_for: Sequence[str] = ()
    unbalanced_factors: Sequence[str] = ()
    interaction_p_values: Mapping[str, float] = field(default_factory=dict)
    paired_means: Mapping[Contrast, PairedMeans] = field(default_factory=dict)
    reduced_samples: Mapping[Contrast, int] = field(default_factory=dict)
    constant: float | None = None
    other_pairs: Sequence[EffectEstimate] = ()

    @property
    def pairwise_estimates(self) -> list[EffectEstimate]:
        """The `estimates` and the `other_pairs`. Conclusions rest on these, and so not on the reference."""
        return [*self.estimates, *self.other_pairs]

    @property
    def is_from_model(self) -> bool:
        return bool(self.scale)

    @property
    def variable_names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.term)

    def unconfounded(self) -> "TermSummary | None":
        """Return the summary with only the estimates that are not confounded, or None if all are."""
        estimates = [estimate for estimate in self.estimates if not estimate.confounds]
        other_pairs = [estimate for estimate in self.other_pairs if not estimate.confounds]
        return replace(self, estimates=estimates, other_pairs=other_pairs) if estimates else None


def group_label(group: str, people: Sequence[Participant]) -> str:
    """Return a group's name without the "all" that stands for everybody.

    So "all" becomes "", and "all (simulated)" becomes "simulated".
    """
    if all(person.condition == "all" for person in people):  # then it is the researcher's own word
        return group
    return re.sub(r"^all( \((.*)\))?$", r"\2", group)


def summarize_model(group: str, design: EffectsDesign, model: str, fit: EffectsFit) -> Iterator[TermSummary]:
    """Yield a summary for each term and each parameter that says how people decide.

    Parameters of error are left to the tables, unless the model has no others.
    """
    all_parameters = list(dict.fromkeys(estimate.outcome for estimate in fit.effects))
    strategy_parameters = [name for name in all_parameters if not is_error_parameter(name)]
    for parameter in strategy_parameters or all_parameters:
        outcome = parameter_outcome(model, parameter)
        effects = [estimate for estimate in fit.effects if estimate.outcome == parameter]
        levels = [level for level in fit.levels if level.outcome == parameter]
        for term in design.terms:
            estimates = [estimate for estimate in effects if estimate.contrast.term == term]
            names = [variable.name for variable in term]
            # The levels of this term are those whose point has just the term's variables.
            means = {
                tuple(level.point.values()): level.value
                for level in levels
                if level.value and list(level.point) == names
            }
            pairs = [one for one in fit.other_pairs if (one.outcome, one.contrast.term) == (parameter, term)]
            scale = estimates[0].scale
            yield TermSummary(group, term, outcome, scale, estimates, means, sd=term[0].sd, other_pairs=pairs)


def summarize_measures(
    group: str, design: EffectsDesign, comparison: GroupComparison, outcomes: Sequence[Outcome] = ()
) -> Iterator[TermSummary]:
    """Yield a summary for each of the design's terms and each of `outcomes`, or else of the usual ones.

    `comparison` is of the same people and variables. It has every interaction of the factors, and the design
    has only those that the question asks about.
    """
    measures = list(dict.fromkeys(estimate.outcome for estimate in comparison.effects))
    cue_keys = {column_key(name) for person in design.people for name in person.task.cues.names}
    reveals = {board.reveal for boards in design.boards_by_cell for board in boards}
    if "earnings" in measures and not _has_points(design):
        measures.remove("earnings")
    for outcome in outcomes or measure_outcomes(measures, cue_keys, reveals):
        summarizer = _MeasureSummarizer(group, design, comparison, outcome)
        for term in design.terms:
            if summary := summarizer.summarize(term):
                yield summary


def _has_points(design: EffectsDesign) -> bool:
    """Return whether anybody won or lost a point. A log has the column even if its task had none."""
    entries = (trial.columns.get("points") for group in design.trial_groups for trial in group.trials)
    return any(entry.number for entry in entries if entry)


class _MeasureSummarizer:
    """Summarizes the terms of a design for one measure."""

    def __init__(
        self, group: str, design: EffectsDesign, comparison: GroupComparison, outcome: Outcome
    ) -> None:
        self._group = group
        self._design = design
        self._outcome = outcome
        self._comparison = comparison
        self._bounds = comparison.bounds[outcome.name]
        person_means = list(comparison.person_means(outcome.name))
        self._marginal_means = MarginalMeans(design, person_means, self._bounds)
        values = {round(mean.value, 12) for mean in person_means}
        self._constant = values.pop() if len(values) == 1 else None
        self._estimates_by_name = {
            estimate.contrast.name: estimate
            for estimate in comparison.effects
            if estimate.outcome == outcome.name
        }

    def summarize(self, term: Term) -> TermSummary | None:
        """Return the term's summary, or None if the measure has no estimate of any of its contrasts."""
        estimates = self._estimates(term)
        if not estimates:
            return None
        reduced_samples = self._reduced_samples(term, estimates)
        summary = TermSummary(
            self._group,
            term,
            self._outcome,
            scale="",
            estimates=estimates,
            reduced_samples=reduced_samples,
            constant=self._constant,
            other_pairs=self._other_pairs(term),
        )
        if all(variable.is_factor for variable in term):
            return self._with_level_means(summary)
        if len(term) == 1:
            return self._with_regression_line(summary)
        return summary

    def _estimates(self, term: Term) -> list[EffectEstimate]:
        """Return the estimates of the term's contrasts, with their variables in the term's order."""
        # The comparison names a contrast with its variables within people first.
        comparison_order = [*self._design.within_variables, *self._design.between_variables]
        estimates = []
        for contrast in term_contrasts(term):
            if estimate := self._estimates_by_name.get(contrast.restricted_to(comparison_order).name):
                estimates.append(replace(estimate, contrast=contrast))
        return estimates

    def _other_pairs(self, term: Term) -> list[EffectEstimate]:
        return self._comparison.other_pairs(self._outcome.name, [variable.name for variable in term])

    def _reduced_samples(self, term: Term, estimates: Sequence[EffectEstimate]) -> dict[Contrast, int]:
        """Return the number of people in each contrast whose t-test has fewer than the whole design.

        It is empty unless the term varies within people, and so does some covariate. Such a term needs each
        person's slope, which some people's trials cannot give.
        """
        has_personal_slopes = any(not variable.is_factor for variable in self._design.within_variables)
        if not (has_personal_slopes and self._design.within_part(term)):
            return {}
        return {
            estimate.contrast: estimate.test.people
            for estimate in estimates
            if estimate.has_interval and estimate.test and estimate.test.people < len(self._design.people)
        }

    def _with_level_means(self, summary: TermSummary) -> TermSummary:
        """Return the summary of a term of factors, with its means and with what qualifies them."""
        term, design = summary.term, self._design
        means: dict[LevelValues, ParameterEstimate] = {}
        person_values: list[dict[LevelValues, float]] = [{} for _ in design.people]
        for levels, values in self._marginal_means.person_values_by_levels(term).items():
            if mean := self._marginal_means.group_mean(values):
                means[levels] = mean
            for index, value in enumerate(values.tolist()):
                if not math.isnan(value):
                    person_values[index][levels] = value
        # Covariates between people adjust every effect. Those within people adjust only an effect within.
        adjusting = design.variables if term[0].within else design.between_variables
        return replace(
            summary,
            means=means,
            person_values=person_values,
            adjusted_for=[variable.name for variable in adjusting if not variable.is_factor],
            unbalanced_factors=self._unbalanced_factors(term),
            interaction_p_values=self._interaction_p_values(term),
            paired_means=self._paired_means(summary),
        )

    def _paired_means(self, summary: TermSummary) -> dict[Contrast, PairedMeans]:
        """Return the means of the people who have both levels, for each contrast where not everybody has.

        It is empty unless the term is a single factor within people.
        """
        factor, *other_factors = summary.term
        if other_factors or not factor.within:
            return {}
        by_contrast = {}
        for contrast in (estimate.contrast for estimate in summary.pairwise_estimates):
            if means := self._marginal_means.paired_means(factor, *contrast.levels, *contrast.references):
                by_contrast[contrast] = means
        return by_contrast

    def _unbalanced_factors(self, term: Term) -> list[str]:
        """Return the factors between people, outside the term, whose levels differ in their head counts."""
        names = []
        for variable in self._design.between_variables:
            if variable.is_factor and variable not in term:
                head_counts = Counter(variable.observed_values(self._design.people))
                if len(set(head_counts.values())) > 1:
                    names.append(variable.name)
        return names

    def _interaction_p_values(self, term: Term) -> dict[str, float]:
        """Return the smallest p value of the term's interaction with each other factor, asked for or not."""
        return {
            other.name: min(
                (
                    estimate.p_value
                    for estimate in (*self._estimates((*term, other)), *self._other_pairs((*term, other)))
                    if not estimate.confounds
                ),
                default=1.0,
            )
            for other in self._design.variables
            if other.is_factor and other not in term
        }

    def _with_regression_line(self, summary: TermSummary) -> TermSummary:
        """Return the summary of a covariate, with the line of its slope through the mean.

        The line runs from one standard deviation below the mean to one above. Its interval is between the
        lines for the ends of the slope's interval.
        """
        [covariate] = summary.term
        slope = summary.estimates[0].effect
        numbers = self._design.covariate_values(covariate)
        centre, sd = float(numbers.mean()), float(numbers.std(ddof=1))
        person_means = self._marginal_means.person_values(point={})  # over all design cells
        grand_mean = self._marginal_means.group_mean(person_means)
        line: dict[LevelValues, ParameterEstimate] = {}
        if grand_mean and slope:
            for sds in (-1, 0, 1):
                low, high = sorted(grand_mean.mean + sds * end for end in (slope.low, slope.high))
                on_line = ParameterEstimate(grand_mean.mean + sds * slope.mean, low, high)
                line[(centre + sds * sd,)] = clipped(on_line, self._bounds)
        person_values: list[dict[LevelValues, float]] = []
        if not covariate.within:
            pairs = zip(numbers.tolist(), person_means.tolist(), strict=True)
            person_values = [{(number,): mean} for number, mean in pairs if not math.isnan(mean)]
        return replace(summary, means=line, person_values=person_values, sd=sd)
