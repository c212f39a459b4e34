"""From the fitted mixture to shares and differences of shares, with the person as the unit.

The steps are those of any other measure. The part of a contrast within people reduces each person's trials
to one score, and the part between people is a regression of those scores. A trial's value is its posterior
under the fitted model, so the uncertainty of that fit is added to the standard error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cuesearch_modeling.effects.attrition import Attrition
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.evidence import TrialEvidence
from cuesearch_modeling.effects.on_shares.mixture import MixtureFit
from cuesearch_modeling.effects.on_shares.threshold_extremes import EXTREME_LABELS
from cuesearch_modeling.effects.t_tests import Regression
from cuesearch_modeling.effects.terms import Contrast, SignedPoint, Term, design_matrix
from cuesearch_modeling.effects.variables import DesignPoint
from cuesearch_modeling.groups.timeouts import timeout_room
from cuesearch_shared.strategies.built_in import THRESHOLD
from cuesearch_shared.strategies.cue_arrays import Array, Mask

ALPHA = 0.05
_TRACE = 1e-4  # the weight among its rivals of a label that nobody uses


@dataclass(frozen=True, eq=False)
class ShareSums:
    """A share, or a sum of shares with signs, for each set of labels. Arrays have the set as their last axis.

    Attributes:
        estimate: supposes that timeouts have nothing to do with strategy.
        ranges: the lowest and the highest that it would be if the timed-out and the missing trials had all
            gone one way. The shape is (2, set).
        bounds: the same, widened for the trials that may be a threshold's, and for any unequal exclusions.
        standard_errors, df: those of the bounds. They are NaN with too few people.
        scores: each person's own part, shape (person, set). It is NaN for those whom the regression lacks.
        people: how many of those with a score are in the design cells that the estimate draws on.
    """

    estimate: Array
    ranges: Array
    bounds: Array
    standard_errors: Array
    df: float
    scores: Array
    people: int

    @property
    def has_score(self) -> Mask:
        """For each person, whether they are in the regression."""
        return np.asarray(~np.isnan(self.scores[:, 0]))

    def margins(self, alpha: float) -> Array:
        """Return what is added to the bounds for an interval that misses with probability `alpha`."""
        return np.asarray(special.stdtrit(self.df, 1 - alpha / 2) * self.standard_errors * [[-1], [1]])

    @property
    def p_values(self) -> Array:
        """The smallest `alpha` at which the interval leaves out 0."""
        t = (self.bounds / self.standard_errors * [[1], [-1]]).max(axis=0)
        return np.asarray(2 * special.stdtr(self.df, -t.clip(min=0)))


class ShareEstimator:
    """Estimates any share or contrast of shares, from the mixture's fit to a design's trials.

    `label_sets`, with shape (label, set), is 1 for the members of each set of labels that is estimated.
    """

    def __init__(
        self, design: EffectsDesign, evidence: TrialEvidence, fit: MixtureFit, label_sets: Array
    ) -> None:
        self.fit = fit
        self._fitted_sets = label_sets[evidence.is_in_use]
        self._within_terms = design.personal_terms[1:]
        self._within = evidence.data.within
        self._within_inverses = np.linalg.pinv(self._within, rtol=1e-10)
        between_parts = dict.fromkeys(design.between_part(term) for term in design.terms)
        self._between_terms: list[Term] = [term for term in between_parts if term]
        self._between = design_matrix(self._between_terms, design.person_points())
        factors = [variable.name for variable in design.between_variables if variable.is_factor]
        cells = [tuple(point[name] for name in factors) for point in design.person_points()]
        cell_numbers = {cell: number for number, cell in enumerate(cells)}
        self._cell_by_person = np.array([cell_numbers[cell] for cell in cells])
        self._values = self.fit.posteriors @ self._fitted_sets  # (person, trial, set)
        self._timed_out = evidence.timed_out
        self._attrition = Attrition(design)
        fall, rise = _room_for_timeouts(self._values, evidence, label_sets)
        # Each trial also stands for its part of the missing ones, which may have had any strategy.
        missing = _missing_shares(design, evidence)[..., None]
        self._may_fall = (1 - missing) * fall + missing * self._values
        self._may_rise = (1 - missing) * rise + missing * (1 - self._values)
        self._to_threshold = _moves_to_threshold(self.fit.posteriors, evidence, label_sets)
        self._information = _trial_information(self.fit.shares, evidence, label_sets)

    def mean_at(self, point: DesignPoint, among: Mask | None = None) -> ShareSums | None:
        """Return the shares at a point, or None if nobody's trials tell. `among` is true for those to use."""
        here = [SignedPoint(1, point)]
        return self.weighted_sum(here, here, among)

    def weighted_sum(
        self,
        within: Sequence[SignedPoint],
        between: Sequence[SignedPoint],
        among: Mask | None = None,
        trim_for: Contrast | None = None,
    ) -> ShareSums | None:
        """Return the contrast that has these parts within people and between them, or None as `mean_at`.

        With `trim_for`, which is that contrast, the bounds also allow for unequal exclusions.
        """
        own_weights, has_score = self._own_weights(within)
        if among is not None:
            has_score &= among
        return self._sum_over_people(own_weights, has_score, between, trim_for)

    def overall_mean(self) -> ShareSums | None:
        """Return the shares over all levels, or None as `mean_at`.

        Someone who lacks a level counts with the mean of their trials. To leave them out would describe only
        the people who finished, and those may have used other strategies.
        """
        anywhere = [SignedPoint(1, {})]
        own_weights, has_every_level = self._own_weights(anywhere)
        is_trial = self._within.any(axis=-1)  # and not padding
        equal_weights = is_trial / is_trial.sum(axis=1, keepdims=True).clip(min=1)
        own_weights = np.where(has_every_level[:, None], own_weights, equal_weights)
        return self._sum_over_people(own_weights, np.asarray(is_trial.any(axis=1)), anywhere)

    def _own_weights(self, within: Sequence[SignedPoint]) -> tuple[Array, Mask]:
        """Return each trial's weight in its person's score, and who has the trials that the score needs."""
        within_weights = _signed_sum(self._within_terms, within)
        own_weights = within_weights @ self._within_inverses
        reproduced = np.einsum("it,itq->iq", own_weights, self._within)
        return own_weights, np.asarray(np.isclose(reproduced, within_weights).all(axis=1))

    def _sum_over_people(
        self,
        own_weights: Array,
        has_score: Mask,
        between: Sequence[SignedPoint],
        trim_for: Contrast | None = None,
    ) -> ShareSums | None:
        """Return the part between people of a contrast, given `_own_weights` for its part within them."""
        if not has_score.any():
            return None
        regression = Regression(self._between[has_score], _signed_sum(self._between_terms, between))
        if not regression.is_identified:
            return None

        person_weights = np.zeros(len(has_score))
        person_weights[has_score] = np.where(regression.contributes, regression.score_weights, 0)
        trial_weights = person_weights[:, None] * own_weights
        adds = trial_weights[..., None] > 0
        at_lowest = self._values + np.where(adds, -self._may_fall, self._may_rise)
        at_highest = self._values + np.where(adds, self._may_rise, -self._may_fall)
        scores = np.einsum("it,its->is", own_weights, self._values)
        bound_scores = np.einsum("it,bits->bsi", own_weights, np.array([at_lowest, at_highest]))
        ranges = bound_scores @ person_weights
        # The trials that may be a threshold's all stay or all move, whichever widens each bound.
        moves = np.einsum("it,its->si", own_weights, self._to_threshold)
        is_widened = moves @ person_weights * [[-1], [1]] > 0  # (bound, set)
        bound_scores = bound_scores + is_widened[..., None] * moves
        added_variances = np.zeros(bound_scores.shape[:2])
        if trim_for and (trimming := self._attrition.trimming(trim_for, person_weights, has_score)):
            bound_scores, added_variances = trimming.apply(bound_scores)
        standard_errors, df = self._standard_errors(regression, bound_scores, has_score, trial_weights)
        is_in_used_cell = np.isin(self._cell_by_person, self._cell_by_person[person_weights != 0])
        return ShareSums(
            estimate=(person_weights @ scores).round(12) + 0.0,  # so that no rounding error shows as -0
            ranges=ranges,
            bounds=bound_scores @ person_weights,
            standard_errors=np.sqrt(standard_errors**2 + added_variances),
            df=df,
            scores=np.where(has_score[:, None], scores, np.nan),
            people=int((has_score & is_in_used_cell).sum()),
        )

    def _standard_errors(
        self, regression: Regression, scores: Array, has_score: Mask, trial_weights: Array
    ) -> tuple[Array, float]:
        """Return the bounds' standard errors and their df, from scores of shape (bound, set, person).

        It is the sandwich estimate, from how far each person moves a bound. So it holds however people
        differ, and however a person's trials depend on one another. Where people happen to be alike, three
        things keep it from vanishing: the model's own uncertainty, what such trials can tell, and the weight
        of one person.
        """
        if regression.fits_someone_exactly:
            return np.full(scores.shape[:2], np.nan), np.nan
        _, residuals = regression.fit(scores[..., has_score])
        # In a bound, a timed-out trial's value is fixed by its clicks, whatever the coefficients.
        sensitivity = self.fit.sensitivity(trial_weights * (1 - self._timed_out), self._fitted_sets)
        influence = np.broadcast_to(sensitivity.influence.T, scores.shape).copy()
        influence[..., has_score] += regression.score_weights * residuals
        influence[..., has_score] /= 1 - np.where(regression.contributes, regression.leverage, 0)  # HC3
        df = regression.robust_df
        one_person = np.abs(regression.score_weights).max() / special.stdtrit(df, 1 - ALPHA / 2)
        least = np.maximum(sensitivity.variance, self._least_variance(trial_weights)).clip(min=one_person**2)
        return np.sqrt(np.maximum((influence**2).sum(axis=-1), least)), df

    def _least_variance(self, trial_weights: Array) -> Array:
        """Return the Cramér-Rao bound at a share of a half, summed over the two sides of a contrast."""
        variance = np.zeros(self._information.shape[-1])
        for squares in (trial_weights.clip(min=0) ** 2, trial_weights.clip(max=0) ** 2):
            if squares.any():
                variance += squares.sum() ** 2 / np.tensordot(squares, self._information)
        return variance


