"""The strategies' shares where the report tests nothing: over all trials, and through the session."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import StudyFactor, find_factor
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_shares.analysis import analyse_shares
from cuesearch_modeling.effects.on_shares.label_sets import LabelSet
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.report.classified_people import ClassificationByPerson
from cuesearch_modeling.report.prose.share_findings import ShareFinding, Shares, find_shares, overall_shares
from cuesearch_modeling.report.prose.summaries import group_label
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.wire.classification import ParameterEstimate


@dataclass(frozen=True, eq=False)
class GroupUsage:
    """One group's shares over all of its trials.

    Attributes:
        group: its name for a reader.
        same_as: as in `ShareAnalysis`.
    """

    group: str
    people: Sequence[Participant]
    shares: Shares
    same_as: Mapping[LabelSet, Sequence[str]]


def usage_without_comparison(
    study: Study, findings: Sequence[ShareFinding], results: ClassificationByPerson, progress: Progress
) -> Iterator[GroupUsage]:
    """Yield the shares of each group that is in no finding.

    A lone participant's are those of their classification, which the details also give.
    """
    compared = {person for finding in findings for person in finding.analysis.design.people}
    for group, people in study.groups().items():
        if not compared.isdisjoint(people):
            continue
        name = group_label(group, people)
        if len(people) == 1:
            result = results[people[0]]
            shares: Shares = {
                (label, *result.same_as_by_label.get(label, ())): ParameterEstimate(share, math.nan, math.nan)
                for label, share in result.used.items()
            }
            yield GroupUsage(name, people, shares, {})
        else:
            analysis = analyse_shares(EffectsDesign.from_people(people, [], []), progress)
            yield GroupUsage(name, people, overall_shares(analysis), analysis.same_as)


def session_courses(
    study: Study, findings: Sequence[ShareFinding], progress: Progress
) -> list[list[ShareFinding]]:
    """Return each group's shares by block, and then by the block's position in the session.

    Either is there only if it varies within people, and does more than rename an analysed factor's levels.
    """
    sources = [variable.source for finding in findings for variable in finding.term if variable.within]
    known_factors = [source for source in sources if isinstance(source, StudyFactor)]
    courses: dict[str, list[ShareFinding]] = {"block": [], "position": []}
    for group, people in study.groups().items():
        if len(people) == 1:
            continue  # the figure of each trial's strategy shows one person's course
        factors = list(known_factors)
        for name, course in courses.items():
            try:
                factor = find_factor(people, name, complete=False)
                if not factor.within or any(_are_equivalent(factor, other, people) for other in factors):
                    continue
                variable = Variable.from_source(factor, people)
                design = EffectsDesign.from_people(people, [variable], [(variable,)]).without_unobserved()
                shares = analyse_shares(design, progress)
            except CuesearchError:
                continue  # the group has no such factor, or more blocks than a model takes
            factors.append(factor)
            course += find_shares(group_label(group, people), shares, design.terms)
    return [course for course in courses.values() if course]


def _are_equivalent(first: StudyFactor, second: StudyFactor, people: Sequence[Participant]) -> bool:
    """Return whether the levels of two factors match one to one on all trials."""
    level_pairs = {
        (first.value_for(person, trial), second.value_for(person, trial))
        for person in people
        for trial in person.trials
    }
    first_levels = {level for level, _ in level_pairs}
    second_levels = {level for _, level in level_pairs}
    return len(level_pairs) == len(first_levels) == len(second_levels)
