"""The design of one group's analysis: its people, its terms, and their trials sorted by the variables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from cuesearch_modeling.data.participant import Participant, Trial, TrialBoard
from cuesearch_modeling.data.trial_gaps import count_missing, missing_share, shares_missing_by_count
from cuesearch_modeling.data.variables.lookup import describes_items
from cuesearch_modeling.effects.terms import (
    INTERCEPT,
    Term,
    column_count,
    design_matrix,
    null_space_projector,
    term_columns,
    term_name,
)
from cuesearch_modeling.effects.variables import DesignPoint, Variable, VariableValue
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.tables.table import column_key

MAX_COEFFICIENTS = 64
MAX_PERSONAL_COEFFICIENTS = 3000


@dataclass(frozen=True)
class TrialGroup:
    """Those of one person's trials that have the same value of every variable.

    Attributes:
        person_index: the person's index in the design's `people`.
        point: the value of every variable on these trials.
    """

    person_index: int
    point: DesignPoint
    trials: tuple[Trial, ...]


@dataclass(frozen=True, eq=False)
class EffectsDesign:
    """The people who are analysed together, and the terms whose effects are estimated among them.

    Attributes:
        variables: all that the terms have.
        terms: all but the intercept.
        trial_groups: person by person. A trial that lacks a value of some variable is in none of them.
        left_out: those who would be among the people, but were excluded, or lack trials or a covariate.
    """

    people: Sequence[Participant]
    variables: Sequence[Variable]
    terms: Sequence[Term]
    trial_groups: Sequence[TrialGroup]
    left_out: Sequence[Participant] = ()

    @classmethod
    def from_people(
        cls,
        people: Sequence[Participant],
        variables: Sequence[Variable],
        terms: Sequence[Term],
        left_out: Sequence[Participant] = (),
    ) -> "EffectsDesign":
        """Return the design of all these people, whether or not their trials can estimate the terms."""
        trial_groups = []
        for index, person in enumerate(people):
            trial_groups += _group_trials(index, person, variables)
        return cls(people, variables, terms, trial_groups, left_out)

    @property
    def within_variables(self) -> list[Variable]:
        return [variable for variable in self.variables if variable.within]

    @property
    def between_variables(self) -> list[Variable]:
        return [variable for variable in self.variables if not variable.within]

    @property
    def personal_terms(self) -> list[Term]:
        """The terms for which each person has coefficients: the intercept, and those within people."""
        return list(dict.fromkeys(self.within_part(term) for term in [INTERCEPT, *self.terms]))

    @cached_property
    def boards_by_cell(self) -> list[set[TrialBoard]]:
        """For each combination of the factors' levels, the boards that its trials had."""
        factors = [variable for variable in self.variables if variable.is_factor]
        boards: dict[tuple[VariableValue, ...], set[TrialBoard]] = defaultdict(set)
        for group in self.trial_groups:
            task = self.people[group.person_index].task
            on_boards = map(task.board_of, group.trials) if task.item_boards else task.parts
            boards[tuple(group.point[factor.name] for factor in factors)].update(on_boards)
        return list(boards.values())

    def levels_differ_in(self, aspect: Callable[[TrialBoard], Hashable]) -> bool:
        """Return whether the combinations of levels had boards that differ in some aspect."""
        return len({frozenset(map(aspect, boards)) for boards in self.boards_by_cell}) > 1

    @cached_property
    def missing_shares(self) -> list[float]:
        """For each trial group, the share of its person's trials at its levels that a table may lack."""
        return list(map(max, self._shares_missing_by_number(), self.shares_missing_by_count))

    @cached_property
    def shares_missing_by_count(self) -> list[float]:
        """The `missing_shares` that unequal numbers of trials show. They are 0 if nothing is compared."""
        if not self.terms:
            return [0.0] * len(self.trial_groups)
        between = [variable.name for variable in self.between_variables if variable.is_factor]
        groups = [tuple(point.get(name) for name in between) for point in self.person_points()]
        # A property of the items has no planned number of trials at each level.
        within = [
            one.name for one in self.within_variables if one.is_factor and not self.describes_items(one)
        ]
        cells = [tuple(group.point[name] for name in within) for group in self.trial_groups]
        counts = [Counter[Hashable]() for _ in self.people]
        for group, cell in zip(self.trial_groups, cells, strict=True):
            counts[group.person_index][cell] += len(group.trials)
        covariates = [variable for variable in self.between_variables if not variable.is_factor]
        shares = shares_missing_by_count(
            self.people, groups, counts, design_matrix([(one,) for one in covariates], self.person_points())
        )
        return [
            shares[group.person_index][cell] for group, cell in zip(self.trial_groups, cells, strict=True)
        ]

    def _shares_missing_by_number(self) -> list[float]:
        """Return the `missing_shares` that gaps in the trial numbers show.

        Where the levels came one after the other, a missing trial had those of a trial next to it. Where they
        were interleaved, it may have had any.
        """
        factors = [variable for variable in self.within_variables if variable.is_factor]
        shares: list[float] = []
        for _, own_groups in groupby(self.trial_groups, lambda group: group.person_index):
            groups = list(own_groups)
            cells = [tuple(group.point[factor.name] for factor in factors) for group in groups]
            trials_by_cell: dict[Hashable, list[Trial]] = defaultdict(list)
            for cell, group in zip(cells, groups, strict=True):
                trials_by_cell[cell] += group.trials
            missing_in_all = count_missing(trial for group in groups for trial in group.trials)
            are_levels_known = not missing_in_all or not _are_interleaved(trials_by_cell)
            share_by_cell = {
                cell: missing_share(
                    count_missing(trials) if are_levels_known else missing_in_all, len(trials)
                )
                for cell, trials in trials_by_cell.items()
            }
            shares += [share_by_cell[cell] for cell in cells]
        return shares

    @property
    def has_gaps(self) -> bool:
        """Whether any of its trials are missing from a table."""
        return any(self.missing_shares)

    def describes_items(self, variable: Variable) -> bool:
        """Return whether a variable is a property of the items."""
        return any(describes_items(person, column_key(variable.name)) for person in self.people)

    def confounded_with_practice(self, term: Term) -> list[Variable]:
        """Return those of a term's factors whose levels everybody had in one order."""
        return self._in_fixed_order(term) if self._is_order_known else []

    def in_unknown_order(self, term: Term) -> list[Variable]:
        """Return those of a term's factors by which a table without trial numbers may just be sorted."""
        return [] if self._is_order_known else self._in_fixed_order(term)

    @property
    def _is_order_known(self) -> bool:
        return all(person.task.is_order_known for person in self.people)

    def _in_fixed_order(self, term: Term) -> list[Variable]:
        """Return those of a term's factors whose levels stand in one order in everybody's trials.

        Blocks and positions are that order itself. In an interaction with a factor between people, the groups
        had the same practice.
        """
        if any(variable.is_factor and not variable.within for variable in term):
            return []
        return [variable for variable in term if variable in self._factors_in_fixed_order]

    @cached_property
    def _factors_in_fixed_order(self) -> list[Variable]:
        return [
            variable
            for variable in self.within_variables
            if variable.source
            and column_key(variable.name) not in ("block", "position", "trial")
            and self._has_fixed_order(variable)
        ]

    def _has_fixed_order(self, variable: Variable) -> bool:
        """Return whether everybody had a factor's levels one after the other, and in the same order."""
        if not variable.is_factor:
            return False
        orders = []
        for person in self.people:
            levels = (variable.value_for(person, trial) for trial in person.trials)
            orders.append([level for level, _ in groupby(level for level in levels if level is not None)])
        longest = max(orders, key=len)  # someone who left early has only its beginning
        return len(set(longest)) == len(longest) and all(order == longest[: len(order)] for order in orders)

    def within_part(self, term: Term) -> Term:
        """Return the term's variables that vary within people, in the design's order."""
        return tuple(variable for variable in self.within_variables if variable in term)

    def between_part(self, term: Term) -> Term:
        """Return the term's variables that vary only between people, in the design's order."""
        return tuple(variable for variable in self.between_variables if variable in term)

    def design_matrix(self, points: Sequence[DesignPoint]) -> Array:
        """Return the design matrix at these points, with shape (point, column).

        Among a term's columns, those of its part within people change fastest.
        """
        return design_matrix(
            [self.between_part(term) + self.within_part(term) for term in self.terms], points
        )

    def personal_matrix(self, points: Sequence[DesignPoint]) -> Array:
        """Return the columns of the personal terms at these points, with shape (point, personal column)."""
        return design_matrix(self.personal_terms[1:], points)

    def personal_means(self) -> Array:
        """Return how far each coefficient of the design moves the mean of each of a person's own.

        The shape is (person, personal column, column). A column of the design matrix is the product of a
        personal column and a column between people. So the coefficient of pressure:age, for example, moves
        the mean of each person's effect of pressure in proportion to their coded age.
        """
        points = self.person_points()
        term_by_personal_column = [term for term in self.personal_terms for _ in range(column_count(term))]
        identity = np.eye(len(term_by_personal_column))
        blocks = []
        for term in [INTERCEPT, *self.terms]:
            is_moved = [other == self.within_part(term) for other in term_by_personal_column]
            between_columns = term_columns(self.between_part(term), points)
            blocks.append(np.kron(between_columns[:, None, :], identity[:, is_moved]))
        return np.concatenate(blocks, axis=2)

    def person_points(self) -> list[dict[str, VariableValue]]:
        """Return each person's values of the variables that vary only between people."""
        return [_known_values(self.between_variables, person) for person in self.people]

    def covariate_values(self, covariate: Variable) -> Array:
        """Return a covariate's value on each analysed trial or, if it is between people, for each person."""
        if not covariate.within:
            return np.array(covariate.observed_values(self.people), dtype=float)
        values = [group.point[covariate.name] for group in self.trial_groups for _ in group.trials]
        return np.array(values, dtype=float)

    def require_trials(self) -> None:
        """Refuse a design in which no trial has a value of every variable."""
        if not self.trial_groups:
            names = listed(variable.name for variable in self.variables)
            raise CuesearchError(f"No trial has a value for each of {names}.")

    def without_unobserved(self) -> "EffectsDesign":
        """Return the design without the people and the levels that are in no trial group.

        Raises `CuesearchError` if a variable is left with only one value.
        """
        self.require_trials()
        observed_indices = sorted({group.person_index for group in self.trial_groups})
        new_index = {old: new for new, old in enumerate(observed_indices)}
        restricted = {
            variable: variable.restricted_to({group.point[variable.name] for group in self.trial_groups})
            for variable in self.variables
        }
        return EffectsDesign(
            people=[self.people[index] for index in observed_indices],
            variables=list(restricted.values()),
            terms=[tuple(restricted[variable] for variable in term) for term in self.terms],
            trial_groups=[
                replace(group, person_index=new_index[group.person_index]) for group in self.trial_groups
            ],
            left_out=[
                *self.left_out,
                *(person for index, person in enumerate(self.people) if index not in new_index),
            ],
        )

    def require_within_limits(self) -> None:
        """Refuse a design that has too many coefficients for a hierarchical model."""
        coefficients = sum(map(column_count, self.terms))
        personal_coefficients = len(self.people) * sum(map(column_count, self.personal_terms))
        if coefficients > MAX_COEFFICIENTS or personal_coefficients > MAX_PERSONAL_COEFFICIENTS:
            formula = " + ".join(map(term_name, self.terms))
            raise CuesearchError(
                f"{quoted(formula)} has {coefficients:,} effects, and the people have "
                f"{personal_coefficients:,} coefficients of their own. The limits are {MAX_COEFFICIENTS} and "
                f"{MAX_PERSONAL_COEFFICIENTS:,}. Use fewer levels or interactions, or make a number a "
                "--covariate."
            )

    def require_identified(self) -> None:
        """Refuse a design whose trials cannot separate its terms from one another."""
        matrix = self.design_matrix([group.point for group in self.trial_groups])
        # A coefficient is identified if its entry on the projector's diagonal is 0, up to rounding error.
        diagonal_without_intercept = np.diag(null_space_projector(matrix))[1:]
        is_unidentified = diagonal_without_intercept > 1e-9
        if is_unidentified.any():
            term_by_column = [term_name(term) for term in self.terms for _ in range(column_count(term))]
            names = dict.fromkeys(term_by_column[column] for column in np.flatnonzero(is_unidentified))
            raise CuesearchError(
                f"The terms {listed(names)} cannot be separated: in these data one follows from the others, "
                "as when two always change together or a combination of levels never occurs. Leave one out."
            )


