"""The section on toolboxes and groups, with the figures of Scheibehenne et al. (2013)."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import pandas as pd

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.study import bayes_factors, group_posteriors
from cuesearch_modeling.figures.style import EXEMPLAR
from cuesearch_modeling.groups.analysis import GroupAnalysis, analyse_groups
from cuesearch_modeling.models.catalog import Options, fit_model
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.report.parts import (
    Figure,
    LeftOut,
    Part,
    Table,
    decimal,
    listed,
    not_drawn,
    probability,
    with_interval,
)
from cuesearch_modeling.report.people import IN_TWO, Results, stretches
from cuesearch_modeling.report.search_and_stop import FORCED
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.classification import CANNOT_TELL, MIXTURE
from cuesearch_shared.events import Kind
from cuesearch_shared.headline import sure_switch
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies import built_in

# None has more than two rates a person, so all are integrated and none is sampled.
GROUP_MODELS = ("ttb", "wadd", "ttb+wadd", "exemplar")
FORCED_GROUP_MODELS = ("ttb", "ttb-d", "search-only")
_TOOLBOX = "ttb+wadd"
_PAPER = "Scheibehenne et al. (2013)"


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


def toolboxes(study: Study, results: Results, progress: Progress) -> Iterator[Part]:
    group_of = {
        stretch: name
        for name, people in study.groups().items()
        for person in people
        if not _is_forced(person)
        for stretch in stretches(person, results[person])
    }
    if not group_of:
        yield LeftOut("Toolboxes", f"{FORCED} These models need all the cues.")
        return
    yield (
        f"The toolbox {_TOOLBOX} picks take-the-best (ttb) or the weighted sum (wadd) anew on each trial, "
        "and a larger one adds tallying. The exemplar model goes by similar pairs met before. These models "
        "see choices only, and take every cue as known to the participant, whether or not it was opened."
    )

    @cache
    def log10_evidence(model: str, person: Participant) -> float:
        return float(fit_model(model, person, Options()).posterior().log_evidence) / math.log(10)

    factors: dict[_Rival, dict[str, dict[str, float]]] = {rival: defaultdict(dict) for rival in _RIVALS}
    unfitted: dict[_Rival, dict[str, list[str]]] = {rival: defaultdict(list) for rival in _RIVALS}
    forced = [person.id for people in study.groups().values() for person in people if _is_forced(person)]
    for person in progress(list(group_of)):
        for rival in _RIVALS:
            try:
                factor = log10_evidence(rival.model, person) - log10_evidence(_TOOLBOX, person)
                factors[rival][group_of[person]][person.id] = factor if rival.is_above else -factor
            except NotApplicableError as reason:
                unfitted[rival][f"It cannot be fitted: {reason}."].append(person.id)
    halves = {person.id for person in group_of if person not in results}
    in_two = f" {IN_TWO} Those are not counted." * bool(halves)
    for rival, groups in factors.items():
        above, below = [(rival.model, rival.label), (_TOOLBOX, MIXTURE)][:: 1 if rival.is_above else -1]
        title, after = f"Bayes factors of {above[0]} over {below[0]}", f"Figure {rival.figure} of {_PAPER}"
        if not groups:
            yield LeftOut(f"{title} ({after})", " ".join(unfitted[rival]))
            continue
        counts = []
        for group, people in groups.items():
            whole = [factor for name, factor in people.items() if name not in halves]
            high, low = (sum(sign * factor > math.log10(3) for factor in whole) for sign in (1, -1))
            counts.append(f"{group}: {high} of {len(whole)} favour {above[0]} and {low} {below[0]}")
        yield Figure(
            f"bayes-factors-{rival.model.replace('+', '-')}",
            title,
            bayes_factors(groups, above, below),
            f"After {after}, in order of size. By more than 3 to 1, in {'; in '.join(counts)}. "
            f"The axis is compressed away from 0.{in_two}" + not_drawn({FORCED: forced, **unfitted[rival]}),
        )


def groups(study: Study, results: Results) -> Iterator[Part]:
    analyses = list(_analyses(study))
    if alone := [name for name, people in study.groups().items() if len(people) == 1]:
        yield LeftOut(f"Group results for {'; '.join(alone)}", "A group needs at least two participants.")
    if not analyses:
        return
    table, shares, differences = (
        pd.concat([getattr(analysis, name) for analysis in analyses]).to_dict("records")
        for name in ("table", "shares", "differences")
    )
    fitted = [row for row in table if not isinstance(row["problem"], str)]
    unfitted: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in table:
        if isinstance(row["problem"], str):
            unfitted[row["condition"], row["problem"]].append(row["model"])
    for (group, problem), models in unfitted.items():
        yield LeftOut(f"{listed(models)} for {group}", f"{'Each' if models[1:] else 'It'} was {problem}.")
    if not fitted:
        return
    members = [person for people in study.groups().values() if len(people) > 1 for person in people]
    if switchers := [person.id for person in members if sure_switch(results[person])]:
        yield (
            f"These models know no switch, and {listed(switchers)} switched. One strategy and then another "
            "is no toolbox, yet it adds to the evidence for one below. To avoid that, score only the trials "
            "on one side of the switches, with --trials."
        )
    rates = [rate for rate in ("beta", "phi_w", "s", "gamma") if any(rate in row for row in fitted)]
    yield Table(
        "Hierarchical models of each group",
        ["Group", "Model", "n", "Log evidence", "Probability", *rates],
        [
            [
                row["condition"],
                row["model"],
                str(row["people"]),
                decimal(row["log_evidence"], 1),
                probability(row["probability"]),
                *(_estimate(row, rate) for rate in rates),
            ]
            for row in fitted
        ],
        words=2,
        note="From choices. Probabilities are among a group's models, supposing that everyone in it follows "
        "the same one. Parameters are the group's centre Φ(μ), as posterior means with 95% intervals. "
        + " ".join(_MEANINGS[rate] for rate in rates),
    )
    yield _mixture_figure(analyses)
    if differences:
        yield Table(
            "Differences between groups",
            ["Model", "Parameter", "Difference", "Estimate", "P(> 0)"],
            [
                [
                    row["model"],
                    row["parameter"],
                    f"{row['condition']} − {row['minus']}",
                    _estimate(row, "difference"),
                    probability(row["probability_above_0"]),
                ]
                for row in differences
            ],
            words=3,
            note="Differences between the groups' centres, as posterior means with 95% intervals.",
        )
    yield Table(
        "Share of people who follow each model",
        ["Group", "Model", "Share"],
        [
            [
                row["condition"],
                row["model"],
                CANNOT_TELL if math.isnan(row["share"]) else _estimate(row, "share"),
            ]
            for row in shares
        ],
        words=2,
        note="Posterior means with 95% intervals, with each person in one class for the whole session. How "
        "many people use a strategy is another question than how far one person mixes.",
    )


_MEANINGS = {
    "beta": "beta: the share of trials decided by take-the-best.",
    "phi_w": "phi_w: the share of trials searched by validity.",
    "s": "s: the factor by which each cue that differs lowers the similarity of two pairs.",
    "gamma": "gamma: how often a choice of two would follow the rule.",
}


def _analyses(study: Study) -> Iterator[GroupAnalysis]:
    """Only conditions are compared: never real with simulated people, or forced with free stopping."""
    alike: dict[tuple[Kind, bool], list[Participant]] = defaultdict(list)
    for name, people in study.groups().items():
        if len(people) > 1:
            # The group's name already says what it is, and must stay the same in a smaller study.
            named = [replace(person, condition=name, kind=Kind.REAL, protocol="") for person in people]
            alike[people[0].kind, any(map(_is_forced, people))] += named
    for (_, forced), people in alike.items():
        yield analyse_groups(Study(tuple(people)), FORCED_GROUP_MODELS if forced else GROUP_MODELS)


def _estimate(row: dict[Any, Any], name: str) -> str:
    if name in str(row.get("cannot_tell")).split(";"):
        return CANNOT_TELL
    return with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _mixture_figure(analyses: list[GroupAnalysis]) -> Part:
    title = f"Each group's share of take-the-best in the toolbox {_TOOLBOX}"
    fits = {group: fit for each in analyses for (group, model), fit in each.fits.items() if model == _TOOLBOX}
    centres = {group: centre for group, fit in fits.items() if (centre := fit.centres.get("beta"))}
    inapplicable = {
        group: why
        for each in analyses
        for (group, model), why in each.not_fitted.items()
        if model == _TOOLBOX
    }
    missing: dict[str, list[str]] = defaultdict(list)
    for group in (group for each in analyses for group in each.groups if group not in centres):
        if group in inapplicable:
            missing[f"It cannot be fitted: {inapplicable[group]}."].append(group)
        elif group not in fits:
            missing[FORCED].append(group)
        elif fits[group].problem:
            missing["The fit did not converge."].append(group)
        else:
            missing["These data cannot tell how the two tools are shared."].append(group)
    if not centres:
        return LeftOut(f"{title} (Figure 12 of {_PAPER})", " ".join(missing))
    return Figure(
        "group-shares",
        title,
        group_posteriors(centres, "Share of take-the-best, Φ(μ)", built_in.TAKE_THE_BEST.label),
        f"After Figure 12 of {_PAPER}. The posterior of the group's centre, darker within its 95% interval."
        + not_drawn(missing),
    )
