"""A report's effects, worked out: first the questions, which is quick, and then their answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign, build_designs
from cuesearch_modeling.effects.formula import EffectsQuestion
from cuesearch_modeling.effects.measures import MeasureTables, measures_by_level
from cuesearch_modeling.effects.model_effects import ModelEffects, analyse_effects
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.groups.model.components import components_by_group, tidy_model_names
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.report.parts import LeftOut, in_quotes, participant_progress
from cuesearch_modeling.report.prose.readings import TermSummary, summarize_measures, summarize_model
from cuesearch_modeling.report.question import (
    COMPARE_CONDITIONS,
    ReportRequest,
    add_protocol_factors,
    all_have_clicks,
    any_forced_stopping,
    default_model,
    has_several_conditions,
)
from cuesearch_shared.errors import CuesearchError, listed, quoted

DESIGN_EFFECTS_TITLE = "Effects of the design"
QUICK_REPORT_REASON = "A quick report samples nothing. Make it again without --quick."


@dataclass(frozen=True, eq=False)
class PlannedAnalysis:
    """A question that these data allow, with the design of each group that answers it."""

    study: Study  # of one protocol
    question: EffectsQuestion
    model: str
    designs: Mapping[str, EffectsDesign]
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class AnalysisResult:
    """`effects` is None in a quick report. `measures` is by group."""

    plan: PlannedAnalysis
    effects: ModelEffects | None
    measures: Mapping[str, MeasureTables]
    summaries: Sequence[TermSummary]
    left_out: Sequence[LeftOut]


def plan_analyses(study: Study, request: ReportRequest) -> tuple[list[PlannedAnalysis], list[LeftOut]]:
    """What the researcher named is refused if the data cannot answer it. What they did not is left out."""
    people, asked, left_out = study.primary_participants, list[PlannedAnalysis](), list[LeftOut]()
    if request.model and (people or request.question):
        components_by_group(
            {"": people[:1]}, tidy_model_names([request.model]), ModelOptions()
        )  # refuses an unknown name
    if request.question:
        build_designs(
            study, add_protocol_factors(request.question, people)
        )  # refuses what no protocol can answer

    def ask(part: Study, question: EffectsQuestion) -> list[EffectsDesign]:
        own = part.primary_participants
        [model] = tidy_model_names(
            [request.model or default_model(clicks=all_have_clicks(own), forced=any_forced_stopping(own))]
        )
        try:
            asked.append(PlannedAnalysis(part, question, model, *build_designs(part, question)))
        except CuesearchError as refusal:
            whose = f"In {quoted(protocol_name(own[0]))}: " if part.is_one_of_several else ""
            left_out.append(LeftOut(DESIGN_EFFECTS_TITLE, f"{whose}{refusal}"))
            return []
        return list(asked[-1].designs.values())

    for part in study.by_protocol():
        if not request.model:
            left_out += _without_clicks(part.primary_participants)
        question = add_protocol_factors(request.question, part.primary_participants)
        designs = ask(part, question) if question else []
        if has_several_conditions(part.primary_participants) and not any(
            has_several_conditions(each.people) for each in designs
        ):
            ask(part, COMPARE_CONDITIONS)
    return asked, left_out


def _without_clicks(people: Sequence[Participant]) -> Iterator[LeftOut]:
    ids = [person.id for person in people if not person.task.has_clicks]
    if 0 < len(ids) < len(people):
        why = (
            f"There are no clicks of {listed(ids)}, and a model has to cover all who are compared, so it "
            "goes by choices. To use the clicks, exclude those participants."
        )
        yield LeftOut("The model of clicks", why)


def run_analysis(asked: PlannedAnalysis, request: ReportRequest, watch: ProgressCallback) -> AnalysisResult:
    effects, readings, left_out, measures = None, list[TermSummary](), list[LeftOut](), {}
    if request.quick:
        left_out.append(LeftOut("The hierarchical model of the effects", QUICK_REPORT_REASON))
    else:
        effects = analyse_effects(asked.study, [asked.model], asked.question, seed=request.seed, watch=watch)
        left_out += _without_result(effects)
        for (group, model), fit in effects.fits.items():
            if not fit.problem:
                readings += summarize_model(group, effects.designs[group], model, fit)
    for group, design in asked.designs.items():
        try:
            measures[group] = _measures(asked.study, design, watch, group)
        except CuesearchError as refusal:
            left_out.append(LeftOut(f"What people did in {in_quotes(group)}", str(refusal)))
        else:
            readings += summarize_measures(group, design, measures[group])
    return AnalysisResult(asked, effects, measures, readings, left_out)


def _without_result(effects: ModelEffects) -> Iterator[LeftOut]:
    for (group, model), reason in effects.not_fitted.items():
        yield LeftOut(f"Effects on {model} in {in_quotes(group)}", f"It cannot be fitted: {reason}.")
    for (group, model), fit in effects.fits.items():
        if fit.problem:
            why = f"The fit did not converge, so it has no result: {fit.problem}. Try another --seed."
            yield LeftOut(f"Effects on {model} in {in_quotes(group)}", why, is_failure=True)


def _measures(study: Study, design: EffectsDesign, watch: ProgressCallback, group: str) -> MeasureTables:
    factors = [each for each in design.variables if each.levels]
    return measures_by_level(
        replace(study, participants=tuple(design.people), notes=()),
        within=[f"{each.name}={each.reference}" for each in factors if each.within],
        between=[f"{each.name}={each.reference}" for each in factors if not each.within],
        covariates=[each.name for each in design.variables if not each.levels],
        progress=participant_progress(watch, f"Classifying by level in {group}"),
    )
