"""The verdict: what a person is called, by one rule for every question.

The answers are disjoint events about the trials so far. There was a switch that has held; or else one answer
has two thirds of the trials; or else there is a mixture.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from cuesearch_modeling.classify.filter.change_point import change_point
from cuesearch_modeling.classify.filter.courses import COURSES, PHASES, CourseKind
from cuesearch_modeling.classify.filter.forward import ForwardFilter
from cuesearch_modeling.classify.filter.occupancy import Occupancy, answer_probabilities
from cuesearch_modeling.classify.hypotheses.labels import Hypotheses
from cuesearch_shared.protocol.labels import MIXED, MIXTURE, SWITCHED
from cuesearch_shared.strategies.built_in import USUAL_WEIGHTINGS, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import LabelPosterior, StrategySwitch, SwitchSide


def strategy_posterior(occupied: Occupancy, hypotheses: Hypotheses) -> LabelPosterior:
    """Return the posterior over the labels, "mixture" and "switched"."""
    probabilities = answer_probabilities(occupied, hypotheses.label_matrix)
    answers = [*hypotheses.labels, MIXTURE, SWITCHED]
    return LabelPosterior.from_probabilities(dict(zip(answers, probabilities, strict=True)))


def part_posterior(occupied: Occupancy, names: Sequence[str], answers: Array) -> LabelPosterior:
    """Return the posterior over the rules for one part of a strategy. A switch or a mixture is "mixed"."""
    *governs, mixture, switched = answer_probabilities(occupied, answers)
    probabilities = dict(zip(names, governs, strict=True))
    probabilities[MIXED] = mixture + switched
    return LabelPosterior.from_probabilities(probabilities)


def sum_by_label(by_strategy: Array, hypotheses: Hypotheses) -> dict[str, float]:
    """Return each label's sum of a value that every strategy has."""
    sums = [0.0] * len(hypotheses.labels)
    for label, value in zip(hypotheses.label_of.tolist(), by_strategy.tolist(), strict=True):
        sums[label] += value
    return dict(zip(hypotheses.labels, sums, strict=True))


class SwitchFinder:
    """Reads a lasting change of label from a filter.

    The sides are named by their families, if the switch more probably left a family than stayed within one.
    """

    def __init__(self, forward: ForwardFilter, hypotheses: Hypotheses) -> None:
        self._forward = forward
        family_of = {one.label: one.family for one in hypotheses.strategies if one.family}
        self._sides = sorted([*hypotheses.labels, MIXTURE])  # so that the alphabet breaks a tie
        self._side_of = np.array([self._sides.index(hypotheses.labels[one]) for one in hypotheses.label_of])
        self._mixture = self._sides.index(MIXTURE)
        families = [family_of.get(side, side) for side in self._sides]
        self._families = sorted(set(families))
        self._is_in_family = np.equal.outer(families, self._families).astype(float)  # (side, family)

    def switch(self, trial_numbers: Sequence[int]) -> StrategySwitch | None:
        """Return the posterior of a switch, or None before the second trial or with a single label."""
        if len(trial_numbers) < 2 or len(self._sides) < 3:
            return None
        change = change_point(self._forward, self._side_of, self._mixture)
        by_families = self._is_in_family.T @ change.by_sides @ self._is_in_family
        if by_families.trace() < 0.5:
            before, after = _most_probable_sides(self._families, by_families)
        else:
            before, after = _most_probable_sides(self._sides, change.by_sides)
        # The inner rounding keeps float noise from tipping a half.
        n_after = round(round(change.trials_after * 1e6) / 1e6)
        return StrategySwitch(
            probability=change.probability,
            trial=trial_numbers[-min(max(n_after, 1), len(trial_numbers) - 1)],
            trial_sd=change.trials_after_sd,
            before=before.best,
            after=after.best,
            before_probability=before.probability,
            after_probability=after.probability,
        )


def family_same_as(
    switch: StrategySwitch | None, used: Mapping[str, float], hypotheses: Hypotheses
) -> dict[str, tuple[str, ...]]:
    """Return, for each side that is a family, the labels outside it that its most used label stands for."""
    if switch is None:
        return {}
    family_of = dict.fromkeys(USUAL_WEIGHTINGS.values(), WEIGHTED_ADDITIVE.family)
    family_of |= {strategy.label: strategy.family for strategy in hypotheses.moved}
    same_as = {}
    for side in (switch.before, switch.after):
        members = [label for label in hypotheses.labels if family_of.get(label) == side != label]
        twins = hypotheses.same_as.get(max(members, key=used.__getitem__), ()) if members else ()
        if outside := tuple(label for label in twins if family_of.get(label) != side):
            same_as[side] = outside
    return same_as


def _most_probable_sides(names: Sequence[str], by_sides: Array) -> tuple[SwitchSide, SwitchSide]:
    """Return the two different sides whose own probabilities have the highest product. The first wins a tie.

    `by_sides` is their joint posterior, shape (before, after).
    """
    of_before, of_after = by_sides.sum(axis=1), by_sides.sum(axis=0)
    products = np.outer(of_before, of_after)
    np.fill_diagonal(products, 0.0)
    before, after = divmod(int((products >= products.max() * (1 - 1e-9)).argmax()), len(names))
    return (
        SwitchSide(names[before], min(float(of_before[before]), 1.0)),
        SwitchSide(names[after], min(float(of_after[after]), 1.0)),
    )


class SteadyUse:
    """Whether a person keeps to one strategy."""

    def __init__(self, forward: ForwardFilter, strategy: int) -> None:
        self._forward, self._strategy = forward, strategy
        kinds = np.array([COURSES[course].kind for course in PHASES.course])
        is_rival = np.zeros(forward.probabilities.shape, dtype=bool)
        by_first = is_rival.reshape(len(kinds), len(forward.now), -1)
        by_first[kinds == CourseKind.STEADY] = True
        by_first[:, strategy] = False
        by_first[kinds == CourseKind.MIXING] = True
        self._is_rival, self._rivals_prior = is_rival, forward.probability_of(is_rival)

    def now(self) -> float:
        """Return the strategy's probability on the latest trial."""
        return float(self._forward.now[self._strategy])

    def log_bayes_factor(self) -> float:
        """Return the evidence for keeping to it with hardly a lapse, against keeping to another or mixing."""
        rivals = self._forward.probability_of(self._is_rival) / self._rivals_prior
        return float(self._forward.log_steady[self._strategy]) - math.log(rivals)
