"""The first stage: each person's mean of every measure in each design cell, and their personal slopes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_modeling.effects.design import EffectsDesign, TrialGroup
from cuesearch_modeling.effects.on_measures.coding import CellMeansCoding, inseparable_error
from cuesearch_modeling.effects.t_tests import ROUNDING_ERROR
from cuesearch_modeling.effects.trial_aspects import GAPS, TrialAspect
from cuesearch_modeling.effects.variables import Variable
from cuesearch_shared.notes import explanation
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.warnings import warn


@dataclass(frozen=True)
class PersonScores:
    """Everybody's scores on one measure, in the design cells of the factors within people.

    Attributes:
        means: shape (person, design cell). It is NaN where a person has no value.
        trial_counts: shape (person, design cell): the number of trials in each mean.
        coefficients: shape (person, coefficient): the means at the average of the covariates that vary
            within people, and then those covariates' slopes. It is NaN where a person's trials cannot tell.
    """

    means: Array
    trial_counts: Array
    coefficients: Array

    def weighted_sums(self, weights: Array) -> Array:
        """Return each person's weighted sum of coefficients, or NaN if they lack one that has a weight."""
        has_weight = weights != 0
        sums = self.coefficients[:, has_weight] @ weights[has_weight]
        # Where a measure never changes, the t-test would otherwise be a test of rounding errors.
        rounding_errors = ROUNDING_ERROR * np.abs(np.nan_to_num(self.means)).max(axis=1)
        return np.where(np.abs(sums) <= rounding_errors, 0.0, sums)


class DesignTrials:
    """A design's trials, in the coding of the variables within people.

    Making one raises `CuesearchError` if people's trials cannot separate the variables that vary within them.

    Attributes:
        pairs: every trial with its person. An array with an entry for each trial has this order.
        timeout_indices: the indices in `pairs` of the trials that timed out.
        missing_shares: for each trial, the `missing_shares` of its trial group.
        group_by_trial, person_by_group, cell_by_group: the indices that link trials, trial groups, people
            and design cells.
        matrix: the design matrix, with shape (trial group, coefficient). Its covariates are in standard
            deviations.
        groups_by_person: for each person, the indices of their trial groups.
    """

    def __init__(self, design: EffectsDesign) -> None:
        self.design = design
        self.coding = CellMeansCoding.from_variables(design.within_variables)
        groups = design.trial_groups
        self.pairs = [
            (design.people[group.person_index], trial) for group in groups for trial in group.trials
        ]
        self.timeout_indices = [index for index, (_, trial) in enumerate(self.pairs) if trial.choice is None]
        self.group_by_trial = np.arange(len(groups)).repeat([len(group.trials) for group in groups])
        self.missing_shares = np.array(design.missing_shares)[self.group_by_trial]
        self.person_by_group = np.array([group.person_index for group in groups])
        self.groups_by_person = [
            np.flatnonzero(self.person_by_group == index) for index in range(len(design.people))
        ]
        self._cell_indicators = self.coding.indicators([group.point for group in groups])
        self.cell_by_group = self._cell_indicators.argmax(axis=1)
        covariates = _standardized_covariates(groups, self.coding.covariates)
        self.matrix = np.hstack([self._cell_indicators, covariates])

        self.coding.require_separable(self._cell_indicators, covariates)
        if self.coding.covariates and not any(map(self._identifies_slopes, self.groups_by_person)):
            reason = "within each person, one changes only together with the others"
            raise inseparable_error(self.coding.factors + self.coding.covariates, reason)

        self._values_by_aspect: dict[TrialAspect, list[Array]] = {
            GAPS: [self.missing_shares] if design.has_gaps else []
        }
        # Each person's task on each of their boards, with the person's index and a design cell that has it.
        self._placed_tasks: set[tuple[int, int, Task]] = set()
        for group, cell in zip(groups, self.cell_by_group.tolist(), strict=True):
            tasks = map(design.people[group.person_index].task.for_trial, group.trials)
            self._placed_tasks.update((group.person_index, cell, task) for task in tasks)

    def values(self, value_for: Callable[[Participant, Trial], float | None]) -> Array:
        """Return a number for each trial, which is NaN where it has none."""
        return np.array([value_for(person, trial) for person, trial in self.pairs], dtype=float)

    def aspect_values(self, aspect: TrialAspect) -> list[Array]:
        """Return an aspect as numbers: its amounts, or an indicator of each kind. It has none if constant."""
        if aspect not in self._values_by_aspect:
            assert aspect.value_for
            values = [aspect.value_for(person.task, trial) for person, trial in self.pairs]
            kinds = set(values)
            if len(kinds) == 1:
                columns = []
            elif aspect.is_amount:
                amounts = [value if isinstance(value, tuple) else (value,) for value in values]
                # Of an amount for each cue, only those that all trials have can be compared.
                columns = [list(column) for column in zip(*amounts, strict=False) if len(set(column)) > 1]
            else:
                columns = [[value == kind for value in values] for kind in kinds]
            self._values_by_aspect[aspect] = [np.array(column, dtype=float) for column in columns]
        return self._values_by_aspect[aspect]

    def tasks(self, is_member: Mask | None = None, cell: int | None = None) -> set[Task]:
        """Return the tasks, with one board each, of all trials or of some people's in one design cell."""
        return {
            task
            for person, task_cell, task in self._placed_tasks
            if is_member is None or (task_cell == cell and is_member[person])
        }

    def sum_by_group(self, values: Array) -> Array:
        return np.bincount(self.group_by_trial, values, minlength=len(self.matrix))

    def sum_by_person_and_cell(self, group_values: Array) -> Array:
        """Return the sums of a number for each trial group, with shape (person, design cell)."""
        sums = np.zeros((len(self.groups_by_person), len(self.coding.design_cells)))
        np.add.at(sums, (self.person_by_group, self.cell_by_group), group_values)
        return sums

    def _identifies_slopes(self, groups: IndexArray) -> bool:
        """Return whether in these trial groups the covariates vary apart from the factors and each other."""
        unknowns = self._cell_indicators[groups].any(axis=0).sum() + len(self.coding.covariates)
        return bool(len(groups) >= unknowns and np.linalg.matrix_rank(self.matrix[groups]) == unknowns)


