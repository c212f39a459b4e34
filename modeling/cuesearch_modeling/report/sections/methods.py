"""The section on methods, written from the models' constants and from what these data called for."""

import platform
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import metadata

from cuesearch_modeling.classify.filter.occupancy import HELD_SHARE, HELD_TRIALS
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE
from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES
from cuesearch_modeling.models.fit import accuracy_parameter
from cuesearch_modeling.priors.files import shipped_priors
from cuesearch_modeling.report.analyses import AnalysisResult
from cuesearch_modeling.report.classified_people import ClassificationByPerson, group_by_person
from cuesearch_modeling.report.formatting import format_count, format_decimal, in_quotes, join_words
from cuesearch_modeling.report.group_fits import GroupFits
from cuesearch_modeling.report.parts import Heading, ReportPart, ReportTable
from cuesearch_modeling.report.prose.classifier_options import describe_classifier_options
from cuesearch_modeling.report.prose.procedure_topics import STOPPING_CLAUSES
from cuesearch_modeling.report.prose.table_data import describe_counted_cues, describe_unknown_trial_order
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.paper_methods import paper_paragraphs, sampler_diagnostics
from cuesearch_modeling.results.frames import weights_phrase
from cuesearch_shared.protocol.labels import DECISIVE, NONE_OF_THESE
from cuesearch_shared.protocol.schema import OpeningMode, Weights
from cuesearch_shared.strategies.experience import MEMORIES

type _CueRows = tuple[tuple[str, ...], ...]  # one set of cues, as rows of the table of cues

_GAMBLES_REFERENCE = (
    "Brandstätter, E., Gigerenzer, G., & Hertwig, R. (2006). The priority heuristic: Making choices without "
    "trade-offs. Psychological Review, 113(2), 409–432. doi:10.1037/0033-295X.113.2.409"
)
_REFERENCES = (
    "Scheibehenne, B., Rieskamp, J., & Wagenmakers, E.-J. (2013). Testing adaptive toolbox models: A "
    "Bayesian hierarchical approach. Psychological Review, 120(1), 39–64. doi:10.1037/a0030777",
    "van Ravenzwaaij, D., Moore, C. P., Lee, M. D., & Newell, B. R. (2014). A hierarchical Bayesian modeling "
    "approach to searching and stopping in multi-attribute judgment. Cognitive Science, 38, 1384–1405. "
    "doi:10.1111/cogs.12119",
)
_OPENING_PHRASES = {
    OpeningMode.CLICK_STAY: "opened at a click and stayed open",
    OpeningMode.CLICK_CLOSE: "opened at a click and closed at the next",
    OpeningMode.HOVER: "were open while the pointer rested on them",
}
_MEASURE_PHRASES = {
    "times": "the logarithms of the response times",
    "confidence": "the ratings of confidence",
}
# What the table of cues says where a cue has no one weight.
_WEIGHT_PLACEHOLDERS = {Weights.BY_TRIAL: "by trial", Weights.INFERRED: "not stated"}


def methods_section(
    study: Study,
    results: ClassificationByPerson,
    analyses: Sequence[AnalysisResult],
    group_fits: GroupFits,
    request: ReportRequest,
    *,
    has_toolboxes: bool,
) -> Iterator[ReportPart]:
    """Yield the text for a paper, the longer methods for a supplement, and the table of cues.

    `has_toolboxes` says whether a toolbox was fitted to any participant.
    """
    if study.included:
        yield Heading("For a paper")
        yield from paper_paragraphs(study, results, analyses, group_fits)
        yield Heading("For a supplement")
    yield " ".join(_describe_data(study))
    if results:
        yield " ".join([*_describe_classification(results), *describe_classifier_options(study)])
    if study.groups():
        sentences = list(_describe_model_comparisons(request.gamma, group_fits, has_toolboxes=has_toolboxes))
        if sentences:
            yield " ".join(sentences)
    software = _describe_software(study)
    if sampler_diagnostics(analyses, group_fits):
        software += f" The sampler's seed was {request.seed}."
    yield software
    yield _cues_table(study)


def references(study: Study) -> tuple[str, ...]:
    """Return the works that the report cites, in the order of the alphabet."""
    has_gambles = any(person.task.has_gambles for person in study.participants)
    return (_GAMBLES_REFERENCE, *_REFERENCES) if has_gambles else _REFERENCES


