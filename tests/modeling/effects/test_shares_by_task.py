"""The shares of people who keep to one strategy, where they learn, recall, or meet another board."""

from dataclasses import replace

import numpy as np
import pandas as pd

import cuesearch
from cuesearch_modeling.classify.trial_likelihoods import labels_confused_by_limit
from cuesearch_shared.strategies.rules import choose, stop
from cuesearch_shared.strategies.strategy import Strategy
from support.commands import invoke
from support.references import independent_learners as learners
from support.references import independent_memory as memory
from support.references.null_designs import NULL_DESIGNS, Design, Level, write_study


def edit_table(path, edit):
    edit(pd.read_csv(path)).to_csv(path, index=False)


def shares_by_level(tables, measure):
    return tables.levels.query("measure == @measure")["mean"].to_numpy()


def test_without_clicks_take_the_best_follows_validities_that_reverse(tmp_path):
    learners.write_learners(tmp_path, [learners.Learner(learners.last_trials(20))] * 8, block_trials=50)
    edit_table(tmp_path / "cues.csv", lambda cues: cues.assign(validity=learners.FALLING))
    edit_table(tmp_path / "trials.csv", lambda trials: trials.drop(columns="searched"))
    tables = cuesearch.measures(tmp_path, within="block", measures="used")
    assert shares_by_level(tables, "used_take_the_best").min() > 0.5


def test_forgetting_makes_no_change_of_strategy(tmp_path):
    people = [(memory.Forgets, strategy) for strategy in (memory.take_the_best, memory.weighted_sum)] * 3
    memory.write_people(tmp_path, people, seed=0)
    tables = cuesearch.measures(tmp_path, blocks_of=memory.TRIALS // 2, within="block", measures="used")
    assert np.abs(shares_by_level(tables, "used_take_the_best") - 0.5).max() < 0.15


def test_where_only_one_level_has_clicks_both_are_judged_by_their_choices(tmp_path):
    write_study(tmp_path, Design(Level(), Level(), "rows"), within=True, seed=2, people=12)
    trials = pd.read_csv(tmp_path / "trials.csv").assign(block=lambda table: table["level"])
    is_open = trials["level"] == "b"
    mixed = trials.assign(reveal=np.where(is_open, "open", "row"), searched=trials["searched"].mask(is_open))
    results = []
    for table in (mixed, trials.drop(columns="searched")):
        table.to_csv(tmp_path / "trials.csv", index=False)
        results.append(cuesearch.measures(tmp_path, within="level", measures="used"))
    with_some_clicks, without_any = results
    pd.testing.assert_frame_equal(with_some_clicks.effects, without_any.effects)
    assert any("judged by the choices alone" in note for note in with_some_clicks.notes)


def test_a_strategy_that_another_can_imitate_is_named_beside_it(tmp_path):
    strategies = "ttb,wadd,tally,guess"
    invoke("simulate", "memory", "--people", 8, "--strategy", strategies, "--seed", 2, "--out", tmp_path)
    notes = cuesearch.measures(tmp_path, measures="used", among="all").notes
    assert any("'weighted additive' includes some trials that also fit 'tallying'" in note for note in notes)


def confused_by(limit, folder, design, **changes):
    write_study(folder, design, within=True, seed=0, people=1)
    task = replace(cuesearch.load(folder).included[0].task, max_openings=limit, **changes)
    return labels_confused_by_limit(task, task.items)


def test_a_limit_confuses_those_whom_it_stops_with_a_fixed_number(tmp_path):
    rows, fixed = Design(Level(), Level(), "rows"), "fixed number of cues"
    open_all = ("weighted additive", "tallying", "all cues, one reason")
    assert confused_by(4, tmp_path, rows) == {frozenset((fixed, label)) for label in open_all}
    assert not confused_by(5, tmp_path, rows)
    assert {fixed, "expected value"} in confused_by(12, tmp_path, NULL_DESIGNS["dispersion"])


def test_a_limit_confuses_a_researchers_strategy_too(tmp_path):
    at_four = stop.StopRule("at four", lambda states: (states.n_open >= 4)[None] * 1.0)
    own = Strategy("four", label="four votes", stop=at_four, choose=choose.BY_MAJORITY)
    pairs = confused_by(3, tmp_path, Design(Level(), Level(), "rows"), user_strategies=(own,))
    assert {"four votes", "tallying"} in pairs
    assert {"four votes", "take-the-best"} not in pairs
