"""The methods, written from the constants that the models use and from what these data called for."""

import platform
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import metadata

from cuesearch_modeling.classify.filter.change_point import SWITCH_PRIOR
from cuesearch_modeling.classify.filter.forward import DRIFT_PRIOR, DRIFTS
from cuesearch_modeling.classify.summary.verdict import HELD_SHARE, HELD_TRIALS
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE
from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES
from cuesearch_modeling.models.fit import accuracy_parameter
from cuesearch_modeling.report.answers import AnalysisResult
from cuesearch_modeling.report.group_fits import GroupFits
from cuesearch_modeling.report.parts import (
    Heading,
    ReportPart,
    Table,
    format_count,
    format_decimal,
    in_quotes,
    join_words,
)
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.paper_methods import methods_paragraph, sampler_diagnostics
from cuesearch_modeling.report.sections.people import ClassificationByPerson
from cuesearch_shared.protocol.schema import OpeningMode, Reveal, Stopping, Weights
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.wire.classification import DECISIVE, NONE_OF_THESE

REFERENCES = (
    "Scheibehenne, B., Rieskamp, J., & Wagenmakers, E.-J. (2013). Testing adaptive toolbox models: A "
    "Bayesian hierarchical approach. Psychological Review, 120(1), 39–64. doi:10.1037/a0030777",
    "van Ravenzwaaij, D., Moore, C. P., Lee, M. D., & Newell, B. R. (2014). A hierarchical Bayesian modeling "
    "approach to searching and stopping in multi-attribute judgment. Cognitive Science, 38, 1384–1405. "
    "doi:10.1111/cogs.12119",
)
_STOPPING = {
    Stopping.FREE: "participants could choose at any time",
    Stopping.AFTER_FIRST: "participants could choose once a discriminating cue was open",
    Stopping.FORCED: "participants had to choose at the first discriminating cue",
}
_WEIGHTS = {
    Weights.VALIDITY: "their validities",
    Weights.LOG_ODDS: "the log-odds of their validities",
    Weights.CHANCE_CORRECTED: "their validities less one half",
    Weights.COLUMN: "the weights in the table of cues, or the participant's ratings",
    Weights.BY_TRIAL: "the weights of each trial",
    Weights.INFERRED: "weights inferred for each participant",
}
_WAYS = {
    OpeningMode.CLICK_STAY: "opened at a click and stayed open",
    OpeningMode.CLICK_CLOSE: "opened at a click and closed at the next",
    OpeningMode.HOVER: "were open while the pointer rested on them",
}


def methods_section(
    study: Study,
    results: ClassificationByPerson,
    answers: Sequence[AnalysisResult],
    fits: GroupFits,
    request: ReportRequest,
    *,
    has_toolboxes: bool,
) -> Iterator[ReportPart]:
    """`toolboxes` says whether any person's was fitted."""
    if study.included:
        yield Heading("For a paper")
        yield methods_paragraph(study, results, answers, fits)
        yield Heading("For a supplement")
    yield " ".join(_data(study))
    if results:
        yield " ".join(_classification(results))
    groups = any(not fit.problem for analysis in fits.analyses for fit in analysis.fits.values())
    if study.groups() and (comparisons := " ".join(_comparisons(request.gamma, has_toolboxes, groups))):
        yield comparisons
    seed = f" The sampler's seed was {request.seed}." if sampler_diagnostics(answers, fits) else ""
    yield _software(study) + seed
    yield _cues(study)


def _cues(study: Study) -> Table:
    """Each set of cues once. Where there are several, each is named after the groups that have it."""
    group_of = {person: group for group, people in study.groups().items() for person in people}
    users: dict[tuple[tuple[str, ...], ...], dict[str, None]] = defaultdict(dict)
    for person in study.participants:
        cues = person.task.cues
        unstated = {Weights.BY_TRIAL: "by trial", Weights.INFERRED: "not stated"}.get(cues.weighting)
        table = tuple(
            (
                cues.definitions[cue].label,
                format_decimal(cues.definitions[cue].validity, 3),
                format_decimal(cues.discrimination[cue], 3),
                unstated or format_decimal(cues.weights[cue], 3),
            )
            for cue in cues.by_validity
        )
        users[table][group_of.get(person, person.id)] = None
    headings = ["Cue", "Validity", "Discrimination rate", "Weight"]
    title = "The cues as the models saw them"
    if len(users) == 1:
        return Table(title, headings, next(iter(users)), words=1)
    rows = [
        [f"{place}: {'; '.join(who)}", *row]
        for place, (table, who) in enumerate(users.items(), start=1)
        for row in table
    ]
    return Table(title, ["Set", *headings], rows, words=2)


