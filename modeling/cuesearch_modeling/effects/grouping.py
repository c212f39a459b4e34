"""Which people are analysed together, and what becomes of those whose data cannot answer a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import AbsentVariableError
from cuesearch_modeling.effects.variables import Variable
from cuesearch_shared.errors import CuesearchError, listed

type PeopleByGroup = Mapping[str, Sequence[Participant]]


@dataclass(frozen=True)
class Cohort:
    """The included people of one protocol and one kind: real, pilot or simulated. Cohorts are never pooled.

    Attributes:
        name: their name as one group, such as "all (pilot)".
        conditions: the same people, divided by condition.
    """

    name: str
    people: Sequence[Participant]
    conditions: PeopleByGroup

    def groups(self, variables: Sequence[Variable]) -> PeopleByGroup:
        """Return the people who are analysed together, by the group's name.

        Usually each condition is a group. But a variable that has just one value in each condition can only
        be compared across the conditions, so with such a variable the whole cohort is one group.
        """
        if any(self._is_constant_in_each_condition(variable) for variable in variables):
            return {self.name: self.people}
        return self.conditions

    def _is_constant_in_each_condition(self, variable: Variable) -> bool:
        if variable.within:
            return False
        return all(len(set(variable.observed_values(people))) <= 1 for people in self.conditions.values())


def complete_cases(people: Sequence[Participant], variables: Sequence[Variable]) -> list[Participant]:
    """Return the people who have a value of every covariate. Raises `CuesearchError` if nobody has."""
    covariates = [variable for variable in variables if not variable.is_factor]
    complete = [person for person in people if all(one.observed_values([person]) for one in covariates)]
    if not complete:
        raise CuesearchError(f"Nobody has a value for each of {listed(one.name for one in covariates)}.")
    return complete


def find_cohorts(study: Study) -> list[Cohort]:
    """Return the study's cohorts, in the order of their names."""
    all_conditions = study.groups()
    cohorts = []
    for name, people in study.groups(by_condition=False).items():
        # A condition's members are all in the same cohort, so the first one stands for them.
        conditions = {
            condition: members for condition, members in all_conditions.items() if members[0] in people
        }
        cohorts.append(Cohort(name, people, conditions))
    return cohorts


@dataclass(frozen=True)
class Omission:
    """A protocol or group that an analysis leaves out, with the error that says why.

    Attributes:
        is_primary_protocol: whether it is a protocol of the people whom the question is about, and not a
            single condition, or a pilot beside them.
    """

    name: str
    error: CuesearchError
    is_primary_protocol: bool = False


def omit_or_refuse(name: str, error: CuesearchError, *, is_primary: bool) -> Omission:
    """Return the omission of people among whom a question raised `error`, or else raise that error.

    A protocol that merely lacks what was named is left out, since another protocol may have it. Any other
    error in the data of the primary people, such as a mistyped age, is for the researcher to mend. A pilot
    never blocks the analysis.
    """
    if is_primary and not isinstance(error, AbsentVariableError):
        raise error
    return Omission(name, error, is_primary)


def refuse_if_only_omitted(omissions: Sequence[Omission], *, has_primary_result: bool) -> None:
    """Raise the error of the first primary protocol that was left out, unless another one has a result.

    A pilot cannot answer the question in the place of the real people.
    """
    if has_primary_result:
        return
    for omission in omissions:
        if omission.is_primary_protocol:
            raise omission.error
