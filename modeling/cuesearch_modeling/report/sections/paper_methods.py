"""A methods paragraph for a paper. Each sentence is there only if what it says was done."""

import math
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.groups.fit import CHAINS
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE
from cuesearch_modeling.report.answers import AnalysisResult
from cuesearch_modeling.report.group_fits import GroupFits
from cuesearch_modeling.report.parts import format_count, in_quotes, join_words
from cuesearch_modeling.report.prose.readings import ContrastSummary, TermSummary
from cuesearch_modeling.report.sections.design import describe_participants, describe_variables
from cuesearch_modeling.report.sections.effects import ComparisonCounts
from cuesearch_modeling.report.sections.people import ClassificationByPerson
from cuesearch_shared.wire.classification import DECISIVE

_MODELS = {
    "stop:mixed": "a model of stopping and choice after van Ravenzwaaij et al. (2014), in which search ends "
    "on each trial either once one reason decides or after all cues, which are then weighted and added",
    "order:weighted": "a model of the order of search after van Ravenzwaaij et al. (2014), in which each "
    "trial is searched either by validity or by a blend of validity and discrimination rate",
    "search-only": "the Search Only model of van Ravenzwaaij et al. (2014), fitted to the choices",
    "ttb+wadd": "a toolbox model of the choices (Scheibehenne et al., 2013), in which each trial is decided "
    "either by take-the-best or by the weighted sum",
}


def methods_paragraph(
    study: Study, results: ClassificationByPerson, answers: Sequence[AnalysisResult], fits: GroupFits
) -> str:
    return " ".join(
        [
            *describe_participants(study),
            *describe_variables(study, [answer.plan for answer in answers]),
            *_classification([results[person].from_clicks for person in study.included]),
            *_effects(answers),
            *_measures(answers),
            *_groups(fits),
            *_sampling(sampler_diagnostics(answers, fits)),
        ]
    )


def sampler_diagnostics(answers: Sequence[AnalysisResult], fits: GroupFits) -> list[Mapping[str, float]]:
    """Those of the sampled fits that the report shows."""
    of_effects = [fit for answer in answers if answer.effects for fit in answer.effects.fits.values()]
    of_groups = [fit for analysis in fits.analyses for fit in analysis.fits.values()]
    checks = [fit.checks for fit in of_effects if not fit.problem]
    checks += [fit.checks for fit in of_groups if not fit.problem]
    return [each for each in checks if "r_hat" in each]


def _classification(clicks: Sequence[bool]) -> Iterator[str]:
    if all(clicks):
        data = "clicks and choices"
    else:
        data = "choices and, where recorded, clicks" if any(clicks) else "choices"
    whose = "each participant's" if len(clicks) > 1 else "the participant's"
    yield (
        f"With cuesearch {metadata.version('cuesearch')}, {whose} {data} were classified trial by "
        "trial by a Bayesian filter over rules for searching, stopping and choosing. A strategy was assigned "
        f"where it governed two thirds of the trials with a posterior probability of {DECISIVE} or more."
    )


def _terms(design: EffectsDesign) -> str:
    names = [[variable.name for variable in term] for term in design.terms]
    return join_words([f"the interaction of {join_words(each)}" if each[1:] else each[0] for each in names])


def _groups_named(groups: Sequence[str]) -> str:
    return f"the {'groups' if groups[1:] else 'group'} {join_words([in_quotes(group) for group in groups])}"


def _effects(answers: Sequence[AnalysisResult]) -> Iterator[str]:
    fitted, failed = [], []
    models, designs = dict[str, None](), list[EffectsDesign]()
    for answer in answers:
        fits = answer.effects.fits if answer.effects else {}
        good = {group: answer.plan.designs[group] for (group, _), fit in fits.items() if not fit.problem}
        failed += [group for (group, _), fit in fits.items() if fit.problem]
        designs += good.values()
        for terms in dict.fromkeys(map(_terms, good.values())):
            models[answer.plan.model] = None
            groups = [group for group, design in good.items() if _terms(design) == terms]
            is_one_of_several = len(answer.plan.designs) > 1 or answer.plan.study.is_one_of_several
            fitted.append(f"{terms} (separately in {_groups_named(groups)})" if is_one_of_several else terms)
    if fitted:
        described = [_MODELS.get(model, f"the model {model}") for model in models]
        yield f"Effects on strategy were estimated with {' or, depending on the protocol, '.join(described)}."
        is_within = any(variable.within for design in designs for variable in design.variables)
        own = "intercept and within-participant effects" if is_within else "intercept"
        yield (
            f"Each of its rates was probit-linear in {', and in a further fit in '.join(fitted)}, with an "
            f"{own} for each participant."
        )
        if any(reading.scale == "log-ratio" for answer in answers for reading in answer.summaries):
            yield "The shares of its tools were linear as log-ratios instead."
        yield _priors(designs)
    if failed:
        where = _groups_named(list(dict.fromkeys(failed)))
        yield f"A fit of the effects in {where} did not converge and is not reported."


