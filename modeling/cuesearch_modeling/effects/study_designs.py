"""From a question about a study to a design for each group that can answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.grouping import (
    Omission,
    complete_cases,
    find_cohorts,
    omit_or_refuse,
    refuse_if_only_omitted,
)
from cuesearch_modeling.effects.question import EffectsQuestion, resolve_terms
from cuesearch_modeling.effects.terms import Term
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.session.events import SessionKind


@dataclass(frozen=True, eq=False)
class StudyDesigns:
    """The designs with which a study answers one question. Each of their terms can be estimated.

    Attributes:
        omissions: the groups that cannot answer it.
        notes: what belongs beside the results, including a note on each omission.
    """

    by_group: Mapping[str, EffectsDesign]
    omissions: Sequence[Omission]
    notes: Sequence[str]


def build_designs(study: Study, question: EffectsQuestion) -> StudyDesigns:
    """Return a design for each group that can answer the question, or raise `CuesearchError` if none can."""
    designs = build_possible_designs(study, question)
    require_answerable([designs])
    return designs


def build_possible_designs(study: Study, question: EffectsQuestion) -> StudyDesigns:
    """Return a design for each group that can answer the question, and an omission for each that cannot.

    Unlike `build_designs`, this may return no design at all. It raises `CuesearchError` in only two cases:
    the study has nobody to analyse, or the question's terms cannot be resolved among real people, as when
    an age is mistyped. People who merely lack a column that the question names are omitted.
    """
    cohorts = find_cohorts(study)
    if not cohorts:
        raise CuesearchError("\n".join(["Nobody is left to form a group.", *study.notes]))
    by_group: dict[str, EffectsDesign] = {}
    omissions: list[Omission] = []
    notes: list[str] = []
    for cohort in cohorts:
        try:
            terms, term_notes = _resolve_among_complete_cases(question, cohort.people)
        except CuesearchError as error:
            omissions.append(omit_or_refuse(cohort.name, error, is_primary=_are_real(cohort.people)))
            continue
        notes += term_notes
        variables = [term[0] for term in terms if len(term) == 1]  # every variable has a main effect
        groups = cohort.groups(variables)
        if len(groups) > 1:
            notes.append("Each condition is fitted by itself. To compare them, name condition in --formula.")
        for group, people in groups.items():
            # A variable may vary within the people of one condition, and only between those of another.
            own = {variable: variable.among(people) for variable in variables}
            notes += [
                f"In {quoted(group)}, {quoted(variable.name)} varies only between people."
                for variable in variables
                if own[variable] is not variable
            ]
            own_terms = [tuple(own[variable] for variable in term) for term in terms]
            try:
                left_out = study.left_out_beside(people)
                design = EffectsDesign.from_people(people, list(own.values()), own_terms, left_out)
                design = design.without_unobserved()
                design.require_within_limits()
                design.require_identified()
            except CuesearchError as error:
                omissions.append(Omission(group, error))
            else:
                by_group[group] = design
    notes += [f"{quoted(omission.name)} has no effects. {omission.error}" for omission in omissions]
    return StudyDesigns(by_group, omissions, notes)


def _resolve_among_complete_cases(
    question: EffectsQuestion, people: Sequence[Participant]
) -> tuple[list[Term], list[str]]:
    """Return the terms with the levels, means and SDs of those who have every covariate, and the notes."""
    terms, notes = resolve_terms(question, people)
    analysed = complete_cases(people, [term[0] for term in terms if len(term) == 1])
    if len(analysed) < len(people):
        terms, _ = resolve_terms(question, analysed)
    return terms, notes


def require_answerable(parts: Sequence[StudyDesigns]) -> None:
    """Raise `CuesearchError`, with an omission's reason, if the designs leave the question unanswered.

    That is so if there is no design at all. It is also so if a protocol of real people was omitted, and only
    pilots or simulated people have a design.

    `parts` are the results of `build_possible_designs` for the whole study, or for each of its protocols.
    """
    designs = [design for part in parts for design in part.by_group.values()]
    omissions = [omission for part in parts for omission in part.omissions]
    refuse_if_only_omitted(omissions, has_primary_result=any(_are_real(design.people) for design in designs))
    if not designs:
        raise omissions[0].error


def _are_real(people: Sequence[Participant]) -> bool:
    """Return whether people of one cohort are real, and neither pilots nor simulated."""
    return people[0].kind is SessionKind.REAL