def _signed_sum(terms: Sequence[Term], signed_points: Sequence[SignedPoint]) -> Array:
    """Return the weight of each of the terms' coefficients in a sum of means with signs."""
    signs, points = zip(*signed_points, strict=True)
    return np.asarray(np.array(signs) @ design_matrix(terms, points))


def _trial_information(shares: Array, evidence: TrialEvidence, label_sets: Array) -> Array:
    """Return each trial's information on each set's share, were that a half, shape (person, trial, set).

    It is 4 for a trial that settles whether the set was used, and 0 for one that says nothing.
    """
    weights = np.full_like(evidence.likelihoods, _TRACE)
    weights[..., evidence.is_in_use] += shares
    inside, outside = (
        (weights * evidence.likelihoods) @ members / (weights @ members + _TRACE**2)
        for members in (label_sets, 1 - label_sets)
    )
    return np.asarray(4 * ((inside - outside) / (inside + outside)) ** 2 + _TRACE**2)


def _room_for_timeouts(values: Array, evidence: TrialEvidence, label_sets: Array) -> tuple[Array, Array]:
    """Return `timeout_room` in the shape of the trials' values. A trial that was finished has none."""
    likelihoods = evidence.likelihoods
    is_member = label_sets.T == 1
    inside = np.stack([likelihoods[..., members].max(axis=-1) for members in is_member], axis=-1)
    outside = np.stack([likelihoods[..., ~members].max(axis=-1, initial=0) for members in is_member], axis=-1)
    fall, rise = timeout_room(values, inside, outside)
    return evidence.timed_out[..., None] * fall, evidence.timed_out[..., None] * rise


def _moves_to_threshold(posteriors: Array, evidence: TrialEvidence, label_sets: Array) -> Array:
    """Return how the trials' values change if a threshold gets the trials that may be its own."""
    is_extreme = np.array([label in EXTREME_LABELS for label in evidence.labels])
    of_threshold = np.array([label == THRESHOLD.label for label in evidence.labels]) @ label_sets
    by_label = is_extreme[:, None] * (of_threshold - label_sets)  # (label, set)
    return np.asarray(evidence.may_be_threshold[..., None] * (posteriors @ by_label[evidence.is_in_use]))


def _missing_shares(design: EffectsDesign, evidence: TrialEvidence) -> Array:
    """Return the design's `missing_shares` for each trial, shape (person, trial)."""
    share_by_trial = {
        (group.person_index, trial.number): share
        for group, share in zip(design.trial_groups, design.missing_shares, strict=True)
        for trial in group.trials
    }
    shares = np.zeros(evidence.timed_out.shape)
    for person, trials in enumerate(evidence.trials):
        shares[person, : len(trials)] = [share_by_trial[person, placed.trial.number] for placed in trials]
    return shares
