"""The hierarchical fits of whole sessions. They know no switch, so nobody who switched is in them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.analysis import GroupAnalysis, analyse_groups
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.report.question import ReportRequest, all_have_clicks, any_forced_stopping
from cuesearch_modeling.report.sections.people import ClassificationByPerson
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire.headline import decisive_switch

STOPPING_MODELS = ("stop:first", "stop:all", "stop:mixed")
# None has more than two rates a person, so all are integrated and none is sampled.
_OF_CHOICES = ("ttb", "wadd", "ttb+wadd", "exemplar")
_OF_FORCED_CHOICES = ("ttb", "ttb-d", "search-only")


@dataclass(frozen=True)
class GroupFits:
    """`mixtures` has Search Only and Search and Stop and, with clicks, the models of `STOPPING`.

    `switchers` is by group, and `too_small` names the groups that have fewer than two others.
    """

    mixtures: Sequence[GroupAnalysis] = ()
    toolboxes: Sequence[GroupAnalysis] = ()
    switchers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    too_small: Sequence[str] = ()

    @property
    def analyses(self) -> list[GroupAnalysis]:
        return [*self.mixtures, *self.toolboxes]


def fit_groups(
    study: Study, results: ClassificationByPerson, request: ReportRequest, watch: ProgressCallback
) -> GroupFits:
    """Only conditions are compared: never real with simulated people, or forced with free stopping."""
    alike: dict[tuple[SessionKind, bool, bool], list[Participant]] = defaultdict(list)
    switchers, too_small = {}, []
    for name, people in study.groups().items():
        steady = [person for person in people if not decisive_switch(results[person])]
        if len(steady) < len(people):
            switchers[name] = [person.id for person in people if person not in steady]
        if len(steady) < 2:
            too_small.append(name)
        else:
            # The group's name already says what it is, and must stay the same in a smaller study.
            named = [replace(person, condition=name, kind=SessionKind.REAL, protocol="") for person in steady]
            alike[people[0].kind, any_forced_stopping(steady), all_have_clicks(steady)] += named
    mixtures, toolboxes = [], []
    for (_, forced, clicks), people in alike.items():
        own = Study(tuple(people))
        watch("Fitting the groups", 0.05)
        toolboxes.append(analyse_groups(own, _OF_FORCED_CHOICES if forced else _OF_CHOICES))
        watch("Fitting the groups", 0.5)
        models = _mixtures(clicks=clicks, with_stopping=not forced and not request.quick)
        mixtures.append(analyse_groups(own, models, seed=request.seed, on_progress=watch))
    return GroupFits(mixtures, toolboxes, switchers, too_small)


def _mixtures(*, clicks: bool, with_stopping: bool) -> list[str]:
    names = ["search-only", "search-and-stop"] if with_stopping else ["search-only"]
    if not clicks:
        return names
    return [*(f"clicks:{name}" for name in names), *(STOPPING_MODELS if with_stopping else ())]