def _are_interleaved(trials_by_cell: Mapping[Hashable, Sequence[Trial]]) -> bool:
    """Return whether one person's session came back to a design cell within a block."""
    cell_by_number = {
        trial.number: (cell, trial.columns.get("block"), trial.columns.get("position"))
        for cell, trials in trials_by_cell.items()
        for trial in trials
    }
    runs = [cell for cell, _ in groupby(sorted(cell_by_number), cell_by_number.__getitem__)]
    return len(set(runs)) < len(runs)


def _group_trials(person_index: int, person: Participant, variables: Sequence[Variable]) -> list[TrialGroup]:
    """Return one person's trial groups, in the order of their first trials.

    A trial that lacks a value of some variable is left out.
    """
    within_variables = [variable for variable in variables if variable.within]
    between_values = _known_values([variable for variable in variables if not variable.within], person)
    trials_by_values: dict[tuple[tuple[str, VariableValue], ...], list[Trial]] = defaultdict(list)
    for trial in person.trials:
        point = between_values | _known_values(within_variables, person, trial)
        if len(point) == len(variables):
            trials_by_values[tuple(point.items())].append(trial)
    return [
        TrialGroup(person_index, dict(values), tuple(trials)) for values, trials in trials_by_values.items()
    ]


def _known_values(
    variables: Sequence[Variable], person: Participant, trial: Trial | None = None
) -> dict[str, VariableValue]:
    """Return the values that the person or their trial has of these variables, by name."""
    values = {variable.name: variable.value_for(person, trial) for variable in variables}
    return {name: value for name, value in values.items() if value is not None}
