"""How often one group of people used each strategy, and how that differs along their design's variables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cuesearch_modeling.effects.design import MAX_COEFFICIENTS, EffectsDesign
from cuesearch_modeling.effects.on_shares.estimator import ALPHA, ShareEstimator, ShareSums
from cuesearch_modeling.effects.on_shares.evidence import gather_evidence
from cuesearch_modeling.effects.on_shares.label_sets import LabelSet, label_classes
from cuesearch_modeling.effects.on_shares.mixture import fit_mixture
from cuesearch_modeling.effects.terms import Contrast, column_count, pairwise_contrasts, term_contrasts
from cuesearch_modeling.effects.variables import DesignPoint
from cuesearch_modeling.groups.timeouts import timeout_notes
from cuesearch_modeling.results.bounded_estimate import BoundedEstimate
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.notes import caution
from cuesearch_shared.protocol.schema import Reveal
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import ParameterEstimate

SMALLEST_CHANGE = 0.02  # a change is claimed only where its interval lies wholly beyond plus or minus this

MAX_PEOPLE_TIMES_SQUARED_LEVELS = 200_000  # of the levels within people; the fit's memory grows so


class DesignTooLargeError(CuesearchError):
    """A design has too many levels for the model of shares. Other measures can still be compared."""


@dataclass(frozen=True, eq=False)
class Share:
    """The share of trials with some labels at one point of a design, as a mean over people.

    Attributes:
        value: with its 95% interval, whose ends are NaN with too few people.
        by_person: the share of each of the design's people, or NaN for one who is not at the point's levels
            or has no trials there.
    """

    value: ParameterEstimate
    by_person: Array

    @property
    def people(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.by_person)))


@dataclass(frozen=True, eq=False)
class ShareEffect:
    """One contrast in the share of trials with some labels.

    Attributes:
        effect: with its 95% interval, whose ends are NaN with too few people. The interval holds however
            the timed-out trials would have gone, whoever was lost by unequal exclusions, and whether or
            not an evidence threshold has the trials that may be its own.
        joint_interval: the same interval, widened for all of the analysis's sets of labels and pairs of
            levels.
        p_value: two-sided, and not corrected for those.
        compared: the shares of which it is the difference, among the `people` who have all of them. They are
            in the order of `Contrast.signed_points`: for a factor, the level and then the reference.
        timeouts_decide: whether a change would be claimed if timeouts and missing trials had nothing to do
            with strategy.
        thresholds_decide: whether one would be claimed if no trial of another label were a threshold's.
        exclusions_decide: whether one would be claimed if the levels' unequal exclusions were ignored.
    """

    labels: LabelSet
    contrast: Contrast
    effect: ParameterEstimate
    joint_interval: tuple[float, float]
    p_value: float
    compared: tuple[ParameterEstimate, ...]
    people: int
    timeouts_decide: bool
    thresholds_decide: bool
    exclusions_decide: bool

    @property
    def is_change(self) -> bool:
        """Whether it may be said that the use of these labels changed."""
        return _is_change(*self.joint_interval)

    @property
    def is_change_before_correction(self) -> bool:
        """Whether the plain 95% interval shows a change."""
        return _is_change(self.effect.low, self.effect.high)


@dataclass(frozen=True, eq=False)
class ShareAnalysis:
    """The shares of one design's people, and the effects on them.

    Attributes:
        label_sets: what the shares are of, in the order of tables.
        same_as: for a set, further labels that some level or the trials cannot tell from it, and for which
            nothing else speaks. Their trials count as the set's.
        effects: each contrast in each set, unless nobody has trials at all of its levels.
        notes: what belongs beside these results.
    """

    design: EffectsDesign
    label_sets: Sequence[LabelSet]
    same_as: Mapping[LabelSet, tuple[str, ...]]
    effects: Sequence[ShareEffect]
    notes: Sequence[str]
    estimator: ShareEstimator

    def set_with(self, label: str) -> LabelSet:
        """Return the label's set, or else the one that counts its trials. It is empty if there is neither."""
        own = [labels for labels in self.label_sets if label in labels]
        standing_in = [labels for labels, others in self.same_as.items() if label in others]
        return next(iter(own + standing_in), ())

    @cached_property
    def pairwise_effects(self) -> list[ShareEffect]:
        """The `effects` between all pairs of levels. Conclusions rest on these, whatever the reference."""
        joint_alpha = _joint_alpha(self.design, self.label_sets)
        between_other_levels = [
            effect
            for term in self.design.terms
            for contrast in pairwise_contrasts(term)
            if not contrast.is_against_reference
            for effect in _contrast_effects(
                self.design, self.estimator, contrast, self.label_sets, joint_alpha
            )
        ]
        return [*self.effects, *between_other_levels]

    def shares_at(self, point: DesignPoint) -> dict[LabelSet, Share]:
        """Return each set's share at a point, or nothing if nobody has trials there.

        The levels of a factor that the point leaves out count alike, and a covariate is then at its mean.
        So `{}` gives the overall shares, in which those who lack a level count too.
        """
        sums = self.estimator.mean_at(point) if point else self.estimator.overall_mean()
        if sums is None:
            return {}
        values = _estimates(sums)
        factors = [one.name for one in self.design.between_variables if one.is_factor and one.name in point]
        is_at_levels = [
            all(own[name] == point[name] for name in factors) for own in self.design.person_points()
        ]
        return {
            labels: Share(value, np.where(is_at_levels, scores.clip(0, 1), np.nan))
            for labels, value, scores in zip(self.label_sets, values, sums.scores.T, strict=True)
        }


