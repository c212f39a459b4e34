"""The section with each strategy's share of the trials, by condition, level and block."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean

from cuesearch_modeling.data.conduct import timeout_warnings
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import StudyFactor, find_factor, split_by_levels
from cuesearch_modeling.effects.measure_rows import SHARES_TIMEOUT_CAUTION
from cuesearch_modeling.figures.study import shares_by_level_figure
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.report.answers import PlannedAnalysis
from cuesearch_modeling.report.parts import Figure, ReportPart, join_words, participant_progress
from cuesearch_modeling.report.sections.people import (
    ClassificationByPerson,
    report_palette,
    verdict_count_table,
)
from cuesearch_modeling.results.classified import classify_people
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.tables.table import column_key

_MEANS = "The mean over people of each strategy's expected share of their trials, in percent."
_APART = (
    " Each person's trials at each level are classified by themselves; with few trials the shares lean "
    "toward the prior. A bar with several colours does not say that anybody mixed strategies."
)


def strategies_section(
    study: Study,
    questions: Sequence[PlannedAnalysis],
    results: ClassificationByPerson,
    watch: ProgressCallback,
) -> Iterator[ReportPart]:
    designs = [design for asked in questions for design in asked.designs.values()]
    designs.sort(key=lambda design: design.people[0].kind is SessionKind.REAL)  # whose levels then count
    named = [v.source for design in designs for v in design.variables if isinstance(v.source, StudyFactor)]
    factors = list({(column_key(each.name), each.within): each for each in named}.values())
    groups = _by_levels(study, [each for each in factors if not each.within])
    colours, within = report_palette(results), _with_blocks(study, [each for each in factors if each.within])
    for number, each in enumerate(within, start=1):
        progress, panels = participant_progress(watch, f"Classifying by {each.name}"), {}
        for group, people in groups.items():
            parts = [
                (level, part) for person in people for (level,), part in split_by_levels(person, each).items()
            ]
            used = defaultdict(list)
            for (level, _), found in zip(
                parts, classify_people([part for _, part in parts], progress), strict=True
            ):
                used[level].append(found.result.used)
            if used:
                panels[group] = {level: _mean(used[level]) for level in each.levels if level in used}
        drawing = shares_by_level_figure(panels, each.name, colours)
        title = f"Strategies by {each.name}"
        if each.name == "position":
            title += " of the block in the session"
        yield Figure(f"strategies-{number}", title, drawing, _MEANS + _APART)
    if not within:
        bars = {group: _mean([results[person].used for person in people]) for group, people in groups.items()}
        yield Figure(
            "strategies-1",
            "Strategies by group",
            shares_by_level_figure({"": bars}, "Group", colours),
            _MEANS,
        )
    yield from timeout_warnings(study.included, SHARES_TIMEOUT_CAUTION)
    yield verdict_count_table(study, results)
    if named_within := [each.name for each in factors if each.within]:
        yield (
            f"Someone whose strategy goes with {join_words(named_within, 'or')} has no one strategy for the "
            "whole session. The command classify, with --by, gives a verdict for each level."
        )


def _by_levels(study: Study, between: Sequence[StudyFactor]) -> dict[str, list[Participant]]:
    """The study's groups, divided by any factor that varies between their people."""
    groups = defaultdict(list)
    for group, people in study.groups().items():
        dividing = [each for each in between if len({each.value_for(person) for person in people}) > 1]
        levels = {
            person: [f"{f.name} {f.value_for(person) or 'unknown'}" for f in dividing] for person in people
        }
        for person in sorted(people, key=levels.__getitem__):
            names = levels[person] if group == "all" and dividing else [group, *levels[person]]
            groups[", ".join(names)].append(person)
    return groups


def _with_blocks(study: Study, within: Sequence[StudyFactor]) -> list[StudyFactor]:
    """And the blocks, and their places in the session, unless those only rename another factor's levels."""
    factors, people = list(within), study.included
    for name in ("block", "position"):
        with suppress(CuesearchError):
            extra = find_factor(people, name, complete=False)
            if extra.within and not any(_is_same(extra, other, people) for other in factors):
                factors.append(extra)
    return factors


def _is_same(one: StudyFactor, other: StudyFactor, people: Sequence[Participant]) -> bool:
    pairs = {
        (one.value_for(person, trial), other.value_for(person, trial))
        for person in people
        for trial in person.trials
    }
    return len(pairs) == len({first for first, _ in pairs}) == len({second for _, second in pairs})


def _mean(people: Sequence[Mapping[str, float]]) -> dict[str, float]:
    labels = dict.fromkeys(label for used in people for label in used)
    return {label: fmean(used.get(label, 0.0) for used in people) for label in labels}
