"""Who is fitted together, and their trials sorted into the cells of the question's terms."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import AbsentVariableError
from cuesearch_modeling.effects.formula import EffectsQuestion
from cuesearch_modeling.effects.variables import Term, Variable, VariableValue, resolve_terms, term_name
from cuesearch_modeling.groups.model.layout import HierarchyLayout
from cuesearch_modeling.inference.posterior import Array
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.session.events import SessionKind

MAX_COEFFICIENTS = 64
MAX_PERSONAL_COEFFICIENTS = 3000


@dataclass(frozen=True)
class DesignCellTrials:
    """One person's trials with the same `values` of the variables. `person` is their place in the group."""

    person_index: int
    values: tuple[VariableValue, ...]
    trial_numbers: Sequence[int]


@dataclass(frozen=True, eq=False)
class EffectsDesign:
    people: Sequence[Participant]
    variables: Sequence[Variable]
    terms: Sequence[Term]
    design_cells: Sequence[DesignCellTrials]

    @classmethod
    def from_people(cls, people: Sequence[Participant], terms: Sequence[Term]) -> "EffectsDesign":
        """Raises `CuesearchError` unless every effect can be estimated."""
        variables, cells, kept = [term[0] for term in terms if len(term) == 1], [], list[Participant]()
        for person in people:
            alike: dict[tuple[VariableValue, ...], list[int]] = defaultdict(list)
            between = {variable: variable.value_for(person) for variable in variables if not variable.within}
            for trial in person.trials:
                values = [
                    between[each] if each in between else each.value_for(person, trial) for each in variables
                ]
                if len(known := tuple(value for value in values if value is not None)) == len(values):
                    alike[known].append(trial.number)
            cells += [DesignCellTrials(len(kept), values, trials) for values, trials in alike.items()]
            kept += [person] if alike else []
        if not cells:
            raise CuesearchError(
                f"No trial has a value for each of {listed(each.name for each in variables)}."
            )
        own = {each: each.among([cell.values[at] for cell in cells]) for at, each in enumerate(variables)}
        design = cls(kept, list(own.values()), [tuple(own[each] for each in term) for term in terms], cells)
        design._check()
        return design

    @property
    def formula(self) -> str:
        return " + ".join(map(term_name, self.terms))

    @cached_property
    def layout(self) -> HierarchyLayout:
        person = np.array([cell.person_index for cell in self.design_cells])
        values = {
            each: [cell.values[at] for cell in self.design_cells] for at, each in enumerate(self.variables)
        }
        firsts = np.unique(person, return_index=True)[1]
        own = [_crossed(term, values) for term in self._own_terms]
        own_term = np.repeat(np.arange(len(own)), [each.shape[1] for each in own])
        means = []
        for between, within in map(self._parts, [(), *self.terms]):
            places = np.eye(len(own_term))[own_term == self._own_terms.index(within)]
            means += [
                np.outer(place, column) for column in _crossed(between, values)[firsts].T for place in places
            ]
        return HierarchyLayout(person, np.hstack(own).T, own_term, np.array(means))

    def row(self, at: Mapping[Variable, VariableValue]) -> Array:
        """The columns at these values of some variables, averaged over the others."""
        values = {variable: [at.get(variable)] for variable in self.variables}
        parts = map(self._parts, [(), *self.terms])
        return np.concatenate([_crossed(between + within, values)[0] for between, within in parts])

    @cached_property
    def _own_terms(self) -> list[Term]:
        return list(dict.fromkeys(self._parts(term)[1] for term in [(), *self.terms]))

    def _parts(self, term: Term) -> tuple[Term, Term]:
        """What varies between people, and what within them."""
        ordered = [variable for variable in self.variables if variable in term]
        return tuple(v for v in ordered if not v.within), tuple(v for v in ordered if v.within)

    def _check(self) -> None:
        widths = [_width(term) for term in self.terms]
        own = len(self.people) * sum(map(_width, self._own_terms))
        if sum(widths) > MAX_COEFFICIENTS or own > MAX_PERSONAL_COEFFICIENTS:
            raise CuesearchError(
                f"{quoted(self.formula)} has {sum(widths):,} effects, and the people have {own:,} "
                f"coefficients of their own. The limits are {MAX_COEFFICIENTS} and {MAX_PERSONAL_COEFFICIENTS:,}. "
                "Use fewer levels or interactions, or make a number a --covariate."
            )
        unseen = np.diag(null_space_projector(self.layout.design_matrix))[1:] > 1e-9
        if unseen.any():
            names = dict.fromkeys(np.repeat(list(map(term_name, self.terms)), widths)[unseen].tolist())
            raise CuesearchError(
                f"The terms {listed(names)} cannot be separated: in these data one follows from the others, "
                "as when two always change together or a combination of levels never occurs. Leave one out."
            )


def null_space_projector(columns: Array) -> Array:
    """The projection onto the changes of the coefficients that would change none of these rows."""
    return np.asarray(np.eye(columns.shape[1]) - np.linalg.pinv(columns, rcond=1e-7) @ columns)


def build_designs(study: Study, question: EffectsQuestion) -> tuple[dict[str, EffectsDesign], list[str]]:
    """A design for each condition, or one for all where a variable tells them apart; and the notes.

    A condition or a pilot that cannot answer the question gets a note, as long as another group can. So does
    a protocol that lacks what was named.
    """
    conditions, pooled = study.groups(), study.groups(by_condition=False)
    if not pooled:
        raise CuesearchError("\n".join(["Nobody is left to form a group.", *study.notes]))
    designs, notes, failures = dict[str, EffectsDesign](), [], {}
    refusals = []  # for real people, whose question a pilot cannot answer in their place
    for name, people in pooled.items():
        try:
            terms, told = resolve_terms(question, people)
        except CuesearchError as error:
            if people[0].kind is SessionKind.REAL:
                if not isinstance(error, AbsentVariableError):
                    raise
                refusals.append(error)
            failures[name] = error
            continue
        groups = {condition: own for condition, own in conditions.items() if own[0] in people}
        if len(groups) > 1 and any(_tells_apart(term[0], groups) for term in terms):
            groups = {name: people}
        elif len(groups) > 1:
            told.append("Each condition is fitted by itself. To compare them, name condition in --formula.")
        notes += told
        for condition, own in groups.items():
            try:
                designs[condition] = EffectsDesign.from_people(own, terms)
            except CuesearchError as error:
                failures[condition] = error
    if refusals and not any(design.people[0].kind is SessionKind.REAL for design in designs.values()):
        raise refusals[0]
    if not designs:
        raise next(iter(failures.values()))
    return designs, notes + [f"{quoted(name)} has no effects. {error}" for name, error in failures.items()]


def _tells_apart(variable: Variable, groups: Mapping[str, Sequence[Participant]]) -> bool:
    return not variable.within and all(len(set(map(variable.value_for, own))) == 1 for own in groups.values())


def _width(term: Term) -> int:
    return math.prod(variable.width for variable in term)


def _crossed(term: Term, values: Mapping[Variable, Sequence[VariableValue | None]]) -> Array:
    """Shape (row, column): every product of one column of each variable."""
    columns = np.ones((len(next(iter(values.values()))), 1))
    for variable in term:
        columns = (columns[:, :, None] * variable.codes(values[variable])[:, None]).reshape(len(columns), -1)
    return columns
