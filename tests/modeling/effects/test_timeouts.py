"""Timeouts make no effect in the papers' models."""

import re

import numpy as np
import pandas as pd
import pytest

import cuesearch
from cuesearch.cli.terminal.group_conclusions import conclude_effects
from cuesearch_modeling.groups.timeouts import timeout_room
from support.commands import invoke
from support.references.null_designs import NULL_DESIGNS, write_study

MIXING = (
    1  # the seed of people who mix take-the-best and the slower weighted sum, with a mean share of a half
)


def test_a_timed_out_trial_may_have_had_any_strategy_that_its_clicks_allow():
    fall, rise = timeout_room(np.array([0.3, 0.0]), with_strategy=np.array([0.2, 0.0]), without=0.2)
    assert fall == pytest.approx([0.3, 0])
    assert rise == pytest.approx([0.7, 0])


def test_a_deadline_within_people_has_no_effect_on_a_toolbox(tmp_path):
    write_study(tmp_path, NULL_DESIGNS["deadline-without-clicks"], within=True, seed=MIXING, people=12)
    result = cuesearch.group(tmp_path, "ttb+wadd", within="level", progress=False)
    beta = result.effects.set_index("parameter").loc["beta"]
    assert beta.effect > 0.5  # among the finished trials
    assert beta.effect_low < 0
    assert beta.probability_above_0 < 0.975
    assert any("timed out" in note and "wider" in note for note in result.notes)
    assert beta.effect_least < beta.effect / 2 < beta.effect < beta.effect_most
    [sentence] = conclude_effects(result)
    assert re.search(r": \d+% to \d+% against \d+% for the median person \(effect \S+ to \S+ on", sentence)
    assert sentence.endswith("what people might have done on the trials without a recorded choice.")


def test_a_deadline_in_one_condition_makes_no_difference_between_conditions(tmp_path):
    write_study(tmp_path, NULL_DESIGNS["deadline-without-clicks"], within=False, seed=MIXING)
    trials = pd.read_csv(tmp_path / "trials.csv").rename(columns={"level": "condition"})
    differences, tables = [], []
    finished = trials.query("timed_out == 0").drop(columns="trial")  # so that no gaps show what is missing
    for table, ignore_gaps in ((trials, False), (finished, True), (finished, False)):
        table.to_csv(tmp_path / "trials.csv", index=False)
        result = cuesearch.group(tmp_path, "ttb+wadd", ignore_gaps=ignore_gaps, progress=False)
        differences.append(result.differences.set_index("parameter").loc["beta"])
        tables.append(result.table.set_index("condition"))
    with_timeouts, only_finished, by_counts = differences
    assert by_counts.difference_least < 0 < by_counts.difference_high
    assert only_finished.difference_high < 0 < with_timeouts.difference_high
    assert with_timeouts.difference == pytest.approx(only_finished.difference)
    assert with_timeouts.difference_least < 0 < with_timeouts.difference_most
    assert np.isnan(only_finished.difference_least)
    assert tables[0].beta_least["b"] < 0.5 < tables[1].beta_low["b"]


def test_a_share_that_timeouts_inflate_is_printed_as_a_range_that_holds_the_truth(tmp_path):
    trials = write_study(tmp_path, NULL_DESIGNS["deadline-without-clicks"], within=True, seed=MIXING)
    truth = (trials.query("level == 'b'").strategy == "ttb").mean()
    words = " ".join(invoke("measures", tmp_path, "--within", "level", "--measure", "used").stdout.split())
    least, most = map(float, re.search(r"used_take_the_best b (\S+) to (\S+) \[", words).groups())
    assert least < truth < most
    assert re.search(r"used_take_the_best a \S+ \[", words)  # nothing timed out there
    assert re.search(r"used_take_the_best level\[b\] (a )?-\S+ to 0\.\d+ \[", words)
    assert re.search(r"take-the-best \(.*?\) on \d+% to \d+% of trials", words)
    assert "Ranges cover what" in words
