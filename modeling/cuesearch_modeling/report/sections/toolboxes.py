"""The section on each person's toolbox, with the figures of Scheibehenne et al. (2013)."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.study import bayes_factor_figure
from cuesearch_modeling.figures.style import EXEMPLAR
from cuesearch_modeling.models.catalog import ModelOptions, fit_model
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.report.parts import (
    Figure,
    LeftOut,
    ReportPart,
    in_quotes,
    not_drawn_note,
)
from cuesearch_modeling.report.sections.people import TWO_BARS_NOTE, ClassificationByPerson, split_at_switch
from cuesearch_modeling.report.sections.search_and_stop import FORCED_STOPPING_NOTE
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies import built_in
from cuesearch_shared.wire.classification import MIXTURE

TOOLBOX = "ttb+wadd"
TOOLBOX_PAPER = "Scheibehenne et al. (2013)"


@dataclass(frozen=True)
class _Rival:
    """A model to set against the toolbox, with the label whose colour it has and its figure in the paper."""

    model: str
    label: str
    figure: int
    is_above: bool = True


_RIVALS = (
    _Rival("ttb", built_in.TAKE_THE_BEST.label, 4),
    _Rival("wadd", built_in.WEIGHTED_ADDITIVE.label, 4),
    _Rival("ttb+wadd+tally", built_in.TALLYING.label, 8, is_above=False),
    _Rival("exemplar", EXEMPLAR, 9),
)


def _is_forced(person: Participant) -> bool:
    return person.task.stopping is Stopping.FORCED


def toolboxes_section(
    study: Study, results: ClassificationByPerson, progress: Progress
) -> Iterator[ReportPart]:
    group_of = {
        stretch: name
        for name, people in study.groups().items()
        for person in people
        if not _is_forced(person)
        for stretch in split_at_switch(person, results[person])
    }
    if not group_of:
        yield LeftOut("Toolboxes", f"{FORCED_STOPPING_NOTE} These models need all the cues.")
        return
    yield (
        f"The toolbox {TOOLBOX} picks take-the-best (ttb) or the weighted sum (wadd) anew on each trial, "
        "and a larger one adds tallying. The exemplar model goes by similar pairs met before. These models "
        "see choices only, and take every cue as known to the participant, whether or not it was opened."
    )

    @cache
    def log10_evidence(model: str, person: Participant) -> float:
        return float(fit_model(model, person, ModelOptions()).posterior().log_evidence) / math.log(10)

    factors: dict[_Rival, dict[str, dict[str, float]]] = {rival: defaultdict(dict) for rival in _RIVALS}
    unfitted: dict[_Rival, dict[str, list[str]]] = {rival: defaultdict(list) for rival in _RIVALS}
    forced = [person.id for people in study.groups().values() for person in people if _is_forced(person)]
    for person in progress(list(group_of)):
        for rival in _RIVALS:
            try:
                factor = log10_evidence(rival.model, person) - log10_evidence(TOOLBOX, person)
                factors[rival][group_of[person]][person.id] = factor if rival.is_above else -factor
            except NotApplicableError as reason:
                unfitted[rival][f"It cannot be fitted: {reason}."].append(person.id)
    halves = {person.id for person in group_of if person not in results}
    in_two = f" {TWO_BARS_NOTE} Those are not counted." if halves else ""
    for rival, groups in factors.items():
        above, below = [(rival.model, rival.label), (TOOLBOX, MIXTURE)][:: 1 if rival.is_above else -1]
        title, after = (
            f"Bayes factors of {above[0]} over {below[0]}",
            f"Figure {rival.figure} of {TOOLBOX_PAPER}",
        )
        if not groups:
            yield LeftOut(f"{title} ({after})", " ".join(unfitted[rival]))
            continue
        counts = []
        for group, people in groups.items():
            whole = [factor for name, factor in people.items() if name not in halves]
            high, low = (sum(sign * factor > math.log10(3) for factor in whole) for sign in (1, -1))
            counts.append(
                f"{in_quotes(group)}: {high} of {len(whole)} favour {above[0]} and {low} {below[0]}"
            )
        yield Figure(
            f"bayes-factors-{rival.model.replace('+', '-')}",
            title,
            bayes_factor_figure(groups, above, below),
            f"After {after}, in order of size. By more than 3 to 1, in {'; in '.join(counts)}. "
            f"The axis is compressed away from 0.{in_two}"
            + not_drawn_note({FORCED_STOPPING_NOTE: forced, **unfitted[rival]}),
        )