def analyse_shares(design: EffectsDesign, progress: Progress = iter) -> ShareAnalysis:
    """Fit the hierarchical mixture of labels to a design, which may have no variable at all.

    Raises `DesignTooLargeError` for one with too many levels.
    """
    _require_within_limits(design)
    comparable = _with_like_evidence(design)
    evidence = gather_evidence(comparable, progress)
    fit = fit_mixture(evidence.data)
    classes = label_classes(comparable, evidence, fit)
    label_sets = classes.label_sets
    members = np.array([[label in labels for labels in label_sets] for label in evidence.labels], dtype=float)
    estimator = ShareEstimator(design, evidence, fit, members)
    joint_alpha = _joint_alpha(design, label_sets)
    effects = [
        effect
        for term in design.terms
        for contrast in term_contrasts(term)
        for effect in _contrast_effects(design, estimator, contrast, label_sets, joint_alpha)
    ]
    notes = [*_notes_on_boards(design), *classes.notes, *_timeout_notes(design, effects)]
    return ShareAnalysis(design, label_sets, classes.same_as, effects, notes, estimator)


def _joint_alpha(design: EffectsDesign, label_sets: Sequence[LabelSet]) -> float:
    """Return Bonferroni's level for all sets of labels and all pairs of levels."""
    pair_count = sum(1 for term in design.terms for _ in pairwise_contrasts(term))
    return ALPHA / max(len(label_sets) * pair_count, 1)


