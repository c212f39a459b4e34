"""How far the classification can be trusted: the figures of docs/validation.md, on simulated people.

    uv run python benchmarks/validation.py

The simulated people come from the booth's own code, which shares nothing with the models. The tests run
the same functions on fewer people.
"""

import random
import statistics
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from cuesearch.truth import true_label
from cuesearch_modeling.classify.search import ORDER_PRIOR
from cuesearch_modeling.models.switch import SwitchFit
from msgspec.structs import replace as with_fields

import cuesearch
from cuesearch.recovery import in_process
from cuesearch_experiment.behaviour import Behaviour, Choice, Order, Stop, behaviour_named
from cuesearch_experiment.simulated import simulate_session
from cuesearch_modeling.classify.classifier import classify
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.models.catalog import Options, fit_model
from cuesearch_modeling.models.stop_guess import STOP_PRIOR
from cuesearch_shared.classification import DECISIVE
from cuesearch_shared.cue_table import cue_statistics
from cuesearch_shared.protocol import Reveal, Steering, Stopping
from cuesearch_shared.protocol_folder import load_protocol

(CITIES,) = load_protocol("german-cities")
OPEN_CITIES = with_fields(CITIES, board=with_fields(CITIES.board, reveal=Reveal.OPEN, stopping=Stopping.FREE))


def simulated(behaviour, seed, trials=None, protocol=CITIES):
    return Participant.of(simulate_session(protocol, behaviour, seed, trials=trials), Path())


def each(function, cases, jobs):
    return joblib.Parallel(jobs)(joblib.delayed(function)(*case) for case in cases)


def right_at_trial_10(name, people):
    """The share whose most probable label is the true one."""
    truth = true_label(behaviour_named(name), simulated(name, 0, 1).task)
    return statistics.mean(
        classify(simulated(name, seed, 10)).strategy.best == truth for seed in range(people)
    )


def _from_the_prior(rng):
    def draw(prior):
        return rng.choices(list(prior), list(prior.values()))[0]

    rule = draw(STOP_PRIOR)
    guessing = rule == "guess"
    return Behaviour(
        order=Order(draw(ORDER_PRIOR)),
        stop=Stop((draw(STOP_PRIOR) if guessing else rule).replace("guess", "at once")),
        choice=Choice.RANDOM if guessing else Choice.FOLLOWS,
        phi_w=rng.random(),
        phi_a=rng.random(),
        threshold=(1 - rng.random()) * sum(cue.validity for cue in CITIES.cues),
        count=rng.randint(2, len(CITIES.cues) - 1),
        own_order=tuple(rng.sample([cue.name for cue in CITIES.cues], len(CITIES.cues))),
        order_slip=rng.random(),
        stop_slip=rng.random(),
        gamma=rng.uniform(0.5, 1),
    )


def _claim(seed, trials):
    who = _from_the_prior(random.Random(seed))
    person = simulated(who, seed, trials)
    answer = classify(person).strategy
    return answer.probability, answer.best == true_label(who, person.task)


def label_calibration(people, trials=30, jobs=1):
    """For people drawn from the prior: the probability claimed for the best label, and how often it held."""
    claims = pd.DataFrame(
        each(_claim, [(seed, trials) for seed in range(people)], jobs), columns=["claimed", "held"]
    )
    bands = claims.groupby(pd.cut(claims["claimed"], [0, 0.5, 0.7, 0.85, 0.95, 1.0001]), observed=True)
    return bands.mean().assign(people=bands.size())


def _covered(seed, trials):
    who = replace(
        _from_the_prior(random.Random(seed)), order=Order.WEIGHTED, stop=Stop.MIXED, choice=Choice.FOLLOWS
    )
    clicking, choosing = simulated(who, seed, trials), simulated(who, seed, trials, OPEN_CITIES)
    covered = {}
    for model, person in [
        ("order:weighted", clicking),
        ("stop:mixed", clicking),
        ("search-and-stop", choosing),
    ]:
        for name, marginal in fit_model(model, person, Options()).posterior().marginals().items():
            below = np.interp(getattr(who, name), marginal.points, marginal.cdf)
            estimate = marginal.estimate()
            covered[model, name, "90%"] = 0.05 <= below <= 0.95
            covered[model, name, "95%"] = estimate.low <= getattr(who, name) <= estimate.high
    return covered


def interval_coverage(people, trials=50, jobs=1):
    """How often the intervals hold the true value, for people drawn from each mixture's prior."""
    covered = pd.DataFrame(each(_covered, [(seed, trials) for seed in range(people)], jobs)).mean()
    return covered.set_axis(pd.MultiIndex.from_tuples(covered.index)).unstack()


def _watch_for_switch(name, seed, switch_trial):
    """The first trial at which the flag is up, and the final estimate of the switch's trial."""
    person = simulated(behaviour_named(name, switch_trial=switch_trial), seed)
    fit, flagged_at = SwitchFit(person.task), None
    for trial in person.trials:
        fit.observe(trial)
        if flagged_at is None and trial.number > 1 and fit.switch().probability >= DECISIVE:
            flagged_at = trial.number
    return flagged_at, fit.switch()


