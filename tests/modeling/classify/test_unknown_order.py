"""Rows that may have been sorted show no change over time."""

import itertools

import pandas as pd
import pytest

import cuesearch
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke

VALIDITIES = {"w": 0.9, "x": 0.8, "y": 0.7, "z": 0.6}
SIGNS = [signs for signs in itertools.product((1, 0, -1), repeat=4) if any(signs)][::2]


@pytest.fixture
def trials(tmp_path):
    """One person's trials, sorted by level: one reason under pressure, and all cues without it."""
    pd.DataFrame(VALIDITIES.items(), columns=["cue", "validity"]).to_csv(tmp_path / "cues.csv", index=False)
    rows = []
    for level, (number, signs) in itertools.product(("high", "low"), enumerate(SIGNS, start=1)):
        depth = 4 if level == "low" else next(cue for cue, sign in enumerate(signs) if sign) + 1
        lead = sum(
            sign * validity for sign, validity in zip(signs[:depth], VALIDITIES.values(), strict=False)
        )
        row = {"participant": "p", "pressure": level, "round": number, "choice": "AB"[lead < 0]}
        row["searched"] = ";".join(list(VALIDITIES)[:depth])
        for cue, sign in zip(VALIDITIES, signs, strict=True):
            row |= {f"a_{cue}": int(sign > 0), f"b_{cue}": int(sign < 0)}
        rows.append(row)
    return pd.DataFrame(rows)


def classified(folder, trials):
    trials.to_csv(folder / "trials.csv", index=False)
    return cuesearch.classify(folder).iloc[0]


def test_only_numbered_trials_can_show_a_switch(tmp_path, trials):
    assert classified(tmp_path, trials.assign(trial=range(1, 81)))["strategy"] == "switched"
    for table in (trials, trials.assign(trial=range(1, 81), order_unknown=1)):
        person = classified(tmp_path, table)
        assert (person["strategy"], person["p_switched"], person["flags"]) == ("mixture", 0, "")
        assert person[["now", "switch_probability", "switch_trial"]].isna().all()
        assert "cannot be told from a mixture" in person["notes"]


@pytest.mark.parametrize(
    ("blocks", "verdict"), [(("high", "low"), "mixture"), ((2, 1), "mixture"), ((1, 2), "switched")]
)
def test_an_import_knows_the_order_only_from_rising_numbers(tmp_path, trials, blocks, verdict):
    trials["part"] = trials["pressure"].map(dict(zip(("high", "low"), blocks, strict=True)))
    openings = trials.assign(box=trials.pop("searched").str.split(";")).explode("box")
    openings.to_csv(tmp_path / "long.csv", index=False)
    options = [
        "--participant",
        "participant",
        "--trial",
        "part",
        "--trial",
        "round",
        "--cue",
        "box",
        "--choice",
        "choice",
    ]
    out = tmp_path / "study"
    result = invoke(
        "import", "table", tmp_path / "long.csv", "--cues", tmp_path / "cues.csv", "--out", out, *options
    )
    assert ("order_unknown" in result.stderr) == (verdict == "mixture")
    assert cuesearch.classify(out)["strategy"].item() == verdict


def test_rows_in_an_unknown_order_are_not_cut_into_blocks(tmp_path, trials):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(CuesearchError, match="column 'trial'"):
        cuesearch.measures(tmp_path, blocks_of=40)