def _require_within_limits(design: EffectsDesign) -> None:
    effect_count = sum(map(column_count, design.terms))
    personal_count = sum(map(column_count, design.personal_terms))
    most_personal = math.isqrt(MAX_PEOPLE_TIMES_SQUARED_LEVELS // len(design.people))
    if effect_count > MAX_COEFFICIENTS or personal_count > most_personal:
        raise DesignTooLargeError(
            f"There are no shares of the strategies: the design has {effect_count:,} effects and "
            f"{personal_count:,} levels within each person, and with so many people the limits are "
            f"{MAX_COEFFICIENTS} and {most_personal:,}. Use fewer levels, or make a number a --covariate."
        )


def _with_like_evidence(design: EffectsDesign) -> EffectsDesign:
    """Return the design, without its clicks if only some levels have any.

    Clicks show strategies that choices take for others, so those would seem to be used only where there are
    clicks.
    """
    if not _only_some_levels_have_clicks(design):
        return design
    people = [replace(person, task=person.task.without_clicks()) for person in design.people]
    return replace(design, people=people)


def _only_some_levels_have_clicks(design: EffectsDesign) -> bool:
    return design.levels_differ_in(lambda board: board.reveal.has_boxes)


def _notes_on_boards(design: EffectsDesign) -> Iterator[str]:
    if _only_some_levels_have_clicks(design):
        yield "Only some levels have clicks, so strategies are judged by the choices alone at all levels."
    elif design.levels_differ_in(lambda board: board.box):
        yield caution(
            "The levels differ in what a click opens. Strategies that need single cells have no share where "
            "a click opens more."
        )
    if design.levels_differ_in(lambda board: board.reveal is Reveal.MEMORY):
        yield caution(
            "Only some levels are decided from memory. Failures of memory are allowed for, but someone who "
            "forgot more than their learning showed can seem to use another strategy."
        )


def _contrast_effects(
    design: EffectsDesign,
    estimator: ShareEstimator,
    contrast: Contrast,
    label_sets: Sequence[LabelSet],
    joint_alpha: float,
) -> Iterator[ShareEffect]:
    """Yield a contrast's effect on each set of labels, or nothing if nobody has all of its levels."""
    within = contrast.restricted_to(design.within_variables).signed_points()
    between = contrast.restricted_to(design.between_variables).signed_points()
    sums = estimator.weighted_sum(within, between, trim_for=contrast)
    untrimmed = estimator.weighted_sum(within, between)
    if sums is None or untrimmed is None:
        return
    at_points = [estimator.mean_at(point, among=sums.has_score) for _, point in contrast.signed_points()]
    compared = [_estimates(shares) for shares in at_points if shares is not None]
    largest = 2 ** (len(contrast.term) - 1)  # that a difference of shares, or of differences, can be
    margins, untrimmed_margins = sums.margins(joint_alpha), untrimmed.margins(joint_alpha)
    for index, effect in enumerate(_estimates(sums, lowest=-largest, highest=largest)):
        low, high = (sums.bounds + margins)[:, index].clip(-largest, largest).tolist()
        is_untrimmed_change = _is_change(*(untrimmed.bounds + untrimmed_margins)[:, index])
        is_change_as_labelled = _is_change(*(sums.ranges + untrimmed_margins)[:, index])
        yield ShareEffect(
            labels=label_sets[index],
            contrast=contrast,
            effect=effect,
            joint_interval=(low, high),
            p_value=float(sums.p_values[index]),
            compared=tuple(values[index] for values in compared),
            people=sums.people,
            timeouts_decide=_is_change(*(effect.mean + untrimmed_margins[:, index]))
            and not is_change_as_labelled,
            thresholds_decide=is_change_as_labelled and not is_untrimmed_change,
            exclusions_decide=is_untrimmed_change and not _is_change(low, high),
        )


def _timeout_notes(design: EffectsDesign, effects: Sequence[ShareEffect]) -> list[str]:
    """Return the notes on timeouts, with a caution where they alone could explain a difference.

    They cannot where some strategy changed whatever happened on those trials.
    """
    notes = timeout_notes(design.people)
    changed = {effect.contrast.name for effect in effects if effect.is_change}
    undecided = [effect for effect in effects if effect.contrast.name not in changed]
    in_doubt = dict.fromkeys(effect.contrast.name for effect in undecided if effect.timeouts_decide)
    if in_doubt:
        lost = "timed out or are missing" if design.has_gaps else "timed out"
        notes.append(
            caution(
                f"For {listed(in_doubt)}, the finished trials differ in their strategies, but the trials "
                f"that {lost} could explain that."
            )
        )
    return notes


def _estimates(sums: ShareSums, lowest: float = 0, highest: float = 1) -> list[ParameterEstimate]:
    """Return each set's estimate with its 95% interval, cut to what is possible."""
    rows = np.column_stack([sums.estimate, *(sums.bounds + sums.margins(ALPHA)), *sums.ranges])
    return [BoundedEstimate(*row) for row in rows.clip(lowest, highest).tolist()]


def _is_change(low: float, high: float) -> bool:
    return bool(low > SMALLEST_CHANGE or high < -SMALLEST_CHANGE)
