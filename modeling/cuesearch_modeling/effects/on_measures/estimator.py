"""The second stage: from people's scores on one measure to the mean at each level and each effect.

Every rule on what an effect may be taken for is applied here, so tables, notes and sentences all agree. An
interval is widened for timeouts, missing trials and unequal exclusions. An effect is marked as confounded if
the trials that it compares differ in something that changes the measure by itself.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from cuesearch_modeling.effects.attrition import Attrition
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate, LevelEstimate, MissingData
from cuesearch_modeling.effects.on_measures.coding import CellMeansCoding
from cuesearch_modeling.effects.on_measures.scores import DesignTrials, PersonFits
from cuesearch_modeling.effects.on_measures.timeouts import FinishedValues, ValueRanges
from cuesearch_modeling.effects.t_tests import ALPHA, Regression, TTest, mean_t_test, t_test
from cuesearch_modeling.effects.terms import Contrast
from cuesearch_modeling.effects.trial_aspects import PRACTICE, TrialAspect
from cuesearch_modeling.effects.trial_measures import Bounds, TrialMeasure
from cuesearch_shared.notes import explanation
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.cue_arrays import Array, Mask
from cuesearch_shared.warnings import warn
from cuesearch_shared.wire.classification import ParameterEstimate


class BetweenPeople:
    """The regression of people's scores on the variables between them, which all measures share."""

    def __init__(self, design: EffectsDesign) -> None:
        self.coding = CellMeansCoding.from_variables(design.between_variables)
        self.cell_indicators = self.coding.indicators(design.person_points())
        self._covariates = _standardized_covariates(design, self.coding)
        self.coding.require_separable(self.cell_indicators, self._covariates)
        self.attrition = Attrition(design)

    def test(self, contrast: Contrast, scores: Array) -> TTest | None:
        """Return the test of a contrast, given each person's score on its part within people."""
        return t_test(scores, self.cell_indicators, self._covariates, self.coding.contrast_weights(contrast))

    def person_weights(self, contrast: Contrast, has_score: Mask) -> Array:
        """Return the weight of each person's score in a contrast."""
        matrix = np.hstack([self.cell_indicators, self._covariates])[has_score]
        regression = Regression(matrix, self.coding.contrast_weights(contrast))
        weights = np.zeros(len(has_score))
        weights[has_score] = np.where(regression.contributes, regression.score_weights, 0)
        return weights


