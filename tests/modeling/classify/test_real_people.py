"""The classification on published data."""

from statistics import mean

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.classify.classifier import trial_by_trial

SURPRISES = ["surprise_search", "surprise_stop", "surprise_choice"]


def test_newell_and_shanks(published):
    people = cuesearch.classify(published / "newell_shanks_2003").set_index("participant")
    assert people[SURPRISES].sum(axis=1).mean() <= 1.42
    declined = people["strategy"].isin(["none of these", "undecided"])
    assert declined.sum() <= 6
    assert (~declined & (people["strategy"] != "mixture")).sum() >= 8
    assert people.loc["1", "used_guessing"] > 43 / 120  # the trials on which they opened nothing
    for prefix in ("p_", "used_"):
        assert people.filter(regex=f"^{prefix}").sum(axis=1).tolist() == pytest.approx([1] * 16)
    assert list(people.index[people["flags"].str.contains("blind")]) == ["5", "9", "16"]
    one_reason = people.loc[["3", "7", "12"]]
    assert (one_reason["phi_a"] > 0.9).all()
    assert one_reason["choices_phi_a"].between(0.15, 0.35).all()
    assert (one_reason["most_probable"] == "one reason, own order").all()
    assert people[["phi_w", "share_ttb"]].isna().all(axis=None)
    [on_first] = [note for note in people.attrs["notes"] if note.startswith("1: The mixture")]
    assert "“guessing”" in on_first
    assert "“one reason, own order”" in on_first


def test_hilbig_and_moshagen(published, reference):
    people = cuesearch.classify(published / "hilbig_moshagen_2014").set_index("participant")
    assert people["surprise_choice"].mean() <= 0.19
    assert people[SURPRISES[:2]].isna().all(axis=None)
    theirs = pd.read_csv(reference / "hilbig_moshagen_2014_multinomineq.csv", dtype={"participant": str})
    ours = people.loc[theirs["participant"], "strategy"].groupby(theirs["best"].to_numpy()).value_counts()
    assert ours["WADD", "weighted additive"] >= 40
    # They give one of their four a probability of only 0.89, and that one may be undecided.
    by_them = theirs.query("best == 'TTB'").set_index("participant")
    assert people.loc[by_them.index, "most_probable"].tolist() == ["take-the-best"] * 4
    assert people.loc[by_them.query("TTB > 0.9").index, "strategy"].tolist() == ["take-the-best"] * 3


def test_callaway_hardy_and_griffiths(published):
    people = cuesearch.classify(published / "callaway_2023_highlighting")
    assert len(people) == 150
    assert people[SURPRISES].sum(axis=1).mean() <= 5.35
    assert people["used_guessing"].mean() >= 0.38  # the share of the trials on which nothing was opened


def test_walsh_and_gluck(published):
    assert cuesearch.classify(published / "walsh_gluck_2016")[SURPRISES].sum(axis=1).mean() <= 1.49


def test_gul_and_colleagues(published):
    surprise, is_one_cue = [], {True: [], False: []}  # by whether the authors' pattern says so too
    for person in cuesearch.load(published / "gul_2018").participants:
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True):
            surprise.append(sum(getattr(result.surprise, part) or 0 for part in ("search", "stop", "choice")))
            if trial.openings:
                by_pattern = trial.columns["click_pattern"].text in ("TTB", "SAT-TTB")
                is_one_cue[by_pattern].append(result.now.best in ("take-the-best", "one cue, good enough"))
    assert mean(surprise) <= 11.5
    assert mean(is_one_cue[True]) >= 0.8
    assert mean(is_one_cue[False]) <= 1 / 3


def test_heck_and_colleagues(published):
    study = cuesearch.load(published / "heck_2017")
    with_times, without = cuesearch.classify(study), cuesearch.classify(study, without="times")
    assert with_times["surprise_time"].mean() <= 0.80
    assert with_times["surprise_choice"].mean() <= 0.205
    # Times should not make the choices more surprising. They do, by 0.002, and that must not grow.
    assert with_times["surprise_choice"].mean() <= without["surprise_choice"].mean() + 0.003


def test_lee_and_cummins(published):
    data = published / "lee_cummins_2004"
    trials = pd.read_csv(data / "trials.csv", dtype={"participant": str})
    weighers = trials.query("consistent_with == 'RAT'")["participant"].unique()
    most_probable = cuesearch.classify(data).set_index("participant").loc[weighers, "most_probable"]
    assert len(most_probable) == 14
    assert "none of these" not in set(most_probable)
