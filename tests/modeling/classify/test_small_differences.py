"""People who go by one reason and ignore small differences: a lexicographic semiorder."""

from pathlib import Path

import numpy as np
import pytest

from cuesearch_modeling.classify.classifier import classify
from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_modeling.priors.files import shipped_priors
from cuesearch_modeling.priors.record import BoardKind
from cuesearch_shared.protocol.schema import Cue, Item, Weights
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from cuesearch_shared.strategies.rules.choose import BY_BEST_CUE

VALIDITY = np.array([0.9, 0.8, 0.72, 0.65, 0.58])
CUES = cached_cue_arrays(
    tuple(
        Cue(name=f"c{cue}", label="", validity=float(validity), discrimination=1.0, maximum=100, binary=False)
        for cue, validity in enumerate(VALIDITY)
    ),
    Weights.VALIDITY,
)
VALUES = np.random.default_rng(0).integers(0, 101, (80, 2, 5)).astype(float)


def first_clear_difference(delta):
    clear = np.flatnonzero(abs(delta) > 23)
    return (clear[0] + 1, delta[clear[0]]) if len(clear) else (5, 1)


def opens_all_first(delta):
    return 5, first_clear_difference(delta)[1]


def until_a_lead(delta):
    leads = np.cumsum(delta * VALIDITY)
    depth = next((cue for cue in range(5) if abs(leads[cue]) > 27), 4)
    return depth + 1, leads[depth]


def weighs(delta):
    return 5, delta @ VALIDITY


@pytest.mark.parametrize(
    ("way", "has_clicks", "label"),
    [
        (first_clear_difference, True, "take-the-best"),
        (first_clear_difference, False, "take-the-best"),
        (opens_all_first, True, "all cues, one reason"),
        (until_a_lead, True, "evidence threshold"),
        (weighs, True, "weighted additive"),
    ],
)
def test_a_semiorder_is_told_from_adding_up(way, has_clicks, label):
    trials = []
    for number, (a, b) in enumerate(VALUES, start=1):
        depth, lead = way(a - b)
        search = (tuple(range(depth)), int(depth)) if has_clicks else (None, None)
        trials.append(
            Trial(number, Item(name="", options=(tuple(a), tuple(b))), "AB"[int(lead < 0)], *search)
        )
    task = Task(CUES, tuple(trial.item for trial in trials), has_clicks=has_clicks)
    strategy = classify(Participant("", task, tuple(trials), tuple(trials), Path())).strategy
    assert strategy.best == label
    assert strategy.decided or not has_clicks


def test_each_cue_keeps_the_options_near_its_best_and_then_small_differences_decide():
    values = np.array([[[90, 10, 50, 50, 50], [78, 32, 50, 50, 50], [40, 99, 50, 50, 50]]], dtype=float)
    chosen = BY_BEST_CUE.apply(BoardStates.from_values(CUES, values))[:, 0].argmax(axis=1)
    # B trails by 0.12 on the first cue, and leads A by 0.22 on the second. The first setting ignores nothing.
    assert chosen.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


def test_the_shipped_priors_were_fitted_with_these_settings():
    weights = shipped_priors().boards[BoardKind.CELLS].weights
    rules = ["choice/best cue", "choice/first cue", "scan/among the tied", "stop/first"]
    assert {f"{rule}/ignores small differences" for rule in rules} <= weights.keys()
