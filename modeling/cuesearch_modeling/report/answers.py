"""A report's effects, worked out: first the questions, which is quick, and then their answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import Design, designs_of
from cuesearch_modeling.effects.formula import Question
from cuesearch_modeling.effects.measures import Measures, measures_by_level
from cuesearch_modeling.effects.model_effects import Effects, analyse_effects
from cuesearch_modeling.groups.fit import Watch
from cuesearch_modeling.groups.model.components import blocks_by_group, model_names
from cuesearch_modeling.models.catalog import Options
from cuesearch_modeling.report.parts import LeftOut, in_quotes, passes
from cuesearch_modeling.report.prose.readings import Reading, from_measures, from_model
from cuesearch_modeling.report.question import (
    CONDITIONS,
    Request,
    any_forced,
    has_conditions,
    have_clicks,
    usual_model,
    with_design,
)
from cuesearch_shared.errors import CuesearchError, listed, quoted

OF_THE_DESIGN = "Effects of the design"
QUICK = "A quick report samples nothing. Make it again without --quick."


@dataclass(frozen=True, eq=False)
class Asked:
    """A question that these data allow, with the design of each group that answers it."""

    study: Study  # of one protocol
    question: Question
    model: str
    designs: Mapping[str, Design]
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class Answer:
    """`effects` is None in a quick report. `measures` is by group."""

    asked: Asked
    effects: Effects | None
    measures: Mapping[str, Measures]
    readings: Sequence[Reading]
    left_out: Sequence[LeftOut]


def questions(study: Study, request: Request) -> tuple[list[Asked], list[LeftOut]]:
    """What the researcher named is refused if the data cannot answer it. What they did not is left out."""
    people, asked, left_out = study.main_people, list[Asked](), list[LeftOut]()
    if request.model and (people or request.question):
        blocks_by_group({"": people[:1]}, model_names([request.model]), Options())  # refuses an unknown name
    if request.question:
        designs_of(study, with_design(request.question, people))  # refuses what no protocol can answer

    def ask(part: Study, question: Question) -> list[Design]:
        own = part.main_people
        [model] = model_names([request.model or usual_model(clicks=have_clicks(own), forced=any_forced(own))])
        try:
            asked.append(Asked(part, question, model, *designs_of(part, question)))
        except CuesearchError as refusal:
            whose = f"In {quoted(protocol_name(own[0]))}: " if part.is_one_of_several else ""
            left_out.append(LeftOut(OF_THE_DESIGN, f"{whose}{refusal}"))
            return []
        return list(asked[-1].designs.values())

    for part in study.by_protocol():
        if not request.model:
            left_out += _without_clicks(part.main_people)
        question = with_design(request.question, part.main_people)
        designs = ask(part, question) if question else []
        if has_conditions(part.main_people) and not any(has_conditions(each.people) for each in designs):
            ask(part, CONDITIONS)
    return asked, left_out


def _without_clicks(people: Sequence[Participant]) -> Iterator[LeftOut]:
    ids = [person.id for person in people if not person.task.has_clicks]
    if 0 < len(ids) < len(people):
        why = (
            f"There are no clicks of {listed(ids)}, and a model has to cover all who are compared, so it "
            "goes by choices. To use the clicks, exclude those participants."
        )
        yield LeftOut("The model of clicks", why)


def answer(asked: Asked, request: Request, watch: Watch) -> Answer:
    effects, readings, left_out, measures = None, list[Reading](), list[LeftOut](), {}
    if request.quick:
        left_out.append(LeftOut("The hierarchical model of the effects", QUICK))
    else:
        effects = analyse_effects(asked.study, [asked.model], asked.question, seed=request.seed, watch=watch)
        left_out += _without_result(effects)
        for (group, model), fit in effects.fits.items():
            if not fit.problem:
                readings += from_model(group, effects.designs[group], model, fit)
    for group, design in asked.designs.items():
        try:
            measures[group] = _measures(asked.study, design, watch, group)
        except CuesearchError as refusal:
            left_out.append(LeftOut(f"What people did in {in_quotes(group)}", str(refusal)))
        else:
            readings += from_measures(group, design, measures[group])
    return Answer(asked, effects, measures, readings, left_out)


def _without_result(effects: Effects) -> Iterator[LeftOut]:
    for (group, model), reason in effects.not_fitted.items():
        yield LeftOut(f"Effects on {model} in {in_quotes(group)}", f"It cannot be fitted: {reason}.")
    for (group, model), fit in effects.fits.items():
        if fit.problem:
            why = f"The fit did not converge, so it has no result: {fit.problem}. Try another --seed."
            yield LeftOut(f"Effects on {model} in {in_quotes(group)}", why, is_failure=True)


def _measures(study: Study, design: Design, watch: Watch, group: str) -> Measures:
    factors = [each for each in design.variables if each.levels]
    return measures_by_level(
        replace(study, participants=tuple(design.people), notes=()),
        within=[f"{each.name}={each.reference}" for each in factors if each.within],
        between=[f"{each.name}={each.reference}" for each in factors if not each.within],
        covariates=[each.name for each in design.variables if not each.levels],
        progress=passes(watch, f"Classifying by level in {group}"),
    )