def _data(study: Study) -> Iterator[str]:
    people = study.participants
    trials = [trial for person in people for trial in person.trials]
    yield f"The data are {format_count(len(trials), 'trial')} of {format_count(len(people), 'participant')}."
    if protocols := sorted({person.protocol for person in people} - {""}):
        yield f"Protocol and version: {join_words([in_quotes(each) for each in protocols])}."
    if regimes := sorted({_STOPPING[person.task.stopping] for person in people}):
        yield f"The analysis takes it that {', or that '.join(regimes)}."
    sessions = [person.session for person in people if person.session]
    if any(person.task.is_cell_board for person in people):
        yield "Where cells opened one by one, the classification scored the first opening of each."
    boards = [session.protocol.board for session in sessions]
    if ways := sorted({_WAYS[board.opening] for board in boards if board.reveal is not Reveal.OPEN}):
        yield f"Boxes {', or '.join(ways)}."
    if most := sorted({person.task.max_openings or 0 for person in people} - {0}):
        yield f"Openings were limited to {' or '.join(map(str, most))} a trial."
    if any(session.practice_trials for session in sessions):
        yield "Practice trials were not modeled."
    if any(session.protocol.steering.adaptive_items for session in sessions):
        yield "Items were picked adaptively, for their expected information about the strategy."
    if sure := sum(session.sure_reached is not None for session in sessions):
        yield f"{format_count(sure, 'session')} ended early because the classification was sure."
    if timeouts := sum(trial.choice is None for trial in trials):
        yield f"The clicks of {format_count(timeouts, 'trial')} that timed out were kept, without a choice."
    if excluded := sum(bool(person.excluded) for person in people):
        yield f"Exclusions removed {format_count(excluded, 'participant')} from the results for groups."


def _classification(results: ClassificationByPerson) -> Iterator[str]:
    offered = dict.fromkeys(label for result in results.values() for label in result.used)
    priors = {
        each.label: each.prior
        for person in results
        for each in strategies_by_name(person.task.user_strategies).values()
    }
    labels = [f"{in_quotes(label)} ({priors[label]:g})" for label in offered if label != NONE_OF_THESE]
    yield (
        "Each participant was followed trial by trial with a forward filter over rules for searching, "
        f"stopping and choosing. The strategies, with their prior weights, were {join_words(labels)}."
    )
    if any(result.from_clicks for result in results.values()):
        yield "Where clicks were recorded, the classification rests on them and on the choices."
    drifts = join_words([f"{drift:g} ({prior:g})" for drift, prior in zip(DRIFTS, DRIFT_PRIOR, strict=True)])
    yield (
        "Before each trial the rule could be drawn anew from the person's own repertoire, with a personal "
        f"probability whose values and prior were {drifts}. A rule that would do the same as a simpler one "
        "on the design's items counted as that one."
    )
    yield (
        f"A strategy was the verdict where, with a probability of {DECISIVE} or more, it governed two "
        "thirds of the trials. The verdict was a mixture where, with that probability, none governed four "
        "fifths."
    )
    yield (
        f"One lasting change had the prior probability {SWITCH_PRIOR}. From a posterior probability of "
        f"{DECISIVE} on, and once each side had held for {HELD_TRIALS} trials and {HELD_SHARE:.0%} of the "
        "session, the participant was classified as having switched."
    )
    weights = sorted({_WEIGHTS[person.task.cues.weighting] for person in results})
    yield f"A weighted sum weighed the cues by {', or by '.join(weights)}."
    if any(any(result.estimates.values()) for result in results.values()):
        yield _mixtures()


def _mixtures() -> str:
    rate = accuracy_parameter(None)
    return (
        "In the Search Only and Search and Stop models of van Ravenzwaaij et al. (2014), the accuracy of "
        "execution, gamma, had a uniform prior from "
        f"{rate.low:g} to {rate.high:g}, and all their other parameters had uniform priors over their "
        "ranges. Latent variables were summed out, and posteriors and marginal likelihoods were computed by "
        "Gauss–Legendre quadrature. Intervals are equal-tailed and hold "
        f"{INTERVAL_QUANTILES[1] - INTERVAL_QUANTILES[0]:.0%} of the posterior."
    )


def _comparisons(gamma: float | None, toolboxes: bool, groups: bool) -> Iterator[str]:
    if gamma is not None:
        yield f"For accuracy, correspondence and the shares of trials only, gamma was fixed at {gamma:g}."
    if toolboxes:
        yield (
            "Toolboxes were compared as in Scheibehenne et al. (2013), with a uniform Dirichlet prior on the "
            "tools' shares. Where there were two options and feedback, the exemplar model remembered "
            "those earlier trials, each with its mirror image."
        )
    if groups:
        low, high = SIGMA_RANGE
        yield (
            "In the hierarchical models of whole sessions each rate was probit-normal across a group's "
            f"participants, with μ ~ Normal(0, 1) and σ ~ Uniform({low:g}, {high:g}), integrated numerically "
            "for up to two rates. The shares of people had a uniform Dirichlet prior."
        )


def _software(study: Study) -> str:
    ours = [f"{name} {metadata.version(name)}" for name in ("cuesearch", "numpy", "scipy", "pandas")]
    recorded: dict[str, set[str]] = defaultdict(set)
    for session in filter(None, (person.session for person in study.participants)):
        for name, version in session.started.software.items():
            recorded[name].add(version)
    theirs = [f"{name} {' or '.join(sorted(versions))}" for name, versions in recorded.items()]
    analysed = f"The analysis used {join_words([*ours, f'Python {platform.python_version()}'])}."
    return analysed + (f" The sessions were recorded with {join_words(theirs)}." if theirs else "")
