"""The analyses of effects behind a report.

They are first planned, which is quick and refuses a question that the data cannot answer, and then run.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from cuesearch_modeling.data.participant import protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.on_measures.tables import MeasureTables
from cuesearch_modeling.effects.on_parameters.analysis import ModelEffects, fit_designs
from cuesearch_modeling.effects.on_shares.analysis import DesignTooLargeError, ShareAnalysis, analyse_shares
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.study_designs import StudyDesigns, build_possible_designs, require_answerable
from cuesearch_modeling.effects.verdicts import NO_SHARES_BY_VERDICT, compares_verdicts
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.groups.model.components import components_by_group, tidy_model_names
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.report.formatting import in_quotes
from cuesearch_modeling.report.parts import LeftOut
from cuesearch_modeling.report.progress import participant_progress
from cuesearch_modeling.report.prose.share_findings import ShareFinding, find_shares, term_key
from cuesearch_modeling.report.prose.summaries import (
    TermSummary,
    group_label,
    summarize_measures,
    summarize_model,
)
from cuesearch_modeling.report.question import (
    COMPARE_CONDITIONS,
    ReportRequest,
    add_protocol_factors,
    has_several_conditions,
)
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.strategies.strategy import tidy_name

QUICK_REPORT_REASON = "A quick report samples nothing. Make it again without --quick."
_ONE_PERSON_REASON = (
    "One participant's data cannot tell whether people change strategy. The command classify, with --by, "
    "gives this person's strategy at each level."
)


@dataclass(frozen=True, eq=False)
class PlannedAnalysis:
    """The analysis of one question that the data of one protocol can answer.

    Attributes:
        study: the part of the study that has this protocol.
        model: the model that the researcher named, or "".
    """

    study: Study
    model: str
    study_designs: StudyDesigns

    @property
    def designs(self) -> Mapping[str, EffectsDesign]:
        """The design of each group that answers the question."""
        return self.study_designs.by_group


@dataclass(eq=False)
class AnalysisResult:
    """What a planned analysis found.

    Attributes:
        findings: each term's effects on the strategies' shares, group by group.
        measures: what people did, by group.
        effects: those on the named model's parameters, or None if it was not fitted.
        measure_summaries, model_summaries: the effects on those two that are put into words.
        left_out, model_left_out: the parts of those two that have no result, with the reasons.
    """

    plan: PlannedAnalysis
    findings: list[ShareFinding] = field(default_factory=list)
    measures: dict[str, MeasureTables] = field(default_factory=dict)
    measure_summaries: list[TermSummary] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    effects: ModelEffects | None = None
    model_summaries: list[TermSummary] = field(default_factory=list)
    model_left_out: list[LeftOut] = field(default_factory=list)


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
        question = add_protocol_factors(self._request.question, self._people)
        if question:
            self._plan_question(question)
        designs = [design for plan in self.plans for design in plan.designs.values()]
        compares_conditions = any(has_several_conditions(design.people) for design in designs)
        if has_several_conditions(self._people) and not compares_conditions:
            self._plan_question(COMPARE_CONDITIONS)

    def _plan_question(self, question: EffectsQuestion) -> None:
        """Add the question's analysis to `plans` or, if the data cannot answer it, why to `left_out`."""
        try:
            designs = self.possible_designs(question)
            require_answerable([designs])
        except CuesearchError as error:
            where = f"In {quoted(protocol_name(self._people[0]))}: " if self._study.is_one_of_several else ""
            self.left_out.append(LeftOut("Effects of the design", f"{where}{error}"))
        else:
            self.plans.append(PlannedAnalysis(self._study, tidy_name(self._request.model), designs))


def run_analysis(plan: PlannedAnalysis, request: ReportRequest, watch: ProgressCallback) -> AnalysisResult:
    """Estimate the effects on the strategies' shares, on the measures, and on any named model."""
    result = AnalysisResult(plan)
    for group, design in plan.designs.items():
        _analyse_group(result, group, design, watch)
    if plan.model and not request.quick:
        result.effects = fit_designs(
            plan.study, [plan.model], plan.study_designs, seed=request.seed, watch=watch
        )
        result.model_left_out += _fits_without_result(result.effects)
        for (group, model), fit in result.effects.fits.items():
            if weights := result.effects.better_weights.get(group):
                reason = f"The weighted sum has the wrong weights. Use --weights {weights.value}."
                result.model_left_out.append(
                    LeftOut(f"Conclusions from {model} in {in_quotes(group)}", reason)
                )
            elif not fit.problem:
                design = plan.designs[group]
                result.model_summaries += summarize_model(
                    group_label(group, design.people), design, model, fit
                )
    return result


def _analyse_group(
    result: AnalysisResult, group: str, design: EffectsDesign, watch: ProgressCallback
) -> None:
    """Add one group's measures and strategies to `result`.

    The shares are those of the command `measures`, unless the design has a term that it cannot estimate.
    """
    label = group_label(group, design.people)
    group_study = replace(
        result.plan.study, participants=(*design.people, *design.left_out), lost=(), notes=()
    )
    progress = participant_progress(watch, f"Finding the strategies in {group}")
    shares: ShareAnalysis | None = None
    try:
        analysis = analyse_measures(
            group_study, EffectsQuestion.from_variables(design.variables), progress=progress
        )
    except CuesearchError as error:
        result.left_out.append(LeftOut(f"What people did in {in_quotes(group)}", str(error)))
    else:
        [comparison] = analysis.by_group.values()
        result.measures[group] = analysis.tables
        result.measure_summaries += summarize_measures(label, design, comparison)
        shares = comparison.shares
    if len(design.people) == 1:
        result.left_out.append(LeftOut(f"Effects on strategy in {in_quotes(group)}", _ONE_PERSON_REASON))
        return
    if compares_verdicts(design.variables, design.people):
        result.left_out.append(LeftOut(f"Effects on strategy in {in_quotes(group)}", NO_SHARES_BY_VERDICT))
        return
    if shares is None or not set(map(term_key, design.terms)) <= set(map(term_key, shares.design.terms)):
        try:
            shares = analyse_shares(design, progress)
        except DesignTooLargeError as error:
            result.left_out.append(LeftOut(f"Effects on strategy in {in_quotes(group)}", str(error)))
            return
    # Opposite changes cancel out in the main effects, so a clear interaction is told even if nobody asked.
    changed_terms = [effect.contrast.term for effect in shares.pairwise_effects if effect.is_change]
    terms = {term_key(term): term for term in [*design.terms, *changed_terms]}
    result.findings += find_shares(label, shares, list(terms.values()))


def _fits_without_result(effects: ModelEffects) -> Iterator[LeftOut]:
    """Yield the fits whose model does not apply, and those that did not converge."""
    for (group, model), error in effects.not_fitted.items():
        yield LeftOut(f"Effects on {model} in {in_quotes(group)}", f"It cannot be fitted: {error}.")
    for (group, model), fit in effects.fits.items():
        if fit.problem:
            reason = f"The fit did not converge, so it has no result: {fit.problem}. Try another --seed."
            yield LeftOut(f"Effects on {model} in {in_quotes(group)}", reason, is_failure=True)
