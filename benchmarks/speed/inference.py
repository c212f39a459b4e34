"""How long the models take: beside JAGS, late in a session, as commands, and at ten times the usual size."""

import subprocess
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace as with_fields

import jags
from cuesearch_modeling.classify.classifier import classify, trial_by_trial
from cuesearch_modeling.data.study import Study, load_study
from cuesearch_modeling.models.catalog import ModelOptions, fit_model, start_fit
from cuesearch_modeling.results.classifications import classification_frame
from cuesearch_shared.strategies.cue_arrays import CueArrays
from support.processes import CUESEARCH
from support.studies.simulations import CITIES, simulated

LEE_NEWELL = Path(__file__).resolve().parents[3] / "shared" / "data" / "lee_newell_2011" / "trials.csv"
STRATEGIES = ("ttb", "wadd", "search-and-stop", "threshold")
MODEL = "search-and-stop"


def seconds_of(function, *arguments):
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def seconds_of_each(steps):
    times, began = [], time.perf_counter()
    for _ in steps:
        times.append(time.perf_counter() - began)
        began = time.perf_counter()
    return times


def _summarised(fit):
    return fit.posterior().log_evidence, fit.estimates()


def _unseen(people):
    """The same people, with nothing about their items worked out yet."""
    used = {person.task.cues for person in people}
    fresh = {cues: CueArrays(cues.definitions, cues.weighting, cues.items_counted) for cues in used}
    return [replace(person, task=replace(person.task, cues=fresh[person.task.cues])) for person in people]


def one_trial_update():
    """The last ten updates of 93 trials, each with evidence, means and intervals, against a JAGS refit."""
    person = simulated(MODEL, 0)
    person = replace(person, trials=tuple(t for t in person.trials if t.item.a != t.item.b))

    def updates():
        fit = start_fit(MODEL, _unseen([person])[0], ModelOptions())
        for trial in person.trials:
            fit.observe(trial)
            yield _summarised(fit)

    ours = median(np.mean(seconds_of_each(updates())[-10:]) for _ in range(9))
    theirs, (phi_a,) = jags.fit([person])
    *_, (_, estimates) = updates()
    return {"ours": ours, "jags": theirs, "difference": abs(estimates["phi_a"].mean - phi_a)}


def lee_and_newell(count):
    """The first `count` people, from their trials in memory to evidence, means and intervals."""
    people = load_study(LEE_NEWELL).participants[:count]

    def fit_all(people):
        return [_summarised(fit_model(MODEL, person, ModelOptions()))[1]["phi_a"].mean for person in people]

    runs = [seconds_of(fit_all, _unseen(people)) for _ in range(9)]
    theirs, phi_a = jags.fit(people)
    return {
        "ours": median(s for s, _ in runs),
        "jags": theirs,
        "difference": np.abs(runs[0][1] - phi_a).max(),
    }


def late_against_early():
    """The median of trials 901 to 1,000 over that of trials 51 to 150, taking turns so that both feel
    the machine's moods alike.
    """
    long = with_fields(CITIES, blocks=(with_fields(CITIES.blocks[1], repeats=10),))
    seconds = []
    for name in STRATEGIES:
        early, late = (trial_by_trial(simulated(name, 0, protocol=long)) for _ in range(2))
        list(islice(early, 50)), list(islice(late, 900))
        seconds += [[seconds_of(next, steps)[0] for steps in (early, late)] for _ in range(100)]
    early, late = np.median(seconds, axis=0)
    return late / early


def commands():
    def whole_process(*arguments):
        def run():
            subprocess.run([CUESEARCH, *arguments], check=True, capture_output=True)

        return median(seconds_of(run)[0] for _ in range(7))

    models = ["--model", "search-only", "--model", MODEL]
    return {"help": whole_process("--help"), "fit": whole_process("fit", str(LEE_NEWELL), *models)}


def _long_against_short(long_people):
    """Each hundred trials of a long session take turns with a whole short one, as in `late_against_early`."""
    long = short = 0
    for name, person in zip(STRATEGIES, long_people, strict=True):
        steps = trial_by_trial(person)
        for seed in range(10):
            long += seconds_of(list, islice(steps, 100))[0]
            short += seconds_of(list, trial_by_trial(simulated(name, seed)))[0] / 10
    return long / short


def ten_times(people):
    """For each job, the cost at ten times the size over the cost at the usual size."""
    long = with_fields(CITIES, blocks=(with_fields(CITIES.blocks[1], repeats=10),))
    sizes = [[simulated(name, 0, protocol=protocol) for name in STRATEGIES] for protocol in (CITIES, long)]
    crowd = [simulated(STRATEGIES[seed % 4], seed) for seed in range(11 * people)]

    def ratio(job, usual, large):
        return seconds_of(job, large)[0] / seconds_of(job, usual)[0]

    return {
        "1,000 trials, live": _long_against_short(sizes[1]),
        "1,000 trials, classify": ratio(lambda people: list(map(classify, people)), *sizes),
        f"{10 * people} participants, classify": ratio(
            lambda p: classification_frame(Study(tuple(p))), crowd[:people], crowd[people:]
        ),
    }
