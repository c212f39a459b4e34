"""Classifications and effects of seeded simulated people, which no change to the code's structure may move.

After a deliberate change to a model, write the files again with `uv run python -m api.test_frozen_results`
in the folder `tests`, and read their diff. A new strategy changes every file: check that the verdicts stay.
"""

import io
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from support.commands import invoke
from support.paths import FORMATS
from support.processes import free_port

FOLDER = Path(__file__).with_name("frozen_results")
SIMULATIONS = {
    "pressure": [["time-pressure", "--people", 8, "--effect", "pressure=0.8", "--seed", 1]],
    "cities": [
        ["german-cities", "--participant", strategy, "--strategy", strategy, "--seed", seed]
        for seed, strategy in enumerate(["ttb-own", "wadd", "threshold", "ttb+wadd", "ttb-then-guess"])
    ],
    "cells": [
        ["apartments", "--participant", strategy, "--strategy", strategy, "--seed", seed]
        for seed, strategy in enumerate(["eba", "satisficing", "wadd-by-option", "lexicographic"])
    ],
}
# The name of each file of results, and the command whose output it holds. `{name}` is a simulation's folder.
RESULTS = {
    "classify-cities": "classify {cities}",
    "classify-cells": "classify {cells}",
    "classify-by-pressure": "classify {pressure} --by pressure",
    "classify-table": "classify {table}",
    "replay-cells": "replay {cells} --participant satisficing",
    "measures-within": "measures {pressure} --within pressure",
    "measures-covariate": "measures {pressure} --within pressure --covariate age",
    "measures-between": "measures {pressure} --between order",
    "measures-blocks": "measures {cells} --blocks-of 10 --within block",
    "power": "recover time-pressure --effect pressure=0.5 --people 10 --studies 10 --seed 1 --jobs 1",
}


def simulate(root):
    """Return the places that the commands of `RESULTS` name."""
    for name, commands in SIMULATIONS.items():
        for words in commands:
            invoke("simulate", *words, "--out", root / name, "--service", f"127.0.0.1:{free_port()}")
    table = FORMATS / "format_1_results" / "trials.csv"
    return {name: root / name for name in SIMULATIONS} | {"table": table}


def output_of(name, places):
    words = [word.format(**places) for word in RESULTS[name].split()]
    return invoke(*words, "--format", "csv").stdout


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("frozen"))


@pytest.mark.parametrize("name", RESULTS)
def test_the_results_have_not_moved(name, places):
    now, frozen = pd.read_csv(io.StringIO(output_of(name, places))), pd.read_csv(FOLDER / f"{name}.csv")
    pd.testing.assert_frame_equal(now, frozen, rtol=1e-6, atol=1e-9)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        simulated = simulate(Path(scratch))
        for each in RESULTS:
            (FOLDER / f"{each}.csv").write_text(output_of(each, simulated), encoding="utf-8")
