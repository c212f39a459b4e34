"""How often an effect on a measure has p < .05 where timeouts or exclusions select what is observed.

    uv run python benchmarks/missing_data.py [--studies N]

Each rate is given as `measures` has it, and then in brackets for a plain test that ignores the selection.
tests/support/references/missing_data.py simulates the studies.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pandas as pd
from scipy import stats

import cuesearch
from support.references.missing_data import write_deadline_study, write_exclusion_study

MEASURES = ["n_searched", "response_seconds", "accuracy"]
WITH_DEADLINE = {
    "no effect, many timeouts": partial(write_deadline_study, deadline=4.5),
    "no effect, few timeouts": partial(write_deadline_study, deadline=9),
    "effect, many timeouts": partial(write_deadline_study, deadline=4, effect=1.5),
    "small effect, few timeouts": partial(write_deadline_study, deadline=9, effect=0.4),
}
WITH_EXCLUSIONS = {
    "no effect, 30% of one level selected": partial(write_exclusion_study, selected=0.3),
    "the same, and 10% of all at random": partial(write_exclusion_study, selected=0.3, at_random=0.1),
    "effect, 5% at random": partial(write_exclusion_study, effect=0.9, at_random=0.05),
    "effect, 15% at random": partial(write_exclusion_study, effect=0.9, at_random=0.15),
}


def one_study(write, seed, *, within):
    """Return, for each measure, whether cuesearch's p and the plain test's are below .05."""
    with tempfile.TemporaryDirectory() as folder:
        study = cuesearch.load(write(Path(folder), seed))
    result = cuesearch.measures(study, measures=MEASURES, **{"within" if within else "between": "level"})
    found = {}
    for measure, p_value in zip(result.effects["measure"], result.effects["p"], strict=True):
        own = result.people[result.people["measure"] == measure]
        means = own.pivot_table("value", "participant", "level")
        if within:
            plain = stats.ttest_rel(means["a"], means["b"], nan_policy="omit")
        else:
            plain = stats.ttest_ind(means["a"].dropna(), means["b"].dropna(), equal_var=False)
        found |= {measure: p_value < 0.05, f"plain {measure}": plain.pvalue < 0.05}
    limited = [trial.choice is None for person in study.included for trial in person.trials[1::2]]
    return found | {"timeouts": sum(limited) / len(limited)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    studies = parser.parse_args().studies
    for name, write in (WITH_DEADLINE | WITH_EXCLUSIONS).items():
        within = name in WITH_DEADLINE
        rates = pd.DataFrame(one_study(write, seed, within=within) for seed in range(studies)).mean()
        cells = [f"{measure} {rates[measure]:.0%} ({rates[f'plain {measure}']:.0%})" for measure in MEASURES]
        timeouts = f" ({rates['timeouts']:.0%} at level b)" if within else ""
        print(f"{name}{timeouts}: {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
