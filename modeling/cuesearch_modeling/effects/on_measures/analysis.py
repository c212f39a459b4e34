"""What the people of a whole study did, by level: protocol by protocol, and group by group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import declared_factors, find_covariate, find_factor
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.grouping import (
    Omission,
    complete_cases,
    find_cohorts,
    omit_or_refuse,
    refuse_if_only_omitted,
)
from cuesearch_modeling.effects.on_measures.coding import factorial_design
from cuesearch_modeling.effects.on_measures.comparison import GroupComparison, compare_group
from cuesearch_modeling.effects.on_measures.notes import comparison_notes
from cuesearch_modeling.effects.on_measures.tables import MeasureTables
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.trial_measures import MeasureSelection, select_measures
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.effects.verdicts import NO_SHARES_BY_VERDICT, compares_verdicts, with_verdicts
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.notes import explanation, omission, prefix_note
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import collect_warnings, warn

_SHARES_NOTE = explanation(
    "A measure that begins with used_ is a strategy's share of the trials. It is estimated from everybody's "
    "clicks and choices together. A strategy gets 0 if the data are explained about as well without it."
)


@dataclass(frozen=True, eq=False)
class MeasureAnalysis:
    """The results of each group, and the same results as tables."""

    by_group: Mapping[str, GroupComparison]
    tables: MeasureTables


def measures_by_level(
    study: Study,
    within: Sequence[str] = (),
    between: Sequence[str] = (),
    covariates: Sequence[str] = (),
    measures: Sequence[str] = (),
    progress: Progress = iter,
) -> MeasureTables:
    """Return the tables of `analyse_measures` for the factors and covariates with these names."""
    question = EffectsQuestion(tuple(within), tuple(between), tuple(covariates))
    return analyse_measures(study, question, measures, progress).tables


def analyse_measures(
    study: Study, question: EffectsQuestion, measures: Sequence[str] = (), progress: Progress = iter
) -> MeasureAnalysis:
    """Return the means, differences and slopes of some measures, or by default of all.

    The question's factors are fully crossed, so it has no formula. If it is empty, each protocol is compared
    by its declared factors, or else by its conditions.
    """
    if not study.included:
        raise CuesearchError("\n".join(["Nobody is left to compare.", *study.notes]))
    study = with_verdicts(study.with_named_factors() if question else study, question, progress)
    primary_people = set(study.primary_participants)
    by_group: dict[str, GroupComparison] = {}
    omissions: list[Omission] = []
    notes: list[str] = []
    has_primary_result = False
    for protocol_study in study.by_protocol():
        is_primary = not primary_people.isdisjoint(protocol_study.included)
        try:
            comparisons, protocol_notes = _compare_protocol(protocol_study, question, measures, progress)
        except CuesearchError as error:
            name = protocol_name(protocol_study.included[0])
            omissions.append(omit_or_refuse(name, error, is_primary=is_primary))
            notes.append(omission(f"The protocol {quoted(name)} is left out. {error}"))
        else:
            by_group |= comparisons
            notes += protocol_notes
            has_primary_result |= is_primary
    refuse_if_only_omitted(omissions, has_primary_result=has_primary_result)
    if not any(comparison.levels or comparison.shares for comparison in by_group.values()):
        raise CuesearchError("\n".join(["There is no measure to compare.", *notes]))
    return MeasureAnalysis(by_group, MeasureTables.from_comparisons(by_group, study, notes))


def _compare_protocol(
    study: Study, question: EffectsQuestion, measures: Sequence[str], progress: Progress
) -> tuple[dict[str, GroupComparison], list[str]]:
    """Return the results of each group of one protocol's study, and the notes.

    A group that cannot answer the question gets a note, as long as another one can.
    """
    primary_people = study.primary_participants
    comparisons: dict[str, GroupComparison] = {}
    omission_notes: list[str] = []
    factor_names = [*question.within, *question.between] if question else _default_factors(primary_people)
    with collect_warnings() as notes:
        variables = _find_variables(primary_people, factor_names, question.covariates)
        _check_roles(variables, question)
        selection = select_measures(study.included, measures)
        if compares_verdicts(variables, primary_people):
            if measures and selection.shares:
                raise CuesearchError(NO_SHARES_BY_VERDICT)
            selection = replace(selection, shares=())
        groups = _groups(study, variables)
        for group, people in groups.items():
            try:
                with collect_warnings() as group_notes:
                    design = _group_design(study, people, factor_names, question.covariates)
                    comparisons[group] = _compare(design, variables, selection, progress)
            except CuesearchError as error:
                if len(groups) == 1:
                    raise
                omission_notes.append(omission(f"The group {quoted(group)} is left out. {error}"))
            else:
                prefix = f"{group}: " if len(groups) > 1 or study.is_one_of_several else ""
                notes += [prefix_note(prefix, note) for note in group_notes]
        if not comparisons:
            raise CuesearchError("\n".join(omission_notes))
    if any(comparison.shares for comparison in comparisons.values()):
        notes.append(_SHARES_NOTE)
    return comparisons, [*notes, *omission_notes, *_notes_on_variables(study, variables)]


def _group_design(
    study: Study, people: Sequence[Participant], factor_names: Sequence[str], covariate_names: Sequence[str]
) -> EffectsDesign:
    """Return the design of one group, without the people who lack a covariate."""
    variables = _find_variables(people, factor_names, covariate_names)
    analysed = complete_cases(people, variables)
    if incomplete := [person for person in people if person not in analysed]:
        variables = _find_variables(analysed, factor_names, covariate_names)
    return factorial_design(analysed, variables, [*study.left_out_beside(people), *incomplete])


def _compare(
    design: EffectsDesign,
    protocol_variables: Sequence[Variable],
    selection: MeasureSelection,
    progress: Progress,
) -> GroupComparison:
    """Return one group's results, and warn of what a reader must know about them.

    The design's variables have the levels that occur among its people. `protocol_variables` are the same
    columns with the levels of the whole protocol, and serve only to warn where the group has another
    reference level or role.
    """
    usual_by_name = {variable.name: variable for variable in protocol_variables}
    for variable in [*design.within_variables, *design.between_variables]:
        if usual_by_name[variable.name].within and not variable.within:
            warn(f"Here {quoted(variable.name)} varies only between people, so it is compared between them.")
        usual = usual_by_name[variable.name].reference
        if loose_key(variable.reference) != loose_key(usual):
            warn(f"Nobody has {variable.name}[{usual}], so the reference is {quoted(variable.reference)}.")
    comparison = compare_group(design, selection, progress)
    for note in comparison_notes(comparison):
        warn(note)
    return comparison


def _default_factors(people: Sequence[Participant]) -> list[str]:
    """Return the names of the protocol's declared factors.

    "condition" is added if there are several conditions, and no declared factor varies between people.
    """
    factors = declared_factors(people)
    names = [factor.name for factor in factors]
    has_several_conditions = len({person.condition for person in people}) > 1
    if has_several_conditions and all(factor.within for factor in factors):
        names.append("condition")
    return names


def _find_variables(
    people: Sequence[Participant], factor_names: Sequence[str], covariate_names: Sequence[str]
) -> list[Variable]:
    """Return a variable for each name, in order, with the factors first."""
    factors = [Variable.from_source(find_factor(people, name), people) for name in factor_names]
    return factors + [Variable.from_source(find_covariate(people, name), people) for name in covariate_names]


def _check_roles(variables: Sequence[Variable], question: EffectsQuestion) -> None:
    """Refuse a column that is named twice, and warn of a factor that varies otherwise than was said.

    `variables` are in the question's order: those named as `within`, then as `between`, then the covariates.
    """
    seen_keys = set()
    for variable in variables:
        if column_key(variable.name) in seen_keys:
            raise CuesearchError(f"{quoted(variable.name)} is named twice. Give each name one role.")
        seen_keys.add(column_key(variable.name))
    within_count, between_count = len(question.within), len(question.between)
    for factor in variables[:within_count]:
        if not factor.within:
            warn(f"Nobody has two levels of {quoted(factor.name)}, so it is compared between people.")
    for factor in variables[within_count : within_count + between_count]:
        if factor.within:
            warn(
                f"Some people have several levels of {quoted(factor.name)}, so it is compared within people."
            )


def _groups(study: Study, variables: Sequence[Variable]) -> dict[str, Sequence[Participant]]:
    """Return the people who are analysed together, in the order of the groups' names."""
    groups: dict[str, Sequence[Participant]] = {}
    for cohort in find_cohorts(study):
        groups.update(cohort.groups(variables))
    return dict(sorted(groups.items()))


def _notes_on_variables(study: Study, variables: Sequence[Variable]) -> list[str]:
    """Return the notes on gaps in the variables' columns, and those that name the reference levels."""
    notes = [note for variable in variables if variable.source for note in variable.source.notes]
    protocol = quoted(protocol_name(study.primary_participants[0]))
    start = f"In {protocol}, each" if study.is_one_of_several else "Each"
    for factor in variables:
        if factor.is_factor:
            comparison = f"level of {factor.name} is compared with {quoted(factor.reference)}"
            option = f"--{'within' if factor.within else 'between'} {factor.name}=LEVEL"
            notes.append(explanation(f"{start} {comparison}. To compare with another, write {option}."))
    return notes
