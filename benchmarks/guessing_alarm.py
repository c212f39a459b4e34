"""How soon the monitor's guessing alarm comes, and for whom.

    uv run python benchmarks/guessing_alarm.py

The real people are those of the published data in ../shared/data, where that folder is present.
"""

import statistics
from pathlib import Path

import cuesearch
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.wire.headline import signs_of_guessing

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SEEDS = range(1000, 1050)
SIMULATED = {
    "guess": behaviour_named("guess"),
    "ttb, guessing from trial 15": behaviour_named("ttb-then-guess", switch_trial=15),
    "wadd, guessing from trial 15": behaviour_named("wadd-then-guess", switch_trial=15),
    **{name: behaviour_named(name) for name in ("ttb", "wadd", "ttb-random", "count", "ttb+wadd")},
    "ttb with a gamma of 0.85": behaviour_named("ttb").with_errors(gamma=0.85),
}


def first_alarm(person):
    return next((result.trials for result in trial_by_trial(person) if signs_of_guessing(result)), None)


def show(name, people):
    trials = [trial for trial in map(first_alarm, people) if trial]
    when = f", at trial {statistics.median(trials):g} (median) and by {max(trials)}" if trials else ""
    print(f"{name}: {len(trials)} of {len(people)}{when}", flush=True)


if __name__ == "__main__":
    (cities,) = load_protocol("german-cities")
    for name, behaviour in SIMULATED.items():
        show(
            name,
            [Participant.from_session(simulate_session(cities, behaviour, seed), Path()) for seed in SEEDS],
        )
    for table in sorted(DATA.glob("*/trials.csv")):
        if (table.parent / "cues.csv").exists():
            show(table.parent.name, cuesearch.load(table.parent).participants)
