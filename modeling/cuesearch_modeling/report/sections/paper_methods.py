"""The methods for a paper. Each sentence is there only if what it says was done."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate, MissingData
from cuesearch_modeling.effects.on_shares.analysis import SMALLEST_CHANGE
from cuesearch_modeling.effects.terms import Term
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.groups.fit import CHAINS
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE
from cuesearch_modeling.report.analyses import AnalysisResult
from cuesearch_modeling.report.classified_people import ClassificationByPerson
from cuesearch_modeling.report.formatting import format_count, join_words, name_groups
from cuesearch_modeling.report.group_fits import CLICKS_PREFIX, PUBLISHED_MIXTURES, GroupFits
from cuesearch_modeling.report.parts import ReportPart, TitledParagraph
from cuesearch_modeling.report.prose.classifier_options import describe_classifier_options
from cuesearch_modeling.report.prose.procedure import procedure_paragraphs
from cuesearch_modeling.report.prose.sample import describe_participants
from cuesearch_modeling.report.prose.sentences import count_comparisons
from cuesearch_modeling.report.prose.share_findings import Conclusion
from cuesearch_modeling.report.prose.summaries import TermSummary
from cuesearch_modeling.report.prose.table_data import describe_counted_cues, describe_unknown_trial_order
from cuesearch_modeling.report.sections.design import describe_variables
from cuesearch_shared.protocol.labels import DECISIVE
from cuesearch_shared.strategies.built_in import GUESSING

_EVIDENCE_WORDS = {
    "clicks": "clicks",
    "choices": "choices",
    "times": "response times",
    "confidence": "confidence ratings",
}
_MODEL_DESCRIPTIONS = {
    "stop:mixed": "a model of stopping and choice after van Ravenzwaaij et al. (2014), in which search ends "
    "on each trial either once one reason decides or after all cues, which are then weighted and added",
    "order:weighted": "a model of the order of search after van Ravenzwaaij et al. (2014), in which each "
    "trial is searched either by validity or by a blend of validity and discrimination rate",
    "search-only": "the Search Only model of van Ravenzwaaij et al. (2014), fitted to the choices",
    "ttb+wadd": "a toolbox model of the choices (Scheibehenne et al., 2013), in which each trial is decided "
    "either by take-the-best or by the weighted sum",
}


def paper_paragraphs(
    study: Study, results: ClassificationByPerson, analyses: Sequence[AnalysisResult], group_fits: GroupFits
) -> Iterator[ReportPart]:
    """Yield the paragraphs on the participants and the design, the procedure, and the analysis."""
    design = [*describe_participants(study), *describe_variables(study, [each.plan for each in analyses])]
    yield TitledParagraph("Participants and design", " ".join(design))
    for paragraph in procedure_paragraphs(study.primary_participants):
        yield TitledParagraph("Procedure", paragraph)
    analysis = [
        *_describe_classification(study, results),
        *describe_classifier_options(study),
        *describe_counted_cues(study.primary_participants),
        *_describe_shares(study, analyses),
        *_describe_tests(analyses),
        *_describe_model_effects(analyses),
        *_describe_failed_effects(analyses),
        *_describe_group_fits(group_fits),
        *_describe_sampling(sampler_diagnostics(analyses, group_fits)),
    ]
    yield TitledParagraph("Analysis", " ".join(analysis))


def sampler_diagnostics(
    analyses: Sequence[AnalysisResult], group_fits: GroupFits
) -> list[Mapping[str, float]]:
    """Return the diagnostics, such as `r_hat` and `ess`, of each sampled fit that the report shows."""
    diagnostics = []
    for analysis in analyses:
        if analysis.effects:
            diagnostics += [fit.checks for fit in analysis.effects.fits.values() if not fit.problem]
    for group_analysis in group_fits.analyses:
        diagnostics += [fit.checks for fit in group_analysis.fits.values() if not fit.problem]
    return [checks for checks in diagnostics if "r_hat" in checks]  # an integrated fit has no R-hat


def _describe_classification(study: Study, results: ClassificationByPerson) -> Iterator[str]:
    used = {"choices", *(kind for person in study.included for kind in results[person].evidence)}
    data = [words for kind, words in _EVIDENCE_WORDS.items() if kind in used]
    whose = "each participant's" if len(study.included) > 1 else "the participant's"
    where = (
        ", as far as they were recorded,"
        if len({results[each].evidence for each in study.included}) > 1
        else ""
    )
    yield (
        f"With cuesearch {metadata.version('cuesearch')}, {whose} {join_words(data)}{where} were "
        "classified trial by trial by a hidden Markov model over rules for searching, stopping and choosing."
    )
    yield (
        "A participant counted as having switched if there was one lasting change with at least 10 trials "
        "and a tenth of the session on each side, otherwise as using the strategy that had two thirds of "
        "their trials, and otherwise as mixing. The most probable of these verdicts was given where its "
        f"posterior probability was {DECISIVE} or more."
    )
    yield from describe_unknown_trial_order(study.included)
    if any(results[person].strategy.verdict == GUESSING.label for person in study.included):
        yield (
            "The verdict “guessing” means that no strategy that we considered explained the choices better "
            "than chance. It does not show that they were random."
        )
    if any(person.chose_from_memory for person in study.included):
        yield (
            "The model allowed for values that were remembered wrongly or guessed, which it inferred from "
            "each participant's last recall in the learning phase and from their choices."
        )
    if any(person.task.learns_validities for person in study.included):
        yield (
            "Since validities were hidden, a strategy could go by those that a participant had experienced, "
            "counted from the cues that they had opened and the feedback that they had got."
        )
    if any(person.first_trials_after_changes for person in study.included):
        yield "The validities changed during the session. Following that change did not count as a switch."


def _describe_shares(study: Study, analyses: Sequence[AnalysisResult]) -> Iterator[str]:
    """Yield the sentences on the model of the strategies' shares, and on when a change is stated."""
    findings = [finding for analysis in analyses for finding in analysis.findings]
    if not findings and all(len(people) == 1 for people in study.groups().values()):
        return
    yield (
        "The strategies' shares of the trials were estimated from every trial's likelihood under each "
        "strategy, in a hierarchical mixture model in which participants had shares of their own."
    )
    tested = [finding for finding in findings if finding.conclusion is not Conclusion.TOO_FEW_PEOPLE]
    if not tested:
        return
    terms = join_words(list(dict.fromkeys(_name_term(finding.term) for finding in tested)))
    yield (
        f"Effects of {terms} are differences in the mean share, with the participant as the unit. We state a "
        "change of strategy only where its 95% interval, after a Bonferroni adjustment for the number of "
        f"strategies and pairwise contrasts, lay wholly beyond ±{100 * SMALLEST_CHANGE:g} percentage "
        "points; the intervals given are not adjusted."
    )
    if any(len(labels) > 1 for finding in tested for labels in finding.analysis.label_sets):
        yield "Strategies that the items of some level could not separate were compared as their sum."
    people = {person for finding in tested for person in finding.analysis.design.people}
    if any(trial.choice is None for person in people for trial in person.trials):
        yield "Intervals were widened to cover every possible outcome of the trials that timed out."
    if any(finding.analysis.design.has_gaps for finding in tested):
        yield "Trials that seemed to be missing were treated as timeouts of which nothing is known."


