"""The analyses of effects behind a report.

They are first planned, which is quick and refuses a question that the data cannot answer, and then run.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.on_measures.tables import MeasureTables
from cuesearch_modeling.effects.on_parameters.analysis import ModelEffects, fit_designs
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.study_designs import StudyDesigns, build_possible_designs, require_answerable
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.groups.model.components import components_by_group, tidy_model_names
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.report.formatting import in_quotes
from cuesearch_modeling.report.parts import LeftOut
from cuesearch_modeling.report.progress import participant_progress
from cuesearch_modeling.report.prose.summaries import TermSummary, summarize_measures, summarize_model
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
    """The analysis of one question that the data of one protocol can answer.

    Attributes:
        study: the part of the study that has this protocol.
        model: the model on whose parameters the effects are estimated.
    """

    study: Study
    model: str
    study_designs: StudyDesigns

    @property
    def designs(self) -> Mapping[str, EffectsDesign]:
        """The design of each group that answers the question."""
        return self.study_designs.by_group


@dataclass(frozen=True, eq=False)
class AnalysisResult:
    """What a planned analysis found.

    Attributes:
        effects: those on the model's parameters, or None in a quick report.
        measures: what people did, by group.
        summaries: the effects that are put into words, with the model's first.
        left_out: the parts of the analysis that have no result, with the reasons.
    """

    plan: PlannedAnalysis
    effects: ModelEffects | None
    measures: Mapping[str, MeasureTables]
    summaries: Sequence[TermSummary]
    left_out: Sequence[LeftOut]


def plan_analyses(study: Study, request: ReportRequest) -> tuple[list[PlannedAnalysis], list[LeftOut]]:
    """Return the analyses of each protocol, and what has to be left out.

    A model or a question that the researcher named raises `CuesearchError` if no protocol can answer it.
    What the report asks by itself is only left out.
    """
    _check_model_name(study, request)
    planners = [_ProtocolPlanner(protocol_study, request) for protocol_study in study.by_protocol()]
    if request.question:
        question = add_protocol_factors(request.question, study.primary_participants)
        require_answerable([planner.possible_designs(question) for planner in planners])
    plans: list[PlannedAnalysis] = []
    left_out: list[LeftOut] = []
    for planner in planners:
        planner.plan()
        plans += planner.plans
        left_out += planner.left_out
    return plans, left_out


def _check_model_name(study: Study, request: ReportRequest) -> None:
    """Refuse an unknown model. Building it for one person raises the error, and the result is not used."""
    people = study.primary_participants
    if request.model and (people or request.question):
        components_by_group({"": people[:1]}, tidy_model_names([request.model]), ModelOptions())


class _ProtocolPlanner:
    """Gathers the `plans` for one protocol's part of a study, and what is `left_out` of them."""

    def __init__(self, study: Study, request: ReportRequest) -> None:
        self._study = study
        self._request = request
        self._people = study.primary_participants
        self._designs_by_question: dict[EffectsQuestion, StudyDesigns] = {}
        self.plans: list[PlannedAnalysis] = []
        self.left_out: list[LeftOut] = []

    def possible_designs(self, question: EffectsQuestion) -> StudyDesigns:
        """Return the designs for a question, which are built only once."""
        if question not in self._designs_by_question:
            self._designs_by_question[question] = build_possible_designs(self._study, question)
        return self._designs_by_question[question]

    def plan(self) -> None:
        """Fill `plans` and `left_out` for the request's question, with the protocol's factors added.

        If there are several conditions and that analysis does not compare them, a second one is planned.
        """
        if not self._request.model:
            self.left_out += _missing_clicks(self._people)
        question = add_protocol_factors(self._request.question, self._people)
        if question:
            self._plan_question(question)
        designs = [design for plan in self.plans for design in plan.designs.values()]
        compares_conditions = any(has_several_conditions(design.people) for design in designs)
        if has_several_conditions(self._people) and not compares_conditions:
            self._plan_question(COMPARE_CONDITIONS)

    def _plan_question(self, question: EffectsQuestion) -> None:
        """Add the question's analysis to `plans` or, if the data cannot answer it, why to `left_out`."""
        usual = default_model(clicks=all_have_clicks(self._people), forced=any_forced_stopping(self._people))
        [model] = tidy_model_names([self._request.model or usual])
        try:
            designs = self.possible_designs(question)
            require_answerable([designs])
        except CuesearchError as error:
            where = f"In {quoted(protocol_name(self._people[0]))}: " if self._study.is_one_of_several else ""
            self.left_out.append(LeftOut(DESIGN_EFFECTS_TITLE, f"{where}{error}"))
        else:
            self.plans.append(PlannedAnalysis(self._study, model, designs))


def _missing_clicks(people: Sequence[Participant]) -> Iterator[LeftOut]:
    """Yield why the model of clicks is not used, if only some of the people have clicks."""
    ids = [person.id for person in people if not person.task.has_clicks]
    if 0 < len(ids) < len(people):
        reason = (
            f"There are no clicks of {listed(ids)}, and a model has to cover all who are compared, so it "
            "goes by choices. To use the clicks, exclude those participants."
        )
        yield LeftOut("The model of clicks", reason)


def run_analysis(plan: PlannedAnalysis, request: ReportRequest, watch: ProgressCallback) -> AnalysisResult:
    """Estimate the effects on the model's parameters, unless the report is quick, and on the measures."""
    effects = None
    summaries: list[TermSummary] = []
    left_out: list[LeftOut] = []
    if request.quick:
        left_out.append(LeftOut("The hierarchical model of the effects", QUICK_REPORT_REASON))
    else:
        effects = fit_designs(plan.study, [plan.model], plan.study_designs, seed=request.seed, watch=watch)
        left_out += _fits_without_result(effects)
        for (group, model), fit in effects.fits.items():
            if not fit.problem:
                summaries += summarize_model(group, plan.designs[group], model, fit)

    measures = {}
    for group, design in plan.designs.items():
        group_study = replace(plan.study, participants=tuple(design.people), notes=())
        question = EffectsQuestion.from_variables(design.variables)
        progress = participant_progress(watch, f"Classifying by level in {group}")
        try:
            analysis = analyse_measures(group_study, question, progress=progress)
        except CuesearchError as error:
            left_out.append(LeftOut(f"What people did in {in_quotes(group)}", str(error)))
        else:
            measures[group] = analysis.tables
            [comparison] = analysis.by_group.values()
            summaries += summarize_measures(group, design, comparison)
    return AnalysisResult(plan, effects, measures, summaries, left_out)


def _fits_without_result(effects: ModelEffects) -> Iterator[LeftOut]:
    """Yield the fits whose model does not apply, and those that did not converge."""
    for (group, model), error in effects.not_fitted.items():
        yield LeftOut(f"Effects on {model} in {in_quotes(group)}", f"It cannot be fitted: {error}.")
    for (group, model), fit in effects.fits.items():
        if fit.problem:
            reason = f"The fit did not converge, so it has no result: {fit.problem}. Try another --seed."
            yield LeftOut(f"Effects on {model} in {in_quotes(group)}", reason, is_failure=True)