class MeasureEstimator:
    """Estimates the levels and the effects of one measure.

    Attributes:
        scores: people's means and slopes, as they were observed.
    """

    def __init__(
        self, name: str, measure: TrialMeasure, trials: DesignTrials, between: BetweenPeople
    ) -> None:
        self._name = name
        self._measure = measure
        self._trials = trials
        self._between = between
        observed = trials.values(measure.value_for)
        self._finished = FinishedValues(trials, measure, observed)
        # A timed-out trial may have no value, and still have a range.
        self._fits = PersonFits(trials, has_value=~np.isnan(self._finished.ranges.lowest))
        observed_fits = PersonFits(trials, ~np.isnan(observed)) if self._finished.is_unknown.any() else None
        self.scores = (observed_fits or self._fits).scores(observed)

    @cached_property
    def bounds(self) -> Bounds:
        """The lowest and the highest value that the measure can have on any of the design's boards."""
        return self._measure.bounds_over(self._trials.tasks())

    def levels(self) -> Iterator[LevelEstimate]:
        """Yield the observed mean over people in each design cell, with its interval cut to the bounds."""
        between = self._between
        for between_levels, indicator in zip(
            between.coding.design_cells, between.cell_indicators.T, strict=True
        ):
            is_member = indicator == 1
            for cell, within_levels in enumerate(self._trials.coding.design_cells):
                if test := mean_t_test(self.scores.means[is_member, cell]):
                    bounds = self._measure.bounds_over(self._trials.tasks(is_member, cell))
                    value = test.estimate_with_interval()
                    point = between_levels | within_levels
                    yield LevelEstimate(self._name, point, clipped(value, bounds), test=test)

    def effect(self, contrast: Contrast) -> EffectEstimate | None:
        """Return the estimate of a contrast, or None if the observed values do not identify it."""
        within_weights = self._trials.coding.contrast_weights(contrast)
        test = self._between.test(contrast, self.scores.weighted_sums(within_weights))
        if test is None:
            return None
        estimate = EffectEstimate.from_t_test(self._name, contrast, test)
        if estimate.effect:
            estimate = self._allowing_for_missing_data(estimate, within_weights)
        if estimate.effect and all(variable.is_factor for variable in contrast.term):
            lowest, highest = self.bounds
            largest = (highest - lowest) * 2 ** (len(contrast.term) - 1)
            estimate = replace(estimate, effect=clipped(estimate.effect, (-largest, largest)))
        return replace(estimate, confounds=self._confounds(estimate))

    def _allowing_for_missing_data(self, observed: EffectEstimate, within_weights: Array) -> EffectEstimate:
        """Return the estimate with an interval that allows for timeouts, gaps and unequal exclusions."""
        contrast, estimate = observed.contrast, observed
        has_score = self._fits.identifies(within_weights)
        person_weights = self._between.person_weights(contrast, has_score)
        trial_weights = self._fits.trial_weights(within_weights, person_weights)
        is_compared = trial_weights != 0
        has_timeouts = bool(self._finished.is_unknown[is_compared].any())
        trimming = self._between.attrition.trimming(contrast, person_weights, has_score)
        missing_shares = self._trials.missing_shares
        has_gaps = not self._measure.is_of_person and bool(missing_shares[is_compared].any())
        if not (has_timeouts or has_gaps or trimming):
            return observed

        is_main_effect = len(contrast.term) == 1
        ranges = (
            self._finished.ranges_for_main_effect(is_compared) if is_main_effect else self._finished.ranges
        )
        scores = self._extreme_scores(ranges, within_weights, adds=trial_weights > 0)
        if has_timeouts:
            lowest, highest = self._bound_tests(contrast, scores, added_variances=np.zeros(2))
            estimate = replace(estimate.widened(lowest, highest, MissingData.TIMEOUTS), cap=ranges.cap)
        if has_gaps:
            ranges = self._finished.with_missing_trials(ranges, missing_shares, self.bounds)
            scores = self._extreme_scores(ranges, within_weights, adds=trial_weights > 0)
            lowest, highest = self._bound_tests(contrast, scores, added_variances=np.zeros(2))
            estimate = estimate.widened(lowest, highest, MissingData.GAPS)
        if trimming:
            lowest, highest = self._bound_tests(contrast, *trimming.apply(scores))
            estimate = estimate.widened(lowest, highest, MissingData.EXCLUSIONS)
        return estimate

    def _extreme_scores(self, ranges: ValueRanges, within_weights: Array, adds: Mask) -> Array:
        """Return people's scores where the contrast is lowest and where it is highest, shape (2, person)."""
        at_lowest = np.where(adds, ranges.lowest, ranges.highest)
        at_highest = np.where(adds, ranges.highest, ranges.lowest)
        return np.array(
            [self._fits.scores(each).weighted_sums(within_weights) for each in (at_lowest, at_highest)]
        )

    def _bound_tests(self, contrast: Contrast, scores: Array, added_variances: Array) -> Iterator[TTest]:
        """Yield the tests of a contrast's lowest and highest value."""
        for bound_scores, added_variance in zip(scores, added_variances, strict=True):
            test = self._between.test(contrast, bound_scores)
            assert test is not None  # since the observed values, which are fewer, identify the contrast
            yield replace(test, standard_error=np.sqrt(test.standard_error**2 + added_variance))

    def _confounds(self, estimate: EffectEstimate) -> tuple[str, ...]:
        """Return the words for each aspect on which the measure depends, and in which the trials differ.

        What confounds a main effect confounds its interactions too: on a larger board, any effect on the
        number of openings is larger.
        """
        contrast = estimate.contrast
        parts = [
            contrast.restricted_to(variables)
            for size in range(1, len(contrast.term) + 1)
            for variables in itertools.combinations(contrast.term, size)
        ]
        aspects = [
            aspect
            for aspect in self._measure.depends_on
            if not aspect.scales_measures or self._could_account_for(aspect, estimate)
        ]
        if self._trials.design.confounded_with_practice(contrast.term):
            aspects.append(PRACTICE)
        return tuple(
            aspect.words for aspect in aspects if any(self._differs_in(aspect, part) for part in parts)
        )

    def _could_account_for(self, aspect: TrialAspect, estimate: EffectEstimate) -> bool:
        """Return whether an effect would be in doubt if the measure were proportional to an aspect.

        An effect of a property of the items is meant to be one of the items, so it is never in doubt.
        """
        effect, contrast = estimate.effect, estimate.contrast
        if effect is None or any(map(self._trials.design.describes_items, contrast.term)):
            return False
        # The value nearest to 0 that the data allow.
        least = np.clip(0, effect.low, effect.high) if estimate.has_interval else effect.mean
        within_weights = self._trials.coding.contrast_weights(contrast)
        for values in self._trials.aspect_values(aspect):
            scores = self._fits.scores(values)
            if test := self._between.test(contrast, scores.weighted_sums(within_weights)):
                expected = test.estimate * np.nanmean(self.scores.means) / np.nanmean(scores.means)
                if least != 0 and expected / least >= 1 - ROUNDING_TOLERANCE:
                    return True
        return False

    def _differs_in(self, aspect: TrialAspect, contrast: Contrast) -> bool:
        """Return whether a contrast has an effect on an aspect of the trials, as if that were a measure.

        So boards that were counterbalanced or drawn at random confound nothing.
        """
        for values in self._trials.aspect_values(aspect):
            within_weights = self._trials.coding.contrast_weights(contrast)
            test = self._between.test(contrast, self._fits.scores(values).weighted_sums(within_weights))
            if test and test.estimate != 0 and (math.isnan(test.p) or test.p < ALPHA):
                return True
        return False


def clipped(value: ParameterEstimate, bounds: Bounds) -> ParameterEstimate:
    """Return an estimate whose interval is cut to what is possible."""
    return ParameterEstimate(*np.clip([value.mean, value.low, value.high], *bounds).tolist())


def _standardized_covariates(design: EffectsDesign, between: CellMeansCoding) -> Array:
    """Return the covariates in standard deviations from their means, with shape (person, covariate).

    Also issues warnings that give each one's standard deviation and range, for the notes beside the results.
    """
    standardized = np.empty((len(design.people), len(between.covariates)))
    for column, covariate in enumerate(between.covariates):
        numbers = design.covariate_values(covariate)
        standardized[:, column] = (numbers - covariate.mean) / covariate.sd
        warn(explanation(f"A standard deviation of {covariate.name} is {covariate.sd:.4g}."))
        warn(explanation(f"{covariate.name} runs from {numbers.min():g} to {numbers.max():g}."))
    return standardized