def _converged_designs(analysis: AnalysisResult) -> dict[str, EffectsDesign]:
    """Return the design of each group whose model of the effects was fitted and converged."""
    fits = analysis.effects.fits if analysis.effects else {}
    return {group: analysis.plan.designs[group] for (group, _), fit in fits.items() if not fit.problem}


def _describe_model_effects(analyses: Sequence[AnalysisResult]) -> Iterator[str]:
    """Yield the sentences on the hierarchical models of the effects, with their predictors and priors."""
    fitted = [analysis for analysis in analyses if _converged_designs(analysis)]
    if not fitted:
        return
    model = fitted[0].plan.model
    yield f"Effects were also estimated with {_MODEL_DESCRIPTIONS.get(model, f'the model {model}')}."

    predictors = [phrase for analysis in fitted for phrase in _predictor_phrases(analysis)]
    designs = [design for analysis in fitted for design in _converged_designs(analysis).values()]
    variables = [variable for design in designs for variable in design.variables]
    has_within = any(variable.within for variable in variables)
    personal_terms = "intercept and within-participant effects" if has_within else "intercept"
    yield (
        f"Each parameter was probit-linear in {', and in a further fit in '.join(predictors)}, with an "
        f"{personal_terms} for each participant."
    )
    if any(summary.scale == "log-ratio" for analysis in analyses for summary in analysis.model_summaries):
        yield "The shares of its strategies were linear as log-ratios instead."
    yield _describe_priors(variables)
    summaries = [summary for analysis in fitted for summary in analysis.model_summaries]
    yield from _describe_missing_data([estimate for summary in summaries for estimate in summary.estimates])
    yield from _describe_adjustment(summaries)


