"""Misread cues are errors, and not another strategy."""

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.classify.hypotheses.misreading import misreading
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import STRATEGIES
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays
from support.references.null_designs import CUES, VALIDITIES, Level, Person, draw_pairs, play_level
from support.studies.small_cases import cues_with


@pytest.mark.parametrize(
    ("name", "validities", "differences", "takes_a"),
    [
        ("ttb", [0.9, 0.8, 0.7], [1, 0, -1], 0),
        ("ttb", [0.9, 0.8, 0.7], [1, 1, -1], 1),
        ("ttb", [0.9, 0.8, 0.7], [0, 1, 0], 0.5),
        ("ttb", [0.9, 0.8, 0.7], [0, 0, 0], 0.5),
        ("ttb", [0.9, 0.9, 0.7], [1, -1, 1], 0.5),
        ("ttb-own", [0.9, 0.8, 0.7], [1, 1, -1], 2 / 3),
        ("wadd", [0.9, 0.8, 0.7], [1, -1, -1], 1 / (1 + np.exp(2 * 0.6 / 0.9))),
        ("tally", [0.9, 0.8, 0.7], [1, -1, -1], 1 / (1 + np.exp(2))),
    ],
)
def test_the_choice_after_a_misreading(name, validities, differences, takes_a):
    cues = cached_cue_arrays(tuple(cues_with(validities, [0.5] * 3)), Weights.VALIDITY)
    values = np.array([[np.greater(differences, 0), np.less(differences, 0)]], dtype=float)
    [choice] = misreading(BoardStates.from_values(cues, values), STRATEGIES[name]).choices
    assert choice == pytest.approx([takes_a, 1 - takes_a])


def test_users_of_take_the_best_who_misread_seldom_seem_to_mix(tmp_path):
    """With slips as the only errors, take-the-best is most probable for 12 of them, and a mixture for 13."""
    rng, level = np.random.default_rng(0), Level(60, misreading=0.12)
    items, person = draw_pairs(rng, level), Person(lambda _: "ttb", error=0, slip=0, noise=0, pace=1)
    rows = [
        row | {"participant": f"p{index}", "trial": trial}
        for index in range(30)
        for trial, row in enumerate(play_level(rng, person, level, items, "open"), 1)
    ]
    trials = pd.DataFrame(rows).drop(columns=["strategy", "clicks", "seconds"])
    trials.to_csv(tmp_path / "trials.csv", index=False)
    pd.DataFrame({"cue": CUES, "validity": VALIDITIES}).to_csv(tmp_path / "cues.csv", index=False)
    most_probable = cuesearch.classify(tmp_path)["most_probable"].tolist()
    assert most_probable.count("take-the-best") >= 18
    assert most_probable.count("mixture") <= 5
