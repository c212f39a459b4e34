"""How far the classification can be trusted on simulated people: the figures of docs/method/validation.md.

uv run python benchmarks/validation.py [PART ...]

The tests run the same functions on fewer people.
"""

import os
import sys
from collections import Counter
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pandas as pd
from msgspec.structs import replace as with_fields

import cuesearch
from cuesearch.studies.recovery import in_process_classifier
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.classify.classifier import classify
from cuesearch_shared.loading.cue_tables.cue_table import cue_statistics
from cuesearch_shared.protocol.schema import Steering
from support.references import independent_cells, independent_times
from support.references.populations import drifting_otherwise, from_the_prior
from support.studies import recoveries, simulations
from support.studies.simulations import CITIES, OPEN_CITIES, each

WITH_CUTOFFS = ("elimination by aspects", "satisficing", "one cue, good enough")
NAMES = ["ttb", "ttb-d", "ttb-own", "wadd", "search-and-stop", "threshold", "count", "guess"]


def cities():
    yield (
        "Right at trial 10, 400 each",
        {n: simulations.right_at_trial_10(n, 400, -1) for n in ("ttb", "wadd")},
    )
    recovery = cuesearch.recover("german-cities", NAMES, people=100)
    yield "Confusion, 100 each", recovery.confusion
    yield "Trials needed", recovery.summary
    yield (
        "Weighted additive at 0.9, with the three as one, 100",
        simulations.all_cues_governs("wadd", 100, -1),
    )


def others():
    names = ["tally", "contrarian", "last-cue", "fixed-side", "random-depth"]
    yield "Others, 20 each", cuesearch.recover("german-cities", names, people=20).confusion


def separating_items():
    yield "60 trials, 200 each", {name: recoveries.verdicts(name, 200, -1) for name in recoveries.PEOPLE}
    yield "A fixed number from choices alone, 100", recoveries.fixed_number_from_choices(100, -1)


def _on_cells(name, seed, stated):
    return classify(independent_cells.person(name, seed, cutoffs_stated=stated)).strategy.verdict


def cells():
    yield "Apartments, 30 trials, 30 each", cuesearch.recover("apartments", people=30, trials=30).summary
    for stated in (True, False):
        names = [
            n for n, (label, _) in independent_cells.STRATEGIES.items() if stated or label in WITH_CUTOFFS
        ]
        found = {n: Counter(each(_on_cells, [(n, seed, stated) for seed in range(30)], -1)) for n in names}
        yield f"Random values, 30 trials, 30 each, cutoffs stated: {stated}", found


def _from_times(strategy, seed, slopes, among):
    design = independent_times.choosing_alike(seed=seed % 5)
    return classify(independent_times.timed(design, strategy, seed, slopes, among=among)).strategy.verdict


def times():
    slopes_by_name = {"Clear": independent_times.CLEAR, "Heck et al.'s": independent_times.AS_IN_HECK}
    for name, slopes in slopes_by_name.items():
        for among in (("ttb", "wadd", "guess"), ()):
            found = {
                strategy: Counter(each(_from_times, [(strategy, s, slopes, among) for s in range(100)], -1))
                for strategy in ("ttb", "wadd", "unrelated")
            }
            yield f"{name} slopes, 80 trials, 100 each, among {among or 'all'}", found


def calibration():
    yield "10,000 people from the prior", recoveries.calibration(from_the_prior, 10_000, -1)
    yield "500 people who drift otherwise", recoveries.calibration(drifting_otherwise, 500, -1)
    yield "Interval coverage, 500 people", recoveries.interval_coverage(500, -1)


def mixtures():
    yield "Partners of take-the-best that are named, 300 each", recoveries.named_partners(300, -1)


def switches():
    yield (
        "Placed, 50 each",
        {n: simulations.switches_placed(n, 50, -1) for n in ("ttb-then-wadd", "wadd-then-ttb")},
    )
    steady = {"ttb+wadd": 600} | dict.fromkeys(["ttb", "wadd", "threshold", "count", "guess"], 30)
    yield (
        f"False alarms, {steady}",
        {n: simulations.false_alarms(n, people, -1) for n, people in steady.items()},
    )
    switchers = ["ttb-then-wadd", "wadd-then-guess", "ttb-then-guess"]
    yield "Delay to the flag, 150 each", {n: simulations.delays_to_flag(n, 150, -1) for n in switchers}


def _items_met(name, seed):
    protocol = with_fields(OPEN_CITIES, steering=Steering(adaptive_items=True))
    return [
        trial.item
        for trial in simulate_session(
            protocol, name, seed, trials=20, classify=in_process_classifier([])
        ).trials
    ]


def steering():
    yield "Adaptive items, 40 each of ttb and wadd", simulations.trials_to_tell_ttb_from_wadd(40, -1)
    cases = [(name, seed) for name in ("ttb", "wadd") for seed in range(20)]
    items = [item for met in each(_items_met, cases, -1) for item in met]
    rows = {cue.name: (cue.validity, cue_statistics(cue, at, items)[0]) for at, cue in enumerate(CITIES.cues)}
    yield "Validities in 20 adaptive trials, 20 each", pd.DataFrame(rows, index=["stated", "met"]).T
    rule = with_fields(CITIES, steering=Steering(stop_when_sure=0.95, minimum_trials=10))
    yield "Stop when sure at .95, 20 each", cuesearch.recover(rule, NAMES, people=20).summary


PARTS = {
    part.__name__: part
    for part in (cities, others, separating_items, cells, times, calibration, mixtures, switches, steering)
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        for title, result in PARTS[part]():
            print(
                f"\n## {title}\n{result.round(3).to_string() if hasattr(result, 'round') else result}",
                flush=True,
            )
