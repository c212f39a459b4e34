"""With weights by trial, cues in one unit share a scale, so the weighted sum is the expected value."""

import numpy as np
import pandas as pd

import cuesearch
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.built_in import WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.cue_arrays import cached_cue_arrays


def maximiser(folder, cues):
    """A simulated person who takes the best of three gambles, each with a large and two small outcomes."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(40):
        chances, amounts = rng.dirichlet([1, 3, 3]), rng.uniform(0, [100, 10, 20], (3, 3)).round(2)
        amounts[:, 2] *= -1  # a loss
        columns = {"weight": chances.round(4), **dict(zip("abc", np.abs(amounts), strict=True))}
        cells = {
            f"{start}_{cue}": values[at] for start, values in columns.items() for at, cue in enumerate("xyz")
        }
        rows.append({"participant": "p", "choice": "ABC"[(amounts @ chances).argmax()], **cells})
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    (folder / "cues.csv").write_text(cues)
    return cuesearch.load(folder)


def agreement(study):
    (person,) = study.participants
    predictions = person.task.predictions(WEIGHTED_ADDITIVE)
    return np.mean(
        [predictions[person.task.item_index(trial.item)][trial.choice_index] for trial in person.trials]
    )


def test_the_weighted_sum_takes_the_highest_expected_value(tmp_path):
    study = maximiser(tmp_path, "cue,unit,direction\nx,$,higher\ny,$,higher\nz,$,lower\n")
    assert agreement(study) == 1
    assert cuesearch.classify(study)["strategy"].item() == "weighted additive"


def test_other_units_and_fixed_weights_keep_their_own_ranges(tmp_path):
    (person,) = maximiser(tmp_path, "cue,unit\nx,$\ny,$\nz,min\n").participants
    cues = person.task.cues.definitions
    x, y, z = (cue.maximum - cue.minimum for cue in cues)
    np.testing.assert_allclose(1 / cached_cue_arrays(cues, Weights.BY_TRIAL).scale, [x, x, z])
    np.testing.assert_allclose(1 / cached_cue_arrays(cues, Weights.INFERRED).scale, [x, y, z])


def test_without_units_a_note_says_how_to_share_the_scale(tmp_path):
    study = maximiser(tmp_path, "cue,direction\nx,higher\ny,higher\nz,lower\n")
    assert any("give them the same unit" in note for note in study.notes)
