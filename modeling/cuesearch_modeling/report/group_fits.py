"""The hierarchical fits of each group's whole sessions.

These models have no switch of strategy, so nobody who switched is in them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.analysis import GroupAnalysis, analyse_groups
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.report.classified_people import ClassificationByPerson, switches_by_person
from cuesearch_modeling.report.question import ReportRequest, all_have_clicks, any_forced_stopping
from cuesearch_shared.session.events import SessionKind

# The two mixtures of van Ravenzwaaij et al. (2014), each with its title in that paper.
PUBLISHED_MIXTURES = {"search-only": "Search Only", "search-and-stop": "Search and Stop"}
CLICKS_PREFIX = "clicks:"  # before the name of a mixture that is fitted to the clicks as well as the choices
STOPPING_MODELS = ("stop:first", "stop:all", "stop:mixed")

# None of these has more than two parameters a person, so all are integrated and none is sampled.
_CHOICE_MODELS = ("ttb", "wadd", "ttb+wadd", "exemplar")
_CHOICE_MODELS_UNDER_FORCED_STOPPING = ("ttb", "ttb-d", "search-only")


@dataclass(frozen=True)
class GroupFits:
    """The fits of a study's groups, with one analysis for each set of groups that can be compared.

    Attributes:
        mixtures: the fits of Search Only and Search and Stop and, with clicks, of the `STOPPING_MODELS`.
        toolboxes: the fits of the models of choices alone.
        switchers: by group, the IDs of those who switched and are left out.
        too_small: the names of the groups that have fewer than two other participants, and are not fitted.
    """

    mixtures: Sequence[GroupAnalysis]
    toolboxes: Sequence[GroupAnalysis]
    switchers: Mapping[str, Sequence[str]]
    too_small: Sequence[str]

    @property
    def analyses(self) -> list[GroupAnalysis]:
        return [*self.mixtures, *self.toolboxes]


class _GroupKind(NamedTuple):
    """What groups must have in common to be compared."""

    session_kind: SessionKind
    has_forced_stopping: bool
    has_clicks: bool


def fit_groups(
    study: Study, results: ClassificationByPerson, request: ReportRequest, on_progress: ProgressCallback
) -> GroupFits:
    """Fit the hierarchical models to each group.

    Only conditions are compared: never real with simulated people, or forced with free stopping.
    """
    switches = switches_by_person(results)
    people_by_kind: dict[_GroupKind, list[Participant]] = defaultdict(list)
    switchers, too_small = {}, []
    for group, people in study.groups().items():
        if switcher_ids := [person.id for person in people if person in switches]:
            switchers[group] = switcher_ids
        steady_people = [person for person in people if person not in switches]
        if len(steady_people) < 2:
            too_small.append(group)
            continue
        kind = _GroupKind(people[0].kind, any_forced_stopping(steady_people), all_have_clicks(steady_people))
        people_by_kind[kind] += [_with_group_name(person, group) for person in steady_people]

    mixtures, toolboxes = [], []
    for kind, people in people_by_kind.items():
        comparable = Study(tuple(people))
        choice_models = _CHOICE_MODELS_UNDER_FORCED_STOPPING if kind.has_forced_stopping else _CHOICE_MODELS
        on_progress("Fitting the groups", 0.05)  # a rough share of the work that is done
        toolboxes.append(analyse_groups(comparable, choice_models))
        on_progress("Fitting the groups", 0.5)
        with_stopping = not kind.has_forced_stopping and not request.quick
        models = _mixture_names(has_clicks=kind.has_clicks, with_stopping=with_stopping)
        mixtures.append(analyse_groups(comparable, models, seed=request.seed, on_progress=on_progress))
    return GroupFits(mixtures, toolboxes, switchers, too_small)


def _with_group_name(person: Participant, group: str) -> Participant:
    """Return the participant so that any study puts them in a group of exactly this name.

    The name already gives the kind of session and the protocol, and must stay the same in a smaller study.
    """
    return replace(person, condition=group, kind=SessionKind.REAL, protocol="")


def _mixture_names(*, has_clicks: bool, with_stopping: bool) -> list[str]:
    """Return the mixtures to fit. Unless `with_stopping`, those that model stopping are left out."""
    names = ["search-only", "search-and-stop"] if with_stopping else ["search-only"]
    if not has_clicks:
        return names
    click_models = [CLICKS_PREFIX + name for name in names]
    return [*click_models, *STOPPING_MODELS] if with_stopping else click_models
