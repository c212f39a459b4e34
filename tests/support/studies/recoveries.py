"""How the classification does on people who were simulated by code of their own."""

import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from cuesearch_modeling.classify.classifier import Classifier, classify
from cuesearch_modeling.classify.filter.occupancy import mixture_parts, occupancy
from cuesearch_modeling.models.catalog import ModelOptions, fit_model
from cuesearch_shared.protocol.schema import Weights
from support.references import independent as ind
from support.references.populations import DESIGN
from support.studies.simulations import each

VALIDITY = [0.95, 0.9, 0.7, 0.6, 0.55, 0.52]
ALL = range(len(VALIDITY))
LOG_ODDS = [math.log(v / (1 - v)) for v in VALIDITY]
TALLY, BY_VALIDITIES, BY_LOG_ODDS = (ind.by_sum(weights) for weights in ([1] * 6, VALIDITY, LOG_ODDS))


def _differ(one, other):
    return lambda delta: one(ALL, delta) != other(ALL, delta)


# A fifth of the items each tell the two sums from tallying and from the best cue, and a fifth are any.
SEPARATING = ind.design_of(
    VALIDITY,
    60,
    [
        lambda delta: True,
        *(_differ(a, b) for a in (BY_VALIDITIES, BY_LOG_ODDS) for b in (TALLY, ind.by_best_cue)),
    ],
)


def _by_closeness(seen, delta):
    """Errors that rise evenly from 1% to 35% over the items, from the furthest apart to the closest."""
    leads = sorted(abs(sum(w * d for w, d in zip(LOG_ODDS, each, strict=True))) for each in SEPARATING.deltas)
    lead = sum(LOG_ODDS[cue] * delta[cue] for cue in seen)
    error = 0.35 - 0.34 * sum(other < abs(lead) for other in leads) / (len(leads) - 1)
    return 0.5 + ind.sign(lead) * (0.5 - max(error, 0.01))


def _way(stop, choose, **errors):
    return ind.Way(ind.ranked(VALIDITY), stop, choose, **errors)


PEOPLE = {
    "tallier": ("tallying", SEPARATING, _way(ind.never, TALLY)),
    "opens all, takes the best": ("all cues, one reason", SEPARATING, _way(ind.never, ind.by_best_cue)),
    "log-odds, under validities": ("weighted additive", SEPARATING, _way(ind.never, BY_LOG_ODDS)),
    "validities, under log-odds": (
        "weighted additive",
        replace(SEPARATING, weights=Weights.LOG_ODDS),
        _way(ind.never, BY_VALIDITIES),
    ),
    "errs more where close": ("weighted additive", SEPARATING, _way(ind.never, _by_closeness, error=0)),
    "gives up after two cues": ("take-the-best", SEPARATING, _way(ind.first_difference(2), ind.by_first_cue)),
}


def _verdict(name, seed):
    _, design, way = PEOPLE[name]
    return classify(ind.steady(design, way, seed)).strategy.verdict


def verdicts(name, people, jobs=1):
    return Counter(each(_verdict, [(name, seed) for seed in range(people)], jobs))


def _fixed_number_from_choices(seed):
    differs = lambda delta: BY_VALIDITIES(range(3), delta) != ind.by_best_cue(ALL, delta)  # noqa: E731
    design = ind.design_of(VALIDITY, 60, [differs, *[lambda delta: not differs(delta)] * 3], seed)
    way = _way(ind.fixed_number(3), BY_VALIDITIES, order_slip=0, early=0, late=0)
    return classify(ind.steady(design, way, seed, clicks=False)).strategy.verdict


def fixed_number_from_choices(people, jobs=1):
    """Verdicts for people who weigh three cues, on 60 items of which 15 tell them from take-the-best."""
    return Counter(each(_fixed_number_from_choices, [(seed,) for seed in range(people)], jobs))


def _claims(population, seed):
    person = population(seed)
    result = classify(person.participant)
    return [
        ("probability", result.strategy.probability, result.strategy.best == person.verdict),
        ("now_probability", result.now.probability, result.now.best == person.labels[-1]),
    ]


def calibration(population, people, jobs=1):
    """For each band of claimed probability: the mean claim, how often it held, and for how many people."""
    rows = [
        row for rows in each(_claims, [(population, seed) for seed in range(people)], jobs) for row in rows
    ]
    claims = pd.DataFrame(rows, columns=["column", "claimed", "held"])
    bands = claims.groupby(["column", pd.cut(claims["claimed"], [0, 0.5, 0.7, 0.9, 1.0001])], observed=True)
    return bands.mean().assign(people=bands.size())


def _named_partners(partner, seed):
    """For someone who mixes take-the-best evenly with a partner: each other part that the note names."""
    validity = [0.9, 0.8, 0.72, 0.65, 0.58]
    design, rng = ind.design_of(validity, 40, seed=seed), random.Random(seed)
    weights = {"weighted additive": validity, "tallying": [1] * 5}[partner]
    ways = [
        ind.Way(ind.ranked(validity), *rules, order_slip=0, early=0, late=0)
        for rules in [(ind.first_difference(), ind.by_first_cue), (ind.never, ind.by_sum(weights))]
    ]
    person = ind.participant_of(design, [rng.choice(ways).act(delta, rng) for delta in design.deltas])
    classifier = Classifier(person.task)
    classifier.observe(*person.trials)
    if classifier.classification().strategy.verdict != "mixture":
        return []
    hypotheses = classifier.main.hypotheses
    parts = mixture_parts(occupancy(classifier.main.filter), hypotheses.label_matrix)
    return [
        (partner, label, probability, partner in (label, *hypotheses.same_as.get(label, ())))
        for label, probability in zip(hypotheses.labels, parts, strict=True)
        if probability >= 0.9 and label != "take-the-best"
    ]


def named_partners(people, jobs=1):
    """For each true and named partner: the mean claim, the share that it stood for, and how many people."""
    cases = [(partner, seed) for partner in ("weighted additive", "tallying") for seed in range(people)]
    rows = [row for rows in each(_named_partners, cases, jobs) for row in rows]
    named = pd.DataFrame(rows, columns=["true", "named", "claimed", "held"]).groupby(["true", "named"])
    return named.mean().assign(people=named.size())


def _covered(seed):
    rng = random.Random(seed)
    truth = {name: rng.random() for name in ("phi_w", "phi_a", "order_slip", "stop_slip")}
    truth["gamma"] = rng.uniform(0.5, 1)
    clicking, choosing = (
        ind.search_and_stop(DESIGN, rng, **truth, clicks=clicks) for clicks in (True, False)
    )
    covered = {}
    for model, person in [
        ("order:weighted", clicking),
        ("stop:mixed", clicking),
        ("search-and-stop", choosing),
    ]:
        for name, marginal in fit_model(model, person, ModelOptions()).posterior().marginals().items():
            estimate = marginal.estimate()
            covered[model, name, "90%"] = (
                0.05 <= np.interp(truth[name], marginal.points, marginal.cdf) <= 0.95
            )
            covered[model, name, "95%"] = estimate.low <= truth[name] <= estimate.high
    return covered


def interval_coverage(people, jobs=1):
    """How often the intervals hold the true value, for people drawn from each mixture's prior."""
    covered = pd.DataFrame(each(_covered, [(seed,) for seed in range(people)], jobs)).mean()
    return covered.set_axis(pd.MultiIndex.from_tuples(covered.index)).unstack()
