"""How often a report would say that strategy changed: where it did not, and where it did by 0.25.

    uv run python benchmarks/null_designs.py [--studies N] [--jobs N] [DESIGN ...]

Each design's line is printed as soon as it is done, so a run can be taken up again by naming the rest.
tests/support/references/null_designs.py simulates the studies, which have 30 people each.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import joblib
import numpy as np

import cuesearch
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.question import EffectsQuestion
from support.references.null_designs import NULL_DESIGNS, SHIFTED_DESIGNS, write_study

MOST_FALSE_CLAIMS, LEAST_POWER, LEAST_COVERAGE = 0.08, 0.8, 0.9


def share_analysis(design, within, seed):
    """Return the shares and effects that `measures` and the report give for one simulated study."""
    with tempfile.TemporaryDirectory() as folder:
        write_study(Path(folder), design, within=within, seed=seed)
        study = cuesearch.load(folder)
    question = EffectsQuestion(**design.question(within))
    [comparison] = analyse_measures(study, question, ["used"]).by_group.values()
    return comparison.shares


class StudyOutcome(NamedTuple):
    """What one study concluded.

    Attributes:
        is_claimed: whether a change is stated: of any label or, with a true shift, of that one.
        is_held: whether the 95% interval for take-the-best holds the truth.
        estimate: of the effect on take-the-best.
    """

    is_claimed: bool
    is_held: bool
    estimate: float


def study_outcome(design, within, seed):
    shares = share_analysis(design, within, seed)
    one_reason = "one reason, own order" if design.a.weights else "take-the-best"  # which needs validities
    labels, truth = shares.set_with(one_reason), design.b.shift - design.a.shift
    [found] = [effect for effect in shares.effects if effect.labels == labels]
    if truth:
        is_claimed = found.is_change and found.effect.mean > 0
    else:
        is_claimed = any(effect.is_change for effect in shares.effects)
    return StudyOutcome(is_claimed, found.effect.low <= truth <= found.effect.high, found.effect.mean)


def run(design, within, studies, jobs):
    """Return a line on one design, and whether it meets its target."""
    calls = (joblib.delayed(study_outcome)(design, within, seed) for seed in range(studies))
    outcomes = joblib.Parallel(jobs)(calls)
    claimed, held, estimate = np.mean(outcomes, axis=0)
    line = f"claimed {claimed:.0%}, held {held:.0%}, mean estimate {estimate:+.3f}"
    if design.b.shift != design.a.shift:
        return line, claimed >= LEAST_POWER and held >= LEAST_COVERAGE
    if seeds := [seed for seed, outcome in enumerate(outcomes) if outcome.is_claimed]:
        line += f", claims with the seeds {seeds}"
    return line, claimed <= MOST_FALSE_CLAIMS


def main():
    designs = NULL_DESIGNS | SHIFTED_DESIGNS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", choices=designs, metavar="DESIGN", help=", ".join(designs))
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    all_met = True
    for name in arguments.designs or designs:
        for within in (True, False) if name in NULL_DESIGNS else (True,):
            started = time.monotonic()
            line, is_met = run(designs[name], within, arguments.studies, arguments.jobs)
            all_met &= is_met
            title = f"{name}, {'within' if within else 'between'} people"
            verdict = "met" if is_met else "MISSED"
            print(f"{title}: {line} ({verdict}; {time.monotonic() - started:.0f} s)", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
