"""Switches, adaptive items and stopping when sure."""

import math
from pathlib import Path

import pytest
from msgspec.structs import replace as with_fields

import cuesearch
from cuesearch.studies.recovery import in_process_classifier
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.classify.classifier import Classifier, classify
from cuesearch_modeling.classify.item_selector import ItemSelector
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Steering
from support.processes import csv_of
from support.studies.simulations import (
    CITIES,
    OPEN_CITIES,
    delays_to_flag,
    false_alarms,
    simulated,
    switches_placed,
    trials_to_tell_ttb_from_wadd,
)


@pytest.mark.parametrize("name", ["ttb-then-wadd", "wadd-then-ttb"])
def test_a_switch_is_placed_within_three_trials(name):
    assert switches_placed(name, people=12) >= 0.9


@pytest.mark.parametrize("name", ["ttb", "wadd", "ttb+wadd"])
def test_people_who_never_switch_are_hardly_ever_flagged(name):
    assert false_alarms(name, people=10) <= (0.1 if "+" in name else 0)


def test_someone_who_starts_guessing_is_flagged_while_the_session_runs():
    assert delays_to_flag("ttb-then-guess", people=8)["flagged"] >= 0.75


def test_a_switcher_gets_no_single_label():
    person = simulated(behaviour_named("ttb-then-wadd", switch_trial=31).with_errors(stop_slip=0), 0)
    row = cuesearch.classify(Study((person,))).loc[0]
    assert row[["strategy", "switch_from", "switch_to"]].tolist() == ["switched", "one reason", "all cues"]
    assert row["switch_probability"] > 0.999
    assert row["switch_trial"] == 31
    assert not classify(person.after_trials(30)).flags


def test_adaptive_pairs_need_a_third_of_the_trials():
    results = trials_to_tell_ttb_from_wadd(people=8)
    at_random = results.loc["random order"]
    assert (results.drop("random order")["trials"] <= at_random["trials"] / 3).all(), results
    assert (results["wrong"] <= at_random["wrong"]).all()


def test_before_any_trial_the_information_has_a_closed_form():
    classifier = Classifier(simulated("ttb", 0, protocol=OPEN_CITIES).task)
    information = ItemSelector(classifier, ["ttb", "wadd"]).information()
    wrong = (
        (0.002 + 0.02 + 0.06 + 0.15 + 0.3 + 0.55) / 6 / 2
    )  # the rates of error in docs/method/classification.md
    disagreement = math.log(2) + wrong * math.log(wrong) + (1 - wrong) * math.log(1 - wrong)
    assert sorted(information) == pytest.approx([0] * 92 + [disagreement] * 8, abs=2e-3)


def steered(protocol, name, **steering):
    return simulate_session(
        with_fields(protocol, steering=Steering(**steering)), name, 0, classify=in_process_classifier([])
    )


def test_adaptive_items_with_clicks_keep_to_their_block_and_repeat_nothing():
    protocol = load_protocol("strategy-learning")[0]
    protocol = with_fields(protocol, blocks=protocol.blocks[:3])
    session = steered(protocol, "wadd", adaptive_items=True)
    slots = [trial.slot for trial in session.trials]
    assert len(set(slots)) == session.planned_trials
    assert slots != sorted(slots)
    blocks = [session.started.plan[slot].block for slot in slots]
    assert blocks == sorted(blocks)
    assert all(trial.advised for trial in session.trials[1:])


def test_with_clicks_a_pair_with_no_discriminating_cue_tells_least():
    person = simulated("ttb", 0)
    classifier = Classifier(person.task)
    classifier.observe(*person.trials[:2])
    information = ItemSelector(classifier).information()
    alike = [item.a == item.b for item in person.task.items]
    assert information[alike] == pytest.approx([0] * 7, abs=1e-12)
    assert information.max() > 0.1


def test_stopping_when_sure():
    session = steered(CITIES, "ttb", stop_when_sure=0.95, minimum_trials=12)
    assert (session.ended.ending, session.sure_reached.strategy) == ("sure", "take-the-best")
    assert 12 <= len(session.trials) < 40
    assert classify(Participant.from_session(session, Path())).strategy.probability >= 0.95


def test_recover_reports_the_error_rate_of_that_rule():
    protocol = with_fields(CITIES, steering=Steering(stop_when_sure=0.9, minimum_trials=1))
    result = cuesearch.recover(protocol, ["ttb", "ttb+wadd"], people=8, trials=30, jobs=1)
    final = result.people.query("final and evidence == 'clicks' and stopped_as.notna()")
    wrong = (final["stopped_as"] != final["truth"]).groupby(final["simulated"]).mean()
    summary = result.summary.query("evidence == 'clicks'").set_index("simulated")
    assert summary["wrong_when_stopped"].dropna().to_dict() == wrong.to_dict()
    assert summary["wrong_when_stopped"].isna().equals(summary["stopped_when_sure"] == 0)
    assert summary.loc["ttb", "stopped_when_sure"] == 1
    assert summary.loc["ttb", "mean_trials"] < 15


def test_recover_gives_the_same_in_fresh_processes():
    """PyMC 3140: Windows starts workers with `spawn`, as joblib does here on every system."""
    options = [
        "recover",
        "german-cities",
        "--strategy",
        "ttb",
        "--strategy",
        "count",
        "--people",
        4,
        "--trials",
        25,
    ]
    alone, parallel = (csv_of(*options, "--jobs", jobs) for jobs in (1, 2))
    assert alone.equals(parallel)
    clicks = alone.query("evidence == 'clicks'")
    assert clicks[["called take-the-best", "called fixed number of cues"]].to_numpy().tolist() == [
        [4, 0],
        [0, 4],
    ]
    assert (clicks["trials_needed"] <= 25).all()
