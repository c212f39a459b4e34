"""The share of trials that began with each cue."""

import pytest

import cuesearch
from cuesearch_modeling.effects.trial_measures import select_measures
from support.commands import invoke

# Each person's searches and choices: two trials in block 1, and two in block 2.
TRIALS = {
    "a": [("y;x", "A"), ("y", "A"), ("x;y", "A"), ("x", "A")],
    "b": [("y", "A"), ("", "A"), ("x", "A"), ("y;x", "A")],
    "c": [("x", "A"), ("y;x", "A"), ("x", "A"), ("x;y", "A")],
}


def write_table(folder, trials):
    rows = [
        f"{who},{index + 1},{index // 2 + 1},1,1,0,0,{searched},{choice},{int(not choice)}"
        for who, own in trials.items()
        for index, (searched, choice) in enumerate(own)
    ]
    header = "participant,trial,block,a_x,a_y,b_x,b_y,searched,choice,timed_out"
    (folder / "trials.csv").write_text("\n".join([header, *rows]))
    (folder / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    return folder


def test_only_the_first_opening_counts_and_a_trial_without_any_counts_for_no_cue(tmp_path):
    levels = cuesearch.measures(write_table(tmp_path, TRIALS), within="block", measures="opened_first").levels
    assert levels["measure"].tolist() == ["opened_first_x"] * 2 + ["opened_first_y"] * 2
    assert levels["mean"].tolist() == pytest.approx([1 / 6, 5 / 6, 4 / 6, 1 / 6])


def test_the_conclusion_has_words_for_it(tmp_path):
    options = ("--within", "block", "--measure", "opened_first_x")
    printed = " ".join(invoke("measures", write_table(tmp_path, TRIALS), *options).stdout.split())
    assert "share of trials that began with “x”" in printed


def test_a_timeout_leaves_it_open_only_if_nothing_was_opened(tmp_path):
    (person,) = cuesearch.load(write_table(tmp_path, {"a": [("y", ""), ("", ""), ("x", "A")]})).included
    measure = select_measures([person], ["opened_first_x"]).trial_measures["opened_first_x"]
    assert [measure.range_if_finished(person, trial) for trial in person.trials[:2]] == [None, (0, 1)]