def _predictor_phrases(analysis: AnalysisResult) -> list[str]:
    """Return a phrase for each set of terms that was fitted, naming its groups if the study has others."""
    groups_by_terms = defaultdict(list)
    for group, design in _converged_designs(analysis).items():
        groups_by_terms[_list_terms(design)].append(group)
    has_other_groups = len(analysis.plan.designs) > 1 or analysis.plan.study.is_one_of_several
    if not has_other_groups:
        return list(groups_by_terms)
    return [f"{terms} (separately in {name_groups(groups)})" for terms, groups in groups_by_terms.items()]


def _list_terms(design: EffectsDesign) -> str:
    """Return a design's terms in words: "a, b and the interaction of a and b"."""
    return join_words([_name_term(term) for term in design.terms])


def _name_term(term: Term) -> str:
    names = [variable.name for variable in term]
    return f"the interaction of {join_words(names)}" if len(names) > 1 else names[0]


def _describe_priors(variables: Sequence[Variable]) -> str:
    """Return a sentence with the priors of those coefficients that these variables call for."""
    effects = []
    if any(variable.is_factor for variable in variables):
        effects.append("the difference between any two levels")
    if any(not variable.is_factor for variable in variables):
        effects.append("two SDs of a covariate")
    low, high = SIGMA_RANGE
    priors = [
        "N(0, 1) for the grand mean",
        f"normal with SD √2 for {' and for '.join(effects)}",
        f"U({low:g}, {high:g}) for the SD of people's intercepts",
    ]
    if any(variable.within for variable in variables):
        priors.append("half-normal with scale √2 for the SD of their own effects")
    return f"On the probit scale the priors were {join_words(priors)}."


def _describe_failed_effects(analyses: Sequence[AnalysisResult]) -> Iterator[str]:
    """Yield a sentence that names the groups whose model of the effects did not converge, if any."""
    failed_groups = []
    for analysis in analyses:
        if analysis.effects:
            failed_groups += [group for (group, _), fit in analysis.effects.fits.items() if fit.problem]
    if failed_groups:
        where = name_groups(list(dict.fromkeys(failed_groups)))
        yield f"A fit of the effects in {where} did not converge and is not reported."


def _describe_tests(analyses: Sequence[AnalysisResult]) -> Iterator[str]:
    """Yield the sentences on how the measures of behaviour were compared, and on multiple comparisons."""
    summaries = [summary for analysis in analyses for summary in analysis.measure_summaries]
    with_intervals = [
        summary for summary in summaries if any(estimate.has_interval for estimate in summary.estimates)
    ]
    if with_intervals:
        tests = dict.fromkeys(_test_name(variable) for summary in with_intervals for variable in summary.term)
        yield (
            f"We compared {_list_outcomes(with_intervals)} with the participant as the unit, by "
            f"{join_words(list(tests))}, with 95% t intervals."
        )
    yield from _describe_missing_data([estimate for summary in summaries for estimate in summary.estimates])
    with_sign_tests = [summary for summary in summaries if any(map(_has_sign_test, summary.estimates))]
    if with_sign_tests:
        yield (
            f"Where a difference in {_list_outcomes(with_sign_tests)} had no spread among participants, we "
            "used a sign test."
        )
    yield from _describe_adjustment(summaries)


