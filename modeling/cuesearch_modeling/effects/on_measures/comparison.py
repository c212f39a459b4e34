"""One group's results on all the selected measures and shares."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate, LevelEstimate
from cuesearch_modeling.effects.on_measures.coding import CellMeansCoding
from cuesearch_modeling.effects.on_measures.estimator import BetweenPeople, MeasureEstimator
from cuesearch_modeling.effects.on_measures.scores import DesignTrials, PersonScores
from cuesearch_modeling.effects.on_shares.analysis import DesignTooLargeError, ShareAnalysis, analyse_shares
from cuesearch_modeling.effects.terms import Contrast, pairwise_contrasts, term_contrasts
from cuesearch_modeling.effects.trial_measures import Bounds, MeasureSelection
from cuesearch_modeling.effects.variables import DesignPoint
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.notes import omission
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.warnings import warn


@dataclass(frozen=True)
class PersonMean:
    """One person's mean of a measure in one design cell, whose `levels` are by the factors' names."""

    person_index: int
    levels: DesignPoint
    value: float
    trial_count: int


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """The results of one group on the selected measures.

    Attributes:
        scores: by the measure's name. They, `levels` and `effects` are of all but the `used_` shares.
        bounds: each measure's lowest and highest possible value, by its name.
        levels: each measure's mean over people in each design cell where anybody has a value.
        effects: each contrast in each measure, unless nobody has a value at all of its levels.
        shares: the analysis of the strategies' shares, or None if none was selected or could be fitted.
        share_names: the `used_` shares that were selected.
        estimators: by the measure's name, for contrasts that are not among the `effects`.
    """

    design: EffectsDesign
    scores: Mapping[str, PersonScores]
    bounds: Mapping[str, Bounds]
    levels: Sequence[LevelEstimate]
    effects: Sequence[EffectEstimate]
    shares: ShareAnalysis | None
    share_names: Sequence[str]
    estimators: Mapping[str, MeasureEstimator]

    def other_pairs(self, measure: str, variable_names: Collection[str]) -> list[EffectEstimate]:
        """Return the effects of the term with these variables, between levels other than the reference."""
        return [
            estimate
            for term in self.design.terms
            if {variable.name for variable in term} == set(variable_names)
            for contrast in pairwise_contrasts(term)
            if not contrast.is_against_reference and (estimate := self.estimators[measure].effect(contrast))
        ]

    @property
    def trial_counts(self) -> Array:
        """Everybody's number of trials, with shape (person, design cell within people)."""
        within = CellMeansCoding.from_variables(self.design.within_variables)
        counts = np.zeros((len(self.design.people), len(within.design_cells)))
        for group in self.design.trial_groups:
            counts[group.person_index, within.design_cell_index(group.point)] += len(group.trials)
        return counts

    def person_means(self, measure: str) -> Iterator[PersonMean]:
        """Yield each person's mean in each design cell where they have a value."""
        within = CellMeansCoding.from_variables(self.design.within_variables)
        between = CellMeansCoding.from_variables(self.design.between_variables)
        scores = self.scores[measure]
        for index, point in enumerate(self.design.person_points()):
            between_levels = {factor.name: point[factor.name] for factor in between.factors}
            for within_levels, mean, count in zip(
                within.design_cells, scores.means[index], scores.trial_counts[index], strict=True
            ):
                if count:
                    yield PersonMean(index, {**between_levels, **within_levels}, float(mean), int(count))


def compare_group(design: EffectsDesign, selection: MeasureSelection, progress: Progress) -> GroupComparison:
    """Return the means and effects of a factorial design, or raise `CuesearchError` if it is inseparable."""
    between = BetweenPeople(design)
    trials = DesignTrials(design)
    contrasts = contrasts_in_table_order(design)
    scores: dict[str, PersonScores] = {}
    bounds: dict[str, Bounds] = {}
    levels: list[LevelEstimate] = []
    effects: list[EffectEstimate] = []
    estimators = {
        name: MeasureEstimator(name, measure, trials, between)
        for name, measure in selection.trial_measures.items()
    }
    for name, estimator in estimators.items():
        scores[name], bounds[name] = estimator.scores, estimator.bounds
        levels += estimator.levels()
        effects += filter(None, map(estimator.effect, contrasts))
    shares = None
    if selection.shares:
        try:
            shares = analyse_shares(design, progress)
        except DesignTooLargeError as error:
            warn(omission(str(error)))
    return GroupComparison(design, scores, bounds, levels, effects, shares, selection.shares, estimators)


def contrasts_in_table_order(design: EffectsDesign) -> list[Contrast]:
    """Return the design's contrasts, with those that have the same part between people next to each other.

    So a contrast between people is followed by its interactions with the variables within people.
    """
    by_between_part: dict[Contrast, list[Contrast]] = defaultdict(list)
    for term in design.terms:
        for contrast in term_contrasts(term):
            by_between_part[contrast.restricted_to(design.between_variables)].append(contrast)
    return [contrast for contrasts in by_between_part.values() for contrast in contrasts]