def _describe_data(study: Study) -> Iterator[str]:
    """Yield the sentences on the task, and on which trials and participants were analysed."""
    people = study.primary_part().participants
    trials = [trial for person in people for trial in person.trials]
    sessions = [person.session for person in people if person.session]
    boards = [board for session in sessions for board in session.protocol.boards]
    scored_boards = {board for person in people for board in person.task.parts}

    yield f"The data are {format_count(len(trials), 'trial')} of {format_count(len(people), 'participant')}."
    if protocols := sorted({person.protocol for person in people if person.protocol}):
        yield f"Protocol and version: {join_words([in_quotes(protocol) for protocol in protocols])}."
    if regimes := sorted({STOPPING_CLAUSES[board.stopping] for board in scored_boards}):
        yield f"The analysis takes it that {', or that '.join(regimes)}."
    if any(person.task.is_cell_board for person in people):
        yield "Where cells opened one by one, the classification scored the first opening of each."
    opening_modes = {_OPENING_PHRASES[board.opening] for board in boards if board.reveal.has_boxes}
    if opening_modes:
        yield f"Boxes {', or '.join(sorted(opening_modes))}."
    if limits := sorted({board.max_openings for board in scored_boards if board.max_openings}):
        where = "" if all(board.max_openings for board in scored_boards) else " on some of the boards"
        yield f"Openings were limited to {' or '.join(map(str, limits))} a trial{where}."
    if any(session.practice_trials for session in sessions):
        yield "Practice trials were not modeled."
    if any(person.training for person in people):
        yield "The choices and clicks of the training trials were not analysed."
    if any(trial.is_training for trial in trials):
        yield "Training trials were analysed with the others."
    yield from describe_counted_cues(people)
    if any(person.task.item_boards for person in people):
        yield "Where blocks had different boards, each trial was compared only with what its board allowed."
    if any(session.protocol.steering.adaptive_items for session in sessions):
        yield "Items were picked adaptively, for their expected information about the strategy."
    if ended_early := sum(session.sure_reached is not None for session in sessions):
        yield f"{format_count(ended_early, 'session')} ended early because the classification was sure."
    if timed_out := sum(trial.choice is None for trial in trials):
        yield f"The clicks of {format_count(timed_out, 'trial')} that timed out were kept, without a choice."
    if excluded := sum(bool(person.excluded) for person in people):
        yield f"Exclusions removed {format_count(excluded, 'participant')} from the results for groups."


def _describe_classification(results: ClassificationByPerson) -> Iterator[str]:
    """Yield the sentences on the classifier, with its priors and its criteria."""
    yield (
        "Each participant was followed trial by trial with a hidden Markov model whose state was the "
        "trial's strategy: rules for searching, stopping and choosing, with personal settings and error "
        f"rates. The strategies were {_list_strategies(results)}."
    )
    yield (
        "A participant could keep to one strategy, mix two, or change once for good, and could lapse into "
        "any strategy on any trial. The forward filter is approximate, because it learns the personal "
        "settings from each trial as far as their strategy was probably in use."
    )
    yield from _describe_evidence(results)
    if any(person.task.classifier_options.priors is None for person in results):
        yield (
            "The priors were those that come with cuesearch, which were fitted to the participants of "
            f"{shipped_priors().fitted_to}. No participant's classification depended on the others in this "
            "study."
        )
    yield (
        "The result was “switched” if there was one lasting change, and each side of it had held for "
        f"{HELD_TRIALS} trials and {HELD_SHARE:.0%} of the session. Otherwise it was the strategy that had "
        f"two thirds of the trials, which could be {in_quotes(NONE_OF_THESE)}, or else “mixture”. A result "
        f"with a posterior probability of {DECISIVE} or more was the verdict. Strategies that the design "
        "could not separate counted as the simplest of them."
    )
    yield from describe_unknown_trial_order(list(results))
    tasks = [person.task for person in results if not person.task.has_gambles]
    if weights := sorted({weights_phrase(task, in_classifier=True) for task in tasks}):
        yield f"A weighted sum weighed the cues by {', or by '.join(weights)}."
    if any(person.chose_from_memory for person in results):
        yield (
            "From memory, a strategy's prediction was averaged over the values that the participant might "
            "retrieve. Each value was held rightly, held wrongly or guessed anew. That depended at first on "
            "whether it had been right in the last repeat of the learning, and the classifier then inferred "
            "it from the choices. The other models kept to the first probabilities."
        )
    if any(person.task.has_gambles for person in results):
        yield (
            "Under “expected value”, each outcome was weighed by its probability, and an "
            "amount was worth its size to the power of a personal curvature. The "
            "priority heuristic was that of Brandstätter, Gigerenzer and Hertwig (2006), with an aspiration "
            "level that was either rounded or exact. The default priors of the strategies for gambles were "
            "set by judgement, and not fitted."
        )
    if any(person.task.learns_validities for person in results):
        yield (
            "Where validities were hidden and there was feedback, a strategy could go by those that the "
            "participant had experienced. They were counted from the opened cues of all earlier trials with "
            f"feedback, under one of {len(MEMORIES)} memories that was inferred for each participant."
        )
    if any(person.task.validity_changes for person in results):
        yield "Where the validities changed during a session, no strategy went by those of the whole session."
    if any(any(result.estimates.values()) for result in results.values()):
        yield _describe_mixtures()


