"""A simulated person's slips leave them typical of their strategy on a board of any size."""

from statistics import fmean

import numpy as np
import pandas as pd
import pytest

from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_shared.loading.protocol_folder import load_protocol


def share_of_whole_searches(folder, reveal, options, cues, behaviour):
    """The share of 200 trials on which every box is opened."""
    names = [f"c{cue}" for cue in range(cues)]
    columns = [f"{option}_{name}" for option in "abcd"[:options] for name in names]
    values = np.random.default_rng(0).integers(100, size=(200, len(columns)))
    pd.DataFrame(values, columns=columns).to_csv(folder / "items.csv", index=False)
    pd.DataFrame({"cue": names, "weight": range(1, cues + 1)}).to_csv(folder / "cues.csv", index=False)
    (folder / "protocol.toml").write_text(f'format = 2\n[task]\nreveal = "{reveal}"')
    trials = simulate_session(load_protocol(folder)[0], behaviour, 1).trials
    return fmean(len(trial.searched) == cues for trial in trials)


@pytest.mark.parametrize(
    ("reveal", "options", "cues", "expected"),
    [("row", 4, 4, 0.95**4), ("cell", 4, 4, 0.95**4), ("row", 2, 24, 0.95**9)],
)
def test_neither_cells_nor_many_cues_make_an_early_stop_likelier(tmp_path, reveal, options, cues, expected):
    found = share_of_whole_searches(tmp_path, reveal, options, cues, behaviour_named("wadd-by-option"))
    assert found == pytest.approx(expected, abs=0.1)  # a slip at every box would give 0.81, 0.44 and 0.29


def test_a_slip_that_is_given_holds_for_each_cue_however_many_there_are(tmp_path):
    behaviour = behaviour_named("wadd").with_errors(stop_slip=0.1)
    assert share_of_whole_searches(tmp_path, "row", 2, 24, behaviour) == pytest.approx(0.95**24, abs=0.1)
