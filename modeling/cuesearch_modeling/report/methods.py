"""The methods, written from the constants that the models use and from what these data called for."""

import platform
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib import metadata

from cuesearch_modeling.classify import labels
from cuesearch_modeling.classify.search import ORDER_PRIOR
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.probit import SIGMA_RANGE
from cuesearch_modeling.inference.posterior import INTERVAL
from cuesearch_modeling.models.fit import accuracy
from cuesearch_modeling.models.stop_guess import STOP_PRIOR
from cuesearch_modeling.models.strategies import STRATEGIES
from cuesearch_modeling.models.switch import SWITCH_PRIOR, WAYS
from cuesearch_modeling.report.parts import Part, Table, counted, decimal, listed
from cuesearch_modeling.report.people import Results
from cuesearch_shared.classification import DECISIVE
from cuesearch_shared.protocol import Stopping, Weights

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
_MODELS = {
    "order:validity": "by validity",
    "order:discrimination": "by discrimination rate",
    "order:weighted": "by a weighting of the two rates",
    "order:screen": "down the screen",
    "order:own": "a personal order",
    "order:random": "at random",
    "stop:first": "at the first discriminating cue",
    "stop:all": "after all cues",
    "stop:mixed": "a mixture of first and all",
    "stop:threshold": "at a threshold of evidence",
    "stop:count": "after a fixed number of cues",
    "stop:guess": "guessing",
    "search-only": "Search Only",
    "search-and-stop": "Search and Stop",
    "ttb-d": "take-the-best by discrimination rate",
    "ttb-weighted": "take-the-best by a weighted order",
    "ttb-own": "take-the-best by a personal order",
}
_WEIGHTS = {
    Weights.VALIDITY: "their validities",
    Weights.LOG_ODDS: "the log-odds of their validities",
    Weights.CHANCE_CORRECTED: "their validities less one half",
    Weights.COLUMN: "the weights given in the table of cues",
}


def methods(study: Study, results: Results, gamma: float | None) -> Iterator[Part]:
    yield " ".join(_data(study))
    if results:
        yield " ".join(_classification(results))
    if study.groups():
        yield " ".join(_comparisons(study, gamma))
    yield _software(study)
    yield _cues(study)