def _describe_evidence(results: ClassificationByPerson) -> Iterator[str]:
    """Yield the sentences on what the classifications rest on, beside the choices."""
    evidence = {name for result in results.values() for name in result.evidence}
    if "clicks" in evidence:
        yield "Where clicks were recorded, the classification rests on them and on the choices."
    if measures := [words for name, words in _MEASURE_PHRASES.items() if name in evidence]:
        yield (
            f"Where nothing was clicked, it rests on the choices and on {join_words(measures)}. Those had a "
            "personal level, practice effect and Student t noise, and a personal slope, which could be 0, on "
            "how hard the item was for the strategy."
        )


def _list_strategies(results: ClassificationByPerson) -> str:
    """Return the strategies that competed for any participant."""
    labels = dict.fromkeys(label for result in results.values() for label in result.used)
    labels.pop(NONE_OF_THESE, None)
    return join_words([in_quotes(label) for label in labels])


def _describe_mixtures() -> str:
    gamma = accuracy_parameter(None)  # None leaves it free, over its whole range
    low_quantile, high_quantile = INTERVAL_QUANTILES
    return (
        "In the Search Only and Search and Stop models of van Ravenzwaaij et al. (2014), the accuracy of "
        "execution, gamma, had a uniform prior from "
        f"{gamma.low:g} to {gamma.high:g}, and all their other parameters had uniform priors over their "
        "ranges. Latent variables were summed out, and posteriors and marginal likelihoods were computed by "
        "Gauss–Legendre quadrature. Intervals are equal-tailed and hold "
        f"{high_quantile - low_quantile:.0%} of the posterior."
    )


def _describe_model_comparisons(
    gamma: float | None, group_fits: GroupFits, *, has_toolboxes: bool
) -> Iterator[str]:
    """Yield the sentences on a fixed gamma, the toolboxes and the hierarchical models, where used."""
    if gamma is not None:
        yield f"For accuracy, correspondence and the shares of trials only, gamma was fixed at {gamma:g}."
    if has_toolboxes:
        yield (
            "Toolboxes were compared as in Scheibehenne et al. (2013), with a uniform Dirichlet prior on the "
            "strategies' shares. Where there were two options and feedback, the exemplar model remembered "
            "those earlier trials, each with its mirror image."
        )
    if any(not fit.problem for analysis in group_fits.analyses for fit in analysis.fits.values()):
        low, high = SIGMA_RANGE
        yield (
            "In the hierarchical models of whole sessions each parameter was probit-normal across a group's "
            f"participants, with μ ~ Normal(0, 1) and σ ~ Uniform({low:g}, {high:g}), integrated numerically "
            "for up to two parameters. The shares of people had a uniform Dirichlet prior."
        )


def _describe_software(study: Study) -> str:
    """Return the versions of the software that analyses the data, and of that which recorded them."""
    analysing = [f"{name} {metadata.version(name)}" for name in ("cuesearch", "numpy", "scipy", "pandas")]
    analysing.append(f"Python {platform.python_version()}")
    recorded_versions: dict[str, set[str]] = defaultdict(set)
    for person in study.participants:
        if person.session:
            for name, version in person.session.started.software.items():
                recorded_versions[name].add(version)
    recording = [f"{name} {' or '.join(sorted(versions))}" for name, versions in recorded_versions.items()]
    description = f"The analysis used {join_words(analysing)}."
    if recording:
        description += f" The sessions were recorded with {join_words(recording)}."
    return description


def _cues_table(study: Study) -> ReportTable:
    """Return a table with each set of cues once. Several sets are named after the groups that have them."""
    groups = group_by_person(study)
    names_by_cue_set: dict[_CueRows, list[str]] = defaultdict(list)
    for person in study.participants:
        names_by_cue_set[_cue_rows(person)].append(groups.get(person, person.id))
    title = "The cues as the models saw them"
    if any(person.task.validity_changes for person in study.participants):
        title = "The cues over the whole session, during which their validities changed"
    headings = ["Cue", "Validity", "Discrimination rate", "Weight"]
    if len(names_by_cue_set) == 1:
        [cue_rows] = names_by_cue_set
        return ReportTable(title, headings, cue_rows, text_columns=1)
    rows = []
    for number, (cue_rows, names) in enumerate(names_by_cue_set.items(), start=1):
        set_name = f"{number}: {'; '.join(dict.fromkeys(names))}"
        rows += [[set_name, *row] for row in cue_rows]
    return ReportTable(title, ["Set", *headings], rows, text_columns=2)


def _cue_rows(person: Participant) -> _CueRows:
    """Return the label, validity, discrimination rate and weight of each cue, the most valid first."""
    cues = person.task.cues
    weight_placeholder = _WEIGHT_PLACEHOLDERS.get(cues.weighting)
    return tuple(
        (
            cues.definitions[cue].label,
            format_decimal(cues.definitions[cue].validity, 3),
            format_decimal(cues.discrimination[cue], 3),
            weight_placeholder or format_decimal(cues.weights[cue], 3),
        )
        for cue in cues.by_validity
    )