class PersonFits:
    """Each person's least-squares fit to those of their trials that have a value.

    A coefficient is a weighted sum of the values, so the same weights serve for any values on those trials.
    """

    def __init__(self, trials: DesignTrials, has_value: Mask) -> None:
        self._trials = trials
        self._has_value = has_value
        group_counts = trials.sum_by_group(has_value.astype(float))
        self._counts = trials.sum_by_person_and_cell(group_counts)
        # The weight of each trial of a group in its person's coefficients, shape (trial group, coefficient).
        self._weights: Array
        self._is_identified: Mask  # shape (person, coefficient)
        if trials.coding.covariates:
            self._weights, self._is_identified = _regression_weights(trials, group_counts)
        else:
            self._weights = trials.matrix / self._counts.clip(min=1)[trials.person_by_group]
            self._is_identified = self._counts > 0

    def scores(self, values: Array) -> PersonScores:
        """Return everybody's means of a value for each trial and, with covariates, their slopes."""
        trials, counts = self._trials, self._counts
        group_sums = trials.sum_by_group(np.where(self._has_value, values, 0))
        sums = trials.sum_by_person_and_cell(group_sums)
        means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        if not trials.coding.covariates:
            return PersonScores(means, counts, coefficients=means)
        coefficients = np.array([group_sums[own] @ self._weights[own] for own in trials.groups_by_person])
        return PersonScores(means, counts, np.where(self._is_identified, coefficients, np.nan))

    def identifies(self, weights: Array) -> Mask:
        """Return, for each person, whether their trials give a weighted sum of coefficients."""
        return np.asarray(self._is_identified[:, weights != 0].all(axis=1))

    def trial_weights(self, weights: Array, person_weights: Array) -> Array:
        """Return each trial's weight in a weighted sum over people of a weighted sum of coefficients."""
        by_group = (self._weights @ weights) * person_weights[self._trials.person_by_group]
        by_group[np.abs(by_group) <= ROUNDING_ERROR * np.abs(by_group).max()] = 0
        return np.asarray(by_group[self._trials.group_by_trial] * self._has_value)


def _regression_weights(trials: DesignTrials, group_counts: Array) -> tuple[Array, Mask]:
    """Return the trials' weights in each person's regression, and which coefficients that identifies.

    Weighting each trial group by its number of trials gives the same result as regressing the trials.
    """
    weights = np.zeros_like(trials.matrix)
    is_identified = np.zeros((len(trials.groups_by_person), weights.shape[1]), dtype=bool)
    for person, own_groups in enumerate(trials.groups_by_person):
        groups = own_groups[group_counts[own_groups] > 0]
        if len(groups):
            root_counts = np.sqrt(group_counts[groups])[:, None]
            weighted_matrix = trials.matrix[groups] * root_counts
            inverse = np.linalg.pinv(weighted_matrix, rtol=1e-10)
            weights[groups] = inverse.T / root_counts
            # This product would be the identity matrix if the trials identified every coefficient.
            is_identified[person] = np.isclose(np.diag(inverse @ weighted_matrix), 1)
    return weights, is_identified


def _standardized_covariates(trial_groups: Sequence[TrialGroup], covariates: Sequence[Variable]) -> Array:
    """Return the covariates in standard deviations from their means, with shape (trial group, covariate).

    Means and standard deviations are over trials. A warning gives each standard deviation, for the notes.
    """
    values = [[group.point[covariate.name] for covariate in covariates] for group in trial_groups]
    by_trial_group = np.array(values, dtype=float)
    if not covariates:
        return by_trial_group
    by_trial = by_trial_group.repeat([len(group.trials) for group in trial_groups], axis=0)
    sds = by_trial.std(axis=0, ddof=1)
    for covariate, sd in zip(covariates, sds, strict=True):
        warn(explanation(f"A standard deviation of {covariate.name} is {sd:.4g}, over trials."))
    return np.asarray((by_trial_group - by_trial.mean(axis=0)) / sds)
