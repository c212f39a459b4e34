"""Rows that may have been sorted show no change over time."""

import itertools

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.monitor.participant.findings import participant_findings
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke
from support.reports import figures, left_out, paper, report_of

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


def test_the_rows_are_no_covariate(tmp_path, trials):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(CuesearchError, match="only count the table's rows"):
        cuesearch.measures(tmp_path, covariates=["trial"])


@pytest.mark.parametrize("is_known", [True, False])
def test_the_replay_and_the_report_speak_of_time_only_if_the_order_is_known(tmp_path, trials, is_known):
    trials = trials[:40].assign(trial=range(1, 41), order_unknown=int(not is_known), correct="A")
    trials.to_csv(tmp_path / "trials.csv", index=False)
    printed = invoke("replay", tmp_path, "--print")
    assert ("now" in printed.stdout.strip().splitlines()[0].split()) is is_known
    assert ("follows the table's rows" in " ".join(printed.output.split())) is not is_known
    [person] = cuesearch.load(tmp_path).participants
    findings = participant_findings(person, list(trial_by_trial(person)))
    assert (findings.now is not None) is is_known
    assert ("follows the table's rows" in " ".join(findings.notes)) is not is_known
    report = report_of(tmp_path, tmp_path)
    assert ("trials" in figures(report)) is is_known
    assert ("Nobody changed strategy" in report.text) is is_known
    assert ("The order of the trials was not known" in paper(report)) is not is_known
    assert ("their order is not known" in left_out(report)) is not is_known


def test_no_experience_is_counted_from_rows_in_an_unknown_order(tmp_path, trials):
    trials = trials.assign(validities_shown=0, correct=trials["choice"])
    trials.to_csv(tmp_path / "trials.csv", index=False)
    study = cuesearch.load(tmp_path)
    assert all(trial.experience is None for trial in study.participants[0].trials)
    assert "go by the study's validities" in " ".join(study.notes)
    trials.assign(trials_before_change=40).to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(CuesearchError, match="needs the trials' order"):
        cuesearch.load(tmp_path)


def test_a_report_does_not_say_that_a_possible_switcher_went_back_and_forth(tmp_path, trials):
    pd.concat([trials, trials[:40].assign(participant="q")]).to_csv(tmp_path / "trials.csv", index=False)
    text = report_of(tmp_path, tmp_path).text
    assert "1 used more than one strategy" in text
    assert "back and forth" not in text