def _cues(study: Study) -> Table:
    """Each set of cues once. Where there are several, each is named after the groups that have it."""
    group_of = {person: group for group, people in study.groups().items() for person in people}
    users: dict[tuple[tuple[str, ...], ...], dict[str, None]] = defaultdict(dict)
    for person in study.participants:
        cues = person.task.cues
        rates = (cues.validity, cues.discrimination, cues.weights)
        table = tuple(
            (cues.records[cue].label, *(decimal(rate[cue], 3) for rate in rates)) for cue in cues.by_validity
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
    numbers = [trial.number for trial in trials]
    yield f"The data are {counted(len(trials), 'trial')} of {counted(len(people), 'participant')}."
    if numbers and any(len(person.trials) < len(person.history) for person in people):
        yield f"Only trials {min(numbers)} to {max(numbers)} were scored."
    if protocols := sorted({person.protocol for person in people} - {""}):
        yield f"Protocol and version: {listed(protocols)}."
    if regimes := sorted({_STOPPING[person.task.stopping] for person in people}):
        yield f"The analysis takes it that {', or that '.join(regimes)}."
    sessions = [person.session for person in people if person.session]
    if any(session.practice for session in sessions):
        yield "Practice trials were not modeled."
    if any(session.protocol.steering.adaptive_items for session in sessions):
        yield "Pairs were picked adaptively, for their expected information about the strategy."
    if sure := sum(session.sure is not None for session in sessions):
        yield f"{counted(sure, 'session')} ended early because the classification was sure."
    if timeouts := sum(trial.choice is None for trial in trials):
        yield f"The clicks of {counted(timeouts, 'trial')} that timed out were kept, without a choice."
    if excluded := sum(bool(person.excluded) for person in people):
        yield f"Exclusion rules removed {counted(excluded, 'participant')} from the results for groups."


def _named(model: str) -> str:
    return _MODELS.get(model) or (model in STRATEGIES and STRATEGIES[model].label) or model


def _priors(prior: Mapping[str, float], family: str, used: Mapping[str, None]) -> str:
    own = {name: mass for name, mass in prior.items() if f"{family}:{name}" in used}
    return listed(
        [f"{_named(f'{family}:{name}')} ({mass / sum(own.values()):.3g})" for name, mass in own.items()]
    )


def _classification(results: Results) -> Iterator[str]:
    used = dict.fromkeys(model for result in results.values() for model in result.log_evidence)
    yield (
        "Each participant was classified by Bayesian model comparison, building on the Search Only and "
        "Search and Stop models of van Ravenzwaaij et al. (2014)."
    )
    if any(result.from_clicks for result in results.values()):
        yield (
            "Where clicks were recorded, the classification rests on them, with the order of search and the "
            "stopping rule taken as independent. The orders and their prior probabilities were "
            f"{_priors(ORDER_PRIOR, 'order', used)}; the rules for stopping and choosing were "
            f"{_priors(STOP_PRIOR, 'stop', used)}."
        )
    choices = [_named(model) for model in used if ":" not in model]
    yield f"The models of choices alone, equally probable a priori, were {listed(choices)}."
    weights = sorted({_WEIGHTS[person.task.cues.weighting] for person in results})
    yield f"Weighted sums weighed the cues by {', or by '.join(weights)}."
    rate = accuracy(None)
    yield (
        f"The accuracy of execution, gamma, had a uniform prior from {rate.low:g} to {rate.high:g}, and all "
        "other parameters had uniform priors over their ranges. Latent variables were summed out, and "
        "posteriors and marginal likelihoods were computed by Gauss–Legendre quadrature. Intervals are "
        f"equal-tailed and hold {INTERVAL[1] - INTERVAL[0]:.0%} of the posterior."
    )
    yield (
        "As the models overlap, a label collected the posterior mass of every model and parameter value that "
        f"behaves like it at least {labels.NEARLY_ALWAYS:.0%} of the time; a gamma below "
        f"{labels.MOSTLY_GUESSES:g} counted as guessing. A label needed a posterior probability of "
        f"{DECISIVE} to be the verdict, and was withheld where the best model failed a check of fit."
    )
    forced = all(person.task.stopping is Stopping.FORCED for person in results)
    ways = [WAYS[0], WAYS[-1]] if forced else WAYS
    yield (
        f"A change-point model allowed at most one switch, with prior probability {SWITCH_PRIOR}, among "
        f"these ways of deciding: {listed(ways)}. From a posterior probability of {DECISIVE} on, the "
        "participant was classified as having switched."
    )


def _comparisons(study: Study, gamma: float | None) -> Iterator[str]:
    if gamma is not None:
        yield f"For accuracy, correspondence and the shares of trials only, gamma was fixed at {gamma:g}."
    groups = study.groups().values()
    if any(person.task.stopping is not Stopping.FORCED for people in groups for person in people):
        yield (
            "Toolboxes were compared as in Scheibehenne et al. (2013), with a uniform Dirichlet prior on the "
            "tools' shares. Where there was feedback, the exemplar model remembered those earlier trials, "
            "each with its mirror image."
        )
    if any(len(people) > 1 for people in groups):
        low, high = SIGMA_RANGE
        yield (
            "In the hierarchical models each rate was probit-normal across a group's participants, with "
            f"μ ~ Normal(0, 1) and σ ~ Uniform({low:g}, {high:g}), and these too were integrated "
            "numerically. The shares of people had a uniform Dirichlet prior."
        )


def _software(study: Study) -> str:
    ours = [f"{name} {metadata.version(name)}" for name in ("cuesearch", "numpy", "scipy", "pandas")]
    recorded: dict[str, set[str]] = defaultdict(set)
    for session in filter(None, (person.session for person in study.participants)):
        for name, version in session.started.software.items():
            recorded[name].add(version)
    theirs = [f"{name} {' or '.join(sorted(versions))}" for name, versions in recorded.items()]
    analysed = f"The analysis used {listed([*ours, f'Python {platform.python_version()}'])}."
    return analysed + (f" The sessions were recorded with {listed(theirs)}." if theirs else "")