def switches_placed(name, people, jobs=1):
    """The share flagged at the end and placed within 3 trials, for switches anywhere from trial 20 to 80."""
    cases = [(name, seed, random.Random(seed).randint(20, 80)) for seed in range(people)]
    found = [switch for _, switch in each(_watch_for_switch, cases, jobs)]
    return statistics.mean(
        switch.probability >= DECISIVE and abs(switch.trial - case[2]) <= 3
        for switch, case in zip(found, cases, strict=True)
    )


def false_alarms(name, people, jobs=1):
    """The share of people who never switch, and yet are flagged at some moment."""
    results = each(_watch_for_switch, [(name, seed, None) for seed in range(people)], jobs)
    return statistics.mean(flagged_at is not None for flagged_at, _ in results)


def delays_to_flag(name, people, jobs=1):
    """For a switch at trial 60: the share flagged by trial 100, and how many such trials it took them."""
    results = each(_watch_for_switch, [(name, seed, 60) for seed in range(people)], jobs)
    delays = [flagged_at - 59 for flagged_at, _ in results if flagged_at and flagged_at >= 60]
    return {"flagged": len(delays) / people, "median": np.median(delays), "90th": np.percentile(delays, 90)}


class _SureError(Exception):
    """Ends a simulated session at the first trial that settles the question."""


def _until_sure(name, seed, steering):
    results = []
    advise = in_process(results)

    def log_odds():
        return results[-1].log_evidence["ttb"] - results[-1].log_evidence["wadd"]

    def classify_until_sure(session):
        advice = advise(session)
        if abs(log_odds()) >= np.log(19):
            raise _SureError
        return advice

    with suppress(_SureError):
        simulate_session(
            with_fields(OPEN_CITIES, steering=steering), name, seed, classify=classify_until_sure
        )
    sure = abs(log_odds()) >= np.log(19)
    return {"trials": len(results), "sure": sure, "wrong": sure and (log_odds() > 0) != (name == "ttb")}


def trials_to_tell_ttb_from_wadd(people, jobs=1):
    """On an open board, until one of the two has 95%. Those who never get there count as 100 trials."""
    orders = {
        "random order": Steering(),
        "adaptive, between ttb and wadd": Steering(adaptive_items=True, between=("ttb", "wadd")),
        "adaptive, all strategies": Steering(adaptive_items=True),
    }
    rows = {}
    for order, steering in orders.items():
        cases = [(name, seed, steering) for name in ("ttb", "wadd") for seed in range(people)]
        rows[order] = pd.DataFrame(each(_until_sure, cases, jobs)).mean()
    return pd.DataFrame(rows).T


def _cues_met(name, seed, trials):
    protocol = with_fields(OPEN_CITIES, steering=Steering(adaptive_items=True))
    session = simulate_session(protocol, name, seed, trials=trials, classify=in_process([]))
    return [trial.item for trial in session.trials]


def cues_met(people, trials=20, jobs=1):
    """Cue statistics in the first adaptive trials, beside those that the board states."""
    cases = [(name, seed, trials) for name in ("ttb", "wadd") for seed in range(people)]
    items = [item for met in each(_cues_met, cases, jobs) for item in met]
    rows = defaultdict(dict)
    for index, cue in enumerate(CITIES.cues):
        validity, discrimination = cue_statistics(cue, index, items)
        rows[cue.name] = {"validity": cue.validity, "met": validity}
        rows[cue.name] |= {"discrimination": cue.discrimination, "met ": discrimination}
    return pd.DataFrame(rows).T


def main():
    def section(title, result):
        print(
            f"\n## {title}\n{result.round(3).to_string() if hasattr(result, 'round') else result}", flush=True
        )

    names = ["ttb", "ttb-d", "ttb-own", "wadd", "search-and-stop", "threshold", "count", "guess"]
    section("Right at trial 10, 400 each", {name: right_at_trial_10(name, 400) for name in ("ttb", "wadd")})
    recovery = cuesearch.recover("german-cities", names, people=100)
    section("Confusion, 100 each", recovery.confusion)
    section("Trials needed", recovery.summary)
    misfits = ["contrarian", "last-cue", "fixed-side", "random-depth"]
    section("None of the models, 50 each", cuesearch.recover("german-cities", misfits, people=50).confusion)
    section("Label calibration, 3,000 people, 30 trials", label_calibration(3000, jobs=-1))
    section("Interval coverage, 2,000 people, 50 trials", interval_coverage(2000, jobs=-1))
    section(
        "Switches placed, 300 each",
        {n: switches_placed(n, 300, -1) for n in ("ttb-then-wadd", "wadd-then-ttb")},
    )
    steady = ["ttb", "wadd", "ttb+wadd", "threshold", "count", "guess"]
    section("False alarms, 300 each", {name: false_alarms(name, 300, -1) for name in steady})
    switchers = ["ttb-then-wadd", "wadd-then-guess", "ttb-then-guess"]
    section("Delay to the flag, 300 each", {name: delays_to_flag(name, 300, -1) for name in switchers})
    section("Adaptive items, 200 each of ttb and wadd", trials_to_tell_ttb_from_wadd(200, -1))
    section("Cues met in 20 adaptive trials, 50 each of ttb and wadd", cues_met(50, jobs=-1))
    rule = with_fields(CITIES, steering=Steering(stop_when_sure=0.95, minimum_trials=10))
    section("Stop when sure at .95, 100 each", cuesearch.recover(rule, names, people=100).summary)


if __name__ == "__main__":
    main()