def _priors(designs: Sequence[EffectsDesign]) -> str:
    """Return the priors of those coefficients that the designs have."""
    variables = [variable for design in designs for variable in design.variables]
    effects = []
    if any(variable.levels for variable in variables):
        effects.append("the difference between any two levels")
    if not all(variable.levels for variable in variables):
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


def _has_interval(comparison: ContrastSummary) -> bool:
    return comparison.effect is not None and not math.isnan(comparison.effect.low)


def _has_sign_test(comparison: ContrastSummary) -> bool:
    return comparison.effect is not None and comparison.effect.mean != 0 and not _has_interval(comparison)


def _subjects(readings: Sequence[TermSummary]) -> str:
    return join_words(list(dict.fromkeys(reading.outcome.subject for reading in readings)))


def _measures(answers: Sequence[AnalysisResult]) -> Iterator[str]:
    measured = [reading for answer in answers for reading in answer.summaries if not reading.scale]
    if readings := [reading for reading in measured if any(map(_has_interval, reading.contrasts))]:
        tests = dict.fromkeys(
            ("paired differences" if each.within else "Welch's t")
            if each.levels
            else ("each participant's slope" if each.within else "regression with HC3 standard errors")
            for reading in readings
            for each in reading.term
        )
        yield (
            f"We compared {_subjects(readings)} with the participant as the unit, by {join_words(list(tests))}, "
            "with 95% t intervals."
        )
    if readings := [reading for reading in measured if any(map(_has_sign_test, reading.contrasts))]:
        yield (
            f"Where a difference in {_subjects(readings)} had no spread among participants, we used a sign "
            "test."
        )
    counts = ComparisonCounts.from_results(answers)
    if max(counts.rates, counts.measures) > 1:
        yield (
            f"Of {counts}, we state as effects only those whose interval would exclude 0 after a Bonferroni "
            "adjustment within their kind; the intervals given are not adjusted."
        )


def _groups(fits: GroupFits) -> Iterator[str]:
    models = {model for each in fits.mixtures for (_, model), fit in each.fits.items() if not fit.problem}
    titles = {"search-only": "Search Only", "search-and-stop": "Search and Stop"}
    names = [title for name, title in titles.items() if {name, f"clicks:{name}"} & models]
    if names:
        kinds = dict.fromkeys(
            "clicks and choices" if model.startswith("clicks:") else "choices"
            for model in sorted(models)
            if model.removeprefix("clicks:") in titles
        )
        switchers = sum(map(len, fits.switchers.values()))
        yield (
            f"The {join_words(names)} {'models' if names[1:] else 'model'} of van Ravenzwaaij et al. (2014) "
            f"{'were' if names[1:] else 'was'} fitted hierarchically to each group's "
            f"{join_words(list(kinds), 'or')}"
            + (
                f", without the {format_count(switchers, 'participant')} who switched strategy"
                if switchers
                else ""
            )
            + ("." if not fits.too_small else f". Too few people were in {_groups_named(fits.too_small)}.")
        )


def _sampling(checks: Sequence[Mapping[str, float]]) -> Iterator[str]:
    if checks:
        yield (
            f"Posteriors that needed sampling came from {CHAINS} chains of the No-U-Turn sampler (PyMC "
            f"{metadata.version('pymc')} with nutpie {metadata.version('nutpie')}). In the fits reported, "
            f"R-hat was at most {math.ceil(1000 * max(each['r_hat'] for each in checks)) / 1000:.3f}, the "
            f"effective sample size was at least {math.floor(min(each['ess'] for each in checks)):,}, and no "
            "draw diverged."
        )