def _describe_missing_data(estimates: Sequence[EffectEstimate]) -> Iterator[str]:
    """Yield the sentences on how these effects allow for timeouts and unequal exclusions."""
    allowed = {missing for estimate in estimates for missing in estimate.allows_for}
    if MissingData.TIMEOUTS in allowed:
        yield "We widened these intervals to cover every possible outcome of the trials that timed out."
    if MissingData.GAPS in allowed:
        yield "The intervals cover every possible outcome of the trials that seemed to be missing."
    if any(estimate.cap for estimate in estimates):
        yield "Response times were compared after capping them at the shortest deadline."
    if MissingData.EXCLUSIONS in allowed:
        yield "Where levels lost unequal shares of their participants, intervals cover Lee's trimming bounds."


def _describe_adjustment(summaries: Sequence[TermSummary]) -> Iterator[str]:
    if (count := count_comparisons(summaries)) > 1:
        yield (
            f"Of these {count:,} comparisons, we state as effects only those whose interval would exclude 0 "
            "after a Bonferroni adjustment."
        )


def _has_sign_test(estimate: EffectEstimate) -> bool:
    """Return whether there is a difference without an interval, as when everybody has the same one."""
    return estimate.effect is not None and estimate.effect.mean != 0 and not estimate.has_interval


def _test_name(variable: Variable) -> str:
    """Return how the effect of a factor or covariate on a measure was tested."""
    if variable.is_factor:
        return "paired differences" if variable.within else "Welch's t"
    return "each participant's slope" if variable.within else "regression with HC3 standard errors"


def _list_outcomes(summaries: Sequence[TermSummary]) -> str:
    return join_words(list(dict.fromkeys(summary.outcome.subject for summary in summaries)))


def _describe_group_fits(group_fits: GroupFits) -> Iterator[str]:
    """Yield the sentences on the hierarchical fits of the published mixtures, if any has a result."""
    fitted_models = {
        model
        for analysis in group_fits.mixtures
        for (_, model), fit in analysis.fits.items()
        if not fit.problem
    }
    from_choices = fitted_models & PUBLISHED_MIXTURES.keys()
    from_clicks = {model for model in PUBLISHED_MIXTURES if CLICKS_PREFIX + model in fitted_models}
    titles = [title for model, title in PUBLISHED_MIXTURES.items() if model in from_choices | from_clicks]
    if not titles:
        return
    data = []
    if from_clicks:
        data.append("clicks and choices")
    if from_choices:
        data.append("choices")
    noun, verb = ("models", "were") if len(titles) > 1 else ("model", "was")
    sentence = (
        f"The {join_words(titles)} {noun} of van Ravenzwaaij et al. (2014) {verb} fitted hierarchically to "
        f"each group's {join_words(data, 'or')}"
    )
    if switcher_count := sum(map(len, group_fits.switchers.values())):
        sentence += f", without the {format_count(switcher_count, 'participant')} who switched strategy"
    yield f"{sentence}."
    if group_fits.too_small:
        yield f"Too few people were in {name_groups(group_fits.too_small)}."


def _describe_sampling(diagnostics: Sequence[Mapping[str, float]]) -> Iterator[str]:
    """Yield the sentences on the sampler with its worst diagnostics, if anything was sampled."""
    if not diagnostics:
        return
    # Rounded outward, so that "at most" and "at least" stay true.
    max_r_hat = math.ceil(1000 * max(checks["r_hat"] for checks in diagnostics)) / 1000
    min_ess = math.floor(min(checks["ess"] for checks in diagnostics))
    yield (
        f"Posteriors that needed sampling came from {CHAINS} chains of the No-U-Turn sampler (PyMC "
        f"{metadata.version('pymc')} with nutpie {metadata.version('nutpie')}). In the fits reported, "
        f"R-hat was at most {max_r_hat:.3f}, the effective sample size was at least {min_ess:,}, and no "
        "draw diverged."
    )
