"""A question's factors and covariates, and the columns that stand for their values.

Every coefficient has the prior N(0, 1), so the columns set the prior of the effects. A factor's are
orthonormal contrasts (Rouder, Morey, Speckman & Province, 2012), which treat its levels alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.variables import lookup as columns
from cuesearch_modeling.effects.formula import (
    MAX_VARIABLES,
    EffectsQuestion,
    ParsedFormula,
    add_lower_order_terms,
    parse_formula,
)
from cuesearch_modeling.effects.trial_measures import USED_PREFIX, available_measures
from cuesearch_modeling.groups.model.log_ratios import contrasts
from cuesearch_modeling.inference.posterior import Array
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.tables.table import column_key

type VariableValue = str | float


@dataclass(frozen=True, eq=False)
class Variable:
    """A factor has `levels`, of which the first is the reference. A covariate has a `mean` and an `sd`."""

    source: columns.StudyFactor | columns.Covariate
    levels: tuple[str, ...] = ()
    mean: float = 0.0
    sd: float = 1.0

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def within(self) -> bool:
        return self.source.within

    @property
    def reference(self) -> str:
        return self.levels[0] if self.levels else ""

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    def value_for(self, person: Participant, trial: Trial | None = None) -> VariableValue | None:
        return self.source.value_for(person, trial)

    def codes(self, values: Sequence[VariableValue | None]) -> Array:
        """Shape (value, column). Two SDs of a covariate are as far as two levels. None is the average."""
        if self.levels:
            is_level = np.array([[value == level for level in self.levels] for value in values])
            return np.asarray(is_level @ contrasts(len(self.levels)))
        numbers = np.array([[self.mean if value is None else value] for value in values], dtype=float)
        return np.asarray((numbers - self.mean) / (self.sd * math.sqrt(2)))

    def among(self, values: Sequence[VariableValue]) -> "Variable":
        """With only the levels that occur."""
        present = set(values)
        if len(present) == 1:
            what = "factor {} has only one level" if self.levels else "covariate {} has only one value"
            raise CuesearchError(f"The {what.format(quoted(self.name))}, {listed(present)}.")
        return replace(self, levels=tuple(level for level in self.levels if level in present))


type Term = tuple[Variable, ...]


def resolve_terms(question: EffectsQuestion, people: Sequence[Participant]) -> tuple[list[Term], list[str]]:
    """Main effects first, and the notes that belong beside the results."""
    formula = parse_formula(question.formula) if question.formula else ParsedFormula()
    named: dict[str, Variable] = {}
    notes = _notes_on_outcome(formula, people)

    def add(source: columns.StudyFactor | columns.Covariate) -> Variable:
        known = named.setdefault(column_key(source.name), _variable(source, people))
        if type(known.source) is not type(source):
            raise CuesearchError(f"{quoted(source.name)} is named both as a factor and as a covariate.")
        return known

    for role, names in {"within": question.within, "between": question.between}.items():
        for factor in [add(columns.find_factor(people, name)) for name in names]:
            if factor.within != (role == "within"):
                other = "within" if factor.within else "between"
                notes.append(f"{quoted(factor.name)} varies {other} people, and is fitted as that.")
    for name in question.covariates:
        add(columns.find_covariate(people, name))
    asked: list[Term] = [(variable,) for variable in named.values()]
    for name in formula.factors:
        add(columns.find_factor(people, name))
    asked += [
        tuple(named.get(column_key(name)) or add(columns.find_variable(people, name)) for name in term)
        for term in formula.terms
    ]
    if not 0 < len(named) <= MAX_VARIABLES:
        raise CuesearchError(
            f"Effects need from 1 to {MAX_VARIABLES} factors and covariates, not {len(named)}."
        )
    terms = add_lower_order_terms(asked)
    if added := [term_name(term) for term in terms if set(term) not in map(set, asked)]:
        notes.append(f"An interaction needs its parts, so the formula also has {listed(added)}.")
    return terms, notes + [note for variable in named.values() for note in variable.source.notes]


def _notes_on_outcome(formula: ParsedFormula, people: Sequence[Participant]) -> list[str]:
    """A formula's outcome is always the model's rates, so one that asks for a measure is refused."""
    if not formula.outcome:
        return []
    in_the_data = {*columns.variable_names(people), *available_measures(people)}
    for name in formula.outcome:
        if column_key(name) in in_the_data or column_key(name).startswith(USED_PREFIX) or "(" in name:
            raise CuesearchError(
                f"A formula is fitted to the rates of a model, and not to {quoted(name)}. Leave out the ~ "
                "and what stands before it. For a measure, use `cuesearch measures --measure NAME`."
            )
    return ["A formula is fitted to every rate of a model, whatever stands before the ~."]


def term_name(term: Term) -> str:
    return ":".join(variable.name for variable in term)


def _variable(source: columns.StudyFactor | columns.Covariate, people: Sequence[Participant]) -> Variable:
    if isinstance(source, columns.StudyFactor):
        return Variable(source, source.levels)
    values = [source.value_for(p, trial) for p in people for trial in (p.trials if source.within else [None])]
    numbers = np.array([value for value in values if value is not None])
    return Variable(source, mean=float(numbers.mean()), sd=float(numbers.std(ddof=1)))
